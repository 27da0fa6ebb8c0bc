package timeseries

import (
	"bytes"
	"maps"
	"slices"

	"github.com/sorrel-db/sorrel/internal/acl"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/series"
)

const (
	errNoPermission   = resp.Error("NOPERM TSDB: current user doesn't have read permission to one or more keys that match the specified filter")
	maxSelectedLabels = 50
)

// each visits, by name, the series that fit a filter at one moment. If the client may not read one
// of them, it fails or, if lenient, passes over it.
func (f *family) each(c *engine.Call, filter []condition, lenient bool, visit func(k *engine.Key) error) (err error) {
	names := f.index.lockCandidates(c, filter)
	own := c.OwnKeys()
	for _, name := range names {
		k := c.OpenIn(c.DB(), []byte(name), engine.Quietly)
		switch {
		case !k.Is(series.Type) || own != nil && !own(k.Name) || slices.ContainsFunc(filter, func(c condition) bool { return !c.holds(seriesOf(k)) }):
		case c.May(acl.Read, k.Name):
			err = visit(k)
		case !lenient:
			err = errNoPermission
		}
		if k.Close(); err != nil {
			break
		}
	}
	return err
}

// replyEach is each for a visit that writes one of the reply's pairs.
func (f *family) replyEach(c *engine.Call, filter []condition, visit func(k *engine.Key) error) error {
	mark := c.Reply.Begin()
	n, err := f.replyAll(c, filter, false, visit)
	if c.Reply.RESP3 {
		c.Reply.EndMap(mark, n)
	} else {
		c.Reply.EndArray(mark, n)
	}
	return err
}

func (f *family) queryIndex(c *engine.Call) error {
	o := optionsFrom(c, 1)
	filter := o.filter(o.args)
	if o.err != nil {
		return o.err
	}
	mark := c.Reply.Begin()
	n, err := f.replyAll(c, filter, true, func(k *engine.Key) error {
		c.Reply.Bulk(k.Name)
		return nil
	})
	c.Reply.EndSet(mark, n)
	return err
}

// shown says which labels a reply has.
type shown struct {
	all      bool
	selected [][]byte
}

func isOptionName(arg []byte) bool {
	return slices.ContainsFunc([]string{"WITHLABELS", "AGGREGATION", "FILTER", "FILTER_BY_VALUE", "FILTER_BY_TS", "COUNT", "GROUPBY", "REDUCE", "ALIGN", "LATEST"},
		func(name string) bool { return engine.Is(arg, name) })
}

func (o *options) shown() shown {
	selected, given := o.after("SELECTED_LABELS")
	if end := slices.IndexFunc(selected, isOptionName); end >= 0 {
		selected = selected[:end]
	}
	all := o.has("WITHLABELS")
	o.require(!given || !all, resp.Error("ERR TSDB: cannot accept WITHLABELS and SELECT_LABELS together"))
	o.require(!given || len(selected) > 0, resp.Error("ERR TSDB: SELECT_LABELS should have at least 1 parameter"))
	o.require(len(selected) <= maxSelectedLabels, resp.Error("ERR TSDB: reached max size for SELECT_LABELS"))
	return shown{all, selected}
}

func (l shown) reply(w *resp.Writer, s series.Series) {
	if l.all {
		replyLabels(w, s)
		return
	}
	replyPairs(w, len(l.selected))
	for _, name := range l.selected {
		value, _ := s.Label(name)
		replyLabel(w, name, value)
	}
}

func (f *family) mget(c *engine.Call) error {
	o := optionsFrom(c, 1)
	conditions, given := o.after("FILTER")
	o.requireArity(given)
	labels, filter, latest := o.shown(), o.filter(conditions), o.has("LATEST")
	if o.err != nil {
		return o.err
	}
	return f.replyEach(c, filter, func(k *engine.Key) error {
		replyNamed(&c.Reply, k.Name, 2)
		labels.reply(&c.Reply, seriesOf(k))
		return replyNewest(k, latest)
	})
}

// multiRange is a query of TS.MRANGE or TS.MREVRANGE while it runs.
type multiRange struct {
	series.Query
	latest  bool
	labels  shown
	filter  []condition
	groupBy []byte
	reducer series.Aggregator // 0 without GROUPBY

	reader *series.Reader
	values int // given so far
}

