package lists

import (
	"math"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/list"
)

const errIndex = resp.Error("ERR index out of range")

// Limit returns the bound on the packed form that is in force.
func Limit(c *engine.Call) list.Limit { return list.Limit(c.Config().ListMaxListpackSize) }

// byEnd returns the word that goes with an end.
func byEnd(end list.End, front, back string) string {
	if end == list.Front {
		return front
	}
	return back
}

// pushTo adds elements to a key, which need not exist, and returns the list's length.
func pushTo(k *engine.Key, end list.End, elements ...[]byte) int {
	k.Ensure(list.Type)
	n := list.Of(&k.Record).Push(Limit(k.Call()), end, elements...)
	k.Changed(config.EventList, byEnd(end, "lpush", "rpush"))
	k.Call().CountAs(len(elements))
	return n
}

func push(end list.End, create bool) func(*engine.Call) error {
	return func(c *engine.Call) error {
		k, err := c.Write(1, list.Type)
		if err != nil {
			return err
		}
		n := 0
		if create || k.Exists() {
			n = pushTo(k, end, c.Args[2:]...)
		}
		c.Reply.Count(n)
		return nil
	}
}

func linsert(c *engine.Call) error {
	offset := 0
	if engine.Is(c.Args[2], "AFTER") {
		offset = 1
	} else if !engine.Is(c.Args[2], "BEFORE") {
		return engine.ErrSyntax
	}
	k, err := c.Write(1, list.Type)
	if err != nil {
		return err
	}
	pivot := 0
	switch l := list.Of(&k.Record); {
	case !k.Exists():
		c.Reply.Int(0)
	case search{rank: 1, count: 1}.run(k, c.Args[3], func(at int) { pivot = at }) == 0:
		c.Reply.Int(-1)
	default:
		l.Insert(Limit(c), pivot+offset, c.Args[4])
		k.Changed(config.EventList, "linsert")
		c.Reply.Count(l.Len())
	}
	return nil
}

func lset(c *engine.Call) error {
	k, err := c.Write(1, list.Type)
	if err != nil {
		return err
	}
	p := c.Parse(2)
	p.Require(k.Exists(), engine.ErrNoSuchKey)
	at, ok := position(p.Int(), length(k))
	if p.Require(ok, errIndex); p.Err() != nil {
		return p.Err()
	}
	list.Of(&k.Record).Set(Limit(c), at, c.Args[3])
	k.Changed(config.EventList, "lset")
	c.Reply.OK()
	return nil
}

func lrem(c *engine.Call) error {
	p := c.Parse(2)
	from, most := direction(p.IntBetween(-math.MaxInt64, math.MaxInt64))
	if err := p.Err(); err != nil {
		return err
	}
	k, err := c.Write(1, list.Type)
	if err != nil {
		return err
	}
	if most == 0 {
		most = math.MaxInt
	}
	removed := 0
	if k.Exists() {
		removed = list.Of(&k.Record).Remove(Limit(c), c.Args[3], from, most)
	}
	if removed > 0 {
		k.Shrank(config.EventList, "lrem")
		c.CountAs(removed)
	}
	c.Reply.Count(removed)
	return nil
}

func ltrim(c *engine.Call) error {
	p := c.Parse(2)
	start, stop := p.Int(), p.Int()
	if err := p.Err(); err != nil {
		return err
	}
	k, err := c.Write(1, list.Type)
	if err != nil {
		return err
	}
	if c.Reply.OK(); !k.Exists() {
		return nil
	}
	l := list.Of(&k.Record)
	n := l.Len()
	first, kept := span(start, stop, n)
	if kept == 0 {
		k.Emptied(config.EventList, "ltrim")
	} else {
		l.Drop(Limit(c), list.Front, first)
		l.Drop(Limit(c), list.Back, n-first-kept)
		k.Changed(config.EventList, "ltrim")
	}
	c.CountAs(n - kept)
	return nil
}
