// Package nearest is the VECTOR field of a search index: it keeps the documents' vectors in a
// [vector.Index], answers KNN and range clauses, and saves and restores the graph. The search family
// makes its fields, and their store provides the lock.
package nearest

import (
	"bytes"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/search/document"
	"github.com/sorrel-db/sorrel/internal/search/index"
	"github.com/sorrel-db/sorrel/internal/search/schema"
	"github.com/sorrel-db/sorrel/internal/vector"
)

// Field is an [index.VectorIndex]. Its vectors and graph lie in an arena.
type Field struct {
	options *schema.VectorOptions
	mem     *arena.Mem
	graph   vector.Index
	// first has, by document, the ID of its first vector plus one, or 0. further has the IDs of
	// the others, for the few documents that have several.
	first   []vector.ID
	further map[index.DocID][]vector.ID
	// memory is set while the graph is being restored.
	memory *memory

	// The writer has these to itself.
	scratch   vector.Scratch
	blob, row []byte

	workspaces sync.Pool // of queries
}

// label says whose a vector is.
type label struct {
	// print tells the vector, its key and its ordinal from all others, also after a restart.
	print   uint64
	doc     index.DocID
	ordinal uint32
}

// New returns an empty field. mem is its own.
func New(options *schema.VectorOptions, mem *arena.Mem) *Field {
	space := vector.Space{
		Dim: uint32(options.Dimensions),
		Element: map[string]vector.Element{"FLOAT32": vector.Float32, "FLOAT64": vector.Float64, "FLOAT16": vector.Float16,
			"BFLOAT16": vector.BFloat16, "INT8": vector.Int8, "UINT8": vector.Uint8}[options.Type],
		Metric: map[string]vector.Metric{"L2": vector.L2, "IP": vector.IP, "COSINE": vector.Cosine}[options.Metric],
	}
	m := map[string]int{schema.HNSW: options.Links, schema.Vamana: max(options.Links/2, 2)}[options.Algorithm]
	return &Field{options: options, mem: mem, graph: vector.New(space, m, arena.SizeOf[label]())}
}

func (f *Field) label(id vector.ID) *label { return arena.As[label](f.graph.Label(f.mem, id)) }

// count returns how many vectors a document has.
func (f *Field) count(doc index.DocID) int {
	if int(doc) >= len(f.first) || f.first[doc] == 0 {
		return 0
	}
	return 1 + len(f.further[doc])
}

func (f *Field) idOf(doc index.DocID, ordinal int) vector.ID {
	if ordinal == 0 {
		return f.first[doc] - 1
	}
	return f.further[doc][ordinal-1]
}

// note records where a vector is. Its ordinal is at most the number that its document has.
func (f *Field) note(id vector.ID) {
	l := f.label(id)
	switch others := f.further[l.doc]; {
	case l.ordinal == 0:
		f.first = append(f.first, make([]vector.ID, max(int(l.doc)+1-len(f.first), 0))...)
		f.first[l.doc] = id + 1
	case int(l.ordinal) <= len(others):
		others[l.ordinal-1] = id
	case f.further == nil:
		f.further = map[index.DocID][]vector.ID{l.doc: {id}}
	default:
		f.further[l.doc] = append(others, id)
	}
	f.memory.note(l.print, id)
}

// Put implements [index.VectorIndex]. Vectors that are as they were keep their links.
func (f *Field) Put(doc index.DocID, key []byte, v *document.Values) {
	n := len(v.Texts) + len(v.Numbers)/f.options.Dimensions
	for i := range n {
		f.row = f.graph.Row(f.row, f.blobOf(v, i))
		if i < f.count(doc) {
			if bytes.Equal(f.row, f.graph.Vector(f.mem, f.idOf(doc, i))) {
				continue
			}
			f.drop(f.idOf(doc, i))
		}
		f.add(label{xxh3.HashSeed(f.row, xxh3.HashSeed(key, uint64(i))), doc, uint32(i)})
	}
	f.trim(doc, n)
}

func (f *Field) blobOf(v *document.Values, i int) []byte {
	if len(v.Texts) > 0 {
		return v.Texts[i]
	}
	if f.blob == nil {
		f.blob = make([]byte, f.graph.BlobSize())
	}
	for j, x := range v.Numbers[i*f.options.Dimensions:][:f.options.Dimensions] {
		f.graph.Element.Store(f.blob, j, x)
	}
	return f.blob
}

// add stores the writer's row.
func (f *Field) add(l label) {
	var id vector.ID
	if f.memory != nil && f.memory.gathering {
		id = f.plant(l.print)
	} else {
		id = f.graph.Add(f.mem, &f.scratch, f.row, f.options.BuildEffort)
	}
	*arena.As[label](f.graph.EditLabel(f.mem, id)) = l
	f.note(id)
}

// drop removes a vector. The caller sees to its document's entry.
func (f *Field) drop(id vector.ID) {
	f.memory.note(f.label(id).print, absent)
	if f.graph.Remove(f.mem, &f.scratch, id); int(id) < f.graph.Len() {
		f.note(id)
	}
}

// trim leaves a document at most n vectors.
func (f *Field) trim(doc index.DocID, n int) {
	for i := f.count(doc) - 1; i >= n; i-- {
		switch f.drop(f.idOf(doc, i)); i {
		case 0:
			f.first[doc] = 0
		case 1:
			delete(f.further, doc)
		default:
			f.further[doc] = f.further[doc][:i-1]
		}
	}
	if f.graph.Len() == 0 {
		f.first, f.further = nil, nil
	}
}

// Remove implements [index.VectorIndex].
func (f *Field) Remove(doc index.DocID) { f.trim(doc, 0) }

// Bytes implements [index.VectorIndex].
func (f *Field) Bytes() (outside, inArena int64) {
	const entryBytes = 48
	return int64(4*cap(f.first)+entryBytes*len(f.further)) + f.memory.bytes(), f.graph.Bytes()
}

// Close implements [index.VectorIndex].
func (f *Field) Close() {
	f.graph.Walk(f.mem, 0, arena.Visiting(f.mem.Free), nil)
	f.graph, f.first, f.further, f.memory = vector.Index{}, nil, nil, nil
}
