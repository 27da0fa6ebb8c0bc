package dict

import (
	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/cpu"
	"github.com/sorrel-db/sorrel/internal/trie"
)

// A page splits rather than pass either limit.
const (
	maxPageCells = 40
	maxPageBytes = 1024
)

// Table is the root of a large dictionary. Its owner embeds it in a record's value
// and announces it before calling a method that changes the table. The zero Table is
// empty, and an empty one owns no blocks.
type Table struct {
	pages trie.Trie
	count int64
	far   int64 // entries with a block of their own
}

// Len returns the number of entries.
func (t *Table) Len() int { return int(t.count) }

func read(m *arena.Mem, home trie.Page) Page {
	if home.Ref() == 0 {
		return nil
	}
	return m.Read(home.Ref())
}

// Find looks a key up and fills s.
func (t *Table) Find(m *arena.Mem, key []byte, s *Slot) {
	s.hash = trie.Hash(key)
	s.home = t.pages.Find(m, s.hash)
	read(m, s.home).find(m, key, s)
}

// Get returns the value of a key.
func (t *Table) Get(m *arena.Mem, key []byte) (value []byte, found bool) {
	var s Slot
	t.Find(m, key, &s)
	return s.Value, s.Found
}

// Delete removes a key, which may point into the table, and reports whether it was there.
func (t *Table) Delete(m *arena.Mem, key []byte) (found bool) {
	var s Slot
	if t.Find(m, key, &s); s.Found {
		t.Remove(m, &s)
	}
	return s.Found
}

// Prefetch starts loading the page that a lookup of key reads.
func (t *Table) Prefetch(m *arena.Mem, key []byte) {
	cpu.PrefetchBytes(read(m, t.pages.Find(m, trie.Hash(key))))
}

// SiftLen is the most keys that Sift takes.
const SiftLen = 32

// Sift keeps the keys that are in the table or, unless inside is set, those that are not. Their cache
// misses overlap, and keys that come from another table in its order share a few pages.
func (t *Table) Sift(m *arena.Mem, keys [][]byte, inside bool) [][]byte {
	var hashes [SiftLen]uint64
	var homes [SiftLen]trie.Page
	for i, key := range keys {
		hashes[i] = trie.Hash(key)
		if homes[i] = t.pages.Find(m, hashes[i]); i == 0 || homes[i] != homes[i-1] {
			cpu.PrefetchBytes(read(m, homes[i]))
		}
	}
	var s Slot
	kept := keys[:0]
	for i, key := range keys {
		s.hash = hashes[i]
		if read(m, homes[i]).find(m, key, &s); s.Found == inside {
			kept = append(kept, key)
		}
	}
	return kept
}

// Put stores e in a slot that Find has filled for e's key.
func (t *Table) Put(m *arena.Mem, s *Slot, e Entry) {
	if s.fits(&e) {
		s.overwrite(m, m.Write(s.home.Ref()), e.Value)
		return
	}
	if s.Found {
		t.release(m, s)
	}
	var buf cellBuffer
	t.admit(m, s, buf.pack(m, s.hash, &e))
}

// SetDeadline changes the deadline of an entry that was found.
func (t *Table) SetDeadline(m *arena.Mem, s *Slot, deadline int64) {
	var buf cellBuffer
	t.store(m, s, buf.redate(read(m, s.home).cellOf(s), deadline))
}

// Remove deletes an entry that was found.
func (t *Table) Remove(m *arena.Mem, s *Slot) {
	t.release(m, s)
	p := Page(m.Write(s.home.Ref()))
	end := p.cut(s)
	size := pageSize(p.Len(), end)
	if p.Len() > maxPageCells/3 || size > maxPageBytes/3 || !t.merge(m, s.hash) {
		t.trim(m, s, end, size)
	}
	if t.count == 0 {
		m.Free(t.pages.Find(m, 0).Ref())
		t.pages = 0
	}
}

// Adopt moves the entries of a small form, none of whose keys are in the table, into
// it. The page must then be dropped without a walk, as the table owns its blocks.
func (t *Table) Adopt(m *arena.Mem, p Page) {
	for c, tag := range p.cells {
		s := Slot{hash: c.hash(tag)}
		s.home = t.pages.Find(m, s.hash)
		t.admit(m, &s, c)
	}
}

func (t *Table) admit(m *arena.Mem, s *Slot, c cell) {
	t.count++
	t.far += int64(c.blocks())
	t.store(m, s, c)
}

