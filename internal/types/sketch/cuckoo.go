package sketch

import (
	"math/bits"

	"github.com/sorrel-db/sorrel/internal/murmur"
	"github.com/sorrel-db/sorrel/internal/record"
)

// CuckooType is the cuckoo filter of Fan and others, with fingerprints of one byte. Its parts
// are plain arrays of buckets.
var CuckooType = newType(record.Cuckoo, "MBbloomCF", nil)

// maxKickSlots limits the product of the bucket size and the moves that one insertion tries.
const maxKickSlots = 1 << 14

// Cuckoo is a cuckoo filter's head. Buckets counts those of the first layer.
type Cuckoo struct{ Items, Buckets, Deleted, BucketSize, MaxKicks, Expansion uint64 }

// Valid reports whether a filter that comes from elsewhere can be used.
func (c Cuckoo) Valid(layers uint64) bool {
	return bits.OnesCount64(c.Buckets) == 1 && c.Buckets <= MaxBytes && c.BucketSize-1 < 255 && c.MaxKicks-1 < 65535 &&
		c.Expansion <= 32768 && c.Expansion&(c.Expansion-1) == 0 && layers-1 < MaxLayers && c.LayerBytes(int(layers-1))-1 < MaxBytes
}

// LayerBytes returns the size of a layer, or something above MaxBytes.
func (c Cuckoo) LayerBytes(layer int) uint64 {
	size := c.Buckets * c.BucketSize
	for ; layer > 0 && c.Expansion != 1 && size-1 < MaxBytes; layer-- {
		size *= c.Expansion
	}
	return size
}

// A trace is a fingerprint and the hash of one of its two buckets.
type trace struct {
	mark byte
	hash uint64
}

func traceOf(item []byte) trace {
	h := murmur.Sum64(item, 0)
	return trace{byte(h%255 + 1), h}
}

func (p trace) other() trace { return trace{p.mark, p.hash ^ uint64(p.mark)*0x5bd1e995} }

// nest is one layer.
type nest struct {
	Array
	r     *record.Record
	width uint64
}

func nestOf(r *record.Record, i int) nest {
	return nest{*Part[Array](r, i), r, Head[Cuckoo](r).BucketSize}
}

func (n nest) bucket(p trace) uint64 { return p.hash & (n.Size/n.width - 1) * n.width }

// find counts the slots of p's two buckets that hold a mark, and returns the first.
func (n nest) find(p trace, mark byte) (first, count uint64) {
	for _, start := range [...]uint64{n.bucket(p), n.bucket(p.other())} {
		for off, end := start, start+n.width; off < end; { // a bucket may span two pages
			slots := n.piece(n.r.Mem, off, end)
			for i, slot := range slots {
				if slot == mark {
					if count++; count == 1 {
						first = off + uint64(i)
					}
				}
			}
			off += uint64(len(slots))
		}
	}
	return first, count
}

func (n nest) replace(p trace, old, mark byte) bool {
	off, count := n.find(p, old)
	if count > 0 {
		*write[byte](n.r.Mem, n.Array, off) = mark
	}
	return count > 0
}

// kick makes room by moving fingerprints, taking the slots in turn so that a replay does the
// same. If that fails it retraces its steps.
func (n nest) kick(p trace, limit uint64) bool {
	swap := func(turn uint64) {
		slot := write[byte](n.r.Mem, n.Array, n.bucket(p)+turn%n.width)
		*slot, p.mark = p.mark, *slot
	}
	for turn := range limit {
		swap(turn)
		if p = p.other(); n.replace(p, 0, p.mark) {
			return true
		}
	}
	for turn := limit; turn > 0; turn-- {
		p = p.other()
		swap(turn - 1)
	}
	return false
}

// replaceBelow changes one slot in the newest of some layers that has an old mark for p.
func replaceBelow(r *record.Record, layers int, p trace, old, mark byte) bool {
	for i := layers - 1; i >= 0; i-- {
		if nestOf(r, i).replace(p, old, mark) {
			return true
		}
	}
	return false
}

// CuckooCount returns how often, at most, an item is in the filter.
func CuckooCount(r *record.Record, item []byte) (total uint64) {
	p := traceOf(item)
	for i := range Parts(r) {
		_, count := nestOf(r, i).find(p, p.mark)
		total += count
	}
	return total
}

// CuckooAdd adds an item, also if it is there already.
func CuckooAdd(r *record.Record, item []byte, budget Budget) error {
	p, c, n := traceOf(item), *Head[Cuckoo](r), Parts(r)
	if !replaceBelow(r, n, p, 0, p.mark) && !nestOf(r, n-1).kick(p, min(c.MaxKicks, maxKickSlots/c.BucketSize)) {
		size := c.LayerBytes(n)
		if size == 0 {
			return ErrFull
		}
		if size > MaxBytes || n == MaxLayers || !budget.Affords(int64(size)) {
			return ErrMemory
		}
		AddPart(r, Array{}, size)
		nestOf(r, n).replace(p, 0, p.mark)
	}
	editHead[Cuckoo](r).Items++
	return nil
}

// CuckooDelete removes an item once, and reports whether it was there.
func CuckooDelete(r *record.Record, item []byte) bool {
	p := traceOf(item)
	if !replaceBelow(r, Parts(r), p, p.mark, 0) {
		return false
	}
	c := editHead[Cuckoo](r)
	c.Items, c.Deleted = max(c.Items, 1)-1, c.Deleted+1
	return true
}

// CuckooCompact moves fingerprints into older layers, and drops the newest while they are empty.
func CuckooCompact(r *record.Record) {
	for i := Parts(r) - 1; i > 0; i-- {
		n, empty := nestOf(r, i), true
		for off := range n.Size {
			if p := (trace{*read[byte](r.Mem, n.Array, off), off / n.width}); p.mark != 0 && replaceBelow(r, i, p, 0, p.mark) {
				*write[byte](r.Mem, n.Array, off) = 0
			} else if p.mark != 0 {
				empty = false
			}
		}
		if !empty {
			break
		}
		n.free(r.Mem)
		r.Splice((i+1)*slotBytes, slotBytes, 0)
	}
	editHead[Cuckoo](r).Deleted = 0
}
