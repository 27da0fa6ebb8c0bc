package index

import (
	"cmp"
	"math"
	"slices"
)

// A column has a value for each document of a segment. It is only as long as its last one that is not zero.
type column[T comparable] []T

func (c column[T]) at(doc uint16) (value T) {
	if int(doc) < len(c) {
		value = c[doc]
	}
	return value
}

func (c *column[T]) put(doc uint16, value T) {
	if value != *new(T) {
		*c = append(append(*c, make([]T, int(doc)-len(*c))...), value)
	}
}

// trimmed returns a slice with no more room than it needs.
func trimmed[S ~[]E, E any](s S) S {
	if cap(s)-len(s) <= len(s)/16 {
		return s
	}
	return append(S(nil), s...)
}

// roomy returns a slice with room for n more. It doubles, which leaves less garbage than append does.
func roomy[S ~[]E, E any](s S, n int) S {
	if cap(s)-len(s) >= n {
		return s
	}
	return slices.Grow(s, max(n, len(s)))
}

// texts is a list of byte strings. Those past its end are empty.
type texts struct {
	ends []uint32
	data []byte
}

func (t *texts) at(i int) []byte {
	switch {
	case i >= len(t.ends):
		return nil
	case i == 0:
		return t.data[:t.ends[0]]
	}
	return t.data[t.ends[i-1]:t.ends[i]]
}

func (t *texts) add(text []byte) uint32 {
	t.data = append(roomy(t.data, len(text)), text...)
	t.ends = append(roomy(t.ends, 1), uint32(len(t.data)))
	return uint32(len(t.ends) - 1)
}

func (t *texts) put(doc uint16, text []byte) {
	if len(text) > 0 {
		for len(t.ends) < int(doc) {
			t.add(nil)
		}
		t.add(text)
	}
}

func (t *texts) trim()      { t.ends, t.data = trimmed(t.ends), trimmed(t.data) }
func (t *texts) bytes() int { return 4*cap(t.ends) + cap(t.data) }

// numbers holds the values of a numeric or geographic field.
type numbers struct {
	// first has each document's first value, or NaN.
	first []float64
	// These have the further values, in the order of their documents.
	moreDocs   []uint16
	moreValues []float64
	// order, in a packed segment, has the documents with a first value, sorted by it.
	order []uint16
}

func (n *numbers) at(doc uint16) float64 {
	if int(doc) < len(n.first) {
		return n.first[doc]
	}
	return math.NaN()
}

func (n *numbers) add(doc uint16, value float64) {
	if int(doc) < len(n.first) {
		n.moreDocs, n.moreValues = append(n.moreDocs, doc), append(n.moreValues, value)
		return
	}
	for len(n.first) < int(doc) {
		n.first = append(n.first, math.NaN())
	}
	n.first = append(roomy(n.first, 1), value)
}

// copyFrom adds all that a document has in another column.
func (n *numbers) copyFrom(doc uint16, from *numbers, old uint16) {
	if value := from.at(old); !math.IsNaN(value) {
		n.add(doc, value)
		for i, _ := slices.BinarySearch(from.moreDocs, old); i < len(from.moreDocs) && from.moreDocs[i] == old; i++ {
			n.add(doc, from.moreValues[i])
		}
	}
}

func (n *numbers) pack(rest func()) {
	n.first, n.moreDocs, n.moreValues = trimmed(n.first), trimmed(n.moreDocs), trimmed(n.moreValues)
	items := make([]ranked, 0, len(n.first))
	for doc, value := range n.first {
		if !math.IsNaN(value) {
			// This maps the order of floats to that of integers.
			bits := math.Float64bits(value + 0)
			items = append(items, ranked{bits ^ (uint64(int64(bits)>>63) | 1<<63), uint32(doc)})
		}
	}
	n.order = make([]uint16, len(items))
	for i, item := range sortRanked(items, rest) {
		n.order[i] = uint16(item.n)
	}
}

// between returns the documents of a packed segment whose first value is from low to high.
func (n *numbers) between(low, high float64) []uint16 {
	from, _ := slices.BinarySearchFunc(n.order, low, func(doc uint16, low float64) int { return cmp.Compare(n.first[doc], low) })
	count, _ := slices.BinarySearchFunc(n.order[from:], high, func(doc uint16, high float64) int {
		return cmp.Or(cmp.Compare(n.first[doc], high), -1)
	})
	return n.order[from : from+count]
}

func (n *numbers) bytes() int {
	return 8*(cap(n.first)+cap(n.moreValues)) + 2*(cap(n.moreDocs)+cap(n.order))
}

// ranked is a number with what it is sorted by.
type ranked struct {
	rank uint64
	n    uint32
}

// sortRanked is a stable radix sort. It passes over the bytes in which all ranks agree.
func sortRanked(items []ranked, rest func()) []ranked {
	spare, differing := make([]ranked, len(items)), uint64(0)
	for _, item := range items {
		differing |= item.rank ^ items[0].rank
	}
	for shift := 0; shift < 64; shift += 8 {
		if byte(differing>>shift) == 0 {
			continue
		}
		var next [256]int
		for _, item := range items {
			next[byte(item.rank>>shift)]++
		}
		start := 0
		for i, count := range next {
			next[i], start = start, start+count
		}
		for _, item := range items {
			digit := byte(item.rank >> shift)
			spare[next[digit]] = item
			next[digit]++
		}
		items, spare = spare, items
		rest()
	}
	return items
}
