package sketch

import (
	"math"
	"math/bits"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/cpu"
	"github.com/sorrel-db/sorrel/internal/murmur"
	"github.com/sorrel-db/sorrel/internal/record"
)

// BloomType is the scalable Bloom filter of Almeida and others: each layer has half the error
// rate of the one before.
var BloomType = newType(record.Bloom, "MBbloom--", prefetchBloom)

// The options that the format stores.
const (
	BloomExactSize = 1
	BloomWideHash  = 4
	BloomFixed     = 8
)

// Bloom is a Bloom filter's head.
type Bloom struct{ Items, Options, Expansion uint64 }

// Layer is a Bloom filter's part.
type Layer struct {
	Array
	Items, Capacity, Hashes uint64
	Rate, BitsPerItem       float64
}

// Valid reports whether a filter that comes from elsewhere can be used.
func (b Bloom) Valid(layers uint64) bool {
	return b.Options < 16 && b.Options&BloomWideHash != 0 && layers > 0 && layers <= MaxLayers &&
		b.Expansion <= math.MaxUint32 && (b.Expansion > 0 || b.Options&BloomFixed != 0)
}

// Valid reports whether a layer that comes from elsewhere can be used.
func (l Layer) Valid(bits uint64) bool {
	return l.Size > 0 && l.Size <= MaxBytes && bits == l.Size*8 && l.Rate > 0 && l.Rate < 1 && l.BitsPerItem > 0 &&
		l.Hashes > 0 && l.Hashes <= 1100 && l.Capacity > 0 && l.Capacity <= MaxBytes*8 && l.Items <= l.Capacity
}

// PlanLayer sizes a layer, and reports whether there is room for it.
func PlanLayer(capacity uint64, rate float64, budget Budget) (Layer, bool) {
	l := Layer{Capacity: capacity, Rate: rate, BitsPerItem: -math.Log(rate) / 0.480453013918201}
	bits := float64(capacity) * l.BitsPerItem
	if bits > MaxBytes*8 {
		return l, false
	}
	l.Size, l.Hashes = (max(uint64(bits), 1)+63)/64*8, uint64(math.Ceil(math.Ln2*l.BitsPerItem))
	return l, budget.Affords(int64(l.Size))
}

// bloomHash gives the first bit and the stride of double hashing.
func bloomHash(item []byte) (at, stride uint64) {
	at = murmur.Sum64(item, 0xc6a4a7935bd1e995)
	return at, murmur.Sum64(item, at)
}

// A grid is a layer made ready for finding several bits.
type grid struct {
	pages         []arena.Ref // nil if there is only one
	only          arena.Ref
	bits, inverse uint64
}

func (g *grid) open(m *arena.Mem, l *Layer) {
	g.only, g.bits, g.inverse = l.ref, l.Size*8, math.MaxUint64/(l.Size*8)
	if l.Size > pageBytes {
		g.pages = arena.AsSlice[arena.Ref](m.Read(l.ref))
	}
}

// locate returns the page of the bit for a hash, and its number there. It takes the remainder
// by Barrett's reduction, whose quotient is at most one too small.
func (g *grid) locate(hash uint64) (page arena.Ref, bit uint64) {
	quotient, _ := bits.Mul64(hash, g.inverse)
	bit = hash - quotient*g.bits
	// The correction is arithmetic, as a branch would be taken at random.
	bit -= g.bits &^ uint64(int64(bit-g.bits)>>63)
	if g.pages == nil {
		return g.only, bit
	}
	return g.pages[bit/(8*pageBytes)], bit % (8 * pageBytes)
}

func (l *Layer) has(m *arena.Mem, at, stride uint64) bool {
	var g grid
	g.open(m, l)
	for range l.Hashes {
		if page, bit := g.locate(at); m.Read(page)[bit/8]>>(bit%8)&1 == 0 {
			return false
		}
		at += stride
	}
	return true
}

// set sets an item's bits, and reports whether any was clear.
func (l *Layer) set(m *arena.Mem, at, stride uint64) bool {
	var g grid
	var fresh byte
	g.open(m, l)
	for range l.Hashes {
		page, bit := g.locate(at)
		b, mask := &m.WritePart(page, int(bit/8), 1)[0], byte(1)<<(bit%8)
		fresh, *b = fresh|mask&^*b, *b|mask
		at += stride
	}
	return fresh != 0
}

// hasBelow searches the oldest layers.
func hasBelow(r *record.Record, layers int, at, stride uint64) bool {
	for i := layers - 1; i >= 0; i-- {
		if Part[Layer](r, i).has(r.Mem, at, stride) {
			return true
		}
	}
	return false
}

// BloomHas reports whether an item may have been added.
func BloomHas(r *record.Record, item []byte) bool {
	at, stride := bloomHash(item)
	return hasBelow(r, Parts(r), at, stride)
}

// BloomAdd adds an item, and reports whether it is new.
func BloomAdd(r *record.Record, item []byte, budget Budget) (bool, error) {
	at, stride := bloomHash(item)
	open := Parts(r) - 1 // the layer with room, which setting the bits searches
	l := Part[Layer](r, open)
	full := l.Items >= l.Capacity
	if full {
		open++
	}
	if hasBelow(r, open, at, stride) {
		return false, nil
	}
	if full {
		if err := growBloom(r, budget); err != nil {
			return false, err
		}
		l = Part[Layer](r, open)
	}
	if !l.set(r.Mem, at, stride) {
		return false, nil
	}
	value := r.Edit()
	arena.As[Bloom](value).Items++
	arena.As[Layer](value[(open+1)*slotBytes:]).Items++
	return true, nil
}

func growBloom(r *record.Record, budget Budget) error {
	l, b := Part[Layer](r, Parts(r)-1), Head[Bloom](r)
	if b.Options&BloomFixed != 0 {
		return ErrFull
	}
	next, ok := PlanLayer(uint64(min(float64(l.Capacity)*float64(b.Expansion), 1<<53)), l.Rate/2, budget)
	if !ok || Parts(r) == MaxLayers {
		return ErrMemory
	}
	AddPart(r, next, next.Size)
	return nil
}

// prefetchBloom loads the item's lines in the newest layer, unless that fits the cache.
func prefetchBloom(r *record.Record, item []byte) {
	l := Part[Layer](r, Parts(r)-1)
	if l.Size < 512<<10 {
		return
	}
	var lines [16]cpu.Address
	at, stride := bloomHash(item)
	var g grid
	g.open(r.Mem, l)
	n := min(l.Hashes, uint64(len(lines)))
	for i := range n {
		page, bit := g.locate(at + i*stride)
		lines[i] = cpu.AddressOf(&r.Mem.From(page.Address())[bit/8])
	}
	cpu.Prefetch(lines[:n])
}
