package keyspace

import (
	"math"
	"math/bits"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/slots"
	"github.com/sorrel-db/sorrel/internal/trie"
)

// In a cluster a key's hash begins with its slot. So a slot lies in one shard and is one stretch
// of that shard's table, and a lookup touches no more memory than it does otherwise. The slot's
// bits are reversed, which spreads a range of slots over all shards and over all of each table.
//
// Keys may crowd into a few slots, so the slot's bits choose the segment but never the bucket.
// A segment that covers several slots thus holds their keys mixed.

const (
	slotBits      = 14
	slotsPerShard = slots.Count / Shards

	// SlotSpan is how many cursors a slot covers.
	SlotSpan = 1 << (cursorBits - slotBits)
)

// Order says how keys are arranged. Its value is how many bits of a position are a slot's.
type Order uint8

// The orders of a server that stands alone, and of a node of a cluster.
const (
	ByChance Order = 0
	BySlot   Order = slotBits - shardBits
)

// Hash returns the hash of a key. It is never 0.
func (o Order) Hash(key []byte) uint64 {
	hash := trie.Hash(key)
	if o == BySlot {
		hash = SlotStart(slots.Of(key)) | hash&(1<<(64-slotBits)-1)
	}
	return max(hash, 1)
}

// skipped returns how many bits of a position come before those that choose its bucket.
func (o Order) skipped(depth uint) uint { return max(depth, uint(o)) }

func (o Order) mixesSlots(p trie.Page) bool { return p.Depth() < uint(o) }

// SlotStart returns the lowest hash of a slot.
func SlotStart(slot slots.Slot) uint64 { return uint64(bits.Reverse16(uint16(slot))) << 48 }

// SlotOf returns the slot of the key with a hash.
func SlotOf(hash uint64) slots.Slot {
	return slots.Slot(bits.Reverse16(uint16(hash>>48)) % slots.Count)
}

// SameSlot reports whether the keys with two hashes are in one slot.
func SameSlot(a, b uint64) bool { return (a^b)>>(64-slotBits) == 0 }

// SlotIndex numbers the slots of a shard from 0 to 63.
func SlotIndex(hash uint64) uint { return uint(hash>>(64-slotBits)) % slotsPerShard }

// SlotCursor returns the cursor at the start of a slot.
func SlotCursor(slot slots.Slot) Cursor { return Cursor(SlotStart(slot) >> (64 - cursorBits)) }

// SlotKeys counts the keys of a slot.
func (db *DB) SlotKeys(slot slots.Slot) int64 {
	hash := SlotStart(slot)
	if t := &db[ShardOf(hash)]; t.Keys > 0 {
		return t.slotKeys[SlotIndex(hash)]
	}
	return 0
}

// ScanSlot is Scan that stays within the cursor's slot, and reports whether more of it is left.
func (t *Table) ScanSlot(m *arena.Mem, cursor Cursor, want int, dst []uint64) (_ []uint64, next Cursor, more bool) {
	if t.Keys == 0 || t.slotKeys[SlotIndex(cursor.hash())] == 0 {
		return dst, 0, false
	}
	from := position(cursor.hash())
	if p := t.root.Find(m, from); t.mixesSlots(p) {
		dst, _ = t.scanMixed(m, viewSegment(m.Read(p.Ref())), from, from|^uint64(0)>>BySlot+1, math.MaxInt32, dst)
		return dst, 0, false
	}
	dst, next = t.Scan(m, cursor, want, dst)
	return dst, next, next != 0 && SameSlot(next.hash(), cursor.hash())
}

// scanMixed appends the records of a segment of several slots whose positions are at least from
// and below until, which it lowers if they are many more than want. An until of 0 is the end.
func (t *Table) scanMixed(m *arena.Mem, s segment, from, until uint64, want int, dst []uint64) ([]uint64, uint64) {
	const cursorStep = 1 << (64 - cursorBits + shardBits)
	var room [maxSegmentBytes / 64 * bucketSlots]uint64
	kept, offsets, r := len(dst), room[:0], record.Record{Mem: m}
	dst = addresses(m, dst, s.buckets)
	for _, address := range dst[kept:] {
		r.Open(address)
		offsets = append(offsets, position(t.Hash(r.Key()))-from)
	}
	last := until - from - 1
	for last >= 2*cursorStep && countUpTo(offsets, last) > want+want/2 {
		last = last/2 | (cursorStep - 1)
	}
	for i, address := range dst[kept:] {
		if offsets[i] <= last {
			dst[kept] = address
			kept++
		}
	}
	return dst[:kept], from + last + 1
}

func countUpTo(offsets []uint64, last uint64) (n int) {
	for _, offset := range offsets {
		if offset <= last {
			n++
		}
	}
	return n
}
