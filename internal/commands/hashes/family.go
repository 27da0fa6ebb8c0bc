// Package hashes holds the commands on hashes and on the deadlines of their fields.
// The server registers its Family.
package hashes

import (
	"github.com/sorrel-db/sorrel/internal/commands/ttl"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/types/hash"
)

// Family returns the hash commands.
func Family() engine.Family {
	return engine.Family{
		Group: "hash", ACL: engine.CatHash, Type: hash.Type, ExpireParts: expireFields,
		Commands: append(fieldCommands(), deadlineCommands()...),
	}
}

const (
	reads   = engine.ReadOnly | engine.Fast
	changes = engine.Write | engine.Fast
	grows   = changes | engine.DenyOOM

	anyOrder  = "nondeterministic_output_order"
	anyOutput = "nondeterministic_output"

	fieldList = "FIELDS numfields field [field ...]"
	expiries  = "EX seconds | PX milliseconds | EXAT unix-time-seconds | PXAT unix-time-milliseconds"
)

func readKey(flags engine.KeyFlags) []engine.KeySpec  { return engine.OneKey(1, engine.RO|flags) }
func writeKey(flags engine.KeyFlags) []engine.KeySpec { return engine.OneKey(1, engine.RW|flags) }

func fieldCommands() []engine.Command {
	return []engine.Command{
		{
			Name: "hset", Arity: -4, Flags: grows, Keys: writeKey(engine.Update), Element: 2, Run: hset,
			Since: "2.0.0", Syntax: "key field value [field value ...]",
			Summary: "Stores fields, dropping their deadlines, and counts the new ones.",
		},
		{
			Name: "hmset", Arity: -4, Flags: grows, Keys: writeKey(engine.Update), Element: 2, Run: hmset,
			Since: "2.0.0", Syntax: "key field value [field value ...]",
			Summary: "An older HSET that answers OK.",
		},
		{
			Name: "hsetnx", Arity: 4, Flags: grows, Keys: writeKey(engine.Insert), Element: 2, Run: hsetnx,
			Since: "2.0.0", Syntax: "key field value",
			Summary: "Stores a field unless the hash has it already.",
		},
		{
			Name: "hincrby", Arity: 4, Flags: grows, Keys: writeKey(engine.Access | engine.Update), Element: 2, Run: hincrby,
			Since: "2.0.0", Syntax: "key field increment",
			Summary: "Adds an integer to a field; a missing one counts as 0.",
		},
		{
			Name: "hincrbyfloat", Arity: 4, Flags: grows, Keys: writeKey(engine.Access | engine.Update), Element: 2, Run: hincrbyfloat,
			Since: "2.6.0", Syntax: "key field increment",
			Summary: "Adds a decimal number to a field; a missing one counts as 0.",
		},
		{
			Name: "hdel", Arity: -3, Flags: changes, Keys: writeKey(engine.Delete), Element: 2, Run: hdel,
			Since: "2.0.0", Syntax: "key field [field ...]",
			Summary: "Removes fields and counts those that were there.",
		},
		{
			Name: "hgetdel", Arity: -5, Flags: changes, Keys: writeKey(engine.Access | engine.Delete), Element: 4, Run: hgetdel,
			Since: "8.0.0", Syntax: "key " + fieldList,
			Summary: "Removes fields and gives the values that they had.",
		},
		{
			Name: "hget", Arity: 3, Flags: reads, Keys: readKey(engine.Access), Element: 2, Run: hget,
			Since: "2.0.0", Syntax: "key field",
			Summary: "Gives one field's value.",
		},
		{
			Name: "hmget", Arity: -3, Flags: reads, Keys: readKey(engine.Access), Element: 2, Run: hmget,
			Since: "2.0.0", Syntax: "key field [field ...]",
			Summary: "Gives a value or null for each named field.",
		},
		{
			Name: "hexists", Arity: 3, Flags: reads, Keys: readKey(0), Element: 2, Run: hexists,
			Since: "2.0.0", Syntax: "key field",
			Summary: "Tells whether the hash has a field.",
		},
		{
			Name: "hstrlen", Arity: 3, Flags: reads, Keys: readKey(0), Element: 2, Run: hstrlen,
			Since: "3.2.0", Syntax: "key field",
			Summary: "Counts the bytes of a field's value.",
		},
		{
			Name: "hlen", Arity: 2, Flags: reads, Keys: readKey(0), Run: hlen,
			Since: "2.0.0", Syntax: "key",
			Summary: "Counts the fields.",
		},
		{
			Name: "hgetall", Arity: 2, Flags: engine.ReadOnly, Keys: readKey(engine.Access), Run: hgetall,
			Since: "2.0.0", Syntax: "key", Tips: anyOrder,
			Summary: "Lists every field with its value.",
		},
		{
			Name: "hkeys", Arity: 2, Flags: engine.ReadOnly, Keys: readKey(engine.Access), Run: hkeys,
			Since: "2.0.0", Syntax: "key", Tips: anyOrder,
			Summary: "Lists the names of the fields.",
		},
		{
			Name: "hvals", Arity: 2, Flags: engine.ReadOnly, Keys: readKey(engine.Access), Run: hvals,
			Since: "2.0.0", Syntax: "key", Tips: anyOrder,
			Summary: "Lists the values without their names.",
		},
		{
			Name: "hrandfield", Arity: -2, Flags: engine.ReadOnly, Keys: readKey(engine.Access), Run: hrandfield,
			Since: "6.2.0", Syntax: "key [count [WITHVALUES]]", Tips: anyOutput,
			Summary: "Picks fields at random; a negative count allows repeats.",
		},
		{
			Name: "hscan", Arity: -3, Flags: engine.ReadOnly, Keys: readKey(engine.Access), Run: hscan,
			Since: "2.8.0", Syntax: "key cursor [MATCH pattern] [COUNT count] [NOVALUES]", Tips: anyOutput,
			Summary: "Lists the fields a few at a time.",
		},
	}
}

