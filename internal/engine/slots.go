package engine

import (
	"math"

	"github.com/sorrel-db/sorrel/internal/keyspace"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/slots"
)

// The methods of this file are for a cluster, which has one database. Those that take a slot need
// the turn or the slot's shard; see [Engine.InSlot].

// SlotKeys counts the keys of a slot, expired and hidden ones included.
func (c *Call) SlotKeys(slot slots.Slot) int64 {
	c.need(keyspace.SlotCursor(slot).Shard())
	return c.engine.keyspace.DB(0).SlotKeys(slot)
}

// VisibleKeys counts the keys of the selected database that are not hidden, in any mode.
func (c *Call) VisibleKeys() int64 {
	keys := c.Size(c.db).Keys
	if routes := c.engine.routes.Load(); routes != nil && routes.hiding {
		db := c.engine.keyspace.DB(0)
		for slot, r := range &routes.Slots {
			if r.hidden() {
				keys -= db.SlotKeys(slots.Slot(slot))
			}
		}
	}
	return keys
}

// ScanSlot visits about count keys of a slot, expired ones included, from a cursor on. It returns
// the next cursor; 0 is the start and the end. The records are for reading, and only during the visit.
func (c *Call) ScanSlot(slot slots.Slot, cursor uint64, count int, visit func(r *record.Record, typ *record.Type)) uint64 {
	at, r := max(keyspace.Cursor(cursor), keyspace.SlotCursor(slot)), &record.Record{Mem: c.mem}
	c.need(at.Shard())
	for more := true; more; count -= len(c.addresses) {
		if count <= 0 {
			return uint64(at)
		}
		c.addresses, at, more = c.engine.keyspace.DB(0)[at.Shard()].ScanSlot(c.mem, at, count, c.addresses[:0])
		for _, address := range c.addresses {
			r.Open(address)
			visit(r, c.engine.types[r.Kind()])
		}
	}
	return 0
}

// TrimSlot deletes about count keys of a slot, and returns how many. The journal, indexes and
// caches hear of it, but there are no notifications: the keys live on elsewhere.
func (c *Call) TrimSlot(slot slots.Slot, count int) int {
	var ends []int
	names := c.Scratch[:0]
	c.ScanSlot(slot, 0, count, func(r *record.Record, _ *record.Type) {
		names = append(names, r.Key()...)
		ends = append(ends, len(names))
	})
	start := 0
	for _, end := range ends {
		name := names[start:end]
		k := c.find(0, name, c.engine.keyspace.Hash(name))
		c.writing = true
		k.beforeChange()
		k.Delete()
		k.announce(0, "del")
		k.Close()
		start = end
	}
	if c.Scratch = names; len(ends) > 0 {
		c.stats.Changes += int64(len(ends))
		entry, start := c.effects.entry(c, 0, "DEL"), 0
		for _, end := range ends {
			entry.Bytes(names[start:end])
			start = end
		}
	}
	return len(ends)
}

// randomVisible returns the address of a random record that is not hidden, or 0. Slots may differ
// greatly in size, so tables are weighed.
func (c *Call) randomVisible() uint64 {
	total := c.VisibleKeys()
	if total == 0 {
		return 0
	}
	db, n := c.engine.keyspace.DB(0), c.rng.Int64N(total)
	routes := c.engine.routes.Load()
	for first := slots.Slot(0); ; first++ {
		if keys := db[keyspace.SlotCursor(first).Shard()].Keys; !routes.hiding && n >= keys {
			n -= keys
			continue
		}
		for slot := first; slot < slots.Count; slot += keyspace.Shards {
			if routes.Slots[slot].hidden() {
				continue
			}
			if n -= db.SlotKeys(slot); n < 0 {
				return c.randomInSlot(slot)
			}
		}
	}
}

// randomInSlot picks from the first segment with keys at or after a random place in a slot.
func (c *Call) randomInSlot(slot slots.Slot) uint64 {
	start := keyspace.SlotCursor(slot)
	t := &c.engine.keyspace.DB(0)[start.Shard()]
	at, more := start+keyspace.Cursor(c.rng.Uint64N(keyspace.SlotSpan)), true
	for c.addresses = c.addresses[:0]; len(c.addresses) == 0; {
		if !more {
			at = start
		}
		c.addresses, at, more = t.ScanSlot(c.mem, at, math.MaxInt8, c.addresses)
	}
	return c.addresses[c.rng.IntN(len(c.addresses))]
}

// FlushUnasked deletes all keys, if there are any, as no client's doing. The caller holds no locks.
func (e *Engine) FlushUnasked() {
	e.Exclusively(func(c *Call) {
		if c.Size(0).Keys > 0 {
			c.Flush(0, false)
			c.effects.entry(c, 0, "FLUSHDB")
			c.effects.command = commandEffects{}
		}
	})
}
