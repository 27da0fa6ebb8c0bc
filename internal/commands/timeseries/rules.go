package timeseries

import (
	"bytes"
	"slices"

	"github.com/sorrel-db/sorrel/internal/acl"
	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/series"
)

// The two ends of a rule name each other, and the rule holds only while both do. So nothing
// has to follow a key that is deleted, expires, is overwritten, copied or moved: what is left
// of the rule is passed over, and dropped at the next write. Only a rename tells the other end.
//
// Whatever opens the other end needs the turn. The other end is not among the command's keys,
// so the user's right to it is checked here, before anything changes.

func indexOf(names [][]byte, name []byte) int {
	return slices.IndexFunc(names, func(other []byte) bool { return bytes.Equal(other, name) })
}

// linksAt returns the links of another key as they are stored, if it is a series.
func linksAt(k *engine.Key, name []byte) (l series.Links) {
	if bytes.Equal(name, k.Name) {
		return l
	}
	other := k.Call().OpenIn(k.DB(), name, engine.Quietly)
	defer other.Close()
	if other.Is(series.Type) {
		l = seriesOf(other).Links()
	}
	return l
}

// liveLinks returns the links that hold. The call has the turn.
func liveLinks(k *engine.Key) (live series.Links) {
	stored := seriesOf(k).Links()
	if stored.Source != nil && indexOf(linksAt(k, stored.Source).Destinations, k.Name) >= 0 {
		live.Source = stored.Source
	}
	for i, name := range stored.Destinations {
		if source := linksAt(k, name).Source; source != nil && bytes.Equal(source, k.Name) {
			live.Destinations, live.Rules = append(live.Destinations, name), append(live.Rules, stored.Rules[i])
		}
	}
	return live
}

// linksOf is liveLinks for a call that may have to ask for the turn.
func linksOf(k *engine.Key) (series.Links, error) {
	if !seriesOf(k).Linked() {
		return series.Links{}, nil
	}
	if err := k.Call().NeedTurn(); err != nil {
		return series.Links{}, err
	}
	return liveLinks(k), nil
}

// mayFeed fails unless the user may write to the destinations of a series' live rules. It asks
// for the turn only to tell whether a rule that is in the way still holds.
func mayFeed(k *engine.Key) error {
	c, s := k.Call(), seriesOf(k)
	if !s.Linked() || !c.Restricted() || !slices.ContainsFunc(s.Links().Destinations, func(name []byte) bool { return !c.May(acl.Write, name) }) {
		return nil
	}
	links, err := linksOf(k)
	if err != nil {
		return err
	}
	return c.Authorize(acl.Write, links.Destinations...)
}

// readable returns the links to series that the user may read.
func readable(c *engine.Call, l series.Links) series.Links {
	if l.Source != nil && !c.May(acl.Read, l.Source) {
		l.Source = nil
	}
	for i := len(l.Destinations) - 1; i >= 0; i-- {
		if !c.May(acl.Read, l.Destinations[i]) {
			l = without(l, i)
		}
	}
	return l
}

// changeOther runs change on the series at the other end of a link that holds.
func changeOther(k *engine.Key, name []byte, change func(other *engine.Key)) {
	other := k.Call().OpenIn(k.DB(), name, engine.ForWriting)
	change(other)
	other.Close()
}

// feed gives a series' newest sample to its live rules.
func feed(k *engine.Key, links series.Links, sample series.Sample) {
	for i, name := range links.Destinations {
		if closed, ok := links.Rules[i].Feed(sample); ok {
			changeOther(k, name, func(dest *engine.Key) {
				seriesOf(dest).Store(closed)
				dest.Changed(config.EventModule, "ts.add:dest")
			})
		}
	}
	seriesOf(k).SetLinks(links)
}

// revise brings a series' live rules up to date after a change to the samples of a period.
func (f *family) revise(k *engine.Key, links series.Links, from, to int64) {
	r := f.reader()
	defer f.release(r)
	for i, name := range links.Destinations {
		changeOther(k, name, func(dest *engine.Key) {
			if r.Revise(&links.Rules[i], seriesOf(k), seriesOf(dest), from, to) {
				dest.Changed(config.EventModule, "ts.add:dest")
			}
		})
	}
	seriesOf(k).SetLinks(links)
}

// pending returns the bucket that the source of a series has yet to close, if there is one.
func pending(k *engine.Key) (sample series.Sample, ok bool, err error) {
	source := seriesOf(k).Links().Source
	if source == nil {
		return sample, false, nil
	}
	if err := k.Call().NeedTurn(); err != nil {
		return sample, false, err
	}
	links := linksAt(k, source)
	if i := indexOf(links.Destinations, k.Name); i >= 0 {
		sample, ok = links.Rules[i].Pending()
		err = k.Call().Authorize(acl.Read, source)
	}
	return sample, ok, err
}

