package aggregate

import (
	"slices"

	"github.com/sorrel-db/sorrel/internal/search/expr"
	"github.com/sorrel-db/sorrel/internal/search/protocol"
)

var errTooWide = protocol.Errorf("A row is limited to %d properties", MaxProperties)

// A Plan is a pipeline whose properties have their slots. It runs once.
type Plan struct {
	stages   []stage
	first    *layout // of the rows that the source fills
	inputs   []Input
	counting bool
	largest  int // of the pages that its clauses ask for
}

// A layout describes the rows before the first GROUPBY, or those after one.
type layout struct {
	width   int
	columns []column
	places  map[string]int // in columns
}

type column struct {
	name string
	slot int
}

// A compiler turns steps into stages. It puts off loading each input until a stage reads it, so
// rows that a filter or a limit drops cost only what these needed to see.
type compiler struct {
	*Plan
	*layout
	schema  Schema
	pending map[int]Input // by slot
	ready   []Input       // for the next stage
	whole   int           // the slot of LOAD *, or -1
	terms   int           // the slot of the matched terms, or -1
}

// Compile checks a request against a schema.
func Compile(r *Request, schema Schema) (*Plan, error) {
	first := &layout{places: map[string]int{}}
	c := compiler{Plan: &Plan{first: first, counting: r.Counting}, layout: first, schema: schema, pending: map[int]Input{}, whole: -1, terms: -1}
	for _, name := range schema.Yields {
		c.name(name, c.input(Yielded, name))
	}
	if r.AddScores {
		c.name(ScoreProperty, c.input(Score, ""))
	}
	for _, s := range r.steps {
		if err := s.compile(&c); err != nil {
			return nil, err
		}
		if c.width > MaxProperties {
			return nil, errTooWide
		}
	}
	for _, col := range c.columns {
		c.need(col.slot)
	}
	c.need(c.whole)
	c.add(&collector{layout: c.layout, whole: c.whole})
	return c.Plan, nil
}

// Needs reports whether the pipeline reads any input of an origin.
func (p *Plan) Needs(origin Origin) bool {
	return slices.ContainsFunc(p.inputs, func(in Input) bool { return in.Origin == origin })
}

// Inputs returns all that the pipeline reads.
func (p *Plan) Inputs() []Input { return p.inputs }

func (l *layout) newSlot() int {
	l.width++
	return l.width - 1
}

// name shows a slot as a property, in the place of any that has the name.
func (l *layout) name(name string, slot int) int {
	if i, ok := l.places[name]; ok {
		l.columns[i].slot = slot
	} else {
		l.places[name], l.columns = len(l.columns), append(l.columns, column{name, slot})
	}
	return slot
}

func (c *compiler) input(origin Origin, name string) int {
	slot := c.newSlot()
	c.pending[slot] = Input{origin, name, slot}
	return slot
}

func (c *compiler) identified(identifier string, otherwise Origin) int {
	switch {
	case identifier == KeyProperty:
		return c.input(Key, "")
	case identifier == ScoreProperty:
		return c.input(Score, "")
	case slices.Contains(c.schema.Yields, identifier):
		return c.input(Yielded, identifier)
	}
	return c.input(otherwise, identifier)
}

// need has a slot loaded before the next stage, unless it is already.
func (c *compiler) need(slot int) int {
	if in, ok := c.pending[slot]; ok {
		delete(c.pending, slot)
		c.ready, c.inputs = append(c.ready, in), append(c.inputs, in)
	}
	return slot
}

func (c *compiler) add(s stage) {
	if len(c.ready) > 0 {
		c.stages, c.ready = append(c.stages, &loader{inputs: c.ready}), nil
	}
	c.stages = append(c.stages, s)
}

