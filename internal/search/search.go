package search

import (
	"bytes"
	"math"
	"slices"
	"strconv"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/search/document"
	"github.com/sorrel-db/sorrel/internal/search/excerpt"
	"github.com/sorrel-db/sorrel/internal/search/expr"
	"github.com/sorrel-db/sorrel/internal/search/index"
	"github.com/sorrel-db/sorrel/internal/search/schema"
)

// A search is one FT.SEARCH. It finds a page, which is then written as the reply.
type search struct {
	request
	layout
	offset, count int
	sortBy        []index.SortKey
	// returned is nil for all fields.
	returned []selection
	excerpts excerpt.Options

	page ranking
	// These hold the parts of the page's rows.
	bytes  []byte
	fields []rowField
}

// A selection is a value to return: what is at a path, or else a yield.
type selection struct {
	name  []byte
	path  *schema.Path
	yield string
}

func (f *family) search(c *engine.Call) error { return f.runSearch(c, c.Args[1], c.Args[2:], nil) }

// runSearch runs a query, which is the first of the arguments, and writes the reply.
func (f *family) runSearch(c *engine.Call, name []byte, args [][]byte, profile *profile) error {
	s := f.searches.Get().(*search)
	defer f.releaseSearch(s)
	if err := f.beginSearch(s, c, name, args); err != nil {
		return err
	}
	s.profile = profile
	s.Limit, s.Order = min(s.offset+s.count, index.Unlimited), s.sortBy
	var err error
	switch {
	case c.Answers():
		return s.answer(func(int) {}, func() (ranking, error) {
			s.offset, s.count, s.withSortKeys = 0, s.Limit, true
			err := s.findPage()
			return s.page, err
		})
	case c.Gathers():
		s.page, err = s.gather(0)
		s.page.Rows = s.page.Rows[min(s.offset, len(s.page.Rows)):]
	default:
		err = s.consistently(s.findPage)
	}
	if err == nil {
		s.page.write(&c.Reply, &s.layout)
	}
	return err
}

func (f *family) releaseSearch(s *search) {
	const keptBytes, keptItems = 256 << 10, 4096
	if cap(s.bytes) <= keptBytes && max(cap(s.fields), cap(s.page.Rows)) <= keptItems {
		clear(s.page.Rows)
		clear(s.fields)
		*s = search{request: request{source: s.source, stemmer: s.stemmer}, page: ranking{Rows: s.page.Rows[:0]}, bytes: s.bytes[:0], fields: s.fields[:0]}
		f.searches.Put(s)
	}
}

// findPage fills the page with the rows that the search asks for.
func (s *search) findPage() error {
	s.bytes, s.fields = s.bytes[:0], s.fields[:0]
	result, sortValues, err := s.findHits()
	if err != nil {
		return err
	}
	s.page = ranking{Total: result.Total, Warnings: result.Warnings, Best: result.Best, Rows: s.page.Rows[:0]}
	var terms *termSet
	if s.WithTerms {
		terms = s.newTermSet(result)
	}
	for i := s.offset; i < min(len(result.Hits), s.offset+s.count); i++ {
		h := &result.Hits[i]
		r := s.rowOf(result, h)
		r.Payload, r.Explanation = h.Payload(), h.Explanation
		if s.withSortKeys {
			r.SortValues = sortValues(i)
		}
		if first := len(s.fields); !s.noContent {
			language := s.Language
			if err := s.load(result, h, func(source *document.Source) {
				if s.readFields(source, result, h); terms != nil {
					language = source.Language(s.Definition)
				}
			}); err != nil {
				return err
			}
			if r.Fields = s.fields[first:]; terms != nil {
				s.markFields(terms, r.Fields, language)
			}
		}
		if s.page.Rows = append(s.page.Rows, r); s.tooLarge(len(s.bytes)) {
			return engine.ErrHugeReply
		}
	}
	return nil
}

// findHits returns at least the hits up to the end of the page, in order, and a way to their sort values.
func (s *search) findHits() (_ *index.Result, sortValues func(hit int) []index.SortValue, _ error) {
	if s.count > 0 && slices.ContainsFunc(s.sortBy, func(key index.SortKey) bool { return key.Field != nil && !index.Holds(key.Field) }) {
		return s.sortByLoading()
	}
	result, err := s.find()
	return result, func(hit int) []index.SortValue { return sortValuesOf(result, &result.Hits[hit], s.sortBy) }, err
}

