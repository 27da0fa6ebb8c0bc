package filter

import (
	"bytes"
	"math"
	"slices"

	"github.com/sorrel-db/sorrel/internal/number"
)

type kind uint8

const (
	numeric kind = iota // booleans too, as 1 and 0
	text
	array
	null
)

// value is an operand. An array of the expression has items; one of the attributes has the JSON
// after its opening bracket as its text.
type value struct {
	kind   kind
	number float64
	text   []byte
	items  []value
}

// float is 0 for all but numbers and strings that spell one.
func (v *value) float() float64 {
	if v.kind != text {
		return v.number
	}
	if x, ok := number.ParseBound(v.text); ok {
		return x
	}
	return 0
}

func (v *value) truth() bool { return v.number != 0 || v.kind == array || len(v.text) > 0 }

func (v *value) equals(w value) bool {
	switch {
	case v.kind == text && w.kind == text:
		return bytes.Equal(v.text, w.text)
	case v.kind == null || w.kind == null:
		return v.kind == w.kind
	}
	return v.float() == w.float()
}

func (v *value) in(w *value) bool {
	if w.kind != array {
		return v.kind == text && w.kind == text && bytes.Contains(w.text, v.text)
	}
	for b, more := skipSpace(w.text), true; more; b, more = after(b, ',') {
		var item value
		if item, b, more = member(b); !more {
			break
		}
		if v.equals(item) {
			return true
		}
	}
	return slices.ContainsFunc(w.items, v.equals)
}

// Filter is a compiled expression, for one goroutine.
type Filter struct {
	program []instruction
	stack   []value
}

// Match reports whether there are attributes, they have all the fields that the expression names,
// and it is true of them.
func (f *Filter) Match(attributes []byte) bool {
	if len(attributes) == 0 {
		return false
	}
	f.stack = f.stack[:0]
	for i := range f.program {
		switch in, top := &f.program[i], len(f.stack)-1; in.op {
		case opValue:
			f.stack = append(f.stack, in.operand)
		case opField:
			v, ok := field(attributes, in.operand.text)
			if !ok {
				return false
			}
			f.stack = append(f.stack, v)
		case opNot:
			f.stack[top] = value{number: oneIf(!f.stack[top].truth())}
		default:
			f.stack[top-1] = value{number: apply(in.op, &f.stack[top-1], &f.stack[top])}
			f.stack = f.stack[:top]
		}
	}
	return f.stack[0].truth()
}

func oneIf(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

func apply(op opcode, a, b *value) float64 {
	switch op {
	case opOr:
		return oneIf(a.truth() || b.truth())
	case opAnd:
		return oneIf(a.truth() && b.truth())
	case opEqual, opUnequal:
		return oneIf(a.equals(*b) == (op == opEqual))
	case opIn:
		return oneIf(a.in(b))
	default:
		return calculate(op, a.float(), b.float())
	}
}

func calculate(op opcode, x, y float64) float64 {
	switch op {
	case opLess:
		return oneIf(x < y)
	case opAtMost:
		return oneIf(x <= y)
	case opGreater:
		return oneIf(x > y)
	case opAtLeast:
		return oneIf(x >= y)
	case opAdd:
		return x + y
	case opSubtract:
		return x - y
	case opMultiply:
		return x * y
	case opDivide:
		return x / y
	case opRemainder:
		return math.Mod(x, y)
	default:
		return math.Pow(x, y)
	}
}
