package search

import (
	"bytes"
	"math"
	"strings"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/number"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/search/aggregate"
	"github.com/sorrel-db/sorrel/internal/search/protocol"
	"github.com/sorrel-db/sorrel/internal/search/query"
	"github.com/sorrel-db/sorrel/internal/search/schema"
)

const (
	maxWindow      = 1 << 20
	maxCountedArgs = 16
	defaultK       = 10
)

// parse reads the arguments of FT.HYBRID after the index, and returns the query of each side.
func (h *hybrid) parse(args [][]byte) (roots [2]*query.Node, err error) {
	p := protocol.NewArgs(args)
	h.parseText(&p)
	h.parseVector(&p)
	if p.Word("COMBINE") {
		h.parseFusion(&p)
	}
	for p.More() {
		// The rows are in the order of their scores anyway, which NOSORT only does not ask for.
		if !p.Word("NOSORT") && !takeAlias(&p, &h.alias) {
			h.clause(&p)
		}
	}
	if p.Err() != nil {
		return roots, p.Err()
	}
	if h.pipeline.LimitByDefault(); !h.pipeline.Loads() && h.alias != "" {
		h.pipeline.Show(aggregate.KeyProperty)
	} else if !h.pipeline.Loads() {
		h.pipeline.Show(aggregate.KeyProperty, aggregate.ScoreProperty)
	}
	if roots[textSide], err = h.plainQuery(h.text); err == nil {
		roots[vectorSide], err = h.vectorQuery()
	}
	return roots, err
}

func takeAlias(p *protocol.Args, alias *string) bool {
	if !p.Word("YIELD_SCORE_AS") {
		return false
	}
	*alias = string(p.Value("YIELD_SCORE_AS"))
	return true
}

func (h *hybrid) parseText(p *protocol.Args) {
	p.Require(p.Word("SEARCH"), resp.Error("SEARCH argument is required"))
	for h.text = p.Value("SEARCH"); p.More() && !p.Word("VSIM"); {
		if !takeAlias(p, &h.aliases[textSide]) && !h.option(p) {
			p.Fail(protocol.Errorf("Unknown argument `%s` in SEARCH", engine.Excerpt(p.Bytes())))
		}
	}
}

func (h *hybrid) parseVector(p *protocol.Args) {
	p.Require(p.More(), resp.Error("VSIM argument is required"))
	name := bytes.TrimPrefix(p.Bytes(), []byte("@"))
	h.nearest, h.vector = query.New(query.Vector), p.Value("VSIM")
	v := &query.VectorClause{K: defaultK, Yield: "distance"}
	if h.nearest.Vector, h.nearest.Field = v, h.fieldOf(name, schema.Vector); h.nearest.Field == nil {
		p.Fail(protocol.Errorf("Expected a VECTOR field `%s`", engine.Excerpt(name)))
	}
	if p.Word("KNN") {
		h.parseMethod(p, "KNN", "K")
	} else if v.Ranged = p.Word("RANGE"); v.Ranged {
		h.parseMethod(p, "RANGE", "RADIUS")
	}
	for {
		switch {
		case takeAlias(p, &h.aliases[vectorSide]):
		case h.filter == nil && p.Word("FILTER"):
			h.parseFilter(p)
		case h.filter == nil || !h.policy(p):
			return
		}
	}
}

// counted reads a count and that many arguments with take, which reports whether it knows the next.
func counted(p *protocol.Args, clause string, take func(*protocol.Args) bool) {
	list := protocol.NewArgs(p.List(clause, maxCountedArgs))
	for list.More() {
		if !take(&list) {
			list.Fail(protocol.Errorf("Unknown argument `%s` in %s", engine.Excerpt(list.Bytes()), clause))
		}
	}
	if list.Err() != nil {
		p.Fail(list.Err())
	}
}

