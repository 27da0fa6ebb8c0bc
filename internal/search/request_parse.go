package search

import (
	"bytes"
	"math"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/number"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/search/index"
	"github.com/sorrel-db/sorrel/internal/search/protocol"
	"github.com/sorrel-db/sorrel/internal/search/query"
	"github.com/sorrel-db/sorrel/internal/search/schema"
	"github.com/sorrel-db/sorrel/internal/search/text"
)

// option takes the next arguments if they are an option that all queries have.
func (r *request) option(p *protocol.Args) bool {
	switch {
	case p.Word("DIALECT"):
		p.Require(p.More(), resp.Error("Need an argument for DIALECT"))
		r.dialect = int(p.IntOr(1, 4, resp.Error("DIALECT requires a non negative integer >=1 and <= 4")))
	case p.Word("PARAMS"):
		r.readParams(p)
	case p.Word("TIMEOUT"):
		p.Require(p.More(), resp.Error("Need argument for TIMEOUT"))
		r.timeoutMs = p.IntOr(0, math.MaxInt64, resp.Error("TIMEOUT requires a non negative integer"))
	case p.Word("VERBATIM"):
		r.verbatim = true
	case p.Word("NOSTOPWORDS"):
		r.noStopWords = true
	case p.Word("INORDER"):
		r.inOrder = true
	case p.Word("SLOP"):
		r.slop = int(p.Integer("SLOP", -1, math.MaxInt32))
	case p.Word("LANGUAGE"):
		var known bool
		r.language, known = text.ParseLanguage(string(p.Value("LANGUAGE")))
		p.Require(known, resp.Error("No such language"))
	case p.Word("SCORER"):
		name, known := p.Value("SCORER"), false
		if r.Scorer, known = index.ParseScorer(string(bytes.ToUpper(name))); !known {
			p.Fail(protocol.Errorf("No such scorer %s", engine.Excerpt(name)))
		}
	case p.Word("BM25STD_TANH_FACTOR"):
		r.TanhFactor = float64(p.Integer("BM25STD_TANH_FACTOR", 1, 10000))
	case p.Word("PAYLOAD"):
		r.Payload = p.Value("PAYLOAD")
	case p.Word("EXPANDER"):
		p.Require(p.Word("DEFAULT") || p.Word("SBSTEM") || p.Word("SYNONYM") || p.Word("PHONETIC"), resp.Error("No such expander"))
	case p.Word("INFIELDS"):
		r.readInFields(p.List("INFIELDS", schema.MaxFields))
	case p.Word("INKEYS"):
		keys := query.New(query.Keys)
		keys.Keys = p.List("INKEYS", math.MaxInt32)
		r.addFilter(p, keys)
	case p.Word("WITHCOUNT"), p.Word("WITHOUTCOUNT"): // the count costs too little to leave out
	default:
		return false
	}
	return true
}

// requireOption takes an option of a command that replies with rows, or fails.
func (r *request) requireOption(p *protocol.Args) {
	if p.Word("FORMAT") {
		p.Require(p.Word("STRING"), resp.Error("FORMAT can only be STRING"))
	} else if !r.option(p) {
		p.Fail(protocol.Errorf("Unknown argument `%s` at position %d for <main>", engine.Excerpt(p.Bytes()), p.Index()))
	}
}

func (r *request) readParams(p *protocol.Args) {
	pairs := p.List("PARAMS", math.MaxInt32)
	p.Require(r.params == nil, resp.Error("Multiple PARAMS are not allowed. Parameters can be defined only once"))
	p.Require(len(pairs) > 0 && len(pairs)%2 == 0, resp.Error("Parameters must be specified in PARAM VALUE pairs"))
	r.params = make(map[string][]byte, len(pairs)/2)
	for i := 0; i+1 < len(pairs); i += 2 {
		if _, given := r.params[string(pairs[i])]; given {
			p.Fail(protocol.Errorf("Duplicate parameter `%s`", engine.Excerpt(pairs[i])))
		}
		r.params[string(pairs[i])] = pairs[i+1]
	}
}

func (r *request) readInFields(names [][]byte) {
	if len(names) > 0 {
		r.inFields = schema.Mask{}
	}
	for _, name := range names {
		if f := r.Field(string(name)); f != nil {
			r.inFields = r.inFields.Or(f.Mask)
		}
	}
}

// filterOption takes the next arguments if they are FT.SEARCH's FILTER or GEOFILTER.
func (r *request) filterOption(p *protocol.Args) bool {
	var n *query.Node
	switch {
	case p.Word("FILTER"):
		p.Require(p.Left() >= 3, resp.Error("FILTER requires 3 arguments"))
		n = query.New(query.Range)
		n.Field = r.fieldOf(p.Bytes(), schema.Numeric)
		n.Low, n.LowOpen = readBound(p, "lower")
		n.High, n.HighOpen = readBound(p, "upper")
	case p.Word("GEOFILTER"):
		p.Require(p.Left() >= 5, resp.Error("GEOFILTER requires 5 arguments"))
		n = query.New(query.Radius)
		n.Field = r.fieldOf(p.Bytes(), schema.Geo)
		value := func(name string) float64 { return p.Real(name, -math.MaxFloat64, math.MaxFloat64) }
		var err error
		if n.Circle, err = query.NewCircle(value("<lon>"), value("<lat>"), value("<radius>"), string(p.Bytes())); err != nil {
			p.Fail(err)
		}
	default:
		return false
	}
	r.addFilter(p, n)
	return true
}

// addFilter bounds their number, as each makes the query's tree deeper.
func (r *request) addFilter(p *protocol.Args, n *query.Node) {
	p.Require(len(r.filters) < query.MaxDepth, resp.Error("Too many filters"))
	r.filters = append(r.filters, n)
}

func (r *request) fieldOf(name []byte, kind schema.Kind) *schema.Field {
	if f := r.Field(string(name)); f != nil && f.Kind == kind {
		return f
	}
	return nil
}

func readBound(p *protocol.Args, which string) (value float64, open bool) {
	spelling, open := bytes.CutPrefix(p.Bytes(), []byte("("))
	value, ok := number.ParseFloat(spelling)
	if !ok {
		p.Fail(protocol.Errorf("Bad %s range: %s", which, engine.Excerpt(spelling)))
	}
	return value, open
}
