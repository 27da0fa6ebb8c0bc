package stdlib

import (
	"math"
	"math/bits"
	"strings"

	"github.com/sorrel-db/sorrel/internal/lua"
	"github.com/sorrel-db/sorrel/internal/lua/number"
)

func openBase(l *lua.State, globals *lua.Table) {
	l.Register(globals, lua.Library{
		"assert":         assert,
		"collectgarbage": newCollector().control,
		"error":          raise,
		"gcinfo":         func(l *lua.State) int { return l.Return(lua.Int(l.Measure() >> 10)) },
		"getmetatable":   getMetatable,
		"ipairs":         func(l *lua.State) int { return iteration(l, l.Iterators().Ipairs, lua.Int(0)) },
		"load":           load,
		"loadstring":     func(l *lua.State) int { return compile(l, l.CheckString(1), l.OptString(2, l.CheckString(1))) },
		"pairs":          func(l *lua.State) int { return iteration(l, l.Iterators().Next, lua.Nil()) },
		"pcall":          pcall,
		"rawequal":       func(l *lua.State) int { return l.Return(lua.Bool(lua.RawEqual(l.CheckAny(1), l.CheckAny(2)))) },
		"rawget":         func(l *lua.State) int { return l.Return(l.CheckTable(1).Get(l.CheckAny(2))) },
		"rawset":         rawSet,
		"select":         selectArgs,
		"setmetatable":   setMetatable,
		"tonumber":       toNumber,
		"tostring":       toString,
		"type":           func(l *lua.State) int { return l.Return(lua.String(l.CheckAny(1).Type().String())) },
		"unpack":         unpack,
		"xpcall":         xpcall,
	})
	l.Define(globals, lua.String("next"), l.Iterators().Next)
	l.Define(globals, lua.String("_VERSION"), lua.String("Lua 5.1"))
}

// results pushes its values and returns their count.
func results(l *lua.State, values ...lua.Value) int {
	for _, v := range values {
		l.Push(v)
	}
	return len(values)
}

func assert(l *lua.State) int {
	if !l.CheckAny(1).Truth() {
		l.Errorf("%s", lua.UntilZero(l.OptString(2, "assertion failed!")))
	}
	return l.Top()
}

func raise(l *lua.State) int {
	raiseAt(l, l.Arg(1), l.OptInt32(2, 1))
	return 0
}

// raiseAt raises v, after the position of a level if v is text.
func raiseAt(l *lua.State, v lua.Value, level int) {
	if v.IsText() && level > 0 {
		b := l.NewBuffer()
		b.Add(l.Where(level))
		b.AddText(v)
		v = b.Finish()
	}
	l.Raise(v)
}

func pcall(l *lua.State) int {
	l.CheckAny(1)
	l.Insert(1, lua.Bool(true))
	if err := l.PCall(l.Top()-2, lua.All); err != nil {
		return results(l, lua.Bool(false), err.Value)
	}
	return l.Top()
}

// xpcall calls its handler after unwinding. Without a debug library, a script can hardly tell.
func xpcall(l *lua.State) int {
	const maxHandlerFailures = 200
	handler, body := l.CheckAny(2), l.Arg(1)
	l.SetTop(2)
	results(l, lua.Bool(true), body)
	err := l.PCall(0, lua.All)
	if err == nil {
		return l.Top() - 2
	}
	for tries := 0; tries < maxHandlerFailures && handler.Function() != nil; tries++ {
		results(l, lua.Bool(false), handler, err.Value)
		if err = l.PCall(1, 1); err == nil {
			return 2
		}
	}
	return results(l, lua.Bool(false), lua.String("error in error handling"))
}

func iteration(l *lua.State, iterator, start lua.Value) int {
	return results(l, iterator, l.CheckTable(1).Value(), start)
}

func getMetatable(l *lua.State) int {
	v := l.CheckAny(1)
	if meta := l.Metatable(v); meta != nil && l.MetaField(v, "__metatable").IsNil() {
		return l.Return(meta.Value())
	}
	return l.Return(l.MetaField(v, "__metatable"))
}

func setMetatable(l *lua.State) int {
	t, meta := l.CheckTable(1), l.Arg(2)
	if l.Top() < 2 || !meta.IsNil() && meta.Table() == nil {
		l.ArgError(2, "nil or table expected")
	}
	if !l.MetaField(t.Value(), "__metatable").IsNil() {
		l.Errorf("cannot change a protected metatable")
	}
	l.SetMetatable(t, meta.Table())
	return l.Return(t.Value())
}

func rawSet(l *lua.State) int {
	l.RawSet(l.CheckTable(1), l.CheckAny(2), l.CheckAny(3))
	return l.Return(l.Arg(1))
}

