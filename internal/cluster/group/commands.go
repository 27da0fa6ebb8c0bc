package group

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/sorrel-db/sorrel/internal/cluster/control"
	"github.com/sorrel-db/sorrel/internal/cluster/failover"
	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/info"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/sentinel"
	"github.com/sorrel-db/sorrel/internal/sentinel/machine"
	"github.com/sorrel-db/sorrel/internal/sentinel/view"
)

const (
	// commandLimit is the longest that a command waits for the other members.
	commandLimit = 5 * time.Second

	errOutside    = resp.Error("ERR This server is not in its group; see GROUP STATUS")
	errInside     = resp.Error("ERR This server is in its group already")
	errNoHeir     = resp.Error("NOGOODSLAVE No suitable replica to promote")
	errNotReplica = resp.Error("ERR FORCE and TAKEOVER are for the replica that is to take over")
	errNoQuorum   = resp.Error("NOQUORUM A majority of the group's voters did not answer; a change may still take effect")
)

// Families returns GROUP, and the part of SENTINEL that clients use.
func (g *Group) Families() []engine.Family {
	// Clients need these most when the server has no data to show.
	const asks = engine.Admin | engine.Loading | engine.Stale | engine.NoScript | engine.AllowBusy
	const steers, since = engine.Admin | engine.Stale | engine.NoScript | engine.NoMulti, "8.8.0"
	discovery := sentinel.DiscoveryFamily(source{g})
	rows := &discovery.Commands[0].Subcommands
	for i := range *rows {
		if row := &(*rows)[i]; row.Flags == engine.Admin {
			row.Flags = asks
		}
	}
	*rows = append(*rows,
		engine.Command{Name: "myid", Arity: 2, Flags: asks, Run: g.myID, Since: "6.2.0", Summary: "Gives this member's ID."},
		engine.Command{Name: "ckquorum", Arity: 3, Flags: steers, Run: g.named(g.checkQuorum),
			Since: "2.8.4", Syntax: "master-name", Summary: "Says whether enough members answer for a failover."},
		engine.Command{Name: "failover", Arity: 3, Flags: steers, Run: g.named(func(c *engine.Call) error { return g.failOver(c, failover.Agreed) }),
			Since: "2.8.4", Syntax: "master-name", Summary: "Is GROUP FAILOVER."})
	return []engine.Family{discovery, {Group: "server", Commands: []engine.Command{
		{Name: "group", Arity: -2, Since: since, Summary: "Describes and changes a failover group.", Subcommands: []engine.Command{
			{Name: "status", Arity: 2, Flags: asks, Run: g.status, Since: since, Summary: "Describes the group as this member sees it."},
			{Name: "failover", Arity: -2, Flags: steers, Run: g.failoverCommand,
				Since: since, Syntax: "[FORCE | TAKEOVER]", Summary: "Has this replica take over, or this primary hand over."},
			{Name: "forget", Arity: 3, Flags: steers, Run: g.forget, Since: since, Syntax: "<id | host:port>", Summary: "Removes a replica from the group."},
			{Name: "join", Arity: 2, Flags: steers, Run: g.join, Since: since, Summary: "Lets this server enter the group although that replaces its data."},
			engine.HelpRow(since),
		}},
	}}}
}

func (g *Group) named(run func(*engine.Call) error) func(*engine.Call) error {
	return func(c *engine.Call) error {
		if string(c.Args[2]) != g.name {
			return machine.ErrNoGroup
		}
		return run(c)
	}
}

func (g *Group) inside() bool { return g.View().Cluster != "" && !g.Forgotten() }

func (g *Group) myID(c *engine.Call) error {
	c.Reply.BulkString(string(g.Self()))
	return nil
}

func (g *Group) state() string {
	switch {
	case g.Forgotten():
		return "removed"
	case !g.inside():
		return "waiting"
	case !g.informed():
		return "cut-off"
	}
	return "ok"
}

