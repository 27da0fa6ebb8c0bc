package number

import "math"

// Int64 cuts f towards zero. Go leaves the result to the processor when f is
// out of range; this gives what x86-64 does on all of them.
func Int64(f float64) int64 {
	if f >= -1<<63 && f < 1<<63 {
		return int64(f)
	}
	return math.MinInt64
}

// Uint64 cuts f towards zero. Negative numbers wrap round.
func Uint64(f float64) uint64 {
	if f >= 1<<63 {
		return uint64(Int64(f-(1<<63))) ^ 1<<63
	}
	return uint64(Int64(f))
}

// Mod is Lua's % operator.
func Mod(a, b float64) float64 {
	// The conversion forbids a fused multiply-add, which rounds differently.
	return a - float64(math.Floor(a/b)*b)
}

// Pow is Lua's ^ operator. math.Pow rounds at each squaring, so that 10^30 is
// not 1e30; here the whole part of the exponent is applied in twice the precision.
func Pow(x, y float64) float64 {
	rough := math.Pow(x, y)
	if size := math.Abs(rough); !(1e-280 < size && size < 1e280) || math.Abs(y) < 1 || math.Abs(y) > 1<<30 {
		return SignNaN(rough, x)
	}
	whole, fraction := math.Modf(math.Abs(y))
	result, square := wide{hi: math.Pow(x, fraction)}, wide{hi: x}
	for n := int(whole); n > 0; n >>= 1 {
		if n&1 == 1 {
			result = result.times(square)
		}
		square = square.times(square)
	}
	if y > 0 {
		return result.hi
	}
	q := 1 / result.hi
	return q + q*(math.FMA(-q, result.hi, 1)-q*result.lo)
}

// wide is the number hi+lo, where lo is what rounding hi lost.
type wide struct{ hi, lo float64 }

func (a wide) times(b wide) wide {
	product := float64(a.hi * b.hi)
	lost := math.FMA(a.hi, b.hi, -product) + a.hi*b.lo + a.lo*b.hi
	hi := product + lost
	return wide{hi, lost - (hi - product)}
}

// SignNaN returns the result of a function of x. A NaN gets the sign that C on
// x86-64 gives it, which shows when it is printed.
func SignNaN(result, x float64) float64 {
	switch {
	case !math.IsNaN(result):
		return result
	case math.IsNaN(x):
		return x
	}
	return math.Copysign(NaN(), -1)
}
