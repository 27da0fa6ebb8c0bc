package number

import (
	"bytes"
	"cmp"
	"math"
	"math/big"
	"math/bits"
	"strconv"
)

// LongDouble is a number with the range and the 64-bit mantissa of x86's long double, in
// which Redis increments floats. The zero LongDouble is zero.
type LongDouble struct {
	negative bool
	// The magnitude is mantissa × 2^exponent. The mantissa is zero or has its top bit set.
	mantissa uint64
	exponent int
}

const (
	maxLongExponent  = 16384 - 64
	minLongExponent  = -16444 - 64
	infiniteExponent = maxLongExponent + 1
	maxLongText      = 5 << 10
	longDecimals     = 17
	longDecimalScale = 1e17
)

// MaxLongDouble returns the largest finite LongDouble, with a sign.
func MaxLongDouble(negative bool) LongDouble { return LongDouble{negative, 1<<64 - 1, maxLongExponent} }

// roundLong returns the LongDouble nearest to (high + low/2^64) × 2^exponent.
func roundLong(negative bool, high, low uint64, exponent int) LongDouble {
	if high == 0 {
		high, low, exponent = low, 0, exponent-64
	}
	if high == 0 {
		return LongDouble{}
	}
	shift := bits.LeadingZeros64(high)
	high, low, exponent = high<<shift|low>>(64-shift), low<<shift, exponent-shift
	if roundsUp(high, low) {
		if high++; high == 0 {
			high, exponent = 1<<63, exponent+1
		}
	}
	if exponent > maxLongExponent {
		high, exponent = 1<<63, infiniteExponent
	}
	return LongDouble{negative, high, exponent}
}

// roundsUp rounds whole + fraction/2^64 to the nearest, and a tie to even.
func roundsUp(whole, fraction uint64) bool {
	return fraction > 1<<63 || fraction == 1<<63 && whole&1 != 0
}

// ParseLongDouble is ParseFloat for a LongDouble.
func ParseLongDouble(b []byte) (LongDouble, bool) {
	if len(b) == 0 || len(b) >= maxLongText {
		return LongDouble{}, false
	}
	if x, ok := parseShortDecimal(b); ok {
		return x, true
	}
	if _, _, ok := parseFloat(b); !ok {
		return LongDouble{}, false
	}
	if last := b[len(b)-1] | 0x20; !isHex(b) && (last == 'f' || last == 'y') {
		return LongDouble{b[0] == '-', 1 << 63, infiniteExponent}, true
	}
	f, _, err := new(big.Float).SetPrec(64).Parse(string(b), 0)
	if err != nil || f.IsInf() {
		return LongDouble{}, false
	}
	x := LongDouble{negative: f.Sign() < 0, exponent: f.MantExp(f) - 64}
	x.mantissa, _ = f.SetMantExp(f.Abs(f), 64).Uint64()
	if x.exponent < minLongExponent || x.exponent > maxLongExponent {
		return LongDouble{}, false
	}
	return x, true
}

// parseShortDecimal reads up to 19 digits with an optional point, as one exact division.
func parseShortDecimal(b []byte) (LongDouble, bool) {
	b, negative := bytes.CutPrefix(b, []byte("-"))
	whole, fraction, _ := bytes.Cut(b, []byte("."))
	if len(whole) == 0 || len(whole)+len(fraction) > 19 {
		return LongDouble{}, false
	}
	n, divisor := uint64(0), uint64(1)
	for i, c := range b {
		if i > len(whole) {
			divisor *= 10
		}
		if i != len(whole) {
			if c -= '0'; c > 9 {
				return LongDouble{}, false
			}
			n = n*10 + uint64(c)
		}
	}
	nShift, dShift := bits.LeadingZeros64(n), bits.LeadingZeros64(divisor)
	n, divisor = n<<nShift, divisor<<dShift
	high, rest := bits.Div64(n>>1, n<<63, divisor)
	low, rest := bits.Div64(rest, 0, divisor)
	return roundLong(negative, high, low|min(rest, 1), dShift-nShift-63), true
}

// LongDoubleOf returns n, which is exact.
func LongDoubleOf(n int64) LongDouble { return roundLong(n < 0, uint64(max(n, -n)), 0, 0) }

