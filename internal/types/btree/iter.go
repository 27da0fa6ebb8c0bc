package btree

import "github.com/sorrel-db/sorrel/internal/arena"

// maxHeight bounds the levels of inner nodes. Each further level takes about eight
// times as many insertions as the one before.
const maxHeight = 16

// Iter is a position in a tree: on an item, before the first or after the last. It
// is meant to live on the stack, and it and the slices that it returns die when the
// tree changes. After Open it must be placed by one of the Seek methods.
//
//	var it btree.Iter
//	it.Open(m, tree)
//	for it.SeekRank(0); it.Valid(); it.Next() {
type Iter struct {
	mem     *arena.Mem
	root    node
	leaf    node
	leafRef arena.Ref
	index   int // in the leaf
	count   int // of the leaf
	lengths int // offset of the leaf's lengths
	body    int // offset of the item's body
	height  int
	items   int // of the tree, if it has a height
	// path holds, for each level above the leaf, the inner node and the index of the
	// child that is taken. The root's block is not used.
	path [maxHeight]step
}

type step uint64

func makeStep(r arena.Ref, i int) step { return step(r) | step(i)<<arena.RefBits }
func (s step) ref() arena.Ref          { return arena.Ref(s & (1<<arena.RefBits - 1)) }
func (s step) index() int              { return int(s >> arena.RefBits) }

// Open points the iterator at a tree.
func (it *Iter) Open(m *arena.Mem, t Tree) {
	it.mem, it.root, it.height, it.leafRef, it.index, it.count = m, nil, 0, t.root, 0, 0
	if t.root != 0 {
		it.root = read(m, t.root)
		it.height, it.items = int(it.root.header().level), t.Len()
	}
}

// Seek goes to the first item that is not less than the number and key, and reports
// whether it is equal. With a nil key that is the first item with at least that number.
func (it *Iter) Seek(number uint64, key []byte) bool {
	n := it.root
	if len(n) == 0 {
		it.index = 0
		return false
	}
	for level := it.height - 1; level >= 0; level-- {
		n = it.descend(n, level, n.childFor(it.mem, number, key), true)
	}
	i, found := n.search(it.mem, 0, number, key)
	if it.land(n, i); i == it.count {
		it.cross(1)
	}
	return found
}

// SeekRank goes to the item that has rank items before it. A rank below 0 is before
// the first item, and one from Len on is after the last.
func (it *Iter) SeekRank(rank int) {
	n := it.root
	if len(n) == 0 {
		it.index = 0
		return
	}
	// The ends need no search, and queues keep them in the cache.
	total, inside := it.items, rank > 0 && rank < it.items-1
	for level := it.height - 1; level >= 0; level-- {
		var i int
		i, rank = n.childAt(rank, total)
		total = n.children()[i].Len()
		n = it.descend(n, level, i, inside)
	}
	if it.land(n, min(max(rank, 0), n.count())); rank < 0 {
		it.index = -1
	}
}

// descend notes the way from n, whose block is leafRef, to a child, and returns that.
func (it *Iter) descend(n node, level, i int, prefetch bool) node {
	it.path[level] = makeStep(it.leafRef, i)
	it.leafRef = n.children()[i].root
	if !prefetch {
		return read(it.mem, it.leafRef)
	}
	return fetch(it.mem, it.leafRef)
}

func (it *Iter) land(leaf node, i int) {
	it.leaf, it.index, it.count, it.lengths, it.body = leaf, i, leaf.count(), leaf.lengthsAt(), leaf.bodyAt(i)
}

func (it *Iter) inner(level int) node {
	if level == it.height-1 {
		return it.root
	}
	return read(it.mem, it.path[level].ref())
}

// cross goes to the nearest item of the next (1) or previous (-1) leaf, if there is one.
func (it *Iter) cross(direction int) {
	for level := range it.height {
		n, i := it.inner(level), it.path[level].index()+direction
		if i < 0 || i >= n.count() {
			continue
		}
		for it.leafRef = it.path[level].ref(); level >= 0; level-- {
			if n, i = it.descend(n, level, i, true), 0; direction < 0 {
				i = n.count() - 1
			}
		}
		it.land(n, i)
		return
	}
}

// Valid reports whether the iterator is on an item.
func (it *Iter) Valid() bool { return uint(it.index) < uint(it.count) }

// Next goes one item forward. After the last item it does nothing.
func (it *Iter) Next() {
	if !it.Valid() {
		it.index = max(it.index, 0)
		return
	}
	it.body += int(it.leaf[it.lengths+it.index] &^ longFlag)
	if it.index++; it.index == it.count {
		it.cross(1)
	}
}

// Prev goes one item back. Before the first item it does nothing.
func (it *Iter) Prev() {
	if it.index <= 0 {
		it.index = -1
		it.cross(-1)
		return
	}
	it.index--
	it.body -= int(it.leaf[it.lengths+it.index] &^ longFlag)
}

// Rank returns the number of items before the position, or -1 before the first.
func (it *Iter) Rank() int {
	rank := it.index
	for level := range it.height {
		rank += sumLens(it.inner(level).children()[:it.path[level].index()])
	}
	return rank
}

// Number returns the number of the item.
func (it *Iter) Number() uint64 { return *arena.As[uint64](it.leaf[headerSize+8*it.index:]) }

// Key returns the key of the item, for reading.
func (it *Iter) Key() []byte { return it.leaf.keyAt(it.mem, it.body, it.leaf[it.lengths+it.index]) }

// Payload returns the payload of the item, for reading.
func (it *Iter) Payload() []byte { return it.leaf.payload(it.index) }

// EditPayload announces the payload of the item and returns it for writing. The
// iterator stays good, and the Tree itself does not change.
func (it *Iter) EditPayload() []byte { return write(it.mem, it.leafRef).payload(it.index) }
