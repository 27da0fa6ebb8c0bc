package engine

import (
	"errors"

	"github.com/sorrel-db/sorrel/internal/keyspace"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/trie"
)

// The methods of this file are for commands with the Turn flag.

// Databases returns the number of databases.
func (c *Call) Databases() int { return c.engine.keyspace.Len() }

// DBSize describes the keys of one database.
type DBSize struct {
	DB             int
	Keys, Volatile int64
	AverageTTLMs   int64
}

// Size counts the keys of a database, expired ones included.
func (c *Call) Size(index int) DBSize {
	c.LockAll()
	size, deadlines := DBSize{DB: index}, 0.0
	db := c.engine.keyspace.DB(index)
	for i := range db {
		size.Keys += db[i].Keys
		size.Volatile += db[i].Volatile
		deadlines += db[i].DeadlineSum()
	}
	if size.Volatile > 0 {
		size.AverageTTLMs = max(int64(deadlines/float64(size.Volatile))-c.now, 0)
	}
	return size
}

// Sizes describes the databases that have keys.
func (c *Call) Sizes() (sizes []DBSize) {
	c.LockAll()
	for index := range c.engine.keyspace.Used() {
		if size := c.Size(index); size.Keys > 0 {
			sizes = append(sizes, size)
		}
	}
	return sizes
}

// Flush empties a database. Its memory is freed after the locks are released, and if
// wait is set, before the client gets its reply.
func (c *Call) Flush(index int, wait bool) {
	c.LockAll()
	c.writing = true
	c.alertExisting(index, index)
	c.engine.flushes.Add(1)
	c.effects.outgoing.caches.Flushed()
	bytes := c.bytesToHold(index)
	if db := c.replaceDB(index, nil); db != nil {
		c.effects.garbage = append(c.effects.garbage, garbage{db: db, heldBy: c.engine.snapshot, bytes: bytes, wait: wait})
	}
	if f := c.engine.follower; f != nil {
		f.Flushed(c, index)
	}
	c.Changed()
}

// bytesToHold estimates, by its share of the keys, how much of a database that is about to be
// flushed a snapshot is going to keep.
func (c *Call) bytesToHold(index int) int64 {
	e := c.engine
	if e.snapshot == nil {
		return 0
	}
	bytes, keys := e.arena.Stats().Used-e.memory.pardoned.Load(), int64(0)
	for _, g := range c.effects.garbage {
		bytes -= g.bytes
	}
	for _, size := range c.Sizes() {
		keys += size.Keys
	}
	return int64(float64(bytes) * float64(c.Size(index).Keys) / float64(max(keys, 1)))
}

// FlushAll is Flush for every database.
func (c *Call) FlushAll(wait bool) {
	c.LockAll()
	for index := range c.engine.keyspace.Used() {
		c.Flush(index, wait)
	}
	if f := c.engine.follower; f != nil {
		f.Flushed(c, -1)
	}
	c.effects.outgoing.caches.Flushed()
	c.Changed()
	if c.engine.flushedAll != nil && c.session != nil && !c.replaying() {
		c.engine.flushedAll(c)
	}
}

// OnFlushAll sets a function that ends a client's FlushAll. It is called before Start.
func (e *Engine) OnFlushAll(f func(c *Call)) { e.flushedAll = f }

// Swap exchanges the contents of two databases.
func (c *Call) Swap(a, b int) {
	c.LockAll()
	if c.Changed(); a != b {
		c.writing = true
		c.alertExisting(a, b)
		c.effects.outgoing.caches.Flushed()
		c.ShowChanges()
		c.replaceDB(a, c.replaceDB(b, c.engine.keyspace.DB(a)))
		if f := c.engine.follower; f != nil {
			f.Swapped(c, a, b)
		}
	}
}

