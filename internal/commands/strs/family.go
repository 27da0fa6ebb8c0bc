// Package strs holds the commands on strings. The server registers them.
package strs

import (
	"github.com/sorrel-db/sorrel/internal/commands/ttl"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/types/str"
)

// Family returns the commands on strings.
func Family() engine.Family {
	const (
		read      = engine.ReadOnly | engine.Fast
		grow      = engine.Write | engine.DenyOOM
		spread    = "request_policy:multi_shard"
		spreadAll = spread + " response_policy:all_succeeded"
		deadline  = "EX seconds | PX milliseconds | EXAT unix-time-seconds | PXAT unix-time-milliseconds"
		condition = "IFEQ ifeq-value | IFNE ifne-value | IFDEQ ifdeq-digest | IFDNE ifdne-digest"
	)
	reads, updates := engine.OneKey(1, engine.RO|engine.Access), engine.OneKey(1, engine.RW|engine.Access|engine.Update)
	return engine.Family{Group: "string", ACL: engine.CatString, Type: str.Type, Commands: []engine.Command{
		{Name: "get", Arity: 2, Flags: read, Keys: reads, Run: get,
			Since: "1.0.0", Syntax: "key", Summary: "Reads a string."},
		{Name: "mget", Arity: -2, Flags: read, Keys: engine.KeyRange(1, -1, 1, engine.RO|engine.Access), Run: mget, Tips: spread,
			Since: "1.0.0", Syntax: "key [key ...]", Summary: "Reads several strings at one instant."},
		{Name: "getdel", Arity: 2, Flags: engine.Write | engine.Fast, Keys: engine.OneKey(1, engine.RW|engine.Access|engine.Delete), Run: getdel,
			Since: "6.2.0", Syntax: "key", Summary: "Reads a string and deletes its key."},
		{Name: "getex", Arity: -2, Flags: engine.Write | engine.Fast, Keys: updates, Run: getex,
			Since: "6.2.0", Syntax: "key [" + deadline + " | PERSIST]", Summary: "Reads a string and sets or clears its deadline."},
		{Name: "digest", Arity: 2, Flags: read, Keys: reads, Run: digest,
			Since: "8.4.0", Syntax: "key", Summary: "Gives the XXH3 hash of a string, for conditional writes."},
		{Name: "delex", Arity: -2, Flags: engine.Write | engine.Fast, Keys: engine.OneKey(1, engine.RW|engine.Delete|engine.VariableFlags), FindKeys: delexKeys, Run: delex,
			Since: "8.4.0", Syntax: "key [" + condition + "]", Summary: "Deletes a key if its string passes a comparison."},

		{Name: "set", Arity: -3, Flags: grow, Keys: engine.OneKey(1, engine.RW|engine.Access|engine.Update|engine.VariableFlags), FindKeys: setKeys, Run: set,
			Since: "1.0.0", Syntax: "key value [NX | XX | " + condition + "] [GET] [" + deadline + " | KEEPTTL]",
			Summary: "Stores a string in place of whatever the key holds."},
		{Name: "setnx", Arity: 3, Flags: grow | engine.Fast, Keys: engine.OneKey(1, engine.OW|engine.Insert), Run: setnx,
			Since: "1.0.0", Syntax: "key value", Summary: "Stores a string unless the key exists."},
		{Name: "setex", Arity: 4, Flags: grow, Keys: engine.OneKey(1, engine.OW|engine.Update), Run: setWithTTL(ttl.EX),
			Since: "2.0.0", Syntax: "key seconds value", Summary: "Stores a string for some seconds."},
		{Name: "psetex", Arity: 4, Flags: grow, Keys: engine.OneKey(1, engine.OW|engine.Update), Run: setWithTTL(ttl.PX),
			Since: "2.6.0", Syntax: "key milliseconds value", Summary: "Stores a string for some milliseconds."},
		{Name: "getset", Arity: 3, Flags: grow | engine.Fast, Keys: updates, Run: getset,
			Since: "1.0.0", Syntax: "key value", Summary: "Stores a string and gives the one it replaces."},
		{Name: "mset", Arity: -3, Flags: grow, Keys: engine.KeyRange(1, -1, 2, engine.OW|engine.Update), Run: mset, Tips: spreadAll,
			Since: "1.0.1", Syntax: "key value [key value ...]", Summary: "Stores several strings at one instant."},
		{Name: "msetnx", Arity: -3, Flags: grow, Keys: engine.KeyRange(1, -1, 2, engine.OW|engine.Insert), Run: msetnx,
			Since: "1.0.1", Syntax: "key value [key value ...]", Summary: "Stores several strings, or none if one of the keys exists."},
		{Name: "msetex", Arity: -4, Flags: grow, Keys: engine.CountedKeys(1, 2, engine.OW|engine.Update), Run: msetex, Tips: spreadAll,
			Since: "8.4.0", Syntax: "numkeys key value [key value ...] [NX | XX] [" + deadline + " | KEEPTTL]",
			Summary: "Stores several strings with one deadline."},

		{Name: "sorrel.getlease", Arity: -3, Flags: engine.ReadOnly | engine.Blocking | engine.NoScript, Keys: reads, Run: getLease,
			Since: "8.8.0", Syntax: "key lease-milliseconds [TIMEOUT milliseconds | NOWAIT]",
			Summary: "Reads a string; if it is missing, tells one client to fill it and has the others wait."},
		{Name: "sorrel.release", Arity: 3, Flags: read | engine.NoScript, Keys: engine.OneKey(1, engine.RO), Run: release,
			Since: "8.8.0", Syntax: "key token", Summary: "Gives up the lease on a missing key, so that the next client fills it."},
		{Name: "sorrel.set", Arity: -3, Flags: grow, Keys: engine.OneKey(1, engine.RW|engine.Access|engine.Update|engine.VariableFlags), FindKeys: setKeys, Run: setWithJitter,
			Since: "8.8.0", Syntax: "key value [NX | XX | " + condition + "] [GET] [" + deadline + " | KEEPTTL] [JITTER most]",
			Summary: "SET, with a deadline that can be put off by a random time."},

		{Name: "incr", Arity: 2, Flags: grow | engine.Fast, Keys: updates, Run: incr,
			Since: "1.0.0", Syntax: "key", Summary: "Adds one to a counter."},
		{Name: "decr", Arity: 2, Flags: grow | engine.Fast, Keys: updates, Run: decr,
			Since: "1.0.0", Syntax: "key", Summary: "Takes one from a counter."},
		{Name: "incrby", Arity: 3, Flags: grow | engine.Fast, Keys: updates, Run: incrby,
			Since: "1.0.0", Syntax: "key increment", Summary: "Adds an integer to a counter."},
		{Name: "decrby", Arity: 3, Flags: grow | engine.Fast, Keys: updates, Run: decrby,
			Since: "1.0.0", Syntax: "key decrement", Summary: "Takes an integer from a counter."},
		{Name: "incrbyfloat", Arity: 3, Flags: grow | engine.Fast, Keys: updates, Run: incrbyfloat,
			Since: "2.6.0", Syntax: "key increment", Summary: "Adds a floating-point number to a counter."},
		{Name: "increx", Arity: -2, Flags: grow | engine.Fast, Keys: updates, Run: increx,
			Since:   "8.8.0",
			Syntax:  "key [BYFLOAT float | BYINT integer] [LBOUND lowerbound] [UBOUND upperbound] [SATURATE] [" + deadline + " | PERSIST] [ENX]",
			Summary: "Adds to a counter within bounds, and sets its deadline."},

		{Name: "strlen", Arity: 2, Flags: read, Keys: engine.OneKey(1, engine.RO), Run: strlen,
			Since: "2.2.0", Syntax: "key", Summary: "Gives the length of a string in bytes."},
		{Name: "append", Arity: 3, Flags: grow | engine.Fast, Keys: engine.OneKey(1, engine.RW|engine.Insert), Run: appendTo,
			Since: "2.0.0", Syntax: "key value", Summary: "Adds bytes to the end of a string."},
		{Name: "getrange", Arity: 4, Flags: engine.ReadOnly, Keys: reads, Run: getrange,
			Since: "2.4.0", Syntax: "key start end", Summary: "Reads a part of a string."},
		{Name: "substr", Arity: 4, Flags: engine.ReadOnly, Keys: reads, Run: getrange,
			Since: "1.0.0", Syntax: "key start end", Summary: "The old name of GETRANGE."},
		{Name: "setrange", Arity: 4, Flags: grow, Keys: engine.OneKey(1, engine.RW|engine.Update), Run: setrange,
			Since: "2.2.0", Syntax: "key offset value", Summary: "Overwrites a part of a string, padding it with zeros if need be."},
		{Name: "lcs", Arity: -3, Flags: engine.ReadOnly, Keys: engine.KeyRange(1, 1, 1, engine.RO|engine.Access), Run: lcs,
			Since: "7.0.0", Syntax: "key1 key2 [LEN] [IDX] [MINMATCHLEN min-match-len] [WITHMATCHLEN]",
			Summary: "Finds a longest subsequence that two strings have in common."},
	}}
}
