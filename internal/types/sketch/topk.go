package sketch

import (
	"errors"
	"math"

	"github.com/sorrel-db/sorrel/internal/murmur"
	"github.com/sorrel-db/sorrel/internal/record"
)

// TopKType is the HeavyKeeper of Gong and others. Part 0 holds rows of cells, and parts 1 to K
// are the Leaders.
var TopKType = func() *record.Type {
	t := newType(record.TopK, "TopK-TYPE", nil)
	t.Check = func(r *record.Record) error { return errors.Join(check(r), checkLeaders(r)) }
	return t
}()

const (
	// MaxLeaders limits K, since the leaders lie in one block.
	MaxLeaders = 100_000
	// decayRounds is about how many steps the decay of a cell takes, however large the increment.
	decayRounds = 32
)

// TopK is a Top-K sketch's head.
type TopK struct {
	K, Width, Depth uint64
	Decay           float64
	// Arrivals counts additions and wraps around. It seeds the decay, so it is saved with the sketch.
	Arrivals uint32
}

// Cell counts the item with a fingerprint.
type Cell struct{ Mark, Count uint32 }

// Bytes returns the size of the cells, and whether the shape is within the limits.
func (t TopK) Bytes() (uint64, bool) {
	return t.Width * t.Depth * 8, t.K-1 < MaxLeaders && t.Width > 0 && t.Depth-1 < MaxDepth && t.Width <= MaxBytes/8/t.Depth && t.Decay > 0 && t.Decay <= 1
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
	return 8 * (row*t.Width + column(item, row, t.Width))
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
	for share := float64(n) / decayRounds; n > 0 && c.Count > 0 && c.Mark != mark; {
		seed = murmur.Sum64([]byte{1}, seed)
		loss, arrivals := wear(c.Count, decay, share, float64(seed>>11+1)/(1<<53))
		if arrivals > float64(n) {
			c.Count -= uint32(loss * float64(n) / arrivals)
			return
		}
		if c.Count, n = c.Count-uint32(loss), n-uint32(arrivals); c.Count == 0 {
			n++ // the arrival that empties a cell is the first to count in it
		}
	}
	if n > 0 {
		*c = Cell{mark, uint32(min(uint64(c.Count)+uint64(n), math.MaxUint32))}
	}
}

// wear returns by how much a count falls next, and how many arrivals that takes. A single loss
// comes after a geometric wait, for a draw above 0 and up to 1. Where a share of arrivals would
// cause several, they are taken together at their expected cost.
func wear(count uint32, decay, share, draw float64) (loss, arrivals float64) {
	chance := power(decay, count)
	if loss = min(math.Floor(chance*share), float64(count)); loss > 1 {
		return loss, math.Round(loss / math.Pow(decay, float64(count)-(loss-1)/2))
	}
	if draw <= 1-float64(chance*share*decayRounds) {
		return 1, math.Inf(1) // the wait outlasts all the arrivals
	}
	return 1, math.Floor(math.Log(draw)/math.Log1p(-chance)) + 1
}

// power is math.Pow for a base of at most 1 and a whole exponent, at a fraction of its cost.
func power(base float64, exponent uint32) float64 {
	const negligible = 1e-100 // and still far from the subnormal numbers, which are slow
	result := 1.0
	for ; exponent > 0; exponent, base = exponent>>1, base*base {
		if base < negligible {
			return 0
		}
		if exponent&1 != 0 {
			result *= base
		}
	}
	return result
}

// SetArrivals stores the count of arrivals.
func SetArrivals(r *record.Record, n uint32) { editSlot[TopK](r, 0).Arrivals = n }

// TopKAdd counts an item n times, and returns the item that it drives out of the heap, or nil.
func TopKAdd(r *record.Record, item []byte, n uint32) (expelled []byte) {
	SetArrivals(r, Head[TopK](r).Arrivals+1)
	t, cells, mark := Head[TopK](r), *Part[Array](r, 0), topMark(item)
	seed := uint64(t.Arrivals)<<32 | uint64(mark)
	var count uint32
	for row := range t.Depth {
		c := write[Cell](r.Mem, cells, t.offset(item, row))
		if c.hit(mark, n, t.Decay, seed+row*0x9e3779b97f4a7c15); c.Mark == mark {
			count = max(count, c.Count)
		}
	}
	if count == 0 || count < LeaderAt(r, 1).Count {
		return nil
	}
	if id := findLeader(r, item); id != 0 {
		editLeader(r, id).Cell = Cell{mark, count}
		sink(r, leader(r, id).place)
		return nil
	}
	if least := LeaderAt(r, 1); least.Count > 0 {
		expelled = least.Append([]byte{}, r)
	}
	SetLeader(r, 1, Cell{mark, count}, item)
	sink(r, 1)
	return expelled
}
