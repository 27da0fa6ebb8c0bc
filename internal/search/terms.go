package search

import (
	"maps"
	"slices"

	"github.com/sorrel-db/sorrel/internal/search/document"
	"github.com/sorrel-db/sorrel/internal/search/index"
	"github.com/sorrel-db/sorrel/internal/search/query"
	"github.com/sorrel-db/sorrel/internal/search/schema"
	"github.com/sorrel-db/sorrel/internal/search/text"
)

// A termSet tells which words of a document a query has matched. The index does not know where in
// a text its words are, so the text is cut up again.
type termSet struct {
	*schema.Definition
	result *index.Result
	// numbers leads from a form and a spelling to places in the result's Terms.
	numbers map[query.Form]map[string][]int
	stemmer *text.Stemmer
}

// newTermSet takes a result that was found WithTerms.
func (r *request) newTermSet(result *index.Result) *termSet {
	s := &termSet{r.Definition, result, map[query.Form]map[string][]int{}, &r.stemmer}
	for n, term := range result.Terms {
		if s.numbers[term.Form] == nil {
			s.numbers[term.Form] = map[string][]int{}
		}
		s.numbers[term.Form][term.Text] = append(s.numbers[term.Form][term.Text], n)
	}
	return s
}

// match returns the number of a term that a word of a field stands for.
func (s *termSet) match(f *schema.Field, language text.Language, word []byte) (n int, found bool) {
	is := func(form query.Form, spelling string) bool {
		for _, n = range s.numbers[form][spelling] {
			if s.result.Terms[n].Fields.Meets(f.Mask) {
				return true
			}
		}
		return false
	}
	found = is(query.Word, string(word)) ||
		!f.NoStem && s.numbers[query.Stem] != nil && is(query.Stem, string(s.stemmer.Stem(language, word))) ||
		f.Phonetic && is(query.Sound, string(text.Phonetic(nil, word))) ||
		slices.ContainsFunc(s.Synonyms.Of(word), func(group string) bool { return is(query.Synonym, group) })
	return n, found
}

// foundIn returns, in order, the numbers of the terms that a document's texts have.
func (s *termSet) foundIn(content *document.Content) []int {
	found, tokens := map[int]bool{}, text.Tokenizer{Language: content.Language}
	for i, f := range s.Fields {
		for _, value := range content.Fields[i].Texts {
			for tokens.Reset(value, s.StopWords); f.Kind == schema.Text && tokens.Next(); {
				if n, ok := s.match(f, content.Language, tokens.Term); ok {
					found[n] = true
				}
			}
		}
	}
	return slices.Sorted(maps.Keys(found))
}

// markFields applies HIGHLIGHT and SUMMARIZE to the text fields of a row.
func (s *search) markFields(terms *termSet, fields []rowField, language text.Language) {
	for i, shown := range fields {
		if f := s.textShownAs(shown.Name); f != nil {
			fields[i].Value = s.keep(s.excerpts.Apply(string(shown.Name), shown.Value, language, func(word []byte) (int, bool) {
				return terms.match(f, language, word)
			}))
		}
	}
}

// textShownAs returns the text field whose value a row has under a name, or nil.
func (s *search) textShownAs(name []byte) *schema.Field {
	for _, chosen := range s.returned {
		if chosen.path != nil && string(chosen.name) == string(name) {
			name = chosen.path.Text
			break
		}
	}
	for _, f := range s.Fields {
		if f.Kind == schema.Text && string(f.Path.Text) == string(name) {
			return f
		}
	}
	return nil
}
