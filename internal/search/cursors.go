package search

import (
	"math"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/search/aggregate"
)

func (r *request) cursorLimits() aggregate.CursorLimits {
	cfg := &r.call.Config().Search
	return aggregate.CursorLimits{PerIndex: cfg.CursorLimit, IdleMs: cfg.CursorMaxIdleMs}
}

// cursorNamed reads the index and the number of a cursor.
func (f *family) cursorNamed(c *engine.Call, p *engine.Parser) (*searchIndex, int64) {
	var r request
	if err := f.begin(&r, c, p.Bytes()); err != nil {
		p.Fail(err)
		return nil, 0
	}
	return r.index, p.IntOr(0, math.MaxInt64, resp.Error("Bad cursor ID"))
}

func (f *family) readCursor(c *engine.Call) error {
	p, count := c.Parse(2), 0
	owner, id := f.cursorNamed(c, &p)
	if p.Option("COUNT") {
		count = int(p.IntOr(0, math.MaxInt32, resp.Error("Bad value for COUNT")))
	}
	if err := p.End(); err != nil {
		return err
	}
	return f.cursors.Read(c, owner, id, count)
}

func (f *family) deleteCursor(c *engine.Call) error {
	p := c.Parse(2)
	owner, id := f.cursorNamed(c, &p)
	if p.Err() != nil {
		return p.Err()
	}
	c.Reply.OK()
	return f.cursors.Delete(c, owner, id)
}

func (f *family) expireCursors(c *engine.Call) error {
	c.Reply.Count(f.closeStaleCursors())
	return nil
}

// closeStaleCursors closes those that are idle or have lost their index, and returns their number.
func (f *family) closeStaleCursors() int {
	return f.cursors.Expire(f.engine, func(x *searchIndex) bool {
		_, found := f.catalog.Load().databaseOf(x)
		return !found
	})
}
