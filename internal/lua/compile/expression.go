package compile

import "github.com/sorrel-db/sorrel/internal/lua/syntax"

// listBatch is how many items of a table constructor wait in registers at a time.
const listBatch = 50

func (b *builder) move(dst, src int) {
	if dst != src {
		b.emit(Instr{Op: Move, A: dst, B: src})
	}
}

func (b *builder) load(dst int, kind syntax.ConstKind) {
	b.emit(Instr{Op: LoadK, A: dst, K: &syntax.Const{Kind: kind}})
}

// push puts the value of e in a new register.
func (b *builder) push(e syntax.Expr) int {
	dst := b.reserve(1)
	b.into(e, dst)
	return dst
}

// value returns a register that holds e: a local's own, or a new one.
func (b *builder) value(e syntax.Expr) int {
	if local, ok := e.(*syntax.Local); ok {
		return b.register(local.Var)
	}
	return b.push(e)
}

// pushAll puts a list in new registers and returns their count, or Many.
func (b *builder) pushAll(list []syntax.Expr) int {
	for i, e := range list {
		if i == len(list)-1 && syntax.IsMulti(e) {
			b.pushMulti(e, Many)
			return Many
		}
		b.push(e)
	}
	return len(list)
}

// pushExactly puts a list, cut or padded with nil, in n new registers.
func (b *builder) pushExactly(list []syntax.Expr, n int) {
	end := b.free + n
	for i, e := range list {
		if i == len(list)-1 && syntax.IsMulti(e) {
			b.pushMulti(e, max(n-i, 0))
		} else {
			b.push(e)
		}
	}
	for b.free < end {
		b.load(b.reserve(1), syntax.Nil)
	}
	b.free = end
}

// pushMulti puts n values of a call or "..." in new registers.
func (b *builder) pushMulti(e syntax.Expr, n int) {
	if call, ok := e.(*syntax.Call); ok {
		b.call(call, Call, n)
	} else {
		b.emit(Instr{Op: Vararg, A: b.free, N: n})
	}
	b.reserve(max(n, 0))
}

// call leaves the results at the first free register, and does not reserve them.
func (b *builder) call(c *syntax.Call, op Op, results int) {
	base, self := b.free, 0
	if c.Method == "" {
		b.push(c.Callee)
	} else {
		object := b.value(c.Callee)
		b.name(object, c.Callee)
		b.emit(Instr{Op: Self, A: base, B: object, K: stringConst(c.Method), Line: c.Line})
		b.free, self = base, 1
		b.reserve(2)
	}
	args := b.pushAll(c.Args)
	if args != Many {
		args += self
	}
	if c.Method == "" {
		b.name(base, c.Callee)
	} else {
		b.origin(base, "method", c.Method)
	}
	b.emit(Instr{Op: op, A: base, N: args, M: results, Line: c.Line})
	b.free = base
}

// into puts the value of e in dst. A local is written only by the last
// instruction, as e may read it; the topmost temporary doubles as work space.
func (b *builder) into(e syntax.Expr, dst int) {
	b.descend()
	free := b.free
	if dst == free-1 && dst >= len(b.locals) {
		b.free = dst
	}
	switch work := b.free; e := e.(type) {
	case *syntax.Const:
		b.emit(Instr{Op: LoadK, A: dst, K: e})
	case *syntax.Local:
		b.move(dst, b.register(e.Var))
	case *syntax.Upvalue:
		b.emit(Instr{Op: GetUpval, A: dst, N: e.Index})
	case *syntax.Global:
		b.emit(Instr{Op: GetGlobal, A: dst, K: stringConst(e.Name), Line: e.Line})
	case *syntax.Paren:
		b.move(dst, b.push(e.X))
	case *syntax.Call, *syntax.Vararg:
		b.pushMulti(e, 1)
		b.move(dst, work)
	case *syntax.Function:
		b.closure(e, dst)
	case *syntax.Table:
		b.move(dst, b.table(e))
	case *syntax.Index:
		b.index(e, dst)
	case *syntax.Unary:
		x := b.value(e.X)
		b.name(x, e.X)
		b.emit(Instr{Op: Neg + Op(e.Op-syntax.Neg), A: dst, B: x, Line: e.Line})
	case *syntax.Binary:
		b.binary(e, dst)
	}
	b.free = free
	b.height--
}

