// Package suggestions has the FT.SUG commands, which complete prefixes from a key of their own and
// need no index. The server registers its family.
package suggestions

import (
	"math"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/completion"
)

const errScore = resp.Error("ERR invalid score")

// Family returns the commands.
func Family() engine.Family {
	reads, writes := engine.OneKey(1, engine.RO|engine.Access), engine.OneKey(1, engine.RW|engine.Update)
	return engine.Family{
		Group: "suggestion", Module: engine.BuiltIn{Name: "search", Version: 80800}, ACL: engine.CatSearch, Type: completion.Type,
		Commands: []engine.Command{
			{
				Name: "ft.sugadd", Arity: -4, Flags: engine.Write | engine.DenyOOM, Keys: writes, Run: add, Since: "1.0.0",
				Syntax: "key string score [INCR] [PAYLOAD payload]", Summary: "Adds a suggestion, or changes its score.",
			},
			{
				Name: "ft.sugget", Arity: -3, Flags: engine.ReadOnly, Keys: reads, Run: get, Since: "1.0.0",
				Syntax: "key prefix [FUZZY] [WITHSCORES] [WITHPAYLOADS] [TRIM] [MAX max]", Summary: "Gives the best suggestions that begin with a prefix.",
			},
			{
				Name: "ft.sugdel", Arity: 3, Flags: engine.Write, Keys: writes, Run: remove, Since: "1.0.0",
				Syntax: "key string", Summary: "Removes a suggestion.",
			},
			{
				Name: "ft.suglen", Arity: 2, Flags: engine.ReadOnly, Keys: reads, Run: length, Since: "1.0.0",
				Syntax: "key", Summary: "Counts the suggestions of a key.",
			},
		},
	}
}

func add(c *engine.Call) error {
	p, increment := c.Parse(2), false
	e := completion.Entry{String: p.Bytes(), Score: float32(p.FloatOr(errScore))}
	for p.More() {
		switch {
		case p.Word("INCR"):
			increment = true
		case p.Option("PAYLOAD"):
			e.Payload = p.Bytes()
		default:
			p.Fail(resp.Errorf("Unknown argument `%.100s`", p.Bytes()))
		}
	}
	if p.Err() != nil {
		return p.Err()
	}
	if len(e.String) == 0 || len(e.String) > completion.MaxStringBytes {
		return resp.Errorf("a suggestion must have from 1 to %d bytes", completion.MaxStringBytes)
	}
	k, err := c.Write(1, completion.Type)
	if err != nil {
		return err
	}
	if increment && k.Exists() {
		old, _ := completion.Score(&k.Record, e.String)
		if e.Score += old; math.IsNaN(float64(e.Score)) {
			return errScore
		}
	}
	k.Ensure(completion.Type)
	completion.Put(&k.Record, e)
	k.Changed(config.EventModule, "ft.sugadd")
	c.Reply.Count(completion.Len(&k.Record))
	return nil
}

func remove(c *engine.Call) error {
	k, err := c.Write(1, completion.Type)
	if err != nil {
		return err
	}
	removed := k.Exists() && completion.Delete(&k.Record, c.Args[2])
	if removed {
		k.Shrank(config.EventModule, "ft.sugdel")
	}
	c.Reply.Flag(removed)
	return nil
}

func length(c *engine.Call) error {
	k, err := c.Read(1, completion.Type)
	if err != nil || !k.Exists() {
		c.Reply.Count(0)
		return err
	}
	c.Reply.Count(completion.Len(&k.Record))
	return nil
}

func get(c *engine.Call) error {
	p, s := c.Parse(3), search{most: 5}
	var fuzzy, scores, payloads, trim bool
	for p.More() {
		switch {
		case p.Word("FUZZY"):
			fuzzy = true
		case p.Word("WITHSCORES"):
			scores = true
		case p.Word("WITHPAYLOADS"):
			payloads = true
		case p.Word("TRIM"):
			trim = true
		case p.Word("OPTIMIZE"):
		case p.Option("MAX"):
			s.most = int(p.IntOr(1, math.MaxInt32, resp.Error("MAX: Could not convert argument to expected type")))
		default:
			p.Fail(resp.Errorf("Unrecognized argument: %.100s", p.Bytes()))
		}
	}
	if p.Require(len(c.Args[2]) <= completion.MaxStringBytes, resp.Error("Invalid query length")); p.Err() != nil {
		return p.Err()
	}
	k, err := c.Read(1, completion.Type)
	if err != nil || !k.Exists() {
		c.Reply.Array(0)
		return err
	}
	found := s.run(&k.Record, completion.Fold(c.Args[2]), fuzzy)
	if trim {
		found = trimmed(found)
	}
	writeEntries(&c.Reply, found, scores, payloads)
	return nil
}

func writeEntries(w *resp.Writer, entries []completion.Entry, scores, payloads bool) {
	mark, n := w.Begin(), len(entries)
	for _, e := range entries {
		if w.Bulk(e.String); scores {
			w.Double(float64(e.Score))
			n++
		}
		if payloads {
			if n++; e.Payload != nil {
				w.Bulk(e.Payload)
			} else {
				w.Null()
			}
		}
	}
	w.EndArray(mark, n)
}
