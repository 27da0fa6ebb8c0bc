package btree

import "github.com/sorrel-db/sorrel/internal/arena"

// newNode returns an empty node with room for entries of the given size.
func newNode(m *arena.Mem, level uint8, payloadSize, room int) arena.Ref {
	ref, block := m.Alloc(headerSize + room)
	node(block).init(level, payloadSize)
	return ref
}

// move takes the root node to a block of another size.
func (t *Tree) move(m *arena.Mem, n node, size int) node {
	ref, block := m.Alloc(size)
	copy(block, n[:n.size()])
	m.Free(t.root)
	t.root = ref
	return block
}

// insertEntry adds an entry to the root node. It does not count items.
func (t *Tree) insertEntry(m *arena.Mem, i int, number uint64, key, payload []byte) {
	n := read(m, t.root)
	if size := n.size() + entrySize(key, payload); size > len(n) {
		n = t.move(m, n, size)
	} else {
		n = write(m, t.root)
	}
	n.insert(m, i, number, key, payload)
}

// insertChild adds a child, with its separator, to the root node.
func (t *Tree) insertChild(m *arena.Mem, i int, number uint64, key []byte, child Tree) {
	var payload [childSize]byte
	*arena.As[Tree](payload[:]) = child
	t.insertEntry(m, i, number, key, payload[:])
}

// removeEntries takes entries out of the root node, and frees it if none is left.
// It does not count items.
func (t *Tree) removeEntries(m *arena.Mem, i, j int) {
	n := write(m, t.root)
	n.remove(m, i, j)
	if n.count() == 0 {
		m.Free(t.root)
		t.root = 0
	} else if n.size()+64 < len(n)-len(n)/4 {
		t.move(m, n, n.size())
	}
}

// storeGrown makes child the child at index i, in two parts if it is overfull.
// After an append the first part stays full, as more are likely to follow.
func (t *Tree) storeGrown(m *arena.Mem, i int, child Tree, appended bool) {
	n := read(m, child.root)
	if !n.overfull() {
		write(m, t.root).children()[i] = child
		return
	}
	cut := n.count() / 2
	if appended {
		cut = n.count() - 1
	}
	write(m, t.root).children()[i] = n.pack(m, n.span(0, cut), span{})
	number, key := n.numbers()[cut], n.key(m, cut)
	if n.isLeaf() {
		key = separator(n.numbers()[cut-1], n.key(m, cut-1), number, key)
	}
	t.insertChild(m, i+1, number, key, n.pack(m, n.span(cut, n.count()), span{}))
	m.Free(child.root)
}

// separator returns the shortest start of key that, with number, is still greater
// than the item before.
func separator(numberBefore uint64, keyBefore []byte, number uint64, key []byte) []byte {
	if numberBefore != number {
		return nil
	}
	common := 0
	for common < len(keyBefore) && keyBefore[common] == key[common] {
		common++
	}
	return key[:common+1]
}

// raiseRoot puts a new root above the present one.
func (t *Tree) raiseRoot(m *arena.Mem) {
	child := *t
	t.root = newNode(m, read(m, t.root).header().level+1, childSize, 2*(9+childSize))
	t.insertChild(m, 0, 0, nil, child)
}

func (t *Tree) splitRoot(m *arena.Mem, appended bool) {
	if child := *t; read(m, t.root).overfull() {
		t.raiseRoot(m)
		t.storeGrown(m, 0, child, appended)
	}
}

// lowerRoot drops roots that have a single child.
func (t *Tree) lowerRoot(m *arena.Mem) {
	for t.root != 0 {
		n := read(m, t.root)
		if n.isLeaf() || n.count() > 1 {
			return
		}
		child := n.children()[0]
		t.removeEntries(m, 0, 1)
		*t = child
	}
}

// storeShrunk makes child the child at index i, or drops it if it is empty, or
// merges it with a neighbour if both are thin.
func (t *Tree) storeShrunk(m *arena.Mem, i int, child Tree) {
	if child.root == 0 {
		t.removeEntries(m, i, i+1)
		return
	}
	children := write(m, t.root).children()
	children[i] = child
	// Sizes of blocks are known without loading the neighbours.
	room := splitSize*3/4 - child.root.Size()
	switch {
	case i > 0 && children[i-1].root.Size() <= room:
		t.merge(m, i-1)
	case i+1 < len(children) && children[i+1].root.Size() <= room:
		t.merge(m, i)
	}
}

// merge joins the children at i and i+1.
func (t *Tree) merge(m *arena.Mem, i int) {
	parent := write(m, t.root)
	left, right := parent.children()[i], parent.children()[i+1]
	if n := read(m, right.root); !n.isLeaf() {
		// The first entry gets the separator that it needs in the middle of a node.
		right.insertChild(m, 1, parent.numbers()[i+1], parent.key(m, i+1), n.children()[0])
		right.removeEntries(m, 0, 1)
	}
	l, r := read(m, left.root), read(m, right.root)
	parent.children()[i] = l.pack(m, l.span(0, l.count()), r.span(0, r.count()))
	m.Free(left.root)
	m.Free(right.root)
	t.removeEntries(m, i+1, i+2)
}
