// Package spelling keeps the dictionaries of FT.DICTADD and ranks the corrections of
// FT.SPELLCHECK. The commands of search call it.
package spelling

import (
	"maps"
	"slices"
	"sync"

	"github.com/sorrel-db/sorrel/internal/engine"
)

// What the maps spend on a dictionary and on a term, beyond their bytes.
const dictionaryBytes, termBytes = 256, 48

type dictionary map[string]struct{}

// Dictionaries are named sets of terms. They belong to the server, and to no database. Whoever
// changes them has the turn, which orders the changes in the journal and against snapshots.
type Dictionaries struct {
	mu     sync.RWMutex
	byName map[string]dictionary
	// saved has the dictionaries that a snapshot may be reading. A change copies one first.
	saved map[string]bool
	bytes int64
}

// Commands returns the rows of the FT.DICT commands, whose handlers go through changing or showing.
func (ds *Dictionaries) Commands(changing, showing func(run func(*engine.Call) error) func(*engine.Call) error) []engine.Command {
	return []engine.Command{
		{
			Name: "ft.dictadd", Arity: -3, Flags: engine.Write | engine.DenyOOM | engine.Turn, Since: "1.4.0",
			Run:    changing(func(c *engine.Call) error { return ds.change(c, true) }),
			Syntax: "dict term [term ...]", Summary: "Adds terms to a dictionary for spell checks.",
		},
		{
			Name: "ft.dictdel", Arity: -3, Flags: engine.Write | engine.Turn, Since: "1.4.0",
			Run:    changing(func(c *engine.Call) error { return ds.change(c, false) }),
			Syntax: "dict term [term ...]", Summary: "Removes terms from a dictionary.",
		},
		{
			Name: "ft.dictdump", Arity: 2, Flags: engine.ReadOnly | engine.Turn, Run: showing(ds.dump), Since: "1.4.0",
			Syntax: "dict", Summary: "Lists the terms of a dictionary.",
		},
	}
}

func (ds *Dictionaries) change(c *engine.Call, add bool) error {
	e, name, terms := c.Engine(), string(c.Args[1]), make([]string, 0, len(c.Args)-2)
	for _, term := range c.Args[2:] {
		terms = append(terms, string(term))
	}
	if terms = ds.set(e, name, terms, add); len(terms) > 0 {
		c.Changed()
		c.OnRollback(func() { ds.set(e, name, terms, !add) })
	}
	c.Reply.Count(len(terms))
	return nil
}

// set adds or removes terms, and returns those for which that was a change.
func (ds *Dictionaries) set(e *engine.Engine, name string, terms []string, add bool) (changed []string) {
	ds.mu.Lock()
	defer ds.mu.Unlock()
	d, existed := ds.byName[name]
	if !existed || ds.saved[name] {
		own := make(dictionary, len(d))
		maps.Copy(own, d)
		d = own
	}
	var bytes int
	for _, term := range terms {
		if _, has := d[term]; add && !has {
			d[term], changed, bytes = struct{}{}, append(changed, term), bytes+termBytes+len(term)
		} else if !add && has {
			delete(d, term)
			changed, bytes = append(changed, term), bytes-termBytes-len(term)
		}
	}
	if existed {
		bytes -= dictionaryBytes + len(name)
	}
	delete(ds.saved, name)
	if delete(ds.byName, name); len(d) > 0 {
		if ds.byName == nil {
			ds.byName = map[string]dictionary{}
		}
		ds.byName[name], bytes = d, bytes+dictionaryBytes+len(name)
	}
	ds.bytes += int64(bytes)
	e.ChargeIndex(int64(bytes))
	return changed
}

func (ds *Dictionaries) dump(c *engine.Call) error {
	ds.mu.RLock()
	terms := slices.Sorted(maps.Keys(ds.byName[string(c.Args[1])]))
	ds.mu.RUnlock()
	c.Reply.Set(len(terms))
	for _, term := range terms {
		c.Reply.BulkString(term)
	}
	return nil
}

// Flush drops all dictionaries. The call has the turn.
func (ds *Dictionaries) Flush(c *engine.Call) {
	e := c.Engine()
	old := ds.replace(e, nil)
	c.OnRollback(func() { ds.replace(e, old) })
}

func (ds *Dictionaries) replace(e *engine.Engine, all map[string]dictionary) (old map[string]dictionary) {
	ds.mu.Lock()
	defer ds.mu.Unlock()
	var bytes int
	for name, d := range all {
		bytes += dictionaryBytes + len(name)
		for term := range d {
			bytes += termBytes + len(term)
		}
	}
	e.ChargeIndex(int64(bytes) - ds.bytes)
	old, ds.byName, ds.bytes = ds.byName, all, int64(bytes)
	ds.markSaved()
	return old
}

func (ds *Dictionaries) markSaved() {
	ds.saved = make(map[string]bool, len(ds.byName))
	for name := range ds.byName {
		ds.saved[name] = true
	}
}
