// Package vset is the vector set: named vectors with attributes, which are searched by the cosine
// of their angle. Its commands and the codec call it.
//
// The vectors and their graph are a [vector.Index], whose labels lead to names and attributes.
// A B+tree leads from names, in order, to IDs.
package vset

import (
	"bytes"
	"encoding/binary"
	"iter"

	"github.com/zeebo/xxh3"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/types/btree"
	"github.com/sorrel-db/sorrel/internal/vector"
)

// MinM is the least number of links that a set can be given.
const MinM = 4

// Shape is what is settled when a set is made.
type Shape struct {
	// Element is Float32, Q8 or Binary.
	Element vector.Element
	Dim, M  int
	// InputDim, unless 0, is the dimension from which vectors are projected.
	InputDim int
}

// root is the value of a set.
type root struct {
	index vector.Index
	names btree.Tree
	// projection has a row of inputDim float32s for each dimension.
	projection arena.Ref
	inputDim   uint32
	uid        uint32
	attributed uint64
	additions  uint64
}

// label is what the index keeps with each vector.
type label struct {
	name, attributes text
	norm             float32
}

// text is a string in a block of its own, after its length. The empty string has no block.
type text [arena.RefSize]byte

const lengthBytes = 4

func (t *text) ref() arena.Ref { return arena.GetRef(t[:]) }

func (t *text) get(m *arena.Mem) []byte {
	if t.ref() == 0 {
		return nil
	}
	b := m.Read(t.ref())
	return b[lengthBytes:][:binary.LittleEndian.Uint32(b)]
}

func (t *text) set(m *arena.Mem, s []byte) {
	if t.ref() != 0 {
		m.Free(t.ref())
	}
	if *t = (text{}); len(s) > 0 {
		r, b := m.Alloc(lengthBytes + len(s))
		binary.LittleEndian.PutUint32(b, uint32(len(s)))
		copy(b[lengthBytes:], s)
		arena.PutRef(t[:], r)
	}
}

// Set is a view of a set that has a shape. It is good until the record changes by other means, and
// the slices that it returns until any change.
type Set struct {
	mem *arena.Mem
	*root
}

// Read returns a view for reading of a value that is not empty.
func Read(r *record.Record) Set { return Set{r.Mem, arena.As[root](r.Value())} }

// Edit is Read for a set that is going to change.
func Edit(r *record.Record) Set { return Set{r.Mem, arena.As[root](r.Edit())} }

// Create gives an empty value a shape, and the standard projection if the shape has one.
func Create(r *record.Record, shape Shape) Set {
	clear(r.Splice(0, 0, arena.SizeOf[root]()))
	s := Edit(r)
	s.index = vector.New(vector.Space{Dim: uint32(shape.Dim), Element: shape.Element, Metric: vector.Cosine}, shape.M, arena.SizeOf[label]())
	s.uid, s.inputDim = uint32(xxh3.Hash(r.Key())>>33), uint32(shape.InputDim)
	if shape.InputDim > 0 {
		s.makeProjection()
	}
	return s
}

// Shape returns the set's shape.
func (s Set) Shape() Shape {
	return Shape{s.index.Element, int(s.index.Dim), int(s.index.M), int(s.inputDim)}
}

// Space returns the space of the stored vectors.
func (s Set) Space() vector.Space { return s.index.Space }

// Len returns the number of elements, whose IDs are the numbers below it.
func (s Set) Len() int { return s.index.Len() }

// Stats are a set's counters.
type Stats struct {
	// UID comes from the name under which the set was made or loaded.
	UID uint32
	// Attributed counts the elements that have attributes.
	Attributed uint64
	// Additions counts the vectors that have been stored since then.
	Additions uint64
	TopLevel  int
}

// Stats returns the set's counters.
func (s Set) Stats() Stats { return Stats{s.uid, s.attributed, s.additions, s.index.TopLevel(s.mem)} }

func (s Set) label(id vector.ID) *label     { return arena.As[label](s.index.Label(s.mem, id)) }
func (s Set) editLabel(id vector.ID) *label { return arena.As[label](s.index.EditLabel(s.mem, id)) }

