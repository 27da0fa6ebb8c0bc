package btree

import (
	"bytes"
	"errors"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/cpu"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/trie"
)

// MaxSmall is the most items that a Small may be given.
const MaxSmall = 4096

// Small is a single leaf that is the whole value of a record, and whose items can also be
// found by key alone: each one's payload is a byte of its key's hash. An empty Small has no
// bytes; any other starts with two bytes that are not both zero.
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

func tagOf(key []byte) [1]byte { return [1]byte{byte(trie.Hash(key))} }

// Find returns the rank and number of the first item with a key.
func (s Small) Find(key []byte) (rank int, number uint64, found bool) {
	n := node(s.Record.Value())
	if len(n) == 0 {
		return 0, 0, false
	}
	tags, tag := n[n.payloadsAt():n.lengthsAt()], tagOf(key)[0]
	for ; ; rank++ {
		skip := bytes.IndexByte(tags[rank:], tag)
		if skip < 0 {
			return 0, 0, false
		}
		rank += skip
		if number = n.numbers()[rank]; bytes.Equal(n.key(s.Record.Mem, rank), key) {
			return rank, number, true
		}
	}
}

// Prefetch starts loading what a read needs first or, for a change, what that may move.
func (s Small) Prefetch(change bool) {
	const quick, most = 512, 4096
	n := node(s.Record.Value())
	if len(n) > quick && !change {
		n = n[n.payloadsAt() : n.lengthsAt()+n.count()]
	}
	cpu.PrefetchBytes(n[:min(len(n), most)])
}

// Insert adds an item that is not there.
func (s Small) Insert(number uint64, key []byte) {
	r, tag := s.Record, tagOf(key)
	if size := len(r.Value()); size == 0 {
		node(r.Splice(0, 0, headerSize+entrySize(key, tag[:]))).init(0, len(tag))
	} else {
		r.Splice(size, 0, entrySize(key, tag[:]))
	}
	n := node(r.Edit())
	i, _ := n.search(r.Mem, 0, number, key)
	n.insert(r.Mem, i, number, key, tag[:])
}

// Renumber gives the item at a rank, which has the given key, another number.
func (s Small) Renumber(rank int, number uint64, key []byte) {
	n := node(s.Record.Edit())
	to, _ := n.search(s.Record.Mem, 0, number, key)
	if to > rank {
		to--
	}
	n.numbers()[rank] = number
	if to == rank {
		return
	}
	// Only the entries between the two places move.
	var buf [maxInlineKey]byte
	between, sizes := n.span(min(rank, to), max(rank, to)+1), [...]int{8, 1, 1, bodySize(key)}
	for i := range between {
		if column, size := between[i], sizes[i]; to > rank {
			copy(buf[:size], column)
			copy(column[copy(column, column[size:]):], buf[:size])
		} else {
			copy(buf[:size], column[len(column)-size:])
			copy(column[size:], column)
			copy(column, buf[:size])
		}
	}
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

// Load fills an empty Small, with one allocation, from count items that come in order. It
// leaves out a key that comes again.
func (s Small) Load(count int, item func(i int) (number uint64, key []byte)) {
	if count == 0 {
		return
	}
	var tag [1]byte
	size := headerSize
	for i := range count {
		_, key := item(i)
		size += entrySize(key, tag[:])
	}
	n := node(s.Record.Splice(0, 0, size))
	n.init(0, len(tag))
	for i := range count {
		number, key := item(i)
		if _, _, found := s.Find(key); !found {
			tag = tagOf(key)
			n.insert(s.Record.Mem, n.count(), number, key, tag[:])
		}
	}
	s.Record.Splice(n.size(), size-n.size(), 0)
}
