// Package number reads and writes numbers as Redis does, which is stricter in some
// places than strconv and looser in others. Any package may call it.
package number

import (
	"bytes"
	"encoding/binary"
	"math"
	"strconv"
)

// MaxIntLen is the length of the longest 64-bit integer in decimal.
const MaxIntLen = 20

const eachByte = 0x0101010101010101

// ParseInt reads a 64-bit integer in its one canonical spelling: no plus sign, no
// leading zeros, no spaces and no "-0".
func ParseInt(b []byte) (int64, bool) {
	negative := len(b) > 1 && b[0] == '-'
	if negative {
		b = b[1:]
	}
	if len(b) == 0 || len(b) >= MaxIntLen || b[0] == '0' && (negative || len(b) > 1) {
		return 0, false
	}
	var n uint64
	for ; len(b) >= 8; b = b[8:] {
		digits := binary.LittleEndian.Uint64(b) ^ eachByte*'0'
		if (digits|(digits+eachByte*(0x80-10)))&(eachByte*0x80) != 0 {
			return 0, false
		}
		pairs := (digits*10 + digits>>8) & 0x00ff00ff00ff00ff
		fours := (pairs*100 + pairs>>16) & 0x0000ffff0000ffff
		n = n*1e8 + uint64(uint32(fours*1e4+fours>>32))
	}
	for _, c := range b {
		if c -= '0'; c > 9 {
			return 0, false
		}
		n = n*10 + uint64(c)
	}
	if negative {
		return -int64(n), n <= 1<<63
	}
	return int64(n), n < 1<<63
}

// AddInt returns a+b, and false if that overflows.
func AddInt(a, b int64) (int64, bool) {
	sum := a + b
	return sum, (sum > a) == (b > 0)
}

// ParseFloat reads a double as C's strtod does, infinities and hexadecimal included.
// It refuses NaN, surrounding spaces, and numbers too large or small for a double.
func ParseFloat(b []byte) (float64, bool) {
	f, inRange, ok := parseFloat(b)
	return f, ok && inRange
}

// ParseBound is ParseFloat for the end of a range, where a number beyond a double's
// reach stands for infinity or zero. Redis reads it as a C string and lets strtod be
// lenient: it ends at a zero byte, may start with spaces, and is 0 if it is empty.
func ParseBound(b []byte) (float64, bool) {
	if b, _, _ = bytes.Cut(b, []byte{0}); len(b) == 0 {
		return 0, true
	}
	for len(b) > 0 && (b[0] == ' ' || '\t' <= b[0] && b[0] <= '\r') {
		b = b[1:]
	}
	f, _, ok := parseFloat(b)
	return f, ok
}

// exactDigits is how many decimal digits every double holds exactly.
const exactDigits = 15

// parseShort reads a plain decimal of few digits. Both they and the power of ten are
// exact as doubles, so their quotient is rounded correctly.
func parseShort(b []byte) (float64, bool) {
	sign := 1.0
	if len(b) > 0 && b[0] == '-' {
		sign, b = -1, b[1:]
	}
	if len(b) == 0 || len(b) > exactDigits {
		return 0, false
	}
	var digits, scale int64
	for _, c := range b {
		if c-'0' <= 9 {
			digits, scale = digits*10+int64(c-'0'), scale*10
		} else if c == '.' && scale == 0 && len(b) > 1 {
			scale = 1
		} else {
			return 0, false
		}
	}
	if scale > 1 {
		return sign * float64(digits) / float64(scale), true
	}
	return sign * float64(digits), true
}

func parseFloat(b []byte) (f float64, inRange, ok bool) {
	if f, ok := parseShort(b); ok {
		return f, true, true
	}
	if bytes.IndexByte(b, '_') >= 0 {
		return 0, false, false
	}
	mantissa := mantissaOf(b)
	if isHex(b) && len(mantissa) == len(b) {
		b = append(b[:len(b):len(b)], "p0"...)
	}
	f, err := strconv.ParseFloat(string(b), 64)
	if err != nil {
		return f, false, math.IsInf(f, 0)
	}
	return f, f != 0 || !bytes.ContainsAny(mantissa, "123456789abcdefABCDEF"), !math.IsNaN(f)
}

func isHex(b []byte) bool {
	if len(b) > 0 && (b[0] == '-' || b[0] == '+') {
		b = b[1:]
	}
	return len(b) > 1 && b[0] == '0' && b[1]|0x20 == 'x'
}

// mantissaOf returns a number without its exponent.
func mantissaOf(b []byte) []byte {
	marker := byte('e')
	if isHex(b) {
		marker = 'p'
	}
	for i, c := range b {
		if c|0x20 == marker {
			return b[:i]
		}
	}
	return b
}
