// Package keys holds the commands on keys of any type, on their deadlines, and on whole
// databases. The server registers them.
package keys

import (
	"github.com/sorrel-db/sorrel/internal/commands/ttl"
	"github.com/sorrel-db/sorrel/internal/engine"
)

const (
	read    = engine.ReadOnly | engine.Fast
	write   = engine.Write | engine.Fast
	varying = "nondeterministic_output"
	summed  = "request_policy:multi_shard response_policy:agg_sum"
)

// Family returns the commands on keys.
func Family() engine.Family {
	const conditions = " [NX | XX | GT | LT]"
	looks, reads, updates := engine.OneKey(1, engine.RO), engine.OneKey(1, engine.RO|engine.Access), engine.OneKey(1, engine.RW|engine.Update)
	return engine.Family{Group: "generic", ACL: engine.CatKeyspace, Commands: []engine.Command{
		{Name: "del", Arity: -2, Flags: engine.Write, Keys: engine.KeyRange(1, -1, 1, engine.RM|engine.Delete), Run: del, Tips: summed,
			Since: "1.0.0", Syntax: "key [key ...]", Summary: "Deletes keys. Large values are freed in the background."},
		{Name: "unlink", Arity: -2, Flags: write, Keys: engine.KeyRange(1, -1, 1, engine.RM|engine.Delete), Run: del, Tips: summed,
			Since: "4.0.0", Syntax: "key [key ...]", Summary: "The same as DEL."},
		{Name: "exists", Arity: -2, Flags: read, Keys: engine.KeyRange(1, -1, 1, engine.RO), Run: count(engine.ForInspecting), Tips: summed,
			Since: "1.0.0", Syntax: "key [key ...]", Summary: "Counts how many of the keys exist."},
		{Name: "touch", Arity: -2, Flags: read, Keys: engine.KeyRange(1, -1, 1, engine.RO), Run: count(engine.ForReading), Tips: summed,
			Since: "3.2.1", Syntax: "key [key ...]", Summary: "Marks keys as just used, and counts those that exist."},
		{Name: "type", Arity: 2, Flags: read, Keys: looks, Run: typeOf,
			Since: "1.0.0", Syntax: "key", Summary: "Names the type of a key's value."},
		{Name: "rename", Arity: 3, Flags: engine.Write | engine.MayTurn, Keys: engine.TwoKeys(engine.RW|engine.Access|engine.Delete, engine.OW|engine.Update), Run: rename,
			Since: "1.0.0", Syntax: "key newkey", Summary: "Moves a value and its deadline to another key."},
		{Name: "renamenx", Arity: 3, Flags: write | engine.MayTurn, Keys: engine.TwoKeys(engine.RW|engine.Access|engine.Delete, engine.OW|engine.Insert), Run: renamenx,
			Since: "1.0.0", Syntax: "key newkey", Summary: "Renames a key unless the new name is taken."},
		{Name: "copy", Arity: -3, Flags: engine.Write | engine.DenyOOM, Keys: engine.TwoKeys(engine.RO|engine.Access, engine.OW|engine.Update), Run: copyKey,
			TurnIf: func(args [][]byte) bool { return len(args) > 4 },
			Since:  "6.2.0", Syntax: "source destination [DB destination-db] [REPLACE]", Summary: "Copies a value and its deadline to another key."},
		{Name: "move", Arity: 3, Flags: write | engine.Turn, Keys: engine.OneKey(1, engine.RW|engine.Access|engine.Update), Run: move,
			Since: "1.0.0", Syntax: "key db", Summary: "Moves a key to another database, unless it exists there."},

		{Name: "expire", Arity: -3, Flags: write, Keys: updates, Run: expire(ttl.EX),
			Since: "1.0.0", Syntax: "key seconds" + conditions, Summary: "Has a key expire in some seconds."},
		{Name: "pexpire", Arity: -3, Flags: write, Keys: updates, Run: expire(ttl.PX),
			Since: "2.6.0", Syntax: "key milliseconds" + conditions, Summary: "Has a key expire in some milliseconds."},
		{Name: "expireat", Arity: -3, Flags: write, Keys: updates, Run: expire(ttl.EXAT),
			Since: "1.2.0", Syntax: "key unix-time-seconds" + conditions, Summary: "Has a key expire at a Unix time in seconds."},
		{Name: "pexpireat", Arity: -3, Flags: write, Keys: updates, Run: expire(ttl.PXAT),
			Since: "2.6.0", Syntax: "key unix-time-milliseconds" + conditions, Summary: "Has a key expire at a Unix time in milliseconds."},
		{Name: "sorrel.expire", Arity: -5, Flags: write, Keys: updates, Run: expireWithJitter(ttl.EX),
			Since: "8.8.0", Syntax: "key seconds JITTER most-seconds" + conditions, Summary: "Has a key expire in some seconds and a random time more."},
		{Name: "sorrel.pexpire", Arity: -5, Flags: write, Keys: updates, Run: expireWithJitter(ttl.PX),
			Since: "8.8.0", Syntax: "key milliseconds JITTER most-milliseconds" + conditions, Summary: "Has a key expire in some milliseconds and a random time more."},
		{Name: "persist", Arity: 2, Flags: write, Keys: updates, Run: persist,
			Since: "2.2.0", Syntax: "key", Summary: "Clears a key's deadline."},
		{Name: "ttl", Arity: 2, Flags: read, Keys: reads, Run: showDeadline(ttl.EX), Tips: varying,
			Since: "1.0.0", Syntax: "key", Summary: "Gives the seconds that a key has left."},
		{Name: "pttl", Arity: 2, Flags: read, Keys: reads, Run: showDeadline(ttl.PX), Tips: varying,
			Since: "2.6.0", Syntax: "key", Summary: "Gives the milliseconds that a key has left."},
		{Name: "expiretime", Arity: 2, Flags: read, Keys: reads, Run: showDeadline(ttl.EXAT),
			Since: "7.0.0", Syntax: "key", Summary: "Gives a key's deadline in Unix seconds."},
		{Name: "pexpiretime", Arity: 2, Flags: read, Keys: reads, Run: showDeadline(ttl.PXAT),
			Since: "7.0.0", Syntax: "key", Summary: "Gives a key's deadline in Unix milliseconds."},

		{Name: "scan", Arity: -2, Flags: engine.ReadOnly | engine.Turn, Run: scanKeys, Tips: varying + " request_policy:special response_policy:special",
			Since: "2.8.0", Syntax: "cursor [MATCH pattern] [COUNT count] [TYPE type]", Summary: "Lists the keys a few at a time."},
		{Name: "keys", Arity: 2, Flags: engine.ReadOnly | engine.Turn, ACL: engine.CatDangerous, Run: listKeys, Tips: "request_policy:all_shards nondeterministic_output_order",
			Since: "1.0.0", Syntax: "pattern", Summary: "Lists all keys that fit a pattern, holding up every other client meanwhile."},
		{Name: "randomkey", Arity: 1, Flags: engine.ReadOnly | engine.Turn, Run: randomkey, Tips: "request_policy:all_shards response_policy:special " + varying,
			Since: "1.0.0", Summary: "Names a key picked at random."},

		{Name: "object", Arity: -2, Since: "2.2.3", Summary: "Inspects how a key is kept.", Subcommands: []engine.Command{
			objectRow("encoding", "2.2.3", encoding, "Gives Redis's name for the form nearest to the value's."),
			objectRow("freq", "4.0.0", frequency, "Gives a key's access counter, under an LFU policy."),
			objectRow("idletime", "2.2.3", idletime, "Gives the seconds since a key was last used."),
			objectRow("refcount", "2.2.3", refcount, "Counts the keys that share the value, which is always one."),
			engine.HelpRow("6.2.0"),
		}},
	}}
}

