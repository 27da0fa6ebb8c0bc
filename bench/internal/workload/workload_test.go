package workload

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/bench/internal/wire"
)

func TestEveryWorkloadIsNamedOnceAndSendsWhatItCounts(t *testing.T) {
	seen := map[string]bool{}
	for _, w := range All() {
		cursor := EncodeSteps(w.Step, 3).Cursor()
		for _, depth := range w.Depths {
			id := w.ID(depth)
			if seen[id] {
				t.Errorf("%s is declared twice", id)
			}
			seen[id] = true
			batch, commands := cursor.Next(depth, 7)
			if n, err := new(wire.Scanner).Scan(batch); n != commands || n > depth || err != nil {
				t.Errorf("%s: %d commands, counted as %d: %v", id, n, commands, err)
			}
			if bytes.ContainsAny(batch, lapMark+connMark) {
				t.Errorf("%s: a mark is left in its commands", id)
			}
		}
	}
}

func TestSerialsRiseAcrossLapsForEachCursor(t *testing.T) {
	pool := EncodeSteps(func(s *Step) { s.Do(s.Conn() + ":" + s.Serial()) }, 2)
	fast, slow := pool.Cursor(), pool.Cursor()
	var got []string
	for conn, cursor := range []*Cursor{fast, fast, fast, slow} {
		batch, _ := cursor.Next(1, conn)
		got = append(got, strings.Fields(string(batch))[2])
	}
	want := []string{"00:100000000000", "01:100000000001", "02:100010000000", "03:100000000000"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEarlierUndoesEveryStepOfALap(t *testing.T) {
	const steps = 50_000
	balance := map[int]int{}
	for i := range steps {
		s := &Step{Index: i, steps: steps}
		added, removed := s.Pick(1<<30), s.Earlier().Pick(1<<30)
		if added == removed {
			t.Fatalf("step %d undoes itself", i)
		}
		balance[added]++
		balance[removed]--
	}
	for key, n := range balance {
		if n != 0 {
			t.Fatalf("key %d is off by %d", key, n)
		}
	}
}

func TestPicksAreSpreadLikeRandomOnes(t *testing.T) {
	const n = 100_000
	seen := map[int]bool{}
	for i := range n {
		seen[(&Step{Index: i}).Pick(n)] = true
	}
	if len(seen) < 62_500 || len(seen) > 64_000 { // 1 - 1/e of them
		t.Errorf("%d distinct picks of %d", len(seen), n)
	}
}

func TestDatasetsHoldEveryItemOnce(t *testing.T) {
	const n = 12_345
	keys := 0
	for batch, commands := range Strings(n).Batches() {
		if got, err := new(wire.Scanner).Scan(batch); got != commands || err != nil {
			t.Fatalf("%d commands, counted as %d: %v", got, commands, err)
		}
		keys += bytes.Count(batch, []byte(KeyPrefix))
	}
	if keys != n {
		t.Errorf("%d keys, want %d", keys, n)
	}
}
