package sketch

import (
	"math"
	"slices"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/radix"
	"github.com/sorrel-db/sorrel/internal/record"
)

// DigestType is Dunning's merging t-digest. Part 0 holds merged centroids, then a buffer.
// Part 1, if there is one, is a memo.
var DigestType = newType(record.TDigest, "TDIS-TYPE", nil)

const (
	// MaxCompression limits a digest's centroids, all of which a read visits.
	MaxCompression = 10_000
	// MaxWeight is the number of observations from which a digest must be given no more.
	MaxWeight = 1 << 62
	// maxBuffered limits what a read has to sort.
	maxBuffered = 4096
	// From memoFrom centroids on, a summary is worth keeping for the next read.
	memoFrom = 32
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
	s.Centroids = getCentroids(r, 0, s.Merged+s.Buffered, scratch)
	radix.Sort(s.Centroids, func(i int) uint64 { return radix.OfFloat(s.Centroids[i].Mean) }, func(i, j int) int { return i - j })
	s.Weight, s.BufferedWeight, s.Buffered = 0, 0, 0
	for _, c := range s.Centroids {
		s.Weight += c.Weight
	}
	return s
}

// getCentroids copies the first n centroids of a part into a buffer.
func getCentroids(r *record.Record, part int, n uint64, scratch *[]byte) []Centroid {
	*scratch = slices.Grow((*scratch)[:0], int(n)*16)
	for piece := range Part[Array](r, part).Pieces(r.Mem, 0, n*16) {
		*scratch = append(*scratch, piece...)
	}
	return arena.AsSlice[Centroid](*scratch)
}

func putCentroids(r *record.Record, a Array, at uint64, centroids []Centroid) {
	for off := at * 16; len(centroids) > 0; {
		size := min(16*len(centroids), int(pageBytes-off%pageBytes))
		copy(arena.AsSlice[Centroid](r.Mem.WritePart(a.page(r.Mem, off), int(off%pageBytes), size)), centroids)
		off, centroids = off+uint64(size), centroids[size/16:]
	}
}

// Summarize merges the centroids in a copy, so that a read has no bearing on later estimates.
func Summarize(r *record.Record) Summary { return SummarizeIn(r, new([]byte)) }

// SummarizeIn is Summarize with the copy in a buffer, which it may replace with a larger one.
func SummarizeIn(r *record.Record, scratch *[]byte) Summary {
	if hasMemo(r) {
		d, kept := *Head[Digest](r), Part[memo](r, 1)
		d.Weight, d.BufferedWeight, d.Buffered, d.Merges = kept.weight, 0, 0, d.Merges+1
		return Summary{d, getCentroids(r, 1, kept.centroids, scratch)}
	}
	s := unmerged(r, scratch)
	if len(s.Centroids) > 0 {
		s.merge()
	}
	return s
}

// memo holds the last summary that a read has made. It is not data: it is neither saved nor journaled.
type memo struct {
	Array
	centroids uint64 // 0 once the digest has changed
	weight    float64
}

func hasMemo(r *record.Record) bool { return Parts(r) > 1 && Part[memo](r, 1).centroids > 0 }

// WantsMemo reports whether Memorize would spare later reads of the digest much work.
func WantsMemo(r *record.Record) bool {
	d := Head[Digest](r)
	return d.Merged+d.Buffered >= memoFrom && !hasMemo(r)
}

// Memorize keeps a digest's own summary until it next changes.
func Memorize(r *record.Record, s Summary) {
	if Parts(r) == 1 {
		AddPart(r, memo{}, 0)
	}
	kept, size := editSlot[memo](r, 2), uint64(len(s.Centroids))*16
	if size > kept.Size {
		kept.free(r.Mem)
		kept.Array = newArray(r.Mem, size)
	}
	kept.centroids, kept.weight = uint64(len(s.Centroids)), s.Weight
	putCentroids(r, kept.Array, 0, s.Centroids)
}

// editDigest announces a digest's value for a change of its centroids.
func editDigest(r *record.Record) *Digest {
	d := editHead[Digest](r)
	if Parts(r) > 1 {
		Part[memo](r, 1).centroids = 0
	}
	return d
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
	*editDigest(r) = s.Digest
	makeRoom(r, s.Merged)
	putCentroids(r, *Part[Array](r, 0), 0, s.Centroids)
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

// DigestAdd adds centroids whose observations lie from low to high.
func DigestAdd(r *record.Record, low, high float64, centroids ...Centroid) {
	for len(centroids) > 0 {
		d := Head[Digest](r)
		if n := d.Merged + d.Buffered; n >= d.Capacity()-1 || n > 0 && n%maxBuffered == 0 {
			SetDigest(r, Summarize(r))
		}
		d = editDigest(r)
		n := d.Merged + d.Buffered
		run := centroids[:min(len(centroids), max(int(d.Capacity()-n)-1, 1), maxBuffered-int(n%maxBuffered))]
		makeRoom(r, n+uint64(len(run)))
		putCentroids(r, *Part[Array](r, 0), n, run)
		for _, c := range run {
			d.BufferedWeight += c.Weight
		}
		d.Buffered, d.Min, d.Max = d.Buffered+uint64(len(run)), min(d.Min, low), max(d.Max, high)
		centroids = centroids[len(run):]
	}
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
