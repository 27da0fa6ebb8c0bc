package keyspace

import (
	"bytes"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/record"
)

// Walk is the progress of a visitor over one table, with all its records and their
// values. The zero Walk is at the start.
type Walk struct {
	pos     uint64
	passed  bool // the last segment has been visited
	pending []pendingValue
}

// pendingValue is a value in the middle of which the visitor tired.
type pendingValue struct {
	key    []byte
	cursor uint64
}

// Step takes v on over t until it tires, and reports whether the walk is complete.
// The table may change between steps.
func (w *Walk) Step(m *arena.Mem, t *Table, v *arena.Visitor) (done bool) {
	e := &Entry{Record: record.Record{Mem: m}} // with no Home, as segment stores what moves
	if n := len(w.pending); n > 0 {
		value := w.pending[n-1]
		w.pending = w.pending[:n-1]
		if e.Find(t, value.key, t.Hash(value.key)) {
			w.value(t, &e.Record, value.cursor, v)
		}
	} else {
		w.pos = t.root.Walk(m, w.pos, v, func(ref arena.Ref) arena.Ref { return w.segment(t, &e.Record, ref, v) })
		w.passed = w.pos == 0
	}
	return w.passed && len(w.pending) == 0
}

func (w *Walk) segment(t *Table, r *record.Record, ref arena.Ref, v *arena.Visitor) arena.Ref {
	ref = v.Enter(ref)
	buckets := viewSegment(r.Mem.Read(ref)).buckets
	var buf [bucketSlots]uint64
	for i := range buckets {
		if i+1 < len(buckets) {
			addresses(r.Mem, buf[:0], buckets[i+1:i+2])
		}
		for slots := buckets[i].occupied(); slots != 0; slots = slots.rest() {
			address := buckets[i].address(slots.first())
			r.Open(address)
			w.value(t, r, 0, v)
			if r.Walk(v); r.Ref().Address() != address {
				viewSegment(r.Mem.Write(ref)).buckets[i].setAddress(slots.first(), r.Ref().Address())
			}
		}
	}
	v.Leave(ref)
	return ref
}

func (w *Walk) value(t *Table, r *record.Record, cursor uint64, v *arena.Visitor) {
	if walk := t.types[r.Kind()].Walk; walk != nil {
		if cursor = walk(r.Mem, r.Value(), cursor, v); cursor != 0 {
			w.pending = append(w.pending, pendingValue{bytes.Clone(r.Key()), cursor})
		}
	}
}

// Visit takes v, which must not tire, over all blocks of the database.
func (db *DB) Visit(m *arena.Mem, v *arena.Visitor) {
	for i := range db {
		if db[i].root != 0 {
			new(Walk).Step(m, &db[i], v)
		}
	}
}
