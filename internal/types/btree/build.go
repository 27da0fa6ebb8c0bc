package btree

import "github.com/sorrel-db/sorrel/internal/arena"

// Builder makes a tree of full leaves from items that come in ascending order. The
// zero Builder is ready for use. Once it has an item, Finish must be called.
type Builder struct {
	tree Tree
	// The rest is the leaf being filled, with room in each column for the most that fits.
	count, payloadSize, bodyBytes int
	numbers                       [splitSize]byte
	payloads                      [splitSize]byte
	lengths                       [splitSize / 8]byte
	bodies                        [max(splitSize, splitCount*maxInlineKey)]byte
}

// Add appends an item, which must be greater than all before it.
func (b *Builder) Add(m *arena.Mem, number uint64, key, payload []byte) {
	if !fits(headerSize+b.count*(9+len(payload))+b.bodyBytes+entrySize(key, payload), b.count+1) {
		b.flush(m)
	}
	*arena.As[uint64](b.numbers[8*b.count:]) = number
	b.payloadSize = copy(b.payloads[len(payload)*b.count:], payload)
	b.lengths[b.count] = putBody(m, b.bodies[b.bodyBytes:], key)
	b.count, b.bodyBytes = b.count+1, b.bodyBytes+bodySize(key)
}

// Finish returns the tree and leaves the Builder empty.
func (b *Builder) Finish(m *arena.Mem) Tree {
	if b.count > 0 {
		b.flush(m)
	}
	t := b.tree
	b.tree = Tree{}
	return t
}

func (b *Builder) flush(m *arena.Mem) {
	var kind [headerSize]byte
	node(kind[:]).init(0, b.payloadSize)
	columns := span{b.numbers[:8*b.count], b.payloads[:b.payloadSize*b.count], b.lengths[:b.count], b.bodies[:b.bodyBytes]}
	leaf := node(kind[:]).pack(m, columns, span{})
	b.count, b.bodyBytes = 0, 0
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
