// Package sets holds the commands on sets. The server registers them.
package sets

import (
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/types/set"
)

// Family returns the commands on sets.
func Family() engine.Family {
	const (
		read      = engine.ReadOnly | engine.Fast
		change    = engine.Write | engine.Fast
		store     = engine.Write | engine.DenyOOM
		taken     = engine.RW | engine.Access | engine.Delete
		random    = "nondeterministic_output"
		unordered = "nondeterministic_output_order"

		members = "key member [member ...]"
		keys    = "key [key ...]"
	)
	reads, looks := engine.OneKey(1, engine.RO|engine.Access), engine.OneKey(1, engine.RO)
	readsAll := engine.KeyRange(1, -1, 1, engine.RO|engine.Access)
	stores := append(engine.OneKey(1, engine.OW|engine.Update), engine.KeyRange(2, -1, 1, engine.RO|engine.Access)...)
	a := new(algebra)
	return engine.Family{Group: "set", ACL: engine.CatSet, Type: set.Type, Commands: []engine.Command{
		{Name: "sadd", Arity: -3, Flags: change | engine.DenyOOM, Keys: engine.OneKey(1, engine.RW|engine.Insert), Element: 2, Run: sadd,
			Since: "1.0.0", Syntax: members, Summary: "Adds members to a set."},
		{Name: "srem", Arity: -3, Flags: change, Keys: engine.OneKey(1, engine.RW|engine.Delete), Element: 2, Run: srem,
			Since: "1.0.0", Syntax: members, Summary: "Removes members from a set."},
		{Name: "smove", Arity: 4, Flags: change, Keys: engine.TwoKeys(taken, engine.RW|engine.Insert), Element: 3, Run: smove,
			Since: "1.0.0", Syntax: "source destination member", Summary: "Moves a member from one set to another."},
		{Name: "spop", Arity: -2, Flags: change, Keys: engine.OneKey(1, taken), Run: spop, Tips: random,
			Since: "1.0.0", Syntax: "key [count]", Summary: "Takes random members out of a set."},

		{Name: "scard", Arity: 2, Flags: read, Keys: looks, Run: scard,
			Since: "1.0.0", Syntax: "key", Summary: "Counts the members of a set."},
		{Name: "sismember", Arity: 3, Flags: read, Keys: looks, Element: 2, Run: sismember,
			Since: "1.0.0", Syntax: "key member", Summary: "Tells whether a set has a member."},
		{Name: "smismember", Arity: -3, Flags: read, Keys: reads, Element: 2, Run: smismember,
			Since: "6.2.0", Syntax: members, Summary: "Tells which of several members a set has."},
		{Name: "smembers", Arity: 2, Flags: engine.ReadOnly, Keys: reads, Run: smembers, Tips: unordered,
			Since: "1.0.0", Syntax: "key", Summary: "Reads a whole set."},
		{Name: "srandmember", Arity: -2, Flags: engine.ReadOnly, Keys: reads, Run: srandmember, Tips: random,
			Since: "1.0.0", Syntax: "key [count]", Summary: "Reads random members, which may repeat if the count is negative."},
		{Name: "sscan", Arity: -3, Flags: engine.ReadOnly, Keys: reads, Run: sscan, Tips: random,
			Since: "2.8.0", Syntax: "key cursor [MATCH pattern] [COUNT count]", Summary: "Reads a set a few members at a time."},

		{Name: "sinter", Arity: -2, Flags: engine.ReadOnly, Keys: readsAll, Run: a.replying(intersection), Tips: unordered,
			Since: "1.0.0", Syntax: keys, Summary: "Reads the members that several sets all have."},
		{Name: "sunion", Arity: -2, Flags: engine.ReadOnly, Keys: readsAll, Run: a.replying(union), Tips: unordered,
			Since: "1.0.0", Syntax: keys, Summary: "Reads the members that any of several sets has."},
		{Name: "sdiff", Arity: -2, Flags: engine.ReadOnly, Keys: readsAll, Run: a.replying(difference), Tips: unordered,
			Since: "1.0.0", Syntax: keys, Summary: "Reads the members that only the first of several sets has."},
		{Name: "sintercard", Arity: -3, Flags: engine.ReadOnly, Keys: engine.CountedKeys(1, 1, engine.RO|engine.Access), Run: a.sintercard,
			Since: "7.0.0", Syntax: "numkeys " + keys + " [LIMIT limit]", Summary: "Counts the members that several sets all have."},
		{Name: "sinterstore", Arity: -3, Flags: store, Keys: stores, Run: a.storing(intersection),
			Since: "1.0.0", Syntax: "destination " + keys, Summary: "Stores the members that several sets all have."},
		{Name: "sunionstore", Arity: -3, Flags: store, Keys: stores, Run: a.storing(union),
			Since: "1.0.0", Syntax: "destination " + keys, Summary: "Stores the members that any of several sets has."},
		{Name: "sdiffstore", Arity: -3, Flags: store, Keys: stores, Run: a.storing(difference),
			Since: "1.0.0", Syntax: "destination " + keys, Summary: "Stores the members that only the first of several sets has."},
	}}
}
