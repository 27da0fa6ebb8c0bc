package vset

import (
	"errors"
	"fmt"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/vector"
)

// Type is the vector set's registration.
var Type = &record.Type{
	Kind:     record.VectorSet,
	Name:     "vectorset",
	Encoding: func(*record.Record) string { return "raw" },
	Len:      Len,
	Walk:     walk,
	Check:    check,
}

// Len returns the number of elements of a set, which need not exist.
func Len(r *record.Record) int {
	if !r.Exists() || len(r.Value()) == 0 {
		return 0
	}
	return Read(r).Len()
}

// inNames marks the cursors of a walk that is done with the index.
const inNames = 1 << 62

func walk(m *arena.Mem, value []byte, cursor uint64, v *arena.Visitor) uint64 {
	if len(value) == 0 {
		return 0
	}
	s := arena.As[root](value)
	if cursor == 0 && s.projection != 0 {
		if moved := v.Leaf(s.projection); moved != s.projection {
			s.projection = moved
		}
	}
	if cursor&inNames == 0 {
		cursor = s.index.Walk(m, cursor, v, func(b []byte) {
			l := arena.As[label](b)
			for _, t := range [...]*text{&l.name, &l.attributes} {
				if t.ref() != 0 {
					arena.PutRef(t[:], v.Leaf(t.ref()))
				}
			}
		})
		if cursor != 0 {
			return cursor
		}
	}
	if cursor = s.names.Walk(m, cursor&^inNames, v, nil); cursor != 0 {
		return cursor | inNames
	}
	return 0
}

func check(r *record.Record) error {
	if len(r.Value()) == 0 {
		return nil
	}
	s, attributed := Read(r), uint64(0)
	if err := errors.Join(s.index.Check(s.mem), s.names.Check(s.mem)); err != nil {
		return err
	}
	for id := range vector.ID(s.Len()) {
		if got, found := s.Find(s.Name(id)); !found || got != id {
			return fmt.Errorf("vset: the name %.40q does not lead to its vector", s.Name(id))
		}
		attributed += uint64(min(len(s.Attributes(id)), 1))
	}
	if s.names.Len() != s.Len() || attributed != s.attributed {
		return fmt.Errorf("vset: %d names and %d attributes are counted, of %d and %d", s.names.Len(), s.attributed, s.Len(), attributed)
	}
	return nil
}
