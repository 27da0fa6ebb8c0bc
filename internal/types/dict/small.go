package dict

import "github.com/sorrel-db/sorrel/internal/record"

// MaxSmall is the most entries that the owner of a [Small] may put in it, whatever
// its settings say: a change moves the entries that follow it.
const MaxSmall = 1024

// Small is a page that fills a record's value from an offset to its end. The bytes
// before that are the owner's. Its methods announce what they change.
type Small struct {
	Record *record.Record
	Offset int
}

// Page returns the page for reading.
func (d Small) Page() Page { return d.Record.Value()[d.Offset:] }

// Put stores e in a slot that Page().Find has filled for e's key.
func (d Small) Put(s *Slot, e Entry) {
	m := d.Record.Mem
	if s.fits(&e) {
		s.overwrite(m, d.edit(), e.Value)
		return
	}
	if s.Found {
		d.Page().cellOf(s).release(m)
	}
	var buf cellBuffer
	d.store(s, buf.pack(m, s.hash, &e))
}

// SetDeadline changes the deadline of an entry that was found.
func (d Small) SetDeadline(s *Slot, deadline int64) {
	var buf cellBuffer
	d.store(s, buf.redate(d.Page().cellOf(s), deadline))
}

// Remove deletes an entry that was found.
func (d Small) Remove(s *Slot) {
	p := d.edit()
	c := p.cellOf(s)
	c.release(d.Record.Mem)
	d.Record.Splice(d.Offset+p.cut(s), len(c.bytes)+indexPerCell, 0)
}

func (d Small) edit() Page { return d.Record.Edit()[d.Offset:] }

func (d Small) store(s *Slot, c cell) {
	p := d.Page()
	growth := p.growth(s, c)
	if len(p) == 0 {
		p = d.Record.Splice(d.Offset, 0, countSize+growth)[d.Offset:]
		p.setLen(0)
		p.store(s, 0, c)
		return
	}
	end := len(p) - pageSize(p.Len(), 0)
	if growth > 0 {
		d.Record.Splice(d.Offset+end, 0, growth)
	}
	d.edit().store(s, end, c)
	if growth < 0 {
		d.Record.Splice(d.Offset+end+growth, -growth, 0)
	}
}

// Load fills an empty page, with one allocation, from items that are keys alone if width is
// 1, and keys and values in turn if it is 2. It leaves out a key that comes again.
func (d Small) Load(items [][]byte, width int) {
	entry := func(i int) (e Entry) {
		if e.Key = items[i]; width == 2 {
			e.Value = items[i+1]
		}
		return e
	}
	room := 0
	for i := 0; i < len(items); i += width {
		e := entry(i)
		room += e.cellSize()
	}
	var s Slot
	var buf cellBuffer
	m, end := d.Record.Mem, 0
	p := Page(d.Record.Splice(d.Offset, 0, pageSize(len(items)/width, room))[d.Offset:])
	p.setLen(0)
	for i := 0; i < len(items); i += width {
		e := entry(i)
		if p.Find(m, e.Key, &s); !s.Found {
			c := buf.pack(m, s.hash, &e)
			p.push(end, c, byte(s.hash))
			end += len(c.bytes)
		}
	}
	if spare := len(p) - pageSize(p.Len(), end); spare > 0 {
		d.Record.Splice(d.Offset+end, spare, 0)
	}
}
