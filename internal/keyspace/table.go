package keyspace

import (
	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/trie"
)

// Table holds the keys of one shard of one database. It fills one cache line.
type Table struct {
	root trie.Trie
	*rules
	Counts
	due      int64  // no record is due before this, apart from what the sweep has yet to pass
	sweepPos uint64 // where an interrupted sweep goes on
	*annex          // nil until the table has had a key
}

// annex is the part of a table that most commands do not touch. Copies of a Table share it.
type annex struct {
	samplePos uint64 // where Sample goes on
	sizes     sizeCounts
	slotKeys  [slotsPerShard]int64 // in the order of hashes; counted only BySlot
}

// Counts describes the keys of one or more tables.
type Counts struct {
	Keys     int64
	Volatile int64 // keys with a deadline
	// deadlineSum adds up the deadlines, shortened so that the sum fits.
	deadlineSum int64
}

const deadlineSumShift = 4

// countDeadline adds (1) or removes (-1) a key's deadline.
func (c *Counts) countDeadline(deadline, sign int64) {
	if deadline != 0 {
		c.Volatile += sign
		c.deadlineSum += sign * min(deadline>>deadlineSumShift, 1<<38)
	}
}

// DeadlineSum returns the sum of the deadlines, in milliseconds, for averaging.
func (c *Counts) DeadlineSum() float64 { return float64(c.deadlineSum) * (1 << deadlineSumShift) }

// makeRoom grows or splits the full segment p, which covers pos.
func (t *Table) makeRoom(m *arena.Mem, pos uint64, p trie.Page) {
	hintBase := viewSegment(m.Read(p.Ref())).hintBase
	if size := p.Ref().Size(); size < maxSegmentBytes || p.Depth() == maxDepth {
		ref, s := newSegment(m, 2*size, hintBase)
		t.root.Replace(m, pos, ref)
		t.refile(m, p.Ref(), p.Depth(), s, s)
	} else {
		lowerRef, lower := newSegment(m, size, hintBase)
		upperRef, upper := newSegment(m, size, hintBase)
		t.root.Split(m, pos, lowerRef, upperRef)
		t.refile(m, p.Ref(), p.Depth()+1, lower, upper)
	}
}

// tighten shrinks the segment that covers pos, or merges it with its buddy, for as
// long as that leaves room to grow.
func (t *Table) tighten(m *arena.Mem, pos uint64) {
	for {
		p := t.root.FindLive(m, pos)
		s, size := viewSegment(m.Read(p.Ref())), p.Ref().Size()
		buddy, paired := t.root.Buddy(m, pos, p)
		switch {
		case t.Keys == 0 && p.Depth() == 0:
			m.Free(p.Ref())
			t.root = 0
			return
		case paired && s.count+viewSegment(m.Read(buddy.Ref())).count <= capacity(size)*2/3:
			ref, both := newSegment(m, size, s.hintBase)
			t.root.Merge(m, pos, ref)
			t.refile(m, buddy.Ref(), p.Depth()-1, both, both)
			t.refile(m, p.Ref(), p.Depth()-1, both, both)
		case p.Depth() == 0 && size > minSegmentBytes && s.count <= capacity(size/2)*2/3:
			ref, half := newSegment(m, size/2, s.hintBase)
			t.root.Replace(m, pos, ref)
			t.refile(m, p.Ref(), 0, half, half)
		default:
			return
		}
	}
}

// refile moves the records of a segment that has left the directory into the one or two
// that have replaced it, and frees it.
func (t *Table) refile(m *arena.Mem, old arena.Ref, depth uint, lower, upper segment) {
	halves, r := [2]segment{lower, upper}, record.Record{Mem: m}
	from := viewSegment(m.Read(old))
	var buf [bucketSlots]uint64
	const ahead = 3
	for i := -ahead; i < len(from.buckets); i++ {
		if i+ahead < len(from.buckets) {
			addresses(m, buf[:0], from.buckets[i+ahead:][:1])
		}
		if i < 0 {
			continue
		}
		b := &from.buckets[i]
		volatile := from.hint(b) != never
		for slots := b.occupied(); slots != 0; slots = slots.rest() {
			address := b.address(slots.first())
			r.Open(address)
			hash := t.Hash(r.Key())
			s := halves[position(hash)<<((depth-1)&63)>>63]
			if to := s.insert(hash, t.skipped(depth), address); volatile {
				t.schedule(s, to, t.dueOf(&r))
			}
		}
	}
	m.Free(old)
}
