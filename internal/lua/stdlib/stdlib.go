// Package stdlib is the part of Lua 5.1's standard library that touches nothing
// outside the machine: base, string, table, math, coroutine and os.clock. The
// host calls it when it sets up a state.
package stdlib

import (
	"time"

	"github.com/sorrel-db/sorrel/internal/lua"
)

// Options are what the libraries take from the host.
type Options struct {
	// Clock is what os.clock reports. It is required.
	Clock func() time.Duration
	// Random serves math.random. It is required. The host may seed it between
	// runs; a script's math.randomseed lasts only for that run.
	Random *Random
	// Deprecated adds getfenv, setfenv and newproxy.
	Deprecated bool
}

// Open defines the libraries in the state's globals, and gives strings a frozen metatable.
func Open(l *lua.State, options Options) {
	globals := l.Globals()
	define := func(name string, t *lua.Table) { l.Define(globals, lua.String(name), t.Value()) }
	openBase(l, globals)
	if options.Deprecated {
		openDeprecated(l, globals)
	}
	define("_G", globals)
	define("string", openString(l))
	define("table", openTable(l))
	define("math", openMath(l, options.Random))
	define("coroutine", openCoroutine(l))
	define("os", l.Register(l.NewTable(0, 1), lua.Library{
		"clock": func(l *lua.State) int { return l.Return(lua.Number(options.Clock().Seconds())) },
	}))
}
