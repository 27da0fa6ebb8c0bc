package suggestions

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/record/recordtest"
	"github.com/sorrel-db/sorrel/internal/search/text"
	"github.com/sorrel-db/sorrel/internal/types/completion"
)

func TestSearchAgainstScan(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	word := func(n int) (s []byte) {
		for range n {
			s = append(s, []string{"a", "b", "C", "é", "\x00"}[rng.IntN(5)]...)
		}
		return s
	}
	r, _ := recordtest.New(t, completion.Type)
	defer completion.Type.WalkAll(r, arena.Visiting(r.Mem.Free))
	for range 400 {
		completion.Put(r, completion.Entry{String: word(1 + rng.IntN(6)), Score: float32(rng.IntN(5))})
	}
	for range 200 {
		prefix, limit, most := completion.Fold(word(rng.IntN(5))), rng.IntN(2), 1+rng.IntN(30)
		all, near := search{most: 1000, prefix: prefix}, text.NewFuzzy(prefix, limit)
		for e := range completion.From(r, nil) {
			least := limit + 1
			for end := range string(e.Folded) + "." {
				if d, ok := near.Distance(e.Folded[:end]); ok {
					least = min(least, d)
				}
			}
			if least <= limit {
				all.offer(e, math.Exp(-2*float64(least)))
			}
		}
		all.settle()
		got, want := (&search{most: most}).run(r, prefix, limit > 0), all.best[:min(most, len(all.best))]
		if !slices.EqualFunc(got, want, func(a, b completion.Entry) bool { return string(a.String) == string(b.String) && a.Score == b.Score }) {
			t.Fatalf("%q within %d: got %v, want %v", prefix, limit, got, want)
		}
	}
}
