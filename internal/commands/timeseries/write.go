package timeseries

import (
	"math"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/number"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/series"
)

const (
	errNotSeries = resp.Error("ERR TSDB: the key is not a TSDB key")
	errDuplicate = resp.Error("ERR TSDB: Error at upsert, update is not supported when DUPLICATE_POLICY is set to BLOCK mode, " +
		"or either current or new value is NaN and DUPLICATE_POLICY is MAX/MIN/SUM")
)

func parseTime(c *engine.Call, arg []byte) (int64, error) {
	if string(arg) == "*" {
		return c.Now(), nil
	}
	switch time, ok := number.ParseInt(arg); {
	case !ok:
		return 0, errTimestamp
	case time < 0:
		return 0, errTimestamp + ", must be a nonnegative integer"
	default:
		return time, nil
	}
}

// parseSample reads the timestamp and value after the key at an index.
func parseSample(c *engine.Call, key int) (s series.Sample, err error) {
	var ok bool
	if s.Value, ok = parseValue(c.Args[key+2]); !ok {
		return s, resp.Error("ERR TSDB: invalid value")
	}
	s.Time, err = parseTime(c, c.Args[key+1])
	return s, err
}

func (f *family) add(c *engine.Call) error {
	sample, err := parseSample(c, 1)
	if err != nil {
		return err
	}
	k, o := c.Open(1, engine.ForWriting), optionsFrom(c, 4)
	if k.Exists() && !k.Is(series.Type) {
		return errNotSeries
	}
	var policy series.Policy
	if o.policy("ON_DUPLICATE", &policy); o.err != nil {
		return o.err
	}
	if !k.Exists() {
		if err := f.createForSample(k, &o); err != nil {
			return err
		}
	}
	changed, err := f.put(k, sample, policy, "ts.add")
	if changed && c.Journaling() {
		if entry := c.Journal("TS.ADD").Bytes(k.Name).Int(sample.Time).Bytes(c.Args[3]); policy != 0 {
			entry.Word("ON_DUPLICATE").Word(policy.String())
		}
	}
	return err
}

func (f *family) madd(c *engine.Call) error {
	if len(c.Args)%3 != 1 {
		return engine.WrongArity(c.Command())
	}
	if err := c.NeedTurn(); err != nil && !allContained(c) {
		return err
	}
	c.Reply.Array(len(c.Args) / 3)
	for i := 1; i < len(c.Args); i += 3 {
		if err := f.addOne(c, i); err != nil {
			c.ReplyError(err)
		}
	}
	return nil
}

// allContained reports whether the samples of TS.MADD surely concern no series but their own.
func allContained(c *engine.Call) bool {
	for i := 1; i < len(c.Args); i += 3 {
		k := c.OpenIn(c.DB(), c.Args[i], engine.Quietly)
		linked := k.Is(series.Type) && seriesOf(k).Linked()
		if k.Close(); linked {
			return false
		}
	}
	return true
}

func (f *family) addOne(c *engine.Call, key int) error {
	k := c.Open(key, engine.ForWriting)
	defer k.Close()
	sample, err := parseSample(c, key)
	if err != nil {
		return err
	}
	if !k.Is(series.Type) {
		return errNotSeries
	}
	changed, err := f.put(k, sample, 0, "ts.add")
	if changed {
		c.Journal("TS.ADD").Bytes(k.Name).Int(sample.Time).Bytes(c.Args[key+2])
	}
	return err
}

// put adds a sample under a policy, or for 0 the series' own, and replies unless it fails. It
// asks for the turn, before it changes anything, only if another series is concerned.
func (f *family) put(k *engine.Key, sample series.Sample, policy series.Policy, event string) (changed bool, err error) {
	c, s := k.Call(), seriesOf(k)
	if err := mayFeed(k); err != nil {
		return false, err
	}
	if sample.Time < s.Floor() {
		return false, resp.Error("ERR TSDB: Timestamp is older than retention")
	}
	if policy == 0 {
		policy = s.Options().Policy
	}
	var links series.Links
	contained := s.Contains(sample.Time)
	if !contained {
		if err := c.NeedTurn(); err != nil {
			return false, err
		}
		links = liveLinks(k)
	}
	last, filled := s.Last()
	if filled && policy == series.KeepLast && s.Options().Policy == policy && links.Source == nil && ignores(s.Options(), last, sample) {
		c.Reply.Int(last.Time)
		return false, nil
	}
	if !s.Put(sample, policy) {
		return false, errDuplicate
	}
	switch {
	case contained:
		for i, rules := 0, s.EditRules(); i < len(rules); i++ {
			rules[i].Feed(sample)
		}
	case !filled || sample.Time > last.Time:
		feed(k, links, sample)
	default:
		f.revise(k, links, sample.Time, sample.Time)
	}
	k.Changed(config.EventModule, event)
	c.Reply.Int(sample.Time)
	return true, nil
}

// ignores reports whether a sample is too near to the last to be worth keeping.
func ignores(o series.Options, last, sample series.Sample) bool {
	return sample.Time >= last.Time && sample.Time-last.Time <= o.IgnoreTime && math.Abs(sample.Value-last.Value) <= o.IgnoreValue
}

// step returns the handler of TS.INCRBY or TS.DECRBY.
func (f *family) step(sign float64, name, event string) func(c *engine.Call) error {
	return func(c *engine.Call) error {
		k, o := c.Open(1, engine.ForWriting), optionsFrom(c, 3)
		if k.Exists() && !k.Is(series.Type) {
			return errWrongType
		}
		by, time := o.float(c.Args[2], resp.Error("ERR TSDB: invalid increase/decrease value")), c.Now()
		if rest, given := o.after("TIMESTAMP"); given {
			time = o.time(nth(rest, 0), "*", time, errTimestamp)
		}
		if o.err == nil && !k.Exists() {
			o.err = f.createForSample(k, &o)
		}
		if o.err != nil {
			return o.err
		}
		last, _ := seriesOf(k).Last()
		if time < last.Time {
			return resp.Error("TSDB: timestamp must be equal to or higher than the maximum existing timestamp")
		}
		if math.IsNaN(last.Value) {
			return resp.Error("ERR TSDB: cannot increment/decrement NaN value")
		}
		changed, err := f.put(k, series.Sample{Time: time, Value: last.Value + sign*by}, series.KeepLast, event)
		if changed {
			c.Journal(name).Bytes(k.Name, c.Args[2]).Word("TIMESTAMP").Int(time)
		}
		return err
	}
}

func (f *family) del(c *engine.Call) error {
	o := optionsFrom(c, 2)
	from, to := o.period(c.Args[2], c.Args[3])
	if o.err != nil {
		return o.err
	}
	k, err := open(c, 1, engine.ForWriting)
	if err != nil {
		return err
	}
	if err := mayFeed(k); err != nil {
		return err
	}
	s := seriesOf(k)
	links, err := linksOf(k)
	if err != nil {
		return err
	}
	for _, rule := range links.Rules {
		if start, _ := rule.Buckets.Around(from); start < s.Floor() {
			return resp.Error("ERR TSDB: When a series has compactions, deleting samples or compaction buckets beyond the series retention period is not possible")
		}
	}
	removed := s.Delete(from, to)
	if removed > 0 && s.Linked() {
		f.revise(k, links, from, to)
	}
	k.Changed(config.EventModule, "ts.del")
	c.Reply.Count(removed)
	return nil
}
