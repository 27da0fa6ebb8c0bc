package list

import (
	"iter"

	"github.com/sorrel-db/sorrel/internal/arena"
)

// A Cursor reads a list's elements in order. It dies when the list changes.
type Cursor struct {
	list List
	mem  *arena.Mem
	from End
	next int // the position at which to go on after the block

	block block
	off   int
	left  int // entries of the block that are still to come
}

// Cursor returns a cursor that starts at a position and moves away from one end.
func (l List) Cursor(at int, from End) Cursor {
	return Cursor{list: l, mem: l.r.Mem, from: from, next: at}
}

// CursorAt returns a cursor that starts at one end.
func (l List) CursorAt(end End) Cursor { return l.Cursor(end.outermost(l.Len()), end) }

// Next returns the next element, which must exist.
func (c *Cursor) Next() []byte {
	if c.left == 0 {
		c.enter(c.list.find(c.next))
	}
	c.left--
	off := c.off
	if c.from == Front {
		c.off = c.block.after(off)
	} else {
		off = c.block.before(off)
		c.off = off
	}
	if n := int(c.block[off]); n < mediumTag {
		return c.block[off+1 : off+1+n]
	}
	return c.block.largeElement(c.mem, off)
}

// enter makes entry i of a block the next.
func (c *Cursor) enter(b block, i int) {
	c.block = b
	if c.from == Front {
		c.off, c.left = b.seek(i), b.count()-i
		c.next += c.left
	} else {
		c.off, c.left = b.seek(i+1), i+1
		c.next -= c.left
	}
}

// All yields the elements from front to back.
func (l List) All() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		c := l.CursorAt(Front)
		for range l.Len() {
			if !yield(c.Next()) {
				return
			}
		}
	}
}
