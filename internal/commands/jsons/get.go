package jsons

import (
	"math"
	"slices"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/json"
)

// A format is a way to reply with a value.
type format uint8

const (
	asText     format = iota
	scalarsOut        // scalars as replies of their own type, containers as text
	allOut            // containers as replies too
	bracketed         // the same, but a container is an array that starts with its bracket
)

// readFormat takes the argument of FORMAT, in which the command calls asText by a name.
func readFormat(c *engine.Call, p *engine.Parser, textName string) (f format) {
	switch {
	case p.Word("EXPAND1"):
		f = scalarsOut
	case p.Word("EXPAND"):
		f = allOut
	case !p.Word(textName):
		p.Fail(resp.Error("ERR wrong reply format"))
	}
	p.Require(c.Reply.RESP3 || f == asText && textName == "STRING", resp.Error("ERR FORMAT argument is not supported on RESP2"))
	return f
}

func newPrinter(c *engine.Call) json.Printer {
	return json.Printer{Text: c.Scratch[:0], Limit: int(min(c.Config().ProtoMaxBulkLen, math.MaxInt))}
}

func replyPrinted(c *engine.Call, out *json.Printer) error {
	if c.Scratch = out.Text; out.Full() {
		return engine.ErrHugeReply
	}
	c.Reply.Bulk(out.Text)
	return nil
}

func get(w *workspace, c *engine.Call) error {
	out, f, p := newPrinter(c), asText, c.Parse(2)
	paths := make([]int, 0, 8)
	for p.More() && p.Err() == nil {
		switch {
		case p.Word("INDENT"):
			out.Indent = p.Bytes()
		case p.Word("NEWLINE"):
			out.Newline = p.Bytes()
		case p.Word("SPACE"):
			out.Space = p.Bytes()
		case p.Word("FORMAT"):
			f = readFormat(c, &p, "STRING")
		case !p.Word("NOESCAPE"): // which has no effect in Redis either
			paths = append(paths, p.Index())
			p.Bytes()
		}
	}
	if p.Err() != nil {
		return p.Err()
	}
	if len(paths) == 0 {
		paths = append(paths, len(c.Args))
	}
	k, err := open(c, 1)
	switch {
	case err != nil || !k.Exists():
		c.Reply.Null()
		return err
	case f != asText:
		return w.replyPaths(c, k, paths, f)
	case len(paths) > 1:
		err = w.printPaths(c, k, paths, &out)
	default:
		if err = w.usePath(c, paths[0]); err == nil {
			err = w.print(k, w.path.Legacy, &out)
		}
	}
	if err != nil {
		return err
	}
	return replyPrinted(c, &out)
}

// print prints the array of the path's matches, or only the first.
func (w *workspace) print(k *engine.Key, onlyFirst bool, out *json.Printer) error {
	matches, err := w.find(k)
	switch {
	case err != nil:
		return err
	case !onlyFirst:
		out.Open('[')
		for _, m := range matches {
			out.Item()
			out.Value(k.Mem, m.Value)
		}
		out.Close(']')
	case len(matches) == 0:
		return w.noPath("")
	default:
		out.Value(k.Mem, matches[0].Value)
	}
	return nil
}

// printPaths prints an object with a member for each distinct path.
func (w *workspace) printPaths(c *engine.Call, k *engine.Key, paths []int, out *json.Printer) error {
	seen, allLegacy := map[string]bool{}, true
	paths = slices.DeleteFunc(paths, func(i int) bool {
		defer func() { seen[string(c.Args[i])] = true }()
		return seen[string(c.Args[i])]
	})
	for _, i := range paths {
		if err := w.usePath(c, i); err != nil {
			return err
		}
		allLegacy = allLegacy && w.path.Legacy
	}
	out.Open('{')
	for _, i := range paths {
		_ = w.usePath(c, i) // it parsed above
		out.Key(json.Escape(nil, w.pathText))
		if err := w.print(k, allLegacy, out); err != nil {
			return err
		}
	}
	out.Close('}')
	return nil
}

func (w *workspace) replyPaths(c *engine.Call, k *engine.Key, paths []int, f format) error {
	start := c.Reply.Len()
	c.Reply.Array(len(paths))
	for _, i := range paths {
		if err := w.usePath(c, i); err != nil {
			return err
		}
		w.path.Legacy = false
		if err := w.inspect(c, k, query{answer: func(v json.Value) { replyValue(c, k.Mem, v, f) }}); err != nil {
			return err
		}
		if err := c.CheckReply(start); err != nil {
			return err
		}
	}
	return nil
}

func mget(w *workspace, c *engine.Call) error {
	last, start := len(c.Args)-1, c.Reply.Len()
	if err := w.usePath(c, last); err != nil {
		return err
	}
	c.Reply.Array(last - 1)
	for i := 1; i < last; i++ {
		k, out := c.Open(i, engine.ForReading), newPrinter(c)
		if k.Is(json.Type) && w.print(k, w.path.Legacy, &out) == nil {
			if err := replyPrinted(c, &out); err != nil {
				return err
			}
		} else {
			c.Reply.Null()
		}
		if k.Close(); w.finder.Err() != nil {
			return w.finder.Err()
		}
		if err := c.CheckReply(start); err != nil {
			return err
		}
	}
	return nil
}

func replyValue(c *engine.Call, m *arena.Mem, v json.Value, f format) {
	switch kind := v.Kind(); {
	case f == asText || f == scalarsOut && kind >= json.Array:
		c.Scratch = json.AppendText(c.Scratch[:0], m, v)
		c.Reply.Bulk(c.Scratch)
	case kind == json.Null:
		c.Reply.Null()
	case kind == json.Boolean && f == bracketed:
		c.Reply.Status(string(v.Text(m)))
	case kind == json.Boolean:
		c.Reply.Bool(v.Bool())
	case kind == json.String:
		c.Reply.Bulk(json.Unescape(v.Text(m)))
	case kind >= json.Array:
		startContainer(c, v, f)
		it := v.From(m, 0)
		for child := it.Next(); child != nil; child = it.Next() {
			replyValue(c, m, child, f)
		}
	default:
		if n, ok := v.Int(); ok {
			c.Reply.Int(n)
		} else {
			c.Reply.Double(v.Float())
		}
	}
}

func startContainer(c *engine.Call, v json.Value, f format) {
	switch isArray := v.Kind() == json.Array; {
	case f == bracketed && isArray:
		c.Reply.Array(1 + v.Len())
		c.Reply.Status("[")
	case f == bracketed:
		c.Reply.Array(1 + 2*v.Len())
		c.Reply.Status("{")
	case isArray:
		c.Reply.Array(v.Len())
	default:
		c.Reply.Map(v.Len())
	}
}
