package spelling

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/search/text"
)

// A Misspelling is a word of a query that no document has.
type Misspelling struct {
	Word string
	// Corrections has, for each term that is near the word, the share of the documents that have it.
	Corrections map[string]float64
}

// Consult drops the words that a dictionary to exclude has, and adds to the others the terms of
// the dictionaries to include that are within a distance. Interrupted can end it with an error.
func (ds *Dictionaries) Consult(words []Misspelling, include, exclude []string, distance int, interrupted func() error) ([]Misspelling, error) {
	ds.mu.RLock()
	defer ds.mu.RUnlock()
	for _, name := range slices.Concat(include, exclude) {
		if ds.byName[name] == nil {
			return nil, resp.Error("Dict does not exist: " + name)
		}
	}
	words = slices.DeleteFunc(words, func(m Misspelling) bool {
		return slices.ContainsFunc(exclude, func(name string) bool {
			_, has := ds.byName[name][m.Word]
			return has
		})
	})
	var folded []byte
	for _, m := range words {
		near := text.NewFuzzy([]byte(m.Word), distance)
		for _, name := range include {
			for term := range ds.byName[name] {
				folded = text.Fold(folded[:0], []byte(term))
				if _, ok := near.Distance(folded); ok {
					m.Corrections[term] += 0
				}
			}
			if err := interrupted(); err != nil {
				return nil, err
			}
		}
	}
	return words, nil
}

// Write writes the reply of FT.SPELLCHECK.
func Write(w *resp.Writer, words []Misspelling) {
	if w.RESP3 {
		w.Map(1)
		w.Status("results")
		w.Map(len(words))
	} else {
		w.Array(len(words))
	}
	for _, m := range words {
		if !w.RESP3 {
			w.Array(3)
			w.Status("TERM")
		}
		w.BulkString(m.Word)
		w.Array(len(m.Corrections))
		for _, term := range slices.SortedFunc(maps.Keys(m.Corrections), func(a, b string) int {
			return cmp.Or(cmp.Compare(m.Corrections[b], m.Corrections[a]), strings.Compare(a, b))
		}) {
			if w.Map(1); w.RESP3 {
				w.BulkString(term)
				w.Double(m.Corrections[term])
			} else {
				w.Double(m.Corrections[term])
				w.BulkString(term)
			}
		}
	}
}
