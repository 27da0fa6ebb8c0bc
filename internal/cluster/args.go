package cluster

import (
	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/slots"
)

const errSlot = resp.Error("ERR Invalid or out of range slot")

// A slotParser reads a set of slots, which is not empty, from the arguments from an index on.
type slotParser func(c *engine.Call, from int) (layout.Ranges, error)

func takeSlot(p *engine.Parser) slots.Slot { return slots.Slot(p.IntOr(0, slots.Count-1, errSlot)) }

func parseSlots(c *engine.Call, from int) (layout.Ranges, error) {
	return parseSet(c.Parse(from), func(p *engine.Parser) layout.Range {
		slot := takeSlot(p)
		return layout.Range{First: slot, Last: slot}
	})
}

func parseRanges(c *engine.Call, from int) (layout.Ranges, error) {
	if n := len(c.Args) - from; n <= 0 || n%2 != 0 {
		return nil, engine.WrongArity(c.Command())
	}
	return parseSet(c.Parse(from), func(p *engine.Parser) layout.Range {
		r := layout.Range{First: takeSlot(p), Last: takeSlot(p)}
		if r.First > r.Last {
			p.Fail(resp.Errorf("start slot number %d is greater than end slot number %d", r.First, r.Last))
		}
		return r
	})
}

func parseSet(p engine.Parser, take func(*engine.Parser) layout.Range) (layout.Ranges, error) {
	var ranges []layout.Range
	var named [slots.Count]bool
	for p.More() {
		r := take(&p)
		for slot := r.First; slot <= r.Last && p.Err() == nil; slot++ {
			if named[slot] {
				p.Fail(resp.Errorf("Slot %d specified multiple times", slot))
			}
			named[slot] = true
		}
		ranges = append(ranges, r)
	}
	return layout.RangesOf(ranges...), p.Err()
}

func unknownNode(id []byte) error { return resp.Errorf("Unknown node %s", engine.Excerpt(id)) }
