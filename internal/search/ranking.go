package search

import (
	"cmp"
	"slices"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/search/aggregate"
	"github.com/sorrel-db/sorrel/internal/search/expr"
	"github.com/sorrel-db/sorrel/internal/search/index"
	"github.com/sorrel-db/sorrel/internal/search/query"
)

// A ranking is the first documents that match a query, with all that the command needs of them. It
// needs no index or key any more, so those of several shards can be merged.
type ranking struct {
	Total    int
	Rows     []row
	Warnings []string
	// Best is the greatest score, if a shard has left it to the merge to divide by that.
	Best float64
	// Plans has what each shard has done, for a profile.
	Plans []index.Step
}

type row struct {
	Key, Payload []byte
	Score        float64
	Explanation  *index.Explanation
	// Distance is that of a KNN query, and Place the hit's.
	Distance float64
	Place    int
	// SortValues has one for each key of the order, if they are needed.
	SortValues []index.SortValue
	// Fields are for FT.SEARCH, and Inputs those of a pipeline, in its plan's order.
	Fields []rowField
	Inputs expr.Row
}

type rowField struct{ Name, Value []byte }

// knn returns the clause of a KNN query, and otherwise nil.
func (r *request) knn() *query.VectorClause {
	if r.Root != nil && r.Root.Op == query.Vector && !r.Root.Vector.Ranged {
		return r.Root.Vector
	}
	return nil
}

func (r *request) rowOf(result *index.Result, h *index.Hit) row {
	made := row{Key: h.Key(), Score: h.Score, Place: h.Place()}
	if v := r.knn(); v != nil {
		made.Distance = result.SortValue(h, &index.SortKey{Yield: v.Yield}).Number
	}
	return made
}

func sortValuesOf(result *index.Result, h *index.Hit, keys []index.SortKey) (values []index.SortValue) {
	for i := range keys {
		values = append(values, result.SortValue(h, &keys[i]))
	}
	return values
}

// rank runs the query, and reads a pipeline's inputs of every hit.
func (r *request) rank(inputs []aggregate.Input) (ranking, error) {
	const rowBytes = 64
	result, err := r.find()
	if err != nil {
		return ranking{}, err
	}
	found, size := ranking{Total: result.Total, Warnings: result.Warnings, Best: result.Best}, 0
	inputs = slices.Clone(inputs)
	for i := range inputs {
		inputs[i].Slot = i
	}
	load, err := r.rowsOf(result).Loader(inputs)
	for i := 0; i < len(result.Hits) && err == nil; i++ {
		next, present := r.rowOf(result, &result.Hits[i]), false
		next.SortValues, next.Inputs = sortValuesOf(result, &result.Hits[i], r.Order), make(expr.Row, len(inputs))
		if present, err = load(i, next.Inputs); present {
			found.Rows = append(found.Rows, next)
		} else {
			found.Total--
		}
		if size += rowBytes + len(next.Key) + expr.Bytes(next.Inputs); size > engine.MaxPartBytes {
			return found, engine.ErrHugePart
		}
		if err != nil {
			break
		}
		if ends, err := r.endsAt(i, &found.Warnings); ends {
			return found, err
		}
	}
	return found, err
}

// merge returns the first rows of all shards in the request's order. Equal ones keep the order of their shards.
func (r *request) merge(parts []ranking) (all ranking) {
	for _, part := range parts {
		all.Total, all.Best = all.Total+part.Total, max(all.Best, part.Best)
		all.Rows, all.Warnings, all.Plans = append(all.Rows, part.Rows...), append(all.Warnings, part.Warnings...), append(all.Plans, part.Plans...)
	}
	all.Warnings = slices.Compact(slices.Sorted(slices.Values(all.Warnings)))
	if v := r.knn(); v != nil {
		slices.SortStableFunc(all.Rows, func(a, b row) int { return cmp.Compare(a.Distance, b.Distance) })
		all.Total, all.Rows, all.Best = min(all.Total, v.K), all.Rows[:min(len(all.Rows), v.K)], 0
		for i := range all.Rows {
			all.Best = max(all.Best, all.Rows[i].Score)
		}
	}
	switch {
	case len(r.Order) > 0:
		slices.SortStableFunc(all.Rows, func(a, b row) int { return compareSortValues(r.Order, a.SortValues, b.SortValues) })
	case !r.Unranked:
		slices.SortStableFunc(all.Rows, func(a, b row) int { return cmp.Compare(b.Score, a.Score) })
	}
	all.Rows = all.Rows[:min(len(all.Rows), r.Limit)]
	for i := 0; r.Scorer == index.BM25Normalized && all.Best > 0 && i < len(all.Rows); i++ {
		all.Rows[i].Score /= all.Best
	}
	return all
}

// rankedRows gives a ranking that has a plan's inputs to the pipeline.
type rankedRows struct {
	*ranking
	inputs []aggregate.Input
}

func (rs rankedRows) Len() int   { return len(rs.Rows) }
func (rs rankedRows) Total() int { return rs.ranking.Total }

func (rs rankedRows) Loader(inputs []aggregate.Input) (aggregate.Loader, error) {
	places := make([]int, len(inputs))
	for i, in := range inputs {
		places[i] = slices.Index(rs.inputs, in)
	}
	return func(document int, values []expr.Value) (bool, error) {
		from := &rs.Rows[document]
		for i, in := range inputs {
			if values[in.Slot] = from.Inputs[places[i]]; in.Origin == aggregate.Score {
				values[in.Slot] = expr.Number(from.Score)
			}
		}
		return true, nil
	}, nil
}
