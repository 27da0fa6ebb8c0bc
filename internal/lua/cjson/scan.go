package cjson

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/sorrel-db/sorrel/internal/lua"
	"github.com/sorrel-db/sorrel/internal/lua/number"
)

// token is a kind of token, or a fault found in place of one.
type token uint8

const (
	badToken token = iota
	tokenObjectBegin
	tokenObjectEnd
	tokenArrayBegin
	tokenArrayEnd
	tokenColon
	tokenComma
	tokenEnd
	tokenString
	tokenNumber
	tokenBoolean
	tokenNull
	badNumber
	badEscape
	badUnicode
	badStringEnd
)

var tokenNames = [...]string{
	"invalid token", "T_OBJ_BEGIN", "T_OBJ_END", "T_ARR_BEGIN", "T_ARR_END", "T_COLON", "T_COMMA", "T_END",
	"T_STRING", "T_NUMBER", "T_BOOLEAN", "T_NULL",
	"invalid number", "invalid escape code", "invalid unicode escape code", "unexpected end of string",
}

// punctuation gives the tokens of one byte. A zero byte ends the text.
var punctuation = [256]token{
	'{': tokenObjectBegin, '}': tokenObjectEnd, '[': tokenArrayBegin, ']': tokenArrayEnd,
	':': tokenColon, ',': tokenComma, 0: tokenEnd,
}

type scanner struct {
	l       *lua.State
	text    string
	pos     int
	lenient bool // numbers may be in any form that C reads

	kind  token
	start int // where the token or the fault is
	value lua.Value
}

func (s *scanner) at(i int) byte {
	if i < len(s.text) {
		return s.text[i]
	}
	return 0
}

func (s *scanner) next() {
	c := s.at(s.pos)
	for c <= ' ' && (c == ' ' || c == '\n' || c == '\t' || c == '\r') {
		s.pos++
		c = s.at(s.pos)
	}
	s.start = s.pos
	switch s.kind = punctuation[c]; {
	case s.kind != badToken:
		s.pos++
	case c == '"':
		s.kind = s.string()
	case c == '-' || c-'0' <= 9:
		s.kind = s.number()
	default:
		s.kind = s.word()
	}
}

func (s *scanner) skip(word string) bool {
	found := strings.HasPrefix(s.text[s.pos:], word)
	if found {
		s.pos += len(word)
	}
	return found
}

func (s *scanner) word() token {
	switch {
	case s.skip("true"), s.skip("false"):
		s.value = lua.Bool(s.text[s.start] == 't')
		return tokenBoolean
	case s.skip("null"):
		s.value = lua.Null()
		return tokenNull
	case s.lenient && s.irregularNumber():
		return s.number()
	}
	return badToken
}

// irregularNumber reports whether what follows starts like a number that JSON does not allow.
func (s *scanner) irregularNumber() bool {
	i := s.pos
	if s.at(i) == '-' {
		i++
	}
	if s.at(i) == '0' {
		return s.at(i+1)|0x20 == 'x' || s.at(i+1)-'0' <= 9
	}
	word := s.text[i:min(i+3, len(s.text))]
	return s.at(s.pos) == '+' || strings.EqualFold(word, "inf") || strings.EqualFold(word, "nan")
}

func (s *scanner) number() token {
	f, n := number.Prefix(s.text[s.pos:])
	if n == 0 || !s.lenient && s.irregularNumber() {
		return badNumber
	}
	s.pos += n
	s.value = lua.Number(f)
	return tokenNumber
}

// plain passes and returns the bytes of a string that stand for themselves.
func (s *scanner) plain() string {
	rest, n := s.text[s.pos:], 0
	for n < len(rest) && rest[n] != '"' && rest[n] != '\\' && rest[n] != 0 {
		n++
	}
	s.pos += n
	return rest[:n]
}

func (s *scanner) string() token {
	s.pos++
	text := s.plain()
	if s.at(s.pos) == '"' {
		s.pos++
		s.value = s.l.NewString(text)
		return tokenString
	}
	b := s.l.NewBuffer()
	for b.Add(text); !s.skip(`"`); b.Add(s.plain()) {
		at := s.pos
		if fault := s.escape(b); fault != tokenString {
			b.Release()
			s.start = at
			return fault
		}
	}
	s.value = b.Finish()
	return tokenString
}

func (s *scanner) escape(b *lua.Buffer) token {
	if s.at(s.pos) == 0 {
		return badStringEnd
	}
	if i := strings.IndexByte(`"\/btnfr`, s.at(s.pos+1)); i >= 0 {
		b.AddByte("\"\\/\b\t\n\f\r"[i])
		s.pos += 2
		return tokenString
	}
	if s.at(s.pos+1) != 'u' {
		return badEscape
	}
	r, ok := s.codeUnit()
	if ok && utf16.IsSurrogate(r) {
		low, _ := s.codeUnit()
		r = utf16.DecodeRune(r, low)
		ok = r != utf8.RuneError
	}
	if !ok {
		return badUnicode
	}
	b.Grow(utf8.UTFMax)
	b.B = utf8.AppendRune(b.B, r)
	return tokenString
}

// codeUnit reads \uXXXX.
func (s *scanner) codeUnit() (rune, bool) {
	if !s.skip(`\u`) || s.pos+4 > len(s.text) {
		return 0, false
	}
	s.pos += 4
	unit, err := strconv.ParseUint(s.text[s.pos-4:s.pos], 16, 16)
	return rune(unit), err == nil
}
