package arrays

import (
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/array"
)

// maxRange bounds a reply that has an item for each index, in use or not.
const maxRange = 1_000_000

func distance(a, b uint64) uint64 { return max(a, b) - min(a, b) }

func argetrange(c *engine.Call) error {
	p := c.Parse(2)
	from, to := takeIndex(&p), takeIndex(&p)
	r, err := read(c, p.Err())
	if err != nil {
		return err
	}
	if distance(from, to) >= maxRange {
		return resp.Errorf("range exceeds maximum of %d items", maxRange)
	}
	c.Reply.Array(int(distance(from, to)) + 1)
	replyRange(&c.Reply, r, from, to)
	return nil
}

// replyRange writes an element or a null for each index from one to another.
func replyRange(w *resp.Writer, r *record.Record, from, to uint64) {
	var written uint64
	for index, value := range array.Range(r, from, to) {
		for ; written < distance(from, index); written++ {
			w.Null()
		}
		w.Bulk(value)
		written++
	}
	for ; written <= distance(from, to); written++ {
		w.Null()
	}
}

func arscan(c *engine.Call) error {
	p := c.Parse(2)
	from, to := takeIndex(&p), takeIndex(&p)
	s := search{limit: noLimit, withValues: true, all: true}
	if p.Left() == 2 {
		p.Require(p.Word("LIMIT"), engine.ErrSyntax)
		s.limit = takeLimit(&p)
	} else if p.More() {
		p.Fail(engine.WrongArity(c.Command()))
	}
	r, err := read(c, p.Err())
	if err != nil {
		return err
	}
	s.reply(c, r, from, to)
	return nil
}
