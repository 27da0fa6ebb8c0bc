package syntax

import (
	"fmt"
	"slices"
)

// Lua 5.1's limits on a chunk.
const (
	maxNesting  = 200
	maxLocals   = 200
	maxUpvalues = 60
)

type parser struct {
	lexer
	tok      token
	ahead    token // read but not yet current, if its kind is set
	lastLine int   // where the token before tok ends
	nesting  int
	scope    *scope
}

// scope is a function that is being parsed.
type scope struct {
	outer  *scope
	fn     *Function
	locals []*Variable
	loops  int
}

// Parse returns the chunk as a function. It panics with an *Error if the
// source is faulty. It tells meter of the memory it takes as it goes, and
// meter may panic to stop it.
func Parse(src string, meter func(bytes int)) *Function {
	p := &parser{lexer: lexer{src: src, line: 1, meter: meter}}
	fn := &Function{Vararg: true}
	p.scope = &scope{fn: fn}
	p.next()
	fn.Body = p.statements()
	p.expect(tokEOF)
	return fn
}

func (p *parser) next() {
	p.lastLine = p.tok.line
	if p.ahead.kind != "" {
		p.tok, p.ahead = p.ahead, token{}
		return
	}
	p.tok = p.scan()
}

func (p *parser) peek() string {
	if p.ahead.kind == "" {
		p.ahead = p.scan()
	}
	return p.ahead.kind
}

func (p *parser) reject(message string) { p.fail(message, p.tok.text) }

func (p *parser) accept(kind string) bool {
	if p.tok.kind != kind {
		return false
	}
	p.next()
	return true
}

func (p *parser) expect(kind string) {
	if !p.accept(kind) {
		p.reject("'" + kind + "' expected")
	}
}

// closing expects the token that ends what opener began on the given line.
func (p *parser) closing(kind, opener string, line int) {
	if p.tok.kind != kind && line != p.line {
		p.reject(fmt.Sprintf("'%s' expected (to close '%s' at line %d)", kind, opener, line))
	}
	p.expect(kind)
}

func (p *parser) name() string {
	name := p.tok.str
	p.expect(tokName)
	return name
}

func (p *parser) enter() {
	if p.nesting++; p.nesting >= maxNesting {
		panic(&Error{p.line, "chunk has too many syntax levels"})
	}
}

func (p *parser) leave() { p.nesting-- }

func (p *parser) checkLimit(fn *Function, count, limit int, what string) {
	if count <= limit {
		return
	}
	where := "main function"
	if fn.Line > 0 {
		where = fmt.Sprintf("function at line %d", fn.Line)
	}
	panic(&Error{p.line, fmt.Sprintf("%s has more than %d %s", where, limit, what)})
}

// variables reads "a, b, c". The names are not in scope until declared.
func (p *parser) variables() []*Variable {
	vars := []*Variable{{Name: p.name()}}
	for p.accept(",") {
		vars = append(vars, &Variable{Name: p.name()})
	}
	return vars
}

func (p *parser) declare(vars ...*Variable) {
	s := p.scope
	s.locals = append(s.locals, vars...)
	p.checkLimit(s.fn, len(s.locals), maxLocals, "local variables")
}

func (p *parser) resolve(name string) Expr {
	switch v, index := p.lookup(p.scope, name); {
	case v == nil:
		return &Global{Name: name, Line: p.lastLine}
	case index < 0:
		return &Local{Var: v}
	default:
		return &Upvalue{Index: index, Name: name}
	}
}

// lookup finds a variable and its index among the upvalues of s, which is -1
// for a local of s. It adds the upvalue to every function on the way.
func (p *parser) lookup(s *scope, name string) (*Variable, int) {
	if s == nil {
		return nil, 0
	}
	for _, v := range slices.Backward(s.locals) {
		if v.Name == name {
			return v, -1
		}
	}
	v, _ := p.lookup(s.outer, name)
	if v == nil {
		return nil, 0
	}
	v.Captured = true
	index := slices.Index(s.fn.Upvalues, v)
	if index < 0 {
		index = len(s.fn.Upvalues)
		s.fn.Upvalues = append(s.fn.Upvalues, v)
		p.checkLimit(s.fn, index+1, maxUpvalues, "upvalues")
	}
	return v, index
}

// function reads the parameters and body. A method has the parameter "self" first.
func (p *parser) function(method bool, line int) *Function {
	fn := &Function{Line: line}
	p.scope = &scope{outer: p.scope, fn: fn}
	if method {
		fn.Params = []*Variable{{Name: "self"}}
	}
	p.expect("(")
	for more := p.tok.kind != ")"; more; more = !fn.Vararg && p.accept(",") {
		switch {
		case p.tok.kind == tokName:
			fn.Params = append(fn.Params, &Variable{Name: p.name()})
		case p.accept("..."):
			fn.Vararg, fn.Arg = true, &Variable{Name: "arg"}
		default:
			p.reject("<name> or '...' expected")
		}
	}
	p.declare(fn.Params...)
	if fn.Vararg {
		p.declare(fn.Arg)
	}
	p.expect(")")
	fn.Body = p.statements()
	p.closing("end", "function", line)
	p.scope = p.scope.outer
	return fn
}