// sortByLoading sorts by a field that is not SORTABLE, which takes reading every match.
func (s *search) sortByLoading() (*index.Result, func(hit int) []index.SortValue, error) {
	type sortable struct {
		index.Hit
		values []index.SortValue
	}
	s.Limit, s.Order, s.Unranked = index.Unlimited, nil, true
	result, err := s.find()
	if err != nil {
		return nil, nil, err
	}
	var kept []sortable
	wanted := s.offset + s.count
	trim := func() {
		slices.SortStableFunc(kept, func(a, b sortable) int { return compareSortValues(s.sortBy, a.values, b.values) })
		kept = kept[:min(len(kept), wanted)]
	}
	if s.sortBy[len(s.sortBy)-1].Descending {
		slices.Reverse(result.Hits)
	}
	for i := range result.Hits {
		h := &result.Hits[i]
		if _, err := s.loadLatest(h, func(source *document.Source) { kept = append(kept, sortable{*h, s.loadSortValues(source, result, h)}) }); err != nil {
			return nil, nil, err
		}
		if len(kept) > 2*wanted+64 {
			trim()
		}
		if ends, err := s.endsAt(i, &result.Warnings); err != nil {
			return nil, nil, err
		} else if ends {
			break
		}
	}
	trim()
	result.Hits = result.Hits[:0]
	for _, item := range kept {
		result.Hits = append(result.Hits, item.Hit)
	}
	return result, func(hit int) []index.SortValue { return kept[hit].values }, nil
}

func (s *search) loadSortValues(source *document.Source, result *index.Result, h *index.Hit) []index.SortValue {
	values := make([]index.SortValue, len(s.sortBy))
	for i := range s.sortBy {
		if key := &s.sortBy[i]; key.Field == nil || index.Holds(key.Field) {
			values[i] = result.SortValue(h, key)
		} else if text, found := source.Text(key.Field.Path, false); found {
			values[i] = index.SortValue{Present: true, Text: bytes.Clone(text)}
		}
	}
	return values
}

// compareSortValues orders two rows by their values for some keys.
func compareSortValues(keys []index.SortKey, a, b []index.SortValue) int {
	for i := range keys {
		if order := keys[i].Compare(a[i], b[i]); order != 0 {
			return order
		}
	}
	return 0
}

// keep copies a part of a row, unless the page is too large already and is going to be refused.
func (s *search) keep(b []byte) []byte {
	if s.tooLarge(len(s.bytes)) {
		return nil
	}
	s.bytes = append(s.bytes, b...)
	return s.bytes[len(s.bytes)-len(b):]
}

// readFields adds the fields of one row. Unless they are named, those are the yields, the fields by
// which it is sorted, and then all others.
func (s *search) readFields(source *document.Source, result *index.Result, h *index.Hit) {
	several, first := s.dialect >= 3, len(s.fields)
	addPath := func(name []byte, path *schema.Path) {
		if value, found := source.Text(path, several); found {
			s.fields = append(s.fields, rowField{name, s.keep(value)})
		}
	}
	addYield := func(name []byte, y *index.Yield) {
		if value := y.Of(h); !math.IsNaN(value) {
			var buffer [32]byte
			s.fields = append(s.fields, rowField{name, s.keep(expr.AppendNumber(buffer[:0], value))})
		}
	}
	for _, chosen := range s.returned {
		if i := slices.IndexFunc(result.Yields, func(y index.Yield) bool { return y.Name == chosen.yield }); i >= 0 {
			addYield(chosen.name, &result.Yields[i])
		} else if chosen.path != nil {
			addPath(chosen.name, chosen.path)
		}
	}
	if s.returned != nil {
		return
	}
	for i := range result.Yields {
		addYield(s.keep([]byte(result.Yields[i].Name)), &result.Yields[i])
	}
	for i, key := range s.sortBy {
		if key.Field != nil && !slices.ContainsFunc(s.sortBy[:i], func(other index.SortKey) bool { return other.Field == key.Field }) {
			addPath(s.keep([]byte(key.Field.Name)), key.Field.Path)
		}
	}
	leading := s.fields[first:]
	source.Each(several, func(name, value []byte) {
		if !s.hides(name) && !slices.ContainsFunc(leading, func(f rowField) bool { return bytes.Equal(f.Name, name) }) {
			s.fields = append(s.fields, rowField{s.keep(name), s.keep(value)})
		}
	})
}

// hides reports whether a hash's field is its document's payload, score or language and nothing else.
func (s *search) hides(name []byte) bool {
	for _, path := range [...]*schema.Path{s.PayloadField, s.ScoreField, s.LanguageField} {
		if path != nil && bytes.Equal(path.Text, name) {
			return s.Field(string(name)) == nil
		}
	}
	return false
}

func appendSortKey(dst []byte, v index.SortValue) []byte {
	if v.IsNumber {
		return strconv.AppendFloat(append(dst, '#'), v.Number, 'g', 17, 64)
	}
	return append(append(dst, '$'), v.Text...)
}
