package sentinel

import (
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/sentinel/machine"
	"github.com/sorrel-db/sorrel/internal/sentinel/view"
)

// DiscoveryFamily returns the subcommands of SENTINEL by which clients find their servers.
func DiscoveryFamily(source view.Source) engine.Family {
	d := discovery{source}
	return sentinelFamily(
		engine.Command{Name: "get-master-addr-by-name", Arity: 3, Run: d.address,
			Since: "2.8.4", Syntax: "master-name", Summary: "Gives the host and port to which a group's writes go."},
		engine.Command{Name: "master", Arity: 3, Run: d.describe((*view.Group).WritePrimary),
			Since: "2.8.4", Syntax: "master-name", Summary: "Describes a group's primary."},
		engine.Command{Name: "masters", Arity: 2, Run: d.primaries,
			Since: "2.8.4", Summary: "Describes the primary of every group."},
		engine.Command{Name: "replicas", Arity: 3, Run: d.describe((*view.Group).WriteReplicas),
			Since: "5.0.0", Syntax: "master-name", Summary: "Describes a group's replicas."},
		engine.Command{Name: "slaves", Arity: 3, Run: d.describe((*view.Group).WriteReplicas),
			Since: "2.8.0", Syntax: "master-name", Summary: "Is the older name of REPLICAS."},
		engine.Command{Name: "sentinels", Arity: 3, Run: d.describe((*view.Group).WritePeers),
			Since: "2.8.4", Syntax: "master-name", Summary: "Describes the other sentinels of a group."},
		engine.HelpRow("6.2.0"),
	)
}

// sentinelFamily makes rows subcommands of SENTINEL. Those with no flags are for administrators.
func sentinelFamily(rows ...engine.Command) engine.Family {
	for i := range rows {
		if rows[i].Flags == 0 {
			rows[i].Flags = engine.Admin
		}
	}
	return engine.Family{Group: "sentinel", Commands: []engine.Command{
		{Name: "sentinel", Arity: -2, Flags: engine.Admin, Subcommands: rows, Since: "2.8.4", Summary: "Shows and steers the watching of primaries."},
	}}
}

type discovery struct{ source view.Source }

func (d discovery) address(c *engine.Call) error {
	if g, found := d.source.Group(string(c.Args[2])); found && g.Writable != (view.Address{}) {
		g.WriteAddress(&c.Reply)
	} else {
		c.Reply.NullArray()
	}
	return nil
}

func (d discovery) describe(write func(*view.Group, *resp.Writer)) func(*engine.Call) error {
	return func(c *engine.Call) error {
		g, found := d.source.Group(string(c.Args[2]))
		if !found {
			return machine.ErrNoGroup
		}
		write(&g, &c.Reply)
		return nil
	}
}

func (d discovery) primaries(c *engine.Call) error {
	mark, n := c.Reply.Begin(), 0
	for _, name := range d.source.Names() {
		if g, found := d.source.Group(name); found {
			g.WritePrimary(&c.Reply)
			n++
		}
	}
	c.Reply.EndArray(mark, n)
	return nil
}
