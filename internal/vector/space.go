// Package vector owns nearest-neighbour search: the forms in which vectors are stored, the
// distances between them, and an [Index] that is searched exactly or through a graph. Vector
// sets and search indexes call it. It knows no locks: any number of goroutines may search an
// index, each with a [Scratch] of its own, while nobody changes it.
package vector

import (
	"encoding/binary"
	"math"

	"github.com/sorrel-db/sorrel/internal/arena"
)

// Element is the type of a vector's components.
type Element uint8

// The element types. The last two are quantisations, and serve only the Cosine metric.
const (
	Float32 Element = iota
	Float64
	Float16
	BFloat16
	Int8
	Uint8
	// Q8 has components from -127 to 127, where 127 stands for the vector's largest magnitude.
	Q8
	// Binary has one bit for each component, which is set if that is above zero.
	Binary
)

// Metric says what the distance between two vectors is.
type Metric uint8

// The metrics.
const (
	L2     Metric = iota // the square of the Euclidean distance
	IP                   // 1 minus the inner product
	Cosine               // 1 minus the cosine of the angle
)

// MaxDim is the most components of a vector. The integer kernels' sums fit 32 bits up to it.
const MaxDim = 65536

const q8Max = 127

// Space is a kind of vector. A blob is such a vector as clients send it: its components in
// little-endian order. A row is its stored form: a blob, normalised if it has floats and the metric
// is Cosine, then zeros up to the kernels' step, then for some spaces a factor.
type Space struct {
	Dim     uint32
	Element Element
	Metric  Metric
}

// BlobSize returns the length of a blob in bytes.
func (s Space) BlobSize() int {
	if s.Element == Binary {
		return int(s.Dim+63) / 64 * 8
	}
	return int(s.Dim) * [...]int{Float32: 4, Float64: 8, Float16: 2, BFloat16: 2, Int8: 1, Uint8: 1, Q8: 1}[s.Element]
}

// span returns how many bytes of a row the kernels read.
func (s Space) span() int {
	size, step := s.BlobSize(), narrowStep
	switch {
	case s.Element == Binary:
		return size
	case size > 2*wideStep:
		step = wideStep
	}
	return (size + step - 1) &^ (step - 1)
}

// scaled reports whether rows end in a factor: for Q8 the largest magnitude, and for other
// integers the inverse of the norm.
func (s Space) scaled() bool {
	return s.Metric == Cosine && (s.Element == Int8 || s.Element == Uint8 || s.Element == Q8)
}

// RowSize returns the length of a row in bytes.
func (s Space) RowSize() int {
	if s.scaled() {
		return s.span() + 4
	}
	return s.span()
}

// Range returns the magnitude for which 127 stands in a row of Q8.
func (s Space) Range(row []byte) float32 { return *s.factor(row) }

func (s Space) factor(row []byte) *float32 { return arena.As[float32](row[s.span():]) }

func (s Space) blank(row []byte) []byte { return append(row[:0], make([]byte, s.RowSize())...) }

// Row returns the row for a blob of the right size, reusing the memory of row. It is not for the
// quantisations.
func (s Space) Row(row, blob []byte) []byte {
	row = s.blank(row)
	if copy(row, blob); s.Metric != Cosine {
		return row
	}
	squares := 0.0
	for i := range int(s.Dim) {
		x := s.Element.load(row, i)
		squares += x * x
	}
	switch norm := math.Sqrt(squares); {
	case norm == 0:
	case s.scaled():
		*s.factor(row) = float32(1 / norm)
	default:
		for i := range int(s.Dim) {
			s.Element.Store(row, i, s.Element.load(row, i)/s.Element.round(norm))
		}
	}
	return row
}

// Verbatim returns the row for a blob that is normalised and quantised already. Only Q8 has a
// use for largest.
func (s Space) Verbatim(row, blob []byte, largest float32) []byte {
	row = s.blank(row)
	if copy(row, blob); s.Element == Q8 {
		*s.factor(row) = largest
		for i, b := range blob {
			row[i] = byte(max(int8(b), -q8Max))
		}
	}
	return row
}

