package syntax

import (
	"fmt"
	"math"
	"strings"

	"github.com/sorrel-db/sorrel/internal/lua/number"
)

// A token's kind is its own text for keywords and symbols, or one of these.
const (
	tokName   = "<name>"
	tokNumber = "<number>"
	tokString = "<string>"
	tokEOF    = "<eof>"
)

const (
	maxLines      = math.MaxInt32 - 2
	bytesPerToken = 160 // what a token costs in the tree and in code, roughly
)

type token struct {
	kind string
	text string // as an error message shows it
	str  string
	num  float64
	line int // where it ends
}

// Error is a fault in the source.
type Error struct {
	Line    int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("%d: %s", e.Line, e.Message) }

type lexer struct {
	src   string
	pos   int
	line  int
	meter func(bytes int)
}

func (x *lexer) fail(message, near string) {
	near, _, _ = strings.Cut(near, "\x00")
	panic(&Error{x.line, message + " near '" + near + "'"})
}

// at returns the byte at an offset from the position, or 0 past the end.
func (x *lexer) at(offset int) byte {
	if x.pos+offset < len(x.src) {
		return x.src[x.pos+offset]
	}
	return 0
}

func isNewline(c byte) bool { return c == '\n' || c == '\r' }
func isDigit(c byte) bool   { return c-'0' <= 9 }
func isWord(c byte) bool    { return c == '_' || number.Digit(c) < 36 }

// newline passes a line break: LF, CR, or one of each.
func (x *lexer) newline() {
	if next := x.at(1); isNewline(next) && next != x.at(0) {
		x.pos++
	}
	x.pos++
	if x.line++; x.line >= maxLines {
		panic(&Error{x.line, "chunk has too many lines"})
	}
}

func (x *lexer) skipBlanks() {
	for {
		switch c := x.at(0); {
		case isNewline(c):
			x.newline()
		case c == ' ' || c == '\t' || c == '\v' || c == '\f':
			x.pos++
		case c == '-' && x.at(1) == '-':
			x.pos += 2
			if level, ok := x.bracket('['); ok {
				x.long(level, "comment")
				continue
			}
			for x.pos < len(x.src) && !isNewline(x.at(0)) {
				x.pos++
			}
		default:
			return
		}
	}
}

func (x *lexer) scan() token {
	x.skipBlanks()
	t := x.token()
	t.line = x.line
	x.meter(bytesPerToken + len(t.str))
	return t
}

func (x *lexer) token() token {
	start := x.pos
	switch c := x.at(0); {
	case x.pos == len(x.src):
		return token{kind: tokEOF, text: tokEOF}
	case isDigit(c) || c == '.' && isDigit(x.at(1)):
		return x.numeral()
	case isWord(c):
		return x.word()
	case c == '"' || c == '\'':
		s := x.quoted(c)
		return token{kind: tokString, text: string(c) + s + string(c), str: s}
	case c == '[' && (x.at(1) == '[' || x.at(1) == '='):
		level, ok := x.bracket('[')
		if !ok {
			x.fail("invalid long string delimiter", x.src[start:start+1+level])
		}
		s := x.long(level, "string")
		return token{kind: tokString, text: x.src[start:x.pos], str: s}
	case c == '.' && x.at(1) == '.' && x.at(2) == '.':
		x.pos += 3
	case c == '.' && x.at(1) == '.', x.at(1) == '=' && strings.IndexByte("=<>~", c) >= 0:
		x.pos += 2
	case c < ' ' || c == 0x7f:
		x.pos++
		return token{kind: string(c), text: fmt.Sprintf("char(%d)", c)}
	default:
		x.pos++
	}
	return token{kind: x.src[start:x.pos], text: x.src[start:x.pos]}
}

func (x *lexer) word() token {
	start := x.pos
	for isWord(x.at(0)) {
		x.pos++
	}
	switch word := x.src[start:x.pos]; word {
	case "and", "break", "do", "else", "elseif", "end", "false", "for", "function", "if", "in",
		"local", "nil", "not", "or", "repeat", "return", "then", "true", "until", "while":
		return token{kind: word, text: word}
	default:
		// The copy keeps compiled code from holding on to the source.
		return token{kind: tokName, text: word, str: strings.Clone(word)}
	}
}

func (x *lexer) numeral() token {
	start := x.pos
	for isDigit(x.at(0)) || x.at(0) == '.' {
		x.pos++
	}
	if x.at(0)|0x20 == 'e' && (x.at(1) == '-' || x.at(1) == '+') {
		x.pos += 2
	}
	for isWord(x.at(0)) {
		x.pos++
	}
	text := x.src[start:x.pos]
	f, ok := number.Parse(text)
	if !ok {
		x.fail("malformed number", text)
	}
	return token{kind: tokNumber, text: text, num: f}
}

// bracket reports whether a long bracket made of c is next, and counts its equals signs.
func (x *lexer) bracket(c byte) (level int, ok bool) {
	if x.at(0) != c {
		return 0, false
	}
	for x.at(1+level) == '=' {
		level++
	}
	return level, x.at(1+level) == c
}

// long reads from an opening long bracket to the closing one.
func (x *lexer) long(level int, what string) string {
	x.pos += level + 2
	if isNewline(x.at(0)) {
		x.newline()
	}
	var text []byte
	for x.pos < len(x.src) {
		if n, ok := x.bracket(']'); ok && n == level {
			x.pos += level + 2
			return string(text)
		}
		if c := x.at(0); isNewline(c) {
			text = append(text, '\n')
			x.newline()
		} else {
			text = append(text, c)
			x.pos++
		}
	}
	x.fail("unfinished long "+what, tokEOF)
	return ""
}

func (x *lexer) quoted(quote byte) string {
	text := []byte{quote}
	for x.pos++; ; {
		switch c := x.at(0); {
		case x.pos >= len(x.src):
			x.fail("unfinished string", tokEOF)
		case isNewline(c):
			x.fail("unfinished string", string(text))
		case c == quote:
			x.pos++
			return string(text[1:])
		case c == '\\':
			x.pos++
			text = x.escape(text)
		default:
			text = append(text, c)
			x.pos++
		}
	}
}

func (x *lexer) escape(text []byte) []byte {
	c := x.at(0)
	if isNewline(c) {
		x.newline()
		return append(text, '\n')
	}
	if !isDigit(c) {
		x.pos++
		if i := strings.IndexByte("abfnrtv", c); i >= 0 {
			c = "\a\b\f\n\r\t\v"[i]
		}
		return append(text, c)
	}
	code := 0
	for n := 0; n < 3 && isDigit(x.at(0)); n++ {
		code = code*10 + int(x.at(0)-'0')
		x.pos++
	}
	if code > math.MaxUint8 {
		x.fail("escape sequence too large", string(text))
	}
	return append(text, byte(code))
}
