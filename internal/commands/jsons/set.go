package jsons

import (
	"slices"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/json"
)

const (
	errNotRoot   = resp.Error("ERR new objects must be created at the root")
	errNotStatic = resp.Error("ERR wrong static path")
	errPrecision = resp.Error("ERR invalid FPHA type")
)

// A placement says how a value goes to a path.
type placement struct {
	op        json.Op // for values that exist
	nx, xx    bool
	precision json.Precision
}

func readPlacement(c *engine.Call) (how placement, err error) {
	p := c.Parse(4)
	for p.More() && p.Err() == nil {
		switch {
		case !how.nx && !how.xx && p.Word("NX"):
			how.nx = true
		case !how.nx && !how.xx && p.Word("XX"):
			how.xx = true
		case p.Word("FPHA"):
			if !p.More() {
				return how, engine.WrongArity(c.Command())
			}
			all, name := json.Precisions(), p.Bytes()
			i := slices.IndexFunc(all[:], func(format json.Precision) bool { return engine.Is(name, format.Name) })
			if i < 0 {
				return how, errPrecision
			}
			how.precision = all[i]
		default:
			return how, engine.ErrSyntax
		}
	}
	return how, p.Err()
}

func set(w *workspace, c *engine.Call) error {
	how, err := readPlacement(c)
	if err != nil {
		return err
	}
	return w.store(c, how)
}

func merge(w *workspace, c *engine.Call) error {
	if len(c.Args) > 4 {
		return engine.ErrSyntax
	}
	return w.store(c, placement{op: json.Merge})
}

func (w *workspace) store(c *engine.Call, how placement) error {
	k, err := w.planTriple(c, 1, how)
	if err != nil {
		return err
	}
	if w.commit(c, k) > 0 {
		c.Reply.OK()
	} else {
		c.Reply.Null()
	}
	return nil
}

// mset tries every triple against the documents as they are, so that an error changes
// nothing. A triple for which there is then no place is left out, as in Redis.
func mset(w *workspace, c *engine.Call) error {
	if len(c.Args)%3 != 1 {
		return engine.WrongArity(c.Command())
	}
	for i := 1; i < len(c.Args); i += 3 {
		k, err := w.planTriple(c, i, placement{})
		if err != nil {
			return err
		}
		w.values, w.edits = w.values[:0], w.edits[:0]
		k.Close()
	}
	w.reset()
	for i := 1; i < len(c.Args); i += 3 {
		k, err := w.planTriple(c, i, placement{})
		if err == nil {
			w.commit(c, k)
		}
		w.values, w.edits = w.values[:0], w.edits[:0]
		k.Close()
	}
	c.Reply.OK()
	return nil
}

// planTriple plans for the key, path and value at an index of the arguments.
func (w *workspace) planTriple(c *engine.Call, index int, how placement) (*engine.Key, error) {
	k, err := open(c, index)
	if err != nil {
		return k, err
	}
	w.depth = 0
	value, err := w.parse(c.Args[index+2])
	if err != nil {
		return k, err
	}
	if how.precision.Name != "" {
		values, fits := how.precision.AppendRounded(w.values, value)
		if value = w.made(values); !fits {
			return k, resp.Error("value out of range for " + how.precision.Name)
		}
	}
	if err := w.usePath(c, index+1); err != nil {
		return k, err
	}
	switch {
	case k.Exists():
		return k, w.planValue(c, k, value, how)
	case how.xx:
		return k, nil
	case !w.path.IsRoot():
		return k, errNotRoot
	}
	return k, w.plan(c, json.Edit{Op: json.Replace, Values: value})
}

func (w *workspace) planValue(c *engine.Call, k *engine.Key, value json.Value, how placement) error {
	matches, err := w.find(k)
	if err != nil || how.nx && len(matches) > 0 {
		return err
	}
	if len(matches) == 0 && !how.xx {
		return w.planMember(c, k, value)
	}
	for _, m := range matches {
		if err := w.plan(c, json.Edit{Op: how.op, Route: m.Route, Values: value}); err != nil {
			return err
		}
	}
	return nil
}

// planMember plans to add the member that the path names, if its object exists.
func (w *workspace) planMember(c *engine.Call, k *engine.Key, value json.Value) error {
	if !w.path.IsStatic() {
		return errNotStatic
	}
	name, isName := w.path.CutLast()
	if !isName {
		return errIndex
	}
	parents, err := w.find(k)
	if err != nil || len(parents) == 0 || parents[0].Value.Kind() != json.Object {
		return err
	}
	member := w.made(append(json.AppendString(w.values, name, nil), value...))
	return w.plan(c, json.Edit{Op: json.Add, Route: parents[0].Route, Values: member})
}

func del(w *workspace, c *engine.Call) error {
	k, err := w.locate(c, 2)
	if err != nil || !k.Exists() {
		c.Reply.Int(0)
		return err
	}
	n := 1
	if !w.path.IsRoot() {
		if err := w.planRemovals(k); err != nil {
			return err
		}
		n = w.apply(k)
	}
	if n > 0 {
		// A document that loses its last member or element goes too.
		gone := w.path.IsRoot() || json.Root(&k.Record).Len() == 0
		if k.Changed(config.EventModule, "json.del"); gone {
			k.Delete()
		}
	}
	c.Reply.Count(n)
	return nil
}

func (w *workspace) planRemovals(k *engine.Key) error {
	matches, err := w.find(k)
	for _, m := range matches {
		w.edits = append(w.edits, json.Edit{Op: json.Remove, Route: m.Route})
	}
	w.dropInnerEdits()
	return err
}

// dropInnerEdits leaves out the edits of values that lie inside others with an edit.
func (w *workspace) dropInnerEdits() {
	slices.SortFunc(w.edits, func(a, b json.Edit) int { return slices.Compare(a.Route, b.Route) })
	kept := w.edits[:min(len(w.edits), 1)]
	for _, edit := range w.edits {
		if outer := kept[len(kept)-1].Route; !slices.Equal(outer, edit.Route[:min(len(outer), len(edit.Route))]) {
			kept = append(kept, edit)
		}
	}
	w.edits = kept
}

func clearValues(w *workspace, c *engine.Call) error {
	if len(c.Args) > 3 {
		return engine.WrongArity(c.Command())
	}
	k, err := w.locate(c, 2)
	if err != nil {
		return err
	}
	matches, err := w.find(k)
	if err != nil {
		return err
	}
	for _, m := range matches {
		var empty json.Value
		if v := m.Value; v.IsNumber() && v.Float() != 0 {
			empty = w.made(json.AppendInt(w.values, 0))
		} else if v.Kind() >= json.Array && v.Len() > 0 {
			empty = w.made(json.AppendEmpty(w.values, v.Kind()))
		}
		if empty != nil {
			w.edits = append(w.edits, json.Edit{Op: json.Replace, Route: m.Route, Values: empty})
		}
	}
	w.dropInnerEdits()
	c.Reply.Count(w.commit(c, k))
	return nil
}
