//go:build !purego

package vector

import "golang.org/x/sys/cpu"

// fastest returns the best kernels that the processor has for rows of a span. Every processor
// with AVX2 and FMA also converts half floats.
func fastest(span int) *kernels {
	switch {
	case !cpu.X86.HasAVX2 || !cpu.X86.HasFMA:
		return &portable
	case cpu.X86.HasAVX512F && cpu.X86.HasAVX512BW && span%wideStep == 0:
		return &avx512
	}
	return &avx2
}

var avx2 = kernels{
	Float32:  {dotF32AVX2, squaresF32AVX2},
	Float64:  {dotF64AVX2, squaresF64AVX2},
	Float16:  {dotHalfAVX2, squaresHalfAVX2},
	BFloat16: {dotBrainAVX2, squaresBrainAVX2},
	Int8:     {dotI8AVX2, squaresI8AVX2},
	Uint8:    {dotU8AVX2, squaresU8AVX2},
	Q8:       {dot: dotQ8AVX2},
	Binary:   portable[Binary],
}

var avx512 = kernels{
	Float32:  {dotF32AVX512, squaresF32AVX512},
	Float64:  {dotF64AVX512, squaresF64AVX512},
	Float16:  {dotHalfAVX512, squaresHalfAVX512},
	BFloat16: {dotBrainAVX512, squaresBrainAVX512},
	Int8:     {dotI8AVX512, squaresI8AVX512},
	Uint8:    {dotU8AVX512, squaresU8AVX512},
	Q8:       {dot: dotI8AVX512},
	Binary:   portable[Binary],
}

func dotQ8AVX2(a []byte, rows [][]byte, sums []float64)

func dotF32AVX2(a []byte, rows [][]byte, sums []float64)
func squaresF32AVX2(a []byte, rows [][]byte, sums []float64)
func dotF64AVX2(a []byte, rows [][]byte, sums []float64)
func squaresF64AVX2(a []byte, rows [][]byte, sums []float64)
func dotHalfAVX2(a []byte, rows [][]byte, sums []float64)
func squaresHalfAVX2(a []byte, rows [][]byte, sums []float64)
func dotBrainAVX2(a []byte, rows [][]byte, sums []float64)
func squaresBrainAVX2(a []byte, rows [][]byte, sums []float64)
func dotI8AVX2(a []byte, rows [][]byte, sums []float64)
func squaresI8AVX2(a []byte, rows [][]byte, sums []float64)
func dotU8AVX2(a []byte, rows [][]byte, sums []float64)
func squaresU8AVX2(a []byte, rows [][]byte, sums []float64)

func dotF32AVX512(a []byte, rows [][]byte, sums []float64)
func squaresF32AVX512(a []byte, rows [][]byte, sums []float64)
func dotF64AVX512(a []byte, rows [][]byte, sums []float64)
func squaresF64AVX512(a []byte, rows [][]byte, sums []float64)
func dotHalfAVX512(a []byte, rows [][]byte, sums []float64)
func squaresHalfAVX512(a []byte, rows [][]byte, sums []float64)
func dotBrainAVX512(a []byte, rows [][]byte, sums []float64)
func squaresBrainAVX512(a []byte, rows [][]byte, sums []float64)
func dotI8AVX512(a []byte, rows [][]byte, sums []float64)
func squaresI8AVX512(a []byte, rows [][]byte, sums []float64)
func dotU8AVX512(a []byte, rows [][]byte, sums []float64)
func squaresU8AVX512(a []byte, rows [][]byte, sums []float64)
