package vset

import (
	"math"
	"math/bits"

	"github.com/sorrel-db/sorrel/internal/arena"
)

// MaxProjectionBytes bounds the matrix of a new set.
const MaxProjectionBytes = 512 << 20

// ProjectionBytes returns the size of the shape's matrix.
func (s Shape) ProjectionBytes() int64 { return 4 * int64(s.Dim) * int64(s.InputDim) }

// makeProjection takes the first rows of a Walsh-Hadamard matrix, as Redis 8.8 does. So a set that
// a journal or a replica builds anew, in either server, has the same vectors. The matrix is stored
// all the same, since the sets of earlier releases have random ones.
func (s Set) makeProjection() {
	n := int(s.inputDim)
	var block []byte
	s.projection, block = s.mem.Alloc(int(s.Shape().ProjectionBytes()))
	scale := 1 / float32(math.Sqrt(float64(n)))
	entries := [2]float32{scale, -scale}
	for i := range int(s.index.Dim) {
		row := arena.AsSlice[float32](block)[i*n:][:n]
		for j := range row {
			row[j] = entries[bits.OnesCount(uint(i&j))&1]
		}
	}
}

// Projection returns the matrix, row by row, or nil.
func (s Set) Projection() []byte {
	if s.projection == 0 {
		return nil
	}
	return s.mem.Read(s.projection)[:s.Shape().ProjectionBytes()]
}

// SetProjection replaces the matrix of a new set with one of the same size.
func (s Set) SetProjection(matrix []byte) { copy(s.mem.Write(s.projection), matrix) }

// Project appends the projection of a vector of the input dimension. Each sum is taken in order and
// with no fused operation, so it is the same on every processor; four are taken at a time.
func (s Set) Project(dst, values []float32) []float32 {
	matrix, last := arena.AsSlice[float32](s.Projection()), int(s.index.Dim)-1
	row := func(i int) []float32 { return matrix[min(i, last)*len(values):][:len(values)] }
	for i := 0; i <= last; i += 4 {
		var s0, s1, s2, s3 float32
		r0, r1, r2, r3 := row(i), row(i+1), row(i+2), row(i+3)
		for j, x := range values {
			s0, s1, s2, s3 = s0+float32(x*r0[j]), s1+float32(x*r1[j]), s2+float32(x*r2[j]), s3+float32(x*r3[j])
		}
		dst = append(dst, []float32{s0, s1, s2, s3}[:min(4, last+1-i)]...)
	}
	return dst
}
