package compile

import (
	"slices"

	"github.com/sorrel-db/sorrel/internal/lua/syntax"
)

const (
	// maxRegisters is a little above Lua's 250, so that whatever Lua compiles fits.
	maxRegisters = 300
	// maxHeight bounds recursion over chains such as a+b+c..., which are flat
	// to the parser and deep in the tree.
	maxHeight = 20000
)

// Source compiles a chunk. It tells meter of the memory it takes as it goes,
// and meter may panic to stop it.
func Source(src string, meter func(bytes int)) (proto *Proto, err *syntax.Error) {
	defer func() {
		if r := recover(); r != nil {
			var ok bool
			if err, ok = r.(*syntax.Error); !ok {
				panic(r)
			}
		}
	}()
	return function(syntax.Parse(src, meter), 0), nil
}

// builder writes the code of one function. Local i lives in register i;
// temporaries are stacked above the locals.
type builder struct {
	*Proto
	source *syntax.Function
	locals []*syntax.Variable // nil for a loop's hidden ones
	free   int                // the first unused register
	line   int
	height int
	loop   *loop
}

type loop struct {
	locals int // how many are declared outside it
	breaks jumps
}

// jumps lists instructions whose target is not yet known.
type jumps []int

func function(fn *syntax.Function, height int) *Proto {
	b := &builder{
		Proto:  &Proto{Params: len(fn.Params), Vararg: fn.Vararg, Origins: map[Operand]Origin{}},
		source: fn, line: max(fn.Line, 1), height: height,
	}
	b.declare(fn.Params...)
	if fn.Arg != nil {
		b.ArgTable = !fn.UsesDots
		b.declare(fn.Arg)
	}
	b.statements(fn.Body)
	b.emit(Instr{Op: Return})
	return b.Proto
}

func (b *builder) closure(fn *syntax.Function, dst int) {
	inner := function(fn, b.height)
	for _, v := range fn.Upvalues {
		c := Capture{Local: true, Index: b.register(v)}
		if c.Index < 0 {
			c = Capture{Index: slices.Index(b.source.Upvalues, v)}
		}
		inner.Captures = append(inner.Captures, c)
	}
	b.emit(Instr{Op: Closure, A: dst, N: len(b.Protos)})
	b.Protos = append(b.Protos, inner)
}

// emit adds an instruction and returns its index. One with no line gets that of the last.
func (b *builder) emit(in Instr) int {
	if in.Line == 0 {
		in.Line = b.line
	}
	b.line = in.Line
	b.Code = append(b.Code, in)
	return len(b.Code) - 1
}

func (b *builder) jump() jumps { return jumps{b.emit(Instr{Op: Jump})} }

// land points the jumps at the next instruction.
func (b *builder) land(list jumps) {
	for _, pc := range list {
		b.Code[pc].Target = len(b.Code)
	}
}

// reserve takes n registers and returns the first.
func (b *builder) reserve(n int) int {
	first := b.free
	if b.free += n; b.free > maxRegisters {
		panic(&syntax.Error{Line: b.line, Message: "function or expression too complex"})
	}
	b.Registers = max(b.Registers, b.free)
	return first
}

func (b *builder) descend() {
	if b.height++; b.height > maxHeight {
		panic(&syntax.Error{Line: b.line, Message: "chunk has too many syntax levels"})
	}
}

// declare makes locals of the registers after the present ones.
func (b *builder) declare(vars ...*syntax.Variable) {
	b.free = len(b.locals)
	b.reserve(len(vars))
	b.locals = append(b.locals, vars...)
}

func (b *builder) register(v *syntax.Variable) int { return slices.Index(b.locals, v) }

// closeFrom detaches the locals from first up, if any is captured.
func (b *builder) closeFrom(first int) {
	if slices.ContainsFunc(b.locals[first:], func(v *syntax.Variable) bool { return v != nil && v.Captured }) {
		b.emit(Instr{Op: Close, A: first})
	}
}

// endScope drops the locals from first up.
func (b *builder) endScope(first int) {
	b.closeFrom(first)
	b.locals, b.free = b.locals[:first], first
}

// name records that the next instruction finds e in the register.
func (b *builder) name(register int, e syntax.Expr) {
	switch e := e.(type) {
	case *syntax.Local:
		b.origin(register, "local", e.Var.Name)
	case *syntax.Upvalue:
		b.origin(register, "upvalue", e.Name)
	case *syntax.Global:
		b.origin(register, "global", e.Name)
	case *syntax.Index:
		name := "?"
		if key := syntax.AsConst(e.Key, syntax.String); key != nil {
			name = key.Str
		}
		b.origin(register, "field", name)
	}
}

func (b *builder) origin(register int, kind, name string) {
	b.Origins[Operand{len(b.Code), register}] = Origin{kind, name}
}

func stringConst(s string) *syntax.Const { return &syntax.Const{Kind: syntax.String, Str: s} }
