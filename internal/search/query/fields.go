package query

import (
	"math"
	"strings"

	"github.com/sorrel-db/sorrel/internal/number"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/search/protocol"
	"github.com/sorrel-db/sorrel/internal/search/schema"
	"github.com/sorrel-db/sorrel/internal/search/shape"
	"github.com/sorrel-db/sorrel/internal/types/geo"
)

// mention is the name of a field in a query.
type mention struct {
	field  *schema.Field // nil if the schema has none
	offset int
}

// mention takes a field's name, which starts at an offset.
func (p *parser) mention(offset int) mention {
	name := p.word()
	if name == "" {
		p.syntax()
	}
	return mention{p.Schema.Field(unescape(name)), offset}
}

// require returns the field if it is of a kind. In dialect 1 any other is no error, and matches nothing.
func (p *parser) require(m mention, kind schema.Kind) *schema.Field {
	switch {
	case m.field != nil && m.field.Kind == kind:
		return m.field
	case p.Dialect == 1:
	case m.field == nil:
		p.failAt(m.offset, "Unknown field")
	default:
		p.failAt(m.offset, "Expected a "+kind.String()+" field")
	}
	return nil
}

// field reads a clause that begins with "@". What follows the names of text fields is read by operand.
func (p *parser) field(operand func() *Node) *Node {
	if p.Dialect > 1 && p.scope != schema.Everywhere() {
		p.syntax()
		return nil
	}
	p.at++
	mentions := []mention{p.mention(p.at - 1)}
	for p.accept("|") {
		p.space()
		mentions = append(mentions, p.mention(p.at))
	}
	if !p.accept(":") {
		return p.comparison(mentions)
	}
	if len(mentions) == 1 && p.accept("{") {
		return p.tags(p.require(mentions[0], schema.Tag))
	}
	if len(mentions) == 1 && p.accept("[") {
		defer p.expect("]")
		return p.bracketed(mentions[0])
	}
	var fields schema.Mask
	for _, m := range mentions {
		if m.field != nil {
			fields = fields.Or(m.field.Mask)
		}
	}
	outer := p.scope
	p.scope = outer.And(fields)
	n := operand()
	p.scope = outer
	// A fault of syntax is reported before one of the schema.
	for _, m := range mentions {
		p.require(m, schema.Text)
	}
	return n
}

func (p *parser) rangeNode(m mention) *Node {
	n := p.node(Range)
	n.Fields, n.Field, n.Low, n.High = schema.Everywhere(), p.require(m, schema.Numeric), math.Inf(-1), math.Inf(1)
	return n
}

func (p *parser) comparison(mentions []mention) *Node {
	for _, operator := range []string{"==", "!=", "<=", ">=", "<", ">"} {
		if p.Dialect == 1 || len(mentions) > 1 || !p.take(operator) {
			continue
		}
		n, value := p.rangeNode(mentions[0]), p.number()
		if operator[0] != '<' {
			n.Low, n.LowOpen = value, operator == ">"
		}
		if operator[0] != '>' {
			n.High, n.HighOpen = value, operator == "<"
		}
		if operator == "!=" {
			return p.node(Not, n)
		}
		return n
	}
	p.syntax()
	return nil
}

// value takes a parameter, or a text that ends at one of some characters.
func (p *parser) value(stops string) string {
	if p.space() == '$' && p.Dialect > 1 {
		return string(p.param())
	}
	return unescape(p.bare(stops))
}

func (p *parser) number() float64 {
	sign := 1.0
	if p.space(); (p.sees("-") || p.sees("+")) && p.ahead(1) == '$' {
		if p.at++; p.source[p.at-1] == '-' {
			sign = -1
		}
	}
	start, given := p.at, p.sees("$") && p.Dialect > 1
	spelling := p.value("](),|=")
	f, ok := number.ParseFloat([]byte(spelling))
	if !ok && given {
		p.fail(protocol.Errorf("Invalid numeric value (%s) for parameter `%s`", excerpt(spelling), excerpt(p.source[start+1:p.at])))
	} else if !ok {
		p.failAt(start, "Syntax error")
	}
	return sign * f
}

func (p *parser) bound() (value float64, open bool) {
	open = p.accept("(")
	value = p.number()
	p.accept(",")
	return value, open
}

// bracketed reads what lies between square brackets.
func (p *parser) bracketed(m mention) *Node {
	if p.Dialect > 1 && p.keyword("VECTOR_RANGE") {
		return p.within(m)
	}
	look := p.scanner
	look.space()
	if relation, ok := shape.ParseRelation(look.word()); ok && p.Dialect > 1 {
		p.at = look.at
		return p.relates(m, relation)
	}
	low, lowOpen := p.bound()
	high, highOpen := low, false
	if p.space() != ']' || lowOpen || p.Dialect == 1 {
		high, highOpen = p.bound()
	}
	if p.space() == ']' {
		n := p.rangeNode(m)
		n.Low, n.LowOpen, n.High, n.HighOpen = low, lowOpen, high, highOpen
		return n
	}
	radius, _ := p.bound()
	unit := p.value("]")
	n := p.node(Radius)
	n.Field = p.require(m, schema.Geo)
	var err error
	if n.Circle, err = NewCircle(low, high, radius, unit); err != nil {
		p.fail(err)
	}
	return n
}

