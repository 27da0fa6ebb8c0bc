package scripting

import (
	"maps"
	"slices"
	"time"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/glob"
	"github.com/sorrel-db/sorrel/internal/lua"
	"github.com/sorrel-db/sorrel/internal/resp"
)

const language = "LUA"

func (h *Host) fcall(c *engine.Call) error {
	f := h.registry.find(c.Args[1])
	if f == nil {
		return resp.Error("ERR Function not found")
	}
	keys, err := keyCount(c, resp.Error("ERR Bad number of keys provided"))
	if err != nil {
		return err
	}
	m := h.forFunctions
	l := m.begin(lua.Keep) // a function can store what it makes in its library's variables
	defer l.End()
	l.Push(f.callback)
	l.Push(m.list(c.Args[3 : 3+keys]))
	l.Push(m.list(c.Args[3+keys:]))
	return m.run(c, &f.rules, 2)
}

func (h *Host) fcallWrites(args [][]byte) bool {
	f := h.registry.find(args[1])
	return f == nil || !f.rules.ReadOnly
}

func timeoutFor(c *engine.Call) time.Duration {
	if c.Session().Replaying {
		return reloadTimeout
	}
	return loadTimeout
}

func (h *Host) functionLoad(c *engine.Call) error {
	last := len(c.Args) - 1
	for _, option := range c.Args[2:last] {
		if !engine.Is(option, "REPLACE") {
			return resp.Errorf("Unknown option given: %s", engine.Excerpt(option))
		}
	}
	lib, err := h.load(&h.registry, string(c.Args[last]), last > 2, timeoutFor(c))
	if err != nil {
		return err
	}
	c.Changed()
	c.Reply.BulkString(lib.name)
	return nil
}

func (h *Host) functionDelete(c *engine.Call) error {
	lib := h.registry.libraries[string(c.Args[2])]
	if lib == nil {
		return resp.Error("ERR Library not found")
	}
	h.registry.unlink(lib)
	h.publishUsage()
	c.Changed()
	c.Reply.OK()
	return nil
}

func tooManyArguments(c *engine.Call) error {
	return resp.Errorf("unknown subcommand or wrong number of arguments for '%s'. Try FUNCTION HELP.", c.Args[1])
}

func (h *Host) functionFlush(c *engine.Call) error {
	if len(c.Args) > 3 {
		return tooManyArguments(c)
	}
	if !onlyFlushMode(c) {
		return resp.Error("ERR FUNCTION FLUSH only supports SYNC|ASYNC option")
	}
	h.ClearLibraries()
	c.Changed()
	c.Reply.OK()
	return nil
}

func (h *Host) functionList(c *engine.Call) error {
	var pattern []byte
	var withCode, filtered bool
	p := c.Parse(2)
	for p.More() {
		switch {
		case !withCode && p.Word("WITHCODE"):
			withCode = true
		case !filtered && p.Word("LIBRARYNAME"):
			p.Require(p.More(), resp.Error("ERR library name argument was not given"))
			pattern, filtered = p.Bytes(), true
		default:
			p.Fail(resp.Errorf("Unknown argument %s", engine.Excerpt(p.Bytes())))
		}
	}
	if err := p.Err(); err != nil {
		return err
	}
	listed := slices.DeleteFunc(h.registry.sorted(), func(lib *library) bool {
		return filtered && !glob.MatchFold(pattern, []byte(lib.name))
	})
	c.Reply.Array(len(listed))
	for _, lib := range listed {
		lib.describe(&c.Reply, withCode)
	}
	return nil
}

func bulks(w *resp.Writer, texts ...string) {
	for _, text := range texts {
		w.BulkString(text)
	}
}

func (lib *library) describe(w *resp.Writer, withCode bool) {
	if withCode {
		w.Map(4)
	} else {
		w.Map(3)
	}
	bulks(w, "library_name", lib.name, "engine", language, "functions")
	w.Array(len(lib.functions))
	for _, key := range slices.Sorted(maps.Keys(lib.functions)) {
		lib.functions[key].describe(w)
	}
	if withCode {
		bulks(w, "library_code", lib.source)
	}
}

func (f *function) describe(w *resp.Writer) {
	w.Map(3)
	bulks(w, "name", f.rules.Name, "description")
	if f.description.IsNil() {
		w.Null()
	} else {
		w.BulkString(f.description.Str())
	}
	w.BulkString("flags")
	names := f.flags.names()
	w.Set(len(names))
	for _, name := range names {
		w.Status(name)
	}
}

func (h *Host) functionStats(c *engine.Call) error {
	w, busy, usage := &c.Reply, h.engine.BusyScript(), h.Usage()
	w.Map(2)
	w.BulkString("running_script")
	switch {
	case busy == nil:
		w.Null()
	case !busy.Function:
		return busy.Err
	default:
		w.Map(3)
		bulks(w, "name", busy.Name, "command")
		w.Bulks(busy.Command)
		w.BulkString("duration_ms")
		w.Int(busy.Age.Milliseconds())
	}
	w.BulkString("engines")
	w.Map(1)
	w.BulkString(language)
	w.Map(2)
	w.BulkString("libraries_count")
	w.Count(usage.Libraries)
	w.BulkString("functions_count")
	w.Count(usage.Functions)
	return nil
}
