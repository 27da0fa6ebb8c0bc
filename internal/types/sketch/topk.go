package sketch

import (
	"bytes"
	"math"

	"github.com/sorrel-db/sorrel/internal/murmur"
	"github.com/sorrel-db/sorrel/internal/record"
)

// TopKType is the HeavyKeeper of Gong and others. Part 0 holds rows of cells, and parts 1 to K
// are a heap of Leaders with the smallest count first.
var TopKType = newType(record.TopK, "TopK-TYPE", nil)

// TopK is a Top-K sketch's head.
type TopK struct {
	K, Width, Depth uint64
	Decay           float64
}

// Cell counts the item with a fingerprint.
type Cell struct{ Mark, Count uint32 }

// Leader is an item in the heap. A place with no count is vacant.
type Leader struct {
	Array
	Cell
}

// Bytes returns the size of the cells, and whether the shape is within the limits.
func (t TopK) Bytes() (uint64, bool) {
	return t.Width * t.Depth * 8, t.K-1 < 100_000 && t.Width > 0 && t.Depth > 0 && t.Width <= MaxBytes/8/t.Depth && t.Decay > 0 && t.Decay <= 1
}

// Append appends the array's bytes to dst.
func (a Array) Append(dst []byte, r *record.Record) []byte {
	for piece := range a.Pieces(r.Mem, 0, a.Size) {
		dst = append(dst, piece...)
	}
	return dst
}
func topMark(item []byte) uint32 { return murmur.Sum32(item, 1919) }
func (t *TopK) offset(item []byte, row uint64) uint64 {
	return 8 * (row*t.Width + uint64(murmur.Sum32(item, uint32(row)))%t.Width)
}

// TopKPlace returns the part that holds an item, or 0.
func TopKPlace(r *record.Record, item []byte) int {
	var buf [64]byte
	for i, mark := Parts(r)-1, topMark(item); i > 0; i-- {
		if l := Part[Leader](r, i); l.Mark == mark && l.Count > 0 && bytes.Equal(l.Append(buf[:0], r), item) {
			return i
		}
	}
	return 0
}

// TopKCount estimates an item's count.
func TopKCount(r *record.Record, item []byte) (most uint32) {
	t, mark := Head[TopK](r), topMark(item)
	for row := range t.Depth {
		if c := read[Cell](r.Mem, *Part[Array](r, 0), t.offset(item, row)); c.Mark == mark {
			most = max(most, c.Count)
		}
	}
	return most
}

// hit counts n arrivals of a mark, each of which may wear down another's count. Chance is
// a hash of the seed, so that a replay does the same.
func (c *Cell) hit(mark, n uint32, decay float64, seed uint64) {
	for ; n > 0 && c.Count > 0 && c.Mark != mark; n-- {
		seed = murmur.Sum64([]byte{1}, seed+uint64(c.Count))
		if float64(seed>>11)/(1<<53) < math.Pow(decay, float64(c.Count)) {
			if c.Count--; c.Count == 0 {
				break
			}
		}
	}
	if n > 0 {
		*c = Cell{mark, uint32(min(uint64(c.Count)+uint64(n), math.MaxUint32))}
	}
}

// TopKAdd counts an item n times, and returns the item that it drives out of the heap, or nil.
func TopKAdd(r *record.Record, item []byte, n uint32) (expelled []byte) {
	t, cells, mark := Head[TopK](r), *Part[Array](r, 0), topMark(item)
	// Only stored counts may seed the decay, or a reload would change it. Those of a few
	// cells that the traffic keeps changing make the draws differ from one arrival to the next.
	seed := uint64(mark)
	for i := range uint64(32) {
		seed = seed*0x9e3779b97f4a7c15 + *read[uint64](r.Mem, cells, (i*2654435761+uint64(mark))%(cells.Size/8)*8)
	}
	for row := range t.Depth {
		write[Cell](r.Mem, cells, t.offset(item, row)).hit(mark, n, t.Decay, seed+row<<32)
	}
	count := TopKCount(r, item)
	if count == 0 || count < Part[Leader](r, 1).Count {
		return nil
	}
	r.Edit()
	i := TopKPlace(r, item)
	l := Part[Leader](r, max(i, 1))
	if i == 0 {
		if l.Count > 0 {
			expelled = l.Append([]byte{}, r)
		}
		l.free(r.Mem)
		l.Array = newArray(r.Mem, uint64(len(item)))
		l.Store(r.Mem, 0, item)
	}
	l.Cell = Cell{mark, count}
	sink(r, max(i, 1))
	return expelled
}

// sink restores the heap below a place. A fresh count passes one equal count, and no more.
func sink(r *record.Record, from int) {
	for i := from; 2*i < Parts(r); {
		child := 2 * i
		if child+1 < Parts(r) && Part[Leader](r, child+1).Count < Part[Leader](r, child).Count {
			child++
		}
		a, b := Part[Leader](r, i), Part[Leader](r, child)
		if b.Count > a.Count || b.Count == a.Count && i != from {
			return
		}
		*a, *b, i = *b, *a, child
	}
}
