package expr

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// The limits of an expression.
const (
	MaxSourceBytes = 256 << 10
	MaxDepth       = 256      // of parentheses, calls and prefix operators
	MaxValueBytes  = 64 << 20 // of what one function builds
)

// MatchedTerms is the name of the property that matched_terms() reads. The caller supplies it as
// a list of strings. No "@" can spell it.
const MatchedTerms = ""

// An Expr is a parsed expression. After Bind it is immutable, and may run on many goroutines.
type Expr struct {
	root       *node
	size       int
	properties []string
	readers    [][]*node // for each property, the nodes that read it
}

// Parse reads an expression. Params gives the value of "$name", and may be nil.
func Parse(source string, params func(name string) (string, bool)) (*Expr, error) {
	if len(source) > MaxSourceBytes {
		return nil, fmt.Errorf("Expression is longer than %d bytes", MaxSourceBytes)
	}
	p := parser{source: source, params: params, places: map[string]int{}}
	p.root, p.size = p.binary(0), len(source)
	if p.skipSpace(); p.at < len(source) {
		p.syntaxError()
	}
	if p.err != nil {
		return nil, p.err
	}
	return &p.Expr, nil
}

// Properties returns the names that the expression reads, without "@". Unless Bind says
// otherwise, the row of Eval has their values in this order.
func (e *Expr) Properties() []string { return e.properties }

// Size returns the length of the source, as a measure of what an evaluation costs.
func (e *Expr) Size() int { return e.size }

// Bind asks where in a row each property lies.
func (e *Expr) Bind(slotOf func(property string) (int, error)) error {
	for i, name := range e.properties {
		slot, err := slotOf(name)
		if err != nil {
			return err
		}
		for _, n := range e.readers[i] {
			n.slot = slot
		}
	}
	return nil
}

// A parser remembers its first error, and then sees the end of its source.
type parser struct {
	Expr
	source    string
	params    func(string) (string, bool)
	places    map[string]int
	at, depth int
	err       error
}

func (p *parser) fail(err error) *node {
	if p.err == nil {
		p.err, p.at = err, len(p.source)
	}
	return &node{}
}

func (p *parser) syntaxError() *node {
	near := p.source[p.at:min(p.at+20, len(p.source))]
	return p.fail(fmt.Errorf("Syntax error at offset %d near '%s'", p.at, near))
}

func (p *parser) skipSpace() {
	for p.at < len(p.source) && p.source[p.at] <= ' ' {
		p.at++
	}
}

func (p *parser) take(token string) bool {
	p.skipSpace()
	found := strings.HasPrefix(p.source[p.at:], token)
	if found {
		p.at += len(token)
	}
	return found
}

const (
	comparisonLevel = 3
	powerLevel      = 6
	operandLevel    = 7
)

type infix struct {
	token string
	op    operator
	level int
}

// infixes has each token before any that is its beginning.
var infixes = []infix{
	{"||", opOr, 1}, {"&&", opAnd, 2},
	{"==", opEqual, comparisonLevel}, {"!=", opNotEqual, comparisonLevel},
	{"<=", opAtMost, comparisonLevel}, {">=", opAtLeast, comparisonLevel},
	{"<", opLess, comparisonLevel}, {">", opGreater, comparisonLevel},
	{"+", opAdd, 4}, {"-", opSubtract, 4},
	{"*", opMultiply, 5}, {"/", opDivide, 5}, {"%", opRemainder, 5},
	{"^", opPower, powerLevel},
}

// binary reads operands joined by operators of at least the given level.
func (p *parser) binary(level int) *node {
	if p.depth++; p.depth > MaxDepth {
		return p.fail(fmt.Errorf("Expression is nested more than %d deep", MaxDepth))
	}
	left := p.operand()
	for {
		i := slices.IndexFunc(infixes, func(in infix) bool { return in.level >= level && p.take(in.token) })
		if i < 0 {
			p.depth--
			return left
		}
		next := infixes[i].level + 1
		if infixes[i].op == opPower {
			next = powerLevel
		}
		left = &node{op: infixes[i].op, args: []*node{left, p.binary(next)}}
	}
}

