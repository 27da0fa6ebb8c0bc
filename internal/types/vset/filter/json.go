package filter

import (
	"bytes"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// Attributes are stored unchecked and are read once for each candidate of a search. So this reader
// builds nothing, and goes only as far as the field that is asked for.

func skipSpace(b []byte) []byte {
	for len(b) > 0 && (b[0] == ' ' || b[0]-'\t' <= '\r'-'\t') {
		b = b[1:]
	}
	return b
}

// after passes over spaces, one expected byte and more spaces.
func after(b []byte, c byte) ([]byte, bool) {
	if b = skipSpace(b); len(b) == 0 || b[0] != c {
		return b, false
	}
	return skipSpace(b[1:]), true
}

// field returns the first value of a name in an object. It fails if that is or holds an object.
func field(object, name []byte) (value, bool) {
	b, ok := after(object, '{')
	for ok && len(b) > 0 && b[0] == '"' {
		key, rest, _ := quoted(b)
		if b, ok = after(rest, ':'); !ok {
			break
		}
		if bytes.Equal(unescape(key), name) {
			v, _, ok := member(b)
			return v, ok
		}
		b, _ = skip(b)
		b, ok = after(b, ',')
	}
	return value{}, false
}

// member reads a scalar or an array.
func member(b []byte) (v value, rest []byte, ok bool) {
	if len(b) == 0 || b[0] != '[' {
		return scalar(b)
	}
	rest, plain := skip(b)
	return value{kind: array, text: b[1 : len(b)-len(rest)]}, rest, plain
}

// skip passes over a value, and reports whether it is complete and has no object in it.
func skip(b []byte) (rest []byte, plain bool) {
	plain = true
	for depth := 0; len(b) > 0; {
		switch c := b[0]; {
		case c == '"':
			_, b, _ = quoted(b)
			continue
		case c == '[' || c == '{':
			depth, plain = depth+1, plain && c == '['
		case depth == 0 && (c == ',' || c == ']' || c == '}'):
			return b, plain
		case c == ']' || c == '}':
			if depth--; depth == 0 {
				return b[1:], plain
			}
		}
		b = b[1:]
	}
	return nil, false
}

func scalar(b []byte) (v value, rest []byte, ok bool) {
	switch {
	case len(b) == 0:
		return value{}, b, false
	case b[0] == '"':
		raw, rest, ok := quoted(b)
		return value{kind: text, text: unescape(raw)}, rest, ok
	case b[0] == '-' || isDigit(b[0]):
		v.number, rest, ok = leadingNumber(b)
		return v, rest, ok
	}
	for _, word := range &words {
		if rest, ok := bytes.CutPrefix(b, []byte(word.text)); ok && (len(rest) == 0 || !isLetter(rest[0])) {
			return word.value, rest, true
		}
	}
	return value{}, b, false
}

var words = [...]struct {
	text  string
	value value
}{{"true", value{number: 1}}, {"false", value{}}, {"null", value{kind: null}}}

// quoted returns what is between the quote that b starts with and the next that is not escaped.
func quoted(b []byte) (raw, rest []byte, ok bool) {
	for i := 1; i < len(b); i++ {
		switch b[i] {
		case '\\':
			i++
		case b[0]:
			return b[1:i], b[i+1:], true
		}
	}
	return nil, nil, false
}

// unescape decodes JSON's escapes. Any other byte after a backslash stands for itself.
func unescape(raw []byte) []byte {
	if bytes.IndexByte(raw, '\\') < 0 {
		return raw
	}
	plain := make([]byte, 0, len(raw))
	for len(raw) > 0 {
		if r, ok := codeUnit(raw); ok {
			raw = raw[6:]
			if low, ok := codeUnit(raw); ok && utf16.DecodeRune(r, low) != utf8.RuneError {
				r, raw = utf16.DecodeRune(r, low), raw[6:]
			}
			plain = utf8.AppendRune(plain, r)
			continue
		}
		c := raw[0]
		if raw = raw[1:]; c == '\\' && len(raw) > 0 {
			c, raw = raw[0], raw[1:]
			if i := bytes.IndexByte([]byte("bfnrt"), c); i >= 0 {
				c = "\b\f\n\r\t"[i]
			}
		}
		plain = append(plain, c)
	}
	return plain
}

func codeUnit(b []byte) (rune, bool) {
	if len(b) < 6 || b[0] != '\\' || b[1] != 'u' {
		return 0, false
	}
	n, err := strconv.ParseUint(string(b[2:6]), 16, 16)
	return rune(n), err == nil
}