func (b *builder) index(e *syntax.Index, dst int) {
	in := Instr{Op: GetIndex, A: dst, B: b.value(e.Object), Line: e.Line}
	if in.K = syntax.AsConst(e.Key, syntax.String); in.K != nil {
		in.Op = GetField
	} else if k := syntax.AsConst(e.Key, syntax.Number); k != nil && k.Num == float64(uint16(k.Num)) {
		in.Op, in.N, in.K = GetItem, int(k.Num), k
	} else {
		in.C = b.value(e.Key)
	}
	b.name(in.B, e.Object)
	b.emit(in)
}

func (b *builder) binary(e *syntax.Binary, dst int) {
	switch {
	case e.Op <= syntax.Pow:
		b.arithmetic(e, dst)
	case e.Op == syntax.Concat:
		b.concat(e, dst)
	case e.Op == syntax.And || e.Op == syntax.Or:
		result := b.push(e.X)
		done := b.emit(Instr{Op: Test, B: result, When: e.Op == syntax.Or})
		b.into(e.Y, result)
		b.land(jumps{done})
		b.move(dst, result)
	default:
		holds := b.branch(e, true)
		b.load(dst, syntax.False)
		done := b.jump()
		b.land(holds)
		b.load(dst, syntax.True)
		b.land(done)
	}
}

func (b *builder) arithmetic(e *syntax.Binary, dst int) {
	in := Instr{Op: Op(e.Op), A: dst, Line: e.Line}
	if in.K = syntax.AsConst(e.Y, syntax.Number); in.K != nil {
		in.Op, in.B = in.Op+AddK, b.value(e.X)
		b.name(in.B, e.X)
	} else if in.K = syntax.AsConst(e.X, syntax.Number); in.K != nil {
		in.Op, in.B = in.Op+KAdd, b.value(e.Y)
		b.name(in.B, e.Y)
	} else {
		in.Op, in.B, in.C = in.Op+Add, b.value(e.X), b.value(e.Y)
		b.name(in.B, e.X)
		b.name(in.C, e.Y)
	}
	b.emit(in)
}

func (b *builder) concat(e *syntax.Binary, dst int) {
	parts := []syntax.Expr{e.X, e.Y}
	for {
		rest, ok := parts[len(parts)-1].(*syntax.Binary)
		if !ok || rest.Op != syntax.Concat {
			break
		}
		parts = append(parts[:len(parts)-1], rest.X, rest.Y)
	}
	first := b.free
	for _, part := range parts {
		b.push(part)
	}
	for i, part := range parts {
		b.name(first+i, part)
	}
	b.emit(Instr{Op: Concat, A: dst, B: first, N: len(parts), Line: e.Line})
}

// table builds a table in a new register.
func (b *builder) table(e *syntax.Table) int {
	t := b.reserve(1)
	create := b.emit(Instr{Op: NewTable, A: t})
	items, stored := 0, 0
	flush := func(n int) {
		b.emit(Instr{Op: SetList, A: t, N: n, M: stored})
		stored, b.free = items, t+1
	}
	for i, f := range e.Fields {
		switch free := b.free; {
		case f.Key != nil:
			b.Code[create].M++
			p := place{target: &syntax.Index{Key: f.Key}, object: t}
			if syntax.AsConst(f.Key, syntax.String) == nil {
				p.key = b.value(f.Key)
			}
			b.store(p, b.value(f.Value), f.Line)
			b.free = free
		case i == len(e.Fields)-1 && syntax.IsMulti(f.Value):
			b.pushMulti(f.Value, Many)
			flush(Many)
		default:
			b.push(f.Value)
			if items++; items-stored == listBatch {
				flush(listBatch)
			}
		}
	}
	if items > stored {
		flush(items - stored)
	}
	b.Code[create].N = items
	return t
}
