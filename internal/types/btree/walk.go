package btree

import (
	"bytes"

	"github.com/sorrel-db/sorrel/internal/arena"
)

// Walk takes v over the blocks of the tree, starting at a cursor, and returns the
// cursor at which to go on. 0 is both the start and the end; other cursors are ranks.
//
// visit, if not nil, is called with a copy of each payload. It takes v over the
// blocks that hang from it and writes into it the Refs that v replaces; Walk stores
// the copy if it has changed.
func (t *Tree) Walk(m *arena.Mem, cursor uint64, v *arena.Visitor, visit func(payload []byte)) uint64 {
	if cursor >= t.items {
		return 0
	}
	w := walker{mem: m, visitor: v, run: v.Run(t.Len()), visit: visit}
	if visit != nil {
		w.scratch = make([]byte, 0, MaxPayload)
	}
	root, next := w.walk(t.root, int(cursor))
	if root != t.root {
		t.root = root
	}
	if next == t.Len() {
		next = 0
	}
	return w.run.End(uint64(next))
}

type walker struct {
	mem     *arena.Mem
	visitor *arena.Visitor
	run     arena.Run
	visit   func(payload []byte)
	scratch []byte
	tired   bool
}

// walk visits a subtree from the leaf that holds a rank. It returns the subtree's
// block and the rank that it has reached.
func (w *walker) walk(ref arena.Ref, from int) (arena.Ref, int) {
	ref = w.visitor.Enter(ref)
	n := read(w.mem, ref)
	n.walkKeys(w.visitor, func() node { return write(w.mem, ref) })
	if count := n.count(); n.isLeaf() {
		w.walkPayloads(ref, n)
		w.visitor.Leave(ref)
		w.run.Passed(count)
		w.tired = w.visitor.Tired()
		return ref, count
	}
	i, rank := n.childAt(from, n.total())
	reached := from - rank
	for ; i < n.count() && !w.tired; i, rank = i+1, 0 {
		old := n.children()[i].root
		moved, done := w.walk(old, rank)
		if reached += done; moved != old {
			write(w.mem, ref).children()[i].root = moved
		}
	}
	w.visitor.Leave(ref)
	return ref, reached
}

func (w *walker) walkPayloads(ref arena.Ref, n node) {
	for i := 0; w.visit != nil && i < n.count(); i++ {
		payload := append(w.scratch, n.payload(i)...)
		if w.visit(payload); !bytes.Equal(payload, n.payload(i)) {
			copy(write(w.mem, ref).payload(i), payload)
		}
	}
}

// walkKeys takes v over the long keys of n. edit returns n for writing.
func (n node) walkKeys(v *arena.Visitor, edit func() node) {
	at := n.bodyAt(0)
	for _, length := range n[n.lengthsAt():at] {
		if length&longFlag != 0 {
			old := arena.GetRef(n[at:])
			if moved := v.Leaf(old); moved != old {
				arena.PutRef(edit()[at:], moved)
			}
		}
		at += int(length &^ longFlag)
	}
}
