// Package series owns the time series: samples in order of time, their labels, and the
// state of compaction rules. The TS commands and the RDB codec call it.
//
// Samples are packed into chunks. The newest chunk hangs from the root, beside the state of
// its encoder, so an append touches the record and one more cache line. The others are the
// leaves of a tree.
//
// Samples that have left the retention period are dropped a chunk at a time, but nothing
// ever shows them: what a series answers does not depend on where its chunks begin.
package series

import (
	"math"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/record"
)

// Type is the time series.
var Type = &record.Type{
	Kind:     record.TimeSeries,
	Name:     "TSDB-TYPE",
	Encoding: func(*record.Record) string { return "raw" },
	Len:      func(r *record.Record) int { return Of(r).root().count },
	Walk:     walk,
	Check:    check,
}

// MaxTime is the latest timestamp. The earliest is 0.
const MaxTime = math.MaxInt64

// Sample is a value at a time.
type Sample struct {
	Time  int64
	Value float64
}

// Options are the settings of one series.
type Options struct {
	// Retention is how much older than the newest sample a sample may be; 0 is no limit.
	Retention int64
	// IgnoreTime and IgnoreValue bound how near to the newest sample a new one is left out.
	IgnoreTime   int64
	IgnoreValue  float64
	ChunkBytes   int32
	Policy       Policy
	Uncompressed bool
}

type root struct {
	Options
	tail span // has samples unless the series is empty
	// coder has seen all of the tail. undo has seen all but its last sample, which starts at undoAt.
	coder, undo coder
	undoAt      uint32
	height      int32 // of the tree; 0 if there is none
	top         span
	count       int // of stored samples, whether retained or not

	rules  blob // an array of Rule
	names  blob // the source, then each rule's destination; empty if there are neither
	labels blob
}

// Series is a view of a record of this type.
type Series struct{ r *record.Record }

// Of returns the series in a record.
func Of(r *record.Record) Series { return Series{r} }

func (s Series) root() *root {
	if value := s.r.Value(); len(value) > 0 {
		return arena.As[root](value)
	}
	return new(root)
}

func (s Series) edit() *root {
	if len(s.r.Value()) == 0 {
		clear(s.r.Splice(0, 0, arena.SizeOf[root]()))
	}
	return arena.As[root](s.r.Edit())
}

// Options returns the series' settings.
func (s Series) Options() Options { return s.root().Options }

// SetOptions changes the settings. Chunks that exist keep their form.
func (s Series) SetOptions(o Options) {
	s.purge()
	s.edit().Options = o
}

// Last returns the newest sample.
func (s Series) Last() (Sample, bool) {
	h := s.root()
	return h.coder.Sample, h.count > 0
}

// Floor returns the earliest time within the retention period.
func (s Series) Floor() int64 { return s.root().floor() }

func (h *root) floor() int64 {
	if h.Retention == 0 {
		return 0
	}
	return max(h.coder.Time-h.Retention, 0)
}

// Len returns the number of samples within the retention period.
func (s Series) Len(buf *Buffer) int {
	h := s.root()
	n := h.count
	for chunk := range s.chunksOver(0, h.floor()-1, false) {
		if chunk.last < h.floor() {
			n -= int(chunk.count)
		} else {
			n -= len(decode(s.bytesOf(chunk), 0, h.floor()-1, buf))
		}
	}
	return n
}

// Chunk describes one chunk.
type Chunk struct {
	First, Last    int64
	Samples, Bytes int
}

// Chunks describes the chunks that have retained samples, in order.
func (s Series) Chunks() (chunks []Chunk) {
	for c := range s.chunksOver(s.Floor(), MaxTime, false) {
		chunks = append(chunks, Chunk{c.first, c.last, int(c.count), c.ref.Size()})
	}
	return chunks
}

// ChunkCount returns how many chunks Chunks describes.
func (s Series) ChunkCount() int {
	h := s.root()
	n := min(h.count, 1)
	if h.height > 0 {
		n += chunksFrom(s.r.Mem, h.top, h.height, h.floor())
	}
	return n
}

func (s Series) bytesOf(chunk span) []byte { return s.r.Mem.Read(chunk.ref)[:chunk.bytes] }
