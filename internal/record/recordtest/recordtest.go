// Package recordtest checks that a data type keeps the promises on which
// snapshots, rollback, copying and compaction rest. Only tests call it.
package recordtest

import (
	"math/rand/v2"
	"testing"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/record"
)

// New returns an empty value of a type in an arena that lasts as long as the test.
func New(t testing.TB, typ *record.Type) (*record.Record, *arena.Arena) {
	a := arena.New()
	t.Cleanup(a.Close)
	r := &record.Record{Mem: a.NewMem()}
	r.Create([]byte("key"), typ.Kind, 0, 0)
	return r, a
}

// Model pairs a data type with a plain implementation of the same thing.
type Model[M any] struct {
	Type *record.Type
	// Step makes one random change to both the value and the model.
	Step func(rng *rand.Rand, r *record.Record, model *M)
	// Clone returns an independent copy of a model.
	Clone func(model *M) *M
	// Compare fails the test unless the value and the model hold the same.
	Compare func(t *testing.T, r *record.Record, model *M)
}

// Run takes an empty value and its model through rounds of random steps. Between
// rounds it rolls steps back, replaces the value with a copy and compacts it, and
// checks after each that the contents are right and that no block has leaked.
func (m Model[M]) Run(t *testing.T, seed uint64, model *M, rounds, stepsPerRound int) {
	r, a := New(t, m.Type)
	rng := rand.New(rand.NewPCG(seed, 0))
	steps := func(model *M, n int) {
		for range n {
			m.Step(rng, r, model)
		}
	}
	verify := func(after string) {
		if m.Type.Check != nil {
			if err := m.Type.Check(r); err != nil {
				t.Fatalf("seed %d, after %s: %v", seed, after, err)
			}
		}
		if size, used := m.Type.Size(r), a.Stats().Used; int64(size) != used {
			t.Fatalf("seed %d, after %s: the walk finds %d bytes of %d", seed, after, size, used)
		}
		if m.Compare(t, r, model); t.Failed() {
			t.Fatalf("seed %d, after %s: the contents differ", seed, after)
		}
	}
	for range rounds {
		steps(model, stepsPerRound)
		verify("random steps")

		var undo arena.Undo
		start := r.Ref()
		undo.Begin(r.Mem)
		steps(m.Clone(model), 1+rng.IntN(1+rng.IntN(stepsPerRound)))
		undo.Rollback()
		r.Open(start.Address())
		verify("a rollback (was every write announced?)")

		old := *r
		m.Type.Copy(r, &old, old.Key())
		m.Type.WalkAll(&old, arena.Visiting(r.Mem.Free))
		verify("copying")

		compact(m.Type, r, func() bool { return rng.IntN(4) == 0 })
		verify("compaction")
	}
}

func compact(typ *record.Type, r *record.Record, tired func() bool) {
	v := arena.Compacting(r.Mem, tired)
	for cursor := uint64(0); typ.Walk != nil; {
		if cursor = typ.Walk(r.Mem, r.Value(), cursor, v); cursor == 0 {
			break
		}
	}
	r.Walk(v)
}
