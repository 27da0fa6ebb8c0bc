package cmsgpack

import (
	"math"

	"github.com/sorrel-db/sorrel/internal/lua"
	"github.com/sorrel-db/sorrel/internal/lua/number"
)

// maxPackDepth is the level at which a table is written as nil, which ends a cycle.
const maxPackDepth = 16

type packer struct {
	l *lua.State
	b *lua.Buffer
}

func pack(l *lua.State) int {
	if l.Top() == 0 {
		l.ArgError(0, "MessagePack pack needs input.")
	}
	p := packer{l, l.NewBuffer()}
	for _, v := range l.Args() {
		p.value(v, 0)
	}
	return l.Return(p.b.Finish())
}

// put writes a first byte and then the low bytes of word, the highest first.
func (p packer) put(first byte, word uint64, bytes int) {
	p.b.Grow(1 + bytes)
	out := append(p.b.B, first)
	for i := bytes - 1; i >= 0; i-- {
		out = append(out, byte(word>>(8*i)))
	}
	p.b.B = out
}

// narrowest writes word in the first form that holds its magnitude. The forms
// start at first, which takes that many bytes, and double in width.
func (p packer) narrowest(first byte, bytes int, word, magnitude uint64) {
	for magnitude>>(8*bytes) != 0 {
		first, bytes = first+1, 2*bytes
	}
	p.put(first, word, bytes)
}

func (p packer) value(v lua.Value, depth int) {
	switch t := v.Type(); {
	case t == lua.TypeNumber:
		p.number(v.Float())
	case t == lua.TypeString:
		if n := uint64(len(v.Str())); n < 32 {
			p.b.AddByte(fixString | byte(n))
		} else {
			p.narrowest(string8, 1, n, n)
		}
		p.b.Add(v.Str())
	case t == lua.TypeTable && depth < maxPackDepth:
		p.table(v.Table(), depth+1)
	case t != lua.TypeBoolean:
		p.b.AddByte(codeNil)
	case v.Truth():
		p.b.AddByte(codeTrue)
	default:
		p.b.AddByte(codeFalse)
	}
}

func (p packer) number(f float64) {
	switch i := number.Int64(f); {
	case float64(i) != f && float64(float32(f)) == f:
		p.put(float32Of, uint64(math.Float32bits(float32(f))), 4)
	case float64(i) != f:
		p.put(float64Of, math.Float64bits(f), 8)
	case -32 <= i && i <= math.MaxInt8:
		p.b.AddByte(byte(i))
	case i > 0:
		p.narrowest(uint8Of, 1, uint64(i), uint64(i))
	default:
		p.narrowest(int8Of, 1, uint64(i), uint64(^i)<<1)
	}
}

func (p packer) header(fixed, wide byte, n int) {
	if n < 16 {
		p.b.AddByte(fixed | byte(n))
	} else {
		p.narrowest(wide, 2, uint64(n), uint64(n))
	}
}

// table writes an array if the keys are exactly 1 to n, and otherwise a map.
func (p packer) table(t *lua.Table, depth int) {
	p.l.Poll()
	count, greatest, whole := 0, 0.0, true
	for key := range t.All {
		f := key.Float()
		count, greatest, whole = count+1, max(greatest, f), whole && f >= 1 && f == math.Floor(f)
	}
	if whole && greatest == float64(count) {
		p.header(fixArray, array16, count)
		for i := range count {
			p.value(t.At(i+1), depth)
		}
		return
	}
	p.header(fixMap, map16, count)
	for key, value := range t.All {
		p.value(key, depth)
		p.value(value, depth)
	}
}