func (p *parser) operand() *node {
	switch {
	case p.take("("):
		inner := p.binary(0)
		if !p.take(")") {
			return p.syntaxError()
		}
		return inner
	case p.take("!"):
		return &node{op: opNot, args: []*node{p.binary(comparisonLevel)}}
	case p.take("-"):
		return &node{op: opSubtract, args: []*node{{value: Number(0)}, p.binary(operandLevel)}}
	case p.take("+"):
		return &node{op: opAdd, args: []*node{{value: Number(0)}, p.binary(operandLevel)}}
	case p.take("@"):
		if name := p.word(); name != "" {
			return p.property(name)
		}
	case p.take("$"):
		return p.param(p.word())
	case p.take(`"`), p.take("'"):
		return p.quoted()
	case p.at < len(p.source) && (isDigit(p.source[p.at]) || p.source[p.at] == '.'):
		return p.number()
	default:
		if name := p.word(); name != "" {
			return p.symbol(name)
		}
	}
	return p.syntaxError()
}

func isDigit(b byte) bool { return b-'0' < 10 }

func isWordByte(b byte) bool { return isDigit(b) || (b|0x20)-'a' < 26 || b == '_' || b >= 0x80 }

// word reads a name, in which a backslash admits any byte.
func (p *parser) word() string {
	var name []byte
	for ; p.at < len(p.source); p.at++ {
		if p.source[p.at] == '\\' && p.at+1 < len(p.source) {
			p.at++
		} else if !isWordByte(p.source[p.at]) {
			break
		}
		name = append(name, p.source[p.at])
	}
	return string(name)
}

// quoted reads a string whose opening quote has been taken. A backslash escapes punctuation and
// spaces, and stays before anything else.
func (p *parser) quoted() *node {
	start := p.at - 1
	var text []byte
	for ; p.at < len(p.source); p.at++ {
		if p.source[p.at] == p.source[start] {
			p.at++
			return &node{value: String(string(text))}
		}
		if p.source[p.at] == '\\' && p.at+1 < len(p.source) && !isWordByte(p.source[p.at+1]) {
			p.at++
		}
		text = append(text, p.source[p.at])
	}
	p.at = start
	return p.syntaxError()
}

func (p *parser) number() *node {
	end := p.at
	for end < len(p.source) {
		b := p.source[end]
		exponentSign := (b == '+' || b == '-') && p.source[end-1]|0x20 == 'e'
		if !isDigit(b) && b != '.' && b|0x20 != 'e' && !exponentSign {
			break
		}
		end++
	}
	f, err := strconv.ParseFloat(p.source[p.at:end], 64)
	if errors.Is(err, strconv.ErrSyntax) {
		return p.syntaxError()
	}
	p.at = end
	return &node{value: Number(f)}
}

func (p *parser) property(name string) *node {
	i, ok := p.places[name]
	if !ok {
		i, p.places[name] = len(p.properties), len(p.properties)
		p.properties, p.readers = append(p.properties, name), append(p.readers, nil)
	}
	n := &node{op: opProperty, slot: i, name: name}
	p.readers[i] = append(p.readers[i], n)
	return n
}

// param gives a parameter's value as a string, which any operator reads as a number if it must.
func (p *parser) param(name string) *node {
	if p.params != nil {
		if value, ok := p.params(name); ok {
			return &node{value: String(value)}
		}
	}
	return p.fail(fmt.Errorf("No such parameter `%s`", name))
}

func (p *parser) symbol(name string) *node {
	switch {
	case p.take("("):
		return p.call(name)
	case strings.EqualFold(name, "inf"):
		f, _ := String(name).Float()
		return &node{value: Number(f)}
	case name == "NULL":
		return &node{value: Null()}
	}
	return p.fail(fmt.Errorf("Unknown symbol '%s'", name))
}

func (p *parser) call(spelled string) *node {
	name := strings.ToLower(spelled)
	f, ok := functions[name]
	if !ok {
		return p.fail(fmt.Errorf("Unknown function name '%s'", spelled))
	}
	n := &node{op: cmp.Or(f.op, opCall), name: name, call: f.call}
	for p.err == nil && !p.take(")") {
		if len(n.args) > 0 && !p.take(",") {
			return p.syntaxError()
		}
		n.args = append(n.args, p.binary(0))
	}
	switch count := len(n.args); {
	case f.least == f.most && count != f.least:
		return p.fail(fmt.Errorf("Function '%s' expects %d arguments, but got %d", name, f.least, count))
	case count < f.least || count > f.most:
		return p.fail(fmt.Errorf("Function '%s' expects between %d and %d arguments, but got %d", name, f.least, f.most, count))
	case name == "matched_terms":
		n.args = append([]*node{p.property(MatchedTerms)}, n.args...)
	}
	return n
}
