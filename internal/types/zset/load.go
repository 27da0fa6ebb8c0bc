package zset

import (
	"bytes"
	"slices"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/types/btree"
	"github.com/sorrel-db/sorrel/internal/types/dict"
)

// Pair is a member with its score, which is not NaN.
type Pair struct {
	Member []byte
	Score  float64
}

// Sort puts pairs in the order of a set.
func Sort(pairs []Pair) {
	slices.SortFunc(pairs, func(a, b Pair) int {
		switch {
		case a.Score < b.Score:
			return -1
		case a.Score > b.Score:
			return 1
		}
		return bytes.Compare(a.Member, b.Member)
	})
}

// Load fills an empty value with pairs, which it sorts. That is quickest if they are
// in order or in reverse order. Of a member that appears twice only the first is
// kept, so the set then has fewer members than there are pairs.
func Load(r *record.Record, pairs []Pair, limits Limits) {
	Sort(pairs)
	if !slices.ContainsFunc(pairs, func(p Pair) bool { return !limits.allow(len(pairs), len(p.Member)) }) {
		small(r).Load(len(pairs), func(i int) (uint64, []byte) { return numberOf(pairs[i].Score), pairs[i].Member })
		return
	}
	var b builder
	for i, p := range pairs {
		if i+lookahead < len(pairs) {
			b.index.Prefetch(r.Mem, pairs[i+lookahead].Member)
		}
		b.add(r.Mem, p.Member, p.Score)
	}
	b.finish(r)
}

// AddAll is Add for each of n pairs, of which there is at least one. It returns the last
// resulting score and how often each outcome came about. More pairs than fit the small
// form end it, even if they repeat.
func AddAll(r *record.Record, n int, pair func(i int) Pair, rules Rules, limits Limits) (score float64, outcomes [Updated + 1]int) {
	if !limits.allow(n, 0) && !IsLarge(r) {
		enlarge(r)
	}
	for i := range n {
		if i+lookahead < n && IsLarge(r) {
			prefetch(r, pair(i+lookahead).Member)
		}
		var outcome Outcome
		p := pair(i)
		score, outcome = Add(r, p.Member, p.Score, rules, limits)
		outcomes[outcome]++
	}
	return score, outcomes
}

func enlarge(r *record.Record) {
	var b builder
	for member, score := range All(r) {
		b.add(r.Mem, member, score)
	}
	btree.WalkSmall(r.Value(), arena.Visiting(r.Mem.Free))
	b.finish(r)
}

// builder makes a large form from members that come in order.
type builder struct {
	root
	leaves btree.Builder
}

func (b *builder) add(m *arena.Mem, member []byte, score float64) {
	var slot dict.Slot
	if b.index.Find(m, member, &slot); !slot.Found {
		b.put(m, &slot, member, score)
		b.leaves.Add(m, numberOf(score), member, nil)
	}
}

// finish makes the result r's value.
func (b *builder) finish(r *record.Record) {
	b.order = b.leaves.Finish(r.Mem)
	value := r.Splice(0, len(r.Value()), arena.SizeOf[root]())
	clear(value) // An assignment need not write the blank field.
	*arena.As[root](value) = b.root
}
