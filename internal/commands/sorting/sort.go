package sorting

import (
	"slices"

	"github.com/sorrel-db/sorrel/internal/commands/lists"
	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/radix"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/list"
	"github.com/sorrel-db/sorrel/internal/types/set"
	"github.com/sorrel-db/sorrel/internal/types/zset"
)

const (
	errScores    = resp.Error("ERR One or more scores can't be converted into double")
	errByDenied  = resp.Error("ERR BY option of SORT denied due to insufficient ACL permissions.")
	errGetDenied = resp.Error("ERR GET option of SORT denied due to insufficient ACL permissions.")
	errBySlot    = resp.Error("ERR BY option of SORT denied in Cluster mode when keys formed by the pattern may be in different slots.")
	errGetSlot   = resp.Error("ERR GET option of SORT denied in Cluster mode when keys formed by the pattern may be in different slots.")
)

// few elements are sorted on the stack.
const few = 16

type options struct {
	by                    pattern
	gets                  []pattern
	offset, count         int64
	desc, alpha, unsorted bool
	store                 int // the index of the destination, or 0
}

func parse(c *engine.Call) (options, error) {
	o, p := options{by: pattern{itself: true}, count: -1}, c.Parse(2)
	readsAnyKey := c.MayReadAnyKey()
	for p.More() {
		switch {
		case p.Word("ASC"):
			o.desc = false
		case p.Word("DESC"):
			o.desc = true
		case p.Word("ALPHA"):
			o.alpha = true
		case p.Left() > 2 && p.Word("LIMIT"):
			o.offset, o.count = p.Int(), p.Int()
		case c.Command().Flags&engine.Write != 0 && p.Option("STORE"):
			o.store = p.Index()
			p.Bytes()
		case p.Option("BY"):
			text := p.Bytes()
			o.by = parsePattern(text)
			p.Require(!o.by.namesKeys || staysInSlot(c, text) || c.StandsAlone(), errBySlot)
			p.Require(readsAnyKey || !o.by.namesKeys, errByDenied)
			o.unsorted = o.unsorted || !o.by.namesKeys
		case p.Option("GET"):
			text := p.Bytes()
			get := parsePattern(text)
			p.Require(get.itself || staysInSlot(c, text) || c.StandsAlone(), errGetSlot)
			p.Require(readsAnyKey || !get.namesKeys, errGetDenied)
			o.gets = append(o.gets, get)
		default:
			p.Fail(engine.ErrSyntax)
		}
	}
	if o.gets == nil {
		o.gets = []pattern{{itself: true}}
	}
	return o, p.Err()
}

func sort(c *engine.Call) error {
	o, err := parse(c)
	if err != nil {
		return err
	}
	k, size := c.Open(1, engine.ForReading), 0
	if k.Is(list.Type) || k.Is(set.Type) || k.Is(zset.Type) {
		size = k.Type().Len(&k.Record)
	} else if k.Exists() {
		return engine.ErrWrongType
	}
	elements, err := o.choose(k, size, make([][]byte, 0, few))
	if err != nil {
		return err
	}
	if o.store > 0 {
		return o.save(c, elements)
	}
	return o.reply(c, elements)
}

// choose returns the elements that the options ask for, in order. It may use the room in chosen.
func (o *options) choose(k *engine.Key, size int, chosen [][]byte) ([][]byte, error) {
	c, skip := k.Call(), int(min(max(o.offset, 0), int64(size)))
	n := size - skip
	if o.count >= 0 {
		n = int(min(int64(n), o.count))
	}
	if o.unsorted && k.Is(set.Type) && (o.store > 0 || c.Nested()) {
		// A set's own order differs from process to process, so no write may depend on it.
		o.unsorted, o.alpha, o.by = false, true, pattern{itself: true}
	}
	if o.unsorted {
		return gather(k, skip, n, o.desc), nil
	}
	by := ordering{elements: gather(k, 0, size, false), byElement: !o.alpha || k.Is(set.Type), desc: o.desc}
	items, err := o.weigh(c, &by, slices.Grow(make([]radix.Item, 0, few), size))
	if err != nil {
		return nil, err
	}
	chosen = slices.Grow(chosen, n)
	for _, it := range by.firstOf(items, skip+n)[skip:] {
		chosen = append(chosen, by.elements[it.Index])
	}
	return chosen, nil
}

func (o *options) reply(c *engine.Call, elements [][]byte) error {
	start := c.Reply.Len()
	c.Reply.Array(len(elements) * len(o.gets))
	for _, element := range elements {
		for i := range o.gets {
			if value, found := o.gets[i].follow(c, element); found {
				c.Reply.Bulk(value)
			} else {
				c.Reply.Null()
			}
			if len(o.gets) == 1 && o.gets[0].itself {
				continue // the reply is no larger than the collection
			}
			if err := c.CheckReply(start); err != nil {
				return err
			}
		}
	}
	return nil
}

func (o *options) save(c *engine.Call, elements [][]byte) error {
	result, limit := c.ScratchValue(list.Type), lists.Limit(c)
	for _, element := range elements {
		for i := range o.gets {
			value, found := o.gets[i].follow(c, element)
			if !found {
				value = nil
			}
			list.Of(&result.Record).Push(limit, list.Back, value)
		}
	}
	c.Reply.Count(c.Open(o.store, engine.ForWriting).Store(result, config.EventList, "sortstore"))
	return nil
}
