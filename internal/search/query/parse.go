package query

import (
	"slices"
	"strings"

	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/search/protocol"
	"github.com/sorrel-db/sorrel/internal/search/schema"
	"github.com/sorrel-db/sorrel/internal/search/text"
)

// The limits on one query.
const (
	MaxDepth        = 256
	MaxClauses      = 1 << 16
	MaxPatternBytes = 1024
	// maxParamBytes counts a parameter each time that it is used, as each use may copy it.
	maxParamBytes = 64 << 20
)

// Options are what reading a query depends on.
type Options struct {
	Schema  *schema.Definition
	Dialect int
	// Params holds the value of each $name.
	Params      map[string][]byte
	NoStopWords bool
	Language    text.Language
}

type parser struct {
	scanner
	Options
	depth, clauses, paramBytes int
	// scope is the text fields to which the clause that is being read is limited.
	scope     schema.Mask
	tokenizer text.Tokenizer
}

// Parse reads a query. The tree keeps slices of the parameters.
func Parse(source string, opts Options) (*Node, error) {
	p := parser{scanner: scanner{source: source}, Options: opts, scope: schema.Everywhere()}
	p.tokenizer.Language = opts.Language
	var root *Node
	switch {
	case p.next() == end:
	case strings.TrimSpace(source) == "*":
		return New(All), nil
	case p.Dialect == 1:
		root = p.legacy(loosest)
	default:
		root = p.root()
	}
	if p.next() != end {
		p.syntax()
	}
	if root.deeperThan(2 * MaxDepth) {
		p.fail(errTooDeep)
	}
	if p.err != nil {
		return nil, p.err
	}
	return root, nil
}

const errTooDeep = resp.Error("Parser stack overflow. Try moving nested parentheses more to the left")

func (n *Node) deeperThan(limit int) bool {
	return n != nil && (limit == 0 || slices.ContainsFunc(n.Children, func(child *Node) bool { return child.deeperThan(limit - 1) }))
}

func (p *parser) node(op Op, children ...*Node) *Node {
	if p.clauses++; p.clauses > MaxClauses {
		p.fail(protocol.Errorf("The query has more than %d clauses", MaxClauses))
	}
	n := New(op, children...)
	n.Fields = p.scope
	return n
}

// join combines two clauses, either of which may have come to nothing.
func (p *parser) join(op Op, left, right *Node) *Node {
	switch {
	case left == nil:
		return right
	case right == nil:
		return left
	case !p.extends(op, left):
		left = p.node(op, left)
	}
	if p.extends(op, right) {
		left.Children = append(left.Children, right.Children...)
	} else {
		left.Children = append(left.Children, right)
	}
	return left
}

// extends reports whether the children of a node can stand in its place among others of an Op.
func (p *parser) extends(op Op, n *Node) bool {
	return n.Op == op && n.Weight == 1 && n.Slop < 0 && !n.InOrder && n.Phonetic == 0 && n.Fields == p.scope
}

// next passes punctuation that means nothing, and returns the character after it.
func (p *parser) next() byte {
	for ; p.space() != end; p.at++ {
		c := p.ahead(0)
		if p.atWord() || p.sees("=>") || strings.IndexByte(`"$%()*-:;@[]{|}~`, c) >= 0 || c == '\'' && p.atSingleQuote() {
			return c
		}
	}
	return end
}

// atSingleQuote tells the start of a quotation from an apostrophe.
func (p *parser) atSingleQuote() bool {
	return p.Dialect > 1 && (p.at == 0 || text.IsSeparator(p.source[p.at-1])) && p.closing(p.at) >= 0
}

func (p *parser) atClause() bool {
	c := p.next()
	return c != end && strings.IndexByte(`):;[]{|}=`, c) < 0
}

func (p *parser) descend() {
	if p.depth++; p.depth > MaxDepth {
		p.fail(errTooDeep)
	}
}

// root reads a query of dialect 2 or later, where "|" binds less tightly than a space.
func (p *parser) root() *Node {
	first := p.unary()
	if p.next(); p.take("=>") {
		return p.nearest(first)
	}
	return p.union(first)
}

func (p *parser) union(first *Node) *Node {
	n := p.intersection(first)
	for p.next() == '|' {
		p.at++
		n = p.join(Or, n, p.intersection(p.unary()))
	}
	return n
}

func (p *parser) intersection(n *Node) *Node {
	for p.atClause() {
		n = p.join(And, n, p.unary())
	}
	return n
}

func (p *parser) unary() (n *Node) {
	p.descend()
	switch c := p.next(); {
	case c == '-' && !isDigit(p.ahead(1)), c == '~':
		p.at++
		n = p.wrap(c, p.unary())
	case c == '@':
		n = p.field(p.unary)
	case c == '(':
		p.at++
		n = p.union(p.unary())
		p.close()
	default:
		n = p.primary()
	}
	for p.atAttributes() {
		p.attributes(n)
	}
	p.depth--
	return n
}

func (p *parser) close() {
	p.next()
	p.expect(")")
}

func (p *parser) wrap(sign byte, child *Node) *Node {
	switch {
	case child == nil:
		return nil
	case sign == '~':
		return p.node(Optional, child)
	}
	return p.node(Not, child)
}

// How tightly the parts of dialect 1 bind. A sign takes in all that binds more tightly after it.
const (
	loosest = iota
	bindsTilde
	bindsQuote
	bindsMinus
	bindsWord
	bindsSpace
	bindsBar
)

// legacy reads a clause of dialect 1, as far as its parts bind more tightly than a level.
func (p *parser) legacy(level int) *Node {
	p.descend()
	n := p.legacyOperand()
	for {
		if p.atAttributes() {
			p.attributes(n)
		} else if c := p.next(); c == '|' && level < bindsBar {
			p.at++
			n = p.join(Or, n, p.legacy(bindsBar))
		} else if p.atClause() && level < p.binding(c) {
			n = p.join(And, n, p.legacy(bindsSpace))
		} else {
			break
		}
	}
	p.depth--
	return n
}

func (p *parser) binding(c byte) int {
	switch {
	case c == '~':
		return bindsTilde
	case c == '"':
		return bindsQuote
	case c == '-' && !isDigit(p.ahead(1)):
		return bindsMinus
	}
	return bindsWord
}

func (p *parser) legacyOperand() *Node {
	switch c := p.next(); {
	case c == '~', p.binding(c) == bindsMinus:
		level := p.binding(c)
		p.at++
		return p.wrap(c, p.legacy(level))
	case c == '@':
		return p.field(func() *Node { return p.legacy(bindsWord) })
	case c == '(':
		p.at++
		defer p.close()
		return p.legacy(loosest)
	}
	// A run of bare words is one operand.
	run := p.atBareWord()
	n := p.primary()
	for run && p.atBareWord() {
		n = p.join(And, n, p.primary())
	}
	return n
}

func (p *parser) atBareWord() bool {
	p.next()
	look := p.scanner
	return look.word() != "" && !look.sees("*")
}
