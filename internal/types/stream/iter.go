package stream

import (
	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/cpu"
	"github.com/sorrel-db/sorrel/internal/types/btree"
)

// Iter is a position among a stream's entries. It is meant to live on the stack, and dies
// when the entries change. Once it has passed either end it stays invalid until it is placed
// again.
//
//	var it stream.Iter
//	for it.Seek(s, from); it.Valid(); it.Next() {
type Iter struct {
	s      Stream
	block  *block
	data   []byte // of the block; nil if the iterator is invalid
	at     int
	id     ID
	inTail bool
	index  btree.Iter // on the block, unless that is the tail
}

// Valid reports whether the iterator is on an entry.
func (it *Iter) Valid() bool { return it.data != nil }

// ID returns the ID of the entry.
func (it *Iter) ID() ID { return it.id }

// Fields returns the fields of the entry.
func (it *Iter) Fields() Fields { return entryAt(it.data, it.at).fields(it.data) }

// StartsBlock reports whether the entry is the first of its block.
func (it *Iter) StartsBlock() bool { return it.at == int(it.block.start) }

// Find goes to the entry with an ID, and reports whether there is one.
func (it *Iter) Find(s Stream, id ID) bool {
	if id.Less(s.root.first) {
		it.data = nil
		return false
	}
	it.Seek(s, id)
	return it.Valid() && it.id == id
}

// Seek goes to the first entry whose ID is at least id.
func (it *Iter) Seek(s Stream, id ID) {
	if it.data = nil; s.root.length == 0 || s.root.tail.last.Less(id) {
		return
	}
	it.place(s, id)
	it.settle()
}

// SeekBack goes to the last entry whose ID is at most id.
func (it *Iter) SeekBack(s Stream, id ID) {
	if it.data = nil; s.root.length == 0 {
		return
	}
	it.place(s, id)
	if it.at < len(it.data) {
		if e := entryAt(it.data, it.at); e.id(it.block.base) == id {
			it.at += e.size()
		}
	}
	it.Prev()
}

// Prefetch starts loading what a Seek to id would read.
func (s Stream) Prefetch(id ID) {
	if s.root.length > 0 {
		var it Iter
		it.approach(s, id)
	}
}

// approach enters the block in which id belongs, and starts loading the part between id and
// the nearer end. It reports whether that is the start.
func (it *Iter) approach(s Stream, id ID) (fromStart bool) {
	it.s = s
	if tail := &s.root.tail; s.root.blocks.Len() == 0 || !id.Less(tail.base) {
		it.enter(false)
	} else {
		it.index.Open(s.mem, s.root.blocks)
		seekID(&it.index, id)
		it.enter(it.index.Valid())
	}
	guess := int(it.block.share(id) * float64(len(it.data)))
	if fromStart = guess < len(it.data)/2; fromStart {
		prefetch(it.data, it.at, max(it.at, guess))
	} else {
		prefetch(it.data, guess, len(it.data))
	}
	return fromStart
}

// place goes to the first entry from id on, deleted or not, or else to the end of the tail.
func (it *Iter) place(s Stream, id ID) {
	fromStart := it.approach(s, id)
	data, base, start := it.data, it.block.base, it.at
	at := start
	if fromStart {
		for at < len(data) && entryAt(data, at).id(base).Less(id) {
			at += entryAt(data, at).size()
		}
	} else {
		for at = len(data); at > start; {
			before := entryBefore(data, at)
			if entryAt(data, before).id(base).Less(id) {
				break
			}
			at = before
		}
	}
	it.at = at
}

// share guesses how much of the block comes before id, from 0 to 1.
func (b *block) share(id ID) float64 {
	switch {
	case !b.base.Less(id):
		return 0
	case !id.Less(b.last):
		return 1
	case b.base.Ms == b.last.Ms:
		return float64(id.Seq-b.base.Seq) / float64(b.last.Seq-b.base.Seq)
	}
	return float64(id.Ms-b.base.Ms) / float64(b.last.Ms-b.base.Ms)
}

// enter makes the block at the index, or else the tail, the current one.
func (it *Iter) enter(indexed bool) {
	if it.inTail, it.block = !indexed, &it.s.root.tail; indexed {
		it.block = arena.As[block](it.index.Payload())
	}
	it.data, it.at = it.s.mem.Read(it.block.ref)[:it.block.used], int(it.block.start)
}

// Next goes one entry forward.
func (it *Iter) Next() {
	it.at += entryAt(it.data, it.at).size()
	it.settle()
}

// settle goes forward until it is on an entry that is not deleted.
func (it *Iter) settle() {
	for it.at < len(it.data) && entryAt(it.data, it.at).deleted() {
		it.at += entryAt(it.data, it.at).size()
	}
	if it.at == len(it.data) {
		if it.inTail {
			it.data = nil
			return
		}
		it.index.Next()
		it.enter(it.index.Valid())
		prefetch(it.data, it.at, it.at)
	}
	it.id = entryAt(it.data, it.at).id(it.block.base)
}

// Prev goes one entry back.
func (it *Iter) Prev() {
	if it.at == int(it.block.start) {
		if tree := it.s.root.blocks; it.inTail {
			it.index.Open(it.s.mem, tree)
			it.index.SeekRank(tree.Len() - 1)
		} else {
			it.index.Prev()
		}
		if !it.index.Valid() {
			it.data = nil
			return
		}
		it.enter(true)
		it.at = len(it.data)
	}
	for it.at = entryBefore(it.data, it.at); entryAt(it.data, it.at).deleted(); {
		it.at = entryBefore(it.data, it.at)
	}
	it.id = entryAt(it.data, it.at).id(it.block.base)
}

// prefetch starts loading a block's names and the bytes in and near a range, so that a scan
// does not wait for one line after another.
func prefetch(data []byte, from, to int) {
	const before, after = 64, 384
	from = max(from-before, 0)
	cpu.PrefetchBytes(data[:1])
	cpu.PrefetchBytes(data[from:min(to+after, from+maxReserve, len(data))])
}
