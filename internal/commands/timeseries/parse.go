package timeseries

import (
	"bytes"
	"math"
	"slices"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/number"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/series"
)

const (
	errAggregation = resp.Error("ERR TSDB: Couldn't parse AGGREGATION")
	errIgnore      = resp.Error("ERR TSDB: Couldn't parse IGNORE")
	errTimestamp   = resp.Error("ERR TSDB: invalid timestamp")

	maxListedTimes = 128
)

// options reads the options of a TS command. Each is found by its name wherever that stands, also
// among labels, and words that name no option are passed over: clients rely on both. Like
// engine.Parser, it remembers its first error.
type options struct {
	c    *engine.Call
	args [][]byte
	err  error
}

func optionsFrom(c *engine.Call, index int) options { return options{c: c, args: c.Args[index:]} }

func (o *options) require(ok bool, err error) {
	if !ok && o.err == nil {
		o.err = err
	}
}

// requireArity fails as if the command had the wrong number of arguments.
func (o *options) requireArity(ok bool) {
	if !ok {
		o.require(false, engine.WrongArity(o.c.Command()))
	}
}

// after returns the arguments after an option's name, if it is given.
func (o *options) after(name string) ([][]byte, bool) {
	for i, arg := range o.args {
		if engine.Is(arg, name) {
			return o.args[i+1:], true
		}
	}
	return nil, false
}

func (o *options) has(name string) bool {
	_, given := o.after(name)
	return given
}

// nth returns one of some arguments, or nil.
func nth(args [][]byte, i int) []byte {
	if i < len(args) {
		return args[i]
	}
	return nil
}

func (o *options) integer(arg []byte, err error) int64 {
	n, ok := number.ParseInt(arg)
	o.require(ok, err)
	return n
}

func (o *options) float(arg []byte, err error) float64 {
	f, ok := number.ParseFloat(arg)
	o.require(ok, err)
	return f
}

// time reads a timestamp, for which a sign stands for an end of time.
func (o *options) time(arg []byte, sign string, end int64, err error) int64 {
	if string(arg) == sign {
		return end
	}
	n := o.integer(arg, err)
	o.require(n >= 0, err)
	return n
}

func (o *options) period(from, to []byte) (int64, int64) {
	return o.time(from, "-", 0, resp.Error("ERR TSDB: wrong fromTimestamp")), o.time(to, "+", series.MaxTime, resp.Error("ERR TSDB: wrong toTimestamp"))
}

func (o *options) policy(name string, policy *series.Policy) {
	if rest, given := o.after(name); given {
		o.require(len(rest) > 0, resp.Error("ERR TSDB: Couldn't parse DUPLICATE_POLICY"))
		for p := series.Block; p <= series.AddUp; p++ {
			if engine.Is(nth(rest, 0), p.String()) {
				*policy = p
				return
			}
		}
		o.require(false, resp.Error("ERR TSDB: Unknown DUPLICATE_POLICY"))
	}
}

// labels returns names and values in turn.
func (o *options) labels() (pairs [][]byte, given bool) {
	pairs, given = o.after("LABELS")
	pairs = pairs[:len(pairs)&^1]
	for i, text := range pairs {
		o.require(len(text) > 0 && (i%2 == 0 || !bytes.ContainsAny(text, "(),")), resp.Error("ERR TSDB: Couldn't parse LABELS"))
	}
	return pairs, given
}

