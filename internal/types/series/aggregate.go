package series

import "math"

// Aggregator sums up the samples of a bucket. The numbers are those in RDB files.
type Aggregator uint8

// The aggregators.
const (
	Min Aggregator = iota + 1
	Max
	Sum
	Avg
	Count
	First
	Last
	Range
	StdP
	StdS
	VarP
	VarS
	TWA
	CountNaN
	CountAll
)

var aggregatorNames = [...]string{"", "min", "max", "sum", "avg", "count", "first", "last", "range",
	"std.p", "std.s", "var.p", "var.s", "twa", "countnan", "countall"}

func (a Aggregator) String() string { return aggregatorNames[a] }

// takes reports whether a value counts for the aggregator.
func (a Aggregator) takes(v float64) bool { return a == CountAll || math.IsNaN(v) == (a == CountNaN) }

// Tally is the state of an aggregator within a bucket. It holds what RDB files hold of that.
type Tally struct {
	Aggregator Aggregator
	// Mean is set once the sum for an average has overflowed. Value is then the mean.
	Mean bool
	// HasEdge is set once Edge is a sample.
	HasEdge bool
	// N counts the samples that have been taken.
	N int64
	// Value is the sum, the first, last or lowest value, or the area under the curve.
	Value float64
	// Other is the highest value, or the sum of the squares.
	Other float64
	// A time-weighted average covers the time from Since to Edge. Until it has taken a sample,
	// Edge is the last one before the bucket.
	Since int64
	Edge  Sample
}

// Reset readies the tally for a later bucket, which starts at a time.
func (t *Tally) Reset(start int64) {
	t.Mean, t.N, t.Value, t.Other, t.Since = false, 0, 0, 0, start
}

// Add takes samples in order of time.
func (t *Tally) Add(samples []Sample) {
	switch t.Aggregator {
	case Sum, Avg:
		if t.Mean || !t.addSum(samples) {
			t.addMean(samples)
		}
	case Min, Max, Range:
		t.addExtremes(samples)
	default:
		for _, s := range samples {
			if t.Aggregator.takes(s.Value) {
				t.addOne(s)
			}
		}
	}
}

// addSum reports false, and changes nothing, if the sum for an average overflows.
func (t *Tally) addSum(samples []Sample) bool {
	sum, n := t.Value, t.N
	for _, s := range samples {
		if !math.IsNaN(s.Value) {
			sum += s.Value
			n++
		}
	}
	if t.Aggregator == Avg && math.IsInf(sum, 0) {
		return false
	}
	t.Value, t.N = sum, n
	return true
}

func (t *Tally) addMean(samples []Sample) {
	if !t.Mean {
		t.Mean, t.Value = true, t.Value/float64(max(t.N, 1))
	}
	for _, s := range samples {
		if !math.IsNaN(s.Value) {
			t.N++
			t.Value = t.Value*(float64(t.N-1)/float64(t.N)) + s.Value/float64(t.N)
		}
	}
}

func (t *Tally) addExtremes(samples []Sample) {
	low, high, n := t.Value, t.Other, t.N
	if n == 0 {
		low, high = math.Inf(1), math.Inf(-1)
	}
	for _, s := range samples {
		if s.Value < low {
			low = s.Value
		}
		if s.Value > high {
			high = s.Value
		}
		if !math.IsNaN(s.Value) {
			n++
		}
	}
	t.Value, t.Other, t.N = low, high, n
}

func (t *Tally) addOne(s Sample) {
	switch a := t.Aggregator; {
	case a == Last, a == First && t.N == 0:
		t.Value = s.Value
	case StdP <= a && a <= VarS:
		t.Value, t.Other = t.Value+s.Value, t.Other+float64(s.Value*s.Value)
	case a == TWA:
		switch {
		case t.N > 0:
			t.Value += area(t.Edge, s)
		case t.HasEdge:
			t.Value = area(between(t.Edge, s, t.Since), s)
		default:
			t.Since = s.Time
		}
		t.Edge, t.HasEdge = s, true
	}
	t.N++
}

// between returns the point at a time on the line through two samples.
func between(a, b Sample, time int64) Sample {
	return Sample{time, a.Value + float64(time-a.Time)*(b.Value-a.Value)/float64(b.Time-a.Time)}
}

func area(a, b Sample) float64 { return (a.Value + b.Value) * float64(b.Time-a.Time) / 2 }

// Result returns the aggregate of what has been taken.
func (t *Tally) Result() float64 {
	n := float64(t.N)
	switch a := t.Aggregator; {
	case a == Count, a == CountNaN, a == CountAll:
		return n
	case t.N == 0 && a != Sum:
		return math.NaN()
	case a == Max:
		return t.Other
	case a == Range:
		return t.Other - t.Value
	case a == Avg && !t.Mean:
		return t.Value / n
	case a == VarP, a == VarS:
		return t.variance(a == VarS)
	case a == StdP, a == StdS:
		return math.Sqrt(t.variance(a == StdS))
	case a == TWA && t.Edge.Time == t.Since:
		return t.Edge.Value
	case a == TWA:
		return t.Value / float64(t.Edge.Time-t.Since)
	}
	return t.Value
}

func (t *Tally) variance(ofSample bool) float64 {
	if t.N == 1 {
		return 0
	}
	n := float64(t.N)
	spread := max(t.Other-t.Value*t.Value/n, 0)
	if ofSample {
		n--
	}
	return spread / n
}

// resultBefore is Result for a bucket that ends at a time, given the next sample after it.
func (t *Tally) resultBefore(end int64, next Sample) float64 {
	switch {
	case t.Aggregator != TWA || !t.HasEdge || math.IsNaN(next.Value):
		return t.Result()
	case t.N == 0:
		return (between(t.Edge, next, t.Since).Value + between(t.Edge, next, end).Value) / 2
	}
	whole := *t
	whole.addOne(between(t.Edge, next, end))
	return whole.Result()
}

// Buckets divides time into equal parts, of which one starts at Align.
type Buckets struct{ Width, Align int64 }

// Around returns the first and last time of the bucket that holds a time.
func (b Buckets) Around(time int64) (first, last int64) {
	into := (time - b.Align) % b.Width
	if into < 0 {
		into += b.Width
	}
	return max(time-into, 0), Later(time, b.Width-1-into)
}

// Later returns the time that is d after another, or MaxTime if there is none.
func Later(time, d int64) int64 { return time + min(d, MaxTime-time) }