// Info writes the member's section of INFO.
func (g *Group) Info(field info.Writer) {
	l := g.View()
	field("group_name", g.name)
	field("group_state", g.state())
	field("group_members", strconv.Itoa(len(l.Nodes)))
	field("group_voters", strconv.Itoa(len(g.Voters())))
	field("group_epoch", strconv.FormatUint(l.Shards[0].Epoch, 10))
	field("group_in_sync_replicas", strconv.Itoa(len(l.Shards[0].InSync)))
	field("group_in_sync_changes", strconv.FormatUint(l.Shards[0].SyncVersion, 10))
}

func (g *Group) status(c *engine.Call) error {
	self, l := g.Snapshot()
	state, nodes := g.state(), l.Nodes
	if !g.inside() {
		nodes = nil
	}
	w, shard, voters := &c.Reply, &l.Shards[0], g.Voters()
	fields := []string{"name", g.name, "id", string(self), "state", state, "why", *g.obstacle.Load(), "epoch", strconv.FormatUint(shard.Epoch, 10), "members"}
	w.Map(len(fields)/2 + 1)
	for _, text := range fields {
		w.BulkString(text)
	}
	w.Array(len(nodes))
	for i := range nodes {
		node, role := &nodes[i], "replica"
		if node.ID == shard.Primary {
			role = "primary"
		}
		view.WritePairs(w, []string{
			"id", string(node.ID), "address", g.address(node).String(), "role", role, "in-sync", yesNo(node.ID == shard.Primary || shard.IsInSync(node.ID)),
			"voter", yesNo(slices.Contains(voters, node.ID)), "failed", yesNo(node.Failed),
		})
	}
	return nil
}

func yesNo(yes bool) string {
	if yes {
		return "yes"
	}
	return "no"
}

// commit makes a change or, for nil, only a round trip through Raft.
func (g *Group) commit(change layout.Change) error {
	if !g.inside() {
		return errOutside
	}
	ctx, cancel := context.WithTimeout(context.Background(), commandLimit)
	defer cancel()
	err := g.Propose(ctx, change)
	if errors.Is(err, control.ErrNoQuorum) {
		return errNoQuorum
	}
	return err
}

func (g *Group) checkQuorum(c *engine.Call) error {
	c.Reply.Status("OK A majority of the group's voters answers")
	return g.commit(nil)
}

func (g *Group) failoverCommand(c *engine.Call) error {
	switch {
	case len(c.Args) == 2:
		return g.failOver(c, failover.Agreed)
	case len(c.Args) == 3 && engine.Is(c.Args[2], "FORCE"):
		return g.failOver(c, failover.Force)
	case len(c.Args) == 3 && engine.Is(c.Args[2], "TAKEOVER"):
		return g.failOver(c, failover.Takeover)
	}
	return engine.ErrSyntax
}

func (g *Group) failOver(c *engine.Call, how failover.How) error {
	self, l := g.Snapshot()
	c.Reply.OK()
	switch shard := &l.Shards[0]; {
	case !g.inside():
		return errOutside
	case shard.Primary != self:
		if err := g.Roles.Claim(how); err != nil {
			return errors.New(failover.Advice(l, err.Error()))
		}
		return nil
	case how != failover.Agreed:
		return errNotReplica
	case !slices.ContainsFunc(shard.Replicas, func(id layout.NodeID) bool { return !l.Node(id).Failed && !l.Node(id).NoFailover }):
		return errNoHeir
	}
	return g.Roles.HandOver("")
}

func (g *Group) forget(c *engine.Call) error {
	id, l := layout.NodeID(c.Args[2]), g.View()
	for i := range l.Nodes {
		// Of two members with one address, the one that has failed is meant.
		if node := &l.Nodes[i]; g.address(node).String() == string(c.Args[2]) && (l.Node(id) == nil || node.Failed) {
			id = node.ID
		}
	}
	if l.Node(id) == nil && !l.WasForgotten(id) {
		return resp.Errorf("Unknown member %s", engine.Excerpt(c.Args[2]))
	}
	c.Reply.OK()
	return g.commit(layout.Forget{Node: id})
}

func (g *Group) join(c *engine.Call) error {
	if g.inside() {
		return errInside
	}
	g.yields.Store(true)
	c.Reply.OK()
	return nil
}
