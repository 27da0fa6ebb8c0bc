package compile

import (
	"slices"

	"github.com/sorrel-db/sorrel/internal/lua/syntax"
)

func (b *builder) statements(body []syntax.Stmt) {
	for _, s := range body {
		b.statement(s)
		b.free = len(b.locals)
	}
}

func (b *builder) block(body []syntax.Stmt, vars ...*syntax.Variable) {
	outer := len(b.locals)
	b.declare(vars...)
	b.statements(body)
	b.endScope(outer)
}

func (b *builder) statement(s syntax.Stmt) {
	switch s := s.(type) {
	case *syntax.Call:
		b.call(s, Call, 0)
	case *syntax.Declare:
		if s.Recursive {
			b.declare(s.Vars...)
			b.into(s.Values[0], b.free-1)
			return
		}
		b.pushExactly(s.Values, len(s.Vars))
		b.declare(s.Vars...)
	case *syntax.Assign:
		b.assign(s)
	case *syntax.Do:
		b.block(s.Body)
	case *syntax.If:
		b.ifStatement(s)
	case *syntax.While:
		b.inLoop(func() { b.whileLoop(s) })
	case *syntax.Repeat:
		b.inLoop(func() { b.repeatLoop(s) })
	case *syntax.For:
		b.inLoop(func() { b.forLoop(s) })
	case *syntax.Return:
		b.returnStatement(s.Values)
	case *syntax.Break:
		b.closeFrom(b.loop.locals)
		b.loop.breaks = append(b.loop.breaks, b.jump()...)
	}
}

func (b *builder) ifStatement(s *syntax.If) {
	var done jumps
	for i, clause := range s.Clauses {
		skip := b.branch(clause.Cond, false)
		b.block(clause.Body)
		if i < len(s.Clauses)-1 || len(s.Else) > 0 {
			done = append(done, b.jump()...)
		}
		b.land(skip)
	}
	b.block(s.Else)
	b.land(done)
}

func (b *builder) inLoop(compile func()) {
	outer := b.loop
	b.loop = &loop{locals: len(b.locals)}
	compile()
	b.land(b.loop.breaks)
	b.loop = outer
}

func (b *builder) whileLoop(s *syntax.While) {
	start := len(b.Code)
	done := b.branch(s.Cond, false)
	b.block(s.Body)
	b.emit(Instr{Op: Loop, Target: start, Line: s.Line})
	b.land(done)
}

func (b *builder) repeatLoop(s *syntax.Repeat) {
	start, outer := len(b.Code), len(b.locals)
	b.statements(s.Body)
	done := b.branch(s.Cond, true)
	b.closeFrom(outer)
	b.emit(Instr{Op: Loop, Target: start, Line: s.Line})
	b.land(done)
	b.endScope(outer)
}

func (b *builder) forLoop(s *syntax.For) {
	prepare, step := IterPrep, IterLoop
	if s.Numeric {
		prepare, step = ForPrep, ForLoop
	}
	base := b.free
	b.pushExactly(s.Values, 3)
	b.declare(nil, nil, nil)
	b.reserve(3) // where the iterator is called
	start := b.emit(Instr{Op: prepare, A: base, Line: s.DoLine})
	b.block(s.Body, s.Vars...)
	b.land(jumps{start})
	b.origin(base, "local", "(for generator)")
	b.emit(Instr{Op: step, A: base, N: len(s.Vars), Target: start + 1, Line: s.Line})
	b.endScope(base)
}

func (b *builder) returnStatement(values []syntax.Expr) {
	first := b.free
	if len(values) == 1 {
		if call, ok := values[0].(*syntax.Call); ok {
			b.call(call, TailCall, Many)
			b.emit(Instr{Op: Return, A: first, N: Many})
			return
		}
		if !syntax.IsMulti(values[0]) {
			b.emit(Instr{Op: Return, A: b.value(values[0]), N: 1})
			return
		}
	}
	b.emit(Instr{Op: Return, A: first, N: b.pushAll(values)})
}

// place is the target of an assignment, with its table and key worked out.
type place struct {
	target      syntax.Expr
	object, key int
}

func (b *builder) assign(s *syntax.Assign) {
	if len(s.Targets) == 1 && len(s.Values) == 1 {
		if local, ok := s.Targets[0].(*syntax.Local); ok {
			b.into(s.Values[0], b.register(local.Var))
			return
		}
		p := b.place(s.Targets[0], nil)
		b.store(p, b.value(s.Values[0]), s.Line)
		return
	}
	places := make([]place, len(s.Targets))
	for i, target := range s.Targets {
		places[i] = b.place(target, s.Targets[i+1:])
	}
	first := b.free
	b.pushExactly(s.Values, len(places))
	for i, p := range slices.Backward(places) {
		b.store(p, first+i, s.Line)
	}
}

// place works out a target. Stores run from right to left, so a local that is
// among the later targets is copied before it changes.
func (b *builder) place(target syntax.Expr, later []syntax.Expr) place {
	operand := func(e syntax.Expr) int {
		if local, ok := e.(*syntax.Local); ok && slices.ContainsFunc(later, func(t syntax.Expr) bool {
			other, ok := t.(*syntax.Local)
			return ok && other.Var == local.Var
		}) {
			return b.push(e)
		}
		return b.value(e)
	}
	p := place{target: target}
	if index, ok := target.(*syntax.Index); ok {
		p.object = operand(index.Object)
		if syntax.AsConst(index.Key, syntax.String) == nil {
			p.key = operand(index.Key)
		}
	}
	return p
}

func (b *builder) store(p place, src, line int) {
	switch t := p.target.(type) {
	case *syntax.Local:
		b.move(b.register(t.Var), src)
	case *syntax.Upvalue:
		b.emit(Instr{Op: SetUpval, A: src, N: t.Index})
	case *syntax.Global:
		b.emit(Instr{Op: SetGlobal, A: src, K: stringConst(t.Name), Line: line})
	case *syntax.Index:
		in := Instr{Op: SetIndex, A: src, B: p.object, C: p.key, K: syntax.AsConst(t.Key, syntax.String), Line: line}
		if in.K != nil {
			in.Op = SetField
		}
		b.name(p.object, t.Object)
		b.emit(in)
	}
}
