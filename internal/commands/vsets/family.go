// Package vsets has the commands of vector sets. The server registers its family.
package vsets

import (
	"cmp"
	"sync"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/types/vset"
	"github.com/sorrel-db/sorrel/internal/vector"
)

const vectorSyntax = "FP32 blob | VALUES count value [value ...]"

// family is the state of one server's commands.
type family struct{ workspaces sync.Pool }

// workspace is the memory that one command works in.
type workspace struct {
	scratch           vector.Scratch
	query             vector.Query
	values, projected []float32
	row               []byte
}

func (f *family) with(run func(*engine.Call, *workspace) error) func(*engine.Call) error {
	return func(c *engine.Call) error {
		w, ok := f.workspaces.Get().(*workspace)
		if !ok {
			w = new(workspace)
		}
		err := run(c, w)
		w.query = vector.Query{}
		f.workspaces.Put(w)
		return err
	}
}

// Family returns the commands.
func Family() engine.Family {
	const reads, quick = engine.ReadOnly, engine.ReadOnly | engine.Fast
	f := new(family)
	rows := []engine.Command{
		{Name: "vadd", Arity: -5, Flags: engine.Write | engine.DenyOOM, Run: f.with(vadd),
			Syntax:  "key [REDUCE dim] <" + vectorSyntax + "> element [CAS] [NOQUANT | Q8 | BIN] [EF effort] [SETATTR attributes] [M links]",
			Summary: "Stores a vector under an element's name."},
		{Name: "vrem", Arity: 3, Flags: engine.Write, Run: f.with(vrem), Syntax: "key element",
			Summary: "Deletes an element and mends the graph around it."},
		{Name: "vsetattr", Arity: 4, Flags: engine.Write | engine.Fast, Run: vsetattr, Syntax: "key element attributes",
			Summary: "Replaces the JSON text by which an element is filtered; an empty one removes it."},
		{Name: "vsim", Arity: -4, Flags: reads | engine.LongRead, Run: f.with(vsim),
			Syntax: "key <ELE element | " + vectorSyntax + "> [WITHSCORES] [WITHATTRIBS] [COUNT count] [EPSILON distance] " +
				"[EF effort] [FILTER expression] [FILTER-EF effort] [TRUTH] [NOTHREAD]",
			Summary: "Finds the elements whose vectors point most nearly the way of a given one."},
		{Name: "vcard", Arity: 2, Flags: quick, Run: vcard, Syntax: "key", Summary: "Counts the elements."},
		{Name: "vdim", Arity: 2, Flags: quick, Run: vdim, Syntax: "key", Summary: "Tells how many components the stored vectors have."},
		{Name: "vemb", Arity: -3, Flags: quick, Run: f.with(vemb), Syntax: "key element [RAW]",
			Summary: "Reads an element's vector back, as far as quantisation has kept it."},
		{Name: "vgetattr", Arity: 3, Flags: quick, Run: vgetattr, Syntax: "key element", Summary: "Reads an element's attributes."},
		{Name: "vinfo", Arity: 2, Flags: quick, Run: vinfo, Syntax: "key", Summary: "Describes a set's form and size."},
		{Name: "vismember", Arity: 3, Flags: reads, Run: vismember, Since: "8.2.0", Syntax: "key element",
			Summary: "Tells whether a set has an element."},
		{Name: "vlinks", Arity: -3, Flags: quick, Run: vlinks, Syntax: "key element [WITHSCORES]",
			Summary: "Lists an element's neighbours on each level of the graph, from the top."},
		{Name: "vrandmember", Arity: -2, Flags: reads, Run: vrandmember, Syntax: "key [count]",
			Summary: "Draws elements at random; a negative count allows repeats."},
		{Name: "vrange", Arity: -4, Flags: reads, Run: vrange, Since: "8.4.0", Syntax: "key start end [count]",
			Summary: "Lists the elements between two names, in the order of their bytes."},
	}
	for i := range rows {
		// Redis gives these flags to the commands that only read, too.
		rows[i].Keys, rows[i].Since = engine.OneKey(1, engine.RW|engine.Access|engine.Update), cmp.Or(rows[i].Since, "8.0.0")
	}
	return engine.Family{Group: "vector_set", Module: engine.BuiltIn{Name: "vectorset", Version: 1, Capitals: true}, Type: vset.Type, Commands: rows}
}

// changed raises no event, as Redis's vector sets do not.
func changed(k *engine.Key) { k.Changed(0, "") }