// Quantise returns the row of Float32, Q8 or Binary for the direction of some finite values, and
// their norm. It normalises them in place.
func (s Space) Quantise(row []byte, values []float32) (_ []byte, norm float32) {
	var largest float32
	row, norm = s.blank(row), normOf(values)
	for i := range values {
		values[i] /= norm
		if magnitude := math.Float32frombits(math.Float32bits(values[i]) &^ (1 << 31)); magnitude > largest {
			largest = magnitude
		}
	}
	switch {
	case s.Element == Float32:
		copy(arena.AsSlice[float32](row), values)
	case s.Element == Binary:
		for i, x := range values {
			if x > 0 {
				row[i/8] |= 1 << (i % 8)
			}
		}
	case largest > 0:
		*s.factor(row) = largest
		scale := q8Max / largest
		for i, x := range values {
			y := float64(float32(x * scale))
			row[i] = byte(int8(y + math.Copysign(0.5, y)))
		}
	}
	return row, norm
}

// normOf returns 1 for a vector of zeros. It sums in single precision, as Redis does, unless the
// squares are out of its range.
func normOf(values []float32) float32 {
	var squares float32
	for _, x := range values {
		squares += float32(x * x)
	}
	wide := float64(squares)
	if wide < 1e-30 || wide > math.MaxFloat32 {
		wide = 0
		for _, x := range values {
			wide += float64(x) * float64(x)
		}
	}
	if wide < 1e-70 {
		return 1
	}
	return float32(min(math.Sqrt(wide), math.MaxFloat32))
}

// Restore undoes Quantise as far as it can, reusing the memory of values. Binary gives 1 and -1.
func (s Space) Restore(values []float32, row []byte, norm float32) []float32 {
	values = append(values[:0], make([]float32, s.Dim)...)
	switch s.Element {
	case Binary:
		for i := range values {
			values[i] = float32(row[i/8]>>(i%8)&1)*2 - 1
		}
	case Q8:
		largest := s.Range(row)
		for i := range values {
			values[i] = float32(int8(row[i])) * largest / q8Max * norm
		}
	default:
		for i, x := range arena.AsSlice[float32](row)[:s.Dim] {
			values[i] = x * norm
		}
	}
	return values
}

// round gives a number the precision in which the type's distances are computed.
func (e Element) round(x float64) float64 {
	if e == Float64 {
		return x
	}
	return float64(float32(x))
}

func (e Element) load(blob []byte, i int) float64 {
	switch e {
	case Float32:
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(blob[4*i:])))
	case Float64:
		return math.Float64frombits(binary.LittleEndian.Uint64(blob[8*i:]))
	case Float16:
		return float64(fromHalf(binary.LittleEndian.Uint16(blob[2*i:])))
	case BFloat16:
		return float64(fromBrain(binary.LittleEndian.Uint16(blob[2*i:])))
	case Uint8:
		return float64(blob[i])
	default:
		return float64(int8(blob[i]))
	}
}

// Store sets a component of a blob to the nearest value that the type has. It is not for the
// quantisations.
func (e Element) Store(blob []byte, i int, x float64) {
	switch e {
	case Float32:
		binary.LittleEndian.PutUint32(blob[4*i:], math.Float32bits(float32(x)))
	case Float64:
		binary.LittleEndian.PutUint64(blob[8*i:], math.Float64bits(x))
	case Float16:
		binary.LittleEndian.PutUint16(blob[2*i:], toHalf(float32(x)))
	case BFloat16:
		binary.LittleEndian.PutUint16(blob[2*i:], toBrain(float32(x)))
	case Uint8:
		blob[i] = byte(min(max(math.Round(x), 0), math.MaxUint8))
	default:
		blob[i] = byte(int8(min(max(math.Round(x), math.MinInt8), math.MaxInt8)))
	}
}
