package search

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/search/document"
	"github.com/sorrel-db/sorrel/internal/search/excerpt"
	"github.com/sorrel-db/sorrel/internal/search/expr"
	"github.com/sorrel-db/sorrel/internal/search/index"
	"github.com/sorrel-db/sorrel/internal/search/query"
	"github.com/sorrel-db/sorrel/internal/search/schema"
)

const (
	maxSortKeys = 8
	errFormat   = resp.Error("FORMAT can only be STRING")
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

func (f *family) beginSearch(s *search, c *engine.Call, name []byte, args [][]byte) error {
	if err := f.begin(&s.request, c, name); err != nil {
		return err
	}
	limit := c.Config().Search.MaxSearchResults
	s.count = min(10, limit)
	p := schema.NewArgs(args[1:])
	for p.More() {
		if !s.searchOption(&p, limit) && !s.option(&p) && !s.filterOption(&p) {
			p.Fail(schema.Errorf("Unknown argument `%s` at position %d for <main>", engine.Excerpt(p.Bytes()), p.Index()))
		}
	}
	p.Require(!s.Explain || s.withScores, resp.Error("EXPLAINSCORE must be accompanied with WITHSCORES"))
	if p.Err() != nil {
		return p.Err()
	}
	if err := s.prepare(args[0]); err != nil {
		return err
	}
	for _, key := range s.sortBy {
		if key.Field == nil && !s.yields(key.Yield) {
			return schema.Errorf("Property `%s` not loaded nor in schema", engine.Excerpt([]byte(key.Yield)))
		}
	}
	return nil
}

func (s *search) yields(name string) (found bool) {
	s.Root.Walk(func(n *query.Node) { found = found || n.Op == query.Vector && n.Vector.Yield == name })
	return found
}

func (s *search) searchOption(p *schema.Args, limit int) bool {
	switch {
	case p.Word("LIMIT"):
		s.readLimit(p, limit)
	case p.Word("NOCONTENT"):
		s.noContent = true
	case p.Word("RETURN"):
		s.readReturn(p)
	case p.Word("SORTBY"):
		s.readSortBy(p)
	case p.Word("WITHSCORES"):
		s.withScores, s.WithScores = true, true
	case p.Word("EXPLAINSCORE"):
		s.Explain = true
	case p.Word("WITHPAYLOADS"):
		s.withPayloads = true
	case p.Word("WITHSORTKEYS"):
		s.withSortKeys = true
	case s.excerpts.Clause(&p.Parser):
		p.Require(!s.NoOffsets && !s.NoHighlight, resp.Error("Cannot use highlight/summarize because NOOFFSETS or NOHL was specified at index level"))
		s.WithTerms = true
	case p.Word("FORMAT"):
		p.Require(p.Word("STRING"), errFormat)
	default:
		return false
	}
	return true
}

func (s *search) readLimit(p *schema.Args, limit int) {
	const errNumbers = resp.Error("LIMIT needs two numeric arguments")
	p.Require(p.Left() >= 2, resp.Error("LIMIT requires two arguments"))
	offset, count := p.IntOr(0, math.MaxInt64, errNumbers), p.IntOr(0, math.MaxInt64, errNumbers)
	switch {
	case count == 0 && offset > 0:
		p.Fail(resp.Error("The `offset` of the LIMIT must be 0 when `num` is 0"))
	case count > int64(limit):
		p.Fail(schema.Errorf("LIMIT exceeds maximum of %d", limit))
	case offset > int64(limit):
		p.Fail(schema.Errorf("OFFSET exceeds maximum of %d", limit))
	}
	s.offset, s.count = int(offset), int(count)
}

func (s *search) readReturn(p *schema.Args) {
	list := engine.ParseArgs(p.List("RETURN", math.MaxInt32))
	s.noContent = s.noContent || !list.More()
	for list.More() && p.Err() == nil {
		spelling := list.Bytes()
		chosen := selection{name: spelling}
		if list.Word("AS") {
			p.Require(list.More(), resp.Error("RETURN path AS name - must be accompanied with NAME"))
			chosen.name = list.Bytes()
			p.Require(!engine.Is(chosen.name, "AS"), resp.Error("Alias for RETURN cannot be `AS`"))
		}
		if f := s.Field(string(spelling)); f != nil {
			chosen.path = f.Path
		} else if chosen.yield = string(spelling); !s.JSON || bytes.HasPrefix(spelling, []byte("$")) {
			if path, err := s.NewPath(spelling); err == nil {
				chosen.path = path
			}
		}
		p.Require(len(s.returned) < schema.MaxFields, resp.Error("Too many fields in RETURN"))
		if !slices.ContainsFunc(s.returned, func(other selection) bool { return bytes.Equal(other.name, chosen.name) }) {
			s.returned = append(s.returned, chosen)
		}
	}
}

// readSortBy reads one key, or as in FT.AGGREGATE a count and several. The option may be repeated.
func (s *search) readSortBy(p *schema.Args) {
	p.Require(p.More(), resp.Error("Bad SORTBY arguments"))
	look := *p
	if name := look.Bytes(); s.Field(string(name)) == nil && len(name) > 0 && name[0] >= '1' && name[0] <= '9' {
		for list := engine.ParseArgs(p.List("SORTBY", 2*maxSortKeys)); list.More(); {
			s.readSortKey(&list)
		}
	} else {
		s.readSortKey(&p.Parser)
	}
	if len(s.sortBy) > maxSortKeys {
		p.Fail(schema.Errorf("Cannot sort by more than %d fields", maxSortKeys))
	}
}

func (s *search) readSortKey(p *engine.Parser) {
	name := p.Bytes()
	key := index.SortKey{Field: s.Field(string(name))}
	if key.Field == nil {
		key.Yield = string(bytes.TrimPrefix(name, []byte("@")))
		key.Field = s.Field(key.Yield)
	}
	key.Descending = !p.Word("ASC") && p.Word("DESC")
	s.sortBy = append(s.sortBy, key)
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
		if i%256 == 255 && !s.Deadline.IsZero() && time.Until(s.Deadline) < 0 {
			if !s.Partial {
				return nil, nil, index.ErrTimeout
			}
			result.Warnings = append(result.Warnings, string(index.ErrTimeout))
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
