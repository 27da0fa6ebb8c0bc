package schema

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

func TestSynonymsAgainstAMap(t *testing.T) {
	rng, d, model := rand.New(rand.NewPCG(1, 2)), new(Definition), map[string][]string{}
	var earlier *Definition
	var earlierModel map[string][]string
	for i := range 3000 {
		group, terms := strconv.Itoa(rng.IntN(5)), [][]byte(nil)
		for range 1 + rng.IntN(3) {
			term := "w" + strconv.Itoa(rng.IntN(2000))
			if terms = append(terms, []byte(term)); !slices.Contains(model[term], group) {
				model[term] = append(slices.Clip(model[term]), group)
			}
		}
		if d = d.WithSynonyms(group, terms); i == 1000 {
			earlier, earlierModel = d, maps.Clone(model)
		}
		if s := &d.Synonyms; len(s.layers) > 7 || s.Len() != len(model) || !slices.Equal(s.Of(terms[0]), model[string(terms[0])]) {
			t.Fatalf("step %d: %d layers, %d terms of %d, groups %q", i, len(s.layers), s.Len(), len(model), s.Of(terms[0]))
		}
	}
	if !maps.EqualFunc(maps.Collect(d.Synonyms.All), model, slices.Equal) || !maps.EqualFunc(maps.Collect(earlier.Synonyms.All), earlierModel, slices.Equal) {
		t.Error("the synonyms differ from their model")
	}
}
