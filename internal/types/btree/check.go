package btree

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"

	"github.com/sorrel-db/sorrel/internal/arena"
)

// Check reads the whole tree and reports the first broken invariant.
func (t Tree) Check(m *arena.Mem) error {
	if t == (Tree{}) {
		return nil
	}
	root := read(m, t.root)
	if !root.isLeaf() && root.count() < 2 {
		return errors.New("btree: the root has a single child")
	}
	c := checker{mem: m}
	return c.subtree(t, root.header().level)
}

// A checker meets the items and separators in order.
type checker struct {
	mem    *arena.Mem
	number uint64
	key    []byte
	isItem bool // whether the last one met is an item, which the next must exceed
}

func (c *checker) subtree(t Tree, level uint8) error {
	n := read(c.mem, t.root)
	if n.header().level != level || n.overfull() || n.total() != t.Len() {
		return fmt.Errorf("btree: node %+v with %d items, want level %d and %d items", *n.header(), n.total(), level, t.Len())
	}
	return c.node(n)
}

func (c *checker) node(n node) error {
	if n.count() == 0 || n.size() > len(n) || n.bodyAt(n.count()) != n.size() {
		return fmt.Errorf("btree: malformed node %+v", *n.header())
	}
	for i, number := range n.numbers() {
		if n.isLeaf() || i > 0 {
			key := n.key(c.mem, i)
			if order := cmp.Or(cmp.Compare(number, c.number), bytes.Compare(key, c.key)); order < 0 || order == 0 && c.isItem {
				return fmt.Errorf("btree: (%d, %.40q) follows (%d, %.40q)", number, key, c.number, c.key)
			}
			c.number, c.key, c.isItem = number, key, n.isLeaf()
		}
		if !n.isLeaf() {
			if err := c.subtree(n.children()[i], n.header().level-1); err != nil {
				return err
			}
		}
	}
	return nil
}
