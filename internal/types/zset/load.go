package zset

import (
	"bytes"
	"slices"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/radix"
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
	radix.Sort(pairs, func(i int) uint64 { return numberOf(pairs[i].Score) },
		func(i, j int) int { return bytes.Compare(pairs[i].Member, pairs[j].Member) })
}

// Load fills an empty value with pairs, which it overwrites. That is quickest if they are
// in order. Of a member that appears twice only the lowest is
// kept, so the set then has fewer members than there are pairs.
func Load(r *record.Record, pairs []Pair, limits Limits) {
	Sort(pairs)
	if !slices.ContainsFunc(pairs, func(p Pair) bool { return !limits.allow(len(pairs), len(p.Member)) }) {
		small(r).Load(len(pairs), func(i int) (uint64, []byte) { return numberOf(pairs[i].Score), pairs[i].Member })
		return
	}
	z := build(r.Mem, pairs)
	z.store(r)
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
	pairs := make([]Pair, 0, Len(r))
	for member, score := range All(r) {
		pairs = append(pairs, Pair{member, score})
	}
	z := build(r.Mem, pairs)
	btree.WalkSmall(r.Value(), arena.Visiting(r.Mem.Free))
	z.store(r)
}

// build makes a large form from pairs that are in order.
func build(m *arena.Mem, pairs []Pair) (z root) {
	var buf [8]byte
	plan := dict.NewPlan(len(pairs), func(i int) []byte { return pairs[i].Member })
	z.index.Load(m, plan, func(i int) dict.Entry { return z.entry(&buf, pairs[i].Member, pairs[i].Score) })
	if len(plan) < len(pairs) {
		pairs = dict.Keep(plan, pairs)
	}
	var leaves btree.Builder
	for _, p := range pairs {
		leaves.Add(m, numberOf(p.Score), p.Member, nil)
	}
	z.order = leaves.Finish(m)
	return z
}

// store makes z the value of r.
func (z *root) store(r *record.Record) {
	value := r.Splice(0, len(r.Value()), arena.SizeOf[root]())
	clear(value) // An assignment need not write the blank field.
	*arena.As[root](value) = *z
}
