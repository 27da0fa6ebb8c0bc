package lua

import (
	"fmt"
	"slices"

	"github.com/sorrel-db/sorrel/internal/lua/compile"
	"github.com/sorrel-db/sorrel/internal/lua/number"
)

// ArgError fails with "bad argument #n to 'name' (message)".
func (l *State) ArgError(n int, message string) {
	called := l.calledAs()
	if called.Kind == "method" {
		if n--; n == 0 {
			l.Errorf("calling '%s' on bad self (%s)", called.Name, message)
		}
	}
	l.Errorf("bad argument #%d to '%s' (%s)", n, called.Name, message)
}

// calledAs returns the variable through which the running function was called.
func (l *State) calledAs() compile.Origin {
	if caller := l.frame.outer; caller != nil && caller.isLua() {
		i := &caller.fn.proto.code[caller.at()]
		if i.op == compile.Call || i.op == compile.TailCall || i.op == compile.IterLoop {
			if origin, ok := caller.origin(i.a.index()); ok {
				return origin
			}
		}
	}
	return compile.Origin{Name: "?"}
}

// ArgTypeError fails because argument n is not what was expected.
func (l *State) ArgTypeError(n int, expected Type) {
	got := "no value"
	if n <= l.Top() {
		got = l.Arg(n).Type().String()
	}
	l.ArgError(n, fmt.Sprintf("%s expected, got %s", expected, got))
}

// CheckAny returns argument n, which may be nil but not missing.
func (l *State) CheckAny(n int) Value {
	if n > l.Top() {
		l.ArgError(n, "value expected")
	}
	return l.Arg(n)
}

// CheckType returns argument n, which must have that type.
func (l *State) CheckType(n int, t Type) Value {
	v := l.Arg(n)
	if v.Type() != t {
		l.ArgTypeError(n, t)
	}
	return v
}

// CheckTable returns argument n as a table.
func (l *State) CheckTable(n int) *Table { return l.CheckType(n, TypeTable).table() }

// CheckNumber returns argument n as a number, converting a string.
func (l *State) CheckNumber(n int) float64 {
	v := l.Arg(n)
	if v.IsNumber() {
		return v.num()
	}
	f, ok := v.ToNumber()
	if !ok {
		l.ArgTypeError(n, TypeNumber)
	}
	return f
}

// CheckInt returns argument n cut to an integer.
func (l *State) CheckInt(n int) int { return int(number.Int64(l.CheckNumber(n))) }

// CheckInt32 is CheckInt wrapped round to 32 bits, as Lua 5.1 reads most counts and indexes.
func (l *State) CheckInt32(n int) int { return int(int32(l.CheckInt(n))) }

// OptInt is CheckInt with a fallback for a nil or missing argument.
func (l *State) OptInt(n, fallback int) int {
	if l.Arg(n).IsNil() {
		return fallback
	}
	return l.CheckInt(n)
}

// OptInt32 is CheckInt32 with a fallback for a nil or missing argument.
func (l *State) OptInt32(n, fallback int) int { return int(int32(l.OptInt(n, fallback))) }

// CheckString returns argument n as a string, converting a number.
func (l *State) CheckString(n int) string {
	v := l.Arg(n)
	if v.IsString() {
		return v.str()
	}
	if !v.IsNumber() {
		l.ArgTypeError(n, TypeString)
	}
	return l.NumberString(v.num()).str()
}

// OptString is CheckString with a fallback for a nil or missing argument.
func (l *State) OptString(n int, fallback string) string {
	if l.Arg(n).IsNil() {
		return fallback
	}
	return l.CheckString(n)
}

// CheckOption returns which of the options argument n is.
func (l *State) CheckOption(n int, options ...string) int {
	s := l.CheckString(n)
	i := slices.Index(options, s)
	if i < 0 {
		l.ArgError(n, "invalid option '"+s+"'")
	}
	return i
}
