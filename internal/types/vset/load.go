package vset

import (
	"errors"

	"github.com/sorrel-db/sorrel/internal/vector"
)

var errDuplicate = errors.New("a vector set has an element twice")

// Saved is an element as files have it.
type Saved struct {
	Name, Attributes, Row []byte
	Norm                  float32
	// Number is what the links of other elements call it, and Levels has its own.
	Number uint64
	Levels [][]uint64
}

// Loader fills a new set with saved elements, and keeps their graph.
type Loader struct {
	set   Set
	graph *vector.Loader
}

// Load returns a loader. The set can be walked at any time, and used once Finish has succeeded.
func (s Set) Load() Loader { return Loader{s, s.index.Load(s.mem)} }

// Add adds an element.
func (l Loader) Add(e *Saved) error {
	s := l.set
	id := l.graph.Add(e.Number, e.Row, e.Levels)
	s.additions++
	s.editLabel(id).norm = e.Norm
	if s.SetAttributes(id, e.Attributes); !s.christen(id, e.Name) {
		return errDuplicate
	}
	return nil
}

// Finish checks the graph.
func (l Loader) Finish() error { return l.graph.Finish(new(vector.Scratch)) }
