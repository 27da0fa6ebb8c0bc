package sketches

import (
	"math"
	"slices"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/sketch"
)

const errNoCMS = resp.Error("CMS: key does not exist")

// CMSFamily returns the CMS commands.
func CMSFamily() engine.Family {
	t := sketch.CMSType
	merge := row("cms.merge", -4, grows, on(t, errNoCMS, cmsMerge), "destination numkeys source [source ...] [WEIGHTS weight [weight ...]]", "Stores the weighted sum of count-min sketches.")
	merge.Keys = engine.CountedKeys(2, 1, engine.RO|engine.Access)
	return family(t, "cms", engine.CatCMS, "2.0.0", merge,
		row("cms.initbydim", 4, grows, cmsInit(byDimensions), "key width depth", "Creates a count-min sketch of a size."),
		row("cms.initbyprob", 4, grows, cmsInit(byAccuracy), "key error probability", "Creates a count-min sketch of an accuracy."),
		prefetching(row("cms.incrby", -4, grows, on(t, errNoCMS, cmsIncrement), "key item increment [item increment ...]", "Adds to the counts of items.")),
		prefetching(row("cms.query", -3, reads, on(t, errNoCMS, cmsQuery), "key item [item ...]", "Estimates the counts of items.")),
		row("cms.info", 2, reads, on(t, errNoCMS, cmsInfo), "key", "Describes a count-min sketch."),
	)
}

func fraction(p *engine.Parser, err error) float64 {
	f := p.FloatOr(err)
	p.Require(f > 0 && f < 1, err)
	return f
}

func byDimensions(p *engine.Parser) sketch.CMS {
	width := p.IntOr(1, math.MaxInt64, resp.Error("CMS: invalid width"))
	return sketch.CMS{Width: uint64(width), Depth: uint64(p.IntOr(1, math.MaxInt64, resp.Error("CMS: invalid depth")))}
}

func byAccuracy(p *engine.Parser) sketch.CMS {
	width := min(math.Ceil(2/fraction(p, resp.Error("CMS: invalid overestimation value"))), 1<<53)
	return sketch.CMS{Width: uint64(width), Depth: uint64(math.Ceil(-math.Log2(fraction(p, resp.Error("CMS: invalid prob value")))))}
}

func cmsInit(shape func(*engine.Parser) sketch.CMS) func(*engine.Call) error {
	return func(c *engine.Call) error {
		k, p := c.Open(1, engine.ForWriting), c.Parse(2)
		p.Require(!k.Exists(), resp.Error("CMS: key already exists"))
		head := shape(&p)
		atMost(&p, "CMS: depth", head.Depth, sketch.MaxDepth)
		size, ok := head.Bytes()
		if p.Require(ok && c.Affords(int64(size)), errMemory); p.Err() != nil {
			return p.Err()
		}
		k.Ensure(sketch.CMSType)
		sketch.Start(&k.Record, head)
		sketch.AddPart(&k.Record, sketch.Array{}, size)
		return done(k)
	}
}

func cmsIncrement(c *engine.Call, k *engine.Key) error {
	p := c.Parse(2)
	for requireArity(c, &p, p.Left()%2 == 0); p.More(); {
		p.Bytes()
		ranged(&p, 0, math.MaxInt64, resp.Error("CMS: Cannot parse number"), resp.Error("CMS: Number cannot be negative"))
	}
	if p.Err() != nil {
		return p.Err()
	}
	p = c.Parse(2)
	for c.Reply.Array(p.Left() / 2); p.More(); {
		if n := sketch.CMSAdd(&k.Record, p.Bytes(), uint64(p.Int())); n == math.MaxUint32 {
			c.Reply.Error("CMS: INCRBY overflow")
		} else {
			c.Reply.Int(int64(n))
		}
	}
	changed(k)
	return nil
}

func cmsQuery(c *engine.Call, k *engine.Key) error {
	c.Reply.Array(len(c.Args) - 2)
	for _, item := range c.Args[2:] {
		c.Reply.Int(int64(sketch.CMSAdd(&k.Record, item, 0)))
	}
	return nil
}

func cmsInfo(c *engine.Call, k *engine.Key) error {
	h := sketch.Head[sketch.CMS](&k.Record)
	c.Reply.Map(3)
	field(c, "width", h.Width)
	field(c, "depth", h.Depth)
	field(c, "count", h.Count)
	return nil
}

func cmsMerge(c *engine.Call, k *engine.Key) error {
	const errKeys = resp.Error("CMS: wrong number of keys")
	p := c.Parse(2)
	n := int(ranged(&p, 1, math.MaxInt64, resp.Error("CMS: invalid numkeys"), resp.Error("CMS: Number of keys must be positive")))
	p.Require(n <= p.Left(), errKeys)
	if p.Take(n); p.More() {
		p.Require(p.Word("WEIGHTS"), errKeys)
		p.Require(p.Left() == n, errKeys+"/weights")
	}
	if p.Err() != nil {
		return p.Err()
	}
	sources, weights := make([]*record.Record, n), slices.Repeat([]int64{1}, n)
	for i := range n {
		if p.More() {
			weights[i] = p.IntOr(math.MinInt64, math.MaxInt64, resp.Error("CMS: invalid weight value"))
		}
		s := c.Open(3+i, engine.ForReading)
		if p.Require(s.Is(sketch.CMSType), either(s.Exists(), engine.ErrWrongType, errNoCMS)); p.Err() != nil {
			return p.Err()
		}
		if a, b := sketch.Head[sketch.CMS](&s.Record), sketch.Head[sketch.CMS](&k.Record); a.Width != b.Width || a.Depth != b.Depth {
			return resp.Error("CMS: width/depth is not equal")
		}
		sources[i] = &s.Record
	}
	if !sketch.CMSMerge(&k.Record, sources, weights) {
		return resp.Error("CMS: MERGE overflow")
	}
	return done(k)
}
