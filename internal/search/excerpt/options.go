// Package excerpt marks the words of a text that a query has matched, and cuts the text down to
// the passages around them. FT.SEARCH calls it for HIGHLIGHT and SUMMARIZE.
package excerpt

import (
	"math"
	"slices"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
)

// maxMarkBytes bounds a tag or a separator, which a reply repeats for each match.
const maxMarkBytes = 1024

// Options are the HIGHLIGHT and SUMMARIZE clauses of a search. The zero value has none.
type Options struct {
	highlights []highlight
	summaries  []summary
}

// fields are those to which a clause applies; none means all.
type fields []string

func (f fields) has(name string) bool { return len(f) == 0 || slices.Contains(f, name) }

type highlight struct {
	fields
	open, close string
}

type summary struct {
	fields
	fragments, words int
	separator        string
}

// Clause takes a HIGHLIGHT or SUMMARIZE clause if one comes next, and reports whether it did.
func (o *Options) Clause(p *engine.Parser) bool {
	switch {
	case p.Word("HIGHLIGHT"):
		const bad = resp.Error("Bad arguments for HIGHLIGHT")
		h := highlight{parseFields(p, bad), "<b>", "</b>"}
		if p.Word("TAGS") {
			h.open, h.close = parseMark(p, bad), parseMark(p, bad)
		}
		o.highlights = append(o.highlights, h)
	case p.Word("SUMMARIZE"):
		o.summaries = append(o.summaries, parseSummary(p))
	default:
		return false
	}
	return true
}

func parseSummary(p *engine.Parser) summary {
	const bad = resp.Error("Bad arguments for SUMMARIZE")
	s := summary{parseFields(p, bad), 3, 20, "... "}
	for {
		switch {
		case p.Word("FRAGS"):
			s.fragments = int(p.IntOr(0, math.MaxInt32, bad))
		case p.Word("LEN"):
			s.words = int(p.IntOr(0, math.MaxInt32, bad))
		case p.Word("SEPARATOR"):
			s.separator = parseMark(p, bad)
		default:
			return s
		}
	}
}

func parseFields(p *engine.Parser, bad error) (names fields) {
	if p.Word("FIELDS") {
		for _, name := range p.Take(int(p.IntOr(0, int64(p.Left()-1), bad))) {
			names = append(names, string(name))
		}
	}
	return names
}

func parseMark(p *engine.Parser, bad error) string {
	p.Require(p.More(), bad)
	mark := p.Bytes()
	p.Require(len(mark) <= maxMarkBytes, bad)
	return string(mark)
}

// last returns the last clause that applies to a field, or nil.
func last[T interface{ has(string) bool }](clauses []T, field string) *T {
	for i := len(clauses) - 1; i >= 0; i-- {
		if clauses[i].has(field) {
			return &clauses[i]
		}
	}
	return nil
}
