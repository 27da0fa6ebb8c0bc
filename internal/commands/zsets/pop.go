package zsets

import (
	"math"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/zset"
)

const (
	errNumKeys = resp.Error("ERR numkeys should be greater than 0")
	errCount   = resp.Error("ERR count should be greater than 0")
)

// popNames returns the command that pops from this end, and its event.
func (o order) popNames() (command, event string) {
	if o == highestFirst {
		return "ZPOPMAX", "zpopmax"
	}
	return "ZPOPMIN", "zpopmin"
}

// end returns up to count members at this end of a set.
func (o order) end(k *engine.Key, count int64) zset.Span {
	return zset.Between(0, zset.Len(&k.Record)).Window(0, count, bool(o))
}

// pop writes the members of a span at this end of a set, and removes them.
func (o order) pop(c *engine.Call, k *engine.Key, span zset.Span, l layout) {
	if span.Len() > 0 {
		_, event := o.popNames()
		l.writeSpan(c, k, span, o)
		zset.RemoveSpan(&k.Record, span)
		k.Shrank(config.EventZset, event)
	}
}

func zpop(o order) func(*engine.Call) error {
	return func(c *engine.Call) error {
		if len(c.Args) > 3 {
			return engine.ErrSyntax
		}
		p, count, l := c.Parse(2), int64(1), flat
		if p.More() {
			count, l = p.Count(), layoutFor(c, true)
		}
		if err := p.Err(); err != nil {
			return err
		}
		k, err := c.Write(1, zset.Type)
		if err != nil {
			return err
		}
		span := o.end(k, count)
		l.begin(c, span.Len())
		o.pop(c, k, span, l)
		return nil
	}
}

// firstFilled returns the first of the keys that w names which exists. If none does,
// it returns no key and the handler's result: it has blocked or replied.
func firstFilled(c *engine.Call, w engine.Wait) (*engine.Key, error) {
	for i := range w.Count {
		k, err := c.Write(w.From+i, zset.Type)
		if err != nil {
			return nil, err
		}
		if k.Exists() {
			return k, nil
		}
		k.Close()
	}
	if c.Command().Flags&engine.Blocking != 0 && c.CanBlock() {
		w.Type = zset.Type
		return nil, c.Block(w)
	}
	c.Reply.NullArray()
	return nil, nil
}

func bzpop(o order) func(*engine.Call) error {
	return func(c *engine.Call) error {
		p := c.Parse(len(c.Args) - 1)
		timeout := p.TimeoutSeconds(c.Now())
		if err := p.Err(); err != nil {
			return err
		}
		k, err := firstFilled(c, engine.Wait{From: 1, Count: len(c.Args) - 2, TimeoutMs: timeout})
		if k == nil {
			return err
		}
		c.Reply.Array(3)
		c.Reply.Bulk(k.Name)
		o.pop(c, k, o.end(k, 1), flat)
		command, _ := o.popNames()
		c.Journal(command).Bytes(k.Name)
		return nil
	}
}

func zmpop(c *engine.Call) error  { return popSeveral(c, 1) }
func bzmpop(c *engine.Call) error { return popSeveral(c, 2) }

// popSeveral has the number of keys at an index, and any timeout before it.
func popSeveral(c *engine.Call, index int) error {
	p, count := c.Parse(index), int64(1)
	w := engine.Wait{From: index + 1, Count: len(p.Take(int(p.IntOr(1, math.MaxInt, errNumKeys))))}
	o := order(p.Word("MAX"))
	p.Require(o == highestFirst || p.Word("MIN"), engine.ErrSyntax)
	if p.Option("COUNT") {
		count = p.IntOr(1, math.MaxInt64, errCount)
	}
	if p.End() == nil && index > 1 {
		p = c.Parse(1)
		w.TimeoutMs = p.TimeoutSeconds(c.Now())
	}
	if err := p.Err(); err != nil {
		return err
	}
	k, err := firstFilled(c, w)
	if k == nil {
		return err
	}
	span := o.end(k, count)
	c.Reply.Array(2)
	c.Reply.Bulk(k.Name)
	nested.begin(c, span.Len())
	o.pop(c, k, span, nested)
	command, _ := o.popNames()
	c.Journal(command).Bytes(k.Name).Int(int64(span.Len()))
	return nil
}
