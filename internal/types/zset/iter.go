package zset

import (
	"iter"
	"math/rand/v2"

	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/types/btree"
	"github.com/sorrel-db/sorrel/internal/types/dict"
)

// Iter is a position in a set's order. It is meant to live on the stack, and it and
// the members that it returns die when the set changes. After Open it must be placed
// by one of the Seek methods.
type Iter struct {
	tree btree.Iter
	// signed is the set if its index has to be asked for the sign of a zero score.
	signed *record.Record
}

// Open points the iterator at a set.
func (it *Iter) Open(r *record.Record) {
	it.signed = nil
	if !r.Exists() {
		it.tree.Open(r.Mem, btree.Tree{})
	} else if z := rootOf(r.Value()); z == nil {
		it.tree.OpenSmall(small(r))
	} else if it.tree.Open(r.Mem, z.order); z.negativeZero {
		it.signed = r
	}
}

// SeekRank goes to the member that has rank members before it.
func (it *Iter) SeekRank(rank int) { it.tree.SeekRank(rank) }

// SeekScore goes to the first member with at least a score.
func (it *Iter) SeekScore(score float64) { it.tree.Seek(numberOf(score), nil) }

// Valid reports whether the iterator is on a member.
func (it *Iter) Valid() bool { return it.tree.Valid() }

// Next goes to the next member.
func (it *Iter) Next() { it.tree.Next() }

// Member returns the member.
func (it *Iter) Member() []byte { return it.tree.Key() }

// Score returns the member's score.
func (it *Iter) Score() float64 {
	score := scoreOf(it.tree.Number())
	if it.signed != nil && score == 0 {
		score, _ = Score(it.signed, it.Member())
	}
	return score
}

// All yields the members and their scores in order.
func All(r *record.Record) iter.Seq2[[]byte, float64] {
	return func(yield func([]byte, float64) bool) {
		var it Iter
		it.Open(r)
		for it.SeekRank(0); it.Valid() && yield(it.Member(), it.Score()); {
			it.Next()
		}
	}
}

// Each visits the members of a span in order or, if reverse is set, from its end.
func Each(r *record.Record, span Span, reverse bool, visit func(member []byte, score float64)) {
	if span.Len() == 0 {
		return
	}
	var it Iter
	if it.Open(r); reverse {
		it.SeekRank(span.To - 1)
	} else {
		it.SeekRank(span.From)
	}
	for left := span.Len(); ; {
		visit(it.Member(), it.Score())
		if left--; left == 0 {
			return
		}
		if reverse {
			it.tree.Prev()
		} else {
			it.tree.Next()
		}
	}
}

// SampleLen returns how many members Sample yields.
func SampleLen(r *record.Record, count int64) int64 { return dict.SampleLen(Len(r), count) }

// Sample yields random members: count distinct ones, or all, if count is positive,
// and otherwise -count that may repeat.
func Sample(r *record.Record, rng *rand.Rand, count int64, yield func(member []byte, score float64) bool) {
	var it Iter
	it.Open(r)
	next := -1
	for rank := range dict.Pick(rng, Len(r), count) {
		if rank == next {
			it.Next()
		} else {
			it.SeekRank(rank)
		}
		if next = rank + 1; !yield(it.Member(), it.Score()) {
			return
		}
	}
}

// Scan visits about count members from a cursor on, or all of a small set, and returns
// the cursor at which to go on; 0 is both the start and the end. A full scan visits
// every member that was there throughout.
func Scan(r *record.Record, cursor uint64, count int, visit func(member []byte, score float64)) uint64 {
	if IsLarge(r) {
		return rootOf(r.Value()).index.Scan(r.Mem, cursor, count, func(e dict.Entry) { visit(e.Key, unpackScore(e.Value)) })
	}
	for member, score := range All(r) {
		visit(member, score)
	}
	return 0
}
