package cluster

import (
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
)

const errNoCluster = resp.Error("ERR This instance has cluster support disabled")

const (
	anyTime = engine.Loading | engine.Stale
	steers  = engine.Admin | engine.Stale | engine.NoAsyncLoading
	varies  = "nondeterministic_output"

	slotList  = "slot [slot ...]"
	rangeList = "start-slot end-slot [start-slot end-slot ...]"
)

// Families returns the commands of a cluster. With a nil node they are all refused, which is how
// clients learn that the server stands alone.
func Families(n *Node) []engine.Family {
	const fast, acl = anyTime | engine.Fast, engine.CatConnection
	return []engine.Family{
		{Group: "cluster", Commands: append(n.offer([]engine.Command{
			{Name: "readonly", Arity: 1, Flags: fast, ACL: acl, Run: setMode(engine.ReadsReplica, true), Summary: "Lets a replica serve this connection's reads."},
			{Name: "readwrite", Arity: 1, Flags: fast, ACL: acl, Run: setMode(engine.ReadsReplica, false), Summary: "Undoes READONLY."},
			{Name: "asking", Arity: 1, Flags: engine.Fast, ACL: acl, Run: setMode(engine.Redirected, true), Summary: "Admits the next command to a slot that is being imported."},
		}), engine.Command{Name: "cluster", Arity: -2, Since: "3.0.0", Summary: "Describes and changes a cluster.",
			Subcommands: n.offer(append(append(n.describingRows(), n.memberRows()...), n.slotRows()...))})},
		{Group: "server", Commands: n.offer([]engine.Command{
			{Name: "trimslots", Arity: -5, Flags: engine.Write | engine.Turn, ACL: engine.CatKeyspace | engine.CatDangerous, Run: trimSlots,
				Since: "8.4.0", Syntax: "RANGES count " + rangeList, Summary: "Deletes the keys of slots that this node does not serve."},
		})},
	}
}

func (n *Node) offer(rows []engine.Command) []engine.Command {
	for i := range rows {
		row := &rows[i]
		if n == nil {
			row.Run = func(*engine.Call) error { return errNoCluster }
		}
		if row.Since == "" {
			row.Since = "3.0.0"
		}
	}
	return rows
}

func setMode(mode engine.Modes, on bool) func(*engine.Call) error {
	return func(c *engine.Call) error {
		if !c.InScript() {
			c.Session().SetModes(mode, on)
		}
		c.Reply.OK()
		return nil
	}
}

func (n *Node) describingRows() []engine.Command {
	return []engine.Command{
		engine.HelpRow("5.0.0"),
		{Name: "info", Arity: 2, Flags: anyTime, Tips: varies, Run: n.info, Summary: "Reports the cluster's state as this node sees it."},
		{Name: "myid", Arity: 2, Flags: anyTime, Run: n.myID, Summary: "Gives this node's ID."},
		{Name: "myshardid", Arity: 2, Flags: anyTime, Tips: varies, Run: n.myShardID, Since: "7.2.0", Summary: "Gives the ID of this node's shard."},
		{Name: "nodes", Arity: 2, Flags: anyTime, Tips: varies, Run: n.nodes, Summary: "Describes each node in a line."},
		{Name: "slots", Arity: 2, Flags: anyTime, Tips: varies, Run: n.slotMap, Summary: "Lists each range of slots with the nodes that serve it."},
		{Name: "shards", Arity: 2, Flags: anyTime, Tips: varies, Run: n.shards, Since: "7.0.0", Summary: "Lists each shard with its slots and nodes."},
		{Name: "replicas", Arity: 3, Flags: anyTime | engine.Admin, Tips: varies, Run: n.replicas, Since: "5.0.0", Syntax: "node-id", Summary: "Describes a primary's replicas."},
		{Name: "slaves", Arity: 3, Flags: anyTime | engine.Admin, Tips: varies, Run: n.replicas, Syntax: "node-id", Summary: "Is the old name of CLUSTER REPLICAS."},
		{Name: "links", Arity: 2, Flags: anyTime, Tips: varies, Run: n.links, Since: "7.0.0", Summary: "Lists this node's connections on the cluster bus."},
		{Name: "count-failure-reports", Arity: 3, Flags: anyTime | engine.Admin, Tips: varies, Run: n.countFailureReports,
			Syntax: "node-id", Summary: "Gives 1 if the cluster has marked a node as failed, and otherwise 0."},
		{Name: "keyslot", Arity: 3, Flags: anyTime, Run: keySlot, Syntax: "name", Summary: "Gives the slot of a key."},
		{Name: "countkeysinslot", Arity: 3, Flags: engine.Stale | engine.Turn, Run: countKeysInSlot, Syntax: "slot", Summary: "Counts this node's keys in a slot."},
		{Name: "getkeysinslot", Arity: 4, Flags: engine.Stale | engine.Turn, Tips: varies, Run: getKeysInSlot, Syntax: "slot count", Summary: "Lists some of this node's keys in a slot."},
		{Name: "slot-stats", Arity: -4, Flags: anyTime | engine.Turn, Tips: varies + " request_policy:all_shards", Run: slotStats, Since: "8.2.0",
			Syntax: "<SLOTSRANGE start-slot end-slot | ORDERBY metric [LIMIT limit] [ASC | DESC]>", Summary: "Reports the size and cost of this shard's slots."},
	}
}

