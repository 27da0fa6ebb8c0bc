// Package words owns the quoting that configuration lines and inline commands
// share. It keeps no state, so any package may call it.
//
// White space separates words. Inside double quotes, \xHH is a byte, \n, \r, \t,
// \b and \a are control characters, and a backslash makes any other byte literal.
// Inside single quotes only \' is special. A quote may open in the middle of a
// word, but closing it ends the word.
package words

import (
	"encoding/hex"
	"errors"
	"slices"
	"strings"
)

// ErrUnbalanced reports a quote that is never closed, or a closing quote that
// is followed by something other than white space.
var ErrUnbalanced = errors.New("unbalanced quotes")

// escapeLetters[i], after a backslash, stands for escapedBytes[i].
const (
	escapeLetters = "nrtba\\\""
	escapedBytes  = "\n\r\t\b\a\\\""
)

// Split returns the words of line, none if it is blank. They share no memory
// with line.
func Split(line []byte) ([][]byte, error) {
	var all [][]byte
	// Unquoting never lengthens a word, so one buffer holds all of them.
	buf := make([]byte, 0, len(line))
	for {
		for len(line) > 0 && isSpace(line[0]) {
			line = line[1:]
		}
		if len(line) == 0 {
			return all, nil
		}
		word, rest, err := appendWord(buf, line)
		if err != nil {
			return nil, err
		}
		all = append(all, slices.Clip(word))
		buf, line = word[len(word):], rest
	}
}

func appendWord(dst, line []byte) (word, rest []byte, err error) {
	for i, b := range line {
		switch b {
		case ' ', '\t', '\r', '\n':
			return dst, line[i:], nil
		case '"', '\'':
			return appendUnquoted(dst, line[i+1:], b)
		}
		dst = append(dst, b)
	}
	return dst, nil, nil
}

// appendUnquoted decodes line up to the closing quote.
func appendUnquoted(dst, line []byte, quote byte) (word, rest []byte, err error) {
	for len(line) > 0 {
		b, width := line[0], 1
		switch {
		case b == quote:
			if len(line) > 1 && !isSpace(line[1]) {
				return nil, nil, ErrUnbalanced
			}
			return dst, line[1:], nil
		case b != '\\' || len(line) == 1:
		case quote == '"':
			b, width = unescape(line)
		case line[1] == '\'':
			b, width = '\'', 2
		}
		dst, line = append(dst, b), line[width:]
	}
	return nil, nil, ErrUnbalanced
}

// unescape decodes the escape, at least two bytes long, that text starts with.
func unescape(text []byte) (b byte, width int) {
	if text[1] == 'x' && len(text) >= 4 {
		var decoded [1]byte
		if _, err := hex.Decode(decoded[:], text[2:4]); err == nil {
			return decoded[0], 4
		}
	}
	if i := strings.IndexByte(escapeLetters, text[1]); i >= 0 {
		return escapedBytes[i], 2
	}
	return text[1], 2
}

// AppendQuoted appends word in double quotes, as printable ASCII on one line,
// in a form that Split reads back as that one word.
func AppendQuoted(dst, word []byte) []byte {
	dst = append(dst, '"')
	for i, b := range word {
		if ' ' <= b && b <= '~' && b != '\\' && b != '"' {
			dst = append(dst, b)
		} else if e := strings.IndexByte(escapedBytes, b); e >= 0 {
			dst = append(dst, '\\', escapeLetters[e])
		} else {
			dst = hex.AppendEncode(append(dst, '\\', 'x'), word[i:i+1])
		}
	}
	return append(dst, '"')
}

func isSpace(b byte) bool { return b == ' ' || '\t' <= b && b <= '\r' }