// settings returns some settings with the changes that the options ask for.
func (o *options) settings(s series.Options) series.Options {
	if rest, given := o.after("RETENTION"); given {
		s.Retention = o.integer(nth(rest, 0), resp.Error("ERR TSDB: Couldn't parse RETENTION"))
		o.require(s.Retention >= 0, resp.Error("TSDB: Couldn't parse RETENTION"))
	}
	if rest, given := o.after("CHUNK_SIZE"); given {
		n := o.integer(nth(rest, 0), resp.Error("ERR TSDB: Couldn't parse CHUNK_SIZE"))
		o.require(series.MinChunkBytes <= n && n <= series.MaxChunkBytes && n%8 == 0,
			resp.Error("ERR TSDB: CHUNK_SIZE value must be a multiple of 8 in the range [48 .. 1048576]"))
		s.ChunkBytes = int32(n)
	}
	if rest, given := o.after("ENCODING"); given {
		o.requireArity(len(rest) > 0)
		s.Uncompressed = engine.Is(nth(rest, 0), "UNCOMPRESSED")
		o.require(s.Uncompressed || engine.Is(nth(rest, 0), "COMPRESSED"), resp.Error("ERR TSDB: unknown ENCODING parameter"))
	} else if o.has("UNCOMPRESSED") {
		s.Uncompressed = true
	}
	o.policy("DUPLICATE_POLICY", &s.Policy)
	if rest, given := o.after("IGNORE"); given {
		s.IgnoreTime, s.IgnoreValue = o.integer(nth(rest, 0), errIgnore), o.float(nth(rest, 1), errIgnore)
		o.require(s.IgnoreTime >= 0 && s.IgnoreValue >= 0, resp.Error("ERR TSDB: IGNORE arguments cannot be negative"))
	}
	return s
}

// aggregatorNamed returns an aggregator, or 0.
func aggregatorNamed(name []byte) series.Aggregator {
	for a := series.Min; a <= series.CountAll; a++ {
		if engine.Is(name, a.String()) {
			return a
		}
	}
	return 0
}

// aggregation reads what follows the word AGGREGATION, and appends the aggregators.
func (o *options) aggregation(rest [][]byte, list []series.Aggregator) (_ []series.Aggregator, width int64) {
	width = o.integer(nth(rest, 1), errAggregation)
	for names, more := nth(rest, 0), true; more && o.err == nil; {
		var name []byte
		name, names, more = bytes.Cut(names, []byte{','})
		o.require(len(name) > 0, resp.Error("ERR TSDB: Empty aggregation type in list"))
		o.require(len(list) < series.MaxAggregators, resp.Error("ERR TSDB: Too many aggregation types"))
		list = append(list, aggregatorNamed(name))
		o.require(list[len(list)-1] != 0, resp.Error("ERR TSDB: Unknown aggregation type"))
	}
	o.require(width > 0, resp.Error("ERR TSDB: bucketDuration must be greater than zero"))
	return list, width
}

// query reads a period and the options of a range, which appends its aggregators to room.
func (o *options) query(from, to []byte, reverse bool, room []series.Aggregator) series.Query {
	q := series.Query{Reverse: reverse, Limit: math.MaxInt}
	q.From, q.To = o.period(from, to)
	if rest, given := o.after("COUNT"); given {
		o.count(rest, &q)
	}
	if rest, given := o.after("AGGREGATION"); given {
		q.Aggregators, q.Buckets.Width = o.aggregation(rest, room)
		o.bucketOptions(len(rest), &q)
	}
	if rest, given := o.after("ALIGN"); given {
		o.align(rest, from, to, &q)
	}
	if rest, given := o.after("FILTER_BY_VALUE"); given {
		o.require(len(rest) > 1, resp.Error("ERR TSDB: FILTER_BY_VALUE one or more arguments are missing"))
		q.ByValue = true
		q.Low, q.High = o.float(nth(rest, 0), resp.Error("ERR TSDB: Couldn't parse MIN")), o.float(nth(rest, 1), resp.Error("ERR TSDB: Couldn't parse MAX"))
	}
	if rest, given := o.after("FILTER_BY_TS"); given {
		q.Times = listedTimes(rest)
		o.require(len(q.Times) > 0, resp.Error("ERR TSDB: FILTER_BY_TS one or more arguments are missing"))
		o.require(len(q.Times) <= maxListedTimes, resp.Error("ERR TSDB: FILTER_BY_TS takes at most 128 timestamps"))
	}
	return q
}

