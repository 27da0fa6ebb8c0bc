package vsets

import (
	"bytes"
	"math"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/dict"
	"github.com/sorrel-db/sorrel/internal/types/vset"
	"github.com/sorrel-db/sorrel/internal/vector"
)

func vrandmember(c *engine.Call) error {
	if len(c.Args) > 3 {
		return engine.WrongArity(c.Command())
	}
	if len(c.Args) == 3 {
		return sample(c)
	}
	k, err := c.Read(1, vset.Type)
	if err != nil || !k.Exists() {
		c.Reply.Null()
		return err
	}
	s := vset.Read(&k.Record)
	c.Reply.Bulk(s.Name(vector.ID(c.Rand().IntN(s.Len()))))
	return nil
}

func sample(c *engine.Call) error {
	p := c.Parse(2)
	count := max(p.IntOr(math.MinInt64, math.MaxInt64, resp.Error("ERR COUNT value is not an integer")), -math.MaxInt64)
	if p.Err() != nil || count == 0 {
		c.Reply.Array(0)
		return p.Err()
	}
	k, err := c.Read(1, vset.Type)
	if err != nil || !k.Exists() {
		c.Reply.Array(0)
		return err
	}
	s := vset.Read(&k.Record)
	n, start := dict.SampleLen(s.Len(), count), c.Reply.Len()
	if n > c.Config().ProtoMaxBulkLen/int64(len("$0\r\n\r\n")) {
		return engine.ErrHugeReply
	}
	c.Reply.Array(int(n))
	for i := range dict.Pick(c.Rand(), s.Len(), count) {
		c.Reply.Bulk(s.Name(vector.ID(i)))
		if err := c.CheckReply(start); err != nil {
			return err
		}
	}
	return nil
}

// bound is an end of a range of names: one of the marks [ ( - + and, after the first two, a name.
type bound struct {
	mark byte
	name []byte
}

func parseBound(p *engine.Parser, arg []byte, err error) bound {
	if len(arg) > 1 && (arg[0] == '[' || arg[0] == '(') || string(arg) == "-" || string(arg) == "+" {
		return bound{arg[0], arg[1:]}
	}
	p.Fail(err)
	return bound{}
}

func (b bound) excludes(name []byte) bool { return b.mark == '(' && bytes.Equal(name, b.name) }

func vrange(c *engine.Call) error {
	if len(c.Args) > 5 {
		return engine.WrongArity(c.Command())
	}
	p, count := c.Parse(4), int64(-1)
	if p.More() {
		count = p.IntOr(math.MinInt64, math.MaxInt64, resp.Error("ERR invalid COUNT value"))
	}
	start := parseBound(&p, c.Args[2], resp.Error("ERR invalid start range format"))
	end := parseBound(&p, c.Args[3], resp.Error("ERR invalid end range format"))
	p.Require(start.mark != '+' && end.mark != '-', resp.Error("ERR '-' can only be used as first argument, '+' only as second"))
	if err := p.Err(); err != nil {
		return err
	}
	k, err := c.Read(1, vset.Type)
	if err != nil || !k.Exists() {
		c.Reply.Array(0)
		return err
	}
	mark, n := c.Reply.Begin(), 0
	for name := range vset.Read(&k.Record).NamesFrom(start.name) {
		if int64(n) == count || end.excludes(name) || end.mark != '+' && bytes.Compare(name, end.name) > 0 {
			break
		}
		if !start.excludes(name) {
			c.Reply.Bulk(name)
			n++
		}
	}
	c.Reply.EndArray(mark, n)
	return nil
}
