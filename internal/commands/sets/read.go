package sets

import (
	"math"

	"github.com/sorrel-db/sorrel/internal/commands/scan"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/types/dict"
	"github.com/sorrel-db/sorrel/internal/types/set"
)

// read opens the key at an index for reading. One that does not exist is an empty set.
func read(c *engine.Call, index int) (set.Set, error) {
	k, err := c.Read(index, set.Type)
	return set.Of(&k.Record), err
}

func scard(c *engine.Call) error {
	s, err := read(c, 1)
	if err != nil {
		return err
	}
	c.Reply.Count(s.Len())
	return nil
}

func sismember(c *engine.Call) error {
	s, err := read(c, 1)
	if err != nil {
		return err
	}
	c.Reply.Flag(s.Has(c.Args[2]))
	return nil
}

func smismember(c *engine.Call) error {
	s, err := read(c, 1)
	if err != nil {
		return err
	}
	c.Reply.Array(len(c.Args) - 2)
	for member := range s.Ahead(c.Args[2:]) {
		c.Reply.Flag(s.Has(member))
	}
	return nil
}

func smembers(c *engine.Call) error {
	s, err := read(c, 1)
	if err != nil {
		return err
	}
	replyMembers(c, s)
	return nil
}

func replyMembers(c *engine.Call, s set.Set) {
	c.Reply.Set(s.Len())
	for member := range s.Each {
		c.Reply.Bulk(member)
	}
}

func srandmember(c *engine.Call) error {
	if len(c.Args) > 2 {
		return sample(c)
	}
	switch s, err := read(c, 1); {
	case err != nil:
		return err
	case s.Len() == 0:
		c.Reply.Null()
	default:
		c.Scratch = s.Random(c.Rand(), c.Scratch[:0])
		c.Reply.Bulk(c.Scratch)
	}
	return nil
}

func sample(c *engine.Call) error {
	p := c.Parse(2)
	p.Require(p.Left() == 1, engine.ErrSyntax)
	count := p.IntBetween(-math.MaxInt64, math.MaxInt64)
	if err := p.Err(); err != nil {
		return err
	}
	s, err := read(c, 1)
	if err != nil {
		return err
	}
	n, start := dict.SampleLen(s.Len(), count), c.Reply.Len()
	if n > c.Config().ProtoMaxBulkLen/int64(len("$0\r\n\r\n")) {
		return engine.ErrHugeReply
	}
	c.Reply.Array(int(n))
	s.Sample(c.Rand(), count, func(member []byte) bool {
		c.Reply.Bulk(member)
		err = c.CheckReply(start)
		return err == nil
	})
	return err
}

func sscan(c *engine.Call) error {
	cursor, err := scan.Cursor(c.Args[2])
	if err != nil {
		return err
	}
	s, err := read(c, 1)
	if err != nil {
		return err
	}
	var o scan.Options
	if s.Len() > 0 {
		if o, err = scan.Parse(c, 3, scan.None); err != nil {
			return err
		}
	}
	mark, n := scan.Begin(c), 0
	cursor = s.Scan(cursor, o.Count, func(member []byte) {
		if o.Matches(member) {
			c.Reply.Bulk(member)
			n++
		}
	})
	scan.End(c, mark, n, cursor)
	return nil
}
