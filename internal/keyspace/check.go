package keyspace

import (
	"fmt"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/record"
)

// CheckSizes fails unless Reclassify has been told of every change.
func (t *Table) CheckSizes(m *arena.Mem) error {
	var left sizeCounts
	var slotKeys [slotsPerShard]int64
	if t.annex != nil {
		left, slotKeys = t.sizes, t.slotKeys
	}
	r := &record.Record{Mem: m}
	for pos, more := uint64(0), t.root != 0; more; more = pos != 0 {
		p := t.root.Find(m, pos)
		for _, address := range addresses(m, nil, viewSegment(m.Read(p.Ref())).buckets) {
			r.Open(address)
			if left[t.classOf(r)]--; t.Order == BySlot {
				slotKeys[SlotIndex(t.Hash(r.Key()))]--
			}
		}
		pos = p.End(pos)
	}
	if slotKeys != [slotsPerShard]int64{} {
		return fmt.Errorf("the counts of the slots are off by %d", slotKeys)
	}
	for class, n := range left {
		if n != 0 && SizeClass(class) != NoClass {
			return fmt.Errorf("the count of size class %d is off by %d", class, n)
		}
	}
	return nil
}

// Check walks the table and its values, and reports the first broken invariant.
func (t *Table) Check(m *arena.Mem) error {
	var counts Counts
	for pos, more := uint64(0), t.root != 0; more; more = pos != 0 {
		p := t.root.Find(m, pos)
		s, before := viewSegment(m.Read(p.Ref())), counts.Keys
		if t.sweepPos == 0 && s.due < t.due {
			return fmt.Errorf("segment %x is due before its table", pos)
		}
		for i := range s.buckets {
			for _, address := range addresses(m, nil, s.buckets[i:i+1]) {
				r := &record.Record{Mem: m}
				r.Open(address)
				if err := t.checkRecord(r, max(s.due, s.hint(&s.buckets[i]))); err != nil {
					return fmt.Errorf("key %q: %w", r.Key(), err)
				}
				counts.Keys++
				counts.countDeadline(r.Deadline(), 1)
			}
		}
		if counts.Keys-before != s.count {
			return fmt.Errorf("segment %x counts %d keys and has %d", pos, s.count, counts.Keys-before)
		}
		pos = p.End(pos)
	}
	if counts != t.Counts {
		return fmt.Errorf("the table counts %+v and has %+v", t.Counts, counts)
	}
	return nil
}

func (t *Table) checkRecord(r *record.Record, bound int64) error {
	e := &Entry{Record: record.Record{Mem: r.Mem}}
	if !e.Find(t, r.Key(), t.Hash(r.Key())) || e.Ref() != r.Ref() {
		return fmt.Errorf("a lookup does not lead to block %x", r.Ref())
	}
	if due := t.dueOf(r); due < bound {
		return fmt.Errorf("due at %d, but the sweep waits until %d", due, bound)
	}
	if check := e.Type().Check; check != nil {
		return check(r)
	}
	return nil
}
