package sets

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/set"
)

const (
	errNumKeys     = resp.Error("ERR numkeys should be greater than 0")
	errTooManyKeys = resp.Error("ERR Number of keys can't be greater than number of args")
	errLimit       = resp.Error("ERR LIMIT can't be negative")
)

// result is the outcome of an operation: members to be streamed, or a scratch value where
// the operation had to build one anyway.
type result struct {
	members iter.Seq[[]byte]
	built   *engine.Key
}

// An operation combines one or more sets, which it may reorder.
type operation func(c *engine.Call, sets []set.Set) result

func bySize(a, b set.Set) int { return cmp.Compare(a.Len(), b.Len()) }

func intersection(_ *engine.Call, sets []set.Set) result {
	slices.SortStableFunc(sets, bySize)
	return result{members: sets[0].Sift(sets[1:], true)}
}

func union(c *engine.Call, sets []set.Set) result {
	built := c.ScratchValue(set.Type)
	for _, s := range sets {
		set.Of(&built.Record).Absorb(Limits(c), s)
	}
	return result{built: built}
}

// insertCost is about how many lookups cost as much as adding a member.
const insertCost = 2

// difference looks each member up in all the other sets, or in their union if there are so
// many that building it is cheaper.
func difference(c *engine.Call, sets []set.Set) result {
	first, others, total := sets[0], sets[1:], 0
	for _, s := range others {
		total += s.Len()
	}
	if first.Len()*(len(others)-1) > insertCost*total {
		others = []set.Set{set.Of(&union(c, others).built.Record)}
	}
	// The largest set is the likeliest to spare the remaining lookups.
	slices.SortFunc(others, func(a, b set.Set) int { return bySize(b, a) })
	return result{members: first.Sift(others, false)}
}

// apply runs the operation on n keys from an index of the arguments on.
func (op operation) apply(c *engine.Call, from, n int) (result, error) {
	sets := make([]set.Set, n)
	for i := range sets {
		var err error
		if sets[i], err = read(c, from+i); err != nil {
			return result{}, err
		}
	}
	return op(c, sets), nil
}

func replying(op operation) func(*engine.Call) error {
	return func(c *engine.Call) error {
		r, err := op.apply(c, 1, len(c.Args)-1)
		if err != nil {
			return err
		}
		if r.built != nil {
			replyMembers(c, set.Of(&r.built.Record))
			return nil
		}
		mark, n := c.Reply.Begin(), 0
		for member := range r.members {
			c.Reply.Bulk(member)
			n++
		}
		c.Reply.EndSet(mark, n)
		return nil
	}
}

func storing(op operation) func(*engine.Call) error {
	return func(c *engine.Call) error {
		r, err := op.apply(c, 2, len(c.Args)-2)
		if err != nil {
			return err
		}
		if r.built == nil {
			r.built = c.ScratchValue(set.Type)
			s, limits := set.Of(&r.built.Record), Limits(c)
			for member := range r.members {
				s.Add(limits, member)
			}
		}
		c.Reply.Count(c.Open(1, engine.ForWriting).Store(r.built, config.EventSet, c.Command().Name))
		return nil
	}
}

func sintercard(c *engine.Call) error {
	p, limit := c.Parse(1), int64(0)
	keys := int(p.IntOr(1, math.MaxInt64, errNumKeys))
	p.Require(keys <= p.Left(), errTooManyKeys)
	for p.Take(keys); p.Option("LIMIT"); {
		limit = p.IntOr(0, math.MaxInt64, errLimit)
	}
	if err := p.End(); err != nil {
		return err
	}
	r, err := operation(intersection).apply(c, 2, keys)
	if err != nil {
		return err
	}
	n := int64(0)
	for range r.members {
		if n++; n == limit {
			break
		}
	}
	c.Reply.Int(n)
	return nil
}
