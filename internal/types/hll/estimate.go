package hll

import (
	"bytes"
	"math"
)

// histogram counts the registers of each rank.
type histogram [rankMask + 1]int

func histogramOf(s []byte) (h histogram, err error) {
	if IsDense(s) {
		return denseHistogram(s)
	}
	h[0] = numRegisters
	err = eachRun(s, func(_ int, r run) {
		h[0] -= r.length
		h[r.rank] += r.length
	})
	return h, err
}

func denseHistogram(s []byte) (histogram, error) {
	var u Union
	err := u.Add(s)
	return u.histogram(), err
}

// histogram makes a pass for every four ranks. Few ranks occur and a pass uses vector
// instructions, whereas a single pass would wait on the same few counters at every register.
func (u *Union) histogram() (h histogram) {
	for rank, left := uint8(0), numRegisters; left > 0; rank += 4 {
		counts := (*[4]int)(h[rank:])
		if u.vectors() {
			countVectors(counts, &u.Ranks, rank)
		} else {
			countPortable(counts, &u.Ranks, rank)
		}
		left -= counts[0] + counts[1] + counts[2] + counts[3]
	}
	return h
}

// countPortable adds to counts how often each of four ranks from first on occurs.
func countPortable(counts *[4]int, ranks *[numRegisters]uint8, first uint8) {
	for i := range counts {
		counts[i] += bytes.Count(ranks[:], []byte{first + uint8(i)})
	}
}

// estimate is the improved raw estimator of Otmar Ertl's "New cardinality estimation
// algorithms for HyperLogLog sketches". The conversions to float64 here and below
// forbid fused multiply-adds, so that every processor gives the same result.
func (h *histogram) estimate() int64 {
	const m = numRegisters
	z := float64(m * tau(float64(m-h[maxRank])/m))
	for rank := maxRank - 1; rank >= 1; rank-- {
		z = float64((z + float64(h[rank])) * 0.5)
	}
	z += float64(m * sigma(float64(h[0])/m))
	n := math.Round(m * m / (2 * math.Ln2) / z)
	if n >= 1<<63 {
		// Only a forged sketch gets here. This is Redis's answer, and reads as stale.
		return math.MinInt64
	}
	return int64(n)
}

// sigma corrects for the share x of registers that are still zero.
func sigma(x float64) float64 {
	if x == 1 {
		return math.Inf(1)
	}
	for sum, weight := x, 1.0; ; weight *= 2 {
		x *= x
		next := sum + float64(x*weight)
		if next == sum {
			return sum
		}
		sum = next
	}
}

// tau corrects for the share 1-x of registers that can rise no further.
func tau(x float64) float64 {
	if x == 0 || x == 1 {
		return 0
	}
	for sum, weight := 1-x, 0.5; ; weight /= 2 {
		x = math.Sqrt(x)
		next := sum - float64((1-x)*(1-x)*weight)
		if next == sum {
			return sum / 3
		}
		sum = next
	}
}
