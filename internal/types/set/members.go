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

// AddAll adds members and returns how many are new.
func (s Set) AddAll(limits Limits, members [][]byte) (added int) {
	for member := range s.Ahead(members) {
		if s.Add(limits, member) {
			added++
		}
	}
	return added
}
