package vector

import (
	"math"
	"math/bits"

	"github.com/sorrel-db/sorrel/internal/arena"
)

// The bytes that one step of the AVX2 and of the AVX-512 kernels takes.
const narrowStep, wideStep = 32, 64

// A kernel sums over the components of two rows. It reads len(a) bytes of each, a multiple of
// its step above zero.
type kernel func(a, b []byte) float64

// kernels has the sums of products and of squared differences for each element type.
type kernels [Binary + 1]struct{ dot, squares kernel }

func (k *kernels) of(s Space) kernel {
	if s.Metric == L2 {
		return k[s.Element].squares
	}
	return k[s.Element].dot
}

// Counting bits is one instruction for 64 components, which vector registers do not beat.
var portable = kernels{
	Float32:  {dotOf[float32, float32], squaresOf[float32, float32]},
	Float64:  {dotOf[float64, float64], squaresOf[float64, float64]},
	Float16:  {dotOfShort(fromHalf), squaresOfShort(fromHalf)},
	BFloat16: {dotOfShort(fromBrain), squaresOfShort(fromBrain)},
	Int8:     {dotOf[int8, int64], squaresOf[int8, int64]},
	Uint8:    {dotOf[uint8, int64], squaresOf[uint8, int64]},
	Q8:       {dot: dotOf[int8, int64]},
	Binary:   {dot: differingBits},
}

type component interface {
	float32 | float64 | int8 | uint8 | int64
}

// dotOf keeps four sums, so that an addition need not wait for the one before.
func dotOf[T, Sum component](a, b []byte) float64 {
	var s0, s1, s2, s3 Sum
	for x, y := arena.AsSlice[T](a), arena.AsSlice[T](b); len(x) >= 4 && len(y) >= 4; x, y = x[4:], y[4:] {
		s0, s1 = s0+Sum(x[0])*Sum(y[0]), s1+Sum(x[1])*Sum(y[1])
		s2, s3 = s2+Sum(x[2])*Sum(y[2]), s3+Sum(x[3])*Sum(y[3])
	}
	return float64(s0 + s1 + s2 + s3)
}

func squaresOf[T, Sum component](a, b []byte) float64 {
	var s0, s1, s2, s3 Sum
	for x, y := arena.AsSlice[T](a), arena.AsSlice[T](b); len(x) >= 4 && len(y) >= 4; x, y = x[4:], y[4:] {
		d0, d1, d2, d3 := Sum(x[0])-Sum(y[0]), Sum(x[1])-Sum(y[1]), Sum(x[2])-Sum(y[2]), Sum(x[3])-Sum(y[3])
		s0, s1, s2, s3 = s0+d0*d0, s1+d1*d1, s2+d2*d2, s3+d3*d3
	}
	return float64(s0 + s1 + s2 + s3)
}

func dotOfShort(widen func(uint16) float32) kernel {
	return func(a, b []byte) float64 {
		var sum float32
		y := arena.AsSlice[uint16](b)
		for i, x := range arena.AsSlice[uint16](a) {
			sum += widen(x) * widen(y[i])
		}
		return float64(sum)
	}
}

func squaresOfShort(widen func(uint16) float32) kernel {
	return func(a, b []byte) float64 {
		var sum float32
		y := arena.AsSlice[uint16](b)
		for i, x := range arena.AsSlice[uint16](a) {
			d := widen(x) - widen(y[i])
			sum += d * d
		}
		return float64(sum)
	}
}

func differingBits(a, b []byte) float64 {
	x, n := arena.AsSlice[uint64](a), 0
	for i, y := range arena.AsSlice[uint64](b)[:len(x)] {
		n += bits.OnesCount64(x[i] ^ y)
	}
	return float64(n)
}

// A ruler measures distances between the rows of a space.
type ruler struct {
	Space
	sum   kernel
	bytes int // that the kernel reads
}

func newRuler(s Space) ruler { return ruler{s, fastest(s.span()).of(s), s.span()} }

// distance is never NaN, so that distances can be ordered: what has no distance is infinitely far.
func (r *ruler) distance(a, b []byte) float64 {
	d := r.sum(a[:r.bytes], b[:r.bytes])
	switch {
	case r.Element == Q8:
		scale := *arena.As[float32](a[r.bytes:]) / q8Max * (*arena.As[float32](b[r.bytes:]) / q8Max)
		if d = float64(1 - float32(float32(d)*scale)); d < 0 {
			d = 0
		} else if d > 2 {
			d = 2
		}
	case r.Element == Binary:
		d = float64(float32(d) * 2 / float32(r.Dim))
	case r.Metric == L2:
	case r.scaled():
		d = float64(float32(1 - d*float64(*r.factor(a))*float64(*r.factor(b))))
	default:
		d = r.Element.round(1 - d)
	}
	if math.IsNaN(d) {
		return math.Inf(1)
	}
	return d
}

// Distance returns the distance between two rows.
func (s Space) Distance(a, b []byte) float64 {
	r := newRuler(s)
	return r.distance(a, b)
}
