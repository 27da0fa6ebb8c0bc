package compile

import "github.com/sorrel-db/sorrel/internal/lua/syntax"

// branch emits code that jumps if the truth of e equals when, and otherwise goes on.
func (b *builder) branch(e syntax.Expr, when bool) jumps {
	b.descend()
	defer func(free int) { b.free, b.height = free, b.height-1 }(b.free)
	switch e := e.(type) {
	case *syntax.Const:
		if truth := e.Kind > syntax.False; truth != when {
			return nil
		}
		return b.jump()
	case *syntax.Unary:
		if e.Op == syntax.Not {
			return b.branch(e.X, !when)
		}
	case *syntax.Binary:
		if e.Op == syntax.And || e.Op == syntax.Or {
			return b.shortCircuit(e, when)
		}
		if e.Op >= syntax.Eq {
			return jumps{b.emit(b.comparison(e, when))}
		}
	}
	return jumps{b.emit(Instr{Op: Test, B: b.value(e), When: when})}
}

func (b *builder) shortCircuit(e *syntax.Binary, when bool) jumps {
	decisive := e.Op == syntax.Or // the truth of X that settles the whole
	settled := b.branch(e.X, decisive)
	rest := b.branch(e.Y, when)
	if decisive == when {
		return append(settled, rest...)
	}
	b.land(settled)
	return rest
}

func (b *builder) comparison(e *syntax.Binary, when bool) Instr {
	in := Instr{When: when != (e.Op == syntax.Ne), Line: e.Line}
	equality := e.Op == syntax.Eq || e.Op == syntax.Ne
	constant := func(e syntax.Expr) *syntax.Const {
		if k, ok := e.(*syntax.Const); ok && (equality || k.Kind == syntax.Number) {
			return k
		}
		return nil
	}
	greater := e.Op == syntax.Gt || e.Op == syntax.Ge
	if in.K = constant(e.Y); in.K != nil {
		in.B = b.value(e.X)
	} else if in.K = constant(e.X); in.K != nil {
		in.B, greater = b.value(e.Y), !greater
	} else if in.B, in.C = b.value(e.X), b.value(e.Y); greater {
		in.B, in.C = in.C, in.B
	}
	switch {
	case equality && in.K == nil:
		in.Op = Eq
	case equality:
		in.Op = EqK
	case in.K == nil:
		in.Op = Lt
	case greater:
		in.Op = GtK
	default:
		in.Op = LtK
	}
	if e.Op == syntax.Le || e.Op == syntax.Ge {
		in.Op++ // each strict comparison is followed by its "or equal"
	}
	return in
}
