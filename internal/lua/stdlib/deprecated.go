package stdlib

import "github.com/sorrel-db/sorrel/internal/lua"

func openDeprecated(l *lua.State, globals *lua.Table) {
	l.Register(globals, lua.Library{"getfenv": getEnv, "setfenv": setEnv, "newproxy": newProxy})
}

// functionArg returns the function that the first argument is, or names by its level.
func functionArg(l *lua.State, level func() int) *lua.Function {
	if fn := l.Arg(1).Function(); fn != nil {
		return fn
	}
	n := level()
	if n < 0 {
		l.ArgError(1, "level must be non-negative")
	}
	fn, exists := l.FunctionAt(n)
	if !exists {
		l.ArgError(1, "invalid level")
	}
	if fn == nil {
		l.Errorf("no function environment for tail call at level %d", n)
	}
	return fn
}

func getEnv(l *lua.State) int {
	if fn := functionArg(l, func() int { return l.OptInt32(1, 1) }); !fn.IsGo() {
		return l.Return(fn.Env().Value())
	}
	return l.Return(l.Globals().Value())
}

func setEnv(l *lua.State) int {
	env, fn := l.CheckTable(2), functionArg(l, func() int { return l.CheckInt32(1) })
	if level, ok := l.Arg(1).ToNumber(); ok && level == 0 {
		l.SetGlobals(env)
		return 0
	}
	if fn.IsGo() {
		l.Errorf("'setfenv' cannot change environment of given object")
	}
	fn.SetEnv(env)
	return l.Return(fn.Value())
}

func newProxy(l *lua.State) int {
	var meta *lua.Table
	switch model := l.Arg(1); {
	case !model.Truth():
	case model.Type() == lua.TypeBoolean:
		meta = l.NewTable(0, 0)
	default:
		if meta = l.Metatable(model); meta == nil || model.Type() != lua.TypeUserdata {
			l.ArgError(1, "boolean or proxy expected")
		}
	}
	return l.Return(l.NewUserdata(meta))
}
