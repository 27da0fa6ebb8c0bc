package sketch

import (
	"math"
	"slices"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/cpu"
	"github.com/sorrel-db/sorrel/internal/murmur"
	"github.com/sorrel-db/sorrel/internal/record"
)

// CMSType is the count-min sketch of Cormode and Muthukrishnan. Its one part holds rows of
// 32-bit counters, which stop at their maximum.
var CMSType = newType(record.CMS, "CMSk-TYPE", prefetchCMS)

// CMS is a count-min sketch's head.
type CMS struct{ Width, Depth, Count uint64 }

// Bytes returns the size of the counters, and whether it is within the limit.
func (c CMS) Bytes() (uint64, bool) {
	return c.Width * c.Depth * 4, c.Width > 0 && c.Depth-1 < MaxDepth && c.Width <= MaxBytes/4/c.Depth
}

// CMSAdd adds n to an item's count and returns its estimate. With 0 it only reads.
func CMSAdd(r *record.Record, item []byte, n uint64) uint32 {
	c, a, least := *Head[CMS](r), *Part[Array](r, 0), uint32(math.MaxUint32)
	for _, off := range c.locate(r.Mem, a, item, make([]uint64, 0, 16)) {
		if n == 0 {
			least = min(least, *read[uint32](r.Mem, a, off))
			continue
		}
		count := write[uint32](r.Mem, a, off)
		*count = uint32(min(uint64(*count)+n, math.MaxUint32))
		least = min(least, *count)
	}
	if n > 0 {
		editHead[CMS](r).Count += n
	}
	return least
}

// locate appends the offsets of an item's counters, and starts loading them so that the waits overlap.
func (c CMS) locate(m *arena.Mem, a Array, item []byte, offsets []uint64) []uint64 {
	for row := range c.Depth {
		off := 4 * (row*c.Width + column(item, row, c.Width))
		cpu.PrefetchBytes(a.piece(m, off, off+4))
		offsets = append(offsets, off)
	}
	return offsets
}

func prefetchCMS(r *record.Record, item []byte) {
	if Parts(r) > 0 {
		Head[CMS](r).locate(r.Mem, *Part[Array](r, 0), item, make([]uint64, 0, 16))
	}
}

// column returns an item's place in a row. MaxBytes keeps the width within 32 bits.
func column(item []byte, row, width uint64) uint64 {
	return uint64(murmur.Sum32(item, uint32(row)) % uint32(width))
}

// CMSMerge makes r the weighted sum of sketches of its shape, among which it may be. If a
// counter would leave its range, it changes nothing and returns false.
func CMSMerge(r *record.Record, sources []*record.Record, weights []int64) bool {
	a := *Part[Array](r, 0)
	var room [256]float64 // exact within the counters' range; so many counters never cross a page
	for _, apply := range [...]bool{false, true} {
		for off := uint64(0); off < a.Size; off += uint64(4 * len(room)) {
			sums := room[:min(uint64(len(room)), (a.Size-off)/4)]
			weigh(sums, off, sources, weights)
			if apply {
				counters := arena.AsSlice[uint32](r.Mem.WritePart(a.page(r.Mem, off), int(off%pageBytes), 4*len(sums)))
				for i, sum := range sums {
					counters[i] = uint32(sum)
				}
			} else if slices.ContainsFunc(sums, func(sum float64) bool { return sum < 0 || sum > math.MaxUint32 }) {
				return false
			}
		}
	}
	var count uint64
	for i, s := range sources {
		count += Head[CMS](s).Count * uint64(weights[i])
	}
	editHead[CMS](r).Count = count
	return true
}

// weigh fills sums from the counters at an offset.
func weigh(sums []float64, off uint64, sources []*record.Record, weights []int64) {
	clear(sums)
	for i, s := range sources {
		counters, weight := arena.AsSlice[uint32](Part[Array](s, 0).piece(s.Mem, off, off+uint64(4*len(sums)))), float64(weights[i])
		for j, count := range counters[:len(sums)] {
			sums[j] += float64(float64(count) * weight)
		}
	}
}
