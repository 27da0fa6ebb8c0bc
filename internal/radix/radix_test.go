package radix

import (
	"bytes"
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSortAgreesWithComparing(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for round := range 400 {
		got := make([][2]uint64, rng.IntN(1<<rng.IntN(13)))
		for i := range got {
			keys := [...]uint64{rng.Uint64(), rng.Uint64N(5), rng.Uint64() >> rng.IntN(64), uint64(i / 3), ^uint64(i)}
			got[i] = [2]uint64{keys[round%len(keys)], rng.Uint64N(100)}
		}
		want := slices.Clone(got)
		slices.SortFunc(want, func(a, b [2]uint64) int { return slices.Compare(a[:], b[:]) })
		Sort(got, func(i int) uint64 { return got[i][0] }, func(i, j int) int { return cmp.Compare(got[i][1], got[j][1]) })
		if !slices.Equal(got, want) {
			t.Fatalf("round %d: %d items are out of order", round, len(got))
		}
	}
}

func TestKeysKeepTheOrder(t *testing.T) {
	floats := []float64{math.Inf(-1), -2, -5e-324, math.Copysign(0, -1), 0, 5e-324, 1.5, math.Inf(1)}
	for i, f := range floats[1:] {
		if cmp.Compare(OfFloat(floats[i]), OfFloat(f)) != cmp.Compare(floats[i], f) {
			t.Errorf("%v and %v", floats[i], f)
		}
	}
	texts := bytes.Split([]byte(",\x00,a,a\x00,ab,abcdefgh,abcdefghi,b,\xff"), []byte(","))
	if !slices.IsSortedFunc(texts, func(a, b []byte) int { return cmp.Compare(OfText(a), OfText(b)) }) || OfText(texts[2]) == OfText(texts[4]) {
		t.Error("the keys of texts are out of order")
	}
}
