package syntax

import (
	"math"

	"github.com/sorrel-db/sorrel/internal/lua/number"
)

const unaryPower = 7

// infix returns the operator for a token and how tightly it binds, or 0 if it is none.
func infix(kind string) (op Operator, power int) {
	switch kind {
	case "or":
		return Or, 1
	case "and":
		return And, 2
	case "==":
		return Eq, 3
	case "~=":
		return Ne, 3
	case "<":
		return Lt, 3
	case "<=":
		return Le, 3
	case ">":
		return Gt, 3
	case ">=":
		return Ge, 3
	case "..":
		return Concat, 4
	case "+":
		return Add, 5
	case "-":
		return Sub, 5
	case "*":
		return Mul, 6
	case "/":
		return Div, 6
	case "%":
		return Mod, 6
	case "^":
		return Pow, 8
	}
	return 0, 0
}

// Apply works out an operator from Add to Pow.
func (op Operator) Apply(a, b float64) float64 {
	switch op {
	case Add:
		return a + b
	case Sub:
		return a - b
	case Mul:
		return a * b
	case Div:
		return a / b
	case Mod:
		return number.Mod(a, b)
	default:
		return number.Pow(a, b)
	}
}

// AsConst returns e if it is a constant of the given kind, and otherwise nil.
func AsConst(e Expr, kind ConstKind) *Const {
	if c, ok := e.(*Const); ok && c.Kind == kind {
		return c
	}
	return nil
}

// IsMulti reports whether e can give any number of values.
func IsMulti(e Expr) bool {
	switch e.(type) {
	case *Call, *Vararg:
		return true
	}
	return false
}

func single(e Expr) Expr {
	if IsMulti(e) {
		return &Paren{X: e}
	}
	return e
}

func (p *parser) expressions() []Expr {
	list := []Expr{p.expression()}
	for p.accept(",") {
		list = append(list, p.expression())
	}
	return list
}

func (p *parser) expression() Expr { return p.tighterThan(0) }

// tighterThan reads an expression whose operators all bind more tightly than floor.
func (p *parser) tighterThan(floor int) Expr {
	p.enter()
	x := p.operand()
	for op, power := infix(p.tok.kind); power > floor; op, power = infix(p.tok.kind) {
		p.next()
		if op == Concat || op == Pow {
			power-- // these group to the right
		}
		x = p.binary(op, x, p.tighterThan(power))
	}
	p.leave()
	return x
}

func (p *parser) binary(op Operator, x, y Expr) Expr {
	if a, b := AsConst(x, Number), AsConst(y, Number); op <= Pow && a != nil && b != nil {
		if f := op.Apply(a.Num, b.Num); !math.IsNaN(f) {
			return &Const{Kind: Number, Num: f}
		}
	}
	if c, ok := x.(*Const); ok && (op == And && c.Kind > False || op == Or && c.Kind <= False) {
		return single(y)
	}
	return &Binary{Op: op, X: x, Y: y, Line: p.lastLine}
}

func (p *parser) unary(op Operator) Expr {
	x := p.tighterThan(unaryPower)
	if c := AsConst(x, Number); c != nil && op == Neg {
		return &Const{Kind: Number, Num: -c.Num}
	}
	return &Unary{Op: op, X: x, Line: p.lastLine}
}

func (p *parser) operand() Expr {
	switch t := p.tok; {
	case p.accept("not"):
		return p.unary(Not)
	case p.accept("-"):
		return p.unary(Neg)
	case p.accept("#"):
		return p.unary(Len)
	case p.accept(tokNumber):
		return &Const{Kind: Number, Num: t.num}
	case p.accept(tokString):
		return &Const{Kind: String, Str: t.str}
	case p.accept("nil"):
		return &Const{Kind: Nil}
	case p.accept("true"):
		return &Const{Kind: True}
	case p.accept("false"):
		return &Const{Kind: False}
	case p.accept("function"):
		return p.function(false, p.line)
	case t.kind == "{":
		return p.table()
	case t.kind == "...":
		if !p.scope.fn.Vararg {
			p.reject("cannot use '...' outside a vararg function")
		}
		p.scope.fn.UsesDots = true
		p.next()
		return &Vararg{}
	}
	e, _ := p.suffixed()
	return e
}

// suffixed reads a name or a parenthesis, with the indexing and calls after it.
func (p *parser) suffixed() (e Expr, assignable bool) {
	switch line := p.line; {
	case p.tok.kind == tokName:
		e, assignable = p.resolve(p.name()), true
	case p.accept("("):
		e = single(p.expression())
		p.closing(")", "(", line)
	default:
		p.reject("unexpected symbol")
	}
	for {
		switch {
		case p.accept("."):
			e, assignable = p.member(e), true
		case p.accept("["):
			key := p.expression()
			p.expect("]")
			e, assignable = &Index{Object: e, Key: key, Line: p.lastLine}, true
		case p.accept(":"):
			e, assignable = p.call(e, p.name()), false
		case p.tok.kind == "(" || p.tok.kind == "{" || p.tok.kind == tokString:
			e, assignable = p.call(e, ""), false
		default:
			return e, assignable
		}
	}
}

func (p *parser) member(object Expr) Expr {
	key := &Const{Kind: String, Str: p.name()}
	return &Index{Object: object, Key: key, Line: p.lastLine}
}

func (p *parser) call(callee Expr, method string) Expr {
	c := &Call{Callee: callee, Method: method, Line: p.line}
	switch p.tok.kind {
	case "(":
		if c.Line != p.lastLine {
			p.reject("ambiguous syntax (function call x new statement)")
		}
		if p.next(); p.tok.kind != ")" {
			c.Args = p.expressions()
		}
		p.closing(")", "(", c.Line)
	case "{", tokString:
		c.Args = []Expr{p.operand()}
	default:
		p.reject("function arguments expected")
	}
	return c
}

func (p *parser) table() Expr {
	t, line := &Table{}, p.line
	p.expect("{")
	for p.tok.kind != "}" {
		var f Field
		if p.tok.kind == tokName && p.peek() == "=" {
			f.Key = &Const{Kind: String, Str: p.name()}
			p.next()
		} else if p.accept("[") {
			f.Key = p.expression()
			p.expect("]")
			p.expect("=")
		}
		f.Value = p.expression()
		f.Line = p.lastLine
		t.Fields = append(t.Fields, f)
		if !p.accept(",") && !p.accept(";") {
			break
		}
	}
	p.closing("}", "{", line)
	return t
}
