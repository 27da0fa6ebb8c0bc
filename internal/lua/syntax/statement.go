package syntax

func (p *parser) atBlockEnd() bool {
	switch p.tok.kind {
	case "else", "elseif", "end", "until", tokEOF:
		return true
	}
	return false
}

// statements reads to the end of a block and leaves its locals in scope.
func (p *parser) statements() []Stmt {
	p.enter()
	var body []Stmt
	for last := false; !last && !p.atBlockEnd(); p.accept(";") {
		last = p.tok.kind == "return" || p.tok.kind == "break"
		body = append(body, p.statement())
	}
	p.leave()
	return body
}

// block reads statements in a scope of their own, which starts with vars.
func (p *parser) block(vars ...*Variable) []Stmt {
	outer := len(p.scope.locals)
	p.declare(vars...)
	body := p.statements()
	p.scope.locals = p.scope.locals[:outer]
	return body
}

// loopBody reads "do ... end".
func (p *parser) loopBody(opener string, line int, vars ...*Variable) []Stmt {
	p.expect("do")
	p.scope.loops++
	body := p.block(vars...)
	p.scope.loops--
	p.closing("end", opener, line)
	return body
}

func (p *parser) statement() Stmt {
	switch line := p.line; {
	case p.accept("if"):
		return p.ifStatement(line)
	case p.accept("while"):
		return &While{Clause: Clause{p.expression(), p.loopBody("while", line)}, Line: line}
	case p.accept("do"):
		body := p.block()
		p.closing("end", "do", line)
		return &Do{Body: body}
	case p.accept("for"):
		return p.forStatement(line)
	case p.accept("repeat"):
		return p.repeatStatement(line)
	case p.accept("function"):
		return p.functionStatement(line)
	case p.accept("local"):
		return p.localStatement()
	case p.accept("return"):
		if p.atBlockEnd() || p.tok.kind == ";" {
			return &Return{}
		}
		return &Return{Values: p.expressions()}
	case p.accept("break"):
		if p.scope.loops == 0 {
			p.reject("no loop to break")
		}
		return &Break{}
	}
	return p.callOrAssignment()
}

func (p *parser) ifStatement(line int) Stmt {
	s := &If{}
	for more := true; more; more = p.accept("elseif") {
		cond := p.expression()
		p.expect("then")
		s.Clauses = append(s.Clauses, Clause{cond, p.block()})
	}
	if p.accept("else") {
		s.Else = p.block()
	}
	p.closing("end", "if", line)
	return s
}

func (p *parser) forStatement(line int) Stmt {
	s := &For{Vars: p.variables(), Line: line}
	switch {
	case len(s.Vars) == 1 && p.accept("="):
		start := p.expression()
		p.expect(",")
		s.Numeric, s.Values = true, []Expr{start, p.expression(), &Const{Kind: Number, Num: 1}}
		if p.accept(",") {
			s.Values[2] = single(p.expression())
		}
	case len(s.Vars) == 1 && p.tok.kind != "in":
		p.reject("'=' or 'in' expected")
	default:
		p.expect("in")
		s.Values = p.expressions()
	}
	// The loop's three hidden variables count towards the limit on locals.
	hidden := &Variable{}
	s.DoLine = p.line
	s.Body = p.loopBody("for", line, append([]*Variable{hidden, hidden, hidden}, s.Vars...)...)
	return s
}

func (p *parser) repeatStatement(line int) Stmt {
	outer := len(p.scope.locals)
	p.scope.loops++
	body := p.statements()
	p.scope.loops--
	p.closing("until", "repeat", line)
	cond := p.expression()
	p.scope.locals = p.scope.locals[:outer]
	return &Repeat{Clause: Clause{cond, body}, Line: line}
}

func (p *parser) functionStatement(line int) Stmt {
	target := p.resolve(p.name())
	for p.accept(".") {
		target = p.member(target)
	}
	method := p.accept(":")
	if method {
		target = p.member(target)
	}
	return &Assign{Targets: []Expr{target}, Values: []Expr{p.function(method, line)}, Line: line}
}

func (p *parser) localStatement() Stmt {
	if p.accept("function") {
		v := &Variable{Name: p.name()}
		p.declare(v)
		return &Declare{Vars: []*Variable{v}, Values: []Expr{p.function(false, p.line)}, Recursive: true}
	}
	s := &Declare{Vars: p.variables()}
	if p.accept("=") {
		s.Values = p.expressions()
	}
	p.declare(s.Vars...)
	return s
}

func (p *parser) callOrAssignment() Stmt {
	target, assignable := p.suffixed()
	if call, ok := target.(*Call); ok {
		return call
	}
	s := &Assign{}
	for {
		if !assignable {
			p.reject("syntax error")
		}
		s.Targets = append(s.Targets, target)
		p.checkLimit(p.scope.fn, len(s.Targets), maxNesting-p.nesting, "variables in assignment")
		if !p.accept(",") {
			break
		}
		target, assignable = p.suffixed()
	}
	p.expect("=")
	s.Values = p.expressions()
	s.Line = p.lastLine
	return s
}
