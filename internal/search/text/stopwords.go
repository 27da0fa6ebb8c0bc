package text

import (
	"maps"
	"slices"
	"strings"
)

// StopWords is an immutable set of words that are too common to index. Nil is the empty set.
type StopWords struct {
	words map[string]struct{}
	// lengths has, for each first byte, a bit for each length that a word with it has.
	// It spares most words the map.
	lengths [256]uint16
}

// NewStopWords returns the set of the given words, in lower case.
func NewStopWords(words []string) *StopWords {
	s := &StopWords{words: make(map[string]struct{}, len(words))}
	for _, word := range words {
		if term := Fold(nil, []byte(word)); len(term) > 0 {
			s.words[string(term)] = struct{}{}
			s.lengths[term[0]] |= lengthBit(term)
		}
	}
	return s
}

// DefaultStopWords returns the set of an index that names none.
func DefaultStopWords() *StopWords {
	return NewStopWords(strings.Fields(`a an and are as at be but by for if in into is it no not of on
		or such that the their then there these they this to was will with`))
}

func lengthBit(term []byte) uint16 { return 1 << min(len(term), 15) }

// Has reports whether a term, which is in lower case, is in the set.
func (s *StopWords) Has(term []byte) bool {
	if s == nil || len(term) == 0 || s.lengths[term[0]]&lengthBit(term) == 0 {
		return false
	}
	_, ok := s.words[string(term)]
	return ok
}

// List returns the words in order.
func (s *StopWords) List() []string {
	if s == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(s.words))
}
