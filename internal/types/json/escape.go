package json

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// The bytes that have an escape of one letter, and those letters. The last is only read.
const (
	escapedBytes  = "\"\\\b\f\n\r\t/"
	escapeLetters = `"\bfnrt/`
)

// plainEnd returns the offset, from i on, of the first quote, backslash, control character
// or byte beyond ASCII.
func plainEnd(text []byte, i int) int {
	for ; i+8 <= len(text); i += 8 {
		if found := notPlain(binary.LittleEndian.Uint64(text[i : i+8])); found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(text) && text[i] >= ' ' && text[i] < utf8.RuneSelf && text[i] != '"' && text[i] != '\\' {
		i++
	}
	return i
}

// notPlain has its lowest set bit, if any, in the first of eight bytes at which plainEnd stops.
func notPlain(w uint64) uint64 {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	// Flipping bit 1 makes the quote the next byte after the control characters.
	return (((w ^ 2*ones) - 0x21*ones) | ((w ^ 0x5c*ones) - ones) | w) & highs
}

// Escape appends the canonical text of a string.
func Escape(dst, s []byte) []byte {
	const hex = "0123456789abcdef"
	for _, c := range s {
		if c >= ' ' && c != '"' && c != '\\' {
			dst = append(dst, c)
		} else if i := strings.IndexByte(escapedBytes, c); i >= 0 {
			dst = append(dst, '\\', escapeLetters[i])
		} else {
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
	}
	return dst
}

// Unescape returns the string that a canonical text stands for, which may be the text itself.
func Unescape(text []byte) []byte {
	if bytes.IndexByte(text, '\\') < 0 {
		return text
	}
	s := make([]byte, 0, len(text))
	for {
		i := bytes.IndexByte(text, '\\')
		if i < 0 {
			return append(s, text...)
		}
		r, n := ReadEscape(text[i:])
		s, text = utf8.AppendRune(append(s, text[:i]...), r), text[i+max(n, 1):]
	}
}

// ReadEscape decodes the escape at the start of text. Its length is 0 if it is invalid.
func ReadEscape(text []byte) (r rune, length int) {
	if len(text) < 2 {
		return 0, 0
	}
	if i := strings.IndexByte(escapeLetters, text[1]); i >= 0 {
		return rune(escapedBytes[i]), 2
	}
	if r = codeUnit(text); r < 0 {
		return 0, 0
	}
	if !utf16.IsSurrogate(r) {
		return r, 6
	}
	if r = utf16.DecodeRune(r, codeUnit(text[6:])); r == unicode.ReplacementChar {
		return 0, 0
	}
	return r, 12
}

// codeUnit reads \uXXXX, or returns -1.
func codeUnit(text []byte) rune {
	if len(text) >= 6 && text[0] == '\\' && text[1] == 'u' {
		if unit, err := strconv.ParseUint(string(text[2:6]), 16, 16); err == nil {
			return rune(unit)
		}
	}
	return -1
}