// renaming gives the other ends of a series' rules its new name.
func renaming(k *engine.Key, name []byte) error {
	links, err := linksOf(k)
	if err != nil || !seriesOf(k).Linked() {
		return err
	}
	relink := func(other *engine.Key) {
		l := seriesOf(other).Links()
		if i := indexOf(l.Destinations, name); i >= 0 { // a rule for the key that is being replaced
			l = without(l, i)
		}
		if i := indexOf(l.Destinations, k.Name); i >= 0 {
			l.Destinations[i] = name
		} else {
			l.Source = append([]byte{}, name...)
		}
		seriesOf(other).SetLinks(l)
	}
	others := slices.Clip(links.Destinations)
	if links.Source != nil {
		others = append(others, links.Source)
	}
	if err := k.Call().Authorize(acl.Write, others...); err != nil {
		return err
	}
	for _, other := range others {
		if !bytes.Equal(other, name) { // which is about to be replaced
			changeOther(k, other, relink)
		}
	}
	seriesOf(k).SetLinks(links)
	return nil
}

func without(l series.Links, rule int) series.Links {
	l.Destinations, l.Rules = slices.Delete(l.Destinations, rule, rule+1), slices.Delete(l.Rules, rule, rule+1)
	return l
}

// tie adds a rule between two series that may have one.
func tie(source, dest *engine.Key, rule series.Rule) {
	links := liveLinks(source)
	links.Destinations, links.Rules = append(links.Destinations, dest.Name), append(links.Rules, rule)
	seriesOf(source).SetLinks(links)
	seriesOf(dest).SetLinks(series.Links{Source: append([]byte{}, source.Name...)})
}

func parseRule(c *engine.Call) (series.Rule, error) {
	o := optionsFrom(c, 3)
	if o.requireArity((len(o.args) == 3 || len(o.args) == 4) && engine.Is(o.args[0], "AGGREGATION")); o.err != nil {
		return series.Rule{}, o.err
	}
	aggregators, width := o.aggregation(o.args[1:], nil)
	buckets := series.Buckets{Width: width}
	if len(o.args) == 4 {
		buckets.Align = o.integer(o.args[3], resp.Error("ERR TSDB: Couldn't parse alignTimestamp"))
		o.require(buckets.Align >= 0, resp.Error("ERR TSDB: alignTimestamp should be greater or equal to 0"))
	}
	o.require(len(aggregators) == 1, resp.Error("ERR TSDB: CREATERULE requires exactly one aggregation type"))
	o.require(!bytes.Equal(c.Args[1], c.Args[2]), resp.Error("ERR TSDB: the source key and destination key should be different"))
	if o.err != nil {
		return series.Rule{}, o.err
	}
	return series.NewRule(aggregators[0], buckets), nil
}

func createRule(c *engine.Call) error {
	rule, err := parseRule(c)
	if err != nil {
		return err
	}
	source, err := open(c, 1, engine.ForWriting)
	if err != nil {
		return err
	}
	from := liveLinks(source)
	if from.Source != nil {
		return resp.Error("ERR TSDB: the source key already has a source rule")
	}
	dest, err := open(c, 2, engine.ForWriting)
	if err != nil {
		return err
	}
	switch to := liveLinks(dest); {
	case len(to.Rules) > 0:
		return resp.Error("ERR TSDB: the destination key already has a dst rule")
	case to.Source != nil:
		return resp.Error("ERR TSDB: the destination key already has a src rule")
	case len(from.Rules) >= series.MaxRules:
		return resp.Errorf("TSDB: a series can have at most %d rules", series.MaxRules)
	}
	tie(source, dest, rule)
	source.Changed(config.EventModule, "ts.createrule:src")
	dest.Changed(config.EventModule, "ts.createrule:dest")
	c.Reply.OK()
	return nil
}

func deleteRule(c *engine.Call) error {
	source, err := open(c, 1, engine.ForWriting)
	if err != nil {
		return err
	}
	links := liveLinks(source)
	i := indexOf(links.Destinations, c.Args[2])
	if i < 0 {
		return resp.Error("ERR TSDB: compaction rule does not exist")
	}
	seriesOf(source).SetLinks(without(links, i))
	source.Changed(config.EventModule, "ts.deleterule:src")
	changeOther(source, c.Args[2], func(dest *engine.Key) {
		seriesOf(dest).SetLinks(series.Links{})
		dest.Changed(config.EventModule, "ts.deleterule:dest")
	})
	c.Reply.OK()
	return nil
}
