package sketch

import (
	"math"
	"slices"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/radix"
	"github.com/sorrel-db/sorrel/internal/record"
)

// DigestType is Dunning's merging t-digest. Its one part holds merged centroids, then a buffer.
var DigestType = newType(record.TDigest, "TDIS-TYPE", nil)

const (
	// MaxCompression limits a digest's centroids, all of which a read visits.
	MaxCompression = 10_000
	// MaxWeight is the number of observations from which a digest must be given no more.
	MaxWeight = 1 << 62
	// maxBuffered limits what a read has to sort.
	maxBuffered = 4096
)

// Digest is a t-digest's head.
type Digest struct {
	Compression, Merged, Buffered, Merges uint64
	Min, Max, Weight, BufferedWeight      float64
}

// Centroid stands for some observations.
type Centroid struct{ Mean, Weight float64 }

// Observations returns the weight of all centroids.
func (d Digest) Observations() float64 { return d.Weight + d.BufferedWeight }

// Capacity returns how many centroids fit.
func (d Digest) Capacity() uint64 { return 6*d.Compression + 10 }

// StartDigest makes an empty value a digest.
func StartDigest(r *record.Record, compression uint64) {
	Start(r, Digest{})
	AddPart(r, Array{}, 0)
	SetDigest(r, Summary{Digest: Digest{Compression: compression, Min: math.MaxFloat64, Max: -math.MaxFloat64}})
}

// Summary is a copy of a digest with no buffer.
type Summary struct {
	Digest
	Centroids []Centroid
}

// Unmerged returns a copy with the buffer sorted in among the centroids. It is what is saved.
//
// The format cannot tell the two apart, so no estimate and no later merge depends on which
// is which: a digest that has been reloaded goes on exactly like its original.
func Unmerged(r *record.Record) Summary { return unmerged(r, new([]byte)) }

func unmerged(r *record.Record, scratch *[]byte) Summary {
	s := Summary{Digest: *Head[Digest](r)}
	size := int(s.Merged+s.Buffered) * 16
	*scratch = slices.Grow((*scratch)[:0], size)
	s.Centroids = arena.AsSlice[Centroid]((*scratch)[:size])[:0]
	for piece := range Part[Array](r, 0).Pieces(r.Mem, 0, (s.Merged+s.Buffered)*16) {
		s.Centroids = append(s.Centroids, arena.AsSlice[Centroid](piece)...)
	}
	radix.Sort(s.Centroids, func(i int) uint64 { return radix.OfFloat(s.Centroids[i].Mean) }, func(i, j int) int { return i - j })
	s.Weight, s.BufferedWeight, s.Buffered = 0, 0, 0
	for _, c := range s.Centroids {
		s.Weight += c.Weight
	}
	return s
}

// Summarize merges the centroids in a copy, since reads do not write.
func Summarize(r *record.Record) Summary { return SummarizeIn(r, new([]byte)) }

// SummarizeIn is Summarize with the copy in a buffer, which it may replace with a larger one.
func SummarizeIn(r *record.Record, scratch *[]byte) Summary {
	s := unmerged(r, scratch)
	if len(s.Centroids) > 0 {
		s.merge()
	}
	return s
}
func (s *Summary) merge() {
	total, below, out := s.Weight, 0.0, s.Centroids[:1]
	scale := float64(s.Compression) / (2 * math.Pi * total * math.Log(total))
	for i, next := range s.Centroids[1:] {
		last := &out[len(out)-1]
		w := last.Weight + next.Weight
		low, high := below/total, (below+w)/total
		// Half the room stays free for the buffer, whatever the weights.
		if w*scale <= min(low*(1-low), high*(1-high)) || uint64(len(out)) >= s.Capacity()/2 && i+2 < len(s.Centroids) {
			*last = Centroid{between(last.Mean, next.Mean, next.Weight/w), w}
		} else {
			below, out = below+last.Weight, append(out, next)
		}
	}
	s.Centroids, s.Merges = out, s.Merges+1
}
func between(a, b, t float64) float64 { return min(max(float64(a*(1-t))+float64(b*t), a), b) }

// SetDigest stores a summary of the digest's own compression.
func SetDigest(r *record.Record, s Summary) {
	s.Merged = uint64(len(s.Centroids))
	*editHead[Digest](r) = s.Digest
	makeRoom(r, s.Merged)
	for i, c := range s.Centroids {
		*write[Centroid](r.Mem, *Part[Array](r, 0), uint64(i)*16) = c
	}
}

// makeRoom lets the array hold some centroids. It grows with them, so that a compression alone
// allocates nothing. The caller has announced the value.
func makeRoom(r *record.Record, centroids uint64) {
	old := *Part[Array](r, 0)
	if centroids*16 <= old.Size {
		return
	}
	a, off := newArray(r.Mem, min(2*centroids, Head[Digest](r).Capacity())*16), uint64(0)
	for piece := range old.Pieces(r.Mem, 0, old.Size) {
		a.Store(r.Mem, off, piece)
		off += uint64(len(piece))
	}
	old.free(r.Mem)
	*Part[Array](r, 0) = a
}

// DigestAdd adds a centroid whose observations lie from low to high.
func DigestAdd(r *record.Record, c Centroid, low, high float64) {
	d := Head[Digest](r)
	if n := d.Merged + d.Buffered; n >= d.Capacity()-1 || n > 0 && n%maxBuffered == 0 {
		SetDigest(r, Summarize(r))
	}
	d = editHead[Digest](r)
	makeRoom(r, d.Merged+d.Buffered+1)
	*write[Centroid](r.Mem, *Part[Array](r, 0), (d.Merged+d.Buffered)*16) = c
	d.Buffered, d.BufferedWeight, d.Min, d.Max = d.Buffered+1, d.BufferedWeight+c.Weight, min(d.Min, low), max(d.Max, high)
}

// knots yields the corners of the curve from rank to value: a lone observation is a flat
// step, and a heavier centroid is a point at its middle.
func (s *Summary) knots(yield func(rank, value float64) bool) {
	below := 0.0
	for _, c := range s.Centroids {
		inset := 0.0
		if c.Weight > 1 {
			inset = c.Weight / 2
		}
		if !yield(below+inset, c.Mean) || !yield(below+c.Weight-inset, c.Mean) {
			return
		}
		below += c.Weight
	}
	yield(below, s.Max)
}

// ValueAt estimates the value that a weight of observations lies below.
func (s *Summary) ValueAt(rank float64) float64 {
	r0, v0 := 0.0, s.Min
	for r, v := range s.knots {
		if rank < r {
			return between(v0, v, (rank-r0)/(r-r0))
		}
		r0, v0 = r, v
	}
	return s.Max
}

// RankOf estimates the weight below a value, plus half the weight at it.
func (s *Summary) RankOf(value float64) float64 {
	r0, v0, first := 0.0, s.Min, 0.0
	for r, v := range s.knots {
		switch {
		case v > value && v0 >= value:
			return (first + r0) / 2
		case v > value:
			return r0 + (r-r0)*((value/2-v0/2)/(v/2-v0/2))
		case v0 < value:
			first = r
		}
		r0, v0 = r, v
	}
	return (first + r0) / 2
}

// TrimmedMean averages the observations between two quantiles.
func (s *Summary) TrimmedMean(low, high float64) float64 {
	from, to, below, sum := math.Floor(low*s.Weight), math.Ceil(high*s.Weight), 0.0, 0.0
	for _, c := range s.Centroids {
		sum += c.Mean * max(min(below+c.Weight, to)-max(below, from), 0)
		below += c.Weight
	}
	return sum / (to - from)
}
