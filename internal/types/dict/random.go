package dict

import (
	"iter"
	"math/rand/v2"

	"github.com/sorrel-db/sorrel/internal/arena"
)

const (
	// fairTries bounds the search for an unbiased choice; each try succeeds half the time.
	fairTries = 24
	// sparseShare is the share, as a divisor, under which drawing distinct items and
	// dropping the repeats is cheaper than passing over them all.
	sparseShare = 8
)

// Random fills s with a random entry of a table that is not empty. Remove can take
// the slot; Put cannot.
//
// A random hash hits a page in proportion to its width, so accepting the page in
// proportion to its density makes every entry as likely as any other, except in
// pages over twice as dense as the table. Those are rare unless entries have been
// deleted in the order of a scan.
func (t *Table) Random(m *arena.Mem, rng *rand.Rand, s *Slot) {
	var p Page
	for try := 0; try < fairTries; try++ {
		s.hash = rng.Uint64()
		s.home = t.pages.Find(m, s.hash)
		if p = read(m, s.home); rng.Uint64N(2*uint64(t.count)) < uint64(p.Len())<<s.home.Depth() {
			break
		}
	}
	for p.Len() == 0 {
		// The other half of an empty page's parent has entries.
		s.hash ^= 1 << (64 - s.home.Depth())
		s.home = t.pages.Find(m, s.hash)
		p = read(m, s.home)
	}
	p.Random(m, rng, s)
}

// Random fills s with a random entry of a page that is not empty. Remove can take the
// slot; Put cannot.
func (p Page) Random(m *arena.Mem, rng *rand.Rand, s *Slot) {
	sizes, _ := p.index()
	s.Found, s.index = true, rng.IntN(len(sizes))
	s.off = sum(sizes[:s.index])
	p.cellOf(s).unpack(m, &s.Entry)
}

// SampleLen returns how many items a sample of a collection of a given size has. A
// positive count asks for that many distinct items, or all; a negative one, which
// must not be the least int64, for exactly -count items that may repeat.
func SampleLen(size int, count int64) int64 {
	if count < 0 && size > 0 {
		return -count
	}
	return max(min(count, int64(size)), 0)
}

// Pick yields a sample, as [SampleLen] defines it, of the numbers below size, in
// time linear in the sample's length.
func Pick(rng *rand.Rand, size int, count int64) iter.Seq[int] {
	return func(yield func(int) bool) {
		n := SampleLen(size, count)
		if sparse(size, count) {
			draw(n, count > 0, func() uint64 { return rng.Uint64N(uint64(size)) }, func(i uint64) bool { return yield(int(i)) })
			return
		}
		pass := selection{rng, n, int64(size)}
		for i := 0; pass.wanted > 0; i++ {
			if pass.takes() && !yield(i) {
				return
			}
		}
	}
}

// Sample yields a sample of the entries, as [SampleLen] defines it.
func (p Page) Sample(m *arena.Mem, rng *rand.Rand, count int64) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		Pick(rng, p.Len(), count)(func(i int) bool { return yield(p.At(m, i)) })
	}
}

// Sample yields a sample of the entries, as [SampleLen] defines it, in time linear
// in its length.
func (t *Table) Sample(m *arena.Mem, rng *rand.Rand, count int64) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		n := SampleLen(t.Len(), count)
		if sparse(t.Len(), count) {
			var s Slot
			draw(n, count > 0, func() uint64 {
				t.Random(m, rng, &s)
				return uint64(s.home.Ref()) | uint64(s.index)<<arena.RefBits
			}, func(uint64) bool { return yield(s.Entry) })
			return
		}
		pass := selection{rng, n, t.count}
		t.Each(m, func(e Entry) bool { return pass.wanted > 0 && (!pass.takes() || yield(e)) })
	}
}

func sparse(size int, count int64) bool { return count <= 1 || count < int64(size/sparseShare) }

// draw yields n results of next, skipping repeats if they are to be distinct.
func draw(n int64, distinct bool, next func() uint64, yield func(uint64) bool) {
	seen := map[uint64]struct{}{}
	for n > 0 {
		id := next()
		if distinct {
			before := len(seen)
			if seen[id] = struct{}{}; len(seen) == before {
				continue
			}
		}
		if n--; !yield(id) {
			return
		}
	}
}

// selection chooses a uniform subset in one pass over a known number of items.
type selection struct {
	rng          *rand.Rand
	wanted, left int64
}

func (s *selection) takes() bool {
	take := s.wanted == s.left || s.rng.Int64N(s.left) < s.wanted
	if s.left--; take {
		s.wanted--
	}
	return take
}
