package scripting

import (
	"errors"
	"maps"
	"strings"
	"time"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/lua"
	"github.com/sorrel-db/sorrel/internal/resp"
)

const (
	// loadTimeout bounds the code that a library runs as it is loaded. One that has been
	// accepted before gets reloadTimeout, so that a slow start does not lose it.
	loadTimeout   = 500 * time.Millisecond
	reloadTimeout = time.Minute
)

type library struct {
	name, source string
	functions    map[string]*function // by their names in lower case
	bytes        int
}

type function struct {
	rules       engine.ScriptRules
	flags       flags
	description lua.Value // a string, or nil
	callback    lua.Value
}

// build runs a library's code, which registers its functions.
func (m *machine) build(name, source, code string, timeout time.Duration) (*library, error) {
	asked, err := parseDirectives(code)
	if err != nil {
		return nil, err
	}
	chunk, err := lua.Compile("@user_function", code, m.engine.Settings().Current().ScriptMemoryLimit)
	if err != nil {
		return nil, resp.Errorf("Error compiling function: %v", err)
	}
	lib := &library{name: name, source: source, functions: map[string]*function{}, bytes: len(source) + chunk.Bytes()}
	if failure := m.register(lib, chunk, timeout); failure != nil {
		text, _ := m.describe(failure)
		if errors.Is(failure.Fatal, lua.ErrInterrupted) {
			text = "ERR FUNCTION LOAD timeout"
		}
		return nil, resp.Errorf("Error registering functions: %s", text)
	}
	if len(lib.functions) == 0 {
		return nil, resp.Error("ERR No functions registered")
	}
	return lib, lib.apply(asked)
}

func (lib *library) apply(asked directives) error {
	for _, f := range lib.functions {
		f.rules.Rollback = asked.rollback
	}
	for _, name := range asked.rollbackOf {
		f := lib.functions[lowerASCII(name)]
		if f == nil {
			return resp.Errorf("The rollback directive names '%s', which the library does not register", engine.Excerpt([]byte(name)))
		}
		f.rules.Rollback = true
	}
	return nil
}

// register runs a chunk with no globals but the API for loading. Its closures keep the
// table of globals, and so find the rest there when they are called.
func (m *machine) register(lib *library, chunk *lua.Chunk, timeout time.Duration) *lua.Error {
	l := m.begin(lua.Keep)
	globals := maps.Collect(l.Globals().All)
	for key := range globals {
		l.Define(l.Globals(), key, lua.Nil())
	}
	m.defineAPI(m.loadAPI)
	m.loading = lib
	fired := make(chan struct{})
	timer := time.AfterFunc(timeout, func() {
		l.Interrupt()
		close(fired)
	})
	defer func() {
		if !timer.Stop() {
			<-fired // or it might interrupt the next run
		}
		for key, value := range globals {
			l.Define(l.Globals(), key, value)
		}
		m.loading = nil
		l.End()
	}()
	l.Push(l.Load(chunk))
	return l.PCall(0, 0)
}

func (m *machine) registerFunction(l *lua.State) int {
	m.require(m.loading != nil, "ERR redis.register_function can only be called on FUNCTION LOAD command")
	m.require(l.Top() == 1 || l.Top() == 2, "ERR wrong number of arguments to redis.register_function")
	f := &function{rules: engine.ScriptRules{Function: true}}
	if l.Top() == 2 {
		m.require(l.Arg(1).IsText(), "ERR first argument to redis.register_function must be a string")
		m.require(l.Arg(2).Function() != nil, "ERR second argument to redis.register_function must be a function")
		f.rules.Name, f.callback = l.Arg(1).String(), l.Arg(2)
	} else {
		m.require(l.Arg(1).Table() != nil,
			"ERR calling redis.register_function with a single argument is only applicable to Lua table (representing named arguments).")
		m.readNamedArgs(l.Arg(1).Table(), f)
	}
	f.flags.declare(&f.rules)
	m.require(validName(f.rules.Name), string(errBadName))
	key := lowerASCII(f.rules.Name)
	m.require(m.loading.functions[key] == nil, "ERR Function already exists in the library")
	m.loading.functions[key] = f
	return 0
}

func (m *machine) readNamedArgs(args *lua.Table, f *function) {
	const given = " argument given to redis.register_function"
	named := false
	for key, value := range args.All {
		m.require(key.IsText(), "ERR named argument key given to redis.register_function is not a string")
		switch strings.ToLower(key.String()) {
		case "function_name":
			m.require(value.IsText(), "ERR function_name"+given+" must be a string")
			f.rules.Name, named = value.String(), true
		case "description":
			m.require(value.IsText(), "ERR description"+given+" must be a string")
			f.description = lua.String(value.String())
		case "callback":
			m.require(value.Function() != nil, "ERR callback"+given+" must be a function")
			f.callback = value
		case "flags":
			list := value.Table()
			m.require(list != nil, "ERR flags argument to redis.register_function must be a table representing function flags")
			for i := 1; !list.At(i).IsNil(); i++ {
				m.require(f.flags.add(lowerASCII(list.At(i).Str())), "ERR unknown flag given")
			}
		default:
			m.require(false, "ERR unknown"+given)
		}
	}
	m.require(named, "ERR redis.register_function must get a function name argument")
	m.require(!f.callback.IsNil(), "ERR redis.register_function must get a callback argument")
}
