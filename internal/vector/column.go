package vector

import (
	"math"
	"math/bits"

	"github.com/sorrel-db/sorrel/internal/arena"
)

// A column is an array of rows of one width, which grows and shrinks at its end. Rows lie in
// pages, under two levels of directory that are small enough to stay in the processor's caches.
// Only the last block of each level is partly filled, and it grows with its contents.
type column struct {
	top arena.Ref
	// inverse turns the division by perPage into a multiplication.
	inverse        uint64
	width, perPage uint32
	rows           uint32
}

const (
	fanShift = 9
	fan      = 1 << fanShift // pages under one block of the lower directory
	refBytes = 8
)

func newColumn(width, pageBytes int) column {
	perPage := max(pageBytes/width, 1)
	return column{width: uint32(width), perPage: uint32(perPage), inverse: math.MaxUint64 / uint64(perPage)}
}

// locate returns the page of a row and its offset there.
func (c *column) locate(row uint32) (page, offset int) {
	p, _ := bits.Mul64(c.inverse, uint64(row)+1)
	return int(p), int((row - uint32(p)*c.perPage) * c.width)
}

func refAt(m *arena.Mem, directory arena.Ref, i int) arena.Ref {
	return arena.AsSlice[arena.Ref](m.Read(directory))[i]
}

func setRef(m *arena.Mem, directory arena.Ref, i int, r arena.Ref) {
	if refAt(m, directory, i) != r {
		*arena.As[arena.Ref](m.WritePart(directory, i*refBytes, refBytes)) = r
	}
}

func (c *column) page(m *arena.Mem, p int) arena.Ref {
	return refAt(m, refAt(m, c.top, p>>fanShift), p%fan)
}

func (c *column) read(m *arena.Mem, row uint32) []byte {
	p, offset := c.locate(row)
	return m.Read(c.page(m, p))[offset:][:c.width]
}

// live is read for a Mem that has no View, at a fraction of the cost.
func (c *column) live(m *arena.Mem, row uint32) []byte {
	p, offset := c.locate(row)
	page := m.Word(arena.Ref(m.Word(c.top, p>>fanShift)), p&(fan-1))
	return m.From(page)[offset:][:c.width:c.width]
}

// gather is live for many rows.
func (c *column) gather(m *arena.Mem, ids []uint32, rows [][]byte) {
	top, width := arena.AsSlice[arena.Ref](m.Read(c.top)), int(c.width)
	for i, id := range ids {
		p, offset := c.locate(id)
		rows[i] = m.From(m.Word(top[p>>fanShift], p&(fan-1)))[offset:][:width:width]
	}
}

func (c *column) write(m *arena.Mem, row uint32) []byte {
	p, offset := c.locate(row)
	return m.WritePart(c.page(m, p), offset, int(c.width))
}

// push adds a row of zeros, and returns it for writing.
func (c *column) push(m *arena.Mem) []byte {
	p, offset := c.locate(c.rows)
	upper, lower := p>>fanShift, p%fan
	if offset == 0 {
		if lower == 0 {
			c.top = extend(m, c.top, upper*refBytes, refBytes)
		}
		setRef(m, c.top, upper, extend(m, refAt(m, c.top, upper), lower*refBytes, refBytes))
	}
	directory := refAt(m, c.top, upper)
	setRef(m, directory, lower, extend(m, refAt(m, directory, lower), offset, int(c.width)))
	c.rows++
	return c.write(m, c.rows-1)
}

// pop removes the last row.
func (c *column) pop(m *arena.Mem) {
	c.rows--
	p, offset := c.locate(c.rows)
	upper, lower := p>>fanShift, p%fan
	directory := refAt(m, c.top, upper)
	setRef(m, directory, lower, truncate(m, refAt(m, directory, lower), offset, int(c.width)))
	if offset == 0 {
		if setRef(m, c.top, upper, truncate(m, directory, lower*refBytes, refBytes)); lower == 0 {
			c.top = truncate(m, c.top, upper*refBytes, refBytes)
		}
	}
}

// extend appends n zeros to the used bytes of a block, which does not exist if there are none.
func extend(m *arena.Mem, r arena.Ref, used, n int) arena.Ref {
	var b []byte
	if used == 0 {
		r, b = m.Alloc(n)
	} else {
		r, b = m.Splice(r, used, used, 0, n)
	}
	clear(b[used:][:n])
	return r
}

// truncate undoes extend.
func truncate(m *arena.Mem, r arena.Ref, kept, n int) arena.Ref {
	if kept == 0 {
		m.Free(r)
		return 0
	}
	r, _ = m.Splice(r, kept+n, kept, n, 0)
	return r
}

// walk takes v over the blocks from a page on, and returns the page at which to go on, or 0.
// inside, if not nil, is called for each row while its page is entered.
func (c *column) walk(m *arena.Mem, from int, v *arena.Visitor, inside func(page arena.Ref, offset int)) int {
	pages := int((uint64(c.rows) + uint64(c.perPage) - 1) / uint64(max(c.perPage, 1)))
	if from >= pages {
		return 0
	}
	if top := v.Enter(c.top); top != c.top {
		c.top = top
	}
	p, tired := from, false
	for p < pages && !tired {
		directory := v.Enter(refAt(m, c.top, p>>fanShift))
		setRef(m, c.top, p>>fanShift, directory)
		for end := min(p|(fan-1)+1, pages); p < end && !tired; p, tired = p+1, v.Tired() {
			page := v.Enter(refAt(m, directory, p%fan))
			setRef(m, directory, p%fan, page)
			for i := 0; inside != nil && i < min(int(c.perPage), int(c.rows)-p*int(c.perPage)); i++ {
				inside(page, i*int(c.width))
			}
			v.Leave(page)
		}
		v.Leave(directory)
	}
	v.Leave(c.top)
	return p % pages
}
