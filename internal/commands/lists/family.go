// Package lists holds the commands on lists. The server registers them.
package lists

import (
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/types/list"
)

// Family returns the commands on lists.
func Family() engine.Family {
	const (
		grow  = engine.Write | engine.DenyOOM
		wait  = engine.Write | engine.Blocking
		taken = engine.RW | engine.Access | engine.Delete

		elements = "key element [element ...]"
		ends     = "source destination <LEFT | RIGHT> <LEFT | RIGHT>"
		several  = "numkeys key [key ...] <LEFT | RIGHT> [COUNT count]"
	)
	reads, inserts := engine.OneKey(1, engine.RO|engine.Access), engine.OneKey(1, engine.RW|engine.Insert)
	deletes, moves := engine.OneKey(1, engine.RW|engine.Delete), engine.TwoKeys(taken, engine.RW|engine.Insert)
	return engine.Family{Group: "list", ACL: engine.CatList, Type: list.Type, Commands: []engine.Command{
		{Name: "lpush", Arity: -3, Flags: grow | engine.Fast, Keys: inserts, Run: push(list.Front, true),
			Since: "1.0.0", Syntax: elements, Summary: "Adds elements at the front of a list, one after the other."},
		{Name: "rpush", Arity: -3, Flags: grow | engine.Fast, Keys: inserts, Run: push(list.Back, true),
			Since: "1.0.0", Syntax: elements, Summary: "Adds elements at the back of a list."},
		{Name: "lpushx", Arity: -3, Flags: grow | engine.Fast, Keys: inserts, Run: push(list.Front, false),
			Since: "2.2.0", Syntax: elements, Summary: "Adds elements at the front of a list, if there is one."},
		{Name: "rpushx", Arity: -3, Flags: grow | engine.Fast, Keys: inserts, Run: push(list.Back, false),
			Since: "2.2.0", Syntax: elements, Summary: "Adds elements at the back of a list, if there is one."},
		{Name: "linsert", Arity: 5, Flags: grow, Keys: inserts, Run: linsert,
			Since: "2.2.0", Syntax: "key <BEFORE | AFTER> pivot element", Summary: "Adds an element next to the first copy of another."},
		{Name: "lset", Arity: 4, Flags: grow, Keys: engine.OneKey(1, engine.RW|engine.Update), Run: lset,
			Since: "1.0.0", Syntax: "key index element", Summary: "Replaces the element at a position."},
		{Name: "lrem", Arity: 4, Flags: engine.Write, Keys: deletes, Run: lrem,
			Since: "1.0.0", Syntax: "key count element", Summary: "Removes the first, the last or all copies of an element."},
		{Name: "ltrim", Arity: 4, Flags: engine.Write, Keys: deletes, Run: ltrim,
			Since: "1.0.0", Syntax: "key start stop", Summary: "Keeps only the elements between two positions."},

		{Name: "llen", Arity: 2, Flags: engine.ReadOnly | engine.Fast, Keys: engine.OneKey(1, engine.RO), Run: llen,
			Since: "1.0.0", Syntax: "key", Summary: "Counts the elements of a list."},
		{Name: "lindex", Arity: 3, Flags: engine.ReadOnly, Keys: reads, Run: lindex,
			Since: "1.0.0", Syntax: "key index", Summary: "Reads the element at a position."},
		{Name: "lrange", Arity: 4, Flags: engine.ReadOnly, Keys: reads, Run: lrange,
			Since: "1.0.0", Syntax: "key start stop", Summary: "Reads the elements between two positions."},
		{Name: "lpos", Arity: -3, Flags: engine.ReadOnly, Keys: reads, Run: lpos,
			Since: "6.0.6", Syntax: "key element [RANK rank] [COUNT num-matches] [MAXLEN len]", Summary: "Finds the positions of an element."},

		{Name: "lpop", Arity: -2, Flags: engine.Write | engine.Fast, Keys: engine.OneKey(1, taken), Run: pop(list.Front),
			Since: "1.0.0", Syntax: "key [count]", Summary: "Takes elements from the front of a list."},
		{Name: "rpop", Arity: -2, Flags: engine.Write | engine.Fast, Keys: engine.OneKey(1, taken), Run: pop(list.Back),
			Since: "1.0.0", Syntax: "key [count]", Summary: "Takes elements from the back of a list."},
		{Name: "lmpop", Arity: -4, Flags: engine.Write, Keys: engine.CountedKeys(1, 1, taken), Run: lmpop,
			Since: "7.0.0", Syntax: several, Summary: "Takes elements from the first of several lists that has any."},
		{Name: "blpop", Arity: -3, Flags: wait, Keys: engine.KeyRange(1, -2, 1, taken), Run: blockingPop(list.Front),
			Since: "2.0.0", Syntax: "key [key ...] timeout", Summary: "Waits until one of several lists has an element, and takes its first."},
		{Name: "brpop", Arity: -3, Flags: wait, Keys: engine.KeyRange(1, -2, 1, taken), Run: blockingPop(list.Back),
			Since: "2.0.0", Syntax: "key [key ...] timeout", Summary: "Waits until one of several lists has an element, and takes its last."},
		{Name: "blmpop", Arity: -5, Flags: wait, Keys: engine.CountedKeys(2, 1, taken), Run: blmpop,
			Since: "7.0.0", Syntax: "timeout " + several, Summary: "Waits until one of several lists has elements, and takes some."},

		{Name: "lmove", Arity: 5, Flags: grow, Keys: moves, Run: lmove,
			Since: "6.2.0", Syntax: ends, Summary: "Moves an element from an end of one list to an end of another."},
		{Name: "rpoplpush", Arity: 3, Flags: grow, Keys: moves, Run: rpoplpush,
			Since: "1.2.0", Syntax: "source destination", Summary: "Moves the last element of one list to the front of another."},
		{Name: "blmove", Arity: 6, Flags: grow | wait, Keys: moves, Run: blmove,
			Since: "6.2.0", Syntax: ends + " timeout", Summary: "Waits until a list has an element, and moves it to another."},
		{Name: "brpoplpush", Arity: 4, Flags: grow | wait, Keys: moves, Run: brpoplpush,
			Since: "2.2.0", Syntax: "source destination timeout", Summary: "Waits until a list has an element, and moves its last to the front of another."},
	}}
}
