package vset

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/record/recordtest"
	"github.com/sorrel-db/sorrel/internal/vector"
)

type element struct {
	row, attributes string
	norm            float32
}

type model map[string]element

func step(shape Shape, scratch *vector.Scratch) func(*rand.Rand, *record.Record, *model) {
	return func(rng *rand.Rand, r *record.Record, m *model) {
		if len(r.Value()) == 0 {
			Create(r, shape)
		}
		s, n := Edit(r), rng.IntN(400)
		name := strings.Repeat(strconv.Itoa(n), n%7*(1+n%11/10*200))
		id, found := s.Find([]byte(name))
		switch e, op := (*m)[name], rng.IntN(8); {
		case op < 2 && found:
			s.Remove(scratch, id)
			delete(*m, name)
		case op < 4 && found:
			e.attributes = strings.Repeat("a", rng.IntN(3)*n)
			s.SetAttributes(id, []byte(e.attributes))
			(*m)[name] = e
		default:
			values := make([]float32, max(shape.Dim, shape.InputDim))
			for i := range values {
				values[i] = float32(rng.IntN(3) - 1)
			}
			if shape.InputDim > 0 {
				values = s.Project(nil, values)
			}
			row, norm := s.Space().Quantise(nil, values)
			s.Put(scratch, []byte(name), row, norm, 10)
			(*m)[name] = element{string(row), e.attributes, norm}
		}
	}
}

func compare(t *testing.T, r *record.Record, m *model) {
	s, got := Read(r), model{}
	var names []string
	for name := range s.NamesFrom(nil) {
		id, _ := s.Find(name)
		row, norm := s.Vector(id)
		got[string(name)], names = element{string(row), string(s.Attributes(id)), norm}, append(names, string(name))
		if !bytes.Equal(s.Name(id), name) {
			t.Errorf("%.20q is called %.20q", name, s.Name(id))
		}
	}
	if !maps.Equal(got, *m) || !slices.IsSorted(names) {
		t.Errorf("the set has %d elements and the model %d, or they differ", len(got), len(*m))
	}
}

func TestModel(t *testing.T) {
	rounds := 8
	if testing.Short() {
		rounds = 2
	}
	for seed, shape := range []Shape{{vector.Q8, 3, 4, 0}, {vector.Float32, 70, 16, 90}, {vector.Binary, 100, 5, 0}} {
		recordtest.Model[model]{
			Type: Type, Step: step(shape, new(vector.Scratch)), Compare: compare,
			Clone: func(m *model) *model { return new(maps.Clone(*m)) },
		}.Run(t, uint64(seed), &model{}, rounds, 150)
	}
}
