package scripting

import (
	"math"

	"github.com/sorrel-db/sorrel/internal/lua"
	"github.com/sorrel-db/sorrel/internal/number"
	"github.com/sorrel-db/sorrel/internal/resp"
)

// decode turns the reply at the start of b into a Lua value, and returns the rest of b.
// The engine has written the reply, so it is of modest depth.
func (m *machine) decode(b []byte) (lua.Value, []byte) {
	kind, n, text, rest := resp.Cut(b)
	switch kind {
	case ':':
		return lua.Number(float64(n)), rest
	case '$':
		if n < 0 {
			return lua.Bool(false), rest
		}
		return m.state.NewBytes(text), rest
	case '=':
		return m.decodeVerbatim(text), rest
	case '*', '>':
		return m.decodeArray(n, rest)
	case '%', '~':
		return m.decodeKeyed(kind == '~', n, rest)
	case '|': // scripts are not shown attributes
		_, rest = m.decodeKeyed(false, n, rest)
		return m.decode(rest)
	}
	return m.decodeLine(kind, text), rest
}

func (m *machine) decodeLine(kind byte, line []byte) lua.Value {
	l, words := m.state, &m.words
	switch kind {
	case '+':
		return m.wrap(words.ok, l.NewBytes(line))
	case '-':
		t := l.NewTable(0, 2)
		l.Define(t, words.counted, lua.Bool(true))
		l.Define(t, words.err, l.NewBytes(line))
		return t.Value()
	case '#':
		return lua.Bool(line[0] == 't')
	case ',':
		f, ok := number.ParseBound(line)
		if !ok {
			f = math.NaN()
		}
		return m.wrap(words.double, lua.Number(f))
	case '(':
		return m.wrap(words.bigNumber, l.NewBytes(line))
	default:
		return lua.Nil()
	}
}

func (m *machine) decodeVerbatim(text []byte) lua.Value {
	l := m.state
	t := l.NewTable(0, 2)
	l.Define(t, m.words.text, l.NewBytes(text[formatLen+1:]))
	l.Define(t, m.words.format, l.NewBytes(text[:formatLen]))
	return m.wrap(m.words.verbatim, t.Value())
}

func (m *machine) decodeArray(n int64, rest []byte) (lua.Value, []byte) {
	if n < 0 {
		return lua.Bool(false), rest
	}
	l := m.state
	t := l.NewTable(int(n), 0)
	l.Push(t.Value()) // where the memory limit sees it
	for i := range int(n) {
		var item lua.Value
		item, rest = m.decode(rest)
		l.SetAt(t, i+1, item)
	}
	return l.Pop(), rest
}

// decodeKeyed decodes a map or a set.
func (m *machine) decodeKeyed(isSet bool, n int64, rest []byte) (lua.Value, []byte) {
	l := m.state
	t := l.NewTable(0, int(n))
	l.Push(t.Value())
	for range n {
		var key lua.Value
		value := lua.Bool(true)
		if key, rest = m.decode(rest); !isSet {
			value, rest = m.decode(rest)
		}
		l.Define(t, key, value)
	}
	if isSet {
		return m.wrap(m.words.set, l.Pop()), rest
	}
	return m.wrap(m.words.pairs, l.Pop()), rest
}
