// Package radix sorts by 64-bit keys, which for more than a few items is several times as
// quick as comparing them. It keeps no state, so any package may call it.
package radix

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
)

// Item is a key, and the place of what it stands for.
type Item struct {
	Key   uint64
	Index int
}

const (
	// few items are sorted by insertion.
	few = 32
	// Up to stacked items need no memory from the heap.
	stacked   = 640
	digitBits = 8
)

// OfFloat maps numbers other than NaN to keys in the same order. Both zeros give the same.
func OfFloat(f float64) uint64 {
	b := math.Float64bits(f)
	if f < 0 {
		return ^b
	}
	return b | 1<<63
}

// OfText maps texts to keys that do not contradict their order.
func OfText(text []byte) uint64 {
	var start [8]byte
	copy(start[:], text)
	return binary.BigEndian.Uint64(start[:])
}

// Sort orders s by key, and by tie where keys are equal. Both are given the places that the
// elements had at first, and s does not change until they are done with.
func Sort[T any](s []T, key func(i int) uint64, tie func(i, j int) int) {
	sorted := true
	for i := 1; i < len(s) && sorted; i++ {
		a, b := key(i-1), key(i)
		sorted = a < b || a == b && tie(i-1, i) <= 0
	}
	if sorted {
		return
	}
	var items []Item
	switch {
	case len(s) <= few:
		items = make([]Item, len(s), few)
	case len(s) <= stacked:
		items = make([]Item, len(s), stacked)
	default:
		items = make([]Item, len(s))
	}
	for i := range items {
		items[i] = Item{key(i), i}
	}
	SortItems(items, tie)
	for start := range items {
		first, to := s[start], start
		for items[to].Index != start && items[to].Index != to {
			from := items[to].Index
			s[to], items[to].Index, to = s[from], to, from
		}
		s[to], items[to].Index = first, to
	}
}

// SortItems orders items by key, and by what tie says of their indexes where keys are equal.
func SortItems(items []Item, tie func(i, j int) int) {
	switch {
	case len(items) <= few:
		insert(items, tie)
	case len(items) <= stacked:
		distribute(items, make([]Item, stacked), tie)
	default:
		distribute(items, make([]Item, len(items)), tie)
	}
}

// distribute cuts the range of the keys into equal parts, and then sorts each.
func distribute(items, spare []Item, tie func(i, j int) int) {
	low, high := items[0].Key, items[0].Key
	for _, it := range items {
		low, high = min(low, it.Key), max(high, it.Key)
	}
	if low == high {
		slices.SortFunc(items, func(a, b Item) int { return tie(a.Index, b.Index) })
		return
	}
	var next [1 << digitBits]int
	shift := uint(max(bits.Len64(high-low)-min(digitBits, bits.Len(uint(len(items)))), 0)) % 64
	parts := next[:(high-low)>>shift+1]
	for _, it := range items {
		next[uint8((it.Key-low)>>shift)]++
	}
	start := 0
	for part, n := range parts {
		parts[part], start = start, start+n
	}
	for _, it := range spare[:copy(spare, items)] {
		at := &next[uint8((it.Key-low)>>shift)]
		items[*at] = it
		*at++
	}
	start = 0
	for _, end := range parts {
		if end-start > few {
			distribute(items[start:end], spare, tie)
		} else if end-start > 1 {
			insert(items[start:end], tie)
		}
		start = end
	}
}

func insert(items []Item, tie func(i, j int) int) {
	for i := 1; i < len(items); i++ {
		it, at := items[i], i
		for ; at > 0; at-- {
			before := items[at-1]
			if before.Key < it.Key || before.Key == it.Key && tie(before.Index, it.Index) <= 0 {
				break
			}
			items[at] = before
		}
		items[at] = it
	}
}
