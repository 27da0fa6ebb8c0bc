package sketch

import (
	"bytes"
	"errors"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/trie"
)

// Leader is one of a Top-K sketch's most frequent items. One with no count is vacant.
//
// A leader stays in its part, whose number is its ID. The parts also carry two tables of K
// entries: a heap with the smallest count first, and the chains of a hash table of the items.
// Only the heap's order is saved.
type Leader struct {
	Array
	Cell
	place       uint32 // in the heap
	chain, next uint32 // the chain that it is in, if any, and the ID after it there

	inHeap, first uint32 // the IDs at the place, and at the head of the chain, that have this part's number
}

func leader(r *record.Record, id uint32) *Leader     { return Part[Leader](r, int(id)) }
func editLeader(r *record.Record, id uint32) *Leader { return editSlot[Leader](r, int(id)+1) }

// AddLeaders gives a sketch that has its cells K vacant leaders.
func AddLeaders(r *record.Record) {
	k, end := uint32(Head[TopK](r).K), len(r.Value())
	slots := r.Splice(end, 0, int(k)*slotBytes)[end:]
	clear(slots)
	for i := range k {
		*arena.As[Leader](slots[int(i)*slotBytes:]) = Leader{Array: newArray(r.Mem, 0), place: i + 1, inHeap: i + 1}
	}
}

// LeaderAt returns the leader at a place in the heap, from 1 to K, for reading.
func LeaderAt(r *record.Record, place uint32) *Leader { return leader(r, leader(r, place).inHeap) }

// chainOf uses the process's seeded hash, as clients could make fingerprints collide.
func chainOf(r *record.Record, item []byte) uint32 {
	return 1 + uint32(trie.Hash(item)>>32*Head[TopK](r).K>>32)
}

// findLeader returns an item's ID, or 0.
func findLeader(r *record.Record, item []byte) uint32 {
	var buf [64]byte
	for id := leader(r, chainOf(r, item)).first; id != 0; id = leader(r, id).next {
		if l := leader(r, id); l.Size == uint64(len(item)) && bytes.Equal(l.Append(buf[:0], r), item) {
			return id
		}
	}
	return 0
}

// TopKHas reports whether an item is among the leaders.
func TopKHas(r *record.Record, item []byte) bool { return findLeader(r, item) != 0 }

// SetLeader replaces the leader at a place in the heap.
func SetLeader(r *record.Record, place uint32, c Cell, item []byte) {
	id := leader(r, place).inHeap
	unchain(r, id)
	l := editLeader(r, id)
	l.free(r.Mem)
	l.Array, l.Cell, l.chain = newArray(r.Mem, uint64(len(item))), c, 0
	if l.Store(r.Mem, 0, item); c.Count > 0 {
		l.chain = chainOf(r, item)
		head := editLeader(r, l.chain)
		l.next, head.first = head.first, id
	}
}

func unchain(r *record.Record, id uint32) {
	l := *leader(r, id)
	if l.chain == 0 {
		return
	}
	before := leader(r, l.chain).first
	if before == id {
		editLeader(r, l.chain).first = l.next
		return
	}
	for leader(r, before).next != id {
		before = leader(r, before).next
	}
	editLeader(r, before).next = l.next
}

// sink restores the heap below a place. A fresh count passes one equal count, and no more.
func sink(r *record.Record, from uint32) {
	k, id, at := uint32(Head[TopK](r).K), leader(r, from).inHeap, from
	for count := leader(r, id).Count; 2*at <= k; {
		child := 2 * at
		if child < k && LeaderAt(r, child+1).Count < LeaderAt(r, child).Count {
			child++
		}
		if below := LeaderAt(r, child).Count; below > count || below == count && at != from {
			break
		}
		seat(r, leader(r, child).inHeap, at)
		at = child
	}
	if at != from {
		seat(r, id, at)
	}
}

func seat(r *record.Record, id, place uint32) {
	editLeader(r, id).place = place
	editLeader(r, place).inHeap = id
}

func checkLeaders(r *record.Record) error {
	for id := uint32(1); int(id) < Parts(r); id++ {
		if l := leader(r, id); LeaderAt(r, l.place) != l || l.Count > 0 && !TopKHas(r, l.Append(nil, r)) {
			return errors.New("a leader is missing from the heap or the hash table")
		}
	}
	return nil
}
