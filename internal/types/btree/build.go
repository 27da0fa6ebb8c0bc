package btree

import "github.com/sorrel-db/sorrel/internal/arena"

// Builder makes a tree of full leaves from items that come in ascending order. The
// zero Builder is ready for use. Once it has an item, Finish must be called.
type Builder struct {
	tree Tree
	// leaf is the leaf being filled. It has room for the largest that fits.
	leaf [headerSize + splitCount*(9+MaxPayload+maxInlineKey)]byte
}

// Add appends an item, which must be greater than all before it.
func (b *Builder) Add(m *arena.Mem, number uint64, key, payload []byte) {
	n := node(b.leaf[:])
	if !fits(n.size()+entrySize(key, payload), n.count()+1) {
		b.flush(m)
	}
	if n.count() == 0 {
		n.init(0, len(payload))
	}
	n.insert(m, n.count(), number, key, payload)
}

// Finish returns the tree and leaves the Builder empty.
func (b *Builder) Finish(m *arena.Mem) Tree {
	if node(b.leaf[:]).count() > 0 {
		b.flush(m)
	}
	t := b.tree
	b.tree = Tree{}
	return t
}

func (b *Builder) flush(m *arena.Mem) {
	n := node(b.leaf[:])
	leaf := n.pack(m, n.span(0, n.count()), span{})
	n.init(0, 0)
	if b.tree.root == 0 {
		b.tree = leaf
		return
	}
	if read(m, b.tree.root).isLeaf() {
		b.tree.raiseRoot(m)
	}
	b.tree.appendLeaf(m, leaf)
	b.tree.splitRoot(m, true)
}

func (t *Tree) appendLeaf(m *arena.Mem, leaf Tree) {
	n := read(m, t.root)
	i := n.count() - 1
	child := n.children()[i]
	t.items += leaf.items
	before := read(m, child.root)
	if !before.isLeaf() {
		child.appendLeaf(m, leaf)
		t.storeGrown(m, i, child, true)
		return
	}
	last, first := before.count()-1, read(m, leaf.root)
	number := first.numbers()[0]
	t.insertChild(m, i+1, number, separator(before.numbers()[last], before.key(m, last), number, first.key(m, 0)), leaf)
}
