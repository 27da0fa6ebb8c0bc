package config

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Series holds what a new time series gets unless its command says otherwise.
type Series struct {
	RetentionMs     int64
	ChunkBytes      int
	Encoding        string
	DuplicatePolicy string
	IgnoreMs        int64
	IgnoreValue     float64
	Compactions     []Compaction
}

// Compaction is a rule, and its destination, for each series that a sample creates.
type Compaction struct {
	Aggregator                     string // in lower case
	BucketMs, RetentionMs, AlignMs int64
}

func seriesSettings(c *Series) []*setting {
	return []*setting{
		works("ts-retention-policy", "0", integer(&c.RetentionMs, 0, maxInt64), "The retention period of a new series, in milliseconds; 0 keeps all samples."),
		works("ts-duplicate-policy", "block", oneOf(&c.DuplicatePolicy, "block", "first", "last", "min", "max", "sum"), "What a new series does with a second sample at one time."),
		works("ts-encoding", "compressed", oneOf(&c.Encoding, "compressed", "uncompressed"), "Whether a new series compresses its samples."),
		works("ts-chunk-size-bytes", "4096", chunkSize(&c.ChunkBytes), "The size of a new series' chunks; above 1024 it acts as 1024."),
		works("ts-ignore-max-time-diff", "0", integer(&c.IgnoreMs, 0, maxInt64), "The time of `IGNORE` for a new series."),
		works("ts-ignore-max-val-diff", "0", distance(&c.IgnoreValue), "The difference in value of `IGNORE` for a new series."),
		works("ts-compaction-policy", "", newValue(&c.Compactions, "rules such as `avg:1M:7d;max:1h:0d`", formatCompactions, parseCompactions),
			"The compaction rules of a series that `TS.ADD`, `TS.INCRBY` or `TS.DECRBY` creates; see [time series](time-series.md)."),
		noEffect("ts-num-threads", "3", integer(new(int), 1, 16), "How many threads Redis has for queries across a cluster."),
		noEffect("ts-libmr-protocol", "INTERNAL", oneOf(new(string), "INTERNAL", "GEARS"), "How Redis's nodes exchange the parts of such a query."),
	}
}

func chunkSize(field *int) value {
	return newValue(field, "a multiple of 8 from 48 to 1048576", decimal[int], func(text string) (int, error) {
		n, err := parseSize(text)
		if err == nil && (n < 48 || n > 1<<20 || n%8 != 0) {
			err = redisError("TSDB: CHUNK_SIZE value must be a multiple of 8 in the range [48 .. 1048576]")
		}
		return int(n), err
	})
}

func distance(field *float64) value {
	format := func(f float64) string {
		text := strconv.FormatFloat(f, 'f', 6, 64)
		if rounded, _ := strconv.ParseFloat(text, 64); rounded != f {
			return strconv.FormatFloat(f, 'g', -1, 64)
		}
		return text
	}
	return newValue(field, "a number from 0", format, func(text string) (float64, error) {
		f, err := strconv.ParseFloat(text, 64)
		if err != nil || !(f >= 0) || math.IsInf(f, 0) {
			return 0, redisError("argument must be a number that is not negative")
		}
		return f, nil
	})
}

const (
	maxCompactions  = 64
	aggregatorNames = "min max sum avg count first last range std.p std.s var.p var.s twa countnan countall"
	durationUnits   = "dhMsm"
)

var durationUnitMs = [len(durationUnits)]int64{86_400_000, 3_600_000, 60_000, 1000, 1}

func parseCompactions(text string) (rules []Compaction, err error) {
	for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ';' }) {
		fields := strings.Split(part, ":")
		if len(fields) == 3 {
			fields = append(fields, "0m")
		}
		var rule Compaction
		if len(fields) == 4 {
			rule = Compaction{strings.ToLower(fields[0]), parseDuration(fields[1]), parseDuration(fields[2]), parseDuration(fields[3])}
		}
		if !slices.Contains(strings.Fields(aggregatorNames), rule.Aggregator) || min(rule.BucketMs-1, rule.RetentionMs, rule.AlignMs) < 0 || len(rules) == maxCompactions {
			return nil, redisError("Invalid compaction policy: " + text)
		}
		rules = append(rules, rule)
	}
	return rules, nil
}

// parseDuration returns the milliseconds in a number with a unit, or -1.
func parseDuration(text string) int64 {
	for i, ms := range durationUnitMs {
		if digits, ok := strings.CutSuffix(text, durationUnits[i:i+1]); ok {
			if n, err := strconv.ParseInt(digits, 10, 64); err == nil && n >= 0 && n <= maxInt64/ms {
				return n * ms
			}
		}
	}
	return -1
}

func formatCompactions(rules []Compaction) string {
	duration := func(ms int64) string {
		i := slices.IndexFunc(durationUnitMs[:], func(unit int64) bool { return ms%unit == 0 })
		return fmt.Sprintf(":%d%c", ms/durationUnitMs[i], durationUnits[i])
	}
	parts := make([]string, len(rules))
	for i, rule := range rules {
		if parts[i] = rule.Aggregator + duration(rule.BucketMs) + duration(rule.RetentionMs); rule.AlignMs != 0 {
			parts[i] += duration(rule.AlignMs)
		}
	}
	return strings.Join(parts, ";")
}