func (h *hybrid) parseMethod(p *protocol.Args, method, required string) {
	v, given := h.nearest.Vector, false
	counted(p, method, func(list *protocol.Args) bool {
		switch {
		case takeAlias(list, &h.aliases[vectorSide]):
		case !list.Word(required):
			// The vector index checks the other options.
			v.Options = append(v.Options, query.Option{Name: string(list.Bytes()), Value: string(list.Value(method))})
		case v.Ranged:
			v.Radius, given = list.Real(required, 0, math.MaxFloat64), true
		default:
			v.K, given = int(list.Integer(required, 1, math.MaxInt32)), true
		}
		return true
	})
	p.Require(given, protocol.Errorf("Missing required argument %s", required))
}

// parseFilter reads a query, or a count, a query and its policy.
func (h *hybrid) parseFilter(p *protocol.Args) {
	look := *p
	if _, isCount := number.ParseInt(look.Bytes()); !isCount {
		h.filter = p.Value("FILTER")
		return
	}
	counted(p, "FILTER", func(list *protocol.Args) bool {
		if h.filter == nil {
			h.filter = list.Bytes()
			return true
		}
		return h.policy(list)
	})
}

func (h *hybrid) policy(p *protocol.Args) bool {
	var o query.Option
	switch {
	case p.Word("POLICY"):
		if o = (query.Option{Name: "HYBRID_POLICY", Value: string(p.Value("POLICY"))}); strings.EqualFold(o.Value, "ADHOC") {
			o.Value = "ADHOC_BF"
		}
	case p.Word("BATCH_SIZE"):
		o = query.Option{Name: "BATCH_SIZE", Value: string(p.Value("BATCH_SIZE"))}
	default:
		return false
	}
	h.nearest.Vector.Options = append(h.nearest.Vector.Options, o)
	return true
}

func (h *hybrid) parseFusion(p *protocol.Args) {
	h.linear = p.Word("LINEAR")
	p.Require(h.linear || p.Word("RRF"), resp.Error("COMBINE needs RRF or LINEAR"))
	look := *p
	if _, isCount := number.ParseInt(look.Bytes()); !isCount {
		return
	}
	counted(p, "COMBINE", func(list *protocol.Args) bool {
		switch {
		case list.Word("WINDOW"):
			h.window = int(list.Integer("WINDOW", 1, maxWindow))
		case !h.linear && list.Word("CONSTANT"):
			h.constant = list.Real("CONSTANT", 0, math.MaxFloat64)
		case h.linear && list.Word("ALPHA"):
			h.weights[textSide] = list.Real("ALPHA", -math.MaxFloat64, math.MaxFloat64)
		case h.linear && list.Word("BETA"):
			h.weights[vectorSide] = list.Real("BETA", -math.MaxFloat64, math.MaxFloat64)
		default:
			return takeAlias(list, &h.alias)
		}
		return true
	})
}

func (h *hybrid) plainQuery(source []byte) (*query.Node, error) {
	err := h.prepare(source)
	h.Root.Walk(func(n *query.Node) {
		if n.Op == query.Vector && err == nil {
			err = resp.Error("Vector expressions are not allowed in FT.HYBRID SEARCH or FILTER")
		}
	})
	return h.Root, err
}

func (h *hybrid) vectorQuery() (*query.Node, error) {
	v, given := h.nearest.Vector, false
	name, isParam := bytes.CutPrefix(h.vector, []byte("$"))
	if !isParam {
		return nil, resp.Error("Invalid vector argument, expected a parameter name starting with $")
	}
	if v.Blob, given = h.params[string(name)]; !given {
		return nil, protocol.Errorf("No such parameter `%s`", engine.Excerpt(name))
	}
	// Neighbours beyond the window would go unused.
	v.Param, v.K = string(name), min(v.K, h.window)
	if h.filter == nil {
		return h.nearest, nil
	}
	filter, err := h.plainQuery(h.filter)
	if filter == nil {
		filter = query.New(query.Or)
	}
	return query.Filtered(h.nearest, filter), err
}
