package geo

import (
	"math"
	"math/big"
	"sync"
)

// Stored distances show every bit. The math package is often one bit off, where C's
// library, which Redis uses, nearly always rounds correctly. So do these functions: they
// start from a table in twice the precision and add a short series.

const (
	knotsPerRadian = 64
	knotCount      = 203 // to just past pi
)

// wide is the sum of a double and a much smaller one.
type wide struct{ high, low float64 }

type knot struct{ sin, cos wide }

var knots = sync.OnceValue(func() *[knotCount]knot {
	exactly := func(f float64) *big.Float { return big.NewFloat(f).SetPrec(160) }
	widen := func(f *big.Float) wide {
		high, _ := f.Float64()
		low, _ := f.Sub(f, exactly(high)).Float64()
		return wide{high, low}
	}
	var table [knotCount]knot
	for i := range table {
		// The terms of e^ix go in turn to cos, sin, -cos and -sin.
		sums := [4]*big.Float{exactly(0), exactly(0), exactly(0), exactly(0)}
		x, term := exactly(float64(i)/knotsPerRadian), exactly(1)
		for n := 0; term.Sign() > 0 && term.MantExp(nil) > -120; n++ {
			sums[n%4].Add(sums[n%4], term)
			term.Quo(term.Mul(term, x), exactly(float64(n+1)))
		}
		table[i] = knot{widen(sums[1].Sub(sums[1], sums[3])), widen(sums[0].Sub(sums[0], sums[2]))}
	}
	return &table
})

// nearest returns the knot nearest to an angle from 0 to pi, and the way from it.
func nearest(angle float64) (*knot, float64) {
	i := int(angle*knotsPerRadian + 0.5)
	return &knots()[i], angle - float64(i)/knotsPerRadian
}

// advance returns value*cos(d) + slope*sin(d) for a small d.
func advance(value, slope wide, d float64) wide {
	square := d * d
	cosRest := square * math.FMA(square, math.FMA(square, -1.0/720, 1.0/24), -0.5)
	sinRest := d * square * math.FMA(square, math.FMA(square, -1.0/5040, 1.0/120), -1.0/6)
	high := math.FMA(slope.high, d, value.high)
	low := math.FMA(slope.high, d, value.high-high) + math.FMA(slope.low, d, value.low)
	return wide{high, math.FMA(value.high, cosRest, math.FMA(slope.high, sinRest, low))}
}

// sin returns the sine of the magnitude of an angle, which is at most pi.
func sin(angle float64) float64 {
	k, d := nearest(math.Abs(angle))
	w := advance(k.sin, k.cos, d)
	return w.high + w.low
}

// cos returns the cosine of an angle whose magnitude is at most pi.
func cos(angle float64) float64 {
	k, d := nearest(math.Abs(angle))
	w := advance(k.cos, k.sin, -d)
	return w.high + w.low
}

// asin returns the arcsine of a number from 0 to 1, improved by a step of Newton's method.
func asin(x float64) float64 {
	angle := math.Asin(x)
	if x > 1-1e-9 {
		return angle // The sine is too flat here.
	}
	k, d := nearest(angle)
	w := advance(k.sin, k.cos, d)
	return angle + (x-w.high-w.low)/math.Sqrt(math.FMA(-x, x, 1))
}
