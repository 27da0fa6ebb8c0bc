package keyspace

import (
	"encoding/binary"
	"math"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/record"
)

// The sweep needs no index of deadlines. Each table, segment and bucket holds a time
// before which none of its records is due, so the sweep descends only where there is
// something to find. These are lower bounds: writes only ever lower them, and the
// sweep raises them to the truth as it passes.
//
// A bucket's bound is its hint, in 24 bits: 0 for never, 1 for any time, and above
// that steps of 64 ms from the segment's base. A time beyond their reach, some 12
// days, gets the highest hint and so one needless visit in that many days.
const (
	never     = math.MaxInt64
	hintShift = 6
	maxHint   = 1<<24 - 1
)

func (s segment) hint(b *bucket) int64 {
	switch hint := int64(binary.LittleEndian.Uint32(b[overflowOff:]) >> 8); hint {
	case 0:
		return never
	case 1:
		return 0
	default:
		return s.hintBase + (hint-1)<<hintShift
	}
}

func (b *bucket) setHint(base, at int64) {
	hint := uint32(0)
	if at != never {
		hint = uint32(min(max(at-base, 0)>>hintShift+1, maxHint))
	}
	binary.LittleEndian.PutUint32(b[overflowOff:], uint32(b[overflowOff])|hint<<8)
}

func (t *Table) dueOf(r *record.Record) int64 { return Due(r, t.types[r.Kind()]) }

// Due returns when a record of a type, or a part of its value, expires. For never it
// returns the largest time.
func Due(r *record.Record, typ *record.Type) int64 {
	due := int64(never)
	if deadline := r.Deadline(); deadline != 0 {
		due = deadline
	}
	if typ.Due != nil {
		if at := typ.Due(r.Mem, r.Value()); at != 0 {
			due = min(due, at)
		}
	}
	return due
}

// schedule lowers the bounds above a record that is due at a time.
func (t *Table) schedule(s segment, b *bucket, at int64) {
	if at == never {
		return
	}
	if s.hintBase == 0 {
		s.hintBase = min(at, never/2)
	}
	if at < s.hint(b) {
		b.setHint(s.hintBase, at)
	}
	s.due = min(s.due, at)
	if at < t.due {
		t.due = at
	}
}

// SweepDue reports whether Sweep has anything to do.
func (t *Table) SweepDue(now int64) bool { return t.due < now || t.sweepPos != 0 }

// Sweeping reports whether a pass has begun and not ended.
func (t *Table) Sweeping() bool { return t.sweepPos != 0 }

// Sweep takes one short step of a pass over the table and appends the addresses of
// the records that were due before now. It forgets them: the caller deletes each or
// schedules it again.
func (t *Table) Sweep(m *arena.Mem, now int64, dst []uint64) []uint64 {
	if t.sweepPos == 0 {
		t.due = never
	}
	if t.root == 0 {
		t.sweepPos = 0
		return dst
	}
	p := t.root.Find(m, t.sweepPos)
	s := viewSegment(m.Read(p.Ref()))
	if s.due < now {
		dst = t.sweepSegment(m, viewSegment(m.Write(p.Ref())), now, dst)
	}
	t.due = min(t.due, s.due)
	t.sweepPos = p.End(t.sweepPos)
	return dst
}

func (t *Table) sweepSegment(m *arena.Mem, s segment, now int64, dst []uint64) []uint64 {
	// The base moves in whole steps, so that hints lose nothing to rounding.
	base := now - (now-s.hintBase)&(1<<hintShift-1)
	r := record.Record{Mem: m}
	var buf [bucketSlots]uint64
	s.due = never
	for i := range s.buckets {
		b := &s.buckets[i]
		bound := s.hint(b)
		if bound < now {
			bound = never
			for _, address := range addresses(m, buf[:0], s.buckets[i:i+1]) {
				r.Open(address)
				if due := t.dueOf(&r); due < now {
					dst = append(dst, address)
				} else {
					bound = min(bound, due)
				}
			}
		}
		b.setHint(base, bound)
		s.due = min(s.due, bound)
	}
	s.hintBase = base
	return dst
}
