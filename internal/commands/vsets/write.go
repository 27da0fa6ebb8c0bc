package vsets

import (
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/vset"
	"github.com/sorrel-db/sorrel/internal/vector"
)

const (
	defaultM, defaultAddEffort = 16, 200

	errProjectionSize = resp.Error("ERR the matrix for REDUCE would exceed 512 MB or the memory limit")
	errFull           = resp.Error("ERR the vector set is full")
)

// addition is what VADD asks for, apart from the vector.
type addition struct {
	vset.Shape
	name, attributes []byte
	setsAttributes   bool
	effort           int
	// cas has the places of CAS, which asks Redis to use a thread.
	cas []int
}

func parseAddition(c *engine.Call, w *workspace) (addition, error) {
	a := addition{Shape: vset.Shape{Element: vector.Q8, M: defaultM}, effort: defaultAddEffort}
	p := c.Parse(2)
	if p.Word("REDUCE") {
		a.Dim = int(p.IntOr(1, vector.MaxDim, errVector))
	}
	if w.parseVector(&p); a.Dim == 0 {
		a.Dim = len(w.values)
	} else {
		a.InputDim = len(w.values)
		p.Require(a.Dim <= a.InputDim, errVector)
	}
	if p.Err() == nil && !p.More() {
		return a, engine.WrongArity(c.Command())
	}
	for a.name = p.Bytes(); p.More(); {
		switch {
		case p.Word("CAS"):
			a.cas = append(a.cas, p.Index()-1)
		case p.Word("NOQUANT"):
			a.Element = vector.Float32
		case p.Word("Q8"):
			a.Element = vector.Q8
		case p.Word("BIN"):
			a.Element = vector.Binary
		case p.Option("EF"):
			a.effort = int(p.IntOr(1, maxEffort, errEffort))
		case p.Option("M"):
			a.M = int(p.IntOr(vset.MinM, vector.MaxM, resp.Error("ERR invalid M")))
		case p.Option("SETATTR"):
			a.attributes, a.setsAttributes = p.Bytes(), true
		default:
			p.Fail(resp.Error("ERR invalid option after element"))
		}
	}
	return a, p.Err()
}

// fits reports why an addition does not suit a set.
func (a *addition) fits(s vset.Set) error {
	switch shape, given := s.Shape(), max(a.Dim, a.InputDim); {
	case a.Element != shape.Element:
		return resp.Error("ERR asked quantization mismatch with existing vector set")
	case a.M != shape.M:
		return resp.Error("ERR asked M value mismatch with existing vector set")
	case shape.InputDim == 0 && given != shape.Dim, shape.InputDim > 0 && (a.InputDim == 0 || a.Dim != shape.Dim):
		return wrongDim(given, shape)
	case shape.InputDim == 0 && a.InputDim > 0:
		return resp.Error("ERR cannot add projection to existing set without projection")
	case a.InputDim != shape.InputDim:
		return wrongInputDim(given, shape)
	case s.Len() >= vector.MaxLen:
		return errFull
	}
	return nil
}

func vadd(c *engine.Call, w *workspace) error {
	a, err := parseAddition(c, w)
	if err != nil {
		return err
	}
	k, err := c.Write(1, vset.Type)
	switch size := a.ProjectionBytes(); {
	case err != nil:
	case k.Exists():
		err = a.fits(vset.Read(&k.Record))
	case size > vset.MaxProjectionBytes || !c.Affords(size):
		err = errProjectionSize
	default:
		k.Ensure(vset.Type)
		vset.Create(&k.Record, a.Shape)
	}
	if err != nil {
		return err
	}
	s := vset.Edit(&k.Record)
	if a.InputDim > 0 {
		w.project(s)
	}
	norm := w.quantise(s)
	id, added := s.Put(&w.scratch, a.name, w.row, norm, a.effort)
	if a.setsAttributes {
		s.SetAttributes(id, a.attributes)
	}
	if changed(k); len(a.cas) > 0 {
		a.journalWithoutCAS(c)
	}
	c.Reply.Bool(added)
	return nil
}

// journalWithoutCAS keeps the journal fit for Redis, which aborts on CAS in a file that it loads.
func (a *addition) journalWithoutCAS(c *engine.Call) {
	entry, from := c.Journal("VADD"), 1
	for _, at := range append(a.cas, len(c.Args)) {
		entry.Bytes(c.Args[from:at]...)
		from = at + 1
	}
}

func vrem(c *engine.Call, w *workspace) error {
	k, id, found, err := element(c, engine.ForWriting)
	if found {
		s := vset.Edit(&k.Record)
		s.Remove(&w.scratch, id)
		if changed(k); s.Len() == 0 {
			k.Delete()
		}
	}
	c.Reply.Bool(found)
	return err
}

func vsetattr(c *engine.Call) error {
	k, id, found, err := element(c, engine.ForWriting)
	if found {
		vset.Edit(&k.Record).SetAttributes(id, c.Args[3])
		changed(k)
	}
	c.Reply.Bool(found)
	return err
}
