// Package cjson is the Lua library for JSON. The host calls it when it sets up
// a state. What a script changes in its settings lasts only for that run.
package cjson

import (
	"fmt"
	"math"

	"github.com/sorrel-db/sorrel/internal/lua"
	"github.com/sorrel-db/sorrel/internal/lua/number"
)

// maxDepth bounds nesting, and so the Go stack, whatever the settings say.
const maxDepth = 10000

// arrayField, when true in a table's metatable, makes the table a JSON array.
const arrayField = "__is_cjson_array"

// The values of a switch.
const (
	off = iota
	on
	asNull
)

type settings struct {
	sparseConvert, sparseRatio, sparseSafe int
	encodeDepth, decodeDepth               int
	precision                              int
	keepBuffer                             int // has no effect
	encodeInvalid, decodeInvalid           int
	markArrays                             int
}

// Restore implements lua.Restorer.
func (s *settings) Restore() {
	*s = settings{
		sparseRatio: 2, sparseSafe: 10, encodeDepth: 1000, decodeDepth: 1000,
		precision: number.Precision, keepBuffer: on, decodeInvalid: on,
	}
}

// module is one copy of the library, with its own settings.
type module struct {
	settings
	arrayMeta *lua.Table
	shared    bool // it is the global one, which outlives a run
}

// Open defines the global "cjson".
func Open(l *lua.State) {
	meta := l.NewTable(0, 1)
	l.Define(meta, lua.String(arrayField), lua.Bool(true))
	meta.Freeze()
	l.Define(l.Globals(), lua.String("cjson"), (&module{arrayMeta: meta, shared: true}).open(l))
}

func (m *module) open(l *lua.State) lua.Value {
	m.Restore()
	t := l.Register(l.NewTable(0, 0), lua.Library{
		"encode":                     m.encode,
		"decode":                     m.decode,
		"new":                        func(l *lua.State) int { return l.Return((&module{arrayMeta: m.arrayMeta}).open(l)) },
		"encode_sparse_array":        m.setter(toggle(&m.sparseConvert), integer(&m.sparseRatio, 0, math.MaxInt32), integer(&m.sparseSafe, 0, math.MaxInt32)),
		"encode_max_depth":           m.setter(integer(&m.encodeDepth, 1, math.MaxInt32)),
		"decode_max_depth":           m.setter(integer(&m.decodeDepth, 1, math.MaxInt32)),
		"encode_number_precision":    m.setter(integer(&m.precision, 1, number.Precision)),
		"encode_keep_buffer":         m.setter(toggle(&m.keepBuffer)),
		"encode_invalid_numbers":     m.setter(toggle(&m.encodeInvalid, "null")),
		"decode_invalid_numbers":     m.setter(toggle(&m.decodeInvalid)),
		"decode_array_with_array_mt": m.setter(toggle(&m.markArrays)),
	})
	l.Define(t, lua.String("null"), lua.Null())
	// Scripts test these for the interface that they expect.
	l.Define(t, lua.String("_NAME"), lua.String("cjson"))
	l.Define(t, lua.String("_VERSION"), lua.String("2.1.0"))
	return t.Value()
}

// option sets one setting from argument n, unless that is nil, and returns its value.
type option func(l *lua.State, n int) lua.Value

func (m *module) setter(options ...option) lua.GoFunc {
	return func(l *lua.State) int {
		if l.Top() > len(options) {
			l.ArgError(len(options)+1, "found too many arguments")
		}
		if m.shared {
			l.AtEnd(&m.settings)
		}
		l.SetTop(len(options))
		for i, apply := range options {
			l.Push(apply(l, i+1))
		}
		return len(options)
	}
}

func integer(setting *int, least, most int) option {
	return func(l *lua.State, n int) lua.Value {
		value := l.OptInt32(n, *setting)
		if value < least || value > most {
			l.ArgError(1, fmt.Sprintf("expected integer between %d and %d", least, most))
		}
		*setting = value
		return lua.Int(value)
	}
}

func toggle(setting *int, more ...string) option {
	names := append([]string{"off", "on"}, more...)
	return func(l *lua.State, n int) lua.Value {
		switch v := l.Arg(n); {
		case v.IsNil():
		case v.Type() != lua.TypeBoolean:
			*setting = l.CheckOption(n, names...)
		case v.Truth():
			*setting = on
		default:
			*setting = off
		}
		if *setting > on {
			return lua.String(names[*setting])
		}
		return lua.Bool(*setting == on)
	}
}

func checkOneArg(l *lua.State) {
	if l.Top() != 1 {
		l.ArgError(1, "expected 1 argument")
	}
}
