package array

import (
	"math/bits"

	"github.com/sorrel-db/sorrel/internal/arena"
)

const (
	levelBits = 6
	fanout    = 1 << levelBits

	pageLevel  = 1 // of the pages of a dense slice
	sliceLevel = 2

	// SliceSize is the number of indexes in a slice.
	SliceSize = 1 << (sliceLevel * levelBits)
)

// A tag begins every node. It is the node's first index, with the node's level and kind
// in the low bits. A node of level n covers 64^n indexes.
type tag uint64

const (
	levelMask tag = 15
	pageFlag  tag = 16
)

func makeTag(index uint64, level uint) tag {
	return tag(index>>(level*levelBits)<<(level*levelBits)) | tag(level)
}

func (t tag) level() uint              { return uint(t & levelMask) }
func (t tag) isPage() bool             { return t&pageFlag != 0 }
func (t tag) first() uint64            { return uint64(t) &^ (fanout - 1) }
func (t tag) last() uint64             { return t.first() | (1<<(t.level()*levelBits) - 1) }
func (t tag) covers(index uint64) bool { return (index^uint64(t))>>(t.level()*levelBits) == 0 }

// slotBits returns the number of an index's bits that lie below a branch's own.
func (t tag) slotBits() uint { return (t.level() - 1) * levelBits }

// slot returns which of a branch's 64 parts holds an index.
func (t tag) slot(index uint64) uint { return uint(index>>t.slotBits()) % fanout }

// A node is the block of a page or a branch.
type node []byte

func (n node) tag() tag { return *arena.As[tag](n) }

func (n node) count() int {
	if n.tag().isPage() {
		return page(n).len()
	}
	return int(branch(n).head().count)
}

// A branch is a head, and then the Refs of the children that exist.
type branch []byte

type branchHead struct {
	tag
	count int64  // of the elements below
	slots uint64 // a bit for each child
}

const (
	branchHeadSize = 24
	childSize      = 8
)

func newBranch(m *arena.Mem, t tag) arena.Ref {
	ref, b := m.Alloc(branchHeadSize + childSize)
	*branch(b).head() = branchHead{tag: t}
	return ref
}

func (b branch) head() *branchHead { return arena.As[branchHead](b) }

func (b branch) children() []arena.Ref {
	return arena.AsSlice[arena.Ref](b[branchHeadSize:])[:bits.OnesCount64(b.head().slots)]
}

// rank returns the number of children before a slot.
func (h *branchHead) rank(slot uint) int { return bits.OnesCount64(h.slots & (1<<slot - 1)) }

// between returns the slots that have a child and overlap a range that overlaps the branch.
func (h *branchHead) between(low, high uint64) uint64 {
	return h.slots & (2<<h.slot(min(high, h.last())) - 1) &^ (1<<h.slot(max(low, h.first())) - 1)
}

func (b branch) child(index uint64) arena.Ref { return b.at(b.head().slot(index)) }

// at returns the child in a slot, or 0.
func (b branch) at(slot uint) arena.Ref {
	if b.head().slots>>slot&1 == 0 {
		return 0
	}
	return *arena.As[arena.Ref](b[branchHeadSize+childSize*b.head().rank(slot):])
}

// setChild puts a child, or with 0 none, in a slot of a branch, and adds to its count.
// It returns where the branch is now.
func setChild(m *arena.Mem, ref arena.Ref, slot uint, child arena.Ref, added int) arena.Ref {
	b := branch(m.Read(ref))
	head := *b.head()
	if b.at(slot) != child {
		off, del, ins := branchHeadSize+childSize*head.rank(slot), childSize*int(head.slots>>slot&1), 0
		if head.slots &^= 1 << slot; child != 0 {
			head.slots, ins = head.slots|1<<slot, childSize
		}
		if ref, b = m.Splice(ref, branchHeadSize+childSize*len(b.children()), off, del, ins); child != 0 {
			*arena.As[arena.Ref](b[off:]) = child
		}
	}
	if head.count += int64(added); head != *b.head() {
		*branch(m.WritePart(ref, 0, branchHeadSize)).head() = head
	}
	return ref
}
