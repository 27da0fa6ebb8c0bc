package series

import (
	"iter"
	"math"
	"slices"
)

// MaxAggregators bounds the aggregators of a query.
const MaxAggregators = 16

// Query selects samples, and may aggregate them.
type Query struct {
	From, To int64
	Reverse  bool
	// Limit is the most rows to give.
	Limit int
	// Times, if not empty, are the only times to take, in order.
	Times []int64
	// With ByValue, only values from Low to High are taken.
	ByValue   bool
	Low, High float64
	// Pending, with HasPending, counts as a sample if it is later than all others.
	HasPending bool
	Pending    Sample

	Aggregators []Aggregator
	Buckets     Buckets
	// Offset is added to the start of each bucket to give the time of its row.
	Offset int64
	// Empty gives rows to the buckets without samples that lie between others.
	Empty bool
}

// Reader runs queries, and keeps its memory from one to the next.
type Reader struct {
	// Buffer is free for other uses between queries.
	Buffer Buffer
	// Aggregators is room for those of a query.
	Aggregators [MaxAggregators]Aggregator
	aside       Buffer // for looking around during a scan

	s       Series
	q       Query
	tallies []Tally
	rows    []Sample
	next    Sample // the first number after the bucket that was last closed
}

// none stands for a sample that does not exist.
func none() Sample { return Sample{MaxTime, math.NaN()} }

// Scan yields the retained samples of a period, a chunk at a time. Each run is in order of
// time, also where the runs go backward.
func (s Series) Scan(from, to int64, backward bool, buf *Buffer) iter.Seq[[]Sample] {
	return func(yield func([]Sample) bool) {
		from := max(from, s.Floor())
		for chunk := range s.chunksOver(from, to, backward) {
			if !yield(decode(s.bytesOf(chunk), from, to, buf)) {
				return
			}
		}
	}
}

// scan is Scan with the query's filters and pending sample. It gives no empty runs.
func (r *Reader) scan(from, to int64, backward bool, buf *Buffer, visit func([]Sample) bool) {
	q := &r.q
	if len(q.Times) > 0 {
		from, to = max(from, q.Times[0]), min(to, q.Times[len(q.Times)-1])
	}
	give := func(run []Sample) bool {
		if q.ByValue || len(q.Times) > 0 {
			run = slices.DeleteFunc(run, q.rejects)
		}
		return len(run) == 0 || visit(run)
	}
	pending := q.HasPending && from <= q.Pending.Time && q.Pending.Time <= to
	if pending && backward && !give(append(buf[:0], q.Pending)) {
		return
	}
	for run := range r.s.Scan(from, to, backward, buf) {
		if !give(run) {
			return
		}
	}
	if pending && !backward {
		give(append(buf[:0], q.Pending))
	}
}

func (q *Query) rejects(s Sample) bool {
	if q.ByValue && !(q.Low <= s.Value && s.Value <= q.High) {
		return true
	}
	_, listed := slices.BinarySearch(q.Times, s.Time)
	return len(q.Times) > 0 && !listed
}

// each visits the selected samples of a period one by one, until visit returns false.
func (r *Reader) each(from, to int64, backward bool, visit func(Sample) bool) {
	r.scan(from, to, backward, &r.aside, func(run []Sample) bool {
		if backward {
			slices.Reverse(run)
		}
		return !slices.ContainsFunc(run, func(s Sample) bool { return !visit(s) })
	})
}

// number returns the first or last selected sample of a period that is not NaN, or none.
func (r *Reader) number(from, to int64, backward bool) Sample {
	found := none()
	r.each(from, to, backward, func(s Sample) bool {
		if !math.IsNaN(s.Value) {
			found = s
		}
		return math.IsNaN(s.Value)
	})
	return found
}

func (r *Reader) begin(s Series, q *Query) {
	r.s, r.q, r.rows = s, *q, r.rows[:0]
	if last, ok := s.Last(); ok && last.Time >= q.Pending.Time {
		r.q.HasPending = false
	}
}

// Run returns the rows for a query, which last until the next. A row is one sample, or one for
// each aggregator. It reports false if Empty would give more than maxEmpty of those.
func (r *Reader) Run(s Series, q *Query, maxEmpty int) ([]Sample, bool) {
	if r.begin(s, q); len(q.Aggregators) > 0 {
		ok := r.aggregate(maxEmpty / len(q.Aggregators))
		return r.rows, ok
	}
	r.scan(q.From, q.To, q.Reverse, &r.Buffer, func(run []Sample) bool {
		if q.Reverse {
			slices.Reverse(run)
		}
		r.rows = append(r.rows, run[:min(len(run), q.Limit-len(r.rows))]...)
		return len(r.rows) < q.Limit
	})
	return r.rows, true
}

// Trim lets go of the memory of a large result, and of the series.
func (r *Reader) Trim() {
	if r.s, r.q = (Series{}), (Query{}); cap(r.rows) > 1<<16 {
		r.rows = nil
	}
}
