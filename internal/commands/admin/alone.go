package admin

import (
	"math"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/version"
)

// This file answers for a server that has no replicas and no cluster, and loads no modules.

const errNoModules = resp.Error("ERR MODULE command not allowed. This server neither loads nor unloads modules.")

func moduleRow() engine.Command {
	const loads, refused = engine.Admin | engine.NoScript | engine.NoAsyncLoading, "Is refused, as the only modules are those built in."
	refuse := func(*engine.Call) error { return errNoModules }
	return engine.Command{Name: "module", Arity: -2, Since: "4.0.0", Summary: "Reports on modules.", Subcommands: []engine.Command{
		{Name: "list", Arity: 2, Flags: engine.Admin | engine.NoScript, Run: moduleList, Tips: "nondeterministic_output_order",
			Since: "4.0.0", Summary: "Lists the modules that are built in."},
		{Name: "load", Arity: -3, Flags: loads, Run: refuse, Since: "4.0.0", Syntax: "path [arg [arg ...]]", Summary: refused},
		{Name: "loadex", Arity: -3, Flags: loads, Run: refuse, Since: "7.0.0",
			Syntax: "path [CONFIG name value [CONFIG name value ...]] [ARGS arg [arg ...]]", Summary: refused},
		{Name: "unload", Arity: 3, Flags: loads, Run: refuse, Since: "4.0.0", Syntax: "name", Summary: refused},
		engine.HelpRow("5.0.0"),
	}}
}

func moduleList(c *engine.Call) error {
	c.Engine().DescribeModules(&c.Reply)
	return nil
}

const errNoReplication = resp.Error("ERR This server cannot be a replica: replication is not supported")

func replicaOfRow(name, since string) engine.Command {
	return engine.Command{Name: name, Arity: 3, Flags: engine.Admin | engine.NoScript | engine.Stale | engine.NoAsyncLoading, Run: replicaOf,
		Since: since, Syntax: "<host port | NO ONE>", Summary: "With NO ONE, leaves this server the primary that it is. Following another is refused."}
}

func replicaOf(c *engine.Call) error {
	if !engine.Is(c.Args[1], "NO") || !engine.Is(c.Args[2], "ONE") {
		return errNoReplication
	}
	c.Reply.OK()
	return nil
}

func role(c *engine.Call) error {
	c.Reply.Array(3)
	c.Reply.BulkString("master")
	c.Reply.Int(0)
	c.Reply.Array(0)
	return nil
}

func lolwut(c *engine.Call) error {
	p := c.Parse(1)
	if p.Option("VERSION") {
		p.Int()
	}
	c.Reply.Text([]byte("  (\\ /)\n (  Y  )\n  (/|\\)\n    |\nSorrel " + version.Sorrel + ", in place of Redis ver. " + version.Redis + "\n"))
	return p.Err()
}

// WaitFamily returns WAIT.
func WaitFamily() engine.Family {
	return engine.Family{Group: "generic", ACL: engine.CatConnection, Commands: []engine.Command{
		{Name: "wait", Arity: 3, Flags: engine.Blocking, Run: wait, Tips: "request_policy:all_shards response_policy:agg_min",
			Since: "3.0.0", Syntax: "numreplicas timeout", Summary: "Waits until some replicas have this connection's writes, and counts those that do."},
	}}
}

func wait(c *engine.Call) error {
	p := c.Parse(1)
	replicas, timeoutMs := p.IntOr(math.MinInt64, math.MaxInt64, engine.ErrNotInteger), p.TimeoutMillis(c.Now())
	none := func(r *resp.Writer) { r.Int(0) }
	if p.Err() == nil && replicas > 0 && c.CanBlock() {
		return c.Block(engine.Wait{TimeoutMs: timeoutMs, OnTimeout: none})
	}
	none(&c.Reply)
	return p.Err()
}
