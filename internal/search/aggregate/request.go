package aggregate

import (
	"fmt"
	"math"
	"strings"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/search/protocol"
)

// The limits of a pipeline's text.
const (
	MaxSteps      = 256
	MaxProperties = 4096 // in a row, and in one clause
)

// defaultRows is how many rows a sort gives if neither MAX nor LIMIT says.
const defaultRows = 10

// maxCount stands for any greater offset or count of rows, so that their sum cannot overflow.
const maxCount = math.MaxInt / 4

// A Request is the clauses of a pipeline, as the client has written them.
type Request struct {
	// AddScores shows the score of each document.
	AddScores bool
	// Counting keeps a pipeline going after its last row, so that its total is exact.
	Counting bool
	// Cursor is nil unless the client asks for one.
	Cursor *CursorOptions

	steps   []step
	arrange *arrangeStep // since the last GROUPBY
	grouped bool
	loads   bool
}

// A step is one clause. It adds its stages to a plan.
type step interface{ compile(*compiler) error }

type (
	loadStep   struct{ identifier, name string }
	loadSteps  []loadStep
	wholeStep  struct{}
	applyStep  struct{ source, name string }
	filterStep struct{ source string }
	groupStep  struct {
		properties []string
		reducers   []reducerClause
	}
	// arrangeStep is the SORTBY and the LIMIT between two GROUPBYs. Both act where the first stands.
	arrangeStep struct {
		keys          []sortKey
		offset, count int // count is negative until a clause sets it
	}
)

type sortKey struct {
	property   string
	slot       int
	descending bool
}

// Loads reports whether the request has a LOAD clause.
func (r *Request) Loads() bool { return r.loads }

// Show makes the rows begin with some properties, as if a first clause loaded them.
func (r *Request) Show(properties ...string) {
	var loads loadSteps
	for _, name := range properties {
		loads = append(loads, loadStep{name, name})
	}
	r.steps = append([]step{loads}, r.steps...)
}

// LimitByDefault ends the pipeline with the default limit, unless it has one of its own.
func (r *Request) LimitByDefault() {
	if a := r.arranging(); a.count < 0 {
		a.count = defaultRows
	}
}

// Clause takes a clause of the pipeline if one comes next, and reports whether it did.
func (r *Request) Clause(p *engine.Parser) bool {
	switch {
	case p.Word("LOAD"):
		r.parseLoad(p)
	case p.Word("GROUPBY"):
		r.parseGroup(p)
	case p.Word("SORTBY"):
		r.parseSort(p)
	case p.Word("LIMIT"):
		a := r.arranging()
		a.offset, a.count = parseLimit(p)
	case p.Word("APPLY"):
		source := argument(p, "APPLY")
		r.steps = append(r.steps, applyStep{source, alias(p, source)})
	case p.Word("FILTER"):
		r.steps = append(r.steps, filterStep{argument(p, "FILTER")})
	case p.Word("WITHCURSOR"):
		r.Cursor = parseCursorOptions(p)
	case p.Word("ADDSCORES"):
		r.AddScores = true
	case p.Word("WITHCOUNT"):
		r.Counting = true
	case p.Word("WITHOUTCOUNT"):
		r.Counting = false
	default:
		return false
	}
	if len(r.steps) > MaxSteps {
		p.Fail(protocol.Errorf("A pipeline is limited to %d steps", MaxSteps))
	}
	return true
}

func argument(p *engine.Parser, clause string) string {
	if !p.More() {
		p.Fail(protocol.BadArguments(clause, protocol.Absent))
	}
	return string(p.Bytes())
}

func alias(p *engine.Parser, otherwise string) string {
	if p.Word("AS") {
		return argument(p, "AS")
	}
	return otherwise
}

// counted takes a count and that many arguments of a clause, and returns a parser of these.
func counted(p *engine.Parser, clause string) engine.Parser {
	if !p.More() {
		p.Fail(protocol.BadArguments(clause, protocol.Absent))
	}
	n := int(p.IntOr(0, math.MaxInt32, protocol.BadArguments(clause, protocol.WrongType)))
	if n > p.Left() {
		p.Fail(protocol.BadArguments(clause, protocol.Absent))
	} else if n > 3*MaxProperties {
		p.Fail(errTooWide)
	}
	return engine.ParseArgs(p.Take(n))
}

// finish passes on the error of a parser from counted.
func finish(p, inner *engine.Parser) {
	if err := inner.Err(); err != nil {
		p.Fail(err)
	}
}

func property(arg string) string { return strings.TrimPrefix(arg, "@") }

func (r *Request) parseLoad(p *engine.Parser) {
	p.Require(!r.grouped, resp.Error("LOAD cannot be applied after projectors or reducers"))
	if r.loads = true; p.Word("*") {
		r.steps = append(r.steps, wholeStep{})
		return
	}
	var loads loadSteps
	list := counted(p, "LOAD")
	for list.More() {
		identifier := property(string(list.Bytes()))
		loads = append(loads, loadStep{identifier, alias(&list, identifier)})
	}
	finish(p, &list)
	r.steps = append(r.steps, loads)
}

func (r *Request) parseGroup(p *engine.Parser) {
	var g groupStep
	for list := counted(p, "GROUPBY"); list.More(); {
		name := string(list.Bytes())
		if !strings.HasPrefix(name, "@") {
			p.Fail(protocol.BadArguments("GROUPBY", fmt.Sprintf("Unknown property `%.100s`. Did you mean `@%.100s`?", name, name)))
		}
		g.properties = append(g.properties, property(name))
	}
	for p.Word("REDUCE") {
		g.reducers = append(g.reducers, parseReducer(p))
		p.Require(len(g.reducers) <= MaxProperties, errTooWide)
	}
	r.steps, r.arrange, r.grouped = append(r.steps, g), nil, true
}

func (r *Request) arranging() *arrangeStep {
	if r.arrange == nil {
		r.arrange = &arrangeStep{count: -1}
		r.steps = append(r.steps, r.arrange)
	}
	return r.arrange
}

func (r *Request) parseSort(p *engine.Parser) {
	a := r.arranging()
	p.Require(a.keys == nil, resp.Error("Multiple SORTBY steps are not allowed. Sort multiple fields in a single step"))
	if a.keys = parseSortKeys(p); p.Word("MAX") {
		if most := int(p.IntOr(0, math.MaxInt64, protocol.BadArguments("MAX", protocol.WrongType))); most > 0 {
			a.count = min(most, maxCount)
		}
	}
}

func parseSortKeys(p *engine.Parser) (keys []sortKey) {
	for list := counted(p, "SORTBY"); list.More(); {
		switch arg := list.Bytes(); {
		case len(keys) > 0 && (engine.Is(arg, "ASC") || engine.Is(arg, "DESC")):
			keys[len(keys)-1].descending = engine.Is(arg, "DESC")
		case len(keys) > 0 && !strings.HasPrefix(string(arg), "@") && strings.HasPrefix(keys[0].property, "@"):
			p.Fail(protocol.Errorf("MISSING ASC or DESC after sort field (%.100s)", arg))
		default:
			keys = append(keys, sortKey{property: string(arg)})
		}
	}
	for i := range keys {
		keys[i].property = property(keys[i].property)
	}
	return keys
}

func parseLimit(p *engine.Parser) (offset, count int) {
	skipped, kept := protocol.Limit(p)
	return int(min(skipped, maxCount)), int(min(kept, maxCount))
}
