package scripting

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/lua"
	"github.com/sorrel-db/sorrel/internal/lua/bit"
	"github.com/sorrel-db/sorrel/internal/lua/cjson"
	"github.com/sorrel-db/sorrel/internal/lua/cmsgpack"
	"github.com/sorrel-db/sorrel/internal/lua/stdlib"
	"github.com/sorrel-db/sorrel/internal/lua/structs"
	"github.com/sorrel-db/sorrel/internal/resp"
)

const (
	errWriteFlag = resp.Error("ERR Can not execute a script with write flag using *_ro command.")
	errMemory    = resp.Error("ERR Script exceeded script-memory-limit")
)

// machine is a Lua state with frozen globals, and the run that it is busy with.
type machine struct {
	engine    *engine.Engine
	state     *lua.State
	words     vocabulary
	interrupt func()

	script engine.Script
	args   [][]byte // of the command that the script is calling
	digits []byte   // holds those of them that were numbers

	loadAPI lua.Value // what redis is while a library is loaded
	loading *library
}

// vocabulary is the table keys that the host uses, hashed once.
type vocabulary struct {
	keys, argv, ok, err, counted, double, bigNumber, verbatim, format, text, pairs, set lua.Value
}

func newVocabulary() vocabulary {
	return vocabulary{
		keys: lua.Key("KEYS"), argv: lua.Key("ARGV"), ok: lua.Key("ok"), err: lua.Key("err"),
		counted: lua.Key("ignore_error_stats_update"), double: lua.Key("double"), bigNumber: lua.Key("big_number"),
		verbatim: lua.Key("verbatim_string"), format: lua.Key("format"), text: lua.Key("string"),
		pairs: lua.Key("map"), set: lua.Key("set"),
	}
}

func newMachine(e *engine.Engine, forFunctions bool) *machine {
	cfg := e.Settings().Current()
	l := lua.New(cfg.ScriptMemoryLimit)
	m := &machine{engine: e, state: l, words: newVocabulary(), interrupt: l.Interrupt}
	random, born := new(stdlib.Random), time.Now()
	random.Seed(rand.Int32())
	stdlib.Open(l, stdlib.Options{Clock: func() time.Duration { return time.Since(born) }, Random: random, Deprecated: cfg.LuaDeprecatedAPI})
	bit.Open(l)
	cjson.Open(l)
	cmsgpack.Open(l)
	structs.Open(l)

	api := m.runAPI()
	if forFunctions {
		m.loadAPI = m.seal(m.commonAPI(lua.Library{"register_function": m.registerFunction}))
	} else {
		l.Register(api, legacyAPI())
	}
	m.defineAPI(api.Value())
	m.seal(l.Register(l.Globals(), lua.Library{"pcall": m.pcall}))
	return m
}

func (m *machine) defineAPI(api lua.Value) {
	m.state.Define(m.state.Globals(), lua.String("redis"), api)
	m.state.Define(m.state.Globals(), lua.String("server"), api)
}

// seal freezes a table, and makes it an error to read what it lacks.
func (m *machine) seal(t *lua.Table) lua.Value {
	l := m.state
	l.SetMetatable(t, l.Register(l.NewTable(0, 1), lua.Library{"__index": func(l *lua.State) int {
		if !l.Arg(2).IsText() {
			l.Errorf("Second argument to luaProtectedTableError must be a string or number")
		}
		l.Errorf("Script attempted to access nonexistent global variable '%s'", lua.UntilZero(l.Arg(2).String()))
		return 0
	}}))
	t.Freeze()
	return t.Value()
}

// pcall differs from Lua's in giving the text of an error table, as older scripts expect.
func (m *machine) pcall(l *lua.State) int {
	l.CheckAny(1)
	l.Insert(1, lua.Bool(true))
	err := l.PCall(l.Top()-2, lua.All)
	if err == nil {
		return l.Top()
	}
	l.Push(lua.Bool(false))
	if t := err.Value.Table(); t != nil && t.Get(m.words.err).IsText() {
		l.Push(t.Get(m.words.err))
	} else {
		l.Push(err.Value)
	}
	return 2
}

// begin starts a run of the Lua state, which the caller ends.
func (m *machine) begin(lifetime lua.Lifetime) *lua.State {
	m.state.SetMemoryLimit(m.engine.Settings().Current().ScriptMemoryLimit)
	m.state.Begin(lifetime)
	return m.state
}

func (m *machine) list(items [][]byte) lua.Value {
	l := m.state
	t := l.NewTable(len(items), 0)
	for i, item := range items {
		l.SetAt(t, i+1, l.NewBytes(item))
	}
	return t.Value()
}

// run calls the function that is on the stack below its arguments, and replies with its result.
func (m *machine) run(c *engine.Call, rules *engine.ScriptRules, args int) error {
	s := &m.script
	s.ScriptRules = *rules
	s.Interrupt = m.interrupt
	if c.Command().Flags&engine.ReadOnly != 0 {
		if s.Declared && !s.ReadOnly {
			return errWriteFlag
		}
		s.ReadOnly = true
	}
	if err := s.Begin(c); err != nil {
		return err
	}
	failed := true
	defer func() { s.End(failed) }()
	if failure := m.state.PCall(args, 1); failure != nil {
		text, counted := m.describe(failure)
		if text += " script: " + s.Name; failure.Source != "" {
			text += fmt.Sprintf(", on %s:%d.", failure.Source, failure.Line)
		}
		c.ReplyFailure(text, true, counted)
		return nil
	}
	r := replier{machine: m, c: c, start: c.Reply.Len()}
	r.value(m.state.Pop(), 0)
	failed = r.err != nil || c.Reply.Buf[r.start] == '-'
	return r.err
}

// describe returns the reply for a Lua error, and whether the statistics have it already.
func (m *machine) describe(failure *lua.Error) (text string, counted bool) {
	switch t := failure.Value.Table(); {
	case errors.Is(failure.Fatal, lua.ErrInterrupted):
		return string(engine.ErrScriptKilled), false
	case errors.Is(failure.Fatal, lua.ErrMemory):
		return string(errMemory), false
	case t == nil:
		return "ERR " + lua.UntilZero(failure.Value.String()), false
	case t.Get(m.words.err).IsText():
		return lua.UntilZero(t.Get(m.words.err).String()), t.Get(m.words.counted).Truth()
	default:
		return "ERR unknown error", false
	}
}
