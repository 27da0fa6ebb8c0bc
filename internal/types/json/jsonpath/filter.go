package jsonpath

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"

	"github.com/sorrel-db/sorrel/internal/types/json"
)

// A condition joins other conditions, compares two terms or, with no operator, asks whether
// its left term matches anything.
type condition struct {
	operator    string
	parts       []*condition
	left, right term
	// pattern is what source compiles to, or nil if that is no regular expression.
	pattern *regexp.Regexp
	source  []byte
}

// A term is a literal or a path.
type term struct {
	literal  json.Value
	fromRoot bool
	path     Path
}

func (s *scanner) either() *condition {
	return s.joined("||", func() *condition { return s.joined("&&", s.condition) })
}

func (s *scanner) joined(operator string, part func() *condition) *condition {
	c := &condition{operator: operator, parts: []*condition{part()}}
	for s.accept(operator) {
		c.parts = append(c.parts, part())
	}
	if len(c.parts) == 1 {
		return c.parts[0]
	}
	return c
}

func (s *scanner) condition() *condition {
	if s.nesting++; s.nesting > maxNesting {
		s.fail(fmt.Sprintf("filters nest more than %d deep", maxNesting))
	}
	defer func() { s.nesting-- }()
	switch s.countPart(); {
	case s.accept("!"):
		return &condition{operator: "!", parts: []*condition{s.condition()}}
	case s.accept("("):
		defer s.expect(")")
		return s.either()
	}
	c := &condition{left: s.term()}
	for _, operator := range [...]string{"==", "!=", "<=", ">=", "<", ">", "=~"} {
		if s.accept(operator) {
			c.operator, c.right = operator, s.term()
			break
		}
	}
	if c.operator == "=~" && len(c.right.literal) > maxPatternBytes {
		s.fail(fmt.Sprintf("the pattern is longer than %d bytes", maxPatternBytes))
	}
	return c
}

func (s *scanner) term() (t term) {
	s.space()
	switch c := s.peek(); c {
	case '@', '$':
		s.at++
		t.fromRoot = c == '$'
		s.steps(&t.path)
	case '"', '\'':
		t.literal = json.AppendString(nil, s.quoted(), nil)
	default:
		end := s.at
		for end < len(s.text) && strings.IndexByte(" \t\r\n,)]&|=!<>", s.text[end]) < 0 {
			end++
		}
		var err error
		if t.literal, err = new(json.Parser).Append(nil, bytes.ToLower(s.text[s.at:end])); err != nil || t.literal.Kind() > json.Float {
			s.fail("expected one of the following: '@', '$', a string, a number, true, false, null")
			break
		}
		s.at = end
	}
	return t
}

func (f *Finder) holds(c *condition, current json.Value) bool {
	switch c.operator {
	case "!":
		return !f.holds(c.parts[0], current)
	case "&&", "||":
		decisive := c.operator == "||"
		for _, part := range c.parts {
			if f.holds(part, current) == decisive {
				return decisive
			}
		}
		return !decisive
	}
	left, n := f.resolve(&c.left, current)
	if c.operator == "" {
		return n > 0
	}
	right, m := f.resolve(&c.right, current)
	if n != 1 || m != 1 {
		return c.operator == "!="
	}
	return f.compare(c, left, right)
}

// resolve returns a term's first value, and how many it has, counting no further than two.
func (f *Finder) resolve(t *term, current json.Value) (json.Value, int) {
	if !f.spend(1) || t.literal != nil {
		return t.literal, min(len(t.literal), 1)
	}
	if t.fromRoot {
		current = f.root
	}
	outer := f.probe
	f.probe = probe{active: true}
	f.visit(current, t.path.steps)
	found := f.probe
	f.probe = outer
	return found.first, found.count
}

func (f *Finder) compare(c *condition, a, b json.Value) bool {
	texts := a.Kind() == json.String && b.Kind() == json.String
	if a.Kind() >= json.String && a.Kind() == b.Kind() && !f.spend((a.Size(f.m)+b.Size(f.m))/16) {
		return false
	}
	var order int
	switch {
	case c.operator == "==" || c.operator == "!=":
		return json.Equal(f.m, a, b, false) == (c.operator == "==")
	case c.operator == "=~":
		return texts && f.matches(c, json.Unescape(a.Text(f.m)), b.Text(f.m))
	case texts:
		order = bytes.Compare(json.Unescape(a.Text(f.m)), json.Unescape(b.Text(f.m)))
	case a.IsNumber() && b.IsNumber():
		order = json.CompareNumbers(a, b)
	case !json.Equal(f.m, a, b, false):
		return false
	}
	return order < 0 && c.operator[0] == '<' || order > 0 && c.operator[0] == '>' || order == 0 && len(c.operator) == 2
}

func (f *Finder) matches(c *condition, text, source []byte) bool {
	// Counted repetitions make a short pattern as costly as a long one.
	const compileCost = 1000
	if len(source) > maxPatternBytes {
		f.err = errTooMuchWork
	}
	if !f.spend(len(text) * (1 + len(source)/8)) {
		return false
	}
	if c.source == nil || !bytes.Equal(source, c.source) {
		f.spend(compileCost * (1 + len(source)/8))
		c.source = source
		c.pattern, _ = regexp.Compile(string(json.Unescape(source))) // a faulty one matches nothing
	}
	return c.pattern != nil && c.pattern.Match(text)
}