func (n *Node) memberRows() []engine.Command {
	return []engine.Command{
		{Name: "meet", Arity: -4, Flags: steers, Run: n.meet, Syntax: "ip port [cluster-bus-port]", Summary: "Brings this node and another into one cluster."},
		{Name: "forget", Arity: 3, Flags: steers, Run: n.forget, Syntax: "node-id", Summary: "Removes a node from the whole cluster."},
		{Name: "replicate", Arity: 3, Flags: steers, Run: n.replicate, Syntax: "node-id", Summary: "Makes this node a replica of a primary."},
		{Name: "failover", Arity: -2, Flags: steers, Run: n.failover, Syntax: "[FORCE | TAKEOVER]", Summary: "Makes this replica its shard's primary."},
		{Name: "recover", Arity: 2, Flags: steers | engine.NoScript | engine.NoMulti, Run: n.recover, Since: "8.8.0",
			Summary: "Goes on without a majority of the voters that is lost for good."},
		{Name: "reset", Arity: -2, Flags: engine.Admin | engine.NoScript | engine.Stale, Run: n.reset, Syntax: "[HARD | SOFT]", Summary: "Makes this node a lone one without slots; HARD also gives it a new ID."},
		{Name: "saveconfig", Arity: 2, Flags: steers, Run: n.saveConfig, Summary: "Writes the node's file anew."},
		{Name: "set-config-epoch", Arity: 3, Flags: steers, Run: n.setConfigEpoch, Syntax: "config-epoch", Summary: "Gives a new, lone node its config epoch."},
		{Name: "bumpepoch", Arity: 2, Flags: steers, Tips: varies, Run: n.bumpEpoch, Summary: "Makes this shard's config epoch the greatest."},
	}
}

func (n *Node) slotRows() []engine.Command {
	return []engine.Command{
		{Name: "addslots", Arity: -3, Flags: steers, Run: n.addSlots(parseSlots), Syntax: slotList, Summary: "Gives this shard slots that have no owner."},
		{Name: "addslotsrange", Arity: -4, Flags: steers, Run: n.addSlots(parseRanges), Since: "7.0.0", Syntax: rangeList, Summary: "Is CLUSTER ADDSLOTS for ranges."},
		{Name: "delslots", Arity: -3, Flags: steers, Run: n.deleteSlots(parseSlots), Syntax: slotList, Summary: "Leaves slots without an owner, in the whole cluster."},
		{Name: "delslotsrange", Arity: -4, Flags: steers, Run: n.deleteSlots(parseRanges), Since: "7.0.0", Syntax: rangeList, Summary: "Is CLUSTER DELSLOTS for ranges."},
		{Name: "flushslots", Arity: 2, Flags: steers, Run: n.flushSlots, Summary: "Gives up all slots of a node that has no keys."},
		{Name: "setslot", Arity: -4, Flags: steers | engine.Loading, Run: n.setSlot, Syntax: "slot <IMPORTING node-id | MIGRATING node-id | NODE node-id | STABLE>",
			Summary: "Takes a step in moving a slot key by key."},
		{Name: "migration", Arity: -4, Flags: steers, Run: n.migration, Since: "8.4.0",
			Syntax: "<IMPORT " + rangeList + " | CANCEL <ID task-id | ALL> | STATUS [ID task-id | ALL]>", Summary: "Moves whole slots to this node atomically, or follows or stops that."},
		{Name: "keep-expired", Arity: 2, Flags: engine.Admin | engine.NoScript, Run: setMode(engine.Copying, true), Since: "8.8.0",
			Summary: "Suspends expiry and eviction for as long as this connection, which copies another server's changes, lasts."},
		{Name: "syncslots", Arity: -3, Flags: steers, Tips: varies, Run: syncSlots, Since: "8.4.0", Syntax: "<SYNC task-id " + rangeList +
			" | RDBCHANNEL task-id | SNAPSHOT-EOF | STREAM-EOF | ACK state offset | FAIL error | CONF option value [option value ...]>",
			Summary: "Is refused: only Redis's nodes send it, and Sorrel's move slots over their bus."},
	}
}
