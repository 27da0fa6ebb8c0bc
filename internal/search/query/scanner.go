package query

import (
	"strings"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/search/protocol"
	"github.com/sorrel-db/sorrel/internal/search/text"
)

// end stands for the next character when there is none.
const end = 0

// scanner reads the characters of a query. After its first error it is at the end.
type scanner struct {
	source string
	at     int
	err    error
}

func (s *scanner) fail(err error) {
	if s.err == nil {
		s.err, s.at = err, len(s.source)
	}
}

// failAt fails for what lies at an offset, quoting the word there or else the one before.
func (s *scanner) failAt(offset int, what string) {
	if s.err != nil {
		return
	}
	near := scanner{source: s.source, at: offset}
	_ = near.take("@") || near.take("$") || near.take(`"`)
	word := near.word()
	if word == "" {
		before := strings.TrimRightFunc(s.source[:offset], isSeparator)
		word = before[strings.LastIndexFunc(before, isSeparator)+1:]
	}
	s.fail(protocol.Errorf("%s at offset %d near %s", what, offset, excerpt(word)))
}

func (s *scanner) syntax() { s.failAt(s.at, "Syntax error") }

func excerpt(s string) []byte { return engine.Excerpt([]byte(s[:min(len(s), 256)])) }

func isSeparator(r rune) bool { return r < 128 && text.IsSeparator(byte(r)) }
func isDigit(b byte) bool     { return b >= '0' && b <= '9' }

func (s *scanner) ahead(n int) byte {
	if s.at+n < len(s.source) {
		return s.source[s.at+n]
	}
	return end
}

func (s *scanner) sees(prefix string) bool { return strings.HasPrefix(s.source[s.at:], prefix) }

func (s *scanner) take(prefix string) bool {
	if !s.sees(prefix) {
		return false
	}
	s.at += len(prefix)
	return true
}

// space passes white space, and returns the next character.
func (s *scanner) space() byte {
	for s.at < len(s.source) && s.source[s.at] <= ' ' {
		s.at++
	}
	return s.ahead(0)
}

func (s *scanner) accept(token string) bool {
	s.space()
	return s.take(token)
}

func (s *scanner) expect(token string) {
	if !s.accept(token) {
		s.syntax()
	}
}

func (s *scanner) atWord() bool { return s.at < len(s.source) && !text.IsSeparator(s.source[s.at]) }

// word takes a run of letters, digits and escaped characters as it is spelt.
func (s *scanner) word() string {
	start := s.at
	for s.atWord() {
		if s.source[s.at] == '\\' && s.at+1 < len(s.source) {
			s.at++
		}
		s.at++
	}
	return s.source[start:s.at]
}

// keyword takes the next word if it is a given one, in any case.
func (s *scanner) keyword(word string) bool {
	s.space()
	start := s.at
	if strings.EqualFold(s.word(), word) {
		return true
	}
	s.at = start
	return false
}

// closing returns where the quotation that begins at an offset ends, or -1.
func (s *scanner) closing(offset int) int {
	for i := offset + 1; i < len(s.source); i++ {
		switch s.source[i] {
		case '\\':
			i++
		case s.source[offset]:
			return i
		}
	}
	return -1
}

// quotation takes a text in quotes, and returns it as it is spelt.
func (s *scanner) quotation() string {
	start, stop := s.at+1, s.closing(s.at)
	if stop < 0 {
		s.syntax()
		return ""
	}
	s.at = stop + 1
	return s.source[start:stop]
}

// bare takes a value that ends at white space or at one of some characters.
func (s *scanner) bare(stops string) string {
	s.space()
	start := s.at
	for s.ahead(0) > ' ' && strings.IndexByte(stops, s.ahead(0)) < 0 {
		if s.take(`\`); s.at < len(s.source) {
			s.at++
		}
	}
	if s.at == start {
		s.syntax()
		return ""
	}
	return s.source[start:s.at]
}

func unescape(s string) string {
	if !strings.Contains(s, `\`) {
		return s
	}
	return string(text.Unescape(nil, []byte(s)))
}

func fold(s string) string {
	var buffer [64]byte
	if folded := text.Fold(buffer[:0], []byte(s)); string(folded) != s {
		return string(folded)
	}
	return s
}
