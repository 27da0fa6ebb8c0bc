package array

import (
	"math"
	"math/bits"

	"github.com/sorrel-db/sorrel/internal/arena"
)

// walk is the type's Walk. Its cursor is the index at which to go on.
func walk(m *arena.Mem, value []byte, cursor uint64, v *arena.Visitor) uint64 {
	top := rootOf(value).top
	if top == 0 {
		return 0
	}
	run := v.Run(node(m.Read(top)).count())
	moved, next := walkNode(m, top, cursor, v, &run)
	if moved != top {
		arena.As[root](value).top = moved
	}
	return run.End(next)
}

func walkNode(m *arena.Mem, ref arena.Ref, cursor uint64, v *arena.Visitor, run *arena.Run) (_ arena.Ref, next uint64) {
	ref = v.Enter(ref)
	n := node(m.Read(ref))
	if n.tag().isPage() {
		count := n.count()
		walkValues(m, ref, v)
		v.Leave(ref)
		run.Passed(count)
		return ref, 0
	}
	if cursor <= n.tag().last() {
		next = walkChildren(m, ref, cursor, v, run)
	}
	v.Leave(ref)
	return ref, next
}

func walkChildren(m *arena.Mem, ref arena.Ref, cursor uint64, v *arena.Visitor, run *arena.Run) (next uint64) {
	b := branch(m.Read(ref))
	head := b.head()
	for slots := head.between(cursor, math.MaxUint64); slots != 0 && next == 0; {
		slot := uint(bits.TrailingZeros64(slots))
		var child arena.Ref
		child, next = walkNode(m, b.at(slot), cursor, v, run)
		setChild(m, ref, slot, child, 0)
		if slots &= slots - 1; slots != 0 && next == 0 && v.Tired() {
			next = head.first() + uint64(slot+1)<<head.slotBits()
		}
	}
	return next
}

func walkValues(m *arena.Mem, ref arena.Ref, v *arena.Visitor) {
	p := page(m.Read(ref))
	for i, e := range p.entries() {
		if e.offset&longFlag == 0 {
			continue
		}
		block := p.item(i).block()
		if moved := v.Leaf(block); moved != block {
			arena.PutRef(m.WritePart(ref, p.start(i), arena.RefSize), moved)
		}
	}
}
