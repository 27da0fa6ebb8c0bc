package sketch

import (
	"math"

	"github.com/sorrel-db/sorrel/internal/murmur"
	"github.com/sorrel-db/sorrel/internal/record"
)

// CMSType is the count-min sketch of Cormode and Muthukrishnan. Its one part holds rows of
// 32-bit counters, which stop at their maximum.
var CMSType = newType(record.CMS, "CMSk-TYPE", nil)

// CMS is a count-min sketch's head.
type CMS struct{ Width, Depth, Count uint64 }

// Bytes returns the size of the counters, and whether it is within the limit.
func (c CMS) Bytes() (uint64, bool) {
	return c.Width * c.Depth * 4, c.Width > 0 && c.Depth-1 < MaxDepth && c.Width <= MaxBytes/4/c.Depth
}

// CMSAdd adds n to an item's count and returns its estimate. With 0 it only reads.
func CMSAdd(r *record.Record, item []byte, n uint64) uint32 {
	c, a, least := *Head[CMS](r), *Part[Array](r, 0), uint32(math.MaxUint32)
	for row := range c.Depth {
		off := 4 * (row*c.Width + uint64(murmur.Sum32(item, uint32(row)))%c.Width)
		count := uint32(min(uint64(*read[uint32](r.Mem, a, off))+n, math.MaxUint32))
		if least = min(least, count); n > 0 {
			*write[uint32](r.Mem, a, off) = count
		}
	}
	if n > 0 {
		editHead[CMS](r).Count += n
	}
	return least
}

// CMSMerge makes r the weighted sum of sketches of its shape, among which it may be. If a
// counter would leave its range, it changes nothing and returns false.
func CMSMerge(r *record.Record, sources []*record.Record, weights []int64) bool {
	a := *Part[Array](r, 0)
	for _, apply := range [...]bool{false, true} {
		for off := uint64(0); off < a.Size; off += 4 {
			sum := 0.0 // exact within the counters' range
			for i, s := range sources {
				sum += float64(float64(*read[uint32](s.Mem, *Part[Array](s, 0), off)) * float64(weights[i]))
			}
			if sum < 0 || sum > math.MaxUint32 {
				return false
			}
			if apply {
				*write[uint32](r.Mem, a, off) = uint32(sum)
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
