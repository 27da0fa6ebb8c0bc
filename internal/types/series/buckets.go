package series

import (
	"math"
	"slices"
)

// aggregate fills the rows with buckets. It always works forward in time, so a query for the
// last few buckets first finds where those begin.
func (r *Reader) aggregate(maxEmpty int) bool {
	q := &r.q
	from, to := q.From, q.To
	if q.Empty {
		if from, to = r.emptyPeriod(); from <= to && min(r.bucketsBetween(from, to), int64(q.Limit)-1) >= int64(maxEmpty) {
			return false
		}
	}
	if from > to {
		return true
	}
	if q.Reverse && q.Limit < math.MaxInt {
		from = r.startOfLast(from, to)
	}
	r.fill(from, to)
	if q.Reverse {
		r.reverseRows()
	}
	return true
}

// reverseRows puts the newest row first. As in Redis, first and last then go by that order,
// so an empty bucket's last value is that of the later bucket.
func (r *Reader) reverseRows() {
	width := len(r.q.Aggregators)
	slices.Reverse(r.rows)
	for row := range slices.Chunk(r.rows, width) {
		slices.Reverse(row)
	}
	for i := width; i < len(r.rows); i++ {
		if math.IsNaN(r.rows[i].Value) && r.q.Aggregators[i%width] == Last {
			r.rows[i].Value = r.rows[i-width].Value
		}
	}
}

// bucketsBetween returns how many buckets after that of one time the bucket of a later one is.
func (r *Reader) bucketsBetween(from, to int64) int64 {
	if _, last := r.q.Buckets.Around(from); to > last {
		return (to-last-1)/r.q.Buckets.Width + 1
	}
	return 0
}

// emptyPeriod returns the part of the query's period in which every bucket has a row. It runs
// from the first to the last sample there; a time-weighted average also reaches toward
// samples outside.
func (r *Reader) emptyPeriod() (from, to int64) {
	q := &r.q
	low, high := q.From, q.To
	if slices.Contains(q.Aggregators, TWA) {
		low, high = 0, MaxTime
	}
	from, to = MaxTime, -1
	r.each(low, high, false, func(s Sample) bool { from = s.Time; return false })
	r.each(low, high, true, func(s Sample) bool { to = s.Time; return false })
	if from > q.To || to < q.From {
		return MaxTime, -1
	}
	from, _ = q.Buckets.Around(from)
	_, to = q.Buckets.Around(to)
	return max(from, q.From), min(to, q.To)
}

// startOfLast returns where the last Limit rows of a period begin.
func (r *Reader) startOfLast(from, to int64) int64 {
	q := &r.q
	start, _ := q.Buckets.Around(to)
	if q.Empty {
		if r.bucketsBetween(from, to) < int64(q.Limit) {
			return from
		}
		return start - int64(q.Limit-1)*q.Buckets.Width
	}
	rows := 0
	r.each(from, to, true, func(s Sample) bool {
		if (rows == 0 || s.Time < start) && slices.ContainsFunc(q.Aggregators, func(a Aggregator) bool { return a.takes(s.Value) }) {
			start, _ = q.Buckets.Around(s.Time)
			rows++
		}
		return rows < q.Limit
	})
	return max(from, start)
}

// fill appends the rows of a period, up to the limit.
func (r *Reader) fill(from, to int64) {
	q := &r.q
	r.startTallies(from)
	first, last := q.Buckets.Around(from)
	left := q.Limit
	// advance closes the present bucket and opens the next that can have a row.
	advance := func(ahead []Sample) bool {
		if r.closeBucket(first, last, ahead) {
			left--
		}
		if left == 0 || last >= to || len(ahead) == 0 && !q.Empty {
			left = 0
			return false
		}
		if q.Empty || ahead[0].Time-last <= q.Buckets.Width {
			first, last = last+1, Later(last, q.Buckets.Width)
		} else {
			first, last = q.Buckets.Around(ahead[0].Time)
		}
		for i := range r.tallies {
			r.tallies[i].Reset(first)
		}
		return true
	}
	r.scan(from, to, false, &r.Buffer, func(run []Sample) bool {
		for {
			n := 0
			for n < len(run) && run[n].Time <= last {
				n++
			}
			for i := range r.tallies {
				r.tallies[i].Add(run[:n])
			}
			if run = run[n:]; len(run) == 0 || !advance(run) {
				return left > 0
			}
		}
	})
	for left > 0 {
		advance(nil)
	}
}

func (r *Reader) startTallies(from int64) {
	r.tallies, r.next = r.tallies[:0], Sample{}
	for _, a := range r.q.Aggregators {
		if r.q.Reverse && (a == First || a == Last) {
			a = First + Last - a
		}
		t := Tally{Aggregator: a, Since: from}
		if a == TWA || a == Last && r.q.Empty {
			t.Edge = r.number(0, from-1, true)
			t.HasEdge = !math.IsNaN(t.Edge.Value)
		}
		r.tallies = append(r.tallies, t)
	}
}

// closeBucket appends the row of the present bucket and reports true, if it has one. ahead are
// some of the samples that follow.
func (r *Reader) closeBucket(first, last int64, ahead []Sample) bool {
	q := &r.q
	if !q.Empty && !slices.ContainsFunc(r.tallies, func(t Tally) bool { return t.N > 0 }) {
		return false
	}
	for i := range r.tallies {
		t := &r.tallies[i]
		v := t.Result()
		switch {
		case t.Aggregator == TWA:
			v = t.resultBefore(min(Later(last, 1), q.To), r.numberAfter(min(last, q.To), ahead))
		case t.Aggregator == Last && t.N > 0:
			t.Edge.Value, t.HasEdge = v, true
		case t.Aggregator == Last && t.HasEdge && !q.Reverse:
			v = t.Edge.Value
		}
		r.rows = append(r.rows, Sample{Later(first, q.Offset), v})
	}
	return true
}

// numberAfter returns the first number after a time, or none. The times never go back.
func (r *Reader) numberAfter(time int64, ahead []Sample) Sample {
	switch {
	case time == MaxTime:
		return none()
	case r.next.Time > time:
	case len(ahead) > 0 && !math.IsNaN(ahead[0].Value):
		r.next = ahead[0]
	default:
		r.next = r.number(time+1, MaxTime, false)
	}
	return r.next
}

// Reduce merges the rows of several series, which it reorders, into one row for each time.
func Reduce(rows []Sample, reducer Aggregator, reverse bool) []Sample {
	slices.SortStableFunc(rows, func(a, b Sample) int { return byTime(a, b.Time) })
	merged := rows[:0]
	for len(rows) > 0 {
		n := 1
		for n < len(rows) && rows[n].Time == rows[0].Time {
			n++
		}
		t := Tally{Aggregator: reducer}
		t.Add(rows[:n])
		row := Sample{rows[0].Time, t.Result()}
		if reducer == Sum && t.N == 0 {
			row.Value = math.NaN()
		}
		merged, rows = append(merged, row), rows[n:]
	}
	if reverse {
		slices.Reverse(merged)
	}
	return merged
}
