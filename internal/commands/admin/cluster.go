package admin

import (
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
)

const errNoCluster = resp.Error("ERR This instance has cluster support disabled")

// ClusterFamily returns the commands by which clients learn that there is no cluster.
func ClusterFamily() engine.Family {
	flags, acl := anyTime|engine.Fast, engine.CatConnection
	return engine.Family{Group: "cluster", Commands: append(refusedWithoutCluster([]engine.Command{
		{Name: "readonly", Arity: 1, Flags: flags, ACL: acl},
		{Name: "readwrite", Arity: 1, Flags: flags, ACL: acl},
		{Name: "asking", Arity: 1, Flags: engine.Fast, ACL: acl},
	}), engine.Command{Name: "cluster", Arity: -2, Since: "3.0.0", Summary: "Groups the commands of a cluster.", Subcommands: clusterRows()})}
}

func refusedWithoutCluster(rows []engine.Command) []engine.Command {
	for i := range rows {
		row := &rows[i]
		row.Run, row.Summary = func(*engine.Call) error { return errNoCluster }, "Is refused, as this server is not part of a cluster."
		if row.Since == "" {
			row.Since = "3.0.0"
		}
	}
	return rows
}

// clusterRows are there for what reads the table: ACL rules that name them, and clients.
func clusterRows() []engine.Command {
	const (
		steers = engine.Admin | engine.Stale | engine.NoAsyncLoading
		varies = "nondeterministic_output"
		slots  = "slot [slot ...]"
		ranges = "start-slot end-slot [start-slot end-slot ...]"
	)
	return refusedWithoutCluster([]engine.Command{
		{Name: "addslots", Arity: -3, Flags: steers, Syntax: slots},
		{Name: "addslotsrange", Arity: -4, Flags: steers, Since: "7.0.0", Syntax: ranges},
		{Name: "bumpepoch", Arity: 2, Flags: steers, Tips: varies},
		{Name: "count-failure-reports", Arity: 3, Flags: anyTime | engine.Admin, Tips: varies, Syntax: "node-id"},
		{Name: "countkeysinslot", Arity: 3, Flags: engine.Stale, Syntax: "slot"},
		{Name: "delslots", Arity: -3, Flags: steers, Syntax: slots},
		{Name: "delslotsrange", Arity: -4, Flags: steers, Since: "7.0.0", Syntax: ranges},
		{Name: "failover", Arity: -2, Flags: steers, Syntax: "[FORCE | TAKEOVER]"},
		{Name: "flushslots", Arity: 2, Flags: steers},
		{Name: "forget", Arity: 3, Flags: steers, Syntax: "node-id"},
		{Name: "getkeysinslot", Arity: 4, Flags: engine.Stale, Tips: varies, Syntax: "slot count"},
		{Name: "help", Arity: 2, Flags: anyTime, Since: "5.0.0"},
		{Name: "info", Arity: 2, Flags: anyTime, Tips: varies},
		{Name: "keyslot", Arity: 3, Flags: anyTime, Syntax: "name"},
		{Name: "links", Arity: 2, Flags: anyTime, Tips: varies, Since: "7.0.0"},
		{Name: "meet", Arity: -4, Flags: steers, Syntax: "ip port [cluster-bus-port]"},
		{Name: "migration", Arity: -4, Flags: steers, Since: "8.4.0", Syntax: "<IMPORT " + ranges + " | CANCEL <ID task-id | ALL> | STATUS [ID task-id | ALL]>"},
		{Name: "myid", Arity: 2, Flags: anyTime},
		{Name: "myshardid", Arity: 2, Flags: anyTime, Tips: varies, Since: "7.2.0"},
		{Name: "nodes", Arity: 2, Flags: anyTime, Tips: varies},
		{Name: "replicas", Arity: 3, Flags: anyTime | engine.Admin, Tips: varies, Since: "5.0.0", Syntax: "node-id"},
		{Name: "replicate", Arity: 3, Flags: steers, Syntax: "node-id"},
		{Name: "reset", Arity: -2, Flags: engine.Admin | engine.NoScript | engine.Stale, Syntax: "[HARD | SOFT]"},
		{Name: "saveconfig", Arity: 2, Flags: steers},
		{Name: "set-config-epoch", Arity: 3, Flags: steers, Syntax: "config-epoch"},
		{Name: "setslot", Arity: -4, Flags: steers, Syntax: "slot <IMPORTING node-id | MIGRATING node-id | NODE node-id | STABLE>"},
		{Name: "shards", Arity: 2, Flags: anyTime, Tips: varies, Since: "7.0.0"},
		{Name: "slaves", Arity: 3, Flags: anyTime | engine.Admin, Tips: varies, Syntax: "node-id"},
		{Name: "slot-stats", Arity: -4, Flags: anyTime, Tips: varies + " request_policy:all_shards", Since: "8.2.0",
			Syntax: "<SLOTSRANGE start-slot end-slot | ORDERBY metric [LIMIT limit] [ASC | DESC]>"},
		{Name: "slots", Arity: 2, Flags: anyTime, Tips: varies},
		{Name: "syncslots", Arity: -3, Flags: steers, Tips: varies, Since: "8.4.0", Syntax: "<SYNC task-id " + ranges +
			" | RDBCHANNEL task-id | SNAPSHOT-EOF | STREAM-EOF | ACK state offset | FAIL error | CONF option value [option value ...]>"},
	})
}
