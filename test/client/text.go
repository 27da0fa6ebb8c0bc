package client

import (
	"fmt"
	"strconv"
	"strings"
)

// CutQuoted reads the Go string literal in double quotes that text starts with.
// A suffix *N repeats it, so that "x"*70 is a value of 70 bytes.
func CutQuoted(text string) (value, rest string, err error) {
	const maxBytes = 16 << 20
	literal, err := strconv.QuotedPrefix(text)
	if err == nil {
		value, err = strconv.Unquote(literal)
	}
	if err != nil {
		return "", "", fmt.Errorf("malformed quoted string at %.40s", text)
	}
	count, repeated := strings.CutPrefix(text[len(literal):], "*")
	if !repeated {
		return value, count, nil
	}
	rest = strings.TrimLeft(count, "0123456789")
	times, err := strconv.Atoi(count[:len(count)-len(rest)])
	if err != nil || times > maxBytes/max(len(value), 1) {
		return "", "", fmt.Errorf("missing or too large count after %s*", literal)
	}
	return strings.Repeat(value, times), rest, nil
}
