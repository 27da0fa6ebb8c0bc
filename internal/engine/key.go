package engine

import (
	"math"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/keyspace"
	"github.com/sorrel-db/sorrel/internal/record"
)

// Key is an open key, which may or may not exist. A data type works on its Record.
// Whatever had expired is gone by the time a handler sees it.
//
// Changing a key invalidates every other handle on the same key, so a handler that
// may be given one key twice compares the names, or opens the key again.
type Key struct {
	keyspace.Entry
	// Name is the key's name, also if it does not exist.
	Name []byte

	call  *Call
	db    int
	shard *shard             // nil for a scratch value
	class keyspace.SizeClass // as which its table counts it; known once it may change
}

// Mode says why a key is opened.
type Mode uint8

const (
	// ForReading counts as a hit or a miss, and as a use of the key.
	ForReading = countsHit | countsUse
	// ForInspecting counts as a hit or a miss, but not as a use: TYPE, TTL, EXISTS.
	ForInspecting = countsHit
	// ForWriting counts as a use, and is needed before any change.
	ForWriting = countsUse | mayChange
	// Quietly counts as nothing.
	Quietly Mode = 0
	// NoMissEvent, added to a mode, leaves out the keymiss event: OBJECT.
	NoMissEvent Mode = 8

	countsHit Mode = 1
	countsUse Mode = 2
	mayChange Mode = 4
)

// Read opens the key at an index of the arguments for reading. It fails if the key
// has another type than typ.
func (c *Call) Read(index int, typ *record.Type) (*Key, error) {
	return c.Open(index, ForReading).expect(typ)
}

// Write opens the key at an index of the arguments for writing. It fails if the key
// has another type than typ.
func (c *Call) Write(index int, typ *record.Type) (*Key, error) {
	return c.Open(index, ForWriting).expect(typ)
}

func (k *Key) expect(typ *record.Type) (*Key, error) {
	if k.Exists() && k.Kind() != typ.Kind {
		return k, ErrWrongType
	}
	return k, nil
}

// Is reports whether the key exists and has a type.
func (k *Key) Is(typ *record.Type) bool { return k.Exists() && k.Kind() == typ.Kind }

// Open opens the key at an index of the arguments, whatever its type.
func (c *Call) Open(index int, mode Mode) *Key {
	if r, i := c.request, c.nextKey; i < len(r.places) && int(r.places[i].Index) == index {
		c.nextKey++
		return c.open(c.db, c.Args[index], r.hashes[i], mode)
	}
	return c.OpenIn(c.db, c.Args[index], mode)
}

// OpenIn opens a key of any database by name. Unless the command has the turn, the
// name must be that of one of its keys.
func (c *Call) OpenIn(db int, name []byte, mode Mode) *Key {
	return c.open(db, name, c.engine.keyspace.Hash(name), mode)
}

// OpenStored opens a key for diagnosis, as it is stored: nothing expires, and nothing is counted.
// The command must have the turn, and may not change the key.
func (c *Call) OpenStored(name []byte) *Key { return c.find(c.db, name, c.engine.keyspace.Hash(name)) }

func (c *Call) open(db int, name []byte, hash uint64, mode Mode) *Key {
	k := c.find(db, name, hash)
	if k.Exists() && (k.Deadline() != 0 || c.engine.expireParts[k.Kind()] != nil) {
		k.expire(math.MaxInt)
	}
	if mode&mayChange != 0 {
		c.writing = true
		k.beforeChange()
	}
	switch {
	case k.Exists():
		if mode&countsUse != 0 && c.touches() {
			k.touch()
		}
		c.stats.Hits += int64(mode & countsHit)
	case mode&countsHit != 0:
		c.stats.Misses++
		if mode&NoMissEvent == 0 {
			k.Notify(config.EventKeyMiss, "keymiss")
		}
	}
	return k
}

// Annotate lets a read change a key in a way that no client sees, as by keeping a result for the next
// read. That invalidates other handles on the key, like any change.
func (k *Key) Annotate() {
	k.call.writing = true
	k.beforeChange()
}

// find opens a key as it is stored, expired or not.
func (c *Call) find(db int, name []byte, hash uint64) *Key {
	i := keyspace.ShardOf(hash)
	k := c.newKey()
	k.Name, k.db, k.shard = name, db, c.need(i)
	k.Find(&c.engine.keyspace.DB(db)[i], name, hash)
	return k
}

func (c *Call) newKey() *Key {
	if c.inUse == len(c.keys) {
		c.addHandle()
	}
	c.inUse++
	return c.keys[c.inUse-1]
}

