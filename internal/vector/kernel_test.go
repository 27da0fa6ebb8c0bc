package vector

import (
	"bytes"
	"math"
	"math/rand/v2"
	"testing"
)

// Rows of these sizes take every path through the kernels of both widths.
var testDims = []uint32{1, 3, 8, 17, 32, 33, 64, 100, 128, 200, 257, 768, 1000}

func randomBlob(rng *rand.Rand, s Space) []byte {
	blob := make([]byte, s.BlobSize())
	for i := range int(s.Dim) {
		s.Element.Store(blob, i, rng.NormFloat64()*100)
	}
	return blob
}

// lastSum gives a kernel no rows, and then several, of which b is the last.
func lastSum(k kernel, a, b []byte) float64 {
	k(a, nil, nil)
	sums := make([]float64, 4)
	k(a, [][]byte{a, b, a, b}, sums)
	return sums[3]
}

func TestKernelsAgreeWithTheirTwinsAndWithArithmetic(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for e := Float32; e <= Q8; e++ {
		for _, dim := range testDims {
			for _, metric := range []Metric{L2, IP} {
				s := Space{dim, e, metric}
				a, b := s.Row(nil, randomBlob(rng, s)), s.Row(nil, randomBlob(rng, s))
				if e == Q8 {
					s.Metric = Cosine
					a, b = s.Verbatim(nil, a[:dim], 1), s.Verbatim(nil, b[:dim], 1)
				}
				want, magnitude := 0.0, 0.0
				for i := range int(dim) {
					x, y := e.load(a, i), e.load(b, i)
					if s.Metric == L2 {
						x, y = x-y, x-y
					}
					want, magnitude = want+x*y, magnitude+math.Abs(x*y)
				}
				tolerance := map[Element]float64{Float32: 1e-5, Float16: 1e-5, BFloat16: 1e-5, Float64: 1e-13}[e] * magnitude
				for i, set := range []*kernels{&portable, fastest(narrowStep), fastest(s.span())} {
					if got := lastSum(set.of(s), a[:s.span()], b); !(math.Abs(got-want) <= tolerance) {
						t.Errorf("%+v, kernel %d: got %v, want %v", s, i, got, want)
					}
				}
			}
		}
	}
}

func TestIntegerSumsDoNotOverflow(t *testing.T) {
	for _, c := range []struct {
		Space
		a, b byte
		each float64
	}{
		{Space{MaxDim, Uint8, IP}, 255, 255, 255 * 255},
		{Space{MaxDim, Uint8, L2}, 0, 255, 255 * 255},
		{Space{MaxDim, Int8, L2}, 0x80, 127, 255 * 255},
		{Space{MaxDim, Int8, IP}, 0x80, 0x80, 128 * 128},
		{Space{MaxDim, Q8, Cosine}, 0x81, 127, -127 * 127},
	} {
		for _, set := range []*kernels{&portable, fastest(narrowStep), fastest(wideStep)} {
			if got := lastSum(set.of(c.Space), bytes.Repeat([]byte{c.a}, MaxDim), bytes.Repeat([]byte{c.b}, MaxDim)); got != c.each*MaxDim {
				t.Errorf("%+v: got %v", c, got)
			}
		}
	}
}

func TestShortFloatsRoundToNearestEven(t *testing.T) {
	for name, f := range map[string]struct {
		from     func(uint16) float32
		to       func(float32) uint16
		one, inf uint16
	}{"half": {fromHalf, toHalf, 0x3c00, halfInfinity}, "brain": {fromBrain, toBrain, 0x3f80, 0x7f80}} {
		if f.from(f.one) != 1 || !math.IsInf(float64(f.from(f.inf)), 1) || f.to(math.MaxFloat32) != f.inf {
			t.Errorf("%s: 1 or infinity is wrong", name)
		}
		for h := range f.inf - 1 {
			low, high := f.from(h), f.from(h+1)
			middle := low + (high-low)/2
			if f.to(low) != h || f.to(-low) != h|halfSign || f.to(middle) != (h+1)&^1 || f.to(math.Nextafter32(middle, high)) != h+1 {
				t.Fatalf("%s: %#x is rounded wrongly", name, h)
			}
		}
	}
}

func TestCosineIgnoresLength(t *testing.T) {
	for e := Float32; e <= Binary; e++ {
		s := Space{4, e, Cosine}
		row := func(values ...float32) []byte {
			if e >= Q8 {
				row, _ := s.Quantise(nil, values)
				return row
			}
			blob := make([]byte, s.BlobSize())
			for i, x := range values {
				e.Store(blob, i, float64(x))
			}
			return s.Row(nil, blob)
		}
		a := row(3, 3, 0, 0)
		if same, across := s.Distance(a, row(50, 50, 0, 0)), s.Distance(a, row(7, 0, 7, 0)); math.Abs(same) > 0.01 ||
			e != Binary && math.Abs(across-0.5) > 0.01 || e == Binary && across != 1 {
			t.Errorf("element %d: the distances are %v and %v", e, same, across)
		}
	}
}
