package zsets

import (
	"math"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/set"
	"github.com/sorrel-db/sorrel/internal/types/zset"
)

const (
	errWeight        = resp.Error("ERR weight value is not a float")
	errNegativeLimit = resp.Error("ERR LIMIT can't be negative")
)

type operation uint8

const (
	union operation = iota
	intersection
	difference
)

// openInputs opens the keys that follow their number, which is at an index, and returns
// a parser of what is after them.
func openInputs(c *engine.Call, index int) ([]zset.Input, engine.Parser) {
	p := c.Parse(index)
	n := p.Int()
	if n < 1 {
		p.Fail(resp.Errorf("at least 1 input key is needed for '%s' command", c.Command().Name))
	}
	inputs := make([]zset.Input, len(p.Take(int(n))))
	for i := range inputs {
		k := c.Open(index+1+i, engine.ForReading)
		if k.Exists() && !k.Is(zset.Type) && !k.Is(set.Type) {
			p.Fail(engine.ErrWrongType)
			break
		}
		inputs[i] = zset.Input{Record: &k.Record, Weight: 1}
	}
	return inputs, p
}

func parseAggregate(p *engine.Parser) zset.Aggregate {
	for how, word := range [...]string{zset.Sum: "SUM", zset.Min: "MIN", zset.Max: "MAX", zset.Count: "COUNT"} {
		if p.Word(word) {
			return zset.Aggregate(how)
		}
	}
	p.Fail(engine.ErrSyntax)
	return zset.Sum
}

// compute parses the arguments and returns the result, in no particular order.
func (op operation) compute(c *engine.Call, stores bool) (pairs []zset.Pair, withScores bool, err error) {
	index, how := 1, zset.Sum
	if stores {
		index++
	}
	inputs, p := openInputs(c, index)
	for p.More() {
		switch {
		case op != difference && p.Left() > len(inputs) && p.Word("WEIGHTS"):
			for i := range inputs {
				inputs[i].Weight = p.FloatOr(errWeight)
			}
		case op != difference && p.Option("AGGREGATE"):
			how = parseAggregate(&p)
		case !stores && p.Word("WITHSCORES"):
			withScores = true
		default:
			p.Fail(engine.ErrSyntax)
		}
	}
	switch {
	case p.Err() != nil:
	case op == union:
		pairs = zset.Union(inputs, how)
	case op == intersection:
		pairs = zset.Intersection(inputs, how)
	default:
		pairs = zset.Difference(inputs)
	}
	return pairs, withScores, p.Err()
}

func replyWith(op operation) func(*engine.Call) error {
	return func(c *engine.Call) error {
		pairs, withScores, err := op.compute(c, false)
		if err != nil {
			return err
		}
		zset.Sort(pairs)
		l := layoutFor(c, withScores)
		l.begin(c, len(pairs))
		for _, pair := range pairs {
			l.write(c, pair.Member, pair.Score)
		}
		return nil
	}
}

func storeFrom(op operation) func(*engine.Call) error {
	return func(c *engine.Call) error {
		pairs, _, err := op.compute(c, true)
		if err == nil {
			Store(c, 1, pairs, c.Command().Name)
		}
		return err
	}
}

func zintercard(c *engine.Call) error {
	inputs, p := openInputs(c, 1)
	var limit int64
	for p.Option("LIMIT") {
		limit = p.IntOr(0, math.MaxInt64, errNegativeLimit)
	}
	if err := p.End(); err != nil {
		return err
	}
	c.Reply.Int(zset.IntersectionLen(inputs, limit))
	return nil
}