// Name returns an element's name.
func (s Set) Name(id vector.ID) []byte { return s.label(id).name.get(s.mem) }

// Attributes returns an element's attributes, or nil.
func (s Set) Attributes(id vector.ID) []byte { return s.label(id).attributes.get(s.mem) }

// Vector returns an element's stored row, and the norm of the vector that it stands for.
func (s Set) Vector(id vector.ID) (row []byte, norm float32) {
	return s.index.Vector(s.mem, id), s.label(id).norm
}

// Level returns the highest level of the graph that an element is on.
func (s Set) Level(id vector.ID) int { return s.index.Level(s.mem, id) }

// Links returns an element's neighbours on one of its levels.
func (s Set) Links(id vector.ID, level int) []vector.ID { return s.index.Links(s.mem, id, level) }

// Search is [vector.Index.Search].
func (s Set) Search(scratch *vector.Scratch, q *vector.Query) []vector.Match {
	return s.index.Search(s.mem, scratch, q)
}

// prefix is the number under which the tree has a name. It sorts as the names do.
func prefix(name []byte) uint64 {
	var first [8]byte
	copy(first[:], name)
	return binary.BigEndian.Uint64(first[:])
}

func (s Set) seek(it *btree.Iter, name []byte) bool {
	it.Open(s.mem, s.names)
	return it.Seek(prefix(name), name)
}

// Find returns the ID of an element.
func (s Set) Find(name []byte) (id vector.ID, found bool) {
	var it btree.Iter
	if !s.seek(&it, name) {
		return 0, false
	}
	return binary.LittleEndian.Uint32(it.Payload()), true
}

// NamesFrom yields, in order, the names that are not less than one.
func (s Set) NamesFrom(first []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		var it btree.Iter
		for s.seek(&it, first); it.Valid() && yield(it.Key()); {
			it.Next()
		}
	}
}

// Put gives an element a vector, and keeps its attributes. It may change any element's ID.
func (s Set) Put(scratch *vector.Scratch, name, row []byte, norm float32, effort int) (id vector.ID, added bool) {
	s.additions++
	id, found := s.Find(name)
	switch {
	case !found:
		id = s.index.Add(s.mem, scratch, row, effort)
		s.christen(id, name)
	case !bytes.Equal(row, s.index.Vector(s.mem, id)):
		kept := *s.label(id)
		s.drop(scratch, id)
		id = s.index.Add(s.mem, scratch, row, effort)
		*s.editLabel(id) = kept
		s.repoint(id)
	}
	s.editLabel(id).norm = norm
	return id, !found
}

// christen names a new vector, and reports false if the name is taken.
func (s Set) christen(id vector.ID, name []byte) bool {
	var payload [4]byte
	binary.LittleEndian.PutUint32(payload[:], id)
	s.editLabel(id).name.set(s.mem, name)
	return s.names.Insert(s.mem, prefix(name), name, payload[:])
}

// repoint makes the name in a vector's label lead to it.
func (s Set) repoint(id vector.ID) {
	var it btree.Iter
	s.seek(&it, s.Name(id))
	binary.LittleEndian.PutUint32(it.EditPayload(), id)
}

func (s Set) drop(scratch *vector.Scratch, id vector.ID) {
	if s.index.Remove(s.mem, scratch, id); int(id) < s.Len() {
		s.repoint(id)
	}
}

// Remove deletes an element. It may change another's ID.
func (s Set) Remove(scratch *vector.Scratch, id vector.ID) {
	name := s.Name(id)
	s.names.Delete(s.mem, prefix(name), name)
	s.SetAttributes(id, nil)
	s.editLabel(id).name.set(s.mem, nil)
	s.drop(scratch, id)
}

// SetAttributes replaces an element's attributes. Empty ones are none.
func (s Set) SetAttributes(id vector.ID, attributes []byte) {
	t := &s.editLabel(id).attributes
	if t.ref() != 0 {
		s.attributed--
	}
	if t.set(s.mem, attributes); t.ref() != 0 {
		s.attributed++
	}
}
