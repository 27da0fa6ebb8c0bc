package jsons

import (
	"cmp"
	"math"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/number"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/json"
	"github.com/sorrel-db/sorrel/internal/types/json/jsonpath"
)

// readIndex takes an index, if there is an argument left. Beyond any array's length, its
// size does not matter.
func readIndex(p *engine.Parser) int {
	if !p.More() {
		return 0
	}
	return int(min(max(p.IntOr(math.MinInt64, math.MaxInt64, errInteger), -math.MaxInt32), math.MaxInt32))
}

func arrAppend(w *workspace, c *engine.Call) error {
	if len(c.Args) < 4 {
		return engine.WrongArity(c.Command())
	}
	return w.insert(c, c.Args[3:], func(n int) int { return n })
}

func arrInsert(w *workspace, c *engine.Call) error {
	p := c.Parse(3)
	index := readIndex(&p)
	if p.Err() != nil {
		return p.Err()
	}
	return w.insert(c, c.Args[4:], func(n int) int {
		if index < 0 {
			return n + index
		}
		return index
	})
}

func (w *workspace) insert(c *engine.Call, texts [][]byte, place func(length int) int) error {
	values, parseErr := w.parse(texts...)
	k, err := w.locate(c, 2)
	if err = cmp.Or(parseErr, err); err != nil {
		return err
	}
	return w.update(c, k, json.Array, func(m jsonpath.Match) error {
		n := m.Value.Len()
		at := place(n)
		if at < 0 || at > n {
			return errIndex
		}
		if n+len(texts) > math.MaxInt32 {
			return errTooLarge
		}
		c.Reply.Count(n + len(texts))
		return w.plan(c, json.Edit{Op: json.Splice, Route: m.Route, From: at, Values: values})
	})
}

func arrPop(w *workspace, c *engine.Call) error {
	p, f := c.Parse(2), asText
	if p.Option("FORMAT") {
		f = readFormat(c, &p, "STRINGS")
	}
	if p.Err() != nil {
		return p.Err()
	}
	k, err := w.locate(c, p.Index())
	if err != nil {
		return err
	}
	if f != asText && w.path.Legacy {
		return resp.Error("ERR FORMAT argument is not supported with a legacy path")
	}
	index := int64(-1) // also in place of one that is no integer, as in Redis
	if p.Left() > 1 {
		if given, ok := number.ParseInt(c.Args[p.Index()+1]); ok {
			index = min(max(given, -math.MaxInt32), math.MaxInt32)
		}
	}
	return w.update(c, k, json.Array, func(m jsonpath.Match) error {
		n := m.Value.Len()
		if n == 0 {
			c.Reply.Null()
			return nil
		}
		at := min(jsonpath.Clamp(int(index), n), n-1)
		replyValue(c, k.Mem, m.Value.At(k.Mem, at), f)
		return w.plan(c, json.Edit{Op: json.Splice, Route: m.Route, From: at, Count: 1})
	})
}

func arrTrim(w *workspace, c *engine.Call) error {
	p := c.Parse(3)
	start, stop := readIndex(&p), readIndex(&p)
	k, err := w.locate(c, 2)
	if err = cmp.Or(p.Err(), err); err != nil {
		return err
	}
	return w.update(c, k, json.Array, func(m jsonpath.Match) error {
		n := m.Value.Len()
		from := jsonpath.Clamp(start, n)
		count := max(min(jsonpath.Clamp(stop, n)+1, n)-from, 0)
		c.Reply.Count(count)
		return w.plan(c, json.Edit{Op: json.Keep, Route: m.Route, From: from, Count: count})
	})
}

func arrIndex(w *workspace, c *engine.Call) error {
	if len(c.Args) > 6 {
		return engine.WrongArity(c.Command())
	}
	p := c.Parse(4)
	start, stop := readIndex(&p), readIndex(&p)
	wanted, parseErr := w.parse(c.Args[3])
	k, err := w.locate(c, 2)
	if err = cmp.Or(parseErr, p.Err(), err); err != nil {
		return err
	}
	if !k.Exists() {
		return w.noPath("")
	}
	return w.inspect(c, k, query{kind: json.Array, namesKinds: true, answer: func(v json.Value) {
		n := v.Len()
		end := jsonpath.Clamp(cmp.Or(stop, n), n)
		for it := v.From(k.Mem, max(min(jsonpath.Clamp(start, n), n-1), 0)); it.Slot < end && w.finder.Charge(1) == nil; {
			if json.Equal(k.Mem, it.Next(), wanted, true) {
				c.Reply.Count(it.Slot - 1)
				return
			}
		}
		c.Reply.Int(-1)
	}})
}
