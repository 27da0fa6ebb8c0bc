package lua

import (
	"errors"
	"fmt"
	"strings"

	"github.com/sorrel-db/sorrel/internal/lua/compile"
	"github.com/sorrel-db/sorrel/internal/lua/syntax"
)

// Chunk is compiled source. It is immutable, and states may share it.
type Chunk struct {
	name  string
	main  *proto
	bytes int
}

// Bytes returns roughly how much memory the chunk holds.
func (c *Chunk) Bytes() int { return c.bytes }

// proto is a compile.Proto in the form that the machine runs.
type proto struct {
	code      []instr
	params    int
	registers int
	vararg    bool
	argTable  bool
	protos    []*proto
	captures  []compile.Capture
	lines     []int32
	origins   map[compile.Operand]compile.Origin
	chunk     *Chunk
}

// instr is a compile.Instr with nothing left to decode or look up.
type instr struct {
	op      compile.Op
	when    bool
	a, b, c register
	n, m    int32
	target  *instr
	k       Value
}

// Widths to which a chunk's name is cut in messages.
const (
	syntaxNameBytes  = 80
	runtimeNameBytes = 60
)

// Compile compiles source text. Messages show a name that starts with '@' or
// '=' without that character, and any other as [string "name"]. Compiling may
// take up to memoryLimit bytes; beyond that the error is ErrMemory.
func Compile(name, source string, memoryLimit int) (*Chunk, error) {
	return compileChunk(name, source, func(bytes int) {
		if bytes > memoryLimit {
			panic(&syntax.Error{Message: ErrMemory.Error()})
		}
	})
}

// Compile is for source that a script supplies. It can be interrupted, and
// counts against the run's memory.
func (l *State) Compile(name, source string) (*Chunk, error) {
	allowed := 0
	return compileChunk(name, source, func(bytes int) {
		if l.Poll(); bytes > allowed {
			allowed = bytes + bytes/4
			l.Charge(allowed)
		}
	})
}

// compileChunk calls check again and again with the memory taken so far.
func compileChunk(name, source string, check func(bytes int)) (*Chunk, error) {
	taken := 0
	main, err := compile.Source(source, func(bytes int) {
		taken += bytes
		check(taken)
	})
	switch {
	case err == nil:
	case err.Message == ErrMemory.Error():
		return nil, ErrMemory
	default:
		return nil, errors.New(shortName(name, syntaxNameBytes) + ":" + err.Error())
	}
	c := &Chunk{name: name, bytes: len(name)}
	c.main = c.link(main, map[string]Value{})
	return c, nil
}

// link builds a proto. Equal strings share their bytes, so that most keys match by address.
func (c *Chunk) link(from *compile.Proto, known map[string]Value) *proto {
	const protoBytes, originBytes = 256, 64
	p := &proto{
		code: make([]instr, len(from.Code)+1), lines: make([]int32, len(from.Code)),
		params: from.Params, registers: max(from.Registers, 1), vararg: from.Vararg, argTable: from.ArgTable,
		captures: from.Captures, origins: from.Origins, chunk: c,
	}
	for pc, in := range from.Code {
		if in.Op == compile.NewTable {
			in.N = roundUpToFourBits(in.N)
		}
		p.lines[pc] = int32(in.Line)
		p.code[pc] = instr{
			op: in.Op, when: in.When, n: int32(in.N), m: int32(in.M), target: &p.code[in.Target],
			a: register(in.A * valueBytes), b: register(in.B * valueBytes), c: register(in.C * valueBytes),
			k: c.constant(in.K, known),
		}
	}
	for _, inner := range from.Protos {
		p.protos = append(p.protos, c.link(inner, known))
	}
	c.bytes += protoBytes + len(p.code)*instrBytes + len(p.origins)*originBytes
	return p
}

// roundUpToFourBits gives the array size that Lua 5.1 gives a constructor of n items.
func roundUpToFourBits(n int) int {
	shift := 0
	for ; n >= 16; shift++ {
		n = (n + 1) / 2
	}
	return n << shift
}

func (c *Chunk) constant(k *syntax.Const, known map[string]Value) Value {
	switch {
	case k == nil || k.Kind == syntax.Nil:
		return Value{}
	case k.Kind == syntax.Number:
		return Number(k.Num)
	case k.Kind != syntax.String:
		return Bool(k.Kind == syntax.True)
	}
	v, ok := known[k.Str]
	if !ok {
		v = Key(k.Str)
		known[k.Str] = v
		c.bytes += len(k.Str)
	}
	return v
}

// index returns the number of the register.
func (r register) index() int { return int(r) / valueBytes }

// shortName returns a chunk's name as messages show it, in less than width bytes.
func shortName(name string, width int) string {
	name = UntilZero(name)
	if rest, ok := strings.CutPrefix(name, "="); ok {
		return rest[:min(len(rest), width-1)]
	}
	if rest, ok := strings.CutPrefix(name, "@"); ok {
		if keep := width - 8; len(rest) > keep {
			return "..." + rest[len(rest)-keep:]
		}
		return rest
	}
	shown := name[:min(len(name), width-17)]
	if end := strings.IndexAny(shown, "\r\n"); end >= 0 {
		shown = shown[:end]
	}
	if len(shown) < len(name) {
		shown += "..."
	}
	return fmt.Sprintf(`[string "%s"]`, shown)
}
