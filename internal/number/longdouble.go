package number

import (
	"bytes"
	"math/big"
)

// LongDouble is a number with the 64-bit mantissa of x86's long double, in which Redis
// increments floats. The zero LongDouble is zero.
type LongDouble struct{ f *big.Float }

const (
	longDoubleBits    = 64
	longDoubleMaxExp  = 16384
	longDoubleMinExp  = -16444
	longDoubleMaxText = 5 << 10
)

func newLong() *big.Float { return new(big.Float).SetPrec(longDoubleBits) }

func (x LongDouble) value() *big.Float {
	if x.f == nil {
		return newLong()
	}
	return x.f
}

// MaxLongDouble returns the largest finite LongDouble, with a sign.
func MaxLongDouble(negative bool) LongDouble {
	f := newLong().SetUint64(1<<longDoubleBits - 1)
	if f.SetMantExp(f, longDoubleMaxExp-longDoubleBits); negative {
		f.Neg(f)
	}
	return LongDouble{f}
}

// ParseLongDouble is ParseFloat for a LongDouble.
func ParseLongDouble(b []byte) (LongDouble, bool) {
	if len(b) >= longDoubleMaxText {
		return LongDouble{}, false
	}
	if n, ok := ParseInt(b); ok {
		return LongDouble{newLong().SetInt64(n)}, true
	}
	if _, ok := ParseBound(b); !ok {
		return LongDouble{}, false
	}
	if last := b[len(b)-1] | 0x20; !isHex(b) && (last == 'f' || last == 'y') {
		return LongDouble{newLong().SetInf(b[0] == '-')}, true
	}
	f, _, err := newLong().Parse(string(b), 0)
	if err != nil || f.IsInf() || f.MantExp(nil) > longDoubleMaxExp || f.MantExp(nil) < longDoubleMinExp {
		return LongDouble{}, false
	}
	return LongDouble{f}, true
}

// IsInf reports whether x is infinite.
func (x LongDouble) IsInf() bool { return x.f != nil && x.f.IsInf() }

// Cmp returns -1, 0 or 1 as x is less than, equal to or greater than y.
func (x LongDouble) Cmp(y LongDouble) int { return x.value().Cmp(y.value()) }

// Neg returns -x.
func (x LongDouble) Neg() LongDouble { return LongDouble{newLong().Neg(x.value())} }

// Add returns x+y, which is infinite if it overflows or either of them is.
func (x LongDouble) Add(y LongDouble) LongDouble {
	if x.IsInf() {
		return x
	}
	sum := newLong().Add(x.value(), y.value())
	if sum.MantExp(nil) > longDoubleMaxExp {
		sum.SetInf(sum.Signbit())
	}
	return LongDouble{sum}
}

// Append appends a finite x with at most 17 decimals and no exponent.
func (x LongDouble) Append(dst []byte) []byte {
	start := len(dst)
	dst = bytes.TrimSuffix(bytes.TrimRight(x.value().Append(dst, 'f', 17), "0"), []byte("."))
	if string(dst[start:]) == "-0" {
		return append(dst[:start], '0')
	}
	return dst
}

// AddLongDouble appends the sum of two numbers, and reports false if it is not finite.
func AddLongDouble(dst []byte, x, y LongDouble) ([]byte, bool) {
	sum := x.Add(y)
	if sum.IsInf() {
		return dst, false
	}
	return sum.Append(dst), true
}
