// Package scripting runs Lua scripts and functions: EVAL, FCALL and the commands that
// manage them. The server registers its family; persistence saves and loads its libraries.
//
// A script holds the engine's turn, so one runs at a time, and the turn guards all that
// is here. There is one Lua state for scripts and one for functions.
package scripting

import (
	"sync/atomic"

	"github.com/sorrel-db/sorrel/internal/engine"
)

// Host holds the scripts and functions of one engine.
type Host struct {
	engine *engine.Engine
	// The machines are made on first use.
	forScripts, forFunctions *machine

	cache    cache
	registry registry
	// usage is a copy of the counts, for those who lack the turn.
	usage atomic.Pointer[engine.ScriptUsage]
}

// New returns a host with no scripts and no functions.
func New(e *engine.Engine) *Host {
	h := &Host{engine: e}
	h.cache.clear()
	h.ClearLibraries()
	return h
}

// Usage describes what the host holds. Any goroutine may call it.
func (h *Host) Usage() engine.ScriptUsage { return *h.usage.Load() }

func (h *Host) publishUsage() {
	h.usage.Store(&engine.ScriptUsage{
		Scripts: len(h.cache.bySHA), ScriptBytes: h.cache.bytes,
		Libraries: len(h.registry.libraries), Functions: len(h.registry.functions), LibraryBytes: h.registry.bytes,
	})
}

// Family returns the commands of scripting.
func (h *Host) Family() engine.Family {
	const (
		runs   = engine.NoScript | engine.Stale | engine.SkipMonitor | engine.NoMandatoryKeys | engine.Turn
		writes = runs | engine.MayReplicate
		reads  = runs | engine.ReadOnly
		rest   = " numkeys [key [key ...]] [arg [arg ...]]"
	)
	written, read := engine.CountedKeys(2, 1, engine.RW|engine.Access|engine.Update), engine.CountedKeys(2, 1, engine.RO|engine.Access)
	return engine.Family{Group: "scripting", ACL: engine.CatScripting, Commands: []engine.Command{
		{Name: "eval", Arity: -3, Flags: writes, Keys: written, WritesIf: evalWrites, Run: h.eval,
			Since: "2.6.0", Syntax: "script" + rest, Summary: "Runs a Lua script as one atomic step."},
		{Name: "evalsha", Arity: -3, Flags: writes, Keys: written, WritesIf: h.evalSHAWrites, Run: h.evalSHA,
			Since: "2.6.0", Syntax: "sha1" + rest, Summary: "Runs a cached script, named by its SHA-1."},
		{Name: "eval_ro", Arity: -3, Flags: reads, Keys: read, Run: h.eval,
			Since: "7.0.0", Syntax: "script" + rest, Summary: "Runs a Lua script that may not write."},
		{Name: "evalsha_ro", Arity: -3, Flags: reads, Keys: read, Run: h.evalSHA,
			Since: "7.0.0", Syntax: "sha1" + rest, Summary: "Runs a cached script that may not write."},
		{Name: "fcall", Arity: -3, Flags: writes, Keys: written, WritesIf: h.fcallWrites, Run: h.fcall,
			Since: "7.0.0", Syntax: "function" + rest, Summary: "Runs a library's function as one atomic step."},
		{Name: "fcall_ro", Arity: -3, Flags: reads, Keys: read, Run: h.fcall,
			Since: "7.0.0", Syntax: "function" + rest, Summary: "Runs a function that has the no-writes flag."},
		{Name: "script", Arity: -2, Since: "2.6.0", Summary: "Manages Lua scripts.", Subcommands: h.scriptRows()},
		{Name: "function", Arity: -2, Since: "7.0.0", Summary: "Manages libraries of functions.", Subcommands: h.functionRows()},
	}}
}

const (
	manages = engine.NoScript | engine.Turn
	// By waiting for the turn, these see a script only once it is busy.
	seesBusy = manages | engine.AllowBusy

	onAllNodes  = "request_policy:all_nodes response_policy:all_succeeded"
	onAllShards = "request_policy:all_shards response_policy:all_succeeded"
	onAnyShard  = "request_policy:all_shards response_policy:one_succeeded"
)

