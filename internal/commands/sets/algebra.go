package sets

import (
	"cmp"
	"math"
	"slices"
	"sync"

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

type operation uint8

const (
	intersection operation = iota
	union
	difference
)

// algebra runs the commands that combine sets.
type algebra struct{ spare sync.Pool }

// A job is an operation on one or more sets, which it may reorder.
type job struct {
	set.Combiner
	op   operation
	sets []set.Set
}

// run passes use the job for n keys from an index of the arguments on.
func (a *algebra) run(c *engine.Call, op operation, from, n int, use func(*job)) error {
	j, ok := a.spare.Get().(*job)
	if !ok {
		j = new(job)
	}
	j.op, j.sets = op, j.sets[:0]
	for i := range n {
		s, err := read(c, from+i)
		if err != nil {
			return err
		}
		j.sets = append(j.sets, s)
	}
	use(j)
	clear(j.sets)
	a.spare.Put(j)
	return nil
}

func bySize(a, b set.Set) int { return cmp.Compare(a.Len(), b.Len()) }

// insertCost is about how many lookups cost as much as adding a member.
const insertCost = 2

// each yields the result. A union looks each member up in all the sets before its own.
func (j *job) each(c *engine.Call, yield func([][]byte) bool) {
	switch j.op {
	case intersection:
		slices.SortStableFunc(j.sets, bySize)
		j.Sift(j.sets[0], j.sets[1:], true, yield)
	case union:
		for i, s := range j.sets {
			j.Sift(s, j.sets[:i], false, yield)
		}
	default:
		j.Sift(j.sets[0], j.subtrahends(c), false, yield)
	}
}

// subtrahends returns all sets but the first, or their union if there are so many that
// building it is cheaper than looking each member up in them.
func (j *job) subtrahends(c *engine.Call) []set.Set {
	others, total := j.sets[1:], 0
	for _, s := range others {
		total += s.Len()
	}
	if j.sets[0].Len()*(len(others)-1) > insertCost*total {
		return []set.Set{set.Of(&j.build(c, others).Record)}
	}
	// The largest set is the likeliest to spare the remaining lookups.
	slices.SortFunc(others, func(a, b set.Set) int { return bySize(b, a) })
	return others
}

// build returns, as a scratch value, the union of some sets or, given none, the job's result.
func (j *job) build(c *engine.Call, united []set.Set) *engine.Key {
	built := c.ScratchValue(set.Type)
	result, limits := set.Of(&built.Record), Limits(c)
	hold := func(members [][]byte) bool {
		j.Hold(result, limits, members)
		return true
	}
	for _, s := range united {
		j.Sift(s, nil, false, hold)
	}
	if united == nil {
		j.each(c, hold)
	}
	j.Flush(result, limits)
	return built
}

func (a *algebra) replying(op operation) func(*engine.Call) error {
	return func(c *engine.Call) error {
		return a.run(c, op, 1, len(c.Args)-1, func(j *job) {
			// A union of compact sets is built, since integers then come in order.
			if op == union && (len(j.sets) > 2*insertCost || !slices.ContainsFunc(j.sets, set.Set.IsLarge)) {
				replyMembers(c, set.Of(&j.build(c, j.sets).Record))
				return
			}
			mark, n := c.Reply.Begin(), 0
			j.each(c, func(members [][]byte) bool {
				for _, member := range members {
					c.Reply.Bulk(member)
				}
				n += len(members)
				return true
			})
			c.Reply.EndSet(mark, n)
		})
	}
}

func (a *algebra) storing(op operation) func(*engine.Call) error {
	return func(c *engine.Call) error {
		return a.run(c, op, 2, len(c.Args)-2, func(j *job) {
			var united []set.Set
			if op == union {
				united = j.sets
			}
			built := j.build(c, united)
			c.Reply.Count(c.Open(1, engine.ForWriting).Store(built, config.EventSet, c.Command().Name))
		})
	}
}

func (a *algebra) sintercard(c *engine.Call) error {
	p, limit := c.Parse(1), int64(0)
	keys := int(p.IntOr(1, math.MaxInt64, errNumKeys))
	p.Require(keys <= p.Left(), errTooManyKeys)
	for p.Take(keys); p.Option("LIMIT"); {
		limit = p.IntOr(0, math.MaxInt64, errLimit)
	}
	if err := p.End(); err != nil {
		return err
	}
	return a.run(c, intersection, 2, keys, func(j *job) {
		n, most := int64(0), cmp.Or(limit, math.MaxInt64)
		j.each(c, func(members [][]byte) bool {
			n += int64(len(members))
			return n < most
		})
		c.Reply.Int(min(n, most))
	})
}
