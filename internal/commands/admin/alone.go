package admin

import (
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/version"
)

// This file answers for a server that loads no modules.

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

func lolwut(c *engine.Call) error {
	p := c.Parse(1)
	if p.Option("VERSION") {
		p.Int()
	}
	c.Reply.Text([]byte("  (\\ /)\n (  Y  )\n  (/|\\)\n    |\nSorrel " + version.Sorrel + ", in place of Redis ver. " + version.Redis + "\n"))
	return p.Err()
}
