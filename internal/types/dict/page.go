package dict

import (
	"bytes"
	"encoding/binary"
	"errors"
	"iter"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/cpu"
	"github.com/sorrel-db/sorrel/internal/trie"
)

// Page is a run of packed entries. No bytes at all are an empty page.
//
//	cells | free room | a size per cell | a tag per cell | count, 2 bytes
//
// A tag is the low byte of the key's hash. The index is at the far end so that
// adding an entry moves no other.
type Page []byte

const (
	countSize    = 2
	indexPerCell = 2
)

// Slot is the result of a lookup: the entry if it was found, and its place.
type Slot struct {
	Entry
	Found bool

	hash       uint64
	home       trie.Page // in a table
	index, off int
}

// Len returns the number of entries.
func (p Page) Len() int {
	if len(p) < countSize {
		return 0
	}
	return int(binary.LittleEndian.Uint16(p[len(p)-countSize:]))
}

func (p Page) index() (sizes, tags []byte) {
	n := p.Len()
	if n == 0 {
		return nil, nil
	}
	index := p[len(p)-countSize-indexPerCell*n:]
	return index[:n], index[n : 2*n]
}

// sum adds up the sizes of cells, eight at a time.
func sum(sizes []byte) int {
	const lanes = 0x007f007f007f007f
	total := 0
	for ; len(sizes) >= 8; sizes = sizes[8:] {
		w := binary.LittleEndian.Uint64(sizes)
		total += int((w&lanes + w>>8&lanes) * 0x0001000100010001 >> 48)
	}
	for _, size := range sizes {
		total += int(size & sizeMask)
	}
	return total
}

// cellBytes returns where the cells end.
func (p Page) cellBytes() int {
	sizes, _ := p.index()
	return sum(sizes)
}

// pageSize returns the least size of a page with n cells.
func pageSize(n, cellBytes int) int { return cellBytes + indexPerCell*n + countSize }

func (p Page) cellAt(off int, size byte) cell {
	return cell{p[off : off+int(size&sizeMask)], size&longFlag != 0}
}

func (p Page) cellOf(s *Slot) cell {
	sizes, _ := p.index()
	return p.cellAt(s.off, sizes[s.index])
}

// cells yields each cell with its tag.
func (p Page) cells(yield func(cell, byte) bool) {
	sizes, tags := p.index()
	off := 0
	for i, size := range sizes {
		c := p.cellAt(off, size)
		if off += len(c.bytes); !yield(c, tags[i]) {
			return
		}
	}
}

// hash returns the bits of the key's hash that choose its page and tag.
func (c cell) hash(tag byte) uint64 {
	keyLen, _, body := c.parts()
	if keyLen == farKey {
		return getNumber(body[3*numberSize:])<<16 | uint64(tag)
	}
	return trie.Hash(body[:keyLen])
}

// Find looks a key up and fills s.
func (p Page) Find(m *arena.Mem, key []byte, s *Slot) {
	s.hash = trie.Hash(key)
	p.find(m, key, s)
}

func (p Page) find(m *arena.Mem, key []byte, s *Slot) {
	sizes, tags := p.index()
	for i, off := 0, 0; ; i++ {
		skip := bytes.IndexByte(tags[i:], byte(s.hash))
		if skip < 0 {
			s.Entry, s.Found = Entry{}, false
			return
		}
		off += sum(sizes[i : i+skip])
		i += skip
		c := p.cellAt(off, sizes[i])
		if c.unpack(m, &s.Entry); bytes.Equal(s.Key, key) {
			s.Found, s.index, s.off = true, i, off
			return
		}
		off += len(c.bytes)
	}
}

// At returns the i-th entry.
func (p Page) At(m *arena.Mem, i int) (e Entry) {
	sizes, _ := p.index()
	p.cellAt(sum(sizes[:i]), sizes[i]).unpack(m, &e)
	return e
}

// All yields the entries in the order of insertion.
func (p Page) All(m *arena.Mem) iter.Seq[Entry] {
	return func(yield func(Entry) bool) { p.Each(m, yield) }
}

// Each is All as a plain call. It reports whether it reached the end.
func (p Page) Each(m *arena.Mem, yield func(Entry) bool) bool {
	var e Entry
	for c := range p.cells {
		if c.unpack(m, &e); !yield(e) {
			return false
		}
	}
	return true
}

