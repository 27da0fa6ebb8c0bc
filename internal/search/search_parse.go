package search

import (
	"bytes"
	"math"
	"slices"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/search/index"
	"github.com/sorrel-db/sorrel/internal/search/protocol"
	"github.com/sorrel-db/sorrel/internal/search/query"
	"github.com/sorrel-db/sorrel/internal/search/schema"
)

const maxSortKeys = 8

func (f *family) beginSearch(s *search, c *engine.Call, name []byte, args [][]byte) error {
	if err := f.begin(&s.request, c, name); err != nil {
		return err
	}
	limit := c.Config().Search.MaxSearchResults
	s.count = min(10, limit)
	p := protocol.NewArgs(args[1:])
	for p.More() {
		if !s.searchOption(&p, limit) && !s.filterOption(&p) {
			s.requireOption(&p)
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
			return protocol.Errorf("Property `%s` not loaded nor in schema", engine.Excerpt([]byte(key.Yield)))
		}
	}
	return nil
}

func (s *search) yields(name string) (found bool) {
	s.Root.Walk(func(n *query.Node) { found = found || n.Op == query.Vector && n.Vector.Yield == name })
	return found
}

func (s *search) searchOption(p *protocol.Args, limit int) bool {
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
	default:
		return false
	}
	return true
}

func (s *search) readLimit(p *protocol.Args, limit int) {
	offset, count := protocol.Limit(&p.Parser)
	switch {
	case count == 0 && offset > 0:
		p.Fail(resp.Error("The `offset` of the LIMIT must be 0 when `num` is 0"))
	case count > int64(limit):
		p.Fail(protocol.Errorf("LIMIT exceeds maximum of %d", limit))
	case offset > int64(limit):
		p.Fail(protocol.Errorf("OFFSET exceeds maximum of %d", limit))
	}
	s.offset, s.count = int(offset), int(count)
}

func (s *search) readReturn(p *protocol.Args) {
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
func (s *search) readSortBy(p *protocol.Args) {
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
		p.Fail(protocol.Errorf("Cannot sort by more than %d fields", maxSortKeys))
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
