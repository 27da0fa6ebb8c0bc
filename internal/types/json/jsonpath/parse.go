// Package jsonpath reads paths into JSON documents, in JSONPath and in the legacy syntax,
// and finds what they match. The JSON commands call it.
package jsonpath

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/sorrel-db/sorrel/internal/types/json"
)

// The limits on one path.
const (
	maxParts        = 1024 // selectors and terms of filters
	maxNesting      = 32   // of filters, parentheses and negations
	maxPatternBytes = 1024
)

type selectorKind uint8

const (
	byName selectorKind = iota
	byIndex
	bySlice
	byFilter
	everything
)

type selector struct {
	kind               selectorKind
	name               []byte // canonical text
	start, end, stride int    // an index is in start
	filter             *condition
}

// A step takes each value to those that any of its selectors picks from it.
type step struct {
	descend   bool // also from all values below it
	selectors []selector
}

// Path is a parsed path, which keeps its memory from one text to the next.
type Path struct {
	// Legacy is set unless the path is $ or starts with $. or $[.
	Legacy bool

	steps     []step
	selectors []selector
}

// IsRoot reports whether the path names the whole document.
func (p *Path) IsRoot() bool { return len(p.steps) == 0 }

// IsStatic reports whether each step is one name or index.
func (p *Path) IsStatic() bool {
	for _, s := range p.steps {
		if s.descend || len(s.selectors) > 1 || s.selectors[0].kind > byIndex {
			return false
		}
	}
	return true
}

// CutLast removes the last step of a static path other than the root. It returns the
// canonical text of the step's name, or false for an index.
func (p *Path) CutLast() (name []byte, isName bool) {
	last := p.steps[len(p.steps)-1].selectors[0]
	p.steps = p.steps[:len(p.steps)-1]
	return last.name, last.kind == byName
}

// Parse reads a path, which is good for as long as its text.
func (p *Path) Parse(text []byte) error {
	s := scanner{text: text}
	p.steps, p.selectors = p.steps[:0], p.selectors[:0]
	p.Legacy = len(text) == 0 || text[0] != '$' || len(text) > 1 && text[1] != '.' && text[1] != '['
	switch {
	case !p.Legacy, string(text) == ".":
		s.at++
	case s.peek() != '.' && s.peek() != '[':
		s.step(p, false)
	}
	if s.steps(p); s.at < len(text) {
		s.fail("expected one of the following: '.', '..', '['")
	}
	return s.err
}

// A scanner remembers its first error, and is then at the end of its text.
type scanner struct {
	text    []byte
	at      int
	parts   int
	nesting int
	err     error
}

func (s *scanner) fail(problem string) {
	if s.err == nil {
		const quoted = 64
		before, after := s.text[max(s.at-quoted, 0):s.at], s.text[s.at:min(s.at+quoted, len(s.text))]
		s.err = fmt.Errorf(`Error occurred on position %d, "%s ---->>>> %s", %s`, s.at+1, before, after, problem) //nolint:staticcheck // clients see this text
	}
	s.at = len(s.text)
}

func (s *scanner) peek() byte {
	if s.at < len(s.text) {
		return s.text[s.at]
	}
	return 0
}

func (s *scanner) take(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.at++
	return true
}

func (s *scanner) space() {
	for strings.IndexByte(" \t\r\n", s.peek()) >= 0 {
		s.at++
	}
}

// accept takes a token if it comes after any spaces.
func (s *scanner) accept(token string) bool {
	if s.space(); string(s.text[s.at:min(s.at+len(token), len(s.text))]) != token {
		return false
	}
	s.at += len(token)
	return true
}

func (s *scanner) expect(token string) {
	if !s.accept(token) {
		s.fail("expected '" + token + "'")
	}
}

func (s *scanner) countPart() {
	if s.parts++; s.parts > maxParts {
		s.fail(fmt.Sprintf("the path has more than %d parts", maxParts))
	}
}

func (s *scanner) steps(p *Path) {
	for s.peek() == '[' || s.take('.') {
		s.step(p, s.take('.'))
	}
}

func (s *scanner) step(p *Path, descend bool) {
	first := len(p.selectors)
	switch s.countPart(); {
	case s.take('['):
		for p.selectors = append(p.selectors, s.selector()); s.accept(","); s.countPart() {
			p.selectors = append(p.selectors, s.selector())
		}
		s.expect("]")
	case s.take('*'):
		p.selectors = append(p.selectors, selector{kind: everything})
	default:
		p.selectors = append(p.selectors, selector{name: s.bareName()})
	}
	p.steps = append(p.steps, step{descend, p.selectors[first:]})
}

func (s *scanner) bareName() []byte {
	name := s.text[s.at:]
	for i, c := range name {
		if (c|0x20)-'a' >= 26 && c-'0' >= 10 && c != '_' && c < utf8.RuneSelf && !s.isNamePunctuation(c) {
			name = name[:i]
			break
		}
	}
	s.at += len(name)
	if len(name) == 0 || !utf8.Valid(name) {
		s.fail("expected one of the following: a name, '*', '['")
	}
	return name
}

func (s *scanner) isNamePunctuation(c byte) bool {
	return strings.IndexByte("-$:/#%^+~`;@", c) >= 0 || s.nesting == 0 && strings.IndexByte("&|!=<>?{}", c) >= 0
}

func (s *scanner) selector() selector {
	switch {
	case s.accept("*"):
		return selector{kind: everything}
	case s.accept("?"):
		return selector{kind: byFilter, filter: s.either()}
	case s.peek() == '"' || s.peek() == '\'':
		return selector{name: s.quoted()}
	}
	start, given := s.integer(0)
	if !s.accept(":") {
		if !given {
			s.fail("expected one of the following: a string, an index, a slice, '*', '?'")
		}
		return selector{kind: byIndex, start: start}
	}
	slice := selector{kind: bySlice, start: start, stride: 1}
	if slice.end, _ = s.integer(math.MaxInt); s.accept(":") {
		if slice.stride, _ = s.integer(1); slice.stride < 1 {
			s.fail("expected a step above zero")
		}
	}
	return slice
}

// integer reads one if there is one. Beyond any array's length, its size does not matter.
func (s *scanner) integer(otherwise int) (n int, given bool) {
	s.space()
	start := s.at
	s.take('-')
	digits := s.at
	for s.peek()-'0' < 10 {
		s.at++
	}
	if s.at == digits {
		s.at = start
		return otherwise, false
	}
	clamped, _ := strconv.ParseInt(string(s.text[start:s.at]), 10, 32)
	return int(clamped), true
}

// quoted reads a string in either kind of quotes, and returns its canonical text. A
// backslash that starts no escape stands for itself, as patterns need.
func (s *scanner) quoted() []byte {
	quote := s.peek()
	s.at++
	var text []byte
	for !s.take(quote) {
		r, n := utf8.DecodeRune(s.text[s.at:])
		if r == utf8.RuneError && n <= 1 {
			s.fail("expected UTF-8 text and a closing quote")
			break
		}
		if r == '\\' {
			if escaped, length := json.ReadEscape(s.text[s.at:]); length > 0 {
				r, n = escaped, length
			} else if s.at+1 < len(s.text) && s.text[s.at+1] == '\'' {
				r, n = '\'', 2
			}
		}
		var buf [utf8.UTFMax]byte
		text = json.Escape(text, utf8.AppendRune(buf[:0], r))
		s.at += n
	}
	return text
}
