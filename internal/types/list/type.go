package list

import (
	"errors"
	"fmt"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/record"
)

// Type describes lists to the rest of the server.
var Type = &record.Type{
	Kind: record.List,
	Name: "list",
	Encoding: func(r *record.Record) string {
		if isChain(r.Value()) {
			return "quicklist"
		}
		return "listpack"
	},
	Len: func(r *record.Record) int { return Of(r).Len() },
	Walk: func(m *arena.Mem, value []byte, cursor uint64, v *arena.Visitor) uint64 {
		if !isChain(value) {
			return 0
		}
		return arena.As[chain](value).walk(m, cursor, v)
	},
	Check: check,
}

// walk's cursor is a position in the directory.
func (c *chain) walk(m *arena.Mem, cursor uint64, v *arena.Visitor) uint64 {
	for end, ref := range c.ends {
		if ref != 0 && cursor == 0 {
			if moved := walkBlock(m, ref, v); moved != ref {
				c.ends[end] = moved
			}
		}
	}
	top := c.middle.top
	if top.ref == 0 {
		return 0
	}
	w := walker{mem: m, visitor: v, run: v.Run(int(top.count)), from: int64(cursor)}
	if moved := w.walk(top); moved != top.ref {
		c.middle.top.ref = moved
	}
	if w.at >= top.count {
		w.at = 0
	}
	return w.run.End(uint64(w.at))
}

type walker struct {
	mem     *arena.Mem
	visitor *arena.Visitor
	run     arena.Run
	from    int64
	at      int64 // the elements passed
	tired   bool
}

func (w *walker) walk(s slot) arena.Ref {
	if w.at+s.count <= w.from {
		w.at += s.count
		return s.ref
	}
	if s.width == 0 {
		ref := walkBlock(w.mem, s.ref, w.visitor)
		w.run.Passed(int(s.count))
		w.at, w.tired = w.at+s.count, w.visitor.Tired()
		return ref
	}
	s.ref = w.visitor.Enter(s.ref)
	for i, child := range s.children(w.mem) {
		if moved := w.walk(child); moved != child.ref {
			s.edit(w.mem)[i].ref = moved
		}
		if w.tired {
			break
		}
	}
	w.visitor.Leave(s.ref)
	return s.ref
}

func walkBlock(m *arena.Mem, ref arena.Ref, v *arena.Visitor) arena.Ref {
	ref = v.Enter(ref)
	b := block(m.Read(ref))
	for off, longs := int(b.header().start), b.header().longs; longs > 0; off = b.after(off) {
		if b[off] != longTag {
			continue
		}
		longs--
		own, _ := b.long(off)
		if moved := v.Leaf(own); moved != own {
			arena.PutRef(m.WritePart(ref, off+1, arena.RefSize), moved)
		}
	}
	v.Leave(ref)
	return ref
}

func check(r *record.Record) error {
	value, sum := r.Value(), census{mem: r.Mem}
	if len(value) == 0 {
		return nil
	}
	if !isChain(value) {
		if block(value).header().longs > 0 {
			return errors.New("list: the packed form has a long entry")
		}
		return sum.addBlock(value)
	}
	c := arena.As[chain](value)
	var err error
	for _, ref := range c.ends {
		if ref != 0 {
			err = errors.Join(err, sum.addBlock(r.Mem.Read(ref)))
		}
	}
	if c.middle.top != (slot{}) {
		err = errors.Join(err, sum.addSlot(c.middle.top))
	}
	if err == nil && (sum.count != c.count || sum.weight != c.weight) {
		return fmt.Errorf("list: %d elements weigh %d, but the root says %d and %d", sum.count, sum.weight, c.count, c.weight)
	}
	return err
}

// census adds up the blocks that it checks.
type census struct {
	mem           *arena.Mem
	count, weight int64
}

func (c *census) addSlot(s slot) error {
	before := c.count
	if s.count <= 0 || s.width > fanout || s.ref.Size() > blockBytes {
		return fmt.Errorf("list: impossible slot %+v", s)
	}
	if s.width == 0 {
		if err := c.addBlock(c.mem.Read(s.ref)); err != nil {
			return err
		}
	}
	for _, child := range s.children(c.mem) {
		if err := c.addSlot(child); err != nil {
			return err
		}
	}
	if c.count-before != s.count {
		return fmt.Errorf("list: slot %+v holds %d elements", s, c.count-before)
	}
	return nil
}

func (c *census) addBlock(b block) error {
	h := *b.header()
	if h.start < headerSize || h.start > h.end || int(h.end) > len(b) {
		return fmt.Errorf("list: header %+v in a block of %d bytes", h, len(b))
	}
	found := header{start: h.start, end: h.start}
	for found.end < h.end {
		off := int(found.end)
		next := b.after(off)
		if next > int(h.end) || b.before(next) != off {
			return fmt.Errorf("list: the two ends of the entry at %d disagree", off)
		}
		if b[off] == longTag {
			found.longs++
		}
		found.end, found.count = uint16(next), found.count+1
		c.weight += int64(weight(len(b.element(c.mem, off))))
	}
	if c.count += int64(h.count); found != h {
		return fmt.Errorf("list: header %+v, but the entries make %+v", h, found)
	}
	return nil
}
