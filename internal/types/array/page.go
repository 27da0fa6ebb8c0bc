package array

import (
	"encoding/binary"
	"sort"

	"github.com/sorrel-db/sorrel/internal/arena"
)

// A page is a tag, the number of its elements in two bytes, an entry for each in order
// of their indexes, and then what is stored for each.
type page []byte

type entry struct {
	offset uint16 // of the index from the page's first, with longFlag
	end    uint16 // of its bytes, from the end of the entries
}

const (
	lenAt        = 8
	pageHeadSize = 10
	entrySize    = 4
	longFlag     = 1 << 15

	// maxInline is the length beyond which a value has its own block, which keeps a
	// full page near 4 KB. The page then stores the block's Ref and the length.
	maxInline = 64
	longSize  = arena.RefSize + 8
)

// item is an element as a page stores it.
type item struct {
	index  uint64
	stored []byte
	long   bool
}

func (it item) block() arena.Ref { return arena.GetRef(it.stored) }

func (it item) value(m *arena.Mem) []byte {
	if it.long {
		return m.Read(it.block())[:binary.LittleEndian.Uint64(it.stored[arena.RefSize:])]
	}
	return it.stored
}

// newPage returns an empty page, with room for a first element of some bytes.
func newPage(m *arena.Mem, t tag, room int) arena.Ref {
	ref, b := m.Alloc(pageHeadSize + entrySize + room)
	*arena.As[tag](b) = t | pageFlag
	binary.LittleEndian.PutUint16(b[lenAt:], 0)
	return ref
}

func (p page) len() int         { return int(binary.LittleEndian.Uint16(p[lenAt:])) }
func (p page) entries() []entry { return arena.AsSlice[entry](p[pageHeadSize:])[:p.len()] }

func (p page) index(i int) uint64 {
	return node(p).tag().first() + uint64(p.entries()[i].offset&^longFlag)
}

// start returns where in the page the bytes of element i begin; for len, where all end.
func (p page) start(i int) int {
	data := pageHeadSize + entrySize*p.len()
	if i == 0 {
		return data
	}
	return data + int(p.entries()[i-1].end)
}

func (p page) item(i int) item {
	return item{p.index(i), p[p.start(i):p.start(i+1)], p.entries()[i].offset&longFlag != 0}
}

// search returns the number of elements before an index, and whether one is at it.
func (p page) search(index uint64) (int, bool) {
	n := p.len()
	if n == 0 || index > p.index(n-1) {
		return n, false
	}
	// In a page without gaps, the index gives the place.
	if i := index - p.index(0); i < uint64(n) && p.index(int(i)) == index {
		return int(i), true
	}
	i := sort.Search(n, func(i int) bool { return p.index(i) >= index })
	return i, p.index(i) == index
}

// between returns the places of the first element from low on and the first after high.
func (p page) between(low, high uint64) (i, j int) {
	i, _ = p.search(low)
	j, found := p.search(high)
	if found {
		j++
	}
	return i, j
}

// putItem stores an item in a page that covers it, and returns where the page is now
// and the number of elements gained.
func putItem(m *arena.Mem, ref arena.Ref, it item) (_ arena.Ref, added int) {
	i, found := page(m.Read(ref)).search(it.index)
	if found {
		return replaceItems(m, ref, i, i+1, it), 0
	}
	return replaceItems(m, ref, i, i, it), 1
}

// replaceItems frees the elements from place i up to j, puts at most one item in their
// place, and returns where the page is now.
func replaceItems(m *arena.Mem, ref arena.Ref, i, j int, with ...item) arena.Ref {
	p := page(m.Read(ref))
	for k, e := range p.entries()[i:j] {
		if e.offset&longFlag != 0 {
			m.Free(p.item(i + k).block())
		}
	}
	var it item
	if len(with) > 0 {
		it = with[0]
	}
	n, from, used := p.len(), p.start(i), p.start(p.len())
	begin, growth := from-p.start(0), len(it.stored)-(p.start(j)-from)
	ref, p = m.Splice(ref, used, from, len(it.stored)-growth, len(it.stored))
	copy(p[from:], it.stored)
	if len(with) != j-i {
		ref, p = m.Splice(ref, used+growth, pageHeadSize+entrySize*i, entrySize*(j-i), entrySize*len(with))
		n += len(with) - (j - i)
	}

	m.WritePart(ref, 0, pageHeadSize+entrySize*n)
	binary.LittleEndian.PutUint16(p[lenAt:], uint16(n))
	entries := p.entries()
	if len(with) > 0 {
		entries[i] = entry{uint16(it.index - node(p).tag().first()), uint16(begin + len(it.stored))}
		if it.long {
			entries[i].offset |= longFlag
		}
	}
	for k := i + len(with); k < n && growth != 0; k++ {
		entries[k].end += uint16(growth)
	}
	return ref
}
