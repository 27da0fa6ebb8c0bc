package sketches

import (
	"math"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/radix"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/sketch"
)

// TopKFamily returns the TOPK commands.
func TopKFamily() engine.Family {
	t, missing := sketch.TopKType, resp.Error("TopK: key does not exist")
	return family(t, "topk", engine.CatTopK, "2.0.0",
		row("topk.reserve", -3, grows, topReserve, "key topk [width depth decay]", "Creates a Top-K sketch."),
		row("topk.add", -3, grows, on(t, missing, topAdd(1)), "key item [item ...]", "Counts items once each."),
		row("topk.incrby", -4, grows, on(t, missing, topAdd(2)), "key item increment [item increment ...]", "Adds to the counts of items."),
		row("topk.query", -3, reads, on(t, missing, topQuery), "key item [item ...]", "Says for each item whether it is among the leaders."),
		row("topk.count", -3, reads, on(t, missing, topCount), "key item [item ...]", "Estimates the counts of items."),
		row("topk.list", -2, reads, on(t, missing, topList), "key [WITHCOUNT]", "Lists the leaders, most frequent first."),
		row("topk.info", 2, reads, on(t, missing, topInfo), "key", "Describes a Top-K sketch."),
	)
}

func topReserve(c *engine.Call) error {
	const errDecay = resp.Error("TopK: invalid decay value. must be '<= 1' & '> 0'")
	k, p, t := c.Open(1, engine.ForWriting), c.Parse(2), sketch.TopK{Width: 8, Depth: 7, Decay: 0.9}
	requireArity(c, &p, p.Left() == 1 || p.Left() == 4)
	p.Require(!k.Exists(), resp.Error("TopK: key already exists"))
	if t.K = uint64(p.IntOr(1, math.MaxUint32, resp.Error("TopK: invalid k"))); p.More() {
		t.Width = uint64(p.IntOr(1, math.MaxUint32, resp.Error("TopK: invalid width")))
		t.Depth = uint64(p.IntOr(1, math.MaxUint32, resp.Error("TopK: invalid depth")))
		t.Decay = p.FloatOr(errDecay)
		p.Require(t.Decay > 0 && t.Decay <= 1, errDecay)
	}
	atMost(&p, "TopK: k", t.K, sketch.MaxLeaders)
	atMost(&p, "TopK: depth", t.Depth, sketch.MaxDepth)
	size, ok := t.Bytes()
	if p.Require(ok && c.Affords(int64(size+72*t.K)), errMemory); p.Err() != nil {
		return p.Err()
	}
	k.Ensure(sketch.TopKType)
	sketch.Start(&k.Record, t)
	sketch.AddPart(&k.Record, sketch.Array{}, size)
	sketch.AddLeaders(&k.Record)
	return done(k)
}

func topAdd(step int) func(*engine.Call, *engine.Key) error {
	return func(c *engine.Call, k *engine.Key) error {
		p := c.Parse(2)
		for requireArity(c, &p, p.Left()%step == 0); step == 2 && p.More(); {
			p.Bytes()
			p.IntOr(0, 100_000, resp.Error("TopK: increment must be an integer from 0 to 100,000"))
		}
		if p.Err() != nil {
			return p.Err()
		}
		p = c.Parse(2)
		for c.Reply.Array(p.Left() / step); p.More(); {
			item, n := p.Bytes(), int64(1)
			if step == 2 {
				n = p.Int()
			}
			if expelled := sketch.TopKAdd(&k.Record, item, uint32(n)); expelled != nil {
				c.Reply.Bulk(expelled)
			} else {
				c.Reply.Null()
			}
		}
		changed(k)
		return nil
	}
}

func topQuery(c *engine.Call, k *engine.Key) error {
	c.Reply.Array(len(c.Args) - 2)
	for _, item := range c.Args[2:] {
		c.Reply.Bool(sketch.TopKHas(&k.Record, item))
	}
	return nil
}

func topCount(c *engine.Call, k *engine.Key) error {
	c.Reply.Array(len(c.Args) - 2)
	for _, item := range c.Args[2:] {
		c.Reply.Int(int64(sketch.TopKCount(&k.Record, item)))
	}
	return nil
}

func topList(c *engine.Call, k *engine.Key) error {
	leaders := make([]radix.Item, 0, 32)
	for place := range int(sketch.Head[sketch.TopK](&k.Record).K) {
		if l := sketch.LeaderAt(&k.Record, uint32(place+1)); l.Count > 0 {
			leaders = append(leaders, radix.Item{Key: uint64(^l.Count), Index: place + 1})
		}
	}
	radix.SortItems(leaders, func(i, j int) int { return i - j })
	p := c.Parse(2)
	requireArity(c, &p, p.Left() < 2)
	p.Require(!p.More() || p.Word("WITHCOUNT"), resp.Error("WITHCOUNT keyword expected"))
	c.Reply.Array(len(leaders) * (len(c.Args) - 1))
	for _, it := range leaders {
		l := sketch.LeaderAt(&k.Record, uint32(it.Index))
		c.Scratch = l.Append(c.Scratch[:0], &k.Record)
		if c.Reply.Bulk(c.Scratch); len(c.Args) > 2 {
			c.Reply.Int(int64(l.Count))
		}
	}
	return p.Err()
}

func topInfo(c *engine.Call, k *engine.Key) error {
	t := sketch.Head[sketch.TopK](&k.Record)
	c.Reply.Map(4)
	field(c, "k", t.K)
	field(c, "width", t.Width)
	field(c, "depth", t.Depth)
	c.Reply.Status("decay")
	c.Reply.Double(t.Decay)
	return nil
}
