package bitmaps

import (
	"bytes"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/number"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/bitmap"
	"github.com/sorrel-db/sorrel/internal/types/str"
)

const (
	errFieldType = resp.Error("ERR Invalid bitfield type. Use something like i16 u8. Note that u64 is not supported but i64 is.")
	errOverflow  = resp.Error("ERR Invalid OVERFLOW type specified")
	errOnlyGet   = resp.Error("ERR BITFIELD_RO only supports the GET subcommand")
)

type verb uint8

const (
	getField verb = iota
	setField
	incrementField
)

// access is one of the operations of a BITFIELD command.
type access struct {
	bitmap.Field
	verb     verb
	overflow bitmap.Overflow
	operand  int64
}

// bitfieldKeys lets a user who may only read a key send a BITFIELD that only reads it.
func bitfieldKeys(args [][]byte, places []engine.KeyPlace) []engine.KeyPlace {
	for rest := args[2:]; len(rest) > 0; {
		switch {
		case len(rest) >= 3 && engine.Is(rest[0], "GET"):
			rest = rest[3:]
		case len(rest) >= 2 && engine.Is(rest[0], "OVERFLOW"):
			rest = rest[2:]
		default:
			return append(places, engine.KeyPlace{Index: 1, Flags: engine.RW | engine.Access | engine.Update})
		}
	}
	return append(places, engine.KeyPlace{Index: 1, Flags: engine.RO | engine.Access})
}

// parseAccesses appends the command's accesses to list, and returns how long the string
// must be for those that write.
func parseAccesses(c *engine.Call, list []access) (_ []access, reach int, err error) {
	p, overflow := c.Parse(2), bitmap.Wrap
	for p.More() {
		a := access{overflow: overflow}
		switch {
		case p.Left() > 2 && p.Word("GET"):
		case p.Left() > 3 && p.Word("SET"):
			a.verb = setField
		case p.Left() > 3 && p.Word("INCRBY"):
			a.verb = incrementField
		case p.Option("OVERFLOW"):
			overflow = parseOverflow(&p)
			continue
		default:
			p.Fail(engine.ErrSyntax)
		}
		if a.Field = parseField(&p, maxOffset(c)); a.verb != getField {
			off, n := a.Span()
			a.operand, reach = p.Int(), max(reach, off+n)
		}
		list = append(list, a)
	}
	return list, reach, p.Err()
}

func parseOverflow(p *engine.Parser) bitmap.Overflow {
	switch {
	case p.Word("WRAP"):
		return bitmap.Wrap
	case p.Word("SAT"):
		return bitmap.Saturate
	}
	p.Require(p.Word("FAIL"), errOverflow)
	return bitmap.Fail
}

// parseField takes a type such as i16 and an offset, which after a # counts whole fields.
func parseField(p *engine.Parser, maxOffset int64) bitmap.Field {
	typ := p.Bytes()
	signed := bytes.HasPrefix(typ, []byte("i"))
	width, ok := number.ParseInt(typ[min(len(typ), 1):])
	if !ok || !signed && typ[0] != 'u' || width < 1 || width > 64 || width == 64 && !signed {
		p.Fail(errFieldType)
		return bitmap.Field{}
	}
	digits, inFields := bytes.CutPrefix(p.Bytes(), []byte("#"))
	offset, ok := number.ParseInt(digits)
	p.Require(ok && offset >= 0 && offset <= maxOffset, errOffset)
	if inFields {
		p.Require(offset <= maxOffset/width, errOffset)
		offset *= width
	}
	return bitmap.Field{Offset: offset, Width: uint8(width), Signed: signed}
}

func bitfield(c *engine.Call) error {
	accesses, reach, err := parseAccesses(c, make([]access, 0, 8))
	if err != nil {
		return err
	}
	open := c.Read
	if reach > 0 {
		if c.Command().Flags&engine.Write == 0 {
			return errOnlyGet
		}
		open = c.Write
	}
	k, err := open(1, str.Type)
	if err != nil {
		return err
	}
	// The string grows even for a write that then fails.
	changed := reach > len(bitsOf(k))
	if changed {
		k.Ensure(str.Type)
		str.Range(&k.Record, reach-1, 1)
	}
	c.Reply.Array(len(accesses))
	for i := range accesses {
		changed = accesses[i].perform(k, &c.Reply) || changed
	}
	if changed {
		k.Changed(config.EventString, "setbit")
	}
	return nil
}

// perform makes the access, replies, and reports whether the field changed.
func (a *access) perform(k *engine.Key, reply *resp.Writer) bool {
	old := a.Get(bitsOf(k))
	value, shown, ok := old, old, true
	switch a.verb {
	case setField:
		value, ok = a.Fit(a.operand, a.overflow)
	case incrementField:
		value, ok = a.Add(old, a.operand, a.overflow)
		shown = value
	}
	if !ok {
		reply.Null()
		return false
	}
	if value != old {
		off, n := a.Span()
		a.Put(str.Range(&k.Record, off, n), value)
	}
	reply.Int(shown)
	return value != old
}
