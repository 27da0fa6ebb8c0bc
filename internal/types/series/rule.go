package series

import (
	"math"

	"github.com/sorrel-db/sorrel/internal/arena"
)

// MaxRules bounds the rules of one series, all of which each of its samples feeds.
const MaxRules = 1024

// Rule aggregates the samples of one series into another.
type Rule struct {
	Buckets Buckets
	// Open is the start of the bucket that the tally is for, or -1 before the first sample.
	Open  int64
	Tally Tally
}

// NewRule returns a rule that has seen no sample.
func NewRule(a Aggregator, b Buckets) Rule {
	return Rule{Buckets: b, Open: -1, Tally: Tally{Aggregator: a}}
}

// Links are the other series that one is tied to by rules, by name. The caller knows whether
// those still exist.
type Links struct {
	// Source is nil unless the series is the destination of a rule.
	Source       []byte
	Destinations [][]byte
	Rules        []Rule
}

// Linked reports whether the series has a source or rules.
func (s Series) Linked() bool { return s.root().names.size > 0 }

// Links returns a copy of the links.
func (s Series) Links() (l Links) {
	if !s.Linked() {
		return l
	}
	name, b := cut(append([]byte(nil), s.root().names.read(s.r.Mem)...))
	if len(name) > 0 {
		l.Source = name[1:]
	}
	for len(b) > 0 {
		name, b = cut(b)
		l.Destinations = append(l.Destinations, name)
	}
	l.Rules = append(l.Rules, s.rules()...)
	return l
}

// SetLinks replaces the links.
func (s Series) SetLinks(l Links) {
	var source, names []byte
	if l.Source != nil {
		source = append([]byte{0}, l.Source...) // so that the empty name differs from none
	}
	if l.Source != nil || len(l.Rules) > 0 {
		names = join(append([][]byte{source}, l.Destinations...))
	}
	rules := make([]byte, len(l.Rules)*arena.SizeOf[Rule]())
	copy(arena.AsSlice[Rule](rules), l.Rules)
	h := s.edit()
	h.names.set(s.r.Mem, names)
	h.rules.set(s.r.Mem, rules)
}

func (s Series) rules() []Rule { return arena.AsSlice[Rule](s.root().rules.read(s.r.Mem)) }

// EditRules returns the rules for changing in place.
func (s Series) EditRules() []Rule {
	b := s.root().rules
	if b.size == 0 {
		return nil
	}
	return arena.AsSlice[Rule](s.r.Mem.WritePart(b.ref, 0, b.size))
}

// Contains reports whether a sample at a time concerns no series but this one: it has no
// links, or the sample is the newest and lies in the open bucket of every rule.
func (s Series) Contains(time int64) bool {
	if !s.Linked() {
		return true
	}
	rules := s.rules()
	for i := range rules {
		if start, _ := rules[i].Buckets.Around(time); start != rules[i].Open {
			return false
		}
	}
	return len(rules) > 0 && time > s.root().coder.Time
}

// Feed gives the rule its source's newest sample, and returns the bucket that this closes, if any.
func (rule *Rule) Feed(s Sample) (closed Sample, ok bool) {
	if start, _ := rule.Buckets.Around(s.Time); start != rule.Open {
		if ok = rule.Tally.N > 0; ok {
			_, last := rule.Buckets.Around(rule.Open)
			closed = Sample{rule.Open, rule.Tally.resultBefore(Later(last, 1), s)}
		}
		rule.Open = start
		rule.Tally.Reset(start)
	}
	rule.Tally.Add([]Sample{s})
	return closed, ok
}

// Pending returns the aggregate of the open bucket, if it has one.
func (rule *Rule) Pending() (Sample, bool) {
	return Sample{rule.Open, rule.Tally.Result()}, rule.Tally.N > 0
}

// Revise brings a rule and its destination up to date after the samples of a period have
// changed in the source. The period is one time, or has been emptied. It reports whether
// it has written to the destination.
func (r *Reader) Revise(rule *Rule, source, dest Series, from, to int64) (wrote bool) {
	r.begin(source, &Query{})
	edges := []int64{from, to}
	if rule.Tally.Aggregator == TWA { // a sample also weighs on the buckets of its neighbours
		for _, s := range [...]Sample{r.number(0, from-1, true), r.number(Later(to, 1), MaxTime, false)} {
			if !math.IsNaN(s.Value) {
				edges = append(edges, s.Time)
			}
		}
	}
	open := int64(-1)
	if newest, ok := source.Last(); ok {
		open, _ = rule.Buckets.Around(newest.Time)
	}
	if from < to {
		start, _ := rule.Buckets.Around(from)
		dest.Delete(start, to)
	}
	reopened := open < rule.Open
	wrote = reopened || from < to
	for i, time := range edges {
		if start, _ := rule.Buckets.Around(time); start == open {
			reopened = true
		} else if i == 0 || time != edges[i-1] {
			r.rewriteBucket(rule, source, dest, time)
			wrote = true
		}
	}
	if reopened {
		r.reopenBucket(rule, source, dest, open)
	}
	return wrote
}

// tallyOf aggregates the bucket around a time afresh.
func (r *Reader) tallyOf(rule *Rule, source Series, time int64) Tally {
	first, last := rule.Buckets.Around(time)
	r.begin(source, &Query{Aggregators: []Aggregator{rule.Tally.Aggregator}})
	r.startTallies(first)
	for run := range source.Scan(first, last, false, &r.Buffer) {
		r.tallies[0].Add(run)
	}
	return r.tallies[0]
}

func (r *Reader) rewriteBucket(rule *Rule, source, dest Series, time int64) {
	first, last := rule.Buckets.Around(time)
	if t := r.tallyOf(rule, source, time); t.N == 0 {
		dest.Delete(first, first)
	} else {
		dest.Store(Sample{first, t.resultBefore(Later(last, 1), r.numberAfter(last, nil))})
	}
}

func (r *Reader) reopenBucket(rule *Rule, source, dest Series, open int64) {
	if open < 0 {
		*rule = NewRule(rule.Tally.Aggregator, rule.Buckets)
		return
	}
	if open < rule.Open {
		dest.Delete(open, open)
	}
	rule.Open, rule.Tally = open, r.tallyOf(rule, source, open)
}

// Store puts a sample in place of any other at its time, unless it is too old to be retained.
func (s Series) Store(sample Sample) {
	if sample.Time >= s.Floor() {
		s.Put(sample, KeepLast)
	}
}
