// Package scripting runs Lua scripts and functions: EVAL, FCALL and the commands that
// manage them. The server registers its family; persistence saves and loads its libraries.
package scripting

import (
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
)

// Host holds the scripts and functions of one engine. The engine's turn guards it.
type Host struct {
	scripts   map[string][]byte // bodies, by their SHA-1
	libraries map[string][]byte // sources, by the library's name
}

// New returns a host with no scripts and no functions.
func New(*engine.Engine) *Host {
	return &Host{scripts: map[string][]byte{}, libraries: map[string][]byte{}}
}

// Family returns the commands of scripting.
func (h *Host) Family() engine.Family {
	return engine.Family{Group: "scripting", ACL: engine.CatScripting, Commands: []engine.Command{
		{Name: "script", Arity: -2, Since: "2.6.0", Summary: "Manages Lua scripts.", Subcommands: []engine.Command{
			{Name: "flush", Arity: -2, Flags: engine.NoScript | engine.Turn, Run: h.scriptFlush, Tips: "request_policy:all_nodes response_policy:all_succeeded",
				Since: "2.6.0", Syntax: "[ASYNC | SYNC]", Summary: "Forgets all scripts."},
		}},
		{Name: "function", Arity: -2, Since: "7.0.0", Summary: "Manages libraries of functions.", Subcommands: []engine.Command{
			{Name: "flush", Arity: -2, Flags: engine.Write | engine.NoScript | engine.Turn, Run: h.functionFlush, Tips: "request_policy:all_shards response_policy:all_succeeded",
				Since: "7.0.0", Syntax: "[ASYNC | SYNC]", Summary: "Deletes all libraries."},
		}},
	}}
}

func flushMode(c *engine.Call) bool {
	p := c.Parse(2)
	_ = p.Word("ASYNC") || p.Word("SYNC")
	return !p.More()
}

func (h *Host) scriptFlush(c *engine.Call) error {
	if !flushMode(c) {
		return resp.Error("ERR SCRIPT FLUSH only support SYNC|ASYNC option")
	}
	clear(h.scripts)
	c.Reply.OK()
	return nil
}

func (h *Host) functionFlush(c *engine.Call) error {
	if !flushMode(c) {
		return resp.Error("ERR FUNCTION FLUSH only supports SYNC|ASYNC option")
	}
	clear(h.libraries)
	c.Changed()
	c.Reply.OK()
	return nil
}
