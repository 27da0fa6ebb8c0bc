package lua

import (
	op "github.com/sorrel-db/sorrel/internal/lua/compile"
	"github.com/sorrel-db/sorrel/internal/lua/syntax"
)

// step carries out an instruction in full, where execute has no short path for
// it. It reads r only before anything that can move the stack.
func (l *State) step(i *instr, r window) {
	f := l.frame
	if i.op == op.SetList {
		l.setList(i) // it needs the top as the last instruction left it
		return
	}
	l.top = f.base + f.fn.proto.registers
	switch b := r.at(i.b); i.op {
	case op.GetField, op.GetItem:
		l.store(i, l.index(*b, i.k, i.b.index()))
	case op.GetIndex:
		l.store(i, l.index(*b, *r.at(i.c), i.b.index()))
	case op.SetGlobal:
		l.setIndex(f.fn.env.Value(), i.k, *r.at(i.a), noRegister)
	case op.SetField:
		l.setIndex(*b, i.k, *r.at(i.a), i.b.index())
	case op.SetIndex:
		l.setIndex(*b, *r.at(i.c), *r.at(i.a), i.b.index())
	case op.Self:
		*r.at(i.a).after(1) = *b
		l.store(i, l.index(*b, i.k, i.b.index()))
	case op.NewTable:
		l.store(i, l.NewTable(int(i.n), int(i.m)).Value())
	case op.Len:
		l.store(i, l.length(*b, i.b.index()))
	case op.Concat:
		l.store(i, l.concat(i.b.index(), int(i.n)))
	case op.Eq, op.EqK, op.Lt, op.Le, op.LtK, op.LeK, op.GtK, op.GeK:
		f.pc = i.branch(l.compare(i, r))
	case op.Loop, op.ForLoop:
		l.abort(ErrInterrupted)
	case op.ForPrep:
		l.forPrep(r.at(i.a))
		f.pc = i.target
	case op.IterPrep:
		l.iterPrep(r.at(i.a))
		f.pc = i.target
	case op.IterLoop:
		if l.iterate(i, r.at(i.a)) {
			f.pc = i.target
		}
	case op.Closure:
		l.store(i, l.instantiate(f.fn.proto.protos[i.n]))
	case op.Close:
		l.closeUpvalues(f.base + i.a.index())
	case op.Vararg:
		l.varargs(f.base+i.a.index(), int(i.n))
	default:
		l.store(i, l.arithmetic(i, r))
	}
}

func (l *State) store(i *instr, v Value) { *l.window().at(i.a) = v }

func (l *State) setList(i *instr) {
	slot := l.frame.base + i.a.index()
	t, n := l.stack[slot].table(), l.count(i, slot+1)
	if end := int(i.m) + n; end > len(t.array) {
		l.resize(t, end, int(t.room))
	}
	copy(t.array[i.m:], l.stack[slot+1:slot+1+n])
}

func (l *State) varargs(slot, n int) {
	f := l.frame
	if n == op.Many {
		n = f.varargs
		l.ensure(slot + n)
		l.top = slot + n
	}
	dst := l.stack[slot : slot+n]
	clear(dst[copy(dst, l.stack[f.base-f.varargs:f.base]):])
}

func (l *State) forPrep(a *Value) {
	for n, what := range [...]string{"initial value", "limit", "step"} {
		f, ok := a.after(n).ToNumber()
		if !ok {
			l.fail("'for' " + what + " must be a number")
		}
		a.after(n).setNumber(f)
	}
	a.setNumber(a.num() - a.after(2).num())
}

func (l *State) compare(i *instr, r window) bool {
	switch b := *r.at(i.b); i.op {
	case op.Eq:
		return l.equal(b, *r.at(i.c))
	case op.EqK:
		return RawEqual(b, i.k)
	case op.Lt:
		return l.Less(b, *r.at(i.c))
	case op.Le:
		return l.lessOrEqual(b, *r.at(i.c))
	case op.LtK:
		return l.Less(b, i.k)
	case op.LeK:
		return l.lessOrEqual(b, i.k)
	case op.GtK:
		return l.Less(i.k, b)
	default:
		return l.lessOrEqual(i.k, b)
	}
}

func (l *State) arithmetic(i *instr, r window) Value {
	x, y, xAt, yAt := *r.at(i.b), *r.at(i.c), i.b.index(), i.c.index()
	var operator syntax.Operator
	switch {
	case i.op == op.Neg:
		y, operator = x, syntax.Operator(eventNeg)
	case i.op >= op.KAdd:
		x, y, yAt, operator = i.k, x, xAt, syntax.Operator(i.op-op.KAdd)
	case i.op >= op.AddK:
		y, operator = i.k, syntax.Operator(i.op-op.AddK)
	default:
		operator = syntax.Operator(i.op - op.Add)
	}
	a, xOK := x.ToNumber()
	if b, yOK := y.ToNumber(); xOK && yOK {
		if i.op == op.Neg {
			return Number(-a)
		}
		return Number(operator.Apply(a, b))
	}
	handler := l.eitherMetamethod(x, y, event(operator))
	if handler.IsNil() {
		if xOK {
			x, xAt = y, yAt
		}
		l.typeError("perform arithmetic on", x, xAt)
	}
	return l.Apply(handler, x, y)
}
