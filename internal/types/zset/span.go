package zset

import (
	"bytes"
	"math"
	"sort"

	"github.com/sorrel-db/sorrel/internal/record"
)

// Span is the members with ranks from From up to, but not including, To.
type Span struct{ From, To int }

// Len returns the number of members in the span.
func (s Span) Len() int { return s.To - s.From }

// Between returns the span from one rank to another, which is empty if they cross.
func Between(from, to int) Span { return Span{from, max(from, to)} }

// Window returns what is left of the span after skipping offset members and keeping
// at most count, both from its end if reverse is set. Neither is negative.
func (s Span) Window(offset, count int64, reverse bool) Span {
	skip := int(min(offset, int64(s.Len())))
	keep := int(min(count, int64(s.Len()-skip)))
	if reverse {
		return Span{s.To - skip - keep, s.To - skip}
	}
	return Span{s.From + skip, s.From + skip + keep}
}

// CountBelow returns the number of members whose score is less than, or if orEqual
// is set at most, a given one.
func CountBelow(r *record.Record, score float64, orEqual bool) int {
	switch {
	case orEqual && math.IsInf(score, 1):
		return Len(r)
	case orEqual:
		return rankOf(r, numberOf(score)+1, nil)
	case math.IsInf(score, -1):
		return 0
	}
	return rankOf(r, numberOf(score), nil)
}

func rankOf(r *record.Record, number uint64, member []byte) int {
	var it Iter
	it.Open(r)
	it.tree.Seek(number, member)
	return it.tree.Rank()
}

// CountBefore returns the number of members that are less than, or if orEqual is set
// at most, the given bytes. That has a meaning only if the members' order by score is
// also their order by bytes, as it is when all have the same score.
func CountBefore(r *record.Record, member []byte, orEqual bool) int {
	var it Iter
	it.Open(r)
	if it.SeekRank(0); !it.Valid() {
		return 0
	}
	number := it.tree.Number()
	if it.SeekRank(Len(r) - 1); it.tree.Number() == number {
		if it.tree.Seek(number, member) && orEqual {
			return it.tree.Rank() + 1
		}
		return it.tree.Rank()
	}
	return sort.Search(Len(r), func(rank int) bool {
		it.SeekRank(rank)
		order := bytes.Compare(it.Member(), member)
		return order > 0 || order == 0 && !orEqual
	})
}
