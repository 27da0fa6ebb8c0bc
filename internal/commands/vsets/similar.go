package vsets

import (
	"math"
	"sort"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/types/vset"
	"github.com/sorrel-db/sorrel/internal/types/vset/filter"
	"github.com/sorrel-db/sorrel/internal/vector"
)

const (
	defaultCount, defaultSearchEffort = 10, 100
	// budgetPerMatch is how many nodes a filtered search follows for each match that is asked for.
	budgetPerMatch = 100

	errEpsilon = resp.Error("ERR invalid EPSILON")
)

// search is what VSIM asks for, apart from what is in the workspace's query.
type search struct {
	scores, attributes bool
	epsilon            float64
	filter             *filter.Filter
}

func vsim(c *engine.Call, w *workspace) error {
	k, err := c.Read(1, vset.Type)
	if err != nil || !k.Exists() {
		c.Reply.Array(0)
		return err
	}
	s, p := vset.Read(&k.Record), c.Parse(2)
	w.parseTarget(&p, s)
	opts := parseSearch(&p, &w.query)
	if err := p.Err(); err != nil {
		return err
	}
	w.quantise(s)
	w.query.Row, w.query.Stop = w.row, c.Session().Killed
	if f := opts.filter; f != nil {
		w.query.Accept = func(id vector.ID) bool { return f.Match(s.Attributes(id)) }
	}
	k.ReadLong(func() {
		matches := s.Search(&w.scratch, &w.query)
		near := sort.Search(len(matches), func(i int) bool { return matches[i].Distance/2 > opts.epsilon })
		opts.reply(&c.Reply, s, matches[:near])
	})
	return nil
}

// parseTarget takes the vector to compare with into values, in the set's own dimension.
func (w *workspace) parseTarget(p *engine.Parser, s vset.Set) {
	if p.Word("ELE") {
		id, found := s.Find(p.Bytes())
		p.Require(found, resp.Error("ERR element not found in set"))
		row, norm := s.Vector(id)
		w.values = s.Space().Restore(w.values, row, norm)
		return
	}
	w.parseVector(p)
	switch shape, given := s.Shape(), len(w.values); {
	case p.Err() != nil:
	case given == shape.InputDim:
		w.project(s)
	case given == shape.Dim:
	case shape.InputDim > 0:
		p.Fail(wrongInputDim(given, shape))
	default:
		p.Fail(wrongDim(given, shape))
	}
}

func parseSearch(p *engine.Parser, q *vector.Query) search {
	opts, budget := search{epsilon: math.Inf(1)}, 0
	q.Count, q.Effort = defaultCount, defaultSearchEffort
	for p.More() {
		switch {
		case p.Word("WITHSCORES"):
			opts.scores = true
		case p.Word("WITHATTRIBS"):
			opts.attributes = true
		case p.Word("TRUTH"):
			q.Exact = true
		case p.Word("NOTHREAD"):
		case p.Option("COUNT"):
			q.Count = int(min(p.IntOr(1, math.MaxInt64, resp.Error("ERR invalid COUNT")), vector.MaxLen))
		case p.Option("EF"):
			q.Effort = int(p.IntOr(1, maxEffort, errEffort))
		case p.Option("EPSILON"):
			opts.epsilon = p.FloatOr(errEpsilon)
			p.Require(opts.epsilon > 0, errEpsilon)
		case p.Option("FILTER-EF"):
			budget = int(p.IntOr(1, math.MaxInt64, resp.Error("ERR invalid FILTER-EF")))
		case p.Option("FILTER"):
			var err error
			opts.filter, err = filter.Compile(p.Bytes())
			p.Require(err == nil, err)
		default:
			p.Fail(resp.Error("ERR syntax error in VSIM command"))
		}
	}
	if opts.filter != nil {
		if q.Budget = budget; budget == 0 {
			q.Budget = q.Count * budgetPerMatch
		}
	}
	return opts
}

// similarity runs from 1 for the same direction to 0 for the opposite one.
func similarity(distance float64) float64 { return 1 - min(max(distance, 0), 2)/2 }

func (opts *search) reply(r *resp.Writer, s vset.Set, matches []vector.Match) {
	both := opts.scores && opts.attributes
	switch {
	case both && !r.RESP3:
		r.Array(3 * len(matches))
	case opts.scores || opts.attributes:
		r.Map(len(matches))
	default:
		r.Array(len(matches))
	}
	for _, m := range matches {
		if r.Bulk(s.Name(m.ID)); both && r.RESP3 {
			r.Array(2)
		}
		if opts.scores {
			r.Double(similarity(m.Distance))
		}
		if opts.attributes {
			replyOptional(r, s.Attributes(m.ID))
		}
	}
}

func replyOptional(r *resp.Writer, text []byte) {
	if text == nil {
		r.Null()
	} else {
		r.Bulk(text)
	}
}
