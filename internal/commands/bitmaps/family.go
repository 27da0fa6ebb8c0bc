// Package bitmaps holds the commands that treat a string as bits. The server registers them.
package bitmaps

import "github.com/sorrel-db/sorrel/internal/engine"

// Family returns the commands on bitmaps.
func Family() engine.Family {
	const (
		grow    = engine.Write | engine.DenyOOM
		updates = engine.RW | engine.Access | engine.Update
		get     = "GET encoding offset"
		access  = "<" + get + " | [OVERFLOW <WRAP | SAT | FAIL>] <SET encoding offset value | INCRBY encoding offset increment>>"
	)
	reads := engine.OneKey(1, engine.RO|engine.Access)
	return engine.Family{Group: "bitmap", ACL: engine.CatBitmap, Commands: []engine.Command{
		{Name: "getbit", Arity: 3, Flags: engine.ReadOnly | engine.Fast, Keys: reads, Element: 2, Prefetch: prefetchBit, Run: getbit,
			Since: "2.2.0", Syntax: "key offset", Summary: "Reads one bit of a string."},
		{Name: "setbit", Arity: 4, Flags: grow, Keys: engine.OneKey(1, updates), Element: 2, Prefetch: prefetchBit, Run: setbit,
			Since: "2.2.0", Syntax: "key offset value", Summary: "Sets or clears one bit of a string, and gives its old value."},
		{Name: "bitcount", Arity: -2, Flags: engine.ReadOnly, Keys: reads, Run: bitcount,
			Since: "2.6.0", Syntax: "key [start end [BYTE | BIT]]", Summary: "Counts the ones in a string or a part of it."},
		{Name: "bitpos", Arity: -3, Flags: engine.ReadOnly, Keys: reads, Run: bitpos,
			Since: "2.8.7", Syntax: "key bit [start [end [BYTE | BIT]]]", Summary: "Locates the first one or zero in a string or a part of it."},
		{Name: "bitop", Arity: -4, Flags: grow, Run: bitop,
			Keys:  append(engine.OneKey(2, engine.OW|engine.Update), engine.KeyRange(3, -1, 1, engine.RO|engine.Access)...),
			Since: "2.6.0", Syntax: "<AND | OR | XOR | NOT | DIFF | DIFF1 | ANDOR | ONE> destkey key [key ...]",
			Summary: "Combines strings bit by bit into another key."},
		{Name: "bitfield", Arity: -2, Flags: grow, Keys: engine.OneKey(1, updates|engine.VariableFlags), FindKeys: bitfieldKeys, Run: bitfield,
			Since: "3.2.0", Syntax: "key [" + access + " ...]", Summary: "Reads, sets and increments integers of any width inside a string."},
		{Name: "bitfield_ro", Arity: -2, Flags: engine.ReadOnly | engine.Fast, Keys: reads, Run: bitfield,
			Since: "6.0.0", Syntax: "key [" + get + " [" + get + " ...]]", Summary: "Reads integers of any width inside a string."},
	}}
}
