package admin

import (
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestRankingKeepsItsBound(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	zipf := rand.NewZipf(rng, 1.01, 1, 1<<20)
	var r ranking
	var total int64
	model := map[string]int64{}
	for i := range 200_000 {
		name, weight := strconv.FormatUint(zipf.Uint64(), 10), rng.Int64N(100)
		if i > 150_000 && i%100 == 0 {
			name = "latecomer"
		}
		r.add([]byte(name), weight)
		model[name] += weight
		total += weight
	}
	if len(model) < 4*rankedKeys || len(r.byName) > rankedKeys {
		t.Fatalf("it holds %d of %d keys", len(r.byName), len(model))
	}
	got := map[string]int64{}
	for _, key := range r.top(rankedKeys) {
		got[key.name] = key.weight
	}
	for name, want := range model {
		if short := want - got[name]; short < 0 || short > total*2/rankedKeys {
			t.Errorf("%s weighs %d, want %d", name, got[name], want)
		}
	}
	if first := r.top(1); len(first) != 1 || first[0].name != "0" {
		t.Errorf("the heaviest is %v", first)
	}
}
