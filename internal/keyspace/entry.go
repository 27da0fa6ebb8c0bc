package keyspace

import (
	"bytes"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/record"
)

// Entry is a handle on the place of one key in a table, and on its record if there
// is one. It must not be copied.
type Entry struct {
	record.Record
	table *Table
	hash  uint64
}

// Init makes a zero Entry ready for use.
func (e *Entry) Init(m *arena.Mem) *Entry {
	e.Mem, e.Home = m, e
	return e
}

// Find points the entry at a key and reports whether the key has a record.
func (e *Entry) Find(t *Table, key []byte, hash uint64) bool {
	e.table, e.hash = t, hash
	if p := t.root.FindLive(e.Mem, position(hash)); p != 0 {
		n := bucketCount(p)
		for i, left := home(position(hash), t.skipped(p.Depth()), n), n; left > 0; left-- {
			b := (*bucket)(e.Mem.Line(p.Ref(), 1+i))
			for found := b.match(tagOf(hash)); found != 0; found = found.rest() {
				if e.Open(b.address(found.first())); bytes.Equal(e.Key(), key) {
					return true
				}
			}
			if b[overflowOff] == 0 {
				break
			}
			if i++; i == n {
				i = 0
			}
		}
	}
	e.Clear()
	return false
}

// Hash returns the hash of the entry's key.
func (e *Entry) Hash() uint64 { return e.hash }

// Table returns the table in which the entry's key belongs.
func (e *Entry) Table() *Table { return e.table }

// Type returns the type of the entry's record.
func (e *Entry) Type() *record.Type { return e.table.types[e.Kind()] }

// Link puts the entry's record, which has just been made for its key, in the table.
func (e *Entry) Link() {
	t, m, pos := e.table, e.Mem, position(e.hash)
	if t.root == 0 {
		if t.annex == nil {
			t.annex = new(annex)
		}
		ref, _ := newSegment(m, minSegmentBytes, 0)
		t.root.Replace(m, pos, ref)
	}
	for {
		p := t.root.FindLive(m, pos)
		if s := viewSegment(m.Write(p.Ref())); s.count < capacity(p.Ref().Size()) {
			t.schedule(s, s.insert(e.hash, t.skipped(p.Depth()), e.Ref().Address()), t.dueOf(&e.Record))
			break
		}
		t.makeRoom(m, pos, p)
	}
	t.Keys++
	t.countDeadline(e.Deadline(), 1)
}

// Unlink takes the entry's record out of the table. The caller frees it.
func (e *Entry) Unlink() {
	t := e.table
	p := t.root.FindLive(e.Mem, position(e.hash))
	s := viewSegment(e.Mem.Write(p.Ref()))
	s.remove(e.hash, t.skipped(p.Depth()), e.Ref().Address())
	t.Keys--
	t.countDeadline(e.Deadline(), -1)
	if s.count <= capacity(p.Ref().Size())/3 {
		t.tighten(e.Mem, position(e.hash))
	}
}

// Moved implements record.Home.
func (e *Entry) Moved(r *record.Record, from arena.Ref) {
	_, b, slot := e.slot(from)
	b.setAddress(slot, r.Ref().Address())
}

// slot returns, announced, the place from which the record ref is linked.
func (e *Entry) slot(ref arena.Ref) (segment, *bucket, int) {
	p := e.table.root.FindLive(e.Mem, position(e.hash))
	s := viewSegment(e.Mem.Write(p.Ref()))
	i, slot := s.locate(e.hash, e.table.skipped(p.Depth()), ref.Address())
	return s, &s.buckets[i], slot
}

// Reset is the record's Reset, for one that is linked.
func (e *Entry) Reset(kind record.Kind, deadline int64, n int) []byte {
	old := e.Deadline()
	value := e.Record.Reset(kind, deadline, n)
	if deadline != old {
		e.deadlineChanged(old, deadline)
	}
	return value
}

// SetDeadline is the record's SetDeadline, for one that is linked.
func (e *Entry) SetDeadline(deadline int64) {
	if old := e.Deadline(); deadline != old {
		e.Record.SetDeadline(deadline)
		e.deadlineChanged(old, deadline)
	}
}

func (e *Entry) deadlineChanged(old, deadline int64) {
	e.table.countDeadline(old, -1)
	e.table.countDeadline(deadline, 1)
	// For a deadline that moves later, the sweep's early visit sets the hint right.
	if deadline != 0 && (old == 0 || deadline < old) {
		e.Schedule(deadline)
	}
}

// Schedule makes the sweep look at the record once a time has passed. A type's
// commands call it when they give a part of a value a deadline.
func (e *Entry) Schedule(at int64) {
	s, b, _ := e.slot(e.Ref())
	e.table.schedule(s, b, at)
}
