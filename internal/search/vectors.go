package search

import (
	"encoding/binary"
	"fmt"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/pace"
	"github.com/sorrel-db/sorrel/internal/search/index"
	"github.com/sorrel-db/sorrel/internal/search/nearest"
	"github.com/sorrel-db/sorrel/internal/search/schema"
)

// The saved graphs of vector fields are names and graphs in turn, each after its length in 8 bytes.
// They only spare work, so what cannot be read is passed over. Another form needs another annex.

func (f *family) graphsAnnex() engine.Annex {
	return engine.Annex{Name: "sorrel-vector-graphs", Save: f.saveGraphs, Load: f.loadGraphs}
}

// A graph is a vector field that is not flat.
type graph struct {
	name  string
	store *index.Store
	field *schema.Field
}

func graphsOf(db int, x *searchIndex) (graphs []graph) {
	e := x.edition.Load()
	for _, field := range e.Fields {
		if field.Kind == schema.Vector && field.Vector.Algorithm != schema.Flat {
			graphs = append(graphs, graph{fmt.Sprintf("%d %q %q", db, x.name, field.Name), e.store, field})
		}
	}
	return graphs
}

func (all catalog) graphs() (graphs []graph) {
	for db, s := range all {
		for _, x := range s.indexes {
			graphs = append(graphs, graphsOf(db, x)...)
		}
	}
	return graphs
}

// saveGraphs encodes them as they are later, a piece at a time, which restoring allows for.
func (f *family) saveGraphs(*engine.Call) (encode func() []byte) {
	graphs := f.catalog.Load().graphs()
	if len(graphs) == 0 {
		return nil
	}
	return func() (data []byte) {
		slicer := f.engine.Gate().Slicer()
		for _, g := range graphs {
			data = append(binary.LittleEndian.AppendUint64(data, uint64(len(g.name))), g.name...)
			data = g.appendTo(data, &slicer)
		}
		return data
	}
}

func (g graph) appendTo(data []byte, slicer *pace.Slicer) []byte {
	data = append(data, make([]byte, 8)...)
	start := len(data)
	for from, more := 0, true; more; slicer.Rest() {
		g.store.WithVectors(g.field, false, func(v index.VectorIndex) {
			if field, open := v.(*nearest.Field); open {
				data, from = field.Save(data, from)
			}
			more = v != nil && from != 0
		})
	}
	binary.LittleEndian.PutUint64(data[start-8:], uint64(len(data)-start))
	return data
}

// loadGraphs keeps them for the definitions, which are loaded next.
func (f *family) loadGraphs(data []byte) error {
	next := func() (part []byte) {
		if len(data) < 8 || binary.LittleEndian.Uint64(data) > uint64(len(data)-8) {
			data = nil
			return nil
		}
		end := 8 + binary.LittleEndian.Uint64(data)
		part, data = data[8:end:end], data[end:]
		return part
	}
	for f.loadedGraphs = map[string][]byte{}; len(data) > 0; {
		name := next()
		f.loadedGraphs[string(name)] = next()
	}
	return nil
}

// rememberGraphs gives the catalogue's new indexes the links that have been loaded. It runs in the
// step that makes them, since the background may put documents into them at any time after.
func (f *family) rememberGraphs() {
	for _, g := range f.catalog.Load().graphs() {
		g.edit(func(field *nearest.Field) {
			if err := field.Remember(f.loadedGraphs[g.name]); err != nil {
				f.engine.Log().Warn("Building a graph of vectors anew", "field", g.name, "error", err)
			}
		})
	}
	f.loadedGraphs = nil
}

// settleGraphs completes them once all documents are there.
func (f *family) settleGraphs(slicer *pace.Slicer) {
	for _, g := range f.catalog.Load().graphs() {
		for more := true; more; slicer.Rest() {
			more = false
			g.edit(func(field *nearest.Field) { more = !field.Settle() })
		}
	}
}

func (g graph) edit(change func(*nearest.Field)) {
	g.store.WithVectors(g.field, true, func(v index.VectorIndex) {
		if field, open := v.(*nearest.Field); open {
			change(field)
		}
	})
}
