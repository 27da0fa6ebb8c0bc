package stdlib

import (
	"strings"

	"github.com/sorrel-db/sorrel/internal/lua"
	"github.com/sorrel-db/sorrel/internal/lua/pattern"
)

// searchArgs reads a subject, a pattern and the offset to start from.
func searchArgs(l *lua.State) (subject, text string, from int) {
	subject, text = l.CheckString(1), l.CheckString(2)
	return subject, text, min(max(absolute(l.OptInt(3, 1), len(subject))-1, 0), len(subject))
}

func find(l *lua.State) int {
	subject, text, from := searchArgs(l)
	if l.Arg(4).Truth() || isLiteral(text) {
		i := indexOf(l, subject[from:], text)
		if i < 0 {
			return l.Return(lua.Nil())
		}
		return results(l, lua.Int(from+i+1), lua.Int(from+i+len(text)))
	}
	var m pattern.Matcher
	m.Reset(l, subject, text, true)
	start, end, ok := m.Find(from)
	if !ok {
		return l.Return(lua.Nil())
	}
	results(l, lua.Int(start+1), lua.Int(end))
	for i := range m.Captures() {
		l.Push(capture(l, &m, i, ""))
	}
	return 2 + m.Captures()
}

func isLiteral(text string) bool {
	for i := 0; i < len(text) && text[i] != 0; i++ {
		switch text[i] {
		case '^', '$', '*', '+', '?', '.', '(', '[', '%', '-':
			return false
		}
	}
	return true
}

// indexOf is strings.Index in pieces, as its worst case is the product of the two lengths.
func indexOf(l *lua.State, s, text string) int {
	const piece = 1 << 16
	for from := 0; from+len(text) <= len(s); from += piece {
		l.Poll()
		if i := strings.Index(s[from:min(from+piece+len(text), len(s))], text); i >= 0 {
			return from + i
		}
	}
	return -1
}

func match(l *lua.State) int {
	subject, text, from := searchArgs(l)
	var m pattern.Matcher
	m.Reset(l, subject, text, true)
	start, end, ok := m.Find(from)
	if !ok {
		return l.Return(lua.Nil())
	}
	return pushCaptures(l, &m, subject[start:end])
}

// capture returns capture i. The whole match stands in for the first when there are none.
func capture(l *lua.State, m *pattern.Matcher, i int, whole string) lua.Value {
	if i == 0 && m.Captures() == 0 {
		return l.NewString(whole)
	}
	text, position := m.Capture(i)
	if position != 0 {
		return lua.Int(position)
	}
	return l.NewString(text)
}

func pushCaptures(l *lua.State, m *pattern.Matcher, whole string) int {
	n := max(m.Captures(), 1)
	for i := range n {
		l.Push(capture(l, m, i, whole))
	}
	return n
}

func eachMatch(l *lua.State) int {
	subject, text, from := l.CheckString(1), l.CheckString(2), 0
	held := l.NewList([]lua.Value{lua.String(subject), lua.String(text)})
	return l.Return(l.NewClosure(func(l *lua.State) int {
		var m pattern.Matcher
		m.Reset(l, subject, text, false)
		start, end, ok := m.Find(from)
		if !ok {
			return 0
		}
		from = max(end, start+1)
		return pushCaptures(l, &m, subject[start:end])
	}, held.Value()))
}

func substitute(l *lua.State) int {
	subject, text, with := l.CheckString(1), l.CheckString(2), l.Arg(3)
	limit := l.OptInt32(4, -1)
	if l.Arg(4).IsNil() {
		limit = len(subject) + 1
	}
	if with.IsText() {
		with = lua.String(l.CheckString(3))
	} else if with.Table() == nil && with.Function() == nil {
		l.ArgError(3, "string/function/table expected")
	}
	var m pattern.Matcher
	m.Reset(l, subject, text, true)
	if m.Anchored() {
		limit = min(limit, 1)
	}
	b, copied, count := l.NewBuffer(), 0, 0
	for from := 0; count < limit; count++ {
		l.Poll()
		start, end, ok := m.Find(from)
		if !ok {
			break
		}
		b.Add(subject[copied:start])
		if with.IsString() {
			expand(l, b, &m, subject[start:end], with.Str())
		} else {
			lookUp(l, b, &m, subject[start:end], with)
		}
		copied, from = end, max(end, start+1)
	}
	b.Add(subject[copied:])
	return results(l, b.Finish(), lua.Int(count))
}

// expand appends a template, with %0 to %9 filled in.
func expand(l *lua.State, b *lua.Buffer, m *pattern.Matcher, whole, template string) {
	for {
		literal, rest, escaped := strings.Cut(template, "%")
		if b.Add(literal); !escaped {
			return
		}
		if rest == "" {
			rest = "\x00" // Lua 5.1 reads the terminator of the C string
		}
		switch c := rest[0]; {
		case c == '0':
			b.Add(whole)
		case '1' <= c && c <= '9':
			b.AddText(capture(l, m, int(c-'1'), whole))
		default:
			b.AddByte(c)
		}
		template = rest[1:]
	}
}

// lookUp appends what a table or a function gives for a match.
func lookUp(l *lua.State, b *lua.Buffer, m *pattern.Matcher, whole string, with lua.Value) {
	var v lua.Value
	if with.Table() != nil {
		v = l.Index(with, capture(l, m, 0, whole))
	} else {
		l.Push(with)
		l.Call(pushCaptures(l, m, whole), 1)
		v = l.Pop()
	}
	switch {
	case !v.Truth():
		b.Add(whole)
	case v.IsText():
		b.AddText(v)
	default:
		l.Errorf("invalid replacement value (a %s)", v.Type())
	}
}
