// Package timeseries owns the TS commands and the index of labels. The server registers its
// Family.
package timeseries

import (
	"sync"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/series"
)

const (
	errNoKey     = resp.Error("ERR TSDB: the key does not exist")
	errWrongType = resp.Error("ERR WRONGTYPE Operation against a key holding the wrong kind of value")
)

// family is the state that the commands of one server share.
type family struct {
	index   index
	readers sync.Pool
}

const (
	settingsSyntax = "[RETENTION retentionperiod] [ENCODING <COMPRESSED | UNCOMPRESSED>] [CHUNK_SIZE size] [DUPLICATE_POLICY policy] " + ignoreSyntax
	ignoreSyntax   = "[IGNORE maxtimediff maxvaldiff] "
	labelsSyntax   = "[LABELS label value [label value ...]]"
	stepSyntax     = "key value [TIMESTAMP timestamp] " + settingsSyntax + labelsSyntax
	periodSyntax   = "fromtimestamp totimestamp [LATEST] [FILTER_BY_TS ts [ts ...]] [FILTER_BY_VALUE min max] "
	bucketsSyntax  = "[COUNT count] [[ALIGN align] AGGREGATION aggregators bucketduration [BUCKETTIMESTAMP bt] [EMPTY]]"
	shownSyntax    = "[WITHLABELS | SELECTED_LABELS label [label ...]] "
	filterSyntax   = "FILTER filterexpr [filterexpr ...]"
	rangeSyntax    = "key " + periodSyntax + bucketsSyntax
	mrangeSyntax   = periodSyntax + shownSyntax + bucketsSyntax + " " + filterSyntax + " [GROUPBY label REDUCE reducer]"
)

