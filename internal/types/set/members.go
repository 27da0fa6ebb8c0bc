package set

import (
	"iter"
	"math/rand/v2"
	"strconv"

	"github.com/sorrel-db/sorrel/internal/number"
	"github.com/sorrel-db/sorrel/internal/types/dict"
)

// All yields the members: integers in ascending order, a page in the order of insertion,
// a table in no particular order. A member is good only until the next is yielded.
func (s Set) All() iter.Seq[[]byte] { return s.Each }

// Each is All as a plain call.
func (s Set) Each(yield func([]byte) bool) {
	keys := func(e dict.Entry) bool { return yield(e.Key) }
	switch form, value := s.open(); form {
	case intsForm:
		buf := make([]byte, 0, number.MaxIntLen)
		for i := range ints(value).len() {
			if !yield(strconv.AppendInt(buf, ints(value).at(i), 10)) {
				return
			}
		}
	case pageForm:
		page(value).Each(s.r.Mem, keys)
	default:
		table(value).Each(s.r.Mem, keys)
	}
}

// Sample yields a random sample of the members, as dict.SampleLen defines it. A member is
// good only until the next is yielded.
func (s Set) Sample(rng *rand.Rand, count int64, yield func([]byte) bool) {
	keys := func(e dict.Entry) bool { return yield(e.Key) }
	switch form, value := s.open(); form {
	case intsForm:
		buf := make([]byte, 0, number.MaxIntLen)
		dict.Pick(rng, ints(value).len(), count)(func(i int) bool {
			return yield(strconv.AppendInt(buf, ints(value).at(i), 10))
		})
	case pageForm:
		page(value).Sample(s.r.Mem, rng, count)(keys)
	default:
		table(value).Sample(s.r.Mem, rng, count)(keys)
	}
}

// Scan visits about count members from a cursor on, or all of a compact set, and returns
// the cursor at which to go on; 0 is both the start and the end.
func (s Set) Scan(cursor uint64, count int, visit func([]byte)) uint64 {
	if form, value := s.open(); form == tableForm {
		return table(value).Scan(s.r.Mem, cursor, count, func(e dict.Entry) { visit(e.Key) })
	}
	for member := range s.All() {
		visit(member)
	}
	return 0
}

// batchLen is how many lookups are started together so that their cache misses overlap.
const batchLen = 16

// Ahead yields members that are about to be looked up, each with its page loading.
func (s Set) Ahead(members [][]byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for i, member := range members {
			if i%batchLen == 0 && len(members) > 1 {
				s.prefetchAll(members[i:min(i+batchLen, len(members))])
			}
			if !yield(member) {
				return
			}
		}
	}
}

// cachedMembers is the size under which a table soon lies in the cache anyway.
const cachedMembers = 4096

func (s Set) prefetchAll(members [][]byte) {
	if form, value := s.open(); form == tableForm && table(value).Len() >= cachedMembers {
		for _, member := range members {
			table(value).Prefetch(s.r.Mem, member)
		}
	}
}

// batches yields the members a few at a time, in a slice that the caller may change.
func (s Set) batches(yield func([][]byte) bool) {
	var batch struct {
		members [batchLen][]byte
		digits  [batchLen][number.MaxIntLen]byte
	}
	form, _ := s.open()
	n := 0
	for member := range s.All() {
		if form == intsForm {
			member = append(batch.digits[n][:0], member...)
		}
		batch.members[n] = member
		if n = (n + 1) % batchLen; n == 0 && !yield(batch.members[:]) {
			return
		}
	}
	yield(batch.members[:n])
}

// Sift yields the members that are in all of some other sets or, unless inside is set,
// in none of them. A member is good only until the next is yielded.
func (s Set) Sift(others []Set, inside bool) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for batch := range s.batches {
			for i := 0; i < len(others) && len(batch) > 0; i++ {
				batch = others[i].keep(batch, inside)
			}
			for _, member := range batch {
				if !yield(member) {
					return
				}
			}
		}
	}
}

func (s Set) keep(batch [][]byte, inside bool) [][]byte {
	kept := batch[:0]
	for member := range s.Ahead(batch) {
		if s.Has(member) == inside {
			kept = append(kept, member)
		}
	}
	return kept
}

// AddAll adds members and returns how many are new.
func (s Set) AddAll(limits Limits, members [][]byte) (added int) {
	for member := range s.Ahead(members) {
		if s.Add(limits, member) {
			added++
		}
	}
	return added
}

// Absorb adds the members of another set.
func (s Set) Absorb(limits Limits, other Set) {
	for batch := range other.batches {
		s.AddAll(limits, batch)
	}
}
