package codec

import (
	"encoding/binary"
	"math"

	"github.com/sorrel-db/sorrel/internal/rdb"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/types/sketch"
)

// A leader is stored as its fingerprint, its length, a meaningless pointer, its count and four bytes
// of padding. Redis ignores those, and the first leader's carry the sketch's count of arrivals.
const leaderBytes = 24

func topKRow() *row {
	le := binary.LittleEndian
	return sketchRow(sketch.TopKType, 0, func(w *rdb.Writer, r *record.Record) {
		t := sketch.Head[sketch.TopK](r)
		writeUints(w, t.K, t.Width, t.Depth)
		w.ModuleDouble(t.Decay)
		writePart(w, r, 0)
		var heap []byte
		for i := range uint32(t.K) {
			l := sketch.LeaderAt(r, i+1)
			heap = le.AppendUint64(le.AppendUint64(le.AppendUint64(heap, uint64(l.Mark)|l.Size<<32), 0), uint64(l.Count))
		}
		le.PutUint32(heap[20:], t.Arrivals)
		w.ModuleText(heap)
		for i := range uint32(t.K) {
			w.ModuleText(append(sketch.LeaderAt(r, i+1).Append(nil, r), 0))
		}
	}, func(d *Decoder) {
		t := sketch.TopK{K: d.in.ModuleUint(), Width: d.in.ModuleUint(), Depth: d.in.ModuleUint(), Decay: d.in.ModuleDouble()}
		size, ok := t.Bytes()
		d.in.Require(ok, badSketch)
		sketch.Start(d.r, t)
		readPart(d, size)
		heap := append([]byte(nil), d.in.ModuleText()...)
		if d.in.Require(uint64(len(heap)) == t.K*leaderBytes, badSketch) && d.in.OK() {
			sketch.AddLeaders(d.r)
			sketch.SetArrivals(d.r, le.Uint32(heap[20:]))
		}
		for place := uint32(1); len(heap) > 0 && d.in.OK(); place, heap = place+1, heap[leaderBytes:] {
			if item := d.in.ModuleText(); d.in.Require(len(item) > 0, badSketch) {
				sketch.SetLeader(d.r, place, sketch.Cell{Mark: le.Uint32(heap), Count: le.Uint32(heap[16:])}, item[:len(item)-1])
			}
		}
	})
}

func tDigestRow() *row {
	return sketchRow(sketch.DigestType, 0, func(w *rdb.Writer, r *record.Record) {
		s := sketch.Unmerged(r)
		for _, f := range [...]float64{float64(s.Compression), s.Min, s.Max} {
			w.ModuleDouble(f)
		}
		writeUints(w, s.Capacity(), uint64(len(s.Centroids)), 0, s.Merges)
		w.ModuleDouble(s.Weight)
		w.ModuleDouble(0)
		for _, c := range s.Centroids {
			w.ModuleDouble(c.Mean)
		}
		for _, c := range s.Centroids {
			w.ModuleDouble(c.Weight)
		}
	}, decodeTDigest)
}

func decodeTDigest(d *Decoder) {
	var s sketch.Summary
	var capacity uint64
	compression := d.in.ModuleDouble()
	s.Compression, s.Min, s.Max = uint64(compression), d.in.ModuleDouble(), d.in.ModuleDouble()
	readUints(d.in, &capacity, &s.Merged, &s.Buffered, &s.Merges)
	d.in.ModuleDouble() // the two total weights, which follow from the centroids
	d.in.ModuleDouble()
	d.in.Require(compression >= 1 && compression <= sketch.MaxCompression && s.Merged <= s.Capacity() && s.Buffered == 0, badSketch)
	d.in.Require(math.Abs(s.Min) <= math.MaxFloat64 && math.Abs(s.Max) <= math.MaxFloat64, badSketch)
	for i := uint64(0); i < s.Merged && d.in.OK(); i++ {
		s.Centroids = append(s.Centroids, sketch.Centroid{Mean: d.in.ModuleDouble()})
	}
	for i := range s.Centroids {
		c := &s.Centroids[i]
		c.Weight = d.in.ModuleDouble()
		s.Weight += c.Weight
		d.in.Require(c.Weight >= 1 && s.Weight < math.MaxInt64 && math.Abs(c.Mean) <= math.MaxFloat64, badSketch)
	}
	if d.in.OK() {
		sketch.StartDigest(d.r, s.Compression)
		sketch.SetDigest(d.r, s)
	}
}
