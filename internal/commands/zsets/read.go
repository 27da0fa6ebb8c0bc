package zsets

import (
	"math"
	"strconv"

	"github.com/sorrel-db/sorrel/internal/commands/scan"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/number"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/zset"
)

const errOutOfRange = resp.Error("ERR value is out of range")

func zcard(c *engine.Call) error {
	k, err := c.Read(1, zset.Type)
	if err == nil {
		c.Reply.Count(zset.Len(&k.Record))
	}
	return err
}

func zscore(c *engine.Call) error {
	k, err := c.Read(1, zset.Type)
	if err != nil {
		return err
	}
	for _, member := range c.Args[2:] {
		if score, found := zset.Score(&k.Record, member); found {
			c.Reply.Double(score)
		} else {
			c.Reply.Null()
		}
	}
	return nil
}

func zmscore(c *engine.Call) error {
	c.Reply.Array(len(c.Args) - 2)
	return zscore(c)
}

func zrank(o order) func(*engine.Call) error {
	return func(c *engine.Call) error {
		if len(c.Args) > 4 {
			return engine.WrongArity(c.Command())
		}
		withScore := len(c.Args) == 4
		if withScore && !engine.Is(c.Args[3], "WITHSCORE") {
			return engine.ErrSyntax
		}
		k, err := c.Read(1, zset.Type)
		if err != nil {
			return err
		}
		rank, score, found := zset.Rank(&k.Record, c.Args[2])
		if o == highestFirst {
			rank = zset.Len(&k.Record) - 1 - rank
		}
		switch {
		case found && withScore:
			c.Reply.Array(2)
			c.Reply.Count(rank)
			c.Reply.Double(score)
		case found:
			c.Reply.Count(rank)
		case withScore:
			c.Reply.NullArray()
		default:
			c.Reply.Null()
		}
		return nil
	}
}

func zrandmember(c *engine.Call) error {
	p := c.Parse(2)
	counted, count := p.More(), int64(1)
	if counted {
		count = p.IntBetween(-math.MaxInt64, math.MaxInt64)
	}
	l := layoutFor(c, p.Word("WITHSCORES"))
	if err := p.End(); err != nil {
		return err
	}
	if l != membersOnly && max(count, -count) > math.MaxInt64/2 {
		return errOutOfRange
	}
	k, err := c.Read(1, zset.Type)
	if err != nil {
		return err
	}
	start := c.Reply.Len()
	if counted {
		l.begin(c, int(zset.SampleLen(&k.Record, count)))
	} else if !k.Exists() {
		c.Reply.Null()
	}
	zset.Sample(&k.Record, c.Rand(), count, func(member []byte, score float64) bool {
		if l.write(c, member, score); count < 0 {
			err = c.CheckReply(start)
		}
		return err == nil
	})
	return err
}

func zscan(c *engine.Call) error {
	cursor, err := scan.Cursor(c.Args[2])
	if err != nil {
		return err
	}
	k, err := c.Read(1, zset.Type)
	if err != nil {
		return err
	}
	o, err := scan.Parse(c, 3, scan.None)
	if err != nil && k.Exists() { // Redis does not read the options for a missing key
		return err
	}
	mark, n, large := scan.Begin(c), 0, zset.IsLarge(&k.Record)
	next := zset.Scan(&k.Record, cursor, o.Count, func(member []byte, score float64) {
		if o.Matches(member) {
			c.Reply.Bulk(member)
			c.Scratch = appendScanned(c.Scratch[:0], score, large)
			c.Reply.Bulk(c.Scratch)
			n += 2
		}
	})
	scan.End(c, mark, n, next)
	return nil
}

// appendScanned spells a score as ZSCAN does, which for a large set is with 17 digits.
func appendScanned(dst []byte, score float64, large bool) []byte {
	if large && !math.IsInf(score, 0) {
		return strconv.AppendFloat(dst, score, 'g', 17, 64)
	}
	return number.AppendFloat(dst, score)
}
