package codec

import (
	"math"

	"github.com/sorrel-db/sorrel/internal/types/series"
)

// writeRule writes a compaction rule, with the state of its aggregator as Redis keeps that.
func writeRule(w itemWriter, rule *series.Rule) {
	t := &rule.Tally
	writeInts(w, rule.Buckets.Width, rule.Buckets.Align, int64(t.Aggregator), rule.Open, flagOf(t.N > 0))
	switch t.Aggregator {
	case series.Min, series.Max, series.Range:
		low, high := t.Value, t.Other
		if t.N == 0 {
			low, high = math.MaxFloat64, -math.MaxFloat64
		}
		w.ModuleDouble(high)
		w.ModuleDouble(low)
	case series.Sum, series.Last:
		w.ModuleDouble(t.Value)
	case series.Count, series.CountNaN, series.CountAll:
		w.ModuleDouble(float64(t.N))
	case series.First:
		w.ModuleDouble(t.Value)
		writeInts(w, flagOf(t.N == 0))
	case series.Avg:
		w.ModuleDouble(t.Value)
		w.ModuleDouble(float64(t.N))
		writeInts(w, flagOf(t.Mean))
	case series.TWA:
		first, last := rule.Buckets.Around(max(rule.Open, 0))
		w.ModuleDouble(t.Value)
		writeInts(w, t.Edge.Time)
		w.ModuleDouble(t.Edge.Value)
		opening := !t.HasEdge || t.Since > first // no sample is known before the bucket
		writeInts(w, first, series.Later(last, 1), t.Since, t.Edge.Time, flagOf(opening), t.N, 0)
	default:
		w.ModuleDouble(t.Value)
		w.ModuleDouble(t.Other)
		writeInts(w, t.N)
	}
}

func (in seriesReader) rule() series.Rule {
	buckets := series.Buckets{Width: in.integer(), Align: in.since(seriesWithAlignment)}
	aggregator, open := in.integer(), in.integer()
	if !in.Require(buckets.Width > 0 && buckets.Align >= 0 && open >= -1 && int64(series.Min) <= aggregator && aggregator <= int64(series.CountAll), "damaged compaction rule") {
		return series.Rule{}
	}
	rule := series.NewRule(series.Aggregator(aggregator), buckets)
	filled := in.ModuleVersion() < seriesWithNaN || in.integer() != 0
	t := &rule.Tally
	in.tally(t)
	in.Require(t.N >= 0 && t.Since >= 0 && t.Edge.Time >= 0, "damaged state of a compaction rule")
	if open >= 0 {
		rule.Open, _ = buckets.Around(open)
	}
	if !filled || open < 0 {
		t.Reset(max(rule.Open, 0))
	}
	return rule
}

// tally reads the state of an aggregator. Where that has no count, it counts as one sample.
func (in seriesReader) tally(t *series.Tally) {
	version := in.ModuleVersion()
	t.Value, t.N = in.ModuleDouble(), 1
	switch t.Aggregator {
	case series.Min, series.Max, series.Range:
		if t.Other, t.Value = t.Value, in.ModuleDouble(); version < seriesWithAlignment {
			in.ModuleText()
		}
	case series.First:
		t.N = flagOf(in.since(seriesWithPolicy) == 0)
	case series.Avg:
		t.N, t.Mean = int64(in.ModuleDouble()), in.since(seriesWithOverflow) != 0
	case series.TWA:
		t.Edge = series.Sample{Time: max(in.integer(), 0), Value: in.ModuleDouble()}
		_, _, t.Since, _ = in.integer(), in.integer(), max(in.integer(), 0), in.integer()
		opening := in.integer() != 0
		t.N, _ = in.integer(), in.integer()
		t.HasEdge = !opening || t.N > 0
	case series.StdP, series.StdS, series.VarP, series.VarS:
		t.Other, t.N = in.ModuleDouble(), in.integer()
	default:
		if t.Aggregator != series.Sum && t.Aggregator != series.Last {
			t.Value, t.N = 0, int64(t.Value)
		}
		if version < seriesWithoutResets {
			in.since(seriesWithPolicy)
		}
	}
}