// Family returns the time series commands, with an index of their own.
func Family() engine.Family {
	const (
		grow  = engine.Write | engine.DenyOOM | engine.MayTurn
		read  = engine.ReadOnly | engine.MayTurn
		query = engine.ReadOnly | engine.Turn
	)
	f := &family{index: newIndex(), readers: sync.Pool{New: func() any { return new(series.Reader) }}}
	// Unlike in Redis these say Access and Update, by which ACL tells reading from writing.
	inserted, written, seen := engine.OneKey(1, engine.RW|engine.Insert), engine.OneKey(1, engine.RW|engine.Update), engine.OneKey(1, engine.RO|engine.Access)
	ends := engine.TwoKeys(engine.RW|engine.Access|engine.Update, engine.RW|engine.Update)
	return engine.Family{
		Group: "timeseries", Module: engine.BuiltIn{Name: "timeseries", Version: 80800}, ACL: engine.CatTimeSeries, Type: series.Type,
		Hooks: engine.Hooks{Linked: f.list, Renaming: renaming, Tidy: f.index.tidy},
		Commands: []engine.Command{
			{Name: "ts.create", Arity: -2, Flags: engine.Write | engine.DenyOOM, ACL: engine.CatFast, Keys: inserted, Run: f.create,
				Since: "1.0.0", Syntax: "key " + settingsSyntax + labelsSyntax, Summary: "Makes an empty time series."},
			{Name: "ts.alter", Arity: -2, Flags: engine.Write | engine.DenyOOM, Keys: written, Run: f.alter,
				Since: "1.0.0", Syntax: "key [RETENTION retentionperiod] [CHUNK_SIZE size] [DUPLICATE_POLICY policy] " + ignoreSyntax + labelsSyntax,
				Summary: "Changes the settings or labels of a series."},
			{Name: "ts.add", Arity: -4, Flags: grow, Keys: inserted, Run: f.add,
				Since: "1.0.0", Syntax: "key timestamp value " + settingsSyntax + "[ON_DUPLICATE policy] " + labelsSyntax,
				Summary: "Puts a sample into a series, which it makes if need be."},
			{Name: "ts.madd", Arity: -4, Flags: grow, Keys: engine.KeyRange(1, -1, 3, engine.RW|engine.Insert), Run: f.madd,
				Since: "1.0.0", Syntax: "key timestamp value [key timestamp value ...]", Summary: "Puts samples into series that exist."},
			{Name: "ts.incrby", Arity: -3, Flags: grow, Keys: written, Run: f.step(1, "TS.INCRBY", "ts.incrby"),
				Since: "1.0.0", Syntax: stepSyntax, Summary: "Records the newest value of a series plus a number."},
			{Name: "ts.decrby", Arity: -3, Flags: grow, Keys: written, Run: f.step(-1, "TS.DECRBY", "ts.decrby"),
				Since: "1.0.0", Syntax: stepSyntax, Summary: "Records the newest value of a series minus a number."},
			{Name: "ts.del", Arity: 4, Flags: engine.Write | engine.MayTurn, Keys: written, Run: f.del,
				Since: "1.6.0", Syntax: "key fromtimestamp totimestamp", Summary: "Removes the samples of a period."},
			{Name: "ts.createrule", Arity: -5, Flags: engine.Write | engine.Fast | engine.Turn, Keys: ends, Run: createRule,
				Since: "1.0.0", Syntax: "sourcekey destkey AGGREGATION aggregator bucketduration [aligntimestamp]",
				Summary: "Has the samples of one series aggregated into another from now on."},
			{Name: "ts.deleterule", Arity: 3, Flags: engine.Write | engine.Turn, ACL: engine.CatFast, Keys: ends, Run: deleteRule,
				Since: "1.0.0", Syntax: "sourcekey destkey", Summary: "Ends such a rule, and keeps both series."},
			{Name: "ts.get", Arity: -2, Flags: read, ACL: engine.CatFast, Keys: seen, Run: get,
				Since: "1.0.0", Syntax: "key [LATEST]", Summary: "Gives the newest sample of a series."},
			{Name: "ts.range", Arity: -4, Flags: read, Keys: seen, Run: f.period(false),
				Since: "1.0.0", Syntax: rangeSyntax, Summary: "Gives the samples of a period, or aggregates of them, oldest first."},
			{Name: "ts.revrange", Arity: -4, Flags: read, Keys: seen, Run: f.period(true),
				Since: "1.4.0", Syntax: rangeSyntax, Summary: "Gives the samples of a period, or aggregates of them, newest first."},
			{Name: "ts.info", Arity: -2, Flags: read, ACL: engine.CatFast, Keys: seen, Run: f.info,
				Since: "1.0.0", Syntax: "key [DEBUG]", Summary: "Describes a series."},
			{Name: "ts.queryindex", Arity: -2, Flags: query, Run: f.queryIndex,
				Since: "1.0.0", Syntax: "filterexpr [filterexpr ...]", Summary: "Names the series whose labels fit a filter."},
			{Name: "ts.mget", Arity: -3, Flags: query, Run: f.mget,
				Since: "1.0.0", Syntax: "[LATEST] " + shownSyntax + filterSyntax, Summary: "Gives the newest sample of each series that fits a filter."},
			{Name: "ts.mrange", Arity: -4, Flags: query, Run: f.mrange(false),
				Since: "1.0.0", Syntax: mrangeSyntax, Summary: "Gives a period of each series that fits a filter, or of groups of them, oldest first."},
			{Name: "ts.mrevrange", Arity: -4, Flags: query, Run: f.mrange(true),
				Since: "1.4.0", Syntax: mrangeSyntax, Summary: "Gives a period of each series that fits a filter, or of groups of them, newest first."},
		},
	}
}

// open opens the series at an index of the arguments, which must exist.
func open(c *engine.Call, index int, mode engine.Mode) (*engine.Key, error) {
	switch k := c.Open(index, mode); {
	case !k.Exists():
		return nil, errNoKey
	case !k.Is(series.Type):
		return nil, errWrongType
	default:
		return k, nil
	}
}

// list puts a series into the index.
func (f *family) list(k *engine.Key) { f.index.add(k, k.Call().Engine()) }

func seriesOf(k *engine.Key) series.Series { return series.Of(&k.Record) }

func (f *family) reader() *series.Reader { return f.readers.Get().(*series.Reader) }

func (f *family) release(r *series.Reader) {
	r.Trim()
	f.readers.Put(r)
}
