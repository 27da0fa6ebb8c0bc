package arrays

import (
	"bytes"
	"regexp"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/glob"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/array"
)

const maxPredicates = 250

type comparison uint8

const (
	exact comparison = iota
	contains
	globs
	regular
)

type predicate struct {
	comparison
	operand []byte
	regexp  *regexp.Regexp
}

// search selects elements, and says how to list them.
type search struct {
	predicates []predicate
	all        bool // every predicate must hold, not just one
	anyCase    bool
	withValues bool
	limit      int64
}

func argrep(c *engine.Call) error {
	p := c.Parse(2)
	from, to := takeBound(&p), takeBound(&p)
	s := parseSearch(&p)
	if err := p.Err(); err != nil {
		return err
	}
	r, err := read(c, s.prepare())
	if err != nil {
		return err
	}
	s.reply(c, r, from.within(r), to.within(r))
	return nil
}

// A bound is an index, or lastElement.
type bound uint64

const lastElement = bound(array.MaxIndex + 1)

func takeBound(p *engine.Parser) bound {
	switch {
	case p.Word("-"):
		return 0
	case p.Word("+"):
		return lastElement
	}
	return bound(takeIndex(p))
}

func (b bound) within(r *record.Record) uint64 {
	if b == lastElement {
		return max(array.Length(r), 1) - 1
	}
	return uint64(b)
}

func parseSearch(p *engine.Parser) search {
	s := search{limit: noLimit}
	for p.More() {
		switch {
		case p.Option("EXACT"):
			s.add(p, exact)
		case p.Option("MATCH"):
			s.add(p, contains)
		case p.Option("GLOB"):
			s.add(p, globs)
		case p.Option("RE"):
			s.add(p, regular)
		case p.Word("AND"):
			s.all = true
		case p.Word("OR"):
			s.all = false
		case p.Option("LIMIT"):
			s.limit = takeLimit(p)
		case p.Word("WITHVALUES"):
			s.withValues = true
		case p.Word("NOCASE"):
			s.anyCase = true
		default:
			p.Fail(engine.ErrSyntax)
		}
	}
	p.Require(len(s.predicates) > 0, engine.ErrSyntax)
	return s
}

func (s *search) add(p *engine.Parser, how comparison) {
	operand := p.Bytes()
	switch {
	case len(s.predicates) == maxPredicates:
		p.Fail(resp.Errorf("too many predicates, maximum is %d", maxPredicates))
	case how == regular && len(operand) > maxRegexpLen:
		p.Fail(resp.Errorf("regular expression is too long, maximum is %d bytes", maxRegexpLen))
	}
	s.predicates = append(s.predicates, predicate{comparison: how, operand: operand})
}

// prepare readies the predicates, once all options are known.
func (s *search) prepare() (err error) {
	compiler := regexpCompiler{anyCase: s.anyCase}
	for i := range s.predicates {
		if p := &s.predicates[i]; p.comparison == regular {
			if p.regexp, err = compiler.compile(p.operand); err != nil {
				return err
			}
		} else if s.anyCase && p.comparison != globs {
			p.operand = appendLower(nil, p.operand)
		}
	}
	return nil
}

// appendLower appends text with its ASCII letters in lower case.
func appendLower(dst, text []byte) []byte {
	dst = append(dst, text...)
	lower := dst[len(dst)-len(text):]
	for i, c := range lower {
		if c-'A' <= 'Z'-'A' {
			lower[i] = c + 'a' - 'A'
		}
	}
	return dst
}

func (p *predicate) holds(value []byte, anyCase bool, scratch *[]byte) bool {
	switch {
	case p.comparison == regular:
		return p.regexp.Match(widen(value, scratch))
	case p.comparison == globs && len(value) == 0:
		return len(p.operand) == 0 // as in Redis, not even a star matches an empty element
	case p.comparison == globs && anyCase:
		return glob.MatchFold(p.operand, value)
	case p.comparison == globs:
		return glob.Match(p.operand, value)
	case p.comparison == exact && len(value) != len(p.operand):
		return false
	case anyCase:
		*scratch = appendLower((*scratch)[:0], value)
		value = *scratch
	}
	return bytes.Contains(value, p.operand)
}

func (s *search) selects(value []byte, scratch *[]byte) bool {
	for i := range s.predicates {
		if s.predicates[i].holds(value, s.anyCase, scratch) != s.all {
			return !s.all
		}
	}
	return s.all
}

// reply lists the selected elements from one index to another.
func (s *search) reply(c *engine.Call, r *record.Record, from, to uint64) {
	mark, n := c.Reply.Begin(), 0
	for index, value := range array.Range(r, from, to) {
		if !s.selects(value, &c.Scratch) {
			continue
		}
		if s.withValues {
			c.Reply.Array(2)
			c.Reply.Uint(index)
			c.Reply.Bulk(value)
		} else {
			c.Reply.Uint(index)
		}
		if n++; int64(n) == s.limit {
			break
		}
	}
	c.Reply.EndArray(mark, n)
}
