package schema

import (
	"maps"
	"slices"

	"github.com/sorrel-db/sorrel/internal/search/text"
)

// Synonyms leads from a term to the names of its groups. It is immutable, and its zero value is empty.
//
// Its terms lie in layers, of which a later one overrides. Each is less than a quarter of the one
// before, so there are few, and over many changes a term is copied only a few dozen times.
type Synonyms struct {
	layers []map[string][]string
	terms  int
}

// NewSynonyms returns synonyms that own a map.
func NewSynonyms(groups map[string][]string) Synonyms {
	if len(groups) == 0 {
		return Synonyms{}
	}
	return Synonyms{[]map[string][]string{groups}, len(groups)}
}

// Len returns the number of terms.
func (s *Synonyms) Len() int { return s.terms }

// Of returns the groups of a term, for reading.
func (s *Synonyms) Of(term []byte) []string {
	for i := len(s.layers) - 1; i >= 0; i-- {
		if groups, found := s.layers[i][string(term)]; found {
			return groups
		}
	}
	return nil
}

// All yields the terms in order, with their groups.
func (s *Synonyms) All(yield func(term string, groups []string) bool) {
	all := merged(s.layers, s.terms)
	for _, term := range slices.Sorted(maps.Keys(all)) {
		if !yield(term, all[term]) {
			return
		}
	}
}

func merged(layers []map[string][]string, size int) map[string][]string {
	all := make(map[string][]string, size)
	for _, layer := range layers {
		maps.Copy(all, layer)
	}
	return all
}

// WithSynonyms returns the definition in which some terms have joined a group.
func (d *Definition) WithSynonyms(group string, terms [][]byte) *Definition {
	next, top := *d, map[string][]string{}
	next.Revision++
	s := &next.Synonyms
	for _, term := range terms {
		folded := text.Fold(nil, term)
		if groups := s.Of(folded); !slices.Contains(groups, group) && top[string(folded)] == nil {
			if top[string(folded)] = append(slices.Clip(groups), group); groups == nil {
				s.terms++
			}
		}
	}
	if len(top) == 0 {
		return &next
	}
	kept, size := len(s.layers), len(top)
	for ; kept > 0 && len(s.layers[kept-1]) <= 4*size; kept-- {
		size += len(s.layers[kept-1])
	}
	s.layers = append(s.layers[:kept:kept], merged(append(slices.Clip(s.layers[kept:]), top), size))
	return &next
}
