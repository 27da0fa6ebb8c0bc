package sketches

import (
	"bytes"
	"cmp"
	"math"
	"slices"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/sketch"
)

const (
	digestError resp.Error = "ERR T-Digest: "
	errNoDigest            = digestError + "key does not exist"
	errOverflow            = digestError + "overflow detected"
	errKeyword             = digestError + "wrong keyword"
)

// DigestFamily returns the TDIGEST commands.
func DigestFamily() engine.Family {
	op := func(name string, arity int, flags engine.Flags, run func(*engine.Call, *engine.Key) error, syntax, summary string) engine.Command {
		return row("tdigest."+name, arity, flags, on(sketch.DigestType, errNoDigest, run), syntax, summary)
	}
	merge := row("tdigest.merge", -4, grows, digestMerge, "destination numkeys source [source ...] [COMPRESSION compression] [OVERRIDE]", "Merges t-digests into one.")
	merge.Keys = engine.CountedKeys(2, 1, engine.RO|engine.Access)
	const values, ranks = "key value [value ...]", "key rank [rank ...]"
	return family(sketch.DigestType, "tdigest", engine.CatTDigest, "2.4.0", merge,
		row("tdigest.create", -2, grows, digestCreate, "key [COMPRESSION compression]", "Creates a t-digest."),
		op("add", -3, grows, digestAdd, values, "Adds observations."),
		op("reset", 2, grows, digestReset, "key", "Forgets all observations."),
		op("min", 2, reads, extreme(false), "key", "Gives the smallest observation."),
		op("max", 2, reads, extreme(true), "key", "Gives the largest observation."),
		op("quantile", -3, reads, each(quantile), "key quantile [quantile ...]", "Estimates the values at quantiles."),
		op("cdf", -3, reads, each(cdf), values, "Estimates the shares of observations below values."),
		op("rank", -3, reads, each(rank(false)), values, "Estimates how many observations are below values."),
		op("revrank", -3, reads, each(rank(true)), values, "Estimates how many observations are above values."),
		op("byrank", -3, reads, each(byRank(false)), ranks, "Estimates the values at ranks."),
		op("byrevrank", -3, reads, each(byRank(true)), ranks, "Estimates the values at ranks from the top."),
		op("trimmed_mean", 4, reads, trimmedMean, "key low high", "Estimates the mean between two quantiles."),
		op("info", 2, reads, digestInfo, "key", "Describes a t-digest."),
	)
}

func compression(p *engine.Parser) uint64 {
	n := ranged(p, 1, math.MaxInt64, digestError+"error parsing compression parameter", digestError+"compression parameter needs to be a positive integer")
	atMost(p, string(digestError)+"compression", uint64(n), sketch.MaxCompression)
	return uint64(n)
}

func digestCreate(c *engine.Call) error {
	k, err := c.Write(1, sketch.DigestType)
	p, n := c.Parse(2), uint64(100)
	requireArity(c, &p, p.Left() == 0 || p.Left() == 2)
	if p.Require(!k.Exists(), either(err != nil, err, digestError+"key already exists")); p.More() {
		p.Require(p.Word("COMPRESSION"), errKeyword)
		n = compression(&p)
	}
	if p.Err() != nil {
		return p.Err()
	}
	k.Ensure(sketch.DigestType)
	sketch.StartDigest(&k.Record, n)
	return done(k)
}

func digestAdd(c *engine.Call, k *engine.Key) error {
	p, added, low, high := c.Parse(2), make([]sketch.Centroid, 0, 16), math.MaxFloat64, -math.MaxFloat64
	for p.More() {
		v := p.FloatOr(digestError + "error parsing val parameter")
		p.Require(!math.IsInf(v, 0), digestError+"val parameter needs to be a finite number")
		added, low, high = append(added, sketch.Centroid{Mean: v, Weight: 1}), min(low, v), max(high, v)
	}
	if p.Require(sketch.Head[sketch.Digest](&k.Record).Observations() < sketch.MaxWeight, errOverflow); p.Err() != nil {
		return p.Err()
	}
	sketch.DigestAdd(&k.Record, low, high, added...)
	return done(k)
}

// summarize returns a digest's summary in the call's scratch buffer.
func summarize(k *engine.Key) sketch.Summary {
	s := sketch.SummarizeIn(&k.Record, &k.Call().Scratch)
	if sketch.WantsMemo(&k.Record) {
		k.Annotate()
		sketch.Memorize(&k.Record, s)
	}
	return s
}

func digestReset(_ *engine.Call, k *engine.Key) error {
	n := sketch.Head[sketch.Digest](&k.Record).Compression
	sketch.SetDigest(&k.Record, sketch.Summary{Digest: sketch.Digest{Compression: n, Min: math.MaxFloat64, Max: -math.MaxFloat64}})
	return done(k)
}

