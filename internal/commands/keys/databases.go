package keys

import (
	"math"

	"github.com/sorrel-db/sorrel/internal/commands/scan"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/glob"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/resp"
)

const (
	errFirstDB  = resp.Error("ERR invalid first DB index")
	errSecondDB = resp.Error("ERR invalid second DB index")
)

func scanKeys(c *engine.Call) error {
	cursor, err := scan.Cursor(c.Args[1])
	if err != nil {
		return err
	}
	o, err := scan.Parse(c, 2, scan.Type)
	if err != nil {
		return err
	}
	mark, n := scan.Begin(c), 0
	cursor = c.Scan(cursor, o.Count, func(r *record.Record, typ *record.Type) {
		if (o.Type == nil || engine.Is(o.Type, typ.Name)) && o.Matches(r.Key()) {
			c.Reply.Bulk(r.Key())
			n++
		}
	})
	scan.End(c, mark, n, cursor)
	return nil
}

func listKeys(c *engine.Call) error {
	c.LockAll()
	mark, n := c.Reply.Begin(), 0
	c.Scan(0, math.MaxInt, func(r *record.Record, _ *record.Type) {
		if glob.Match(c.Args[1], r.Key()) {
			c.Reply.Bulk(r.Key())
			n++
		}
	})
	c.Reply.EndArray(mark, n)
	return nil
}

func randomkey(c *engine.Call) error {
	if k := c.RandomKey(); k != nil {
		c.Reply.Bulk(k.Name)
	} else {
		c.Reply.Null()
	}
	return nil
}

func dbsize(c *engine.Call) error {
	c.Reply.Int(c.VisibleKeys())
	return nil
}

func flushdb(c *engine.Call) error {
	return flush(c, func(wait bool) { c.Flush(c.DB(), wait) })
}

func flushall(c *engine.Call) error { return flush(c, c.FlushAll) }

func flush(c *engine.Call, empty func(wait bool)) error {
	p := c.Parse(1)
	wait := p.Word("SYNC") || !p.Word("ASYNC")
	if err := p.End(); err != nil {
		return err
	}
	empty(wait)
	c.Reply.OK()
	return nil
}

func swapdb(c *engine.Call) error {
	if err := c.Standalone("SWAPDB"); err != nil {
		return err
	}
	p := c.Parse(1)
	a, b := int(p.IntOr(math.MinInt32, math.MaxInt32, errFirstDB)), int(p.IntOr(math.MinInt32, math.MaxInt32, errSecondDB))
	if p.Require(min(a, b) >= 0 && max(a, b) < c.Databases(), engine.ErrDBIndex); p.Err() != nil {
		return p.Err()
	}
	c.Swap(a, b)
	c.Reply.OK()
	return nil
}
