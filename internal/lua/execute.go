package lua

import (
	op "github.com/sorrel-db/sorrel/internal/lua/compile"
	"github.com/sorrel-db/sorrel/internal/lua/number"
)

// execute runs Lua frames until one that Go called returns, or the coroutine yields.
//
// It is one long function because a call for each instruction would cost more
// than most instructions do. Each case is only the common path, and continues.
// Anything else falls out of the switch to step, after which the frame is read
// afresh: so only l, pc and r are live, and they stay in processor registers.
//

func (l *State) execute() {
	pc, r := l.frame.pc, l.window()
	for {
		i := pc
		pc = i.next()
		switch i.op {
		case op.Move:
			r.at(i.a).set(r.at(i.b))
			continue
		case op.LoadK:
			*r.at(i.a) = i.k
			continue
		case op.GetUpval:
			r.at(i.a).set(l.frame.fn.upvalues[i.n].at)
			continue
		case op.SetUpval:
			l.frame.fn.upvalues[i.n].at.set(r.at(i.a))
			continue
		case op.GetGlobal:
			l.frame.pc = pc
			l.getField(l.frame.fn.env, i, r.at(i.a))
			goto reload
		case op.GetField:
			if t := r.at(i.b); t.is(tagTable) {
				l.frame.pc = pc
				l.getField(t.table(), i, r.at(i.a))
				goto reload
			}
		case op.GetItem:
			if t := r.at(i.b); t.is(tagTable) && uint(i.n-1) < uint(len(t.table().array)) {
				if v := t.table().array[uint(i.n-1)]; !v.IsNil() {
					*r.at(i.a) = v
					continue
				}
			}
		case op.GetIndex:
			if t, key := r.at(i.b), r.at(i.c); key.IsNumber() && t.is(tagTable) {
				if slot := t.table().item(key.num()); slot != nil && !slot.IsNil() {
					*r.at(i.a) = *slot
					continue
				}
			}
		case op.SetIndex:
			if t, key := r.at(i.b), r.at(i.c); key.IsNumber() && t.is(tagTable) && t.table().plain() {
				if slot := t.table().item(key.num()); slot != nil {
					slot.set(r.at(i.a))
					continue
				}
			}

		case op.Add:
			if b, c := r.at(i.b), r.at(i.c); b.IsNumber() && c.IsNumber() {
				r.at(i.a).setNumber(b.num() + c.num())
				continue
			}
		case op.Sub:
			if b, c := r.at(i.b), r.at(i.c); b.IsNumber() && c.IsNumber() {
				r.at(i.a).setNumber(b.num() - c.num())
				continue
			}
		case op.Mul:
			if b, c := r.at(i.b), r.at(i.c); b.IsNumber() && c.IsNumber() {
				r.at(i.a).setNumber(b.num() * c.num())
				continue
			}
		case op.Div:
			if b, c := r.at(i.b), r.at(i.c); b.IsNumber() && c.IsNumber() {
				r.at(i.a).setNumber(b.num() / c.num())
				continue
			}
		case op.Mod:
			if b, c := r.at(i.b), r.at(i.c); b.IsNumber() && c.IsNumber() {
				r.at(i.a).setNumber(number.Mod(b.num(), c.num()))
				continue
			}
		case op.AddK, op.KAdd:
			if b := r.at(i.b); b.IsNumber() {
				r.at(i.a).setNumber(b.num() + i.k.num())
				continue
			}
		case op.SubK:
			if b := r.at(i.b); b.IsNumber() {
				r.at(i.a).setNumber(b.num() - i.k.num())
				continue
			}
		case op.MulK, op.KMul:
			if b := r.at(i.b); b.IsNumber() {
				r.at(i.a).setNumber(b.num() * i.k.num())
				continue
			}
		case op.DivK:
			if b := r.at(i.b); b.IsNumber() {
				r.at(i.a).setNumber(b.num() / i.k.num())
				continue
			}
		case op.ModK:
			if b := r.at(i.b); b.IsNumber() {
				r.at(i.a).setNumber(number.Mod(b.num(), i.k.num()))
				continue
			}
		case op.KSub:
			if b := r.at(i.b); b.IsNumber() {
				r.at(i.a).setNumber(i.k.num() - b.num())
				continue
			}
		case op.KDiv:
			if b := r.at(i.b); b.IsNumber() {
				r.at(i.a).setNumber(i.k.num() / b.num())
				continue
			}
		case op.Neg:
			if b := r.at(i.b); b.IsNumber() {
				r.at(i.a).setNumber(-b.num())
				continue
			}
		case op.Not:
			*r.at(i.a) = Bool(!r.at(i.b).Truth())
			continue

		case op.Jump:
			pc = i.target
			continue
		case op.Loop:
			if !l.interrupted.Load() {
				pc = i.target
				continue
			}
		case op.Test:
			pc = i.branch(r.at(i.b).Truth())
			continue
		case op.Eq:
			if b, c := r.at(i.b), r.at(i.c); b.IsNumber() && c.IsNumber() {
				pc = i.branch(b.num() == c.num())
				continue
			}
		case op.EqK:
			if b := r.at(i.b); b.IsNumber() && i.k.IsNumber() {
				pc = i.branch(b.num() == i.k.num())
				continue
			} else if b.p == i.k.p && b.n == i.k.n {
				pc = i.branch(true)
				continue
			} else if !i.k.IsString() || uint32(b.n) != uint32(i.k.n) {
				pc = i.branch(false)
				continue
			}
		case op.Lt:
			if b, c := r.at(i.b), r.at(i.c); b.IsNumber() && c.IsNumber() {
				pc = i.branch(b.num() < c.num())
				continue
			}
		case op.Le:
			if b, c := r.at(i.b), r.at(i.c); b.IsNumber() && c.IsNumber() {
				pc = i.branch(b.num() <= c.num())
				continue
			}
		case op.LtK:
			if b := r.at(i.b); b.IsNumber() {
				pc = i.branch(b.num() < i.k.num())
				continue
			}
		case op.LeK:
			if b := r.at(i.b); b.IsNumber() {
				pc = i.branch(b.num() <= i.k.num())
				continue
			}
		case op.GtK:
			if b := r.at(i.b); b.IsNumber() {
				pc = i.branch(b.num() > i.k.num())
				continue
			}
		case op.GeK:
			if b := r.at(i.b); b.IsNumber() {
				pc = i.branch(b.num() >= i.k.num())
				continue
			}
		case op.ForLoop:
			if !l.interrupted.Load() {
				a := r.at(i.a)
				limit, step := a.after(1).num(), a.after(2).num()
				if at := a.num() + step; step > 0 && at <= limit || !(step > 0) && limit <= at {
					a.n = Number(at).n
					a.after(3).setNumber(at)
					pc = i.target
				}
				continue
			}

		case op.Call:
			l.frame.pc = pc
			if l.enter(l.operands(i), int(i.m)) == yielded {
				return
			}
			goto reload
		case op.TailCall:
			l.frame.pc = pc
			if l.tailCall(l.operands(i)) == yielded {
				return
			}
			goto reload
		case op.Return:
			f := l.frame
			if l.open != nil {
				l.closeUpvalues(f.base)
			}
			if first := f.base + i.a.index(); i.n == 1 && f.want == 1 {
				l.leaveOne(r.at(i.a))
			} else {
				l.leave(first, l.count(i, first))
			}
			if f.fromGo {
				return
			}
			goto reload
		}
		l.frame.pc = pc
		l.step(i, r)
	reload:
		pc, r = l.frame.pc, l.window()
	}
}

// branch returns the instruction that follows a test.
func (i *instr) branch(truth bool) *instr {
	if truth == i.when {
		return i.target
	}
	return i.next()
}

// plain reports whether a write to t needs no further check.
func (t *Table) plain() bool { return t.meta == nil && !t.readOnly }

// operands sets the top for a call, and returns the function's slot.
func (l *State) operands(i *instr) int {
	slot := l.frame.base + i.a.index()
	if i.n != op.Many {
		l.top = slot + 1 + int(i.n)
	}
	return slot
}

// count returns how many values an instruction takes, starting at the slot first.
func (l *State) count(i *instr, first int) int {
	if i.n == op.Many {
		return l.top - first
	}
	return int(i.n)
}

// getField carries out GetField or GetGlobal on a table.
func (l *State) getField(t *Table, i *instr, dst *Value) {
	if v := t.field(i.k); !v.IsNil() || t.meta == nil {
		*dst = v
		return
	}
	l.top = l.frame.base + l.frame.fn.proto.registers
	l.store(i, l.index(t.Value(), i.k, noRegister))
}
