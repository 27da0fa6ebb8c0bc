package arrays

import (
	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/array"
)

const errIndexOverflow = resp.Error("ERR array index overflow")

func armget(c *engine.Call) error {
	c.Reply.Array(len(c.Args) - 2)
	return arget(c)
}

// arget replies with the element at each index among the arguments.
func arget(c *engine.Call) error {
	r, err := read(c, nil)
	if err != nil {
		return err
	}
	p, start := c.Parse(2), c.Reply.Len()
	for p.More() {
		if err := c.CheckReply(start); err != nil {
			return err
		}
		if value, ok := array.Get(r, takeIndex(&p)); ok {
			c.Reply.Bulk(value)
		} else {
			c.Reply.Null()
		}
	}
	return p.Err()
}

// fit reports whether there are indexes for n values from first on.
func fit(first uint64, n int) bool { return first <= array.MaxIndex-uint64(n-1) }

// store sets consecutive indexes, and returns how many were empty.
func store(k *engine.Key, first uint64, values [][]byte) (added int) {
	k.Ensure(array.Type)
	limits := limits(k.Call())
	for i, value := range values {
		if array.Set(&k.Record, first+uint64(i), value, limits) {
			added++
		}
	}
	return added
}

func arset(c *engine.Call) error {
	p, values := c.Parse(2), c.Args[3:]
	first := takeIndex(&p)
	p.Require(fit(first, len(values)), errIndexOverflow)
	k, err := write(c, p.Err())
	if err != nil {
		return err
	}
	c.Reply.Count(store(k, first, values))
	k.Changed(config.EventArray, "arset")
	return nil
}

func armset(c *engine.Call) error {
	k, err := write(c, checkIndexes(c, 1, 1))
	if err != nil {
		return err
	}
	added := 0
	for p := c.Parse(2); p.More(); {
		added += store(k, takeIndex(&p), p.Take(1))
	}
	k.Changed(config.EventArray, "armset")
	c.Reply.Count(added)
	return nil
}

func ardel(c *engine.Call) error      { return remove(c, 1, "ardel") }
func ardelrange(c *engine.Call) error { return remove(c, 2, "ardelrange") }

// remove deletes ranges that are each given by one index or by two.
func remove(c *engine.Call, indexes int, event string) error {
	k, err := write(c, checkIndexes(c, indexes, 0))
	if err != nil {
		return err
	}
	removed := 0
	for p := c.Parse(2); p.More() && k.Exists(); {
		from := takeIndex(&p)
		to := from
		if indexes == 2 {
			to = takeIndex(&p)
		}
		removed += array.Delete(&k.Record, min(from, to), max(from, to), limits(c))
	}
	if removed > 0 {
		k.Shrank(config.EventArray, event)
	}
	c.Reply.Count(removed)
	return nil
}
