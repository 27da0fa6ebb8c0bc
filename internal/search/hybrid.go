package search

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/search/aggregate"
	"github.com/sorrel-db/sorrel/internal/search/index"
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
	roots, err := h.parse(args)
	if err != nil {
		return err
	}
	if h.pipeline.Cursor != nil {
		return h.openCursors(roots)
	}
	var out *aggregate.Result
	if err := h.consistently(func() (err error) {
		out, err = h.run(roots)
		return err
	}); err != nil {
		return err
	}
	reply := beginRecord(&c.Reply)
	reply.count("total_results", int64(out.Total))
	for reply.key("results").Array(out.Len()); out.Len() > 0; {
		out.WriteRow(&c.Reply)
	}
	out.WriteWarnings(reply.key("warnings"))
	reply.number("execution_time", milliseconds(time.Since(h.started)))
	reply.end()
	return nil
}

// rank returns the best documents of one side. The score of a vector is its similarity.
func (h *hybrid) rank(side int, root *query.Node) (*index.Result, error) {
	if h.Root, h.Limit, h.Order = root, h.window, nil; side == vectorSide {
		h.Order = []index.SortKey{{Yield: h.nearest.Vector.Yield}}
	}
	result, err := h.find()
	if err != nil {
		return nil, err
	}
	for i := 0; side == vectorSide && i < len(result.Hits); i++ {
		hit := &result.Hits[i]
		distance := result.SortValue(hit, &h.Order[0]).Number
		if hit.Score = 1 - distance/2; h.nearest.Field.Vector.Metric == "L2" {
			hit.Score = 1 / (1 + distance)
		}
	}
	return result, nil
}

// A candidate is a document of either ranking.
type candidate struct {
	index.Hit
	from   *index.Result
	scores [2]float64 // NaN on a side that lacks it
}

func (h *hybrid) fuse(roots [2]*query.Node) (all []candidate, warnings []string, _ error) {
	places := map[string]int{}
	for side, root := range roots {
		result, err := h.rank(side, root)
		if err != nil {
			return nil, nil, err
		}
		for _, warning := range result.Warnings {
			warnings = append(warnings, warning+" ("+sideNames[side]+")")
		}
		for rank, hit := range result.Hits {
			place, known := places[string(hit.Key())]
			if !known {
				place, places[string(hit.Key())] = len(all), len(all)
				all = append(all, candidate{hit, result, [2]float64{math.NaN(), math.NaN()}})
				all[place].Score = 0
			}
			all[place].scores[side] = hit.Score
			all[place].Score += h.share(side, rank, hit.Score)
		}
	}
	if p := h.profile; p != nil {
		both := slices.Clone(p.plans[len(p.plans)-len(roots):])
		p.plans = append(p.plans, index.Step{Type: "HYBRID", Children: both})
	}
	slices.SortStableFunc(all, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(a.Place(), b.Place()))
	})
	return all, warnings, nil
}

func (h *hybrid) run(roots [2]*query.Node) (*aggregate.Result, error) {
	yields := slices.DeleteFunc([]string{h.aliases[textSide], h.aliases[vectorSide], h.alias}, func(name string) bool { return name == "" })
	plan, err := h.compile(&h.pipeline, yields)
	if err != nil {
		return nil, err
	}
	h.WithTerms = plan.Needs(aggregate.Terms)
	all, warnings, err := h.fuse(roots)
	if err != nil {
		return nil, err
	}
	rows := &hitRows{request: &h.request, total: len(all), resultOf: func(i int) *index.Result { return all[i].from }}
	rows.yield = func(name string) func(int) float64 {
		if side := slices.Index(h.aliases[:], name); side >= 0 {
			return func(i int) float64 { return all[i].scores[side] }
		}
		return func(i int) float64 { return all[i].Score }
	}
	for _, c := range all {
		rows.hits = append(rows.hits, c.Hit)
	}
	return h.flow(plan, rows, warnings)
}

// openCursors replies with a cursor on the keys and scores of each side.
func (h *hybrid) openCursors(roots [2]*query.Node) error {
	var keysAndScores aggregate.Request
	keysAndScores.Show(aggregate.KeyProperty, aggregate.ScoreProperty)
	var results [2]*aggregate.Result
	for side, root := range roots {
		found, err := h.rank(side, root)
		if err != nil {
			return err
		}
		plan, err := h.compile(&keysAndScores, nil)
		if err == nil {
			results[side], err = h.flow(plan, h.rowsOf(found), found.Warnings)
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
