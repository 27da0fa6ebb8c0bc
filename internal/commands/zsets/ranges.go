package zsets

import (
	"math"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/zset"
)

const (
	errLimitByRank  = resp.Error("ERR syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX")
	errScoresByName = resp.Error("ERR syntax error, WITHSCORES not supported in combination with BYLEX")
)

// query is what a command of the ZRANGE kind asks for.
type query struct {
	by    measure
	order order
	// open lets options choose the measure and order, which the older commands fix.
	open       bool
	stores     bool
	withScores bool

	offset, count int64
}

func (q *query) parseOptions(p engine.Parser) error {
	q.count = -1
	for p.More() {
		switch {
		case !q.stores && p.Word("WITHSCORES"):
			q.withScores = true
		case p.Left() > 2 && p.Word("LIMIT"):
			q.offset, q.count = p.Int(), p.Int()
		case q.open && q.order == lowestFirst && p.Word("REV"):
			q.order = highestFirst
		case q.open && q.by == byRank && p.Word("BYSCORE"):
			q.by = byScore
		case q.open && q.by == byRank && p.Word("BYLEX"):
			q.by = byName
		default:
			p.Fail(engine.ErrSyntax)
		}
	}
	p.Require(q.by != byRank || q.count == -1, errLimitByRank)
	p.Require(q.by != byName || !q.withScores, errScoresByName)
	return p.Err()
}

// run reads the arguments from the key at an index on, and finds the members.
func (q *query) run(c *engine.Call, index int) (*engine.Key, zset.Span, error) {
	if err := q.parseOptions(c.Parse(index + 3)); err != nil {
		return nil, zset.Span{}, err
	}
	low, high, reverse := c.Args[index+1], c.Args[index+2], q.order == highestFirst
	if reverse && q.by != byRank {
		low, high = high, low
	}
	k, span, err := openRange(index, c.Read, q.by, low, high)
	switch {
	case err != nil:
	case q.by == byRank && reverse:
		n := zset.Len(&k.Record)
		span = zset.Between(n-span.To, n-span.From)
	case q.by == byRank:
	case q.offset < 0:
		span = zset.Span{}
	case q.count < 0:
		span = span.Window(q.offset, math.MaxInt64, reverse)
	default:
		span = span.Window(q.offset, q.count, reverse)
	}
	return k, span, err
}

// openRange opens the key at an index, and finds the members between two bounds.
func openRange(index int, open func(int, *record.Type) (*engine.Key, error), by measure, low, high []byte) (*engine.Key, zset.Span, error) {
	var b bounds
	if err := b.parse(by, low, high); err != nil {
		return nil, zset.Span{}, err
	}
	k, err := open(index, zset.Type)
	if err != nil {
		return nil, zset.Span{}, err
	}
	return k, b.span(&k.Record), nil
}

func zrange(fixed query) func(*engine.Call) error {
	return func(c *engine.Call) error {
		q := fixed
		k, span, err := q.run(c, 1)
		if err != nil {
			return err
		}
		l := layoutFor(c, q.withScores)
		l.begin(c, span.Len())
		l.writeSpan(c, k, span, q.order)
		return nil
	}
}

func zrangestore(c *engine.Call) error {
	q := query{open: true, stores: true}
	k, span, err := q.run(c, 2)
	if err != nil {
		return err
	}
	pairs := make([]zset.Pair, 0, span.Len())
	zset.Each(&k.Record, span, false, func(member []byte, score float64) {
		pairs = append(pairs, zset.Pair{Member: member, Score: score})
	})
	Store(c, 1, pairs, "zrangestore")
	return nil
}

func zcount(by measure) func(*engine.Call) error {
	return func(c *engine.Call) error {
		_, span, err := openRange(1, c.Read, by, c.Args[2], c.Args[3])
		c.Reply.Count(span.Len())
		return err
	}
}

func zremrange(by measure) func(*engine.Call) error {
	return func(c *engine.Call) error {
		k, span, err := openRange(1, c.Write, by, c.Args[2], c.Args[3])
		if span.Len() > 0 {
			zset.RemoveSpan(&k.Record, span)
			k.Shrank(config.EventZset, c.Command().Name)
		}
		c.Reply.Count(span.Len())
		return err
	}
}
