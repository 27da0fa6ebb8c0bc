package scripting

import (
	"bytes"
	"math"

	"github.com/sorrel-db/sorrel/internal/lua"
	"github.com/sorrel-db/sorrel/internal/number"
)

const lineEnd = len("\r\n")

// decode turns the reply at the start of b into a Lua value, and returns the rest of b.
// The engine has written the reply, so it is well formed and of modest depth.
func (m *machine) decode(b []byte) (lua.Value, []byte) {
	l := m.state
	switch kind := b[0]; kind {
	case ':':
		n, rest := decodeHeader(b)
		return lua.Number(float64(n)), rest
	case '$', '=':
		n, rest := decodeHeader(b)
		if n < 0 {
			return lua.Bool(false), rest
		}
		text, rest := rest[:n], rest[int(n)+lineEnd:]
		if kind == '=' {
			return m.decodeVerbatim(text), rest
		}
		return l.NewBytes(text), rest
	case '*', '>':
		return m.decodeArray(b)
	case '%', '~':
		return m.decodeKeyed(b)
	case '|': // scripts are not shown attributes
		_, rest := m.decodeKeyed(b)
		return m.decode(rest)
	default:
		end := bytes.IndexByte(b, '\r')
		return m.decodeLine(kind, b[1:end]), b[end+lineEnd:]
	}
}

// decodeHeader reads the integer on the first line of b.
func decodeHeader(b []byte) (n int64, rest []byte) {
	i, sign := 1, int64(1)
	if b[i] == '-' {
		i, sign = 2, -1
	}
	for ; b[i] != '\r'; i++ {
		n = n*10 + int64(b[i]-'0')
	}
	return sign * n, b[i+lineEnd:]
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

func (m *machine) decodeArray(b []byte) (lua.Value, []byte) {
	n, rest := decodeHeader(b)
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
func (m *machine) decodeKeyed(b []byte) (lua.Value, []byte) {
	n, rest := decodeHeader(b)
	l, isSet := m.state, b[0] == '~'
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