func (c *Call) addHandle() {
	k := &Key{call: c}
	k.Init(c.mem)
	c.keys = append(c.keys, k)
}

// Close gives up the handle, and any opened after it. All are closed when the handler
// returns, so only a loop over many keys needs to call it.
func (k *Key) Close() {
	for c := k.call; c.closeLast() != k; {
		continue
	}
}

func (c *Call) closeLast() *Key {
	c.inUse--
	k := c.keys[c.inUse]
	if k.shard == nil {
		k.closeScratch()
	}
	return k
}

func (k *Key) closeScratch() {
	if k.Init(k.Mem); k.Exists() {
		k.call.discard(&k.Record)
	}
}

// Call returns the call that opened the key.
func (k *Key) Call() *Call { return k.call }

// Ensure gives a key that does not exist an empty value of a type. The handler fills
// it before it returns.
func (k *Key) Ensure(typ *record.Type) {
	if !k.Exists() {
		k.Put(typ, 0, 0)
	}
}

// Put gives the key a new value and deadline in place of whatever it had, and returns
// the value's n bytes for the caller to fill.
func (k *Key) Put(typ *record.Type, deadline int64, n int) []byte {
	if k.Exists() && k.Type().Walk == nil && len(k.Value()) <= quickFreeBytes {
		k.replacing(k.Kind(), typ.Kind)
		return k.Reset(typ.Kind, deadline, n)
	}
	access := k.vacate(typ.Kind)
	value := k.Create(k.Name, typ.Kind, deadline, n)
	k.link(access)
	return value
}

// Take moves the value and deadline of from, another key or a scratch value, to this
// key, in place of whatever it had.
func (k *Key) Take(from *Key) {
	access := k.vacate(from.Kind())
	if from.shard != nil {
		access = from.Access()
		from.Unlink()
		if s := k.call.engine.snapshot; s != nil {
			s.moved(from.Hash(), k.Hash())
		}
	}
	home := k.Home
	k.Record = from.Record
	k.Home = home
	from.Clear()
	k.Rename(k.Name)
	k.link(access)
}

// Copy gives the key a copy of the value and deadline of another, in place of whatever
// it had.
func (k *Key) Copy(from *Key) {
	access := k.vacate(from.Kind())
	from.Type().Copy(&k.Record, &from.Record, k.Name)
	k.link(access)
}

// vacate makes room for a new record of a kind, and returns the access state for it.
func (k *Key) vacate(kind record.Kind) (access uint32) {
	if !k.Exists() {
		k.Notify(config.EventNew, "new")
		return k.call.freshAccess()
	}
	access = k.Access()
	k.replacing(k.Kind(), kind)
	k.Delete()
	return access
}

// Supplant runs fill, which gives the key a value and says what changed, as RENAME, COPY
// and RESTORE do: the key is deleted first and so counts as new, and the events for its
// old value come last.
func (k *Key) Supplant(fill func()) {
	if !k.Exists() {
		fill()
		return
	}
	old := k.Kind()
	k.Delete()
	fill()
	k.replacing(old, k.Kind())
}

func (k *Key) replacing(old, kind record.Kind) {
	k.Notify(config.EventOverwritten, "overwritten")
	if kind != old {
		k.follow(kind)
		k.Notify(config.EventTypeChanged, "type_changed")
	}
}

func (k *Key) link(access uint32) {
	k.SetAccess(access)
	k.SetPhase(k.call.engine.phases.has(k.Hash()))
	k.Link()
	k.linked()
}

// Delete removes a key that exists. The handler then says what changed.
func (k *Key) Delete() {
	k.Unlink()
	k.call.discard(&k.Record)
}

// ScratchValue returns an empty value of a type that is under no key, in which to build
// a result. Only its Record may be used. It is freed with its handle, unless a key has
// taken it.
func (c *Call) ScratchValue(typ *record.Type) *Key {
	k := c.newKey()
	k.shard, k.Home = nil, nil
	k.Create(nil, typ.Kind, 0, 0)
	return k
}

// Store ends a command that stores a result: the key takes the scratch value or, if
// that is empty, is deleted. It says what changed and returns the value's length.
func (k *Key) Store(result *Key, class config.EventClass, event string) int {
	n := k.call.engine.types[result.Kind()].Len(&result.Record)
	if n > 0 {
		k.Take(result)
		k.Changed(class, event)
	} else if k.Exists() {
		k.Delete()
		k.Changed(config.EventGeneric, "del")
	}
	return n
}
