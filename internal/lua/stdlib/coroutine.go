package stdlib

import "github.com/sorrel-db/sorrel/internal/lua"

func openCoroutine(l *lua.State) *lua.Table {
	return l.Register(l.NewTable(0, 0), lua.Library{
		"create":  func(l *lua.State) int { return l.Return(newCoroutine(l).Value()) },
		"resume":  resume,
		"running": running,
		"status":  func(l *lua.State) int { return l.Return(lua.String(string(coroutineArg(l).Status()))) },
		"wrap":    wrap,
		"yield":   (*lua.State).Yield,
	})
}

func newCoroutine(l *lua.State) *lua.Coroutine {
	fn := l.Arg(1).Function()
	if fn == nil || fn.IsGo() {
		l.ArgError(1, "Lua function expected")
	}
	return l.NewCoroutine(fn)
}

func coroutineArg(l *lua.State) *lua.Coroutine {
	co := l.Arg(1).Coroutine()
	if co == nil {
		l.ArgError(1, "coroutine expected")
	}
	return co
}

func resume(l *lua.State) int {
	n, ok := l.Resume(coroutineArg(l), l.Top()-1)
	l.Insert(l.Top()-n+1, lua.Bool(ok))
	return n + 1
}

func running(l *lua.State) int {
	if co := l.Current(); co != nil {
		return l.Return(co.Value())
	}
	return l.Return(lua.Nil())
}

func wrap(l *lua.State) int {
	co := newCoroutine(l)
	return l.Return(l.NewClosure(func(l *lua.State) int {
		n, ok := l.Resume(co, l.Top())
		if !ok {
			raiseAt(l, l.Pop(), 1)
		}
		return n
	}, co.Value()))
}