// DatabaseFamily returns the commands on whole databases.
func DatabaseFamily() engine.Family {
	const everywhere = "request_policy:all_shards response_policy:"
	return engine.Family{Group: "server", ACL: engine.CatKeyspace, Commands: []engine.Command{
		{Name: "dbsize", Arity: 1, Flags: read | engine.Turn, Run: dbsize, Tips: everywhere + "agg_sum",
			Since: "1.0.0", Summary: "Counts the keys of the selected database."},
		{Name: "flushdb", Arity: -1, Flags: engine.Write | engine.Turn, ACL: engine.CatDangerous, Run: flushdb, Tips: everywhere + "all_succeeded",
			Since: "1.0.0", Syntax: "[ASYNC | SYNC]", Summary: "Deletes all keys of the selected database."},
		{Name: "flushall", Arity: -1, Flags: engine.Write | engine.Turn, ACL: engine.CatDangerous, Run: flushall, Tips: everywhere + "all_succeeded",
			Since: "1.0.0", Syntax: "[ASYNC | SYNC]", Summary: "Deletes all keys of all databases."},
		{Name: "swapdb", Arity: 3, Flags: write | engine.Turn, ACL: engine.CatDangerous, Run: swapdb,
			Since: "4.0.0", Syntax: "index1 index2", Summary: "Exchanges the contents of two databases."},
	}}
}