// release undoes admit, but leaves the cell in its page.
func (t *Table) release(m *arena.Mem, s *Slot) {
	c := read(m, s.home).cellOf(s)
	t.count--
	t.far -= int64(c.blocks())
	c.release(m)
}

func (t *Table) store(m *arena.Mem, s *Slot, c cell) {
	p := read(m, s.home)
	end := p.cellBytes()
	size := pageSize(p.Len(), end) + p.growth(s, c)
	if size > len(p) {
		p = t.move(m, s, end, size)
	} else {
		p = m.Write(s.home.Ref())
	}
	p.store(s, end, c)
	if size > maxPageBytes || p.Len() > maxPageCells {
		t.split(m, s.hash)
	} else if s.Found {
		t.trim(m, s, size-pageSize(p.Len(), 0), size)
	}
}

// trim moves the slot's page if it leaves more than a quarter of its block unused.
func (t *Table) trim(m *arena.Mem, s *Slot, end, size int) {
	if room := s.home.Ref().Size(); arena.RoundUp(size) < room-room/4 {
		t.move(m, s, end, size)
	}
}

// move gives the slot's page, whose cells end at end, a block of another size.
func (t *Table) move(m *arena.Mem, s *Slot, end, size int) Page {
	old := read(m, s.home)
	ref, p := newPage(m, size)
	if old != nil {
		index := pageSize(old.Len(), 0)
		copy(p, old[:end])
		copy(p[len(p)-index:], old[len(old)-index:])
		m.Free(s.home.Ref())
	}
	t.pages.Replace(m, s.hash, ref)
	s.home += trie.Page(ref) - trie.Page(s.home.Ref())
	return p
}

func newPage(m *arena.Mem, size int) (arena.Ref, Page) {
	ref, b := m.Alloc(size)
	Page(b).setLen(0)
	return ref, b
}

// split halves the page of a hash. Should a half still be too full, its next entry
// splits it again.
func (t *Table) split(m *arena.Mem, hash uint64) {
	home := t.pages.Find(m, hash)
	if home.Depth() == trie.MaxDepth {
		return
	}
	old := read(m, home)
	sides := make([]byte, 0, 2*maxPageCells)
	var counts, cellBytes [2]int
	for c, tag := range old.cells {
		side := byte(0)
		if home.Upper(c.hash(tag)) {
			side = 1
		}
		sides = append(sides, side)
		counts[side]++
		cellBytes[side] += len(c.bytes)
	}
	var halves [2]builder
	for side := range halves {
		halves[side].start(m, counts[side], pageSize(counts[side], cellBytes[side]))
	}
	for c, tag := range old.cells {
		halves[sides[0]].add(c, tag)
		sides = sides[1:]
	}
	t.pages.Split(m, hash, halves[0].ref, halves[1].ref)
	m.Free(home.Ref())
}

// merge joins the page of a hash with its buddy for as long as one is empty or they
// leave room to grow, and reports whether it did. So no two buddies are both empty.
func (t *Table) merge(m *arena.Mem, hash uint64) (merged bool) {
	for ; ; merged = true {
		home := t.pages.Find(m, hash)
		buddy, ok := t.pages.Buddy(m, hash, home)
		if !ok {
			return merged
		}
		a, b := read(m, home), read(m, buddy)
		n := a.Len() + b.Len()
		size := pageSize(n, a.cellBytes()+b.cellBytes())
		if a.Len() > 0 && b.Len() > 0 && (n > maxPageCells*3/4 || size > maxPageBytes*3/4) {
			return merged
		}
		var both builder
		both.start(m, n, size)
		for _, p := range [...]Page{a, b} {
			for c, tag := range p.cells {
				both.add(c, tag)
			}
		}
		t.pages.Merge(m, hash, both.ref)
		m.Free(home.Ref())
		m.Free(buddy.Ref())
	}
}

// builder fills a new page whose size and number of cells are known.
type builder struct {
	ref         arena.Ref
	room        []byte
	sizes, tags []byte
	added       int
}

func (b *builder) start(m *arena.Mem, cells, size int) {
	b.ref, b.room = m.Alloc(size)
	Page(b.room).setLen(cells)
	b.sizes, b.tags = Page(b.room).index()
}

func (b *builder) add(c cell, tag byte) {
	b.room = b.room[copy(b.room, c.bytes):]
	b.sizes[b.added], b.tags[b.added] = c.sizeByte(), tag
	b.added++
}
