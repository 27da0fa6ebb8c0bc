package vector

import (
	"math"
	"math/bits"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/cpu"
)

// The bytes that one step of the AVX2 and of the AVX-512 kernels takes.
const narrowStep, wideStep = 32, 64

// A kernel sums over the components of a and of each of some rows. It reads len(a) bytes of each, a
// multiple of its step above zero.
type kernel func(a []byte, rows [][]byte, sums []float64)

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
	Float32:  {each(dotOf[float32, float32]), each(squaresOf[float32, float32])},
	Float64:  {each(dotOf[float64, float64]), each(squaresOf[float64, float64])},
	Float16:  {dotOfShort(fromHalf), squaresOfShort(fromHalf)},
	BFloat16: {dotOfShort(fromBrain), squaresOfShort(fromBrain)},
	Int8:     {each(dotOf[int8, int64]), each(squaresOf[int8, int64])},
	Uint8:    {each(dotOf[uint8, int64]), each(squaresOf[uint8, int64])},
	Q8:       {dot: each(dotOf[int8, int64])},
	Binary:   {dot: each(differingBits)},
}

// each makes a kernel, which prefetches a few rows ahead, of a function for one row.
func each(sum func(a, b []byte) float64) kernel {
	const ahead = 4
	return func(a []byte, rows [][]byte, sums []float64) {
		for i := -ahead; i < len(rows); i++ {
			if i+ahead < len(rows) {
				cpu.PrefetchBytes(rows[i+ahead])
			}
			if i >= 0 {
				sums[i] = sum(a, rows[i])
			}
		}
	}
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
	return each(func(a, b []byte) float64 {
		var sum float32
		y := arena.AsSlice[uint16](b)
		for i, x := range arena.AsSlice[uint16](a) {
			sum += widen(x) * widen(y[i])
		}
		return float64(sum)
	})
}

func squaresOfShort(widen func(uint16) float32) kernel {
	return each(func(a, b []byte) float64 {
		var sum float32
		y := arena.AsSlice[uint16](b)
		for i, x := range arena.AsSlice[uint16](a) {
			d := widen(x) - widen(y[i])
			sum += d * d
		}
		return float64(sum)
	})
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

// distances measures from a to each of some rows. No result is NaN, so they can be ordered: what
// has no distance is infinitely far.
func (r *ruler) distances(a []byte, rows [][]byte, results []float64) {
	results = results[:len(rows)]
	r.sum(a[:r.bytes], rows, results)
	factor := func(row []byte) float32 { return *arena.As[float32](row[r.bytes:]) }
	switch {
	case r.Element == Q8:
		own := factor(a) / q8Max
		for i, row := range rows {
			results[i] = float64(1 - float32(float32(results[i])*(factor(row)/q8Max*own)))
		}
	case r.Element == Binary:
		for i, sum := range results {
			results[i] = float64(float32(sum) * 2 / float32(r.Dim))
		}
	case r.Metric == L2:
	case r.scaled():
		for i, row := range rows {
			results[i] = float64(float32(1 - results[i]*float64(factor(a))*float64(factor(row))))
		}
	default:
		for i, sum := range results {
			results[i] = r.Element.round(1 - sum)
		}
	}
	for i, d := range results {
		if math.IsNaN(d) {
			results[i] = math.Inf(1)
		}
	}
}

// Distance returns the distance between two rows. That of Cosine can stray a little outside 0 to 2.
func (s Space) Distance(a, b []byte) float64 {
	r, result := newRuler(s), make([]float64, 1)
	r.distances(a, [][]byte{b[:s.RowSize()]}, result)
	return result[0]
}