func selectArgs(l *lua.State) int {
	count := l.Top() - 1
	if strings.HasPrefix(l.Arg(1).Str(), "#") {
		return l.Return(lua.Int(count))
	}
	first := l.CheckInt32(1)
	if first < 0 {
		first += count + 1
	}
	if first < 1 {
		l.ArgError(1, "index out of range")
	}
	return max(count-first+1, 0)
}

func unpack(l *lua.State) int {
	t, first, last := l.CheckTable(1), l.OptInt32(2, 1), l.OptInt32(3, 0)
	if l.Arg(3).IsNil() {
		last = t.Len()
	}
	if first > last {
		return 0
	}
	if int64(last)-int64(first) >= lua.MaxValues || !l.Fits(last-first+1) {
		l.Errorf("too many results to unpack")
	}
	for i := range last - first + 1 {
		l.Push(t.At(first + i))
	}
	return last - first + 1
}

func toString(l *lua.State) int {
	v := l.CheckAny(1)
	if v.IsNumber() {
		return l.Return(l.NumberString(v.Float()))
	}
	if handler := l.MetaField(v, "__tostring"); !handler.IsNil() {
		return l.Return(l.Apply(handler, v))
	}
	if v.IsString() {
		return l.Return(v)
	}
	return l.Return(l.NewString(v.String()))
}

func toNumber(l *lua.State) int {
	var f float64
	var ok bool
	if base := l.OptInt32(2, 10); base == 10 {
		f, ok = l.CheckAny(1).ToNumber()
	} else {
		s := l.CheckString(1)
		if base < 2 || base > 36 {
			l.ArgError(2, "base out of range")
		}
		f, ok = parseInBase(s, base)
	}
	if !ok {
		return l.Return(lua.Nil())
	}
	return l.Return(lua.Number(f))
}

// parseInBase follows C's strtoul: overflow saturates, and a minus sign wraps round.
func parseInBase(s string, base int) (float64, bool) {
	s, negative := strings.CutPrefix(number.SkipSpace(s), "-")
	if !negative {
		s = strings.TrimPrefix(s, "+")
	}
	if base == 16 && len(s) > 2 && strings.EqualFold(s[:2], "0x") {
		s = s[2:]
	}
	var sum, overflow uint64
	n := 0
	for ; n < len(s) && number.Digit(s[n]) < base; n++ {
		hi, lo := bits.Mul64(sum, uint64(base))
		lo, carry := bits.Add64(lo, uint64(number.Digit(s[n])), 0)
		sum, overflow = lo, overflow|hi|carry
	}
	if overflow != 0 {
		sum = math.MaxUint64
	} else if negative {
		sum = -sum
	}
	return float64(sum), n > 0 && number.IsEnd(s[n:])
}

func compile(l *lua.State, source, name string) int {
	chunk, err := l.Compile(name, source)
	if err != nil {
		return results(l, lua.Nil(), l.NewString(err.Error()))
	}
	return l.Return(l.Load(chunk))
}

func load(l *lua.State) int {
	name, reader := l.OptString(2, "=(load)"), l.CheckType(1, lua.TypeFunction)
	source := l.NewBuffer()
	for {
		l.Push(reader)
		if err := l.PCall(0, 1); err != nil {
			source.Release()
			return results(l, lua.Nil(), err.Value)
		}
		switch piece := l.Pop(); {
		case piece.IsNil() || piece.IsString() && piece.Str() == "":
			l.Push(source.Finish())
			return compile(l, l.Arg(l.Top()).Str(), name)
		case !piece.IsText():
			source.Release()
			return results(l, lua.Nil(), l.NewString(l.Where(1)+"reader function must return a string"))
		default:
			source.AddText(piece)
		}
	}
}

// collector stands in for the controls of Lua's collector. Go's runs by itself,
// so the two tuning values are only remembered, for the length of a run.
type collector struct{ pause, stepMultiplier int }

func newCollector() *collector { return &collector{200, 200} }

func (c *collector) control(l *lua.State) int {
	option, value := l.OptString(1, "collect"), l.OptInt32(2, 0)
	previous := 0
	switch option {
	case "collect", "stop", "restart":
	case "count":
		return l.Return(lua.Number(float64(l.Measure()) / 1024))
	case "step":
		return l.Return(lua.Bool(true))
	case "setpause":
		previous, c.pause = c.pause, value
	case "setstepmul":
		previous, c.stepMultiplier = c.stepMultiplier, value
	default:
		l.ArgError(1, "invalid option '"+option+"'")
	}
	l.AtEnd(c)
	return l.Return(lua.Int(previous))
}

// Restore implements lua.Restorer.
func (c *collector) Restore() { *c = *newCollector() }
