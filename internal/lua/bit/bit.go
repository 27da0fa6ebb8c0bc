// Package bit is the Lua library of operations on 32-bit integers. The host
// calls it when it sets up a state.
package bit

import (
	"math"
	"math/bits"

	"github.com/sorrel-db/sorrel/internal/lua"
)

// Open defines the global "bit".
func Open(l *lua.State) {
	l.Define(l.Globals(), lua.String("bit"), l.Register(l.NewTable(0, 0), lua.Library{
		"tobit":   func(l *lua.State) int { return result(l, arg(l, 1)) },
		"bnot":    func(l *lua.State) int { return result(l, ^arg(l, 1)) },
		"bswap":   func(l *lua.State) int { return result(l, bits.ReverseBytes32(arg(l, 1))) },
		"band":    fold(func(a, b uint32) uint32 { return a & b }),
		"bor":     fold(func(a, b uint32) uint32 { return a | b }),
		"bxor":    fold(func(a, b uint32) uint32 { return a ^ b }),
		"lshift":  shift(func(a uint32, n int) uint32 { return a << n }),
		"rshift":  shift(func(a uint32, n int) uint32 { return a >> n }),
		"arshift": shift(func(a uint32, n int) uint32 { return uint32(int32(a) >> n) }),
		"rol":     shift(bits.RotateLeft32),
		"ror":     shift(func(a uint32, n int) uint32 { return bits.RotateLeft32(a, -n) }),
		"tohex":   toHex,
	}).Value())
}

// arg rounds argument n to the nearest integer, modulo 2^32. Adding 1.5 * 2^52
// leaves that integer in the low bits of the sum.
func arg(l *lua.State, n int) uint32 { return uint32(math.Float64bits(l.CheckNumber(n) + 3<<51)) }

func result(l *lua.State, u uint32) int { return l.Return(lua.Int(int(int32(u)))) }

func fold(op func(a, b uint32) uint32) lua.GoFunc {
	return func(l *lua.State) int {
		u := arg(l, 1)
		for n := l.Top(); n > 1; n-- {
			u = op(u, arg(l, n))
		}
		return result(l, u)
	}
}

func shift(op func(a uint32, n int) uint32) lua.GoFunc {
	return func(l *lua.State) int { return result(l, op(arg(l, 1), int(arg(l, 2)&31))) }
}

func toHex(l *lua.State) int {
	var text [8]byte
	u, width, digits := arg(l, 1), int64(len(text)), "0123456789abcdef"
	if l.Top() > 1 {
		width = int64(int32(arg(l, 2)))
	}
	if width < 0 {
		width, digits = -width, "0123456789ABCDEF"
	}
	for i := range text {
		text[i] = digits[u>>(28-4*i)&15]
	}
	return l.Return(l.NewBytes(text[max(int64(len(text))-width, 0):]))
}