// growth returns how many more bytes the page needs once c is in the slot.
func (p Page) growth(s *Slot, c cell) int {
	if s.Found {
		return len(c.bytes) - len(p.cellOf(s).bytes)
	}
	return len(c.bytes) + indexPerCell
}

// store puts c in the slot. The cells end at end, and the page has the room.
func (p Page) store(s *Slot, end int, c cell) {
	if !s.Found {
		p.push(end, c, byte(s.hash))
		return
	}
	sizes, _ := p.index()
	copy(p[s.off+len(c.bytes):], p[s.off+int(sizes[s.index]&sizeMask):end])
	copy(p[s.off:], c.bytes)
	sizes[s.index] = c.sizeByte()
}

// push adds a cell at end, where the cells end.
func (p Page) push(end int, c cell, tag byte) {
	n := p.Len()
	copy(p[end:], c.bytes)
	index := p[len(p)-countSize-indexPerCell*(n+1):]
	copy(index, index[2:n+2])
	index[n] = c.sizeByte()
	copy(index[n+1:], index[n+2:2*n+2])
	index[2*n+1] = tag
	p.setLen(n + 1)
}

// cut takes out the slot's cell, and returns where the cells now end.
func (p Page) cut(s *Slot) (end int) {
	n, i := p.Len(), s.index
	index := p[len(p)-countSize-indexPerCell*n:]
	rest := p[s.off+int(index[i]&sizeMask):][:sum(index[i+1:n])]
	end = s.off + copy(p[s.off:], rest)
	copy(index[i+2:], index[i+1:n+i])
	copy(index[2:], index[:i])
	p.setLen(n - 1)
	return end
}

func (p Page) setLen(n int) { binary.LittleEndian.PutUint16(p[len(p)-countSize:], uint16(n)) }

// fits reports whether e differs from the slot's entry only in the value's bytes.
func (s *Slot) fits(e *Entry) bool {
	return s.Found && len(e.Value) == len(s.Value) && e.Deadline == s.Deadline
}

// overwrite replaces a value where it lies. The slot's page has been announced.
func (s *Slot) overwrite(m *arena.Mem, p Page, value []byte) {
	if len(s.Key)+len(value) > maxNear {
		m.WritePart(arena.GetRef(p.cellOf(s).far()), len(s.Key), len(value))
	}
	copy(s.Value, value)
}

// Walk takes v over the blocks of the page's long entries. The page is writable.
func (p Page) Walk(v *arena.Visitor) { p.walk(v, func() {}) }

func (p Page) walk(v *arena.Visitor, announce func()) {
	for c := range p.cells {
		if body := c.far(); body != nil {
			ref := arena.GetRef(body)
			if moved := v.Leaf(ref); moved != ref {
				announce()
				arena.PutRef(body, moved)
			}
		}
	}
}

// Check reports the first broken invariant of the page.
func (p Page) Check(m *arena.Mem) error {
	if len(p) > 0 && (pageSize(p.Len(), 0) > len(p) || pageSize(p.Len(), p.cellBytes()) > len(p)) {
		return errors.New("dict: a page's cells overlap its index")
	}
	var e Entry
	var s Slot
	i := 0
	for c, tag := range p.cells {
		c.unpack(m, &e)
		if p.Find(m, e.Key, &s); !s.Found || s.index != i {
			return errors.New("dict: a key has the wrong tag or appears twice")
		}
		if c.hash(tag)>>16 != s.hash>>16 {
			return errors.New("dict: a long entry has the wrong hash")
		}
		if (c.far() != nil) != (len(e.Key)+len(e.Value) > maxNear) {
			return errors.New("dict: an entry's layout does not match its length")
		}
		i++
	}
	return nil
}

// Prefetch starts loading the cell that a lookup of key reads first. It reads the index.
func (p Page) Prefetch(key []byte) {
	sizes, tags := p.index()
	if i := bytes.IndexByte(tags, byte(trie.Hash(key))); i >= 0 {
		cpu.PrefetchBytes(p.cellAt(sum(sizes[:i]), sizes[i]).bytes)
	}
}