// read returns the slot of a property that the next stage reads. Before the first GROUPBY, an
// attribute needs no LOAD.
func (c *compiler) read(name string) (int, error) {
	if i, ok := c.places[name]; ok {
		return c.need(c.columns[i].slot), nil
	}
	if c.layout == c.first {
		if exists, _ := c.schema.Attribute(name); exists || c.whole >= 0 || name == KeyProperty || name == ScoreProperty {
			return c.need(c.name(name, c.identified(name, Indexed))), nil
		}
	}
	return 0, protocol.Errorf("Property `%.100s` not loaded nor in schema", name)
}

// operand is read for an expression. After LOAD * it sees what that has loaded, and of a JSON
// document this is "$" alone, beside the sortable attributes that the index has at hand.
func (c *compiler) operand(name string) (int, error) {
	if name == expr.MatchedTerms {
		if c.terms < 0 {
			c.terms = c.input(Terms, "")
		}
		if c.layout != c.first {
			return 0, protocol.Errorf("matched_terms cannot follow GROUPBY")
		}
		return c.need(c.terms), nil
	}
	if _, known := c.places[name]; !known && c.whole >= 0 && c.schema.JSON {
		if exists, sortable := c.schema.Attribute(name); exists && !sortable {
			return 0, protocol.Errorf("Property `%.100s` not loaded nor in pipeline: on JSON, LOAD * loads only `$`", name)
		}
	}
	slot, err := c.read(name)
	if err != nil {
		return 0, protocol.Errorf("Property `%.100s` not loaded nor in pipeline", name)
	}
	return slot, nil
}

func (c *compiler) expression(source string) (*expr.Expr, error) {
	e, err := expr.Parse(source, c.schema.Params)
	if err != nil {
		return nil, protocol.Errorf("%v", err)
	}
	return e, e.Bind(c.operand)
}

func (c *compiler) sortKeys(keys []sortKey) (bound []sortKey, err error) {
	bound = slices.Clone(keys)
	for i := 0; i < len(bound) && err == nil; i++ {
		bound[i].slot, err = c.read(bound[i].property)
	}
	return bound, err
}

func (loads loadSteps) compile(c *compiler) error {
	for _, l := range loads {
		if _, known := c.places[l.name]; !known {
			c.name(l.name, c.identified(l.identifier, Attribute))
		}
	}
	return nil
}

func (wholeStep) compile(c *compiler) error {
	c.whole = c.input(Whole, "")
	return nil
}

func (s applyStep) compile(c *compiler) error {
	e, err := c.expression(s.source)
	c.add(&projector{expression: e, slot: c.name(s.name, c.newSlot())})
	return err
}

func (s filterStep) compile(c *compiler) error {
	e, err := c.expression(s.source)
	c.add(&filter{expression: e})
	return err
}

func (s *arrangeStep) compile(c *compiler) error {
	count := s.count
	switch {
	case count >= 0:
		c.largest = max(c.largest, count)
	case len(s.keys) > 0:
		count = defaultRows
	default:
		count = maxCount
	}
	keys, err := c.sortKeys(s.keys)
	if len(keys) > 0 {
		c.add(&sorter{best: best{keys: keys, most: s.offset + count}})
	}
	c.add(&pager{skip: s.offset, left: count})
	return err
}

func (s groupStep) compile(c *compiler) error {
	g := &grouper{out: &layout{places: map[string]int{}}, numbers: map[string]int{}, texts: map[string]int{}}
	show := func(name string) error {
		if _, twice := g.out.places[name]; twice {
			return protocol.Errorf("Property `%.100s` specified more than once", name)
		}
		g.out.name(name, g.out.newSlot())
		return nil
	}
	for _, name := range s.properties {
		slot, err := c.read(name)
		if err != nil {
			return protocol.Errorf("No such property `%.100s`", name)
		}
		if g.slots = append(g.slots, slot); show(name) != nil {
			return show(name)
		}
	}
	for _, clause := range s.reducers {
		r, err := clause.compile(c)
		if err == nil {
			err = show(clause.alias)
		}
		if err != nil {
			return err
		}
		g.reducers = append(g.reducers, r)
	}
	c.add(g)
	c.layout, c.pending, c.whole = g.out, map[int]Input{}, -1
	return nil
}