func (h *Host) scriptRows() []engine.Command {
	return []engine.Command{
		{Name: "load", Arity: 3, Flags: manages | engine.Stale, Run: h.scriptLoad, Tips: onAllNodes,
			Since: "2.6.0", Syntax: "script", Summary: "Caches a script for good, and gives its SHA-1."},
		{Name: "exists", Arity: -3, Flags: manages, Run: h.scriptExists, Tips: "request_policy:all_shards response_policy:agg_logical_and",
			Since: "2.6.0", Syntax: "sha1 [sha1 ...]", Summary: "Tells which scripts are cached."},
		{Name: "flush", Arity: -2, Flags: manages, Run: h.scriptFlush, Tips: onAllNodes,
			Since: "2.6.0", Syntax: "[ASYNC | SYNC]", Summary: "Forgets all scripts."},
		{Name: "kill", Arity: 2, Flags: seesBusy, Run: kill(false), Tips: onAnyShard,
			Since: "2.6.0", Summary: "Stops a busy script that has not written, or can be rolled back."},
		{Name: "debug", Arity: 3, Flags: engine.NoScript, Run: scriptDebug,
			Since: "3.2.0", Syntax: "<YES | SYNC | NO>", Summary: "Accepts only NO: Sorrel has no Lua debugger."},
		engine.HelpRow("5.0.0"),
	}
}

func (h *Host) functionRows() []engine.Command {
	const changes = manages | engine.Write
	return []engine.Command{
		{Name: "load", Arity: -3, Flags: changes | engine.DenyOOM, Run: h.functionLoad, Tips: onAllShards,
			Since: "7.0.0", Syntax: "[REPLACE] function-code", Summary: "Adds a library, and gives its name."},
		{Name: "delete", Arity: 3, Flags: changes, Run: h.functionDelete, Tips: onAllShards,
			Since: "7.0.0", Syntax: "library-name", Summary: "Deletes a library."},
		{Name: "flush", Arity: -2, Flags: changes, Run: h.functionFlush, Tips: onAllShards,
			Since: "7.0.0", Syntax: "[ASYNC | SYNC]", Summary: "Deletes all libraries."},
		{Name: "list", Arity: -2, Flags: manages, Run: h.functionList, Tips: "nondeterministic_output_order",
			Since: "7.0.0", Syntax: "[LIBRARYNAME library-name-pattern] [WITHCODE]", Summary: "Describes libraries and their functions."},
		{Name: "dump", Arity: 2, Flags: manages, Run: h.functionDump,
			Since: "7.0.0", Summary: "Gives all libraries as a payload for FUNCTION RESTORE."},
		{Name: "restore", Arity: -3, Flags: changes | engine.DenyOOM, Run: h.functionRestore, Tips: onAllShards,
			Since: "7.0.0", Syntax: "serialized-value [FLUSH | APPEND | REPLACE]", Summary: "Adds all the libraries of a payload, or none."},
		{Name: "stats", Arity: 2, Flags: seesBusy, Run: h.functionStats, Tips: "nondeterministic_output request_policy:all_shards response_policy:special",
			Since: "7.0.0", Summary: "Describes the busy function, and counts libraries and functions."},
		{Name: "kill", Arity: 2, Flags: seesBusy, Run: kill(true), Tips: onAnyShard,
			Since: "7.0.0", Summary: "Stops a busy function that has not written, or can be rolled back."},
		engine.HelpRow("7.0.0"),
	}
}

func kill(function bool) func(*engine.Call) error {
	return func(c *engine.Call) error {
		c.Reply.OK()
		return c.Engine().KillScript(function)
	}
}

// onlyFlushMode reports whether a FLUSH subcommand has no other argument than its mode.
// The modes do not differ, as the collector frees what is dropped.
func onlyFlushMode(c *engine.Call) bool {
	p := c.Parse(2)
	_ = p.Word("ASYNC") || p.Word("SYNC")
	return !p.More()
}
