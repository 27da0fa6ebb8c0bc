package keyspace

import (
	"math/bits"

	"github.com/sorrel-db/sorrel/internal/record"
)

// A table counts its keys by type and by the magnitude of their length. The counts change
// only when a key is made, removed or crosses a power of two, so most writes leave them alone.

// SizeClass is the counter under which a key falls. Those of short values come first.
type SizeClass uint8

const (
	// NoClass is that of a key which does not exist.
	NoClass SizeClass = iota
	otherClass
	firstClass

	// SizedKinds bounds the kinds whose lengths are counted.
	SizedKinds = record.Hash + 1
	// SizeBins is the number of bins. Bin 0 has length 0, and bin n those from 2^(n-1) on.
	SizeBins = 42

	timedHashes = int(SizedKinds) // the column of hashes that have deadlines on fields
	sizeColumns = timedHashes + 1
)

type sizeCounts [int(firstClass) + SizeBins*sizeColumns]int32

// SizeClass returns the class of the entry's record.
func (e *Entry) SizeClass() SizeClass {
	if !e.Exists() {
		return NoClass
	}
	return e.table.classOf(&e.Record)
}

func (t *Table) classOf(r *record.Record) SizeClass {
	kind := r.Kind()
	if kind >= SizedKinds {
		return otherClass
	}
	typ, column := t.types[kind], int(kind)
	if typ.Due != nil && typ.Due(r.Mem, r.Value()) != 0 {
		column = timedHashes
	}
	return firstClass + SizeClass(min(bits.Len(uint(typ.Len(r))), SizeBins-1)*sizeColumns+column)
}

// Reclassify counts a key under another class. Whoever links, changes or unlinks a record
// calls it.
func (t *Table) Reclassify(hash uint64, from, to SizeClass) {
	t.sizes[from]--
	t.sizes[to]++
	if t.Order == BySlot {
		t.slotKeys[SlotIndex(hash)] += int64(min(to, otherClass)) - int64(min(from, otherClass))
	}
}

// Sizes describes the lengths of the values in a database.
type Sizes struct {
	ByKind [SizedKinds][SizeBins]int64
	// TimedHashes counts the hashes that the sweep is going to visit for a field's deadline.
	TimedHashes int64
}

// Sizes adds up the counts of the tables.
func (db *DB) Sizes() *Sizes {
	var sum [len(sizeCounts{})]int64
	for i := range db {
		for class, left := otherClass, db[i].Keys; left > 0 && int(class) < len(sum); class++ {
			n := int64(db[i].sizes[class])
			sum[class], left = sum[class]+n, left-n
		}
	}
	sizes := new(Sizes)
	for i, n := range sum[firstClass:] {
		kind := record.Kind(i % sizeColumns)
		if int(kind) == timedHashes {
			kind = record.Hash
			sizes.TimedHashes += n
		}
		sizes.ByKind[kind][i/sizeColumns] += n
	}
	return sizes
}
