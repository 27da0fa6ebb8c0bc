// Package cmsgpack is the Lua library for MessagePack. It knows the format as
// it was before the binary and extension types. The host calls it when it sets
// up a state.
package cmsgpack

import "github.com/sorrel-db/sorrel/internal/lua"

// The first bytes of MessagePack's forms. Each wider form follows the narrowest.
const (
	fixMap    = 0x80
	fixArray  = 0x90
	fixString = 0xa0
	codeNil   = 0xc0
	codeFalse = 0xc2
	codeTrue  = 0xc3
	float32Of = 0xca
	float64Of = 0xcb
	uint8Of   = 0xcc
	int8Of    = 0xd0
	string8   = 0xd9
	array16   = 0xdc
	map16     = 0xde
	fixMinus  = 0xe0
)

// Open defines the global "cmsgpack".
func Open(l *lua.State) {
	library := l.Register(l.NewTable(0, 0), lua.Library{
		"pack":         pack,
		"unpack":       func(l *lua.State) int { return unpack(l, l.CheckString(1), 0, 0) },
		"unpack_one":   func(l *lua.State) int { return unpack(l, l.CheckString(1), 1, l.OptInt32(2, 0)) },
		"unpack_limit": func(l *lua.State) int { return unpack(l, l.CheckString(1), l.CheckInt32(2), l.OptInt32(3, 0)) },
	})
	// Scripts test these for the interface that they expect.
	l.Define(library, lua.String("_NAME"), lua.String("cmsgpack"))
	l.Define(library, lua.String("_VERSION"), lua.String("lua-cmsgpack 0.4.0"))
	l.Define(l.Globals(), lua.String("cmsgpack"), library.Value())
}
