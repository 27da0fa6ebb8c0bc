package cjson

import (
	"math"

	"github.com/sorrel-db/sorrel/internal/lua"
	"github.com/sorrel-db/sorrel/internal/lua/number"
)

// escapes has, for each byte, the letter that follows the backslash, or 0 if
// the byte stands for itself. It is never written.
var escapes = func() [256]byte {
	table := [256]byte{'"': '"', '\\': '\\', '/': '/', '\b': 'b', '\t': 't', '\n': 'n', '\f': 'f', '\r': 'r', 0x7f: 'u'}
	for c := range ' ' {
		if table[c] == 0 {
			table[c] = 'u'
		}
	}
	return table
}()

type encoder struct {
	*settings
	l *lua.State
	b *lua.Buffer
}

func (m *module) encode(l *lua.State) int {
	checkOneArg(l)
	e := encoder{&m.settings, l, l.NewBuffer()}
	e.value(l.Arg(1), 0)
	return l.Return(e.b.Finish())
}

func (e *encoder) refuse(t lua.Type, reason string) { e.l.Errorf("Cannot serialise %s: %s", t, reason) }

func (e *encoder) value(v lua.Value, depth int) {
	switch t := v.Type(); {
	case t == lua.TypeString:
		e.string(v.Str())
	case t == lua.TypeNumber:
		e.number(v.Float())
	case t == lua.TypeTable:
		e.table(v.Table(), depth+1)
	case t == lua.TypeBoolean:
		e.b.Add(v.String())
	case t == lua.TypeNil || v.IsNull():
		e.b.Add("null")
	default:
		e.refuse(t, "type not supported")
	}
}

func (e *encoder) string(s string) {
	const hex = "0123456789abcdef"
	b := e.b
	b.Grow(len(s) + 2)
	b.B = append(b.B, '"')
	copied := 0
	for i := range len(s) {
		c := s[i]
		if escapes[c] == 0 {
			continue
		}
		b.Grow(len(s) - copied + len(`\u0000"`))
		b.B = append(append(b.B, s[copied:i]...), '\\', escapes[c])
		if escapes[c] == 'u' {
			b.B = append(b.B, '0', '0', hex[c>>4], hex[c&15])
		}
		copied = i + 1
	}
	b.B = append(append(b.B, s[copied:]...), '"')
}

func (e *encoder) number(f float64) {
	b := e.b
	b.Grow(lua.MaxNumberBytes)
	switch invalid := math.IsNaN(f) || math.IsInf(f, 0); {
	case invalid && e.encodeInvalid == off:
		e.refuse(lua.TypeNumber, "must not be NaN or Inf")
	case invalid && e.encodeInvalid == asNull:
		b.Add("null")
	case math.IsNaN(f):
		b.Add("nan")
	case e.precision == number.Precision:
		b.B = number.Append(b.B, f)
	default:
		b.B = number.AppendFloat(b.B, f, 'g', e.precision)
	}
}

func (e *encoder) table(t *lua.Table, depth int) {
	if e.l.Poll(); depth > min(e.encodeDepth, maxDepth) {
		e.l.Errorf("Cannot serialise, excessive nesting (%d)", depth)
	}
	length, isArray := e.arrayLength(t)
	if !isArray {
		e.object(t, depth)
		return
	}
	e.b.AddByte('[')
	for i := range length {
		if e.l.Poll(); i > 0 {
			e.b.AddByte(',')
		}
		e.value(t.At(i+1), depth)
	}
	e.b.AddByte(']')
}

// arrayLength decides whether t is written as an array, and of what length.
func (e *encoder) arrayLength(t *lua.Table) (length int, isArray bool) {
	if t.Metatable() != nil && e.l.MetaField(t.Value(), arrayField).Truth() {
		return t.Len(), true
	}
	count := 0
	for key, _, at := t.Next(0); !key.IsNil(); key, _, at = t.Next(at) {
		f := key.Float()
		if f < 1 || f > math.MaxInt32 || f != float64(int(f)) {
			return 0, false
		}
		length, count = max(length, int(f)), count+1
	}
	if e.sparseRatio > 0 && length > count*e.sparseRatio && length > e.sparseSafe {
		if e.sparseConvert == off {
			e.refuse(lua.TypeTable, "excessively sparse array")
		}
		return 0, false
	}
	return length, length > 0
}

func (e *encoder) object(t *lua.Table, depth int) {
	e.b.AddByte('{')
	start := len(e.b.B)
	for key, value, at := t.Next(0); !key.IsNil(); key, value, at = t.Next(at) {
		if len(e.b.B) > start {
			e.b.AddByte(',')
		}
		switch {
		case key.IsString():
			e.string(key.Str())
		case key.IsNumber():
			e.b.AddByte('"')
			e.number(key.Float())
			e.b.AddByte('"')
		default:
			e.refuse(key.Type(), "table key must be a number or string")
		}
		e.b.AddByte(':')
		e.value(value, depth)
	}
	e.b.AddByte('}')
}
