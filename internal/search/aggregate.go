package search

import (
	"math"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/search/aggregate"
	"github.com/sorrel-db/sorrel/internal/search/index"
	"github.com/sorrel-db/sorrel/internal/search/protocol"
	"github.com/sorrel-db/sorrel/internal/search/query"
)

const pipelineSyntax = "[LOAD <* | count field [field ...]>] [APPLY expression AS name] [FILTER expression] " +
	"[GROUPBY nargs property [property ...] [REDUCE function nargs [arg [arg ...]] [AS name]]] [SORTBY nargs property [ASC | DESC] [MAX num]] " +
	"[LIMIT offset num] [WITHCURSOR [COUNT count] [MAXIDLE milliseconds]] [TIMEOUT timeout] [PARAMS nargs name value [name value ...]]"

func (f *family) aggregatingCommands() []engine.Command {
	return []engine.Command{
		{Name: "ft.aggregate", Arity: -3, Flags: queries, Run: engine.Agreeing(f.aggregate), Since: "1.1.0",
			Syntax:  "index query [VERBATIM] [SCORER scorer] [ADDSCORES] [WITHCOUNT] " + pipelineSyntax + " [DIALECT dialect]",
			Summary: "Groups, sorts and transforms the documents that match a query."},
		{Name: "ft.hybrid", Arity: -7, Flags: queries, Run: engine.Agreeing(f.hybrid), Since: "8.4.0",
			Syntax: "index SEARCH query [SCORER scorer] [YIELD_SCORE_AS name] VSIM field vector [<KNN | RANGE> count option [option ...]] " +
				"[FILTER filter] [YIELD_SCORE_AS name] [COMBINE <RRF | LINEAR> count [option [option ...]]] [NOSORT] " + pipelineSyntax,
			Summary: "Ranks documents by a text query and a vector query together."},
		{Name: "ft.cursor", Arity: -2, Since: "1.1.0", Summary: "Pages through the result of an aggregation.", Subcommands: []engine.Command{
			{Name: "read", Arity: -4, Flags: engine.ReadOnly, Run: f.readCursor, Since: "1.1.0", Tips: "request_policy:special",
				Syntax: "index cursor [COUNT count]", Summary: "Returns the next rows of a cursor."},
			{Name: "del", Arity: 4, Flags: engine.ReadOnly, Run: f.deleteCursor, Since: "1.1.0", Tips: "request_policy:special",
				Syntax: "index cursor", Summary: "Closes a cursor."},
			{Name: "gc", Arity: 4, Flags: engine.ReadOnly, Run: f.expireCursors, Since: "1.1.0",
				Syntax: "index cursor", Summary: "Closes all cursors that have been idle for too long."},
		}},
	}
}

// An aggregation is a request with a pipeline.
type aggregation struct {
	request
	pipeline aggregate.Request
}

func (f *family) aggregate(c *engine.Call) error {
	return f.runAggregate(c, c.Args[1], c.Args[2:], nil)
}

// runAggregate is a runner.
func (f *family) runAggregate(c *engine.Call, name []byte, args [][]byte, profile *profile) error {
	a, p := new(aggregation), protocol.NewArgs(args[1:])
	if err := f.begin(&a.request, c, name); err != nil {
		return err
	}
	for a.profile = profile; p.More(); {
		a.clause(&p)
	}
	if p.Err() != nil {
		return p.Err()
	}
	if err := a.prepare(args[0]); err != nil {
		return err
	}
	if c.Answers() {
		plan, err := a.plan()
		if err != nil {
			return err
		}
		return a.answer(func(int) {}, func() (ranking, error) { return a.rank(plan.Inputs()) })
	}
	var out *aggregate.Result
	err := a.consistently(func() (err error) {
		out, err = a.run()
		return err
	})
	switch {
	case err != nil:
		return err
	case a.pipeline.Cursor != nil:
		return f.cursors.Reply(c, a.index, out, *a.pipeline.Cursor, a.cursorLimits())
	}
	out.Write(&c.Reply, math.MaxInt)
	return nil
}

// clause takes a clause of the pipeline or an option of the request.
func (a *aggregation) clause(p *protocol.Args) {
	if !a.pipeline.Clause(&p.Parser) {
		a.requireOption(p)
	}
}

// plan compiles the pipeline, and tells the request what that needs.
func (a *aggregation) plan() (*aggregate.Plan, error) {
	var yields []string
	a.Root.Walk(func(n *query.Node) {
		if n.Op == query.Vector && n.Vector.Yield != "" {
			yields = append(yields, n.Vector.Yield)
		}
	})
	plan, err := a.compile(&a.pipeline, yields)
	if err != nil {
		return nil, err
	}
	a.Order = nil
	for _, key := range plan.DelegateSort(func(in aggregate.Input) bool { return a.held(in) != nil }) {
		a.Order = append(a.Order, index.SortKey{Field: a.held(key.Input), Descending: key.Descending})
	}
	a.Limit, a.Unranked = plan.MostDocuments(index.Unlimited), a.Order == nil
	a.WithScores, a.WithTerms = plan.Needs(aggregate.Score), plan.Needs(aggregate.Terms)
	return plan, nil
}

func (a *aggregation) run() (*aggregate.Result, error) {
	plan, err := a.plan()
	if err != nil {
		return nil, err
	}
	if a.call.Gathers() {
		all, err := a.gather(0)
		if err != nil {
			return nil, err
		}
		return a.flow(plan, rankedRows{&all, plan.Inputs()}, all.Warnings)
	}
	room := a.family.rooms.Get().(*[]index.Hit)
	a.Room = *room
	result, err := a.find()
	if a.Room = nil; err != nil {
		return nil, err
	}
	defer func() {
		clear(result.Hits) // which would keep their segments
		*room = result.Hits[:0]
		a.family.rooms.Put(room)
	}()
	return a.flow(plan, a.rowsOf(result), result.Warnings)
}

func (a *aggregation) compile(pipeline *aggregate.Request, yields []string) (*aggregate.Plan, error) {
	texts := map[string]string{} // one copy of a parameter serves all its uses
	return aggregate.Compile(pipeline, aggregate.Schema{
		JSON: a.JSON, Yields: yields,
		Attribute: func(name string) (exists, sortable bool) {
			f := a.Field(name)
			return f != nil, f != nil && f.Sortable
		},
		Params: func(name string) (string, bool) {
			value, given := a.params[name]
			if given && texts[name] == "" {
				texts[name] = string(value)
			}
			return texts[name], given
		},
	})
}

// flow takes rows through a pipeline.
func (a *aggregation) flow(plan *aggregate.Plan, rows aggregate.Source, warnings []string) (*aggregate.Result, error) {
	c := a.call
	out, err := plan.Run(rows, aggregate.Options{
		Interrupted: a.overdue, Partial: a.Partial, Affords: c.Affords, MaxRows: c.Config().Search.MaxAggregateResults,
		Rand: c.Rand(), Profile: a.profile != nil, Warnings: warnings,
	})
	if err == nil && a.profile != nil {
		a.profile.stages = out.Stages
	}
	return out, err
}
