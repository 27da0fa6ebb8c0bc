package hashes

import (
	"math"

	"github.com/sorrel-db/sorrel/internal/commands/scan"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/dict"
	"github.com/sorrel-db/sorrel/internal/types/hash"
)

const errOutOfRange = resp.Error("ERR value is out of range")

// read opens the command's hash, which is empty if the key is missing.
func read(c *engine.Call) (hash.Hash, error) {
	k, err := c.Read(1, hash.Type)
	return hash.Of(&k.Record), err
}

// readField looks up the field that follows the key.
func readField(c *engine.Call, s *hash.Slot) error {
	h, err := read(c)
	if err == nil {
		h.Find(c.Args[2], s)
	}
	return err
}

func replyValue(c *engine.Call, s *hash.Slot) {
	if s.Found {
		c.Reply.Bulk(s.Value)
	} else {
		c.Reply.Null()
	}
}

func hget(c *engine.Call) error {
	var s hash.Slot
	err := readField(c, &s)
	replyValue(c, &s)
	return err
}

func hexists(c *engine.Call) error {
	var s hash.Slot
	err := readField(c, &s)
	c.Reply.Flag(s.Found)
	return err
}

func hstrlen(c *engine.Call) error {
	var s hash.Slot
	err := readField(c, &s)
	c.Reply.Count(len(s.Value))
	return err
}

func hmget(c *engine.Call) error {
	h, err := read(c)
	if err != nil {
		return err
	}
	return replyValues(c, h, c.Args[2:])
}

// replyValues answers with the values of fields. A client can name a long one many
// times, so the reply is checked as it grows.
func replyValues(c *engine.Call, h hash.Hash, names [][]byte) error {
	var s hash.Slot
	start := c.Reply.Len()
	c.Reply.Array(len(names))
	for _, name := range names {
		if err := c.CheckReply(start); err != nil {
			return err
		}
		h.Find(name, &s)
		replyValue(c, &s)
	}
	return nil
}

func hlen(c *engine.Call) error {
	h, err := read(c)
	if err == nil {
		c.Reply.Count(h.Len())
	}
	return err
}

func hgetall(c *engine.Call) error { return list(c, true, true) }
func hkeys(c *engine.Call) error   { return list(c, true, false) }
func hvals(c *engine.Call) error   { return list(c, false, true) }

func list(c *engine.Call, names, values bool) error {
	h, err := read(c)
	if err != nil {
		return err
	}
	if names && values {
		c.Reply.Map(h.Len())
	} else {
		c.Reply.Array(h.Len())
	}
	for f := range h.All() {
		if names {
			c.Reply.Bulk(f.Key)
		}
		if values {
			c.Reply.Bulk(f.Value)
		}
	}
	return nil
}

func hrandfield(c *engine.Call) error {
	p := c.Parse(2)
	counted, count := p.More(), int64(1)
	if counted {
		count = p.IntBetween(-math.MaxInt64, math.MaxInt64)
	}
	withValues := p.Word("WITHVALUES")
	if err := p.End(); err != nil {
		return err
	}
	if withValues && max(count, -count) > math.MaxInt64/2 {
		return errOutOfRange
	}
	h, err := read(c)
	if err != nil {
		return err
	}
	start, n := c.Reply.Len(), int(dict.SampleLen(h.Len(), count))
	switch {
	case withValues && !c.Reply.RESP3:
		c.Reply.Array(2 * n)
	case counted:
		c.Reply.Array(n)
	case n == 0:
		c.Reply.Null()
	}
	for f := range h.Sample(c.Rand(), count) {
		if err := c.CheckReply(start); err != nil && count < 0 {
			return err
		}
		if withValues && c.Reply.RESP3 {
			c.Reply.Array(2)
		}
		if c.Reply.Bulk(f.Key); withValues {
			c.Reply.Bulk(f.Value)
		}
	}
	return nil
}

func hscan(c *engine.Call) error {
	cursor, err := scan.Cursor(c.Args[2])
	if err != nil {
		return err
	}
	h, err := read(c)
	if err != nil {
		return err
	}
	o, err := scan.Parse(c, 3, scan.NoValues)
	if err != nil && h.Len() > 0 { // Redis does not read the options for a missing key
		return err
	}
	mark, n := scan.Begin(c), 0
	next := h.Scan(cursor, o.Count, func(f hash.Field) {
		if !o.Matches(f.Key) {
			return
		}
		c.Reply.Bulk(f.Key)
		if n++; !o.NoValues {
			c.Reply.Bulk(f.Value)
			n++
		}
	})
	scan.End(c, mark, n, next)
	return nil
}
