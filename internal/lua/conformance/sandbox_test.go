package conformance

import (
	"testing"
	"time"

	"github.com/sorrel-db/sorrel/internal/lua"
	"github.com/sorrel-db/sorrel/internal/lua/bit"
	"github.com/sorrel-db/sorrel/internal/lua/cjson"
	"github.com/sorrel-db/sorrel/internal/lua/cmsgpack"
	"github.com/sorrel-db/sorrel/internal/lua/stdlib"
	"github.com/sorrel-db/sorrel/internal/lua/structs"
)

const defaultMemory = 256 << 20

// sandbox is a state set up as a server would: frozen globals, an error for an
// unknown one, and KEYS and ARGV made afresh for each run.
type sandbox struct {
	*lua.State
	keys, argv lua.Value
}

func newSandbox(memory int) *sandbox {
	l, start := lua.New(memory), time.Now()
	stdlib.Open(l, stdlib.Options{
		Clock:      func() time.Duration { return time.Since(start) },
		Random:     &stdlib.Random{},
		Deprecated: true,
	})
	cjson.Open(l)
	cmsgpack.Open(l)
	structs.Open(l)
	bit.Open(l)
	l.SetMetatable(l.Globals(), l.Register(l.NewTable(0, 1), lua.Library{"__index": func(l *lua.State) int {
		l.Errorf("Script attempted to access nonexistent global variable '%s'", l.Arg(2))
		return 0
	}}))
	l.Globals().Freeze()
	return &sandbox{l, lua.Key("KEYS"), lua.Key("ARGV")}
}

func compile(t testing.TB, source string) *lua.Chunk {
	t.Helper()
	chunk, err := lua.Compile("@script", source, defaultMemory)
	if err != nil {
		t.Fatal(err)
	}
	return chunk
}

func (s *sandbox) setList(name lua.Value, items []string) {
	t := s.NewTable(len(items), 0)
	for i, item := range items {
		s.SetAt(t, i+1, s.NewString(item))
	}
	s.Define(s.Globals(), name, t.Value())
}

// run returns the chunk's first result, which must not be a table or a function.
func (s *sandbox) run(chunk *lua.Chunk, keys, args []string) (lua.Value, *lua.Error) {
	s.Begin(lua.Recycle)
	defer s.End()
	s.setList(s.keys, keys)
	s.setList(s.argv, args)
	s.Push(s.Load(chunk))
	if err := s.PCall(0, 1); err != nil {
		return lua.Nil(), err
	}
	return s.Pop(), nil
}

// eval runs source and returns its first result as text, or "error: " and the message.
func (s *sandbox) eval(t testing.TB, source string) string {
	t.Helper()
	v, err := s.run(compile(t, source), nil, nil)
	if err != nil {
		return "error: " + err.Error()
	}
	return v.String()
}