func deadlineCommands() []engine.Command {
	return []engine.Command{
		{
			Name: "hexpire", Arity: -6, Flags: changes, Keys: writeKey(engine.Update), Element: 5, Run: hexpire(ttl.EX),
			Since: "7.4.0", Syntax: "key seconds [NX | XX | GT | LT] " + fieldList,
			Summary: "Makes fields expire after some seconds.",
		},
		{
			Name: "hpexpire", Arity: -6, Flags: changes, Keys: writeKey(engine.Update), Element: 5, Run: hexpire(ttl.PX),
			Since: "7.4.0", Syntax: "key milliseconds [NX | XX | GT | LT] " + fieldList,
			Summary: "Makes fields expire after some milliseconds.",
		},
		{
			Name: "hexpireat", Arity: -6, Flags: changes, Keys: writeKey(engine.Update), Element: 5, Run: hexpire(ttl.EXAT),
			Since: "7.4.0", Syntax: "key unix-time-seconds [NX | XX | GT | LT] " + fieldList,
			Summary: "Makes fields expire at a Unix time in seconds.",
		},
		{
			Name: "hpexpireat", Arity: -6, Flags: changes, Keys: writeKey(engine.Update), Element: 5, Run: hexpire(ttl.PXAT),
			Since: "7.4.0", Syntax: "key unix-time-milliseconds [NX | XX | GT | LT] " + fieldList,
			Summary: "Makes fields expire at a Unix time in milliseconds.",
		},
		{
			Name: "hpersist", Arity: -5, Flags: changes, Keys: writeKey(engine.Update), Element: 4, Run: hpersist,
			Since: "7.4.0", Syntax: "key " + fieldList,
			Summary: "Takes the deadlines off fields.",
		},
		{
			Name: "httl", Arity: -5, Flags: reads, Keys: readKey(engine.Access), Element: 4, Run: httl(ttl.EX),
			Since: "7.4.0", Syntax: "key " + fieldList, Tips: anyOutput,
			Summary: "Gives the seconds that fields have left.",
		},
		{
			Name: "hpttl", Arity: -5, Flags: reads, Keys: readKey(engine.Access), Element: 4, Run: httl(ttl.PX),
			Since: "7.4.0", Syntax: "key " + fieldList, Tips: anyOutput,
			Summary: "Gives the milliseconds that fields have left.",
		},
		{
			Name: "hexpiretime", Arity: -5, Flags: reads, Keys: readKey(engine.Access), Element: 4, Run: httl(ttl.EXAT),
			Since: "7.4.0", Syntax: "key " + fieldList,
			Summary: "Gives fields' deadlines in Unix seconds.",
		},
		{
			Name: "hpexpiretime", Arity: -5, Flags: reads, Keys: readKey(engine.Access), Element: 4, Run: httl(ttl.PXAT),
			Since: "7.4.0", Syntax: "key " + fieldList,
			Summary: "Gives fields' deadlines in Unix milliseconds.",
		},
		{
			Name: "hgetex", Arity: -5, Flags: changes, Keys: writeKey(engine.Access | engine.Update), Element: 6, Run: hgetex,
			Since: "8.0.0", Syntax: "key [" + expiries + " | PERSIST] " + fieldList,
			Summary: "Reads fields while setting or dropping their deadlines.",
		},
		{
			Name: "hsetex", Arity: -6, Flags: grows, Keys: writeKey(engine.Update), Element: 6, Run: hsetex,
			Since: "8.0.0", Syntax: "key [FNX | FXX] [" + expiries + " | KEEPTTL] FIELDS numfields field value [field value ...]",
			Summary: "Stores fields with a deadline, if wanted only when all or none of them exist.",
		},
	}
}
