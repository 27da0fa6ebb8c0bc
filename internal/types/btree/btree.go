// Package btree is a counted B+tree in the arena. The data types call it for
// whatever they keep in order.
//
// An item is a number, a key and a payload. Items are ordered by number and then by
// key, and no two are equal in both. The payload is the owner's: it has the same
// size in all items of a tree, which may be zero, and can be overwritten in place.
//
// Nodes are packed, in blocks that grow and shrink with them, so a half-full node
// wastes nothing and entries never have to be borrowed from a neighbour: nodes only
// split and merge. Each block has one owner; an iterator carries its path instead of
// following links between leaves.
//
// Keys and payloads that are passed in must not lie in the tree that they change,
// except for the key that Delete is given.
package btree

import (
	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/cpu"
)

// MaxPayload is the largest size of a payload in bytes.
const MaxPayload = 64

// cachedItems is the size from which a subtree at the end of a tree is visited so often that
// prefetching its root is a loss.
const cachedItems = 512

// Tree is the root of a tree, to be stored by its owner, who announces it before
// calling a method that changes it. The zero Tree is empty, and an empty Tree has
// no blocks. It is also the form of each child in an inner node.
type Tree struct {
	root  arena.Ref
	items uint64
}

// Len returns the number of items.
func (t Tree) Len() int { return int(t.items) }

// Insert adds an item, unless there is one with that number and key, and reports
// whether it did.
func (t *Tree) Insert(m *arena.Mem, number uint64, key, payload []byte) bool {
	if t.root == 0 {
		t.root = newNode(m, 0, len(payload), entrySize(key, payload))
	}
	added, appended := t.insert(m, true, number, key, payload)
	t.splitRoot(m, appended)
	return added
}

// insert leaves the root of t for the caller to split. last says that t ends the
// whole tree, and appended that the item now does.
func (t *Tree) insert(m *arena.Mem, last bool, number uint64, key, payload []byte) (added, appended bool) {
	n := read(m, t.root)
	if !last || t.items < cachedItems {
		cpu.PrefetchBytes(n)
	}
	if n.isLeaf() {
		i, found := n.search(m, 0, number, key)
		if found {
			return false, false
		}
		// More are likely to follow an append, and the room costs one leaf of a tree.
		appended = last && i == n.count()
		if size := n.size() + entrySize(key, payload); appended && size > len(n) && n.count() >= splitCount/2 {
			t.move(m, n, size+size/4)
		}
		t.insertEntry(m, i, number, key, payload)
	} else {
		i := n.childFor(m, number, key)
		child := n.children()[i]
		if added, appended = child.insert(m, last && i == n.count()-1, number, key, payload); !added {
			return false, false
		}
		t.storeGrown(m, i, child, appended)
	}
	t.items++
	return true, appended
}

// Delete removes the item with a number and key, and reports whether there was one.
func (t *Tree) Delete(m *arena.Mem, number uint64, key []byte) bool {
	if t.root == 0 || !t.delete(m, number, key) {
		return false
	}
	t.lowerRoot(m)
	return true
}

func (t *Tree) delete(m *arena.Mem, number uint64, key []byte) bool {
	n := fetch(m, t.root)
	if n.isLeaf() {
		i, found := n.search(m, 0, number, key)
		if !found {
			return false
		}
		t.removeEntries(m, i, i+1)
	} else {
		i := n.childFor(m, number, key)
		child := n.children()[i]
		if !child.delete(m, number, key) {
			return false
		}
		t.storeShrunk(m, i, child)
	}
	t.items--
	return true
}

// DeleteRange removes the items with ranks from from up to, but not including, to.
// Whatever their payloads own is the caller's to free first.
func (t *Tree) DeleteRange(m *arena.Mem, from, to int) {
	if from, to = max(from, 0), min(to, t.Len()); from < to {
		t.deleteRange(m, from, to)
		t.lowerRoot(m)
	}
}

func (t *Tree) deleteRange(m *arena.Mem, from, to int) {
	t.items -= uint64(to - from)
	if read(m, t.root).isLeaf() {
		t.removeEntries(m, from, to)
		return
	}
	// Merges move items between children, so each round looks the rank up again.
	var child Tree // Declared in the loop, it would go to the heap.
	for left := to - from; left > 0; {
		n := read(m, t.root)
		i, rank := n.childAt(from, t.Len()+left)
		child = n.children()[i]
		take := min(left, child.Len()-rank)
		child.deleteRange(m, rank, rank+take)
		t.storeShrunk(m, i, child)
		left -= take
	}
}

// PrefetchRoot starts loading the root, without waiting for any of it.
func (t Tree) PrefetchRoot(m *arena.Mem) {
	if t.root != 0 {
		fetch(m, t.root)
	}
}

// Prefetch starts loading the leaf in which an item belongs, so that the waits for
// two leaves can overlap.
func (t Tree) Prefetch(m *arena.Mem, number uint64, key []byte) {
	if t.root == 0 {
		return
	}
	for n, level := read(m, t.root), read(m, t.root).header().level; level > 0; level-- {
		n = fetch(m, n.children()[n.childFor(m, number, key)].root)
	}
}
