package stdlib

import (
	"math"
	"slices"

	"github.com/sorrel-db/sorrel/internal/lua"
)

func openString(l *lua.State) *lua.Table {
	library := l.Register(l.NewTable(0, 0), lua.Library{
		"byte":    byteCodes,
		"char":    fromCodes,
		"dump":    dump,
		"find":    find,
		"format":  format,
		"gfind":   eachMatch,
		"gmatch":  eachMatch,
		"gsub":    substitute,
		"len":     func(l *lua.State) int { return l.Return(lua.Int(len(l.CheckString(1)))) },
		"lower":   func(l *lua.State) int { return changeCase(l, 'A') },
		"match":   match,
		"rep":     repeat,
		"reverse": reverse,
		"sub":     substring,
		"upper":   func(l *lua.State) int { return changeCase(l, 'a') },
	})
	meta := l.NewTable(0, 1)
	l.Define(meta, lua.String("__index"), library.Value())
	meta.Freeze()
	l.SetStringMetatable(meta)
	return library
}

// absolute turns a position that may count from the end into one that counts from 1.
func absolute(position, length int) int {
	if position < 0 {
		return max(position+length+1, 0)
	}
	return position
}

// between returns the part of s from first to last, both counting from 1.
func between(s string, first, last int) string {
	if first, last = max(first, 1), min(last, len(s)); first > last {
		return ""
	}
	return s[first-1 : last]
}

func substring(l *lua.State) int {
	s := l.CheckString(1)
	return l.Return(l.NewString(between(s, absolute(l.CheckInt(2), len(s)), absolute(l.OptInt(3, -1), len(s)))))
}

func byteCodes(l *lua.State) int {
	s := l.CheckString(1)
	first := absolute(l.OptInt(2, 1), len(s))
	s = between(s, first, absolute(l.OptInt(3, first), len(s)))
	l.NeedRoom(len(s), "string slice too long")
	for i := range len(s) {
		l.Push(lua.Int(int(s[i])))
	}
	return len(s)
}

func fromCodes(l *lua.State) int {
	b := l.NewBuffer()
	for i := 1; i <= l.Top(); i++ {
		code := l.CheckInt32(i)
		if code < 0 || code > math.MaxUint8 {
			l.ArgError(i, "invalid value")
		}
		b.AddByte(byte(code))
	}
	return l.Return(b.Finish())
}

// dump gives Lua's signature alone. There is no form of bytecode that can be
// loaded, so, as with any dump, loadstring refuses the result.
func dump(l *lua.State) int {
	if l.CheckType(1, lua.TypeFunction).Function().IsGo() {
		l.Errorf("unable to dump given function")
	}
	return l.Return(lua.String("\x1bLuaQ"))
}

// copyOfArg returns a buffer that holds the first argument.
func copyOfArg(l *lua.State) *lua.Buffer {
	b := l.NewBuffer()
	b.Add(l.CheckString(1))
	return b
}

// changeCase flips the 26 letters that start at from.
func changeCase(l *lua.State, from byte) int {
	b := copyOfArg(l)
	flipCase(b.B, from)
	return l.Return(b.Finish())
}

func flipCase(text []byte, from byte) {
	for i, c := range text {
		if c-from < 26 {
			text[i] = c ^ 0x20
		}
	}
}

func reverse(l *lua.State) int {
	b := copyOfArg(l)
	slices.Reverse(b.B)
	return l.Return(b.Finish())
}

func repeat(l *lua.State) int {
	s, count := l.CheckString(1), l.CheckInt32(2)
	size := int(min(int64(len(s))*int64(max(count, 0)), math.MaxInt/2))
	b := l.NewBuffer()
	if b.Grow(size); size > 0 {
		b.Add(s)
	}
	for len(b.B) < size {
		b.B = append(b.B, b.B[:min(len(b.B), size-len(b.B))]...)
	}
	return l.Return(b.Finish())
}
