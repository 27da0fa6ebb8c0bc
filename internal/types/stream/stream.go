// Package stream is the stream type: a log of entries in the order of their IDs, with
// consumer groups and the records of idempotent producers. The stream commands and the
// snapshot codec call it.
//
// Entries are packed in blocks. The newest block, the tail, hangs from the root, so an
// append descends nothing; the others are in a tree, under the last ID that each was given.
//
// All of a stream's state is read out by Marks, Iter, Groups (with Consumers, Pending and
// Released), Dedup and Receipts. It is rebuilt by Append, SetMarks, CreateGroup (with
// EnsureConsumer and Put, the released entries in their order), SetDedupLimits, Remember
// and SetDedupCounts.
package stream

import (
	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/types/btree"
)

// root is a record's value. What an append needs comes first.
type root struct {
	tail   block // has entries unless the stream has none
	length uint64
	Marks
	headLive uint64 // entries in the oldest block of the tree
	due      int64  // the earlier of alarm and the expiry of a receipt
	blocks   btree.Tree
	groups   btree.Tree // by name; the payload is the Ref of a groupState
	first    ID         // of the oldest entry, or zero
	receipts arena.Ref  // a receiptState, or 0
	alarm    int64
	limits   DedupLimits
}

// Marks are what a stream remembers of entries that may be gone.
type Marks struct {
	// Last is at least the ID of every entry that was ever added.
	Last ID
	// MaxDeleted is the greatest ID that was deleted other than by trimming.
	MaxDeleted ID
	// Added counts the entries that were ever added.
	Added uint64
}

// Stream is a handle on a stream. It and all that it gives out die with the record's lock.
type Stream struct {
	mem     *arena.Mem
	root    *root
	editing bool
}

// Open returns a handle for reading.
func Open(r *record.Record) Stream { return open(r.Mem, r.Value()) }

func open(m *arena.Mem, value []byte) Stream {
	if len(value) == 0 {
		return Stream{mem: m, root: new(root)}
	}
	return Stream{mem: m, root: arena.As[root](value)}
}

// Edit returns a handle for reading and changing. The record moves only if its value has no
// bytes yet, so several handles on one stream may be in use together.
func Edit(r *record.Record) Stream {
	if len(r.Value()) == 0 {
		clear(r.Splice(0, 0, arena.SizeOf[root]()))
	} else if r.Mem.Watcher != nil {
		r.Edit()
	}
	return Stream{r.Mem, arena.As[root](r.Value()), true}
}

// Len returns the number of entries.
func (s Stream) Len() int { return int(s.root.length) }

// Blocks returns the number of blocks that hold the entries.
func (s Stream) Blocks() int { return s.root.blocks.Len() + min(s.Len(), 1) }

// First returns the ID of the oldest entry, or zero if there is none.
func (s Stream) First() ID { return s.root.first }

// Marks returns the stream's marks.
func (s Stream) Marks() Marks { return s.root.Marks }

// SetMarks replaces the marks. Last must not be less than the ID of any entry.
func (s Stream) SetMarks(marks Marks) { s.root.Marks = marks }

// Has reports whether there is an entry with an ID.
func (s Stream) Has(id ID) bool {
	var it Iter
	return it.Find(s, id)
}

// Append adds an entry of one or more names and values, which alternate and total at most
// MaxEntryBytes. Its ID must be greater than the Last mark.
func (s Stream) Append(id ID, fields [][]byte, limits Limits) {
	r := s.root
	if r.length > 0 && !r.tail.last.Less(id) {
		r.tail.cutDeleted(s.mem) // SetMarks has gone back behind them
	}
	if r.length == 0 || r.tail.full(fields, limits) {
		s.startBlock(id, fields)
	}
	r.tail.append(s.mem, id, fields)
	r.Last = id
	r.Added++
	if r.length++; r.length == 1 {
		r.first = id
	}
}

// startBlock moves the tail into the tree and begins another.
func (s Stream) startBlock(id ID, fields [][]byte) {
	r, room := s.root, 0
	if r.length > 0 {
		r.tail.seal(s.mem)
		if r.tail.total > 1 {
			room = min(int(r.tail.used), maxReserve)
		}
		if r.blocks.Len() == 0 {
			r.headLive = uint64(r.tail.live)
		}
		var payload [blockSize]byte
		*arena.As[block](payload[:]) = r.tail
		seq := sortable(r.tail.last.Seq)
		r.blocks.Insert(s.mem, r.tail.last.Ms, seq[:], payload[:])
	}
	r.tail = newBlock(s.mem, id, fields, room)
}

// Delete removes the entry with an ID, and reports whether there was one.
func (s Stream) Delete(id ID) bool {
	var it Iter
	if !it.Find(s, id) {
		return false
	}
	b := &s.root.tail
	if !it.inTail {
		b = arena.As[block](it.index.EditPayload())
	}
	b.remove(s.mem, it.at)
	s.root.length--
	if b.live == 0 {
		s.dropBlock(b)
	}
	if s.root.MaxDeleted.Less(id) {
		s.root.MaxDeleted = id
	}
	s.noteHead()
	return true
}

// dropBlock frees a block whose entries are no longer counted.
func (s Stream) dropBlock(b *block) {
	r := s.root
	s.mem.Free(b.ref)
	if b != &r.tail {
		seq := sortable(b.last.Seq)
		r.blocks.Delete(s.mem, b.last.Ms, seq[:])
	} else if n := r.blocks.Len(); n > 0 {
		var it btree.Iter
		r.tail = *s.blockAt(&it, n-1)
		r.blocks.DeleteRange(s.mem, n-1, n)
	} else {
		r.tail = block{}
	}
}

// blockAt returns, for reading, the block that has rank blocks before it. It leaves it on
// that block, unless that is the tail.
func (s Stream) blockAt(it *btree.Iter, rank int) *block {
	if rank == s.root.blocks.Len() {
		return &s.root.tail
	}
	it.Open(s.mem, s.root.blocks)
	it.SeekRank(rank)
	return arena.As[block](it.Payload())
}

// noteHead renews what the root knows of the oldest block.
func (s Stream) noteHead() {
	r := s.root
	if r.length == 0 {
		r.first = ID{}
		return
	}
	var it btree.Iter
	b := s.blockAt(&it, 0)
	r.first, r.headLive = entryAt(s.mem.Read(b.ref), int(b.start)).id(b.base), uint64(b.live)
}

// SetAlarm has the stream fall due by a time in Unix milliseconds. An alarm serves blocked
// readers, and is no part of the data.
func (s Stream) SetAlarm(at int64) {
	s.root.alarm = earlier(s.root.alarm, at)
	s.noteDue()
}

// TakeAlarm clears an alarm whose time has passed, and reports whether there was one.
func (s Stream) TakeAlarm(now int64) bool {
	if s.root.alarm == 0 || s.root.alarm >= now {
		return false
	}
	s.root.alarm = 0
	s.noteDue()
	return true
}

// Due returns when the alarm rings or a receipt may expire, or 0 for never.
func (s Stream) Due() int64 { return s.root.due }

func (s Stream) noteDue() { s.root.due = earlier(s.root.alarm, s.receiptsDue()) }

// earlier returns the earlier of two times, where 0 is never.
func earlier(a, b int64) int64 {
	if a == 0 || b == 0 {
		return a + b
	}
	return min(a, b)
}
