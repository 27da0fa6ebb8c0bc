package list

import (
	"bytes"
	"encoding/binary"

	"github.com/sorrel-db/sorrel/internal/arena"
)

// An entry begins and ends with the same tag, so entries can be walked both ways.
//
//	short   length | bytes | length
//	medium  mediumTag | length (2) | bytes | length (2) | mediumTag
//	long    longTag | Ref | length (6) | longTag
const (
	mediumTag = 0xFE
	longTag   = 0xFF

	shortOverhead  = 2
	mediumOverhead = 6
	longSize       = 2 + 2*arena.RefSize

	// maxInline is the longest element that a chain keeps inside its blocks.
	maxInline = 512
	// blockBytes is the largest size of a chain's block.
	blockBytes = 4096
	headerSize = 8
)

// A block is a header and a run of entries with free space on either side, so that it
// gains and loses entries at both ends without moving the others.
type block []byte

type header struct {
	start, end uint16 // the run of entries
	count      uint16
	longs      uint16 // how many of them are long
}

func (b block) header() *header { return arena.As[header](b) }
func (b block) count() int      { return int(b.header().count) }
func (b block) used() int       { return int(b.header().end - b.header().start) }
func (b block) free() int       { return len(b) - headerSize - b.used() }

// newBlock returns an empty block whose free space is all at one end.
func newBlock(m *arena.Mem, size int, room End) (arena.Ref, block) {
	ref, b := m.Alloc(size)
	at := uint16(headerSize)
	if room == Front {
		at = uint16(len(b))
	}
	*block(b).header() = header{start: at, end: at}
	return ref, b
}

// weight returns the size of the entry that holds an element of length n in itself.
func weight(n int) int {
	if n < mediumTag {
		return n + shortOverhead
	}
	return n + mediumOverhead
}

// chainedSize returns the size of the entry for an element of length n in a chain.
func chainedSize(n int) int {
	if n > maxInline {
		return longSize
	}
	return weight(n)
}

// after returns the end of the entry that starts at off.
func (b block) after(off int) int {
	tag := int(b[off])
	if tag < mediumTag {
		return off + tag + shortOverhead
	} else if tag == longTag {
		return off + longSize
	}
	return off + int(b[off+1]) + int(b[off+2])<<8 + mediumOverhead
}

// before returns the start of the entry that ends at off.
func (b block) before(off int) int {
	tag := int(b[off-1])
	if tag < mediumTag {
		return off - tag - shortOverhead
	} else if tag == longTag {
		return off - longSize
	}
	return off - int(b[off-3]) - int(b[off-2])<<8 - mediumOverhead
}

// seek returns the start of entry i, or the end of the run if i is the count.
func (b block) seek(i int) int {
	h := b.header()
	if i <= int(h.count)/2 {
		off := int(h.start)
		for range i {
			off = b.after(off)
		}
		return off
	}
	off := int(h.end)
	for range int(h.count) - i {
		off = b.before(off)
	}
	return off
}

// element returns the element of the entry at off.
func (b block) element(m *arena.Mem, off int) []byte {
	if n := int(b[off]); n < mediumTag {
		return b[off+1 : off+1+n]
	}
	return b.largeElement(m, off)
}

func (b block) largeElement(m *arena.Mem, off int) []byte {
	if b[off] == mediumTag {
		return b[off+3 : b.after(off)-3]
	}
	ref, n := b.long(off)
	return m.Read(ref)[:n]
}

func (b block) long(off int) (ref arena.Ref, n int) {
	return arena.GetRef(b[off+1:]), int(arena.GetRef(b[off+1+arena.RefSize:]))
}

// room returns the free bytes at one end.
func (b block) room(end End) int {
	if end == Front {
		return int(b.header().start) - headerSize
	}
	return len(b) - int(b.header().end)
}

// extend takes size bytes of the room at one end and returns where they are.
func (b block) extend(end End, size int) int {
	h := b.header()
	if end == Front {
		h.start -= uint16(size)
		return int(h.start)
	}
	h.end += uint16(size)
	return int(h.end) - size
}

