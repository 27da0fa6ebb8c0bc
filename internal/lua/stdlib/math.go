package stdlib

import (
	"math"

	"github.com/sorrel-db/sorrel/internal/lua"
	"github.com/sorrel-db/sorrel/internal/lua/number"
)

func openMath(l *lua.State, random *Random) *lua.Table {
	const radiansPerDegree = math.Pi / 180
	library := lua.Library{
		"atan2": binary(math.Atan2),
		"fmod":  binary(remainder),
		"mod":   binary(remainder),
		"pow":   binary(number.Pow),
		"frexp": func(l *lua.State) int {
			fraction, exponent := math.Frexp(l.CheckNumber(1))
			return results(l, lua.Number(fraction), lua.Int(exponent))
		},
		"ldexp":      func(l *lua.State) int { return l.Return(lua.Number(math.Ldexp(l.CheckNumber(1), l.CheckInt32(2)))) },
		"max":        func(l *lua.State) int { return extreme(l, 1) },
		"min":        func(l *lua.State) int { return extreme(l, -1) },
		"modf":       splitFraction,
		"random":     random.draw,
		"randomseed": random.reseed,
	}
	for name, f := range map[string]func(float64) float64{
		"abs": math.Abs, "acos": math.Acos, "asin": math.Asin, "atan": math.Atan, "ceil": math.Ceil,
		"cos": signedNaN(math.Cos), "cosh": math.Cosh, "exp": math.Exp, "floor": math.Floor,
		"log": math.Log, "log10": log10, "sin": signedNaN(math.Sin), "sinh": math.Sinh,
		"sqrt": math.Sqrt, "tan": signedNaN(math.Tan), "tanh": math.Tanh,
		"deg": func(x float64) float64 { return x / radiansPerDegree },
		"rad": func(x float64) float64 { return x * radiansPerDegree },
	} {
		library[name] = func(l *lua.State) int { return l.Return(lua.Number(f(l.CheckNumber(1)))) }
	}
	t := l.Register(l.NewTable(0, 0), library)
	l.Define(t, lua.String("huge"), lua.Number(math.Inf(1)))
	l.Define(t, lua.String("pi"), lua.Number(math.Pi))
	return t
}

func binary(f func(x, y float64) float64) lua.GoFunc {
	return func(l *lua.State) int { return l.Return(lua.Number(f(l.CheckNumber(1), l.CheckNumber(2)))) }
}

func signedNaN(f func(float64) float64) func(float64) float64 {
	return func(x float64) float64 { return number.SignNaN(f(x), x) }
}

func remainder(x, y float64) float64 {
	// math.Mod takes a step for each bit of the quotient.
	if a, b := number.Int64(x), number.Int64(y); a > 0 && b > 0 && float64(a) == x && float64(b) == y {
		return float64(a % b)
	}
	return number.SignNaN(math.Mod(x, y), x)
}

// log10 is exact for powers of ten, which math.Log10 is not.
func log10(x float64) float64 {
	result := math.Log10(x)
	if whole := math.Round(result); math.Abs(whole) < 300 && number.Pow(10, whole) == x {
		return whole
	}
	return result
}

func splitFraction(l *lua.State) int {
	whole, fraction := math.Modf(l.CheckNumber(1))
	if math.IsInf(whole, 0) {
		fraction = math.Copysign(0, whole)
	}
	return results(l, lua.Number(whole), lua.Number(fraction))
}

// extreme returns the greatest argument or, with sign -1, the least.
func extreme(l *lua.State, sign float64) int {
	best := l.CheckNumber(1)
	for i := 2; i <= l.Top(); i++ {
		if f := l.CheckNumber(i); f*sign > best*sign {
			best = f
		}
	}
	return l.Return(lua.Number(best))
}
