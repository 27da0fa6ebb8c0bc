package search

import (
	"math"
	"time"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/search/aggregate"
	"github.com/sorrel-db/sorrel/internal/search/index"
	"github.com/sorrel-db/sorrel/internal/search/query"
	"github.com/sorrel-db/sorrel/internal/search/schema"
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
	a, p := new(aggregation), schema.NewArgs(args[1:])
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
func (a *aggregation) clause(p *schema.Args) {
	switch {
	case a.pipeline.Clause(&p.Parser), a.option(p):
	case p.Word("FORMAT"):
		p.Require(p.Word("STRING"), errFormat)
	default:
		p.Fail(schema.Errorf("Unknown argument `%s` at position %d for <main>", engine.Excerpt(p.Bytes()), p.Index()))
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

func (r *request) overdue() error {
	if !r.Deadline.IsZero() && time.Until(r.Deadline) < 0 {
		return index.ErrTimeout
	}
	return nil
}

func (r *request) cursorLimits() aggregate.CursorLimits {
	cfg := &r.call.Config().Search
	return aggregate.CursorLimits{PerIndex: cfg.CursorLimit, IdleMs: cfg.CursorMaxIdleMs}
}

// cursorNamed reads the index and the number of a cursor.
func (f *family) cursorNamed(c *engine.Call, p *engine.Parser) (*searchIndex, int64) {
	var r request
	if err := f.begin(&r, c, p.Bytes()); err != nil {
		p.Fail(err)
		return nil, 0
	}
	return r.index, p.IntOr(0, math.MaxInt64, resp.Error("Bad cursor ID"))
}

func (f *family) readCursor(c *engine.Call) error {
	p, count := c.Parse(2), 0
	owner, id := f.cursorNamed(c, &p)
	if p.Option("COUNT") {
		count = int(p.IntOr(0, math.MaxInt32, resp.Error("Bad value for COUNT")))
	}
	if err := p.End(); err != nil {
		return err
	}
	return f.cursors.Read(c, owner, id, count)
}

func (f *family) deleteCursor(c *engine.Call) error {
	p := c.Parse(2)
	owner, id := f.cursorNamed(c, &p)
	if p.Err() != nil {
		return p.Err()
	}
	c.Reply.OK()
	return f.cursors.Delete(c, owner, id)
}

func (f *family) expireCursors(c *engine.Call) error {
	c.Reply.Count(f.closeStaleCursors())
	return nil
}

// closeStaleCursors closes those that are idle or have lost their index, and returns their number.
func (f *family) closeStaleCursors() int {
	return f.cursors.Expire(f.engine, func(x *searchIndex) bool {
		_, found := f.catalog.Load().databaseOf(x)
		return !found
	})
}
