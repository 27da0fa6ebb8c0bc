// Package zset is the sorted set: members ordered by score and then by their bytes.
// The sorted-set and geo commands, and whatever saves or loads values, call it.
//
// A small set is one sorted leaf in its record's value, searched for members by a byte
// of their hash. A large one is a counted B+tree, and a dictionary from member to score.
// Both hold the member, so neither points into the other and a lookup reads one page.
//
// Functions that only read take a record that names no key for an empty set. Members
// that are passed to a change must not point into the set that it changes.
package zset

import (
	"math"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/types/btree"
	"github.com/sorrel-db/sorrel/internal/types/dict"
)

// Limits say up to where a set keeps the small form.
type Limits struct {
	Members     int
	MemberBytes int
}

func (l Limits) allow(members, memberBytes int) bool {
	return members <= min(l.Members, btree.MaxSmall) && memberBytes <= l.MemberBytes
}

// root is the value of a large set.
type root struct {
	// The first bytes are zero, which is how no small form starts.
	_ uint32
	// negativeZero is set once a member has had the score -0, which only the index
	// can tell from 0.
	negativeZero bool
	order        btree.Tree
	index        dict.Table
}

// rootOf returns the root in a value, or nil if that has the small form.
func rootOf(value []byte) *root {
	if len(value) == 0 || *arena.As[uint32](value) != 0 {
		return nil
	}
	return arena.As[root](value)
}

func edit(r *record.Record) *root        { return arena.As[root](r.Edit()) }
func small(r *record.Record) btree.Small { return btree.Small{Record: r} }

// Len returns the number of members.
func Len(r *record.Record) int {
	if !r.Exists() {
		return 0
	}
	if z := rootOf(r.Value()); z != nil {
		return z.order.Len()
	}
	return small(r).Len()
}

// Score returns the score of a member.
func Score(r *record.Record, member []byte) (score float64, found bool) {
	if !r.Exists() {
		return 0, false
	}
	if z := rootOf(r.Value()); z != nil {
		packed, found := z.index.Get(r.Mem, member)
		return unpackScore(packed), found
	}
	_, number, found := small(r).Find(member)
	return scoreOf(number), found
}

// Rank returns the number of members before a member, and its score.
func Rank(r *record.Record, member []byte) (rank int, score float64, found bool) {
	if r.Exists() && rootOf(r.Value()) == nil {
		rank, number, found := small(r).Find(member)
		return rank, scoreOf(number), found
	}
	if score, found = Score(r, member); found {
		rank = rankOf(r, numberOf(score), member)
	}
	return rank, score, found
}

// Rules are the conditions under which Add changes a set.
type Rules uint8

// The rules. IfGreater and IfLess do not keep a new member out.
const (
	IfAbsent Rules = 1 << iota
	IfPresent
	IfGreater
	IfLess
	// Increment adds the score to the member's present one.
	Increment
)

// Outcome is what Add did.
type Outcome uint8

// The outcomes. Only Added and Updated change the set.
const (
	Refused Outcome = iota
	NotANumber
	Unchanged
	Added
	Updated
)

// decide returns the score that a member is to have, and what giving it amounts to.
func (rules Rules) decide(old float64, found bool, score float64) (float64, Outcome) {
	if !found {
		if rules&IfPresent != 0 {
			return 0, Refused
		}
		return score, Added
	}
	if rules&Increment != 0 {
		score += old
	}
	switch {
	case rules&IfAbsent != 0:
		return 0, Refused
	case math.IsNaN(score):
		return 0, NotANumber
	case rules&IfGreater != 0 && score <= old, rules&IfLess != 0 && score >= old:
		return 0, Refused
	case score == old:
		return score, Unchanged
	}
	return score, Updated
}

// Add gives a member a score, which is not NaN, as far as the rules allow. It returns
// the resulting score.
func Add(r *record.Record, member []byte, score float64, rules Rules, limits Limits) (float64, Outcome) {
	if rootOf(r.Value()) != nil {
		return addLarge(r, member, score, rules)
	}
	rank, number, found := small(r).Find(member)
	score, outcome := rules.decide(scoreOf(number), found, score)
	switch {
	case outcome == Updated:
		small(r).Renumber(rank, numberOf(score), member)
	case outcome == Added && limits.allow(small(r).Len()+1, len(member)):
		small(r).Insert(numberOf(score), member)
	case outcome == Added:
		enlarge(r)
		addLarge(r, member, score, 0)
	}
	return score, outcome
}

func addLarge(r *record.Record, member []byte, score float64, rules Rules) (float64, Outcome) {
	var slot dict.Slot
	m := r.Mem
	rootOf(r.Value()).index.Find(m, member, &slot)
	old := unpackScore(slot.Value)
	score, outcome := rules.decide(old, slot.Found, score)
	if outcome != Added && outcome != Updated {
		return score, outcome
	}
	z := edit(r)
	if outcome == Updated {
		z.order.Prefetch(m, numberOf(score), member)
		z.order.Delete(m, numberOf(old), member)
	}
	var buf [8]byte
	z.index.Put(m, &slot, z.entry(&buf, member, score))
	z.order.Insert(m, numberOf(score), member, nil)
	return score, outcome
}

// entry returns what the index is about to hold for a member.
func (z *root) entry(buf *[8]byte, member []byte, score float64) dict.Entry {
	if math.Float64bits(score) == signBit {
		z.negativeZero = true
	}
	return dict.Entry{Key: member, Value: packScore(buf, score)}
}

// Remove deletes a member and reports whether it was there.
func Remove(r *record.Record, member []byte) bool {
	z := rootOf(r.Value())
	if z == nil {
		rank, _, found := small(r).Find(member)
		if found {
			small(r).DeleteRange(rank, rank+1)
		}
		return found
	}
	var slot dict.Slot
	if z.index.Find(r.Mem, member, &slot); slot.Found {
		z = edit(r)
		z.order.Delete(r.Mem, numberOf(unpackScore(slot.Value)), member)
		z.index.Remove(r.Mem, &slot)
	}
	return slot.Found
}

// RemoveSpan deletes the members of a span.
func RemoveSpan(r *record.Record, span Span) {
	if span.Len() == 0 {
		return
	}
	if rootOf(r.Value()) == nil {
		small(r).DeleteRange(span.From, span.To)
		return
	}
	m, z := r.Mem, edit(r)
	var it btree.Iter
	it.Open(m, z.order)
	it.SeekRank(span.From)
	for left := span.Len(); left > 0; left -= lookahead {
		var members [lookahead][]byte
		batch := members[:min(left, lookahead)]
		for i := range batch {
			batch[i] = it.Key()
			if it.Next(); it.Valid() {
				// After the span's last member, this serves the next pop.
				z.index.Prefetch(m, it.Key())
			}
		}
		for _, member := range batch {
			z.index.Delete(m, member)
		}
	}
	z.order.DeleteRange(m, span.From, span.To)
}

// lookahead is how many pages of the index bulk changes have loading at a time.
const lookahead = 4
