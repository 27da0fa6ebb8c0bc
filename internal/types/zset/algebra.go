package zset

import (
	"cmp"
	"math"
	"slices"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/types/set"
)

// Input is an operand of Union, Intersection or Difference: a sorted set, a plain set
// whose members all score 1, or no key. Members of a result may lie in the inputs.
type Input struct {
	Record *record.Record
	Weight float64
}

func (in Input) isSet() bool { return in.Record.Exists() && in.Record.Kind() == record.Set }

func (in Input) len() int {
	if in.isSet() {
		return set.Of(in.Record).Len()
	}
	return Len(in.Record)
}

func (in Input) score(member []byte) (float64, bool) {
	if in.isSet() {
		return 1, set.Of(in.Record).Has(member)
	}
	return Score(in.Record, member)
}

func (in Input) prefetch(member []byte) {
	if in.isSet() {
		set.Of(in.Record).Prefetch(member)
	} else if IsLarge(in.Record) {
		prefetch(in.Record, member)
	}
}

// batchLen is how many lookups are started together, so that their cache misses overlap.
const batchLen = 16

// batches yields the members a few at a time, in a slice that the caller may change.
// The members stay good for as long as the input is unchanged.
func (in Input) batches(yield func([]Pair) bool) {
	batch, more := make([]Pair, 0, batchLen), true
	add := func(member []byte, score float64) bool {
		if batch = append(batch, Pair{member, score}); len(batch) == batchLen {
			more, batch = yield(batch), batch[:0]
		}
		return more
	}
	if in.isSet() {
		var copies []byte // A plain set only lends its members.
		set.Of(in.Record).Each(func(member []byte) bool {
			if len(member) > cap(copies)-len(copies) {
				copies = make([]byte, 0, max(len(member), 1024))
			}
			copies = append(copies, member...)
			return add(copies[len(copies)-len(member):], 1)
		})
	} else {
		All(in.Record)(add)
	}
	if more {
		yield(batch)
	}
}

// sift keeps the pairs for which keep, given their score in the input if any, says so.
func (in Input) sift(batch []Pair, keep func(p *Pair, score float64, found bool) bool) []Pair {
	for _, p := range batch {
		in.prefetch(p.Member)
	}
	kept := batch[:0]
	for i := range batch {
		if score, found := in.score(batch[i].Member); keep(&batch[i], score, found) {
			kept = append(kept, batch[i])
		}
	}
	return kept
}

// Aggregate is the way in which a member's weighted scores are combined.
type Aggregate uint8

// The aggregates. Count is Sum with every score taken as 1.
const (
	Sum Aggregate = iota
	Min
	Max
	Count
)

func (how Aggregate) weigh(in Input, score float64) float64 {
	if how == Count {
		return in.Weight
	}
	return float64(in.Weight * score) // The conversion keeps it from fusing with a sum.
}

func (how Aggregate) combine(total, score float64) float64 {
	switch {
	case how == Sum || how == Count:
		return zeroIfNaN(total + score)
	case how == Min && score < total, how == Max && score > total:
		return score
	}
	return total
}

func zeroIfNaN(score float64) float64 {
	if math.IsNaN(score) {
		return 0
	}
	return score
}

// sortBySize puts the smallest input first. That is also the order in which Redis adds
// scores up, which shows in their rounding.
func sortBySize(inputs []Input) {
	slices.SortStableFunc(inputs, func(a, b Input) int { return cmp.Compare(a.len(), b.len()) })
}

// Union returns the members that are in any input. It reorders the inputs.
func Union(inputs []Input, how Aggregate) []Pair {
	sortBySize(inputs)
	last := len(inputs) - 1
	pairs := make([]Pair, 0, inputs[last].len())
	// Nothing follows the largest input, so its members need no place in the map.
	expected := 0
	if last > 0 {
		expected = inputs[last-1].len()
	}
	places := make(map[string]int, expected)
	for i, in := range inputs {
		for batch := range in.batches {
			for _, p := range batch {
				score := zeroIfNaN(how.weigh(in, p.Score))
				if at, seen := places[string(p.Member)]; seen {
					pairs[at].Score = how.combine(pairs[at].Score, score)
					continue
				}
				if i < last {
					places[arena.AsString(p.Member)] = len(pairs)
				}
				pairs = append(pairs, Pair{p.Member, score})
			}
		}
	}
	return pairs
}

// intersect yields the members that are in every input, a few at a time.
func intersect(inputs []Input, how Aggregate, yield func([]Pair) bool) {
	sortBySize(inputs)
	inputs[0].batches(func(batch []Pair) bool {
		for i := range batch {
			batch[i].Score = zeroIfNaN(how.weigh(inputs[0], batch[i].Score))
		}
		for i := 1; i < len(inputs) && len(batch) > 0; i++ {
			batch = inputs[i].sift(batch, func(p *Pair, score float64, found bool) bool {
				p.Score = how.combine(p.Score, how.weigh(inputs[i], score))
				return found
			})
		}
		return yield(batch)
	})
}

// Intersection returns the members that are in every input. It reorders the inputs.
func Intersection(inputs []Input, how Aggregate) (pairs []Pair) {
	intersect(inputs, how, func(batch []Pair) bool {
		pairs = append(pairs, batch...)
		return true
	})
	return pairs
}

// IntersectionLen counts the members that are in every input, up to a limit unless
// that is 0. It reorders the inputs.
func IntersectionLen(inputs []Input, limit int64) (n int64) {
	limit = cmp.Or(limit, math.MaxInt64)
	intersect(inputs, Sum, func(batch []Pair) bool {
		n += int64(len(batch))
		return n < limit
	})
	return min(n, limit)
}

// Difference returns the members of the first input that are in no other.
func Difference(inputs []Input) (pairs []Pair) {
	// An input that is much smaller than the first is read once instead of being asked
	// for each member, so many small inputs cost no more than their sizes.
	asked := make([]Input, 0, 4)
	excluded := map[string]struct{}{}
	for _, in := range inputs[1:] {
		if in.len() > inputs[0].len()/4 {
			asked = append(asked, in)
			continue
		}
		for batch := range in.batches {
			for _, p := range batch {
				excluded[arena.AsString(p.Member)] = struct{}{}
			}
		}
	}
	pairs = make([]Pair, 0, min(inputs[0].len(), 1<<16))
	for batch := range inputs[0].batches {
		for i := 0; i < len(asked) && len(batch) > 0; i++ {
			batch = asked[i].sift(batch, func(_ *Pair, _ float64, found bool) bool { return !found })
		}
		for _, p := range batch {
			if _, found := excluded[string(p.Member)]; !found {
				pairs = append(pairs, p)
			}
		}
	}
	return pairs
}
