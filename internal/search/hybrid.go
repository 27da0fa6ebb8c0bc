package search

import (
	"cmp"
	"slices"
	"time"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/search/aggregate"
	"github.com/sorrel-db/sorrel/internal/search/expr"
	"github.com/sorrel-db/sorrel/internal/search/index"
	"github.com/sorrel-db/sorrel/internal/search/protocol"
	"github.com/sorrel-db/sorrel/internal/search/query"
)

// The two queries of FT.HYBRID.
const (
	textSide = iota
	vectorSide
)

var sideNames = [...]string{textSide: "SEARCH", vectorSide: "VSIM"}

// A hybrid is one FT.HYBRID.
type hybrid struct {
	aggregation
	fusion
	// text and filter are the sources of the text query and of the vector query's filter.
	text, filter []byte
	roots        [2]*query.Node
	nearest      *query.Node
	vector       []byte // the parameter that has it, with its "$"
	// aliases name the score of each side, and alias the fused one. They may be empty.
	aliases [2]string
	alias   string
}

// A fusion makes one score of a document's places in two rankings.
type fusion struct {
	window   int
	linear   bool
	constant float64
	weights  [2]float64
}

func (f *fusion) share(side, rank int, score float64) float64 {
	if f.linear {
		return f.weights[side] * score
	}
	return 1 / (f.constant + float64(rank+1))
}

func (f *family) hybrid(c *engine.Call) error { return f.runHybrid(c, c.Args[1], c.Args[2:], nil) }

// runHybrid is a runner.
func (f *family) runHybrid(c *engine.Call, name []byte, args [][]byte, profile *profile) error {
	h := &hybrid{fusion: fusion{window: 20, constant: 60, weights: [2]float64{0.3, 0.7}}}
	if err := f.begin(&h.request, c, name); err != nil {
		return err
	}
	h.profile, h.dialect = profile, max(h.dialect, 2)
	var err error
	switch h.roots, err = h.parse(args); {
	case err != nil:
		return err
	case c.Answers():
		plan, err := h.plan()
		if err != nil {
			return err
		}
		return h.answer(h.aim, func() (ranking, error) { return h.rank(plan.Inputs()) })
	case h.pipeline.Cursor != nil:
		return h.openCursors()
	}
	var out *aggregate.Result
	if err := h.consistently(func() (err error) {
		out, err = h.run()
		return err
	}); err != nil {
		return err
	}
	reply := beginRecord(&c.Reply)
	reply.count("total_results", int64(out.Total))
	for reply.key("results").Array(out.Len()); out.Len() > 0; {
		out.WriteRow(&c.Reply)
	}
	protocol.WriteWarnings(reply.key("warnings"), out.Warnings)
	reply.number("execution_time", milliseconds(time.Since(h.started)))
	reply.end()
	return nil
}

// aim makes the request that of one side.
func (h *hybrid) aim(side int) {
	if h.Root, h.Limit, h.Order = h.roots[side], h.window, nil; side == vectorSide {
		h.Order = []index.SortKey{{Yield: h.nearest.Vector.Yield}}
	}
}

// best returns the first documents of one side. The score of a vector is its similarity.
func (h *hybrid) best(side int, plan *aggregate.Plan) (found ranking, err error) {
	if h.aim(side); h.call.Gathers() {
		found, err = h.gather(side)
	} else {
		found, err = h.rank(plan.Inputs())
	}
	for i := 0; side == vectorSide && i < len(found.Rows); i++ {
		r := &found.Rows[i]
		distance := r.SortValues[0].Number
		if r.Score = 1 - distance/2; h.nearest.Field.Vector.Metric == "L2" {
			r.Score = 1 / (1 + distance)
		}
	}
	return found, err
}

// fuse returns the documents of either side, by their fused scores.
func (h *hybrid) fuse(plan *aggregate.Plan) (all ranking, _ error) {
	places := map[string]int{}
	for side := range h.roots {
		found, err := h.best(side, plan)
		if err != nil {
			return all, err
		}
		for _, warning := range found.Warnings {
			all.Warnings = append(all.Warnings, warning+" ("+sideNames[side]+")")
		}
		for rank, r := range found.Rows {
			place, known := places[string(r.Key)]
			if !known {
				place, places[string(r.Key)] = len(all.Rows), len(all.Rows)
				all.Rows = append(all.Rows, r)
				all.Rows[place].Score = 0
				yield(plan, &r, h.nearest.Vector.Yield, expr.Value{}) // an alias of that name means something else
			}
			all.Rows[place].Score += h.share(side, rank, r.Score)
			yield(plan, &all.Rows[place], h.aliases[side], expr.Number(r.Score))
		}
	}
	for i := range all.Rows {
		if r := &all.Rows[i]; !slices.Contains(h.aliases[:], h.alias) {
			yield(plan, r, h.alias, expr.Number(r.Score))
		}
	}
	if p := h.profile; p != nil && len(p.plans) >= len(h.roots) {
		both := slices.Clone(p.plans[len(p.plans)-len(h.roots):])
		p.plans = append(p.plans, index.Step{Type: "HYBRID", Children: both})
	}
	slices.SortStableFunc(all.Rows, func(a, b row) int { return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(a.Place, b.Place)) })
	all.Total = len(all.Rows)
	return all, nil
}

// yield gives a row a computed value, if the plan reads that.
func yield(plan *aggregate.Plan, r *row, name string, value expr.Value) {
	for i, in := range plan.Inputs() {
		if in.Origin == aggregate.Yielded && in.Name == name {
			r.Inputs[i] = value
		}
	}
}

// plan compiles the pipeline or, for cursors, one that shows keys and scores.
func (h *hybrid) plan() (*aggregate.Plan, error) {
	if h.pipeline.Cursor != nil {
		var keysAndScores aggregate.Request
		keysAndScores.Show(aggregate.KeyProperty, aggregate.ScoreProperty)
		return h.compile(&keysAndScores, nil)
	}
	yields := slices.DeleteFunc([]string{h.aliases[textSide], h.aliases[vectorSide], h.alias}, func(name string) bool { return name == "" })
	plan, err := h.compile(&h.pipeline, yields)
	h.WithTerms = err == nil && plan.Needs(aggregate.Terms)
	return plan, err
}

func (h *hybrid) run() (*aggregate.Result, error) {
	plan, err := h.plan()
	if err != nil {
		return nil, err
	}
	all, err := h.fuse(plan)
	if err != nil {
		return nil, err
	}
	return h.flow(plan, rankedRows{&all, plan.Inputs()}, all.Warnings)
}

// openCursors replies with a cursor on the keys and scores of each side.
func (h *hybrid) openCursors() error {
	var results [2]*aggregate.Result
	for side := range h.roots {
		plan, err := h.plan()
		if err != nil {
			return err
		}
		found, err := h.best(side, plan)
		if err == nil {
			results[side], err = h.flow(plan, rankedRows{&found, plan.Inputs()}, found.Warnings)
		}
		if err != nil {
			return err
		}
	}
	c, cursors := h.call, &h.family.cursors
	reply, previous := beginRecord(&c.Reply), int64(0)
	for side, result := range results {
		id, err := cursors.Open(c, h.index, result, *h.pipeline.Cursor, h.cursorLimits())
		if err != nil {
			_ = cursors.Delete(c, h.index, previous) // there is none if the first has failed
			return err
		}
		reply.count(sideNames[side], id)
		previous = id
	}
	reply.end()
	return nil
}