// NewCircle checks the parts of a filter by distance.
func NewCircle(longitude, latitude, radius float64, unit string) (*Circle, error) {
	c := &Circle{Center: geo.Point{Longitude: longitude, Latitude: latitude}, Radius: radius, Unit: strings.ToLower(unit)}
	meters, known := map[string]float64{"m": 1, "km": 1000, "ft": 0.3048, "mi": 1609.34}[c.Unit]
	switch c.Meters = radius * meters; {
	case !known:
		return nil, resp.Error("Invalid GeoFilter unit")
	case math.Abs(longitude) > 180 || math.Abs(latitude) > 90:
		return nil, resp.Error("Invalid GeoFilter lat/lon")
	case radius <= 0:
		return nil, resp.Error("Invalid GeoFilter radius")
	}
	return c, nil
}

func (p *parser) relates(m mention, relation shape.Relation) *Node {
	n := p.node(Relates)
	n.Field, n.Relation, n.Text = p.require(m, schema.Shape), relation, string(p.param())
	if p.err == nil {
		var err error
		if n.Shape, err = shape.Parse(n.Text, n.Field.System); err != nil {
			p.fail(protocol.Errorf("Error querying geoshape index: %v", err))
		}
	}
	return n
}

func (p *parser) blob(v *VectorClause) {
	p.space()
	start := p.at
	if v.Blob = p.param(); p.err == nil {
		v.Param = p.source[start+1 : p.at]
	}
}

func (p *parser) within(m mention) *Node {
	n := p.node(Vector)
	n.Field, n.Vector = p.require(m, schema.Vector), &VectorClause{Ranged: true, Radius: p.number()}
	if p.blob(n.Vector); n.Vector.Radius < 0 {
		p.fail(protocol.Errorf("Error parsing vector similarity query: negative radius (%g) given in a range query", n.Vector.Radius))
	}
	return n
}

// nearest reads the KNN clause that follows a filter and its arrow.
func (p *parser) nearest(filter *Node) *Node {
	n, v := p.node(Vector), new(VectorClause)
	switch n.Vector = v; {
	case filter == nil:
		n.Children = []*Node{p.node(Or)}
	case filter.Op != All:
		n.Children = []*Node{filter}
	}
	if p.expect("["); !p.keyword("KNN") {
		p.syntax()
	}
	spelling := p.value("]")
	k, ok := number.ParseInt([]byte(spelling))
	if !ok || k < 0 {
		p.fail(protocol.Errorf("Invalid numeric value (%s) for parameter `K`", excerpt(spelling)))
	}
	v.K = int(min(k, math.MaxInt32))
	p.expect("@")
	n.Field = p.require(p.mention(p.at-1), schema.Vector)
	for p.blob(v); p.space() != ']' && p.err == nil; {
		p.vectorOption(v, p.bare("]"), p.value("]"))
	}
	for p.expect("]"); p.atAttributes(); {
		p.attributes(n)
	}
	if v.Yield == "" && p.err == nil {
		v.Yield = "__" + n.Field.Name + "_score"
	}
	return n
}

func (p *parser) vectorOption(v *VectorClause, name, value string) {
	switch {
	case len(v.Options) > 64:
		p.syntax()
	case !strings.EqualFold(name, "AS") && !strings.EqualFold(name, "YIELD_DISTANCE_AS"):
		v.Options = append(v.Options, Option{name, value})
	case v.Yield != "":
		p.fail(protocol.Errorf("Distance field was specified twice for vector query: %s and %s", excerpt(v.Yield), excerpt(value)))
	case p.Schema.Field(value) != nil:
		p.fail(protocol.Errorf("Property `%s` already exists in schema", excerpt(value)))
	default:
		v.Yield = value
	}
}

// atAttributes takes an arrow and a brace, if they come next.
func (p *parser) atAttributes() bool {
	p.next()
	look := p.scanner
	if !look.take("=>") || !look.accept("{") {
		return false
	}
	p.at = look.at
	return true
}

func (p *parser) attributes(n *Node) {
	if n == nil {
		n = New(All) // they are checked all the same
	}
	for p.accept("$") {
		name := p.word()
		p.expect(":")
		if value := p.value(";}"); !p.attribute(n, name, value) {
			p.fail(protocol.Errorf("Invalid value (%s) for `%s`", excerpt(value), excerpt(name)))
		}
		if !p.accept(";") {
			break
		}
	}
	p.expect("}")
}

// attribute sets one, and reports whether its value is valid.
func (p *parser) attribute(n *Node, name, value string) (ok bool) {
	yes := strings.EqualFold(value, "true") || value == "1"
	boolean := yes || strings.EqualFold(value, "false") || value == "0"
	switch strings.ToLower(name) {
	case "weight":
		n.Weight, ok = number.ParseFloat([]byte(value))
		return ok && n.Weight >= 0 && n.Weight <= math.MaxFloat32
	case "slop":
		slop, ok := number.ParseInt([]byte(value))
		n.Slop = int(min(slop, math.MaxInt32))
		return ok && slop >= -1
	case "inorder":
		n.InOrder = yes
		return boolean
	case "phonetic":
		if n.Phonetic = -1; yes {
			n.Phonetic = 1
		}
		return boolean
	}
	if n.Op != Vector {
		p.fail(protocol.Errorf("Invalid attribute %s", excerpt(name)))
	} else {
		p.vectorOption(n.Vector, name, value)
	}
	return true
}
