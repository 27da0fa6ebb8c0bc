package array

import (
	"encoding/binary"
	"math/bits"

	"github.com/sorrel-db/sorrel/internal/arena"
)

// tree is an array that is being changed. Its methods take a node and return the one
// that replaces it.
type tree struct {
	m *arena.Mem
	*root
	Limits
}

func (t *tree) set(index uint64, value []byte) bool {
	it := item{index: index, stored: value}
	if len(value) > maxInline {
		var stored [longSize]byte
		ref, b := t.m.Alloc(len(value))
		copy(b, value)
		arena.PutRef(stored[:], ref)
		binary.LittleEndian.PutUint64(stored[arena.RefSize:], uint64(len(value)))
		it.stored, it.long = stored[:], true
	}
	var added int
	t.top, added = t.insert(t.top, sliceLevel, it)
	return added > 0
}

// insert stores an item below a node or, if there is none, in a new page of a level.
func (t *tree) insert(ref arena.Ref, level uint, it item) (_ arena.Ref, added int) {
	if ref == 0 {
		if ref = newPage(t.m, makeTag(it.index, level), len(it.stored)); level == sliceLevel {
			t.slices++
		}
	}
	n := node(t.m.Read(ref))
	if !n.tag().covers(it.index) {
		above := makeTag(it.index, uint(bits.Len64(it.index^n.tag().first())+levelBits-1)/levelBits)
		ref = setChild(t.m, newBranch(t.m, above), above.slot(n.tag().first()), ref, n.count())
		n = t.m.Read(ref)
	}
	at := n.tag()
	if at.isPage() {
		ref, added = putItem(t.m, ref, it)
		if at.level() == sliceLevel && page(t.m.Read(ref)).len() > t.MaxSparse {
			ref = t.makeDense(ref)
		}
		return ref, added
	}
	child, added := t.insert(branch(n).child(it.index), min(at.level()-1, sliceLevel), it)
	return setChild(t.m, ref, at.slot(it.index), child, added), added
}

// remove deletes the elements from low to high below a node. It returns 0 for a node
// that has none left.
func (t *tree) remove(ref arena.Ref, low, high uint64) (_ arena.Ref, removed int) {
	n := node(t.m.Read(ref))
	at := n.tag()
	if high < at.first() || low > at.last() {
		return ref, 0
	}
	if at.isPage() {
		if i, j := page(n).between(low, high); i < j {
			ref, removed = replaceItems(t.m, ref, i, j), j-i
		}
	} else {
		for slots := branch(n).head().between(low, high); slots != 0; slots &= slots - 1 {
			slot := uint(bits.TrailingZeros64(slots))
			child, gone := t.remove(branch(t.m.Read(ref)).at(slot), low, high)
			ref, removed = setChild(t.m, ref, slot, child, -gone), removed+gone
		}
	}
	if removed > 0 {
		ref = t.shrink(ref)
	}
	return ref, removed
}

// shrink gives a node that has lost elements the smallest form that it may have.
func (t *tree) shrink(ref arena.Ref) arena.Ref {
	n := node(t.m.Read(ref))
	switch level, count := n.tag().level(), n.count(); {
	case count == 0:
		if t.m.Free(ref); level == sliceLevel {
			t.slices--
		}
		return 0
	case n.tag().isPage():
	case level > sliceLevel && len(branch(n).children()) == 1:
		only := branch(n).children()[0]
		t.m.Free(ref)
		return only
	case level == sliceLevel && count < t.MinDense && count <= t.MaxSparse:
		return t.makeSparse(ref)
	}
	return ref
}

func (t *tree) makeDense(sparse arena.Ref) arena.Ref {
	p := page(t.m.Read(sparse))
	dense := newBranch(t.m, node(p).tag()&^pageFlag)
	for i := range p.len() {
		dense, _ = t.insert(dense, sliceLevel, p.item(i))
	}
	t.m.Free(sparse)
	return dense
}

func (t *tree) makeSparse(dense arena.Ref) arena.Ref {
	b := branch(t.m.Read(dense))
	sparse := newPage(t.m, b.head().tag, 0)
	for _, child := range b.children() {
		p := page(t.m.Read(child))
		for i := range p.len() {
			sparse, _ = putItem(t.m, sparse, p.item(i))
		}
		t.m.Free(child)
	}
	t.m.Free(dense)
	return sparse
}

// scan visits the elements from low to high, or the other way.
type scan struct {
	m         *arena.Mem
	low, high uint64
	backwards bool
}

// node yields the elements below a node, and returns false once yield has.
func (s scan) node(ref arena.Ref, yield func(uint64, []byte) bool) bool {
	n := node(s.m.Read(ref))
	if s.high < n.tag().first() || s.low > n.tag().last() {
		return true
	}
	if n.tag().isPage() {
		return s.page(page(n), yield)
	}
	for slots := branch(n).head().between(s.low, s.high); slots != 0; {
		slot := bits.TrailingZeros64(slots)
		if s.backwards {
			slot = bits.Len64(slots) - 1
		}
		if !s.node(branch(n).at(uint(slot)), yield) {
			return false
		}
		slots &^= 1 << slot
	}
	return true
}

func (s scan) page(p page, yield func(uint64, []byte) bool) bool {
	i, end := p.between(s.low, s.high)
	step := 1
	if s.backwards {
		i, end, step = end-1, i-1, -1
	}
	entries, first, data := p.entries(), node(p).tag().first(), p[p.start(0):]
	for ; i != end; i += step {
		e, from := entries[i], uint16(0)
		if i > 0 {
			from = entries[i-1].end
		}
		value := []byte(data[from:e.end])
		if e.offset&longFlag != 0 {
			value = p.item(i).value(s.m)
		}
		if !yield(first+uint64(e.offset&^longFlag), value) {
			return false
		}
	}
	return true
}
