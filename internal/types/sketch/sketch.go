// Package sketch owns the probabilistic types, with the layouts and hash functions of Redis's
// Bloom module. Their commands and the codec call it.
//
// Every value is a head and a list of parts, each of which owns one array of bytes. A long
// array is split into pages, so that a snapshot or rollback copies little.
package sketch

import (
	"errors"
	"iter"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/record"
)

const (
	// MaxBytes limits one array.
	MaxBytes = 4 << 30
	// MaxLayers limits how often a filter grows, since a lookup may visit every layer.
	MaxLayers = 1024
	// MaxDepth limits a sketch's rows, each of which hashes every item.
	MaxDepth  = 128
	pageBytes = arena.LazyBlock
	slotBytes = 64 // of the head, and of each part
)

// ErrFull says that a filter can neither take an item nor grow, and ErrMemory that there
// is no room for it to grow.
var (
	ErrFull   = errors.New("the filter is full")
	ErrMemory = errors.New("no memory for the filter")
)

// A Budget says whether some bytes may be allocated.
type Budget interface{ Affords(bytes int64) bool }

// Array is a run of bytes: one block, or a table of pages. Every part starts with one.
type Array struct {
	ref  arena.Ref
	Size uint64
}

func zeroed(m *arena.Mem, size uint64) arena.Ref {
	ref, b := m.Alloc(int(size))
	clear(b)
	return ref
}

func pageCount(size uint64) uint64 { return (size + pageBytes - 1) / pageBytes }

func newArray(m *arena.Mem, size uint64) Array {
	if size <= pageBytes {
		return Array{zeroed(m, size), size}
	}
	ref, table := m.Alloc(int(pageCount(size) * 8))
	pages := arena.AsSlice[arena.Ref](table)
	if m.AllocZeroed(pages[:size/pageBytes]); size%pageBytes > 0 {
		pages[size/pageBytes] = zeroed(m, size%pageBytes)
	}
	return Array{ref, size}
}

func (a Array) page(m *arena.Mem, off uint64) arena.Ref {
	if a.Size <= pageBytes {
		return a.ref
	}
	return *arena.As[arena.Ref](m.Read(a.ref)[off/pageBytes*8:])
}

func read[T any](m *arena.Mem, a Array, off uint64) *T {
	return arena.As[T](m.Read(a.page(m, off))[off%pageBytes:])
}

func write[T any](m *arena.Mem, a Array, off uint64) *T {
	return arena.As[T](m.WritePart(a.page(m, off), int(off%pageBytes), arena.SizeOf[T]()))
}

// piece returns the bytes from one offset up to another or to the end of their page.
func (a Array) piece(m *arena.Mem, from, to uint64) []byte {
	return m.Read(a.page(m, from))[from%pageBytes:][:min(to-from, pageBytes-from%pageBytes)]
}

// Pieces yields the bytes from one offset up to another, for reading.
func (a Array) Pieces(m *arena.Mem, from, to uint64) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for off := from; off < to; {
			piece := a.piece(m, off, to)
			if !yield(piece) {
				return
			}
			off += uint64(len(piece))
		}
	}
}

// Store overwrites bytes from an offset on.
func (a Array) Store(m *arena.Mem, off uint64, b []byte) {
	for len(b) > 0 {
		n := min(len(b), int(pageBytes-off%pageBytes))
		copy(m.WritePart(a.page(m, off), int(off%pageBytes), n), b)
		off, b = off+uint64(n), b[n:]
	}
}

// Parts returns the number of a value's parts.
func Parts(r *record.Record) int { return max(len(r.Value())/slotBytes-1, 0) }

// Head returns a value's head for reading.
func Head[T any](r *record.Record) *T { return arena.As[T](r.Value()) }

// Part returns one part for reading.
func Part[T any](r *record.Record, i int) *T { return arena.As[T](r.Value()[(i+1)*slotBytes:]) }
func editHead[T any](r *record.Record) *T    { return arena.As[T](r.Edit()) }

// editSlot announces the head, which is slot 0, or one part without the rest of a long value.
func editSlot[T any](r *record.Record, slot int) *T {
	return arena.As[T](r.Splice(slot*slotBytes, slotBytes, slotBytes)[slot*slotBytes:])
}

// Start gives an empty value its head.
func Start[T any](r *record.Record, head T) { *arena.As[T](addSlot(r)) = head }

func addSlot(r *record.Record) []byte {
	end := len(r.Value())
	slot := r.Splice(end, 0, slotBytes)[end:]
	clear(slot)
	return slot
}

// AddPart appends a part with a zeroed array of a size.
func AddPart[T any](r *record.Record, part T, size uint64) Array {
	a, slot := newArray(r.Mem, size), addSlot(r)
	*arena.As[T](slot) = part
	*arena.As[Array](slot) = a
	return a
}

// Bytes returns the total size of a value's arrays.
func Bytes(r *record.Record) (total uint64) {
	for i := range Parts(r) {
		total += Part[Array](r, i).Size
	}
	return total
}

func newType(kind record.Kind, name string, prefetch func(*record.Record, []byte)) *record.Type {
	return &record.Type{Kind: kind, Name: name, Walk: walk, Prefetch: prefetch, Check: check,
		Encoding: func(*record.Record) string { return "raw" },
		Len:      effort,
	}
}

// effort stands in for a length, by which the engine leaves the freeing of a large value to the
// background. The longest array is the first or the last.
func effort(r *record.Record) int {
	n := Parts(r)
	if n == 0 {
		return 0
	}
	return n + int(max(Part[Array](r, 0).Size, Part[Array](r, n-1).Size)/pageBytes)
}

func check(r *record.Record) error {
	for i := range Parts(r) {
		if a := *Part[Array](r, i); a.Size > MaxBytes || a.Size > 0 && uint64(a.page(r.Mem, a.Size-1).Size()) <= (a.Size-1)%pageBytes {
			return errors.New("an array is shorter than its size")
		}
	}
	return nil
}

// walk's cursor is a part's number above a page's.
func walk(m *arena.Mem, value []byte, cursor uint64, v *arena.Visitor) uint64 {
	for slot, page := max(cursor>>32, 1), uint64(uint32(cursor)); slot < uint64(len(value)/slotBytes); slot, page = slot+1, 0 {
		a := arena.As[Array](value[slot*slotBytes:])
		if ref := v.Enter(a.ref); ref != a.ref {
			a.ref = ref
		}
		for ; a.Size > pageBytes && page < pageCount(a.Size); page++ {
			old := a.page(m, page*pageBytes)
			if ref := v.Leaf(old); ref != old {
				*arena.As[arena.Ref](m.WritePart(a.ref, int(page*8), 8)) = ref
			}
			if v.Tired() {
				v.Leave(a.ref)
				return slot<<32 | (page + 1)
			}
		}
		if v.Leave(a.ref); v.Tired() {
			return (slot + 1) << 32
		}
	}
	return 0
}

func (a Array) free(m *arena.Mem) {
	for off := uint64(0); a.Size > pageBytes && off < a.Size; off += pageBytes {
		m.Free(a.page(m, off))
	}
	m.Free(a.ref)
}
