package timeseries

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sorrel-db/sorrel/internal/acl"
	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/series"
)

func defaults(c *engine.Call) series.Options {
	d := &c.Config().Series
	return series.Options{
		Retention: d.RetentionMs, IgnoreTime: d.IgnoreMs, IgnoreValue: d.IgnoreValue, ChunkBytes: int32(d.ChunkBytes),
		Policy: series.PolicyNamed(d.DuplicatePolicy), Uncompressed: d.Encoding == "uncompressed",
	}
}

func encodingOf(o series.Options) string {
	if o.Uncompressed {
		return "uncompressed"
	}
	return "compressed"
}

func (f *family) create(c *engine.Call) error {
	o := optionsFrom(c, 2)
	labels, _ := o.labels()
	settings := o.settings(defaults(c))
	if o.err != nil {
		return o.err
	}
	k := c.Open(1, engine.ForWriting)
	if k.Exists() {
		return resp.Error("ERR TSDB: key already exists")
	}
	f.establish(k, settings, labels)
	k.Changed(config.EventModule, "ts.create")
	c.Reply.OK()
	return nil
}

// establish makes a series. It journals every setting, as the defaults may be others at a replay.
func (f *family) establish(k *engine.Key, o series.Options, labels [][]byte) {
	k.Ensure(series.Type)
	seriesOf(k).SetOptions(o)
	seriesOf(k).SetLabels(labels)
	f.list(k)
	k.Call().Journal("TS.CREATE").Bytes(k.Name).Word("RETENTION").Int(o.Retention).Word("ENCODING").Word(encodingOf(o)).
		Word("CHUNK_SIZE").Int(int64(o.ChunkBytes)).Word("DUPLICATE_POLICY").Word(o.Policy.String()).
		Word("IGNORE").Int(o.IgnoreTime).Float(o.IgnoreValue).Word("LABELS").Bytes(labels...)
}

// createForSample makes the series that a sample is for, with the compactions of the settings.
func (f *family) createForSample(k *engine.Key, o *options) error {
	c := k.Call()
	labels, _ := o.labels()
	settings, compactions := o.settings(defaults(c)), c.Config().Series.Compactions
	if len(compactions) > 0 && o.err == nil {
		o.err = c.NeedTurn()
	}
	for i := 0; i < len(compactions) && o.err == nil; i++ {
		o.err = c.Authorize(acl.Write, destinationName(k.Name, compactions[i]))
	}
	if o.err != nil {
		return o.err
	}
	f.establish(k, settings, labels)
	for _, compaction := range compactions {
		f.createCompaction(k, compaction, labels)
	}
	return nil
}

func destinationName(source []byte, rule config.Compaction) []byte {
	name := fmt.Appendf(nil, "%s_%s_%d", source, strings.ToUpper(rule.Aggregator), rule.BucketMs)
	if rule.AlignMs != 0 {
		name = fmt.Appendf(name, "_%d", rule.AlignMs)
	}
	return name
}

// createCompaction gives a new series a rule, unless the name for its destination is taken.
func (f *family) createCompaction(source *engine.Key, rule config.Compaction, labels [][]byte) {
	c, aggregator, name := source.Call(), strings.ToUpper(rule.Aggregator), destinationName(source.Name, rule)
	dest := c.OpenIn(c.DB(), name, engine.ForWriting)
	defer dest.Close()
	if dest.Exists() {
		return
	}
	settings := defaults(c)
	settings.Retention = rule.RetentionMs
	f.establish(dest, settings, append(slices.Clip(labels),
		[]byte("aggregation"), []byte(aggregator), []byte("time_bucket"), strconv.AppendInt(nil, rule.BucketMs, 10)))
	tie(source, dest, series.NewRule(aggregatorNamed([]byte(aggregator)), series.Buckets{Width: rule.BucketMs, Align: rule.AlignMs}))
	c.Journal("TS.CREATERULE").Bytes(source.Name, name).Word("AGGREGATION").Word(aggregator).Int(rule.BucketMs).Int(rule.AlignMs)
	dest.Changed(config.EventModule, "ts.createrule:dest")
}

func (f *family) alter(c *engine.Call) error {
	o := optionsFrom(c, 2)
	labels, relabel := o.labels()
	if o.settings(series.Options{}); o.err != nil {
		return o.err
	}
	k, err := open(c, 1, engine.ForWriting)
	if err != nil {
		return err
	}
	s := seriesOf(k)
	settings := o.settings(s.Options())
	settings.Uncompressed = s.Options().Uncompressed
	if s.SetOptions(settings); relabel {
		s.SetLabels(labels)
		f.list(k)
	}
	k.Changed(config.EventModule, "ts.alter")
	c.Reply.OK()
	return nil
}
