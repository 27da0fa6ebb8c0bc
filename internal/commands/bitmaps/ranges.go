package bitmaps

import (
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/bitmap"
	"github.com/sorrel-db/sorrel/internal/types/str"
)

const errSought = resp.Error("ERR The bit argument must be 1 or 0.")

// span is a part of a string as a client names it. Negative ends count from its end.
type span struct {
	start, end int64
	inBits     bool
}

// within returns the span's first and last bit in b, and false if it has none.
func (s span) within(b []byte) (first, last int64, ok bool) {
	length := int64(len(b))
	if s.inBits {
		length *= 8
	}
	resolve := func(end int64) int64 {
		if end < 0 {
			return max(length+end, 0)
		}
		return end
	}
	first, last = resolve(s.start), min(resolve(s.end), length-1)
	if s.inBits {
		return first, last, first <= last
	}
	return 8 * first, 8*last + 7, first <= last
}

// parseUnit takes the last argument, if there is one, and reports whether it is BIT.
func parseUnit(p *engine.Parser) bool { return !p.Word("BYTE") && p.Word("BIT") }

func bitcount(c *engine.Call) error {
	p, s := c.Parse(2), span{end: -1}
	if p.More() {
		p.Require(p.Left() == 2 || p.Left() == 3, engine.ErrSyntax)
		s = span{p.Int(), p.Int(), parseUnit(&p)}
	}
	if err := p.End(); err != nil {
		return err
	}
	k, err := c.Read(1, str.Type)
	if err != nil {
		return err
	}
	// Two ends before the string's start would both become 0, whatever their order.
	if first, last, ok := s.within(bitsOf(k)); ok && (s.start >= 0 || s.start <= s.end) {
		c.Reply.Int(bitmap.Count(k.Value(), first, last))
	} else {
		c.Reply.Int(0)
	}
	return nil
}

func parseBitpos(c *engine.Call) (set bool, s span, err error) {
	p, s := c.Parse(2), span{end: -1}
	bit := p.Int()
	p.Require(bit == 0 || bit == 1, errSought)
	p.Require(p.Left() <= 3, engine.ErrSyntax)
	if p.More() {
		s.start = p.Int()
	}
	if p.More() {
		// A bad unit is reported before a bad end.
		unit := c.Parse(5)
		s.inBits = parseUnit(&unit)
		p.Require(!unit.More(), engine.ErrSyntax)
		s.end = p.Int()
	}
	return bit == 1, s, p.Err()
}

func bitpos(c *engine.Call) error {
	set, s, err := parseBitpos(c)
	if err != nil {
		return err
	}
	k, err := c.Read(1, str.Type)
	if err != nil {
		return err
	}
	found := int64(-1)
	if first, last, ok := s.within(bitsOf(k)); ok {
		found = bitmap.Find(k.Value(), set, first, last)
		if endless := len(c.Args) < 5; found < 0 && !set && endless {
			found = last + 1
		}
	} else if !k.Exists() && !set {
		found = 0
	}
	c.Reply.Int(found)
	return nil
}
