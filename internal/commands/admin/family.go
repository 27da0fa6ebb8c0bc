// Package admin holds the commands by which an operator watches and steers the server.
// The server registers them.
package admin

import (
	"net"
	"slices"
	"time"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/info"
	"github.com/sorrel-db/sorrel/internal/resp"
)

const (
	errNoShutdown     = resp.Error("ERR No shutdown in progress.")
	errShutdown       = resp.Error("ERR Errors trying to SHUTDOWN. Check logs.")
	errShutdownNested = resp.Error("ERR SHUTDOWN without NOW or ABORT isn't allowed for DENY BLOCKING client")
)

// Host is what these commands need of the server.
type Host interface {
	// Port returns the TCP port on which the server listens.
	Port() int
	// Addresses returns all that it listens on.
	Addresses() []net.Addr
	// Every calls work at an interval until the server stops.
	Every(interval time.Duration, work func())
	Persistence() Persistence
	Replication() Replication
	// Shutdown saves the data and has the server stop. The caller holds no locks.
	Shutdown(how config.Shutdown) error
	Supervisor() string
	ScriptUsage() engine.ScriptUsage
	ClusterUsage() engine.ClusterUsage
	// ClusterDebugActions returns further subcommands of DEBUG.
	ClusterDebugActions() []engine.Command
}

// Persistence is what these commands need of the part that keeps the data on disk.
type Persistence interface {
	// Info shows the fields of INFO persistence.
	Info(field info.Writer)
	// DebugActions returns further subcommands of DEBUG.
	DebugActions() []engine.Command
}

// Replication is what these commands need of the part that deals with primaries and replicas.
type Replication interface {
	// Info shows the fields that belong in a section of INFO, which is named in lower case.
	Info(section string, field info.Writer)
	// DebugActions returns further subcommands of DEBUG.
	DebugActions() []engine.Command
	// AbortShutdown ends a shutdown's wait for replicas, and reports whether there was one.
	AbortShutdown() bool
}

// Admin keeps what these commands know of one server.
type Admin struct {
	host     Host
	started  time.Time
	runID    string
	watch    *watch
	gauges   *gauges
	sections []section
}

const (
	anyTime    = engine.Loading | engine.Stale
	restricted = anyTime | engine.Admin | engine.NoScript
	allNodes   = "request_policy:all_nodes response_policy:all_succeeded"
)

// New begins to watch a server whose engine has yet to start.
func New(e *engine.Engine, host Host) *Admin {
	a := &Admin{host: host, sections: sections, started: e.Clock(), runID: newRunID(), watch: newWatch(e), gauges: &gauges{engine: e}}
	host.Every(sampleInterval, a.gauges.sample)
	host.Every(sampleInterval, a.watch.endSurveyIfDue)
	return a
}

// Family returns the commands.
func (a *Admin) Family() engine.Family {
	return engine.Family{Group: "server", Commands: []engine.Command{
		{Name: "info", Arity: -1, Flags: anyTime | engine.Turn, ACL: engine.CatDangerous, Run: a.info,
			Tips:  "nondeterministic_output request_policy:all_shards response_policy:special",
			Since: "1.0.0", Syntax: "[section [section ...]]", Summary: "Reports the server's state and statistics."},
		{Name: "time", Arity: 1, Flags: anyTime | engine.Fast, Run: serverTime, Tips: "nondeterministic_output",
			Since: "2.6.0", Summary: "Gives the server's time in Unix seconds and microseconds."},
		{Name: "shutdown", Arity: -1, Flags: restricted | engine.NoMulti | engine.AllowBusy, Run: a.shutdown,
			Since: "1.0.0", Syntax: "[NOSAVE | SAVE] [NOW] [FORCE] [ABORT]", Summary: "Stops the server."},
		{Name: "monitor", Arity: 1, Flags: restricted, Run: a.watch.monitor,
			Since: "1.0.0", Summary: "Shows every command that the server runs from now on."},
		{Name: "lolwut", Arity: -1, Flags: engine.ReadOnly | engine.Fast, Run: lolwut,
			Since: "5.0.0", Syntax: "[VERSION version]", Summary: "Draws a leaf and gives the server's version."},
		a.configRow(),
		a.watch.hotKeysRow(),
		a.watch.slowlog.row(),
		a.watch.events.row(),
		moduleRow(),
		debugRow(slices.Concat(debugActions, a.host.Persistence().DebugActions(), a.host.Replication().DebugActions(), a.host.ClusterDebugActions())),
		a.memoryRow(),
	}}
}

func serverTime(c *engine.Call) error {
	micros := c.Micros()
	c.Reply.Array(2)
	c.Reply.BulkInt(micros / 1e6)
	c.Reply.BulkInt(micros % 1e6)
	return nil
}

func (a *Admin) shutdown(c *engine.Call) error {
	var how config.Shutdown
	var abort bool
	p := c.Parse(1)
	for p.More() {
		switch {
		case p.Word("SAVE"):
			how.Save = true
		case p.Word("NOSAVE"):
			how.NoSave = true
		case p.Word("FORCE"):
			how.Force = true
		case p.Word("ABORT"):
			abort = true
		default:
			how.Now = true
			p.Require(p.Word("NOW"), engine.ErrSyntax)
		}
	}
	p.Require(!(how.Save && how.NoSave) && (!abort || len(c.Args) == 2), engine.ErrSyntax)
	if abort && p.Err() == nil && a.host.Replication().AbortShutdown() {
		c.Reply.OK()
		return nil
	}
	p.Require(!abort, errNoShutdown)
	how.Now = how.Now || c.Nested()
	if busy := c.Engine().Busy(); busy != nil && !how.NoSave {
		p.Fail(busy)
	}
	if p.Require(how.NoSave || !c.Nested(), errShutdownNested); p.Err() != nil {
		return p.Err()
	}
	c.Engine().Log().Info("Shutting down at a client's request")
	if a.host.Shutdown(how) != nil {
		return errShutdown
	}
	c.Session().CloseAfterReply()
	return nil
}
