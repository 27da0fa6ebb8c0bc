package engine

import (
	"slices"

	"github.com/sorrel-db/sorrel/internal/keyspace"
	"github.com/sorrel-db/sorrel/internal/record"
)

// A Follower keeps something that is derived from keys, such as an index, up to date.
//
// The engine notes the name of a covered key whenever a record of a followed kind is opened for a
// change or comes under a name. No change can avoid that, whatever command, expiry, eviction or load
// is behind it. At the end of the step, with the shards still held, it shows those keys as they then are.
type Follower interface {
	// Attach is called once, before any other method.
	Attach(e *Engine)
	// Covers reports whether a name is of interest. The answer changes only under all shards.
	Covers(db int, name []byte) bool
	// Follow is shown keys that may have changed; one may come twice. Unless final, the step goes
	// on, has the turn, and is going to make a final call.
	Follow(c *Call, changes *Changes, final bool)
	// Flushed hears, under all shards, that a database has been emptied, or for -1 that all have.
	Flushed(c *Call, db int)
	// Swapped hears, under all shards, that two databases have changed places.
	Swapped(c *Call, a, b int)
	// Run is the follower's background work. It returns soon after stop is closed.
	Run(stop <-chan struct{})
}

// SetFollowed says which kinds of records the follower hears of. It is called under all shards.
func (c *Call) SetFollowed(kinds ...record.Kind) {
	var mask uint64
	for _, kind := range kinds {
		mask |= 1 << kind
	}
	c.engine.followed.Store(mask)
}

// Changes lists the keys that a step has noted for the follower.
type Changes struct {
	call  *Call
	names []byte
	keys  []notedKey
	shown int // how many of the keys the follower has seen as they are
}

type notedKey struct {
	db, start, end int
	hash           uint64
}

// Each visits the wanted keys of a database as they are stored, expired or absent ones too. They are for reading.
func (n *Changes) Each(db int, wanted func(name []byte) bool, visit func(k *Key)) {
	for _, key := range n.keys[n.shown:] {
		if key.db == db && wanted(n.names[key.start:key.end]) {
			k := n.call.find(db, n.names[key.start:key.end], key.hash)
			visit(k)
			k.Close()
		}
	}
}

// Names yields the database and the name of each key.
func (n *Changes) Names(yield func(db int, name []byte) bool) {
	for _, key := range n.keys[n.shown:] {
		if !yield(key.db, n.names[key.start:key.end]) {
			return
		}
	}
}

// follow notes the key if a record of a kind is, or is about to be, under its name.
func (k *Key) follow(kind record.Kind) {
	if k.call.engine.followed.Load()>>kind&1 != 0 {
		k.note()
	}
}

func (k *Key) note() {
	n := &k.call.changes
	if last := len(n.keys) - 1; last >= n.shown && n.keys[last].db == k.db && string(n.names[n.keys[last].start:n.keys[last].end]) == string(k.Name) {
		return
	}
	if k.call.engine.follower.Covers(k.db, k.Name) {
		n.call, n.keys = k.call, append(n.keys, notedKey{k.db, len(n.names), len(n.names) + len(k.Name), k.Hash()})
		n.names = append(n.names, k.Name...)
	}
}

// ShowChanges brings the follower up to date with what the step has done so far. A call that
// has changed anything needs the turn for it.
func (c *Call) ShowChanges() {
	if n := &c.changes; n.shown < len(n.keys) {
		c.engine.follower.Follow(c, n, false)
		n.shown = len(n.keys)
	}
}

func (c *Call) showLastChanges() {
	n := &c.changes
	c.engine.follower.Follow(c, n, true)
	if n.names, n.keys, n.shown = n.names[:0], n.keys[:0], 0; cap(n.names) > keptBytes || cap(n.keys) > keptItems {
		*n = Changes{}
	}
}

// rewind has the keys shown again after a rollback, also in the databases that had been swapped.
func (n *Changes) rewind(replaced []snapshotDB) {
	noted, dbs := n.keys, []int(nil)
	for _, db := range replaced {
		if !slices.Contains(dbs, db.index) {
			dbs = append(dbs, db.index)
			for _, key := range noted {
				key.db = db.index
				n.keys = append(n.keys, key)
			}
		}
	}
	n.shown = 0
}

// OnRollback has undo called if the running script is rolled back, with the locks still held.
// It is for state outside the keyspace. Later changes are undone first.
func (c *Call) OnRollback(undo func()) {
	if c.undo != nil {
		c.undo.others = append(c.undo.others, undo)
	}
}

// MayRollBack reports whether what the call does now can still be taken back.
func (c *Call) MayRollBack() bool { return c.undo != nil }

// Position returns the journal position on which what the call has seen or written depends.
func (c *Call) Position() int64 { return c.dependsOn }

// DependOn holds the client's output back until a Position is safe.
func (c *Call) DependOn(position int64) {
	if c.engine.journal.Load() != nil {
		c.dependsOn = max(c.dependsOn, position)
	}
}

// Visit shows a key of any database to a command that declares no keys and has the MayTurn flag.
// Without the turn that is a step of its own, so the command holds one shard at a time.
func (c *Call) Visit(db int, name []byte, visit func(k *Key)) error {
	hash, own := c.engine.keyspace.Hash(name), !c.locks.turn
	if own && !c.lockQuiet(keyspace.ShardOf(hash)) {
		if err := c.lock([]uint64{hash}, false, c.session.killed); err != nil {
			return err
		}
	}
	k := c.open(db, name, hash, countsUse)
	visit(k)
	if k.Close(); own {
		c.finish()
	}
	return nil
}

// AtCursor runs f as one step of background work, under the shard in which a cursor of
// [Call.ScanStored] lies. The caller holds no locks.
func (e *Engine) AtCursor(cursor uint64, f func(c *Call)) {
	e.ownStep(false, []uint64{keyspace.FirstHash(int(keyspace.Cursor(cursor).Shard()))}, f)
}

// ScanStored visits about count keys of one shard as they are stored, and returns the next cursor,
// which is 0 at the end. The call holds that shard or has the turn.
func (c *Call) ScanStored(db int, cursor uint64, count int, visit func(r *record.Record)) uint64 {
	at, r := keyspace.Cursor(cursor), &record.Record{Mem: c.mem}
	c.need(at.Shard())
	c.addresses, at = c.engine.keyspace.DB(db)[at.Shard()].Scan(c.mem, at, count, c.addresses[:0])
	for _, address := range c.addresses {
		r.Open(address)
		visit(r)
	}
	return uint64(at)
}