// Trunc returns x without its fraction, and false if x is beyond the 64-bit integers.
func (x LongDouble) Trunc() (int64, bool) {
	if x.Cmp(LongDoubleOf(math.MinInt64)) < 0 || x.Cmp(LongDoubleOf(math.MaxInt64)) > 0 {
		return 0, false
	}
	n := int64(x.mantissa >> max(-x.exponent, 0))
	if x.negative {
		n = -n
	}
	return n, true
}

// AppendSignificant appends x with at most 17 significant digits, as C's %.17Lg does.
func (x LongDouble) AppendSignificant(dst []byte) []byte {
	if x.negative {
		dst = append(dst, '-')
	}
	if x.IsInf() {
		return append(dst, "inf"...)
	}
	f := new(big.Float).SetUint64(x.mantissa)
	return f.SetMantExp(f, x.exponent).Append(dst, 'g', longDecimals)
}

// IsInf reports whether x is infinite.
func (x LongDouble) IsInf() bool { return x.exponent == infiniteExponent }

// Neg returns -x.
func (x LongDouble) Neg() LongDouble {
	x.negative = !x.negative && x.mantissa != 0
	return x
}

func (x LongDouble) compareMagnitude(y LongDouble) int {
	if x.mantissa == 0 || y.mantissa == 0 || x.exponent == y.exponent {
		return cmp.Compare(x.mantissa, y.mantissa)
	}
	return cmp.Compare(x.exponent, y.exponent)
}

// Cmp returns -1, 0 or 1 as x is less than, equal to or greater than y.
func (x LongDouble) Cmp(y LongDouble) int {
	order := 1
	if x.negative == y.negative {
		order = x.compareMagnitude(y)
	}
	if x.negative {
		return -order
	}
	return order
}

// shiftDown returns m/2^shift as a whole and a fraction, whose last bit is set if any were lost.
func shiftDown(m uint64, shift int) (whole, fraction uint64) {
	if shift <= 64 {
		return m >> shift, m << (64 - shift)
	}
	shift = min(shift-64, 64)
	return 0, m>>shift | min(m<<(64-shift), 1)
}

// Add returns x+y, which is infinite if it overflows or either of them is.
func (x LongDouble) Add(y LongDouble) LongDouble {
	if x.compareMagnitude(y) < 0 {
		x, y = y, x
	}
	if x.IsInf() || y.mantissa == 0 {
		return x
	}
	// Both lose a place first, which leaves room for a carry.
	xHigh, xLow := shiftDown(x.mantissa, 1)
	yHigh, yLow := shiftDown(y.mantissa, 1+x.exponent-y.exponent)
	combine := bits.Add64
	if x.negative != y.negative {
		combine = bits.Sub64
	}
	low, carry := combine(xLow, yLow, 0)
	high, _ := combine(xHigh, yHigh, carry)
	return roundLong(x.negative, high, low, x.exponent+1)
}

// Append appends a finite x with at most 17 decimals and no exponent.
func (x LongDouble) Append(dst []byte) []byte {
	start := len(dst)
	if x.negative {
		dst = append(dst, '-')
	}
	if x.exponent > 0 {
		return new(big.Int).Lsh(new(big.Int).SetUint64(x.mantissa), uint(x.exponent)).Append(dst, 10)
	}
	// The fraction is scaled before it is shifted, so that no bit of it is lost.
	shift := -x.exponent
	whole, fraction := shiftDown(x.mantissa, min(shift, 64))
	decimals, rest := bits.Mul64(fraction, longDecimalScale)
	if shift > 64 {
		inexact := min(rest, 1)
		decimals, rest = shiftDown(decimals, shift-64)
		rest |= inexact
	}
	if roundsUp(decimals, rest) {
		if decimals++; decimals == longDecimalScale {
			whole, decimals = whole+1, 0
		}
	}
	if whole == 0 && decimals == 0 {
		return append(dst[:start], '0')
	}
	if dst = strconv.AppendUint(dst, whole, 10); decimals > 0 {
		dst = strconv.AppendUint(dst, longDecimalScale+decimals, 10)
		dst[len(dst)-longDecimals-1] = '.'
		dst = bytes.TrimRight(dst, "0")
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
