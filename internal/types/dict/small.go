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
