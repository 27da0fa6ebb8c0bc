package list

import "github.com/sorrel-db/sorrel/internal/arena"

// chain is the value of a list in the large form. The blocks at its ends are kept out of
// the directory, so that pushing and popping touch only them. Either may be absent or
// empty.
type chain struct {
	_      uint64 // zero, where a packed list has the start of its run, which never is
	count  int64
	weight int64 // the size that the entries would have in the packed form
	ends   [2]arena.Ref
	middle directory
}

func (c *chain) countAt(m *arena.Mem, end End) int {
	if c.ends[end] == 0 {
		return 0
	}
	return block(m.Read(c.ends[end])).count()
}

// find returns the block that holds a position, and the position within it.
func (c *chain) find(m *arena.Mem, at int) (block, int) {
	front := c.countAt(m, Front)
	if at < front {
		return m.Read(c.ends[Front]), at
	}
	if at -= front; at >= c.middle.count() {
		return m.Read(c.ends[Back]), at - c.middle.count()
	}
	ref, within := c.middle.find(m, at)
	return m.Read(ref), within
}

// outermost returns the block that holds the element at one end.
func (c *chain) outermost(m *arena.Mem, end End) block {
	if c.countAt(m, end) > 0 {
		return m.Read(c.ends[end])
	}
	b, _ := c.find(m, end.outermost(int(c.count)))
	return b
}

// retire moves the block at one end, if there is one, into the directory.
func (c *chain) retire(m *arena.Mem, end End) {
	switch ref := c.ends[end]; {
	case ref == 0:
	case c.countAt(m, end) == 0:
		m.Free(ref)
	case end == Front:
		c.middle.insert(m, 0, ref)
	default:
		c.middle.insert(m, c.middle.count(), ref)
	}
	c.ends[end] = 0
}

// promote gives an end that has no elements the nearest block that has some.
func (c *chain) promote(m *arena.Mem, end End) {
	c.retire(m, end)
	if c.middle.count() == 0 {
		c.retire(m, end.Opposite())
	}
	c.ends[end] = c.middle.remove(m, end.outermost(c.middle.count()))
}

func (c *chain) push(m *arena.Mem, end End, element []byte) {
	size := chainedSize(len(element))
	if c.ends[end] == 0 || block(m.Read(c.ends[end])).room(end) < size {
		c.makeRoom(m, end, size)
	}
	b := block(m.Write(c.ends[end]))
	b.put(m, b.extend(end, size), size, element)
	c.count++
	c.weight += int64(weight(len(element)))
}

// makeRoom gives an end a block with room for an entry. Blocks start small in a short
// list, where a whole one would be much of its memory.
func (c *chain) makeRoom(m *arena.Mem, end End, size int) {
	if c.ends[end] == 0 && c.middle.count() > 0 {
		c.promote(m, end)
	}
	if old := c.ends[end]; old != 0 {
		b := block(m.Read(old))
		if b.room(end) >= size {
			return
		}
		if need := headerSize + b.used() + size; need <= blockBytes {
			c.ends[end] = resized(m, old, min(2*need, blockBytes), end)
			return
		}
		c.retire(m, end)
	}
	c.ends[end], _ = newBlock(m, max(headerSize+size, int(min(c.count, blockBytes))), end)
}

// resized moves a block's entries to a new one that has its free space at one end.
func resized(m *arena.Mem, old arena.Ref, size int, room End) arena.Ref {
	ref, b := newBlock(m, size, room)
	b.adoptAll(room, m.Read(old))
	m.Free(old)
	return ref
}

func (c *chain) drop(m *arena.Mem, end End, n int) {
	c.count -= int64(n)
	for n > 0 {
		if c.countAt(m, end) == 0 {
			c.promote(m, end)
		}
		b := block(m.Write(c.ends[end]))
		part := min(n, b.count())
		c.weight -= int64(b.drop(m, end, part))
		n -= part
	}
}

// gather puts all blocks in the directory, for a change that may be anywhere.
func (c *chain) gather(m *arena.Mem) {
	c.retire(m, Front)
	c.retire(m, Back)
}

