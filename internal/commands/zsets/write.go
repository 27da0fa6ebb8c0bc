package zsets

import (
	"encoding/binary"
	"math"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/number"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/zset"
)

const (
	errNXAndXX      = resp.Error("ERR XX and NX options at the same time are not compatible")
	errComparisons  = resp.Error("ERR GT, LT, and/or NX options at the same time are not compatible")
	errOneIncrement = resp.Error("ERR INCR option supports a single increment-element pair")
	errNaN          = resp.Error("ERR resulting score is not a number (NaN)")
)

func limits(c *engine.Call) zset.Limits {
	settings := c.Config()
	return zset.Limits{Members: settings.ZsetMaxListpackEntries, MemberBytes: settings.ZsetMaxListpackValue}
}

func zadd(c *engine.Call) error    { return parseAndAdd(c, 0) }
func zincrby(c *engine.Call) error { return parseAndAdd(c, zset.Increment) }

func parseAndAdd(c *engine.Call, rules zset.Rules) error {
	p, countUpdates := c.Parse(2), false
	// Every option starts with a letter, and few scores do.
	for options := len(c.Args[2]) > 0 && c.Args[2][0] > '9'; options; {
		switch {
		case p.Word("NX"):
			rules |= zset.IfAbsent
		case p.Word("XX"):
			rules |= zset.IfPresent
		case p.Word("GT"):
			rules |= zset.IfGreater
		case p.Word("LT"):
			rules |= zset.IfLess
		case p.Word("INCR"):
			rules |= zset.Increment
		case p.Word("CH"):
			countUpdates = true
		default:
			options = false
		}
	}
	comparisons := rules & (zset.IfAbsent | zset.IfGreater | zset.IfLess)
	p.Require(p.More() && p.Left()%2 == 0, engine.ErrSyntax)
	p.Require(rules&zset.IfAbsent == 0 || rules&zset.IfPresent == 0, errNXAndXX)
	p.Require(comparisons&(comparisons-1) == 0, errComparisons)
	p.Require(rules&zset.Increment == 0 || p.Left() == 2, errOneIncrement)
	if err := p.Err(); err != nil {
		return err
	}
	return Add(c, Additions{Args: c.Args[p.Index():], Width: 2, Score: parseScore, Rules: rules, CountUpdates: countUpdates})
}

func parseScore(args [][]byte) (float64, error) {
	if score, ok := number.ParseFloat(args[0]); ok {
		return score, nil
	}
	return 0, engine.ErrNotFloat
}

// Additions are the arguments of a command like ZADD.
type Additions struct {
	// Args holds one or more groups of Width arguments, of which the last is a member.
	Args  [][]byte
	Width int
	// Score reads the score from the start of a group.
	Score        func(group [][]byte) (float64, error)
	Rules        zset.Rules
	CountUpdates bool
}

// Add is ZADD on the first argument's key, from where its options have been read.
func Add(c *engine.Call, a Additions) error {
	c.Scratch = c.Scratch[:0]
	for i := 0; i < len(a.Args); i += a.Width {
		score, err := a.Score(a.Args[i:])
		if err != nil {
			return err
		}
		c.Scratch = binary.NativeEndian.AppendUint64(c.Scratch, math.Float64bits(score))
	}
	scores, rules := arena.AsSlice[float64](c.Scratch), a.Rules
	k, err := c.Write(1, zset.Type)
	if err != nil {
		return err
	}
	var outcomes [zset.Updated + 1]int
	var score float64
	if k.Exists() || rules&zset.IfPresent == 0 {
		k.Ensure(zset.Type)
		score, outcomes = zset.AddAll(&k.Record, len(scores), func(i int) zset.Pair {
			return zset.Pair{Member: a.Args[(i+1)*a.Width-1], Score: scores[i]}
		}, rules, limits(c))
	}
	event, changed := "zadd", outcomes[zset.Added]+outcomes[zset.Updated]
	switch {
	case rules&zset.Increment == 0 && a.CountUpdates:
		c.Reply.Count(changed)
	case rules&zset.Increment == 0:
		c.Reply.Count(outcomes[zset.Added])
	case outcomes[zset.NotANumber] > 0:
		return errNaN
	case changed+outcomes[zset.Unchanged] == 0:
		c.Reply.Null()
	default:
		event = "zincr"
		c.Reply.Double(score)
	}
	if changed > 0 {
		k.Changed(config.EventZset, event)
	}
	return nil
}

func zrem(c *engine.Call) error {
	k, err := c.Write(1, zset.Type)
	if err != nil {
		return err
	}
	removed := 0
	for i := 2; k.Exists() && i < len(c.Args); i++ {
		if zset.Remove(&k.Record, c.Args[i]) {
			removed++
		}
	}
	if removed > 0 {
		k.Shrank(config.EventZset, "zrem")
	}
	c.Reply.Count(removed)
	return nil
}

// Store ends a command that stores its result, in any order, under the key at an index
// of the arguments. The members may lie in that key's present value.
func Store(c *engine.Call, index int, pairs []zset.Pair, event string) {
	result := c.ScratchValue(zset.Type)
	zset.Load(&result.Record, pairs, limits(c))
	c.Reply.Count(c.Open(index, engine.ForWriting).Store(result, config.EventZset, event))
}