// count reads what follows the word COUNT, unless that names an aggregator or a reducer.
func (o *options) count(rest [][]byte, q *series.Query) {
	for given := true; given; rest, given = (&options{args: rest}).after("COUNT") {
		if before := len(o.args) - len(rest) - 2; before < 0 || !engine.Is(o.args[before], "AGGREGATION") && !engine.Is(o.args[before], "REDUCE") {
			o.require(len(rest) > 0, resp.Error("ERR TSDB: COUNT argument is missing"))
			n := o.integer(nth(rest, 0), resp.Error("ERR TSDB: Couldn't parse COUNT"))
			o.require(n > 0, resp.Error("ERR TSDB: Invalid COUNT value"))
			q.Limit = int(min(n, math.MaxInt))
			return
		}
	}
}

// bucketOptions reads the options whose place is fixed by AGGREGATION, which some arguments follow.
func (o *options) bucketOptions(following int, q *series.Query) {
	if rest, given := o.after("EMPTY"); given {
		place := following - len(rest)
		o.require(place == 3 || place == 5, resp.Error("ERR TSDB: EMPTY flag should be the 3rd or 5th flag after AGGREGATION flag"))
		q.Empty = true
	}
	if rest, given := o.after("BUCKETTIMESTAMP"); given {
		place := following - len(rest)
		o.require(place == 3 || place == 4, resp.Error("ERR TSDB: BUCKETTIMESTAMP flag should be the 3rd or 4th flag after AGGREGATION flag"))
		o.requireArity(len(rest) > 0)
		switch arg := nth(rest, 0); {
		case isEither(arg, "+", "end"):
			q.Offset = q.Buckets.Width
		case isEither(arg, "~", "mid"):
			q.Offset = q.Buckets.Width / 2
		default:
			o.require(isEither(arg, "-", "start"), resp.Error("ERR TSDB: unknown BUCKETTIMESTAMP parameter"))
		}
	}
}

func isEither(arg []byte, sign, word string) bool { return string(arg) == sign || engine.Is(arg, word) }

func (o *options) align(rest [][]byte, from, to []byte, q *series.Query) {
	o.requireArity(len(rest) > 0)
	start, end := isEither(nth(rest, 0), "-", "start"), isEither(nth(rest, 0), "+", "end")
	if q.Buckets.Align = q.To; !end {
		q.Buckets.Align = q.From
	}
	if !start && !end {
		q.Buckets.Align = o.time(nth(rest, 0), "-", 0, resp.Error("ERR TSDB: unknown ALIGN parameter"))
	}
	o.require(len(q.Aggregators) > 0, resp.Error("ERR TSDB: ALIGN parameter can only be used with AGGREGATION"))
	o.require(!start || string(from) != "-", resp.Error("ERR TSDB: start alignment can only be used with explicit start timestamp"))
	o.require(!end || string(to) != "+", resp.Error("ERR TSDB: end alignment can only be used with explicit end timestamp"))
}

// listedTimes returns, in order, the timestamps that some arguments begin with.
func listedTimes(args [][]byte) (times []int64) {
	for _, arg := range args[:min(len(args), maxListedTimes+1)] {
		time, ok := number.ParseInt(arg)
		if !ok || time < 0 {
			break
		}
		times = append(times, time)
	}
	slices.Sort(times)
	return times
}

// parseValue reads a sample's value: NaN, or a finite number as JSON writes it.
func parseValue(arg []byte) (float64, bool) {
	digits := arg
	if len(arg) > 0 && (arg[0] == '-' || arg[0] == '+') {
		digits = arg[1:]
	}
	if engine.Is(digits, "nan") {
		return math.NaN(), true
	}
	isDigit := func(i int) bool { return i < len(digits) && digits[i]-'0' <= 9 }
	if !isDigit(0) || arg[0] == '+' || digits[0] == '0' && len(digits) > 1 && (isDigit(1) || digits[1]|0x20 == 'x') {
		return 0, false
	}
	for i, b := range digits {
		if b == '.' && !isDigit(i+1) {
			return 0, false
		}
	}
	v, ok := number.ParseBound(arg)
	return v, ok && !math.IsInf(v, 0)
}
