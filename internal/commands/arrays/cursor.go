package arrays

import (
	"math"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/array"
)

const (
	errInsertOverflow = resp.Error("ERR insert index overflow")
	errSize           = resp.Error("ERR invalid size")
	errSizeNotAbove0  = resp.Error("ERR size must be positive")
	errCount          = resp.Error("ERR invalid COUNT")
)

func arinsert(c *engine.Call) error {
	k, err := c.Write(1, array.Type)
	if err != nil {
		return err
	}
	// The cursor of a new array is 0, so this cannot leave an empty one behind.
	k.Ensure(array.Type)
	first, values := array.Next(&k.Record), c.Args[2:]
	if !fit(first, len(values)) {
		return errInsertOverflow
	}
	store(k, first, values)
	next := first + uint64(len(values))
	array.Seek(&k.Record, next)
	k.Changed(config.EventArray, "arinsert")
	c.Reply.Uint(next - 1)
	return nil
}

func arring(c *engine.Call) error {
	p := c.Parse(2)
	size := p.IntOr(math.MinInt64, math.MaxInt64, errSize)
	p.Require(size > 0, errSizeNotAbove0)
	k, err := write(c, p.Err())
	if err != nil {
		return err
	}
	k.Ensure(array.Type)
	c.Reply.Uint(array.Ring(&k.Record, uint64(size), c.Args[3:], limits(c)))
	k.Changed(config.EventArray, "arring")
	return nil
}

func arnext(c *engine.Call) error {
	r, err := read(c, nil)
	if err != nil {
		return err
	}
	if next := array.Next(r); next <= array.MaxIndex {
		c.Reply.Uint(next)
	} else {
		c.Reply.Null()
	}
	return nil
}

func arseek(c *engine.Call) error {
	next, ok := parseUnsigned(c.Args[2])
	if !ok {
		return errIndex
	}
	k, err := c.Write(1, array.Type)
	if err != nil {
		return err
	}
	if k.Exists() {
		array.Seek(&k.Record, next)
		k.Changed(config.EventArray, "arseek")
	}
	c.Reply.Flag(k.Exists())
	return nil
}

func arlastitems(c *engine.Call) error {
	p := c.Parse(2)
	count := p.IntOr(math.MinInt64, math.MaxInt64, errCount)
	if count <= 0 {
		c.Reply.Array(0)
		return p.Err()
	}
	if p.Left() > 1 {
		return engine.WrongArity(c.Command())
	}
	newestFirst := p.Word("REV")
	r, err := read(c, p.End())
	if err != nil {
		return err
	}
	count = min(count, int64(array.Count(r)))
	spans := array.Recent(r, uint64(count))
	if newestFirst {
		spans[0], spans[1] = spans[1], spans[0]
	}
	c.Reply.Array(int(count))
	for _, s := range spans {
		switch {
		case s.Len == 0:
		case newestFirst:
			replyRange(&c.Reply, r, s.Last(), s.First)
		default:
			replyRange(&c.Reply, r, s.First, s.Last())
		}
	}
	return nil
}