// alertExisting alerts those with an interest in a key of one of two databases, if a
// key of that name exists in either.
func (c *Call) alertExisting(a, b int) {
	exists := func(db int, name string) bool {
		k := c.OpenIn(db, []byte(name), Quietly)
		defer k.Close()
		return k.Exists()
	}
	for i := range c.engine.shards {
		s := &c.engine.shards[i]
		if s.interest == 0 {
			continue
		}
		check := func(key keyName) {
			if (key.db == a || key.db == b) && (exists(a, key.name) || exists(b, key.name)) {
				c.alert(s, key)
			}
		}
		for key := range s.watchers {
			check(key)
		}
		for key := range s.waiters {
			check(key)
		}
	}
}

// Scan visits about count keys of the selected database from a cursor on, and returns
// the next cursor. The records are for reading, and only during the visit.
func (c *Call) Scan(cursor uint64, count int, visit func(r *record.Record, typ *record.Type)) uint64 {
	at, r := keyspace.Cursor(cursor), &record.Record{Mem: c.mem}
	var expired [][]byte
	// Under the turn nobody swaps or flushes the database.
	for db := c.engine.keyspace.DB(c.db); ; {
		c.need(at.Shard())
		c.addresses, at = db[at.Shard()].Scan(c.mem, at, count, c.addresses[:0])
		for _, address := range c.addresses {
			r.Open(address)
			if c.engine.Hides(r.Key()) {
				continue
			}
			if typ := c.engine.types[r.Kind()]; keyspace.Due(r, typ) < c.now {
				expired = append(expired, append([]byte(nil), r.Key()...))
			} else {
				visit(r, typ)
			}
		}
		for _, name := range expired {
			k := c.OpenIn(c.db, name, Quietly)
			if k.Exists() {
				visit(&k.Record, k.Type())
			}
			k.Close()
		}
		expired = expired[:0]
		if count -= len(c.addresses); count <= 0 || at == 0 {
			return uint64(at)
		}
	}
}

// RandomKey opens a random key of the selected database, or returns nil if it has none.
// During a pause, which keeps expired keys, it may give up and open one of those.
func (c *Call) RandomKey() *Key {
	const patience = 100
	for tries := 0; ; tries++ {
		address := c.randomRecord()
		if address == 0 {
			return nil
		}
		r := record.Record{Mem: c.mem}
		r.Open(address)
		name := append([]byte(nil), r.Key()...)
		if tries >= patience && c.keepsExpired() {
			return c.find(c.db, name, c.engine.keyspace.Hash(name))
		}
		k := c.OpenIn(c.db, name, Quietly)
		if k.Exists() {
			return k
		}
		k.Close()
	}
}

// randomRecord returns the address of a record, or 0 if there is none.
func (c *Call) randomRecord() uint64 {
	if c.engine.Clustered() {
		return c.randomVisible()
	}
	if table := c.randomTable(); table != nil {
		return table.Random(c.mem, c.rng)
	}
	return 0
}

// randomTable returns a table that has keys, or nil. The tables of a large database
// differ too little in size to be worth weighing.
func (c *Call) randomTable() *keyspace.Table {
	const large = 16
	i := keyspace.ShardOf(trie.Skew(c.rng.Uint64()))
	c.need(i)
	db := c.engine.keyspace.DB(c.db)
	if db[i].Keys >= large {
		return &db[i]
	}
	total := c.Size(c.db).Keys
	if total == 0 {
		return nil
	}
	for i, n := 0, c.rng.Int64N(total); ; i++ {
		if n -= db[i].Keys; n < 0 {
			return &db[i]
		}
	}
}

// Interest counts the keys that clients watch, those that they wait for, and among these
// the ones whose loss would end a wait.
func (c *Call) Interest() (watched, awaited, onLoss int) {
	c.LockAll()
	for i := range c.engine.shards {
		s := &c.engine.shards[i]
		watched, awaited = watched+len(s.watchers), awaited+len(s.waiters)
		for _, q := range s.waiters {
			onLoss += min(q.onLoss, 1)
		}
	}
	return watched, awaited, onLoss
}

// Check walks all data and reports the first broken invariant.
func (c *Call) Check() error {
	c.LockAll()
	for _, db := range c.engine.keyspace.Used() {
		for i := range db {
			if err := errors.Join(db[i].Check(c.mem), db[i].CheckSizes(c.mem)); err != nil {
				return err
			}
		}
	}
	return nil
}
