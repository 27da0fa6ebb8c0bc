package jsons

import (
	"cmp"
	"errors"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/json"
)

// A query replies about each match of a JSONPath, or about the first of a legacy path.
type query struct {
	// kind is that of the values which it is about; Null for all.
	kind   json.Kind
	answer func(json.Value)
	// These say what a legacy path gets that matches nothing, or another kind: null in place
	// of an error, and an error that names both kinds.
	nullIfNone, namesKinds bool
}

func (w *workspace) inspect(c *engine.Call, k *engine.Key, q query) error {
	if w.path.Legacy && !k.Exists() {
		c.Reply.Null()
		return nil
	}
	matches, err := w.find(k)
	switch {
	case err != nil:
		return err
	case !w.path.Legacy:
		c.Reply.Array(len(matches))
	case len(matches) > 0:
		matches = matches[:1]
	case q.nullIfNone:
		c.Reply.Null()
	default:
		return w.noPath("")
	}
	start := c.Reply.Len()
	for _, m := range matches {
		switch found := m.Value.Kind(); {
		case q.kind == json.Null || found == q.kind:
			q.answer(m.Value)
		case !w.path.Legacy:
			c.Reply.Null()
		case q.namesKinds:
			return resp.Error("WRONGTYPE wrong type of path value - expected " + q.kind.String() + " but found " + found.String())
		default:
			return w.noPath(notA(q.kind))
		}
		if err := cmp.Or(w.finder.Err(), c.CheckReply(start)); err != nil {
			return err
		}
	}
	return nil
}

// ask runs a query for a command whose arguments are a key and perhaps a path.
func (w *workspace) ask(c *engine.Call, q query, answer func(*engine.Key, json.Value)) error {
	k, err := w.locate(c, 2)
	if err != nil {
		return err
	}
	q.answer = func(v json.Value) { answer(k, v) }
	return w.inspect(c, k, q)
}

func typeOf(w *workspace, c *engine.Call) error {
	if c.Reply.RESP3 {
		c.Reply.Array(1)
	}
	return w.askIfExists(c, query{nullIfNone: true}, func(_ *engine.Key, v json.Value) { c.Reply.BulkString(v.Kind().String()) })
}

func asReplies(w *workspace, c *engine.Call) error {
	return w.askIfExists(c, query{}, func(k *engine.Key, v json.Value) { replyValue(c, k.Mem, v, bracketed) })
}

// askIfExists is ask with null for a missing key, whatever the syntax of the path.
func (w *workspace) askIfExists(c *engine.Call, q query, answer func(*engine.Key, json.Value)) error {
	err := w.ask(c, q, answer)
	if errors.Is(err, errNoKey) {
		c.Reply.Null()
		return nil
	}
	return err
}

func strLen(w *workspace, c *engine.Call) error {
	return w.ask(c, query{kind: json.String, namesKinds: true}, func(k *engine.Key, v json.Value) {
		if text := v.Text(k.Mem); w.finder.Charge(len(text)/64) == nil {
			c.Reply.Count(len(json.Unescape(text)))
		}
	})
}

func arrLen(w *workspace, c *engine.Call) error {
	return w.ask(c, query{kind: json.Array}, func(_ *engine.Key, v json.Value) { c.Reply.Count(v.Len()) })
}

func objLen(w *workspace, c *engine.Call) error {
	q := query{kind: json.Object, nullIfNone: true, namesKinds: true}
	err := w.ask(c, q, func(_ *engine.Key, v json.Value) { c.Reply.Count(v.Len()) })
	if errors.Is(err, errNoKey) {
		return w.noPath(notA(json.Object))
	}
	return err
}

func objKeys(w *workspace, c *engine.Call) error {
	return w.ask(c, query{kind: json.Object, nullIfNone: true}, func(k *engine.Key, v json.Value) {
		c.Reply.Array(v.Len())
		it := v.From(k.Mem, 0)
		for key := it.Next(); key != nil; key = it.Next() {
			c.Reply.Bulk(json.Unescape(key.Text(k.Mem)))
			it.Next()
		}
	})
}

func memory(w *workspace, c *engine.Call) error {
	k, err := open(c, 2)
	switch err = cmp.Or(err, w.usePath(c, 3)); {
	case err != nil:
		return err
	case k.Exists():
		return w.inspect(c, k, query{answer: func(v json.Value) {
			size := v.Size(k.Mem)
			c.Reply.Count(size)
			_ = w.finder.Charge(size / 64) // inspect looks at the error
		}})
	case w.path.Legacy:
		c.Reply.Int(0)
	default:
		c.Reply.Array(0)
	}
	return nil
}
