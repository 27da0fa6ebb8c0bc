// Package arrays holds the commands on arrays. The server registers them.
package arrays

import (
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/types/array"
)

// Family returns the commands on arrays.
func Family() engine.Family {
	const (
		read      = engine.ReadOnly
		grow      = engine.Write | engine.DenyOOM
		since     = "8.8.0"
		predicate = "<EXACT string | MATCH string | GLOB pattern | RE pattern>"
	)
	reads := engine.OneKey(1, engine.RO|engine.Access)
	updates, deletes := engine.OneKey(1, engine.RW|engine.Update), engine.OneKey(1, engine.RW|engine.Delete)
	return engine.Family{Group: "array", ACL: engine.CatArray, Type: array.Type, Commands: []engine.Command{
		{Name: "arget", Arity: 3, Flags: read | engine.Fast, Keys: reads, Element: 2, Run: arget,
			Since: since, Syntax: "key index", Summary: "Reads the element at an index."},
		{Name: "armget", Arity: -3, Flags: read | engine.Fast, Keys: reads, Element: 2, Run: armget,
			Since: since, Syntax: "key index [index ...]", Summary: "Reads the elements at several indexes."},
		{Name: "arset", Arity: -4, Flags: grow | engine.Fast, Keys: updates, Element: 2, Run: arset,
			Since: since, Syntax: "key index value [value ...]", Summary: "Stores values from an index on."},
		{Name: "armset", Arity: -4, Flags: grow | engine.Fast, Keys: updates, Element: 2, Run: armset,
			Since: since, Syntax: "key index value [index value ...]", Summary: "Stores values, each at its own index."},
		{Name: "ardel", Arity: -3, Flags: engine.Write | engine.Fast, Keys: deletes, Element: 2, Run: ardel,
			Since: since, Syntax: "key index [index ...]", Summary: "Empties some indexes; the other elements stay in place."},
		{Name: "ardelrange", Arity: -4, Flags: engine.Write, Keys: deletes, Run: ardelrange,
			Since: since, Syntax: "key start end [start end ...]", Summary: "Empties ranges of indexes."},

		{Name: "arcount", Arity: 2, Flags: read | engine.Fast, Keys: reads, Run: arcount,
			Since: since, Syntax: "key", Summary: "Counts the indexes that are in use."},
		{Name: "arlen", Arity: 2, Flags: read | engine.Fast, Keys: reads, Run: arlen,
			Since: since, Syntax: "key", Summary: "Gives the index after the last element."},
		{Name: "arinfo", Arity: -2, Flags: read, Keys: reads, Run: arinfo,
			Since: since, Syntax: "key [FULL]", Summary: "Describes an array and how it is stored."},

		{Name: "argetrange", Arity: 4, Flags: read, Keys: reads, Element: 2, Run: argetrange,
			Since: since, Syntax: "key start end", Summary: "Reads a range of indexes, with nulls for the empty ones."},
		{Name: "arscan", Arity: -4, Flags: read, Keys: reads, Element: 2, Run: arscan,
			Since: since, Syntax: "key start end [LIMIT limit]", Summary: "Lists the elements of a range with their indexes."},
		{Name: "argrep", Arity: -6, Flags: read, Keys: reads, Run: argrep,
			Since: since, Syntax: "key start end " + predicate + " [" + predicate + " ...] [AND | OR] [LIMIT limit] [WITHVALUES] [NOCASE]",
			Summary: "Finds the elements of a range that match strings or patterns."},
		{Name: "arop", Arity: -5, Flags: read, Keys: reads, Run: arop,
			Since: since, Syntax: "key start end <SUM | MIN | MAX | AND | OR | XOR | MATCH value | USED>",
			Summary: "Reduces the elements of a range to one number."},

		{Name: "arinsert", Arity: -3, Flags: grow | engine.Fast, Keys: updates, Run: arinsert,
			Since: since, Syntax: "key value [value ...]", Summary: "Stores values at the array's cursor, and advances it."},
		{Name: "arring", Arity: -4, Flags: grow, Keys: updates, Run: arring,
			Since: since, Syntax: "key size value [value ...]", Summary: "Stores values at the cursor, which goes round in a ring of a given size."},
		{Name: "arnext", Arity: 2, Flags: read | engine.Fast, Keys: reads, Run: arnext,
			Since: since, Syntax: "key", Summary: "Gives the position of the cursor."},
		{Name: "arseek", Arity: 3, Flags: engine.Write | engine.Fast, Keys: updates, Run: arseek,
			Since: since, Syntax: "key index", Summary: "Moves the cursor."},
		{Name: "arlastitems", Arity: -3, Flags: read, Keys: reads, Run: arlastitems,
			Since: since, Syntax: "key count [REV]", Summary: "Reads the elements just before the cursor."},
	}}
}