func parseMultiRange(c *engine.Call, reverse bool) (*multiRange, error) {
	o := optionsFrom(c, 3)
	m := &multiRange{Query: o.query(c.Args[1], c.Args[2], reverse, nil), latest: o.has("LATEST")}
	conditions, given := o.after("FILTER")
	o.require(given, resp.Error("ERR TSDB: missing FILTER argument"))
	m.labels = o.shown()
	grouping, grouped := o.after("GROUPBY")
	if grouped {
		o.require(len(grouping) < len(conditions), resp.Error("ERR TSDB: GROUPBY should always come after filter"))
		conditions = conditions[:max(len(conditions)-len(grouping)-1, 0)]
	}
	o.require(len(conditions) > 0, resp.Error("ERR TSDB: missing labels for filter argument"))
	if m.filter = o.filter(conditions); grouped {
		o.requireArity(len(grouping) == 3 && engine.Is(grouping[1], "REDUCE"))
		m.groupBy, m.reducer = nth(grouping, 0), aggregatorNamed(nth(grouping, 2))
		o.require(!slices.Contains([]series.Aggregator{0, series.First, series.Last, series.TWA}, m.reducer), resp.Error("ERR TSDB: Invalid reducer type"))
		o.require(len(m.Aggregators) < 2, resp.Error("ERR TSDB: GROUPBY is not allowed when multiple aggregators are specified"))
	}
	return m, o.err
}

func (m *multiRange) rowsOf(k *engine.Key) ([]series.Sample, error) {
	rows, err := rowsOf(m.reader, k, &m.Query, m.latest, maxEmptyValues-m.values)
	m.values += len(rows)
	return rows, err
}

// mrange returns the handler of TS.MRANGE or TS.MREVRANGE.
func (f *family) mrange(reverse bool) func(c *engine.Call) error {
	return func(c *engine.Call) error {
		m, err := parseMultiRange(c, reverse)
		if err != nil {
			return err
		}
		m.reader = f.reader()
		defer f.release(m.reader)
		if m.reducer != 0 {
			return f.replyGroups(c, m)
		}
		return f.replyEach(c, m.filter, m.replySeries)
	}
}

func (m *multiRange) replySeries(k *engine.Key) error {
	w := &k.Call().Reply
	if w.RESP3 {
		replyNamed(w, k.Name, 3)
		m.labels.reply(w, seriesOf(k))
		replyAggregators(w, "aggregators", m.Aggregators...)
	} else {
		replyNamed(w, k.Name, 2)
		m.labels.reply(w, seriesOf(k))
	}
	rows, err := m.rowsOf(k)
	replyRows(w, rows, &m.Query)
	return err
}

// replyList begins a map of one name and a list.
func replyList(w *resp.Writer, name string, n int) {
	w.Map(1)
	w.BulkString(name)
	w.Array(n)
}

func replyAggregators(w *resp.Writer, name string, aggregators ...series.Aggregator) {
	replyList(w, name, len(aggregators))
	for _, a := range aggregators {
		w.BulkString(a.String())
	}
}

// group is the series that share a value of a label, and all their rows.
type group struct {
	sources [][]byte
	rows    []series.Sample
}

func (f *family) replyGroups(c *engine.Call, m *multiRange) error {
	groups := map[string]group{}
	join := func(value, name []byte, rows []series.Sample) {
		g := groups[string(value)]
		groups[string(value)] = group{append(g.sources, name), append(g.rows, rows...)}
	}
	if err := f.eachMember(c, m, join); err != nil {
		return err
	}
	replyPairs(&c.Reply, len(groups))
	for _, value := range slices.Sorted(maps.Keys(groups)) {
		m.replyGroup(&c.Reply, []byte(value), groups[value])
	}
	return nil
}

func (m *multiRange) replyGroup(w *resp.Writer, value []byte, g group) {
	name := slices.Concat(m.groupBy, []byte("="), value)
	if w.RESP3 {
		replyNamed(w, name, 4)
		m.replyGroupLabels(w, value, g)
		replyAggregators(w, "reducers", m.reducer)
		replyList(w, "sources", len(g.sources))
		for _, source := range g.sources {
			w.Bulk(source)
		}
	} else {
		replyNamed(w, name, 2)
		m.replyGroupLabels(w, value, g)
	}
	rows := series.Reduce(g.rows, m.reducer, m.Reverse)
	replyRows(w, rows[:min(len(rows), m.Limit)], &m.Query)
}

func (m *multiRange) replyGroupLabels(w *resp.Writer, value []byte, g group) {
	values := map[string][]byte{"__reducer__": []byte(m.reducer.String()), "__source__": bytes.Join(g.sources, []byte(","))}
	values[string(m.groupBy)] = value
	names := m.labels.selected
	if m.labels.all {
		if names = [][]byte{m.groupBy}; !w.RESP3 {
			names = append(names, []byte("__reducer__"), []byte("__source__"))
		}
	}
	replyPairs(w, len(names))
	for _, name := range names {
		replyLabel(w, name, values[string(name)])
	}
}