func digestMerge(c *engine.Call) error {
	k, err := c.Write(1, sketch.DigestType)
	p, override, given, largest, weight := c.Parse(2), false, uint64(0), uint64(0), 0.0
	p.Require(err == nil, err)
	n := int(ranged(&p, 1, math.MaxInt64, digestError+"error parsing numkeys", digestError+"numkeys needs to be a positive integer"))
	requireArity(c, &p, n <= p.Left())
	for p.Take(n); p.More(); {
		if p.Option("COMPRESSION") {
			given = compression(&p)
		} else if override = p.Word("OVERRIDE"); !override {
			p.Fail(errKeyword)
		}
	}
	var sources []*engine.Key
	if k.Is(sketch.DigestType) && !override {
		d := sketch.Head[sketch.Digest](&k.Record)
		sources, given, weight = append(sources, k), cmp.Or(given, d.Compression), d.Observations()
	}
	for i := 0; i < n && p.Err() == nil; i++ {
		if from := c.Open(3+i, engine.ForReading); from.Is(sketch.DigestType) {
			d := sketch.Head[sketch.Digest](&from.Record)
			sources, largest, weight = append(sources, from), max(largest, d.Compression), weight+d.Observations()
		} else {
			p.Fail(either(from.Exists(), engine.ErrWrongType, errNoDigest))
		}
	}
	if p.Require(weight < sketch.MaxWeight, errOverflow); p.Err() != nil {
		return p.Err()
	}
	isOwn := func(from *engine.Key) bool { return bytes.Equal(from.Name, k.Name) }
	var own sketch.Summary // outlives the destination's old value
	if slices.ContainsFunc(sources, isOwn) {
		own = sketch.Summarize(&k.Record)
	}
	var deadline int64
	if k.Exists() {
		deadline = k.Deadline()
	}
	k.Put(sketch.DigestType, deadline, 0)
	sketch.StartDigest(&k.Record, cmp.Or(given, largest))
	for _, from := range sources {
		s := own
		if !isOwn(from) {
			// One at a time, and through a fresh handle, however often a key is named.
			from = c.OpenIn(c.DB(), from.Name, engine.Quietly)
			s = summarize(from)
			from.Close()
		}
		sketch.DigestAdd(&k.Record, s.Min, s.Max, s.Centroids...)
	}
	return done(k)
}

func estimate(c *engine.Call, s *sketch.Summary, f float64) {
	if s.Weight == 0 {
		c.Reply.Decimal([]byte("nan"))
	} else {
		c.Reply.Double(f)
	}
}

func extreme(largest bool) func(*engine.Call, *engine.Key) error {
	return func(c *engine.Call, k *engine.Key) error {
		d := sketch.Head[sketch.Digest](&k.Record)
		if s := (sketch.Summary{Digest: sketch.Digest{Weight: d.Observations()}}); largest {
			estimate(c, &s, d.Max)
		} else {
			estimate(c, &s, d.Min)
		}
		return nil
	}
}

// A question takes one argument and answers it.
type question func(*engine.Call, *engine.Parser, *sketch.Summary)

func each(ask question) func(*engine.Call, *engine.Key) error {
	return func(c *engine.Call, k *engine.Key) error {
		p, s := c.Parse(2), summarize(k)
		for c.Reply.Array(p.Left()); p.More(); {
			ask(c, &p, &s)
		}
		return p.Err()
	}
}

func quantile(c *engine.Call, p *engine.Parser, s *sketch.Summary) {
	q := p.FloatOr(digestError + "error parsing quantile")
	p.Require(q >= 0 && q <= 1, digestError+"quantile should be in [0,1]")
	estimate(c, s, s.ValueAt(q*s.Weight))
}

func cdf(c *engine.Call, p *engine.Parser, s *sketch.Summary) {
	if v := p.FloatOr(digestError + "error parsing cdf"); v > s.Max {
		estimate(c, s, 1)
	} else {
		estimate(c, s, s.RankOf(v)/s.Weight)
	}
}

func rank(reverse bool) question {
	return func(c *engine.Call, p *engine.Parser, s *sketch.Summary) {
		switch v := p.FloatOr(digestError + "error parsing value"); {
		case s.Weight == 0:
			c.Reply.Int(-2)
		case v < s.Min && !reverse || v > s.Max && reverse:
			c.Reply.Int(-1)
		case v < s.Min || v > s.Max:
			c.Reply.Int(int64(s.Weight))
		case reverse:
			c.Reply.Int(int64(s.Weight - math.Round(s.RankOf(v))))
		default:
			c.Reply.Int(int64(math.Ceil(s.RankOf(v) - 0.5)))
		}
	}
}

func byRank(reverse bool) question {
	return func(c *engine.Call, p *engine.Parser, s *sketch.Summary) {
		n, sign := float64(ranged(p, 0, math.MaxInt64, digestError+"error parsing rank", digestError+"rank needs to be non negative")), 1
		if reverse {
			n, sign = s.Weight-1-n, -1
		}
		if n < 0 || n >= s.Weight {
			estimate(c, s, math.Inf(sign))
		} else {
			estimate(c, s, s.ValueAt(n))
		}
	}
}

func trimmedMean(c *engine.Call, k *engine.Key) error {
	p, s := c.Parse(2), summarize(k)
	low, high := p.FloatOr(digestError+"error parsing low_cut_percentile"), p.FloatOr(digestError+"error parsing high_cut_percentile")
	p.Require(min(low, high) >= 0 && max(low, high) <= 1, digestError+"low_cut_percentile and high_cut_percentile should be in [0,1]")
	p.Require(low < high, digestError+"low_cut_percentile should be lower than high_cut_percentile")
	estimate(c, &s, s.TrimmedMean(low, high))
	return p.Err()
}

func digestInfo(c *engine.Call, k *engine.Key) error {
	d := sketch.Head[sketch.Digest](&k.Record)
	c.Reply.Map(9)
	field(c, "Compression", d.Compression)
	field(c, "Capacity", d.Capacity())
	field(c, "Merged nodes", d.Merged)
	field(c, "Unmerged nodes", d.Buffered)
	field(c, "Merged weight", uint64(d.Weight))
	field(c, "Unmerged weight", uint64(d.BufferedWeight))
	field(c, "Observations", uint64(d.Observations()))
	field(c, "Total compressions", d.Merges)
	field(c, "Memory usage", 80+16*d.Capacity())
	return nil
}
