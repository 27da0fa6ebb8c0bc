package stream

import (
	"encoding/binary"
	"math"
	"strconv"

	"github.com/sorrel-db/sorrel/internal/types/btree"
)

// ID names an entry: a time in Unix milliseconds and a sequence number. No entry has
// the zero ID.
type ID struct{ Ms, Seq uint64 }

// MaxIDLen is the length of the longest ID as text.
const MaxIDLen = 41

// MaxID returns the greatest ID.
func MaxID() ID { return ID{math.MaxUint64, math.MaxUint64} }

// IsZero reports whether id is 0-0.
func (id ID) IsZero() bool { return id == ID{} }

// Less reports whether id comes before other.
func (id ID) Less(other ID) bool { return id.Ms < other.Ms || id.Ms == other.Ms && id.Seq < other.Seq }

// Next returns the ID after id, and whether there is one.
func (id ID) Next() (ID, bool) {
	if id.Seq++; id.Seq == 0 {
		id.Ms++
	}
	return id, !id.IsZero()
}

// Prev returns the ID before id, and whether there is one.
func (id ID) Prev() (ID, bool) {
	if id.Seq--; id.Seq == math.MaxUint64 {
		id.Ms--
	}
	return id, id != MaxID()
}

// Append appends the ID as text.
func (id ID) Append(b []byte) []byte {
	return strconv.AppendUint(append(strconv.AppendUint(b, id.Ms, 10), '-'), id.Seq, 10)
}

// sortable returns a number as a key that sorts as the number does.
func sortable(n uint64) (key [8]byte) {
	binary.BigEndian.PutUint64(key[:], n)
	return key
}

// seekID goes to the first item from id on in a tree that is ordered by ID, where Ms is
// an item's number and Seq its key. It reports whether the item is id's.
func seekID(it *btree.Iter, id ID) bool {
	seq := sortable(id.Seq)
	return it.Seek(id.Ms, seq[:])
}

func idAt(it *btree.Iter) ID { return ID{it.Number(), binary.BigEndian.Uint64(it.Key())} }

// key returns the whole ID as a key that sorts as the ID does.
func (id ID) key() (key [16]byte) {
	binary.BigEndian.PutUint64(key[:], id.Ms)
	binary.BigEndian.PutUint64(key[8:], id.Seq)
	return key
}

// prefix returns the number under which a name sorts in byte order.
func prefix(name []byte) (n uint64) {
	for i, c := range name[:min(len(name), 8)] {
		n |= uint64(c) << (56 - 8*i)
	}
	return n
}
