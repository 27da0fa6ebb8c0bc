package zset

import (
	"fmt"
	"math"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/types/btree"
)

// Type is the sorted set's registration.
var Type = &record.Type{
	Kind:     record.SortedSet,
	Name:     "zset",
	Encoding: encoding,
	Len:      Len,
	Walk:     walk,
	Prefetch: prefetch,
	Packs:    true,
	Check:    check,
}

// IsLarge reports whether a set has the large form.
func IsLarge(r *record.Record) bool { return r.Exists() && rootOf(r.Value()) != nil }

func encoding(r *record.Record) string {
	if IsLarge(r) {
		return "skiplist"
	}
	return "listpack"
}

// inOrder marks the cursors of a walk that is done with the index.
const inOrder = 1 << 62

func walk(m *arena.Mem, value []byte, cursor uint64, v *arena.Visitor) uint64 {
	z := rootOf(value)
	if z == nil {
		btree.WalkSmall(value, v)
		return 0
	}
	if cursor&inOrder == 0 {
		if cursor = z.index.Walk(m, cursor, v); cursor != 0 {
			return cursor
		}
	}
	if cursor = z.order.Walk(m, cursor&^inOrder, v, nil); cursor != 0 {
		return cursor | inOrder
	}
	return 0
}

func prefetch(r *record.Record, member []byte) {
	if z := rootOf(r.Value()); z != nil {
		z.index.Prefetch(r.Mem, member)
	} else {
		small(r).Prefetch(false)
	}
}

// PrefetchChange starts loading what changing a member would touch, if r holds a sorted set.
func PrefetchChange(r *record.Record, member []byte) {
	switch {
	case r.Kind() != record.SortedSet:
	case IsLarge(r):
		prefetch(r, member)
	default:
		small(r).Prefetch(true)
	}
}

// PrefetchOrder starts loading what reading a span would touch first, if r holds a sorted set.
func PrefetchOrder(r *record.Record, _ []byte) {
	if r.Kind() == record.SortedSet && !IsLarge(r) {
		small(r).Prefetch(false)
	}
}

func check(r *record.Record) error {
	if z := rootOf(r.Value()); z == nil {
		if err := small(r).Check(); err != nil {
			return err
		}
	} else if err := z.check(r.Mem); err != nil {
		return err
	}
	rank := 0
	for member, score := range All(r) {
		got, indexed, found := Rank(r, member)
		if !found || got != rank || math.IsNaN(score) || math.Float64bits(indexed) != math.Float64bits(score) {
			return fmt.Errorf("zset: %.40q has rank %d and score %v, but a lookup gives %d and %v", member, rank, score, got, indexed)
		}
		rank++
	}
	return nil
}

func (z *root) check(m *arena.Mem) error {
	if z.order.Len() != z.index.Len() {
		return fmt.Errorf("zset: %d members are in order and %d in the index", z.order.Len(), z.index.Len())
	}
	if err := z.order.Check(m); err != nil {
		return err
	}
	return z.index.Check(m)
}
