// Package number reads and writes numbers as Redis does, which is stricter in some
// places than strconv and looser in others. Any package may call it.
package number

import (
	"bytes"
	"math"
	"strconv"
)

// MaxIntLen is the length of the longest 64-bit integer in decimal.
const MaxIntLen = 20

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
	if n, ok := ParseInt(b); ok {
		return float64(n), true
	}
	f, inRange, ok := parseFloat(b)
	return f, ok && inRange
}

// ParseBound is ParseFloat for the end of a range, where a number beyond a double's
// reach stands for infinity or zero.
func ParseBound(b []byte) (float64, bool) {
	f, _, ok := parseFloat(b)
	return f, ok
}

func parseFloat(b []byte) (f float64, inRange, ok bool) {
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

// AppendFloat appends the shortest text that reads back as f, laid out as Redis
// lays out scores: whole numbers in full, and an exponent only at the extremes.
func AppendFloat(dst []byte, f float64) []byte {
	switch {
	case f == 0 && math.Signbit(f):
		return append(dst, "-0"...)
	case math.Abs(f) <= 1<<62 && f == float64(int64(f)):
		return strconv.AppendInt(dst, int64(f), 10)
	case math.Abs(f) >= 1e-3 && math.Abs(f) < 1e4:
		return strconv.AppendFloat(dst, f, 'f', -1, 64)
	case math.IsNaN(f):
		return append(dst, "nan"...)
	case math.IsInf(f, 1):
		return append(dst, "inf"...)
	case math.IsInf(f, -1):
		return append(dst, "-inf"...)
	}
	var buf [32]byte
	mantissa, power, _ := bytes.Cut(strconv.AppendFloat(buf[:0], f, 'e', -1, 64), []byte("e"))
	exponent, _ := strconv.Atoi(string(power))
	decimals := 0
	if dot := bytes.IndexByte(mantissa, '.'); dot >= 0 {
		decimals = len(mantissa) - dot - 1
	}
	// The last digit of the number is worth ten to this power.
	if last := exponent - decimals; last > -7 && last < 8 {
		return strconv.AppendFloat(dst, f, 'f', -1, 64)
	}
	dst = append(append(dst, mantissa...), 'e', power[0])
	return strconv.AppendInt(dst, int64(max(exponent, -exponent)), 10)
}
