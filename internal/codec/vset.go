package codec

import (
	"cmp"
	"math"
	"slices"

	"github.com/sorrel-db/sorrel/internal/rdb"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/types/vset"
	"github.com/sorrel-db/sorrel/internal/vector"
)

// A vector set is a module's value of these items:
//
//	dimension, number of elements, M<<8 | quantisation, flags
//	input dimension, matrix                 if it has a projection
//	for each element:
//	  name, attributes if any element has them, vector, how many integers follow
//	  its number, version<<24 | its level
//	  for each level from 0: links, room for links, the links' numbers, a summary from version 1 on
//	  the bits of two float32s: the range of Q8 << 32 | the norm
//
// The summary says which link is the longest. Sorrel does not keep that, and writes version 0,
// for which Redis works it out on loading.
const (
	vsetProjected  = 1
	vsetAttributed = 2

	vsetVersionShift = 24
	vsetDefaultM     = 16 // of sets from before M could be chosen

	badVectorSet = "a vector set is inconsistent"
)

// vsetElements is indexed by the number of the quantisation.
var vsetElements = [...]vector.Element{vector.Float32, vector.Q8, vector.Binary}

func vectorSetRow() *row {
	return &row{
		typ: vset.Type, choose: always(typeModule), encode: encodeVectorSet, digest: digestVectorSet,
		forms: []form{{rdbType: typeModule, module: vset.Type.Name, skip: (*rdb.Reader).SkipModuleData, decode: decodeVectorSet}},
	}
}

func encodeVectorSet(w *rdb.Writer, r *record.Record, _ byte) {
	s := vset.Read(r)
	shape := s.Shape()
	quantisation := slices.Index(vsetElements[:], shape.Element)
	flags := min(uint64(shape.InputDim), 1)*vsetProjected | min(s.Stats().Attributed, 1)*vsetAttributed
	w.Module(vset.Type.Name, 0)
	if writeUints(w, uint64(shape.Dim), uint64(s.Len()), uint64(shape.M<<8|quantisation), flags); shape.InputDim > 0 {
		w.ModuleUint(uint64(shape.InputDim))
		w.ModuleText(s.Projection())
	}
	for id := range vector.ID(s.Len()) {
		if w.ModuleText(s.Name(id)); flags&vsetAttributed != 0 {
			w.ModuleText(s.Attributes(id))
		}
		encodeElement(w, s, id)
	}
	w.ModuleEnd()
}

func encodeElement(w *rdb.Writer, s vset.Set, id vector.ID) {
	row, norm := s.Vector(id)
	w.ModuleText(row[:s.Space().BlobSize()])
	top, integers := s.Level(id), 3
	for level := range top + 1 {
		integers += 2 + len(s.Links(id, level))
	}
	writeUints(w, uint64(integers), uint64(id)+1, uint64(top))
	for level, room := 0, 2*s.Shape().M; level <= top; level, room = level+1, s.Shape().M {
		links := s.Links(id, level)
		writeUints(w, uint64(len(links)), uint64(room))
		for _, other := range links {
			w.ModuleUint(uint64(other) + 1)
		}
	}
	var largest float32
	if s.Space().Element == vector.Q8 {
		largest = s.Space().Range(row)
	}
	w.ModuleUint(uint64(math.Float32bits(largest))<<32 | uint64(math.Float32bits(norm)))
}

func decodeVectorSet(d *Decoder) {
	var dim, count, form, flags, inputDim uint64
	var matrix []byte
	in := d.in
	d.create(0)
	in.Require(in.ModuleVersion() == 0, "unknown version of a vector set")
	if readUints(in, &dim, &count, &form, &flags); flags&vsetProjected != 0 {
		inputDim, matrix = in.ModuleUint(), in.ModuleText()
		in.Require(inputDim >= 1 && inputDim <= vector.MaxDim && uint64(len(matrix)) == 4*dim*inputDim, badVectorSet)
	}
	m := cmp.Or(form>>8, vsetDefaultM)
	in.Require(dim >= 1 && dim <= vector.MaxDim && count <= vector.MaxLen && form&0xff < uint64(len(vsetElements)) &&
		m >= vset.MinM && m <= vector.MaxM && flags <= vsetProjected|vsetAttributed, badVectorSet)
	if !in.OK() {
		return
	}
	s := vset.Create(d.r, vset.Shape{Element: vsetElements[form&0xff], Dim: int(dim), M: int(m), InputDim: int(inputDim)})
	if inputDim > 0 {
		s.SetProjection(matrix)
	}
	var e vset.Saved
	loader := s.Load()
	for ; count > 0 && in.OK(); count-- {
		if e.Name = in.ModuleText(); flags&vsetAttributed != 0 {
			e.Attributes = in.ModuleText()
		}
		if decodeElement(in, s.Space(), &e); in.OK() {
			failOn(in, loader.Add(&e))
		}
	}
	if in.ModuleEnd(); in.OK() {
		failOn(in, loader.Finish())
	}
}

func failOn(in *rdb.Reader, err error) {
	if err != nil {
		in.Fail(err)
	}
}

// decodeElement reads an element from its vector on, reusing the memory of e.
func decodeElement(in *rdb.Reader, space vector.Space, e *vset.Saved) {
	blob, left := in.ModuleText(), in.ModuleUint()
	next := func() uint64 {
		left--
		return in.ModuleUint()
	}
	e.Number = next()
	header := next()
	top, version := header&0xff, header>>vsetVersionShift
	if !in.Require(len(blob) == space.BlobSize() && top <= vector.MaxLevel && version <= 1, badVectorSet) {
		return
	}
	e.Levels = slices.Grow(e.Levels[:0], vector.MaxLevel+1)[:top+1]
	for level := range e.Levels {
		links, n := e.Levels[level][:0], next()
		for in.Require(n <= next(), badVectorSet); n > 0 && in.OK(); n-- {
			links = append(links, next())
		}
		if e.Levels[level] = links; version > 0 {
			next()
		}
	}
	floats := next()
	in.Require(left == 0, badVectorSet)
	e.Row, e.Norm = space.Verbatim(e.Row, blob, math.Float32frombits(uint32(floats>>32))), math.Float32frombits(uint32(floats))
}

// digestVectorSet leaves out the graph, which depends on the order of changes and on the processor.
func digestVectorSet(d *digester, r *record.Record) {
	s := vset.Read(r)
	shape := s.Shape()
	for _, n := range [...]int{int(shape.Element), shape.Dim, shape.M} {
		d.number(uint64(n))
	}
	d.text(s.Projection())
	for id := range vector.ID(s.Len()) {
		var element digester
		row, norm := s.Vector(id)
		element.text(s.Name(id))
		element.text(s.Attributes(id))
		element.text(row)
		element.number(uint64(math.Float32bits(norm)))
		d.unordered(element)
	}
}