// put writes an entry of a size, which is the element's weight or its chainedSize.
func (b block) put(m *arena.Mem, off, size int, element []byte) {
	entry, n := b[off:off+size], len(element)
	b.header().count++
	switch {
	case n < mediumTag:
		entry[0], entry[size-1] = byte(n), byte(n)
		copy(entry[1:], element)
	case size > n:
		entry[0], entry[size-1] = mediumTag, mediumTag
		binary.LittleEndian.PutUint16(entry[1:], uint16(n))
		binary.LittleEndian.PutUint16(entry[size-3:], uint16(n))
		copy(entry[3:], element)
	default:
		ref, own := m.Alloc(n)
		copy(own, element)
		entry[0], entry[size-1] = longTag, longTag
		arena.PutRef(entry[1:], ref)
		arena.PutRef(entry[1+arena.RefSize:], arena.Ref(n))
		b.header().longs++
	}
}

// forget uncounts the n entries between two offsets, frees their long elements and
// returns their weight. The caller closes the gap.
func (b block) forget(m *arena.Mem, from, to, n int) int {
	h, total := b.header(), to-from
	h.count -= uint16(n)
	for off := from; h.longs > 0 && off < to; off = b.after(off) {
		if b[off] == longTag {
			ref, length := b.long(off)
			m.Free(ref)
			total += weight(length) - longSize
			h.longs--
		}
	}
	return total
}

// drop removes n entries at one end and returns their weight.
func (b block) drop(m *arena.Mem, end End, n int) int {
	h := b.header()
	from, to := int(h.start), int(h.end)
	if end == Front {
		to = b.seek(n)
		h.start = uint16(to)
	} else {
		from = b.seek(int(h.count) - n)
		h.end = uint16(from)
	}
	return b.forget(m, from, to, n)
}

// shift moves the run to start at an offset.
func (b block) shift(start int) {
	h := b.header()
	n := copy(b[start:], b[h.start:h.end])
	h.start, h.end = uint16(start), uint16(start+n)
}

// splice turns del bytes at off into a gap of ins bytes, for which the block has enough
// free space, and returns where the gap is.
func (b block) splice(off, del, ins int) int {
	h := b.header()
	if ins-del > b.room(Back) {
		off -= b.room(Front)
		b.shift(headerSize)
	}
	if ins != del {
		h.end = uint16(off + ins + copy(b[off+ins:], b[off+del:h.end]))
	}
	return off
}

// write puts an entry of a size before entry i or in its place, and returns the weight
// that the block has gained.
func (b block) write(m *arena.Mem, i int, replace bool, size int, element []byte) int {
	off, del, gain := b.seek(i), 0, weight(len(element))
	if replace {
		del = b.after(off) - off
		gain -= b.forget(m, off, off+del, 1)
	}
	b.put(m, b.splice(off, del, size), size, element)
	return gain
}

// growth returns by how many bytes write would lengthen the run.
func (b block) growth(i int, replace bool, size int) int {
	if !replace {
		return size
	}
	off := b.seek(i)
	return size - (b.after(off) - off)
}

// adopt copies the entries between two offsets of another block to one end of this one,
// which becomes the owner of their long elements.
func (b block) adopt(end End, from block, start, stop int) {
	copy(b[b.extend(end, stop-start):], from[start:stop])
	h, source := b.header(), from.header()
	if stop-start == from.used() {
		h.count, h.longs = h.count+source.count, h.longs+source.longs
		return
	}
	for off := start; off < stop; off = from.after(off) {
		if h.count++; from[off] == longTag {
			h.longs++
		}
	}
}

func (b block) adoptAll(end End, from block) {
	b.adopt(end, from, int(from.header().start), int(from.header().end))
}

// matches looks from one end for up to limit entries that hold an element. It returns
// how many it found and the offsets between which they lie.
func (b block) matches(m *arena.Mem, element []byte, from End, limit int) (n, start, stop int) {
	c := Cursor{mem: m, from: from}
	c.enter(b, from.outermost(b.count()))
	start = len(b)
	for c.left > 0 && n < limit {
		was := c.off
		if bytes.Equal(c.Next(), element) {
			n, start, stop = n+1, min(start, was, c.off), max(stop, was, c.off)
		}
	}
	return n, start, stop
}

// purge removes the entries between two offsets that hold an element.
func (b block) purge(m *arena.Mem, element []byte, start, stop int) {
	kept := start
	for off := start; off < stop; {
		next := b.after(off)
		if bytes.Equal(b.element(m, off), element) {
			b.forget(m, off, next, 1)
		} else {
			kept += copy(b[kept:], b[off:next])
		}
		off = next
	}
	b.splice(kept, stop-kept, 0)
}
