package cluster

import (
	"cmp"
	"slices"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/slots"
)

const (
	errMetric = resp.Error("ERR Unrecognized sort metric for ORDERBY.")
	errLimit  = resp.Error("ERR Limit has to lie in between 1 and 16384 (maximum number of slots).")
	errTwice  = resp.Error("ERR Multiple filters of the same type are disallowed.")

	// sampledKeys are about how many of a slot's keys are measured for its memory.
	sampledKeys = 32
)

// A metric is one of a slot's figures.
type metric struct {
	name string
	// needs is the word of cluster-slot-stats-enabled that turns it on, if it needs one.
	needs string
	of    func(c *engine.Call, slot slots.Slot) int64
}

func enabledMetrics(settings *config.Cluster) []metric {
	return slices.DeleteFunc([]metric{
		{"key-count", "", (*engine.Call).SlotKeys},
		{"memory-bytes", "mem", slotMemory},
		{"cpu-usec", "cpu", func(c *engine.Call, slot slots.Slot) int64 { return c.Engine().SlotCost(slot).Time.Microseconds() }},
		{"network-bytes-in", "net", func(c *engine.Call, slot slots.Slot) int64 { return c.Engine().SlotCost(slot).BytesIn }},
		{"network-bytes-out", "net", func(c *engine.Call, slot slots.Slot) int64 { return c.Engine().SlotCost(slot).BytesOut }},
	}, func(m metric) bool { return m.needs != "" && !settings.Counts(m.needs) })
}

// slotMemory is exact for a small slot, and otherwise an estimate from some of its keys.
func slotMemory(c *engine.Call, slot slots.Slot) int64 {
	var keys, bytes int64
	c.ScanSlot(slot, 0, sampledKeys, func(r *record.Record, typ *record.Type) {
		keys, bytes = keys+1, bytes+int64(typ.Estimate(r, record.UsualSamples))
	})
	return int64(float64(bytes) * float64(c.SlotKeys(slot)) / float64(max(keys, 1)))
}

// slotQuery says which slots CLUSTER SLOT-STATS reports, in which order.
type slotQuery struct {
	first, last slots.Slot
	orderBy     *metric
	ascending   bool
	limit       int
}

func parseSlotQuery(c *engine.Call, metrics []metric) (slotQuery, error) {
	q, p := slotQuery{last: slots.Count - 1, limit: slots.Count}, c.Parse(2)
	switch {
	case len(c.Args) == 5 && p.Word("SLOTSRANGE"):
		if q.first, q.last = takeSlot(&p), takeSlot(&p); q.first > q.last {
			p.Fail(resp.Errorf("Start slot number %d is greater than end slot number %d", q.first, q.last))
		}
	case p.Word("ORDERBY"):
		i := slices.IndexFunc(metrics, func(m metric) bool { return p.Word(m.name) })
		if i < 0 {
			return q, errMetric
		}
		q.orderBy = &metrics[i]
		q.parseOrder(&p)
	default:
		p.Fail(c.SubcommandSyntax())
	}
	return q, p.Err()
}

func (q *slotQuery) parseOrder(p *engine.Parser) {
	for limits, directions := 0, 0; p.More(); p.Require(max(limits, directions) <= 1, errTwice) {
		switch {
		case p.Option("LIMIT"):
			q.limit, limits = int(p.IntOr(1, slots.Count, errLimit)), limits+1
		case p.Word("ASC"):
			q.ascending, directions = true, directions+1
		case p.Word("DESC"):
			directions++
		default:
			p.Fail(engine.ErrSyntax)
		}
	}
}

func (q *slotQuery) choose(c *engine.Call) (chosen []slots.Slot) {
	routes, rank := c.Engine().Routes(), new([slots.Count]int64)
	for slot := q.first; slot <= q.last; slot++ {
		if !routes.Owns(slot) {
			continue
		}
		if chosen = append(chosen, slot); q.orderBy != nil {
			rank[slot] = q.orderBy.of(c, slot)
			c.LetGo()
		}
	}
	slices.SortStableFunc(chosen, func(a, b slots.Slot) int {
		if q.ascending {
			return cmp.Compare(rank[a], rank[b])
		}
		return cmp.Compare(rank[b], rank[a])
	})
	return chosen[:min(len(chosen), q.limit)]
}

func slotStats(c *engine.Call) error {
	metrics := enabledMetrics(&c.Config().Cluster)
	q, err := parseSlotQuery(c, metrics)
	if err != nil {
		return err
	}
	chosen := q.choose(c)
	c.Reply.Array(len(chosen))
	for _, slot := range chosen {
		c.Reply.Array(2)
		c.Reply.Int(int64(slot))
		c.Reply.Map(len(metrics))
		for _, m := range metrics {
			c.Reply.BulkString(m.name)
			c.Reply.Int(m.of(c, slot))
		}
		c.LetGo()
	}
	return nil
}
