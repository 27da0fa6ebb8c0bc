// Package array is the array type: strings at any of 2^64-1 indexes, and a cursor for
// appending. The array commands and the snapshot code call it.
//
// An array is a radix tree that takes six bits of an index at each level. A lookup
// compares no keys, and a gap costs nothing, since a branch with one child is left out.
// The 4096 indexes of a node of the second level are a slice. A sparse slice is one page
// of elements; a dense one is a branch over pages of 64 indexes each.
package array

import (
	"iter"
	"math"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/number"
	"github.com/sorrel-db/sorrel/internal/record"
)

// MaxIndex is the highest index, so that an array's length fits 64 bits.
const MaxIndex uint64 = math.MaxUint64 - 1

// Type describes arrays.
var Type = &record.Type{
	Kind:     record.Array,
	Name:     "array",
	Encoding: func(*record.Record) string { return "sliced-array" },
	Len:      Count,
	Walk:     walk,
	Prefetch: prefetch,
	Check:    check,
}

// Limits say when a slice changes its form.
type Limits struct {
	// MaxSparse is the most elements of a sparse slice. It is at most 256.
	MaxSparse int
	// MinDense is the fewest elements that a dense slice keeps its form for.
	MinDense int
}

// root is the value of a record, unless that is empty.
type root struct {
	top    arena.Ref
	next   uint64
	slices int64
}

func rootOf(value []byte) root {
	if len(value) == 0 {
		return root{}
	}
	return *arena.As[root](value)
}

func editRoot(r *record.Record) *root {
	if len(r.Value()) == 0 {
		clear(r.Splice(0, 0, arena.SizeOf[root]()))
	}
	return arena.As[root](r.Edit())
}

// Count returns the number of elements.
func Count(r *record.Record) int {
	if top := rootOf(r.Value()).top; top != 0 {
		return node(r.Mem.Read(top)).count()
	}
	return 0
}

// Length returns the index after the last element.
func Length(r *record.Record) uint64 {
	for index := range Range(r, MaxIndex, 0) {
		return index + 1
	}
	return 0
}

// Next returns the cursor: the index after the last that was appended to.
func Next(r *record.Record) uint64 { return rootOf(r.Value()).next }

// Seek sets the cursor.
func Seek(r *record.Record, next uint64) { editRoot(r).next = next }

// Get returns the element at an index, which dies at the next change.
func Get(r *record.Record, index uint64) ([]byte, bool) {
	ref := rootOf(r.Value()).top
	for ref != 0 {
		n := node(r.Mem.Read(ref))
		switch {
		case !n.tag().covers(index):
			return nil, false
		case n.tag().isPage():
			if i, found := page(n).search(index); found {
				return page(n).item(i).value(r.Mem), true
			}
			return nil, false
		}
		ref = branch(n).child(index)
	}
	return nil, false
}

// prefetch loads the start of the page of an index. The branches above it are a 64th
// as many, and likely to be cached.
func prefetch(r *record.Record, element []byte) {
	index, _ := number.ParseInt(element)
	for ref := rootOf(r.Value()).top; ref != 0; {
		n := node(r.Mem.Read(ref))
		if n.tag().isPage() {
			return
		}
		if ref = branch(n).child(uint64(index)); ref != 0 && n.tag().level() == sliceLevel {
			r.Mem.Prefetch(ref, 1024)
			return
		}
	}
}

// Set stores a value, which is not a part of the array, and reports whether the index
// was empty. Setting indexes in rising order is the way to load an array.
func Set(r *record.Record, index uint64, value []byte, limits Limits) bool {
	t := tree{r.Mem, editRoot(r), limits}
	return t.set(index, value)
}

// Delete removes the elements from low to high, and returns their number.
func Delete(r *record.Record, low, high uint64, limits Limits) (removed int) {
	if t := (tree{r.Mem, editRoot(r), limits}); t.top != 0 {
		t.top, removed = t.remove(t.top, low, high)
	}
	return removed
}

// Range yields the elements from one index to another, which may be the lower. The
// array must not change meanwhile.
func Range(r *record.Record, from, to uint64) iter.Seq2[uint64, []byte] {
	return func(yield func(uint64, []byte) bool) {
		if top := rootOf(r.Value()).top; top != 0 {
			scan{r.Mem, min(from, to), max(from, to), from > to}.node(top, yield)
		}
	}
}