// write puts an element before the one at a position, or in its place.
func (c *chain) write(m *arena.Mem, at int, replace bool, element []byte) {
	c.gather(m)
	ref, i := c.middle.find(m, at)
	old, size := block(m.Read(ref)), chainedSize(len(element))
	growth := old.growth(i, replace, size)
	need, moved := headerSize+old.used()+growth, growth > old.free()
	if need > blockBytes {
		c.split(m, at-i)
		c.write(m, at, replace, element)
		return
	}
	if moved {
		ref = resized(m, ref, need, Back)
	}
	c.weight += int64(block(m.Write(ref)).write(m, i, replace, size, element))
	switch {
	case !replace:
		c.count++
		c.middle.update(m, at, ref, 1)
	case moved:
		c.middle.update(m, at, ref, 0)
	case growth < 0:
		c.tidy(m, at)
	}
}

// split halves the full block that begins at a position.
func (c *chain) split(m *arena.Mem, at int) {
	ref := c.middle.remove(m, at)
	old := block(m.Read(ref))
	start, stop := int(old.header().start), int(old.header().end)
	half := start
	for half < (start+stop)/2 {
		half = old.after(half)
	}
	for _, part := range [][2]int{{half, stop}, {start, half}} {
		made, b := newBlock(m, headerSize+part[1]-part[0], Back)
		b.adopt(Back, old, part[0], part[1])
		c.middle.insert(m, at, made)
	}
	m.Free(ref)
}

// tidy follows the shrinking of the block that holds a position. It merges the block with
// a neighbour if both are sparse, or else gives back its memory if most is unused.
func (c *chain) tidy(m *arena.Mem, at int) {
	ref, i := c.middle.find(m, at)
	b := block(m.Read(ref))
	if b.used() > blockBytes/2 || c.merge(m, at-i) || c.merge(m, at-i+b.count()) {
		return
	}
	if b.free() > b.used()+headerSize {
		c.middle.update(m, at, resized(m, ref, headerSize+b.used(), Back), 0)
	}
}

// merge joins the blocks that meet at a position, if that leaves room to grow.
func (c *chain) merge(m *arena.Mem, at int) bool {
	if at == 0 || at == c.middle.count() {
		return false
	}
	left, _ := c.middle.find(m, at-1)
	right, _ := c.middle.find(m, at)
	following := block(m.Read(right))
	size := headerSize + block(m.Read(left)).used() + following.used()
	if size > blockBytes*3/4 {
		return false
	}
	joined := resized(m, left, size, Back)
	block(m.Write(joined)).adoptAll(Back, following)
	c.middle.remove(m, at)
	c.middle.update(m, at-1, joined, following.count())
	m.Free(right)
	return true
}

// remove takes out up to limit copies of an element, looking from one end.
func (c *chain) remove(m *arena.Mem, element []byte, from End, limit int) (removed int) {
	c.gather(m)
	// Merging can put passed elements in the next block; none of those match any more.
	for passed := 0; passed < c.middle.count() && removed < limit; {
		at := passed
		if from == Back {
			at = c.middle.count() - 1 - passed
		}
		ref, i := c.middle.find(m, at)
		b := block(m.Read(ref))
		n, start, stop := b.matches(m, element, from, limit-removed)
		if from == Back {
			passed += i + 1 - n
		} else {
			passed += b.count() - i - n
		}
		if n > 0 {
			block(m.Write(ref)).purge(m, element, start, stop)
			c.shrank(m, at-i, ref, n)
			removed += n
		}
	}
	c.count -= int64(removed)
	c.weight -= int64(removed * weight(len(element)))
	return removed
}

// shrank notes that the block which begins at a position has lost n elements.
func (c *chain) shrank(m *arena.Mem, at int, ref arena.Ref, n int) {
	if block(m.Read(ref)).count() == 0 {
		m.Free(c.middle.remove(m, at))
		return
	}
	c.middle.update(m, at, ref, -n)
	c.tidy(m, at)
}
