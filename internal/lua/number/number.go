// Package number holds Lua's rules for numbers: how they are read from text,
// written as text, cut to integers and raised to powers. The Lua packages and
// their host may call it.
package number

import (
	"math"
	"strconv"
	"strings"
)

// Precision is the count of significant digits that Lua prints.
const Precision = 14

// Append writes f as Lua's tostring does.
func Append(dst []byte, f float64) []byte {
	if i := int64(f); float64(i) == f && i != 0 && -1e14 < f && f < 1e14 {
		return strconv.AppendInt(dst, i, 10)
	}
	return AppendFloat(dst, f, 'g', Precision)
}

// AppendFloat writes f as C's printf does for the verb 'e', 'f' or 'g'.
func AppendFloat(dst []byte, f float64, verb byte, precision int) []byte {
	if !math.IsNaN(f) && !math.IsInf(f, 0) {
		return strconv.AppendFloat(dst, f, verb, precision, 64)
	}
	if math.Signbit(f) {
		dst = append(dst, '-')
	}
	if math.IsNaN(f) {
		return append(dst, "nan"...)
	}
	return append(dst, "inf"...)
}

// Parse converts a whole string as tonumber does. White space may surround
// the number, and a zero byte ends the text.
func Parse(s string) (float64, bool) {
	s = SkipSpace(s)
	f, n := Prefix(s)
	return f, n > 0 && IsEnd(s[n:])
}

// SkipSpace removes leading ASCII white space.
func SkipSpace(s string) string {
	for s != "" && (s[0] == ' ' || s[0]-'\t' <= '\r'-'\t') {
		s = s[1:]
	}
	return s
}

// IsEnd reports whether s may follow a number that Parse accepts.
func IsEnd(s string) bool {
	s = SkipSpace(s)
	return s == "" || s[0] == 0
}

// Prefix reads the longest number at the start of s, in any form that C's
// strtod takes, and returns its length. The length is 0 if there is none.
func Prefix(s string) (f float64, length int) {
	sign, start := 1.0, 0
	if s != "" && (s[0] == '-' || s[0] == '+') {
		start = 1
		if s[0] == '-' {
			sign = -1
		}
	}
	f, length = unsigned(s[start:])
	if length == 0 {
		return 0, 0
	}
	return math.Copysign(f, sign), start + length
}

func unsigned(s string) (float64, int) {
	var whole int64
	n := 0
	for ; n < len(s) && s[n]-'0' <= 9; n++ {
		whole = whole*10 + int64(s[n]-'0')
	}
	if 0 < n && n <= 18 && (n == len(s) || s[n] != '.' && s[n]|0x20 != 'e' && s[n]|0x20 != 'x') {
		return float64(whole), n
	}
	// ParseFloat can only report a range error below, and then returns the infinity that C does.
	if hasPrefixFold(s, "0x") {
		if end := mantissa(s, 2, 16); end > 0 {
			full := exponent(s, end, 'p')
			text := s[:full]
			if full == end {
				text += "p0"
			}
			f, _ := strconv.ParseFloat(text, 64)
			return f, full
		}
	}
	if end := mantissa(s, 0, 10); end > 0 {
		end = exponent(s, end, 'e')
		f, _ := strconv.ParseFloat(s[:end], 64)
		return f, end
	}
	return named(s)
}

func named(s string) (float64, int) {
	switch {
	case hasPrefixFold(s, "infinity"):
		return math.Inf(1), len("infinity")
	case hasPrefixFold(s, "inf"):
		return math.Inf(1), len("inf")
	case hasPrefixFold(s, "nan("):
		if end := skipDigits(s, len("nan("), 36); end < len(s) && s[end] == ')' {
			return NaN(), end + 1
		}
		fallthrough
	case hasPrefixFold(s, "nan"):
		return NaN(), len("nan")
	}
	return 0, 0
}

// NaN returns the positive NaN with no payload. Go's own has one, which would
// show in packed data.
func NaN() float64 { return math.Float64frombits(0x7ff8 << 48) }

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && s[0]|0x20 == prefix[0] && strings.EqualFold(s[:len(prefix)], prefix)
}

// mantissa returns where the digits and optional point at start end, or 0 if there is no digit.
func mantissa(s string, start, base int) int {
	end := skipDigits(s, start, base)
	digits := end - start
	if end < len(s) && s[end] == '.' {
		end = skipDigits(s, end+1, base)
		digits = end - start - 1
	}
	if digits == 0 {
		return 0
	}
	return end
}

// exponent returns where the exponent at start ends, or start if there is none.
func exponent(s string, start int, letter byte) int {
	if start == len(s) || s[start]|0x20 != letter {
		return start
	}
	first := start + 1
	if first < len(s) && (s[first] == '-' || s[first] == '+') {
		first++
	}
	if end := skipDigits(s, first, 10); end > first {
		return end
	}
	return start
}

func skipDigits(s string, i, base int) int {
	for i < len(s) && Digit(s[i]) < base {
		i++
	}
	return i
}

// Digit returns the value of c as a digit of a base up to 36, or 36 if it is none.
func Digit(c byte) int {
	switch {
	case c-'0' <= 9:
		return int(c - '0')
	case (c|0x20)-'a' < 26:
		return int((c|0x20)-'a') + 10
	}
	return 36
}
