package btree

import (
	"bytes"
	"encoding/binary"
	"errors"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/record"
)

// MaxSmall is the most items that a Small may be given.
const MaxSmall = 4096

// Small is a single leaf, without payloads, that is the whole value of a record. An
// empty one has no bytes; any other starts with two bytes that are not both zero.
type Small struct{ Record *record.Record }

// Len returns the number of items.
func (s Small) Len() int {
	if n := node(s.Record.Value()); len(n) > 0 {
		return n.count()
	}
	return 0
}

// OpenSmall points the iterator at a Small.
func (it *Iter) OpenSmall(s Small) {
	it.Open(s.Record.Mem, Tree{})
	it.root = s.Record.Value()
}

// Find returns the rank and number of the first item with a key, by trying each.
func (s Small) Find(key []byte) (rank int, number uint64, found bool) {
	n := node(s.Record.Value())
	if len(n) == 0 {
		return 0, 0, false
	}
	// Most keys are told apart by their length and last eight bytes.
	want, tail, shift := byte(len(key)), uint64(0), uint(64)
	switch {
	case len(key) > maxInlineKey:
		want = longFlag | longBodySize
	case len(key) >= 8:
		tail, shift = binary.LittleEndian.Uint64(key[len(key)-8:]), 0
	default:
		for i, c := range key {
			tail |= uint64(c) << (8 * i)
		}
		shift = uint(64 - 8*len(key))
	}
	end := n.lengthsAt() + n.count()
	for i, length := range n[n.lengthsAt():end] {
		end += int(length &^ longFlag)
		if binary.LittleEndian.Uint64(n[end-8:end])>>shift == tail && length == want &&
			bytes.Equal(n.keyAt(s.Record.Mem, end-int(length&^longFlag), length), key) {
			return i, n.numbers()[i], true
		}
	}
	return 0, 0, false
}

// Insert adds an item that is not there.
func (s Small) Insert(number uint64, key []byte) {
	r := s.Record
	if size := len(r.Value()); size == 0 {
		node(r.Splice(0, 0, headerSize+entrySize(key, nil))).init(0, 0)
	} else {
		r.Splice(size, 0, entrySize(key, nil))
	}
	n := node(r.Edit())
	i, _ := n.search(r.Mem, 0, number, key)
	n.insert(r.Mem, i, number, key, nil)
}

// Renumber gives the item at a rank, which has the given key, another number.
func (s Small) Renumber(rank int, number uint64, key []byte) {
	m, n := s.Record.Mem, node(s.Record.Edit())
	i, _ := n.search(m, 0, number, key)
	if i > rank {
		i--
	}
	if i == rank {
		n.numbers()[i] = number
		return
	}
	n.remove(m, rank, rank+1)
	n.insert(m, i, number, key, nil)
}

// DeleteRange removes the items with ranks from from up to, but not including, to.
// There is at least one.
func (s Small) DeleteRange(from, to int) {
	n := node(s.Record.Edit())
	n.remove(s.Record.Mem, from, to)
	size := n.size()
	if n.count() == 0 {
		size = 0
	}
	s.Record.Splice(size, len(n)-size, 0)
}

// WalkSmall takes v over the blocks of the long keys of a Small, given its bytes.
func WalkSmall(value []byte, v *arena.Visitor) {
	if len(value) > 0 {
		node(value).walkKeys(v, func() node { return value })
	}
}

// Check reports the first broken invariant.
func (s Small) Check() error {
	n := node(s.Record.Value())
	if len(n) == 0 {
		return nil
	}
	if !n.isLeaf() || n.size() != len(n) {
		return errors.New("btree: a small form is not exactly one leaf")
	}
	c := checker{mem: s.Record.Mem}
	return c.node(n)
}
