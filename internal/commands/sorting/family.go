// Package sorting holds SORT and SORT_RO, which read lists, sets and sorted sets alike.
// The server registers them.
package sorting

import (
	"bytes"

	"github.com/sorrel-db/sorrel/internal/engine"
)

const (
	sourceFlags      = engine.RO | engine.Access
	destinationFlags = engine.OW | engine.Update
)

// Family returns the sorting commands.
func Family() engine.Family {
	const syntax = "key [BY by-pattern] [LIMIT offset count] [GET get-pattern [GET get-pattern ...]] [ASC | DESC] [ALPHA]"
	source, patterns := engine.OneKey(1, sourceFlags)[0], engine.KeySpec{Flags: sourceFlags}
	return engine.Family{Group: "generic", ACL: engine.CatSet | engine.CatSortedSet | engine.CatList | engine.CatDangerous, Commands: []engine.Command{
		{Name: "sort", Arity: -2, Flags: engine.Write | engine.DenyOOM, Run: sort, TurnIf: opensOtherKeys,
			Keys: []engine.KeySpec{source, patterns, {Flags: destinationFlags}}, FindKeys: sourceAndDestination,
			Since: "1.0.0", Syntax: syntax + " [STORE destination]",
			Summary: "Orders the elements of a collection, by themselves or by other keys, and can store them as a list."},
		{Name: "sort_ro", Arity: -2, Flags: engine.ReadOnly, Run: sort, TurnIf: opensOtherKeys,
			Keys: []engine.KeySpec{source, patterns}, FindKeys: sourceOnly,
			Since: "7.0.0", Syntax: syntax, Summary: "Orders the elements of a collection, by themselves or by other keys."},
	}}
}

func sourceOnly(_ [][]byte, places []engine.KeyPlace) []engine.KeyPlace {
	return append(places, engine.KeyPlace{Index: 1, Flags: sourceFlags})
}

func sourceAndDestination(args [][]byte, places []engine.KeyPlace) []engine.KeyPlace {
	places = sourceOnly(args, places)
	if store, _ := survey(args); store > 0 {
		places = append(places, engine.KeyPlace{Index: int32(store), Flags: destinationFlags})
	}
	return places
}

func opensOtherKeys(args [][]byte) bool {
	_, patterns := survey(args)
	return patterns
}

// survey finds, in arguments that may be malformed, the index of the destination, if any,
// and whether a pattern names keys.
func survey(args [][]byte) (store int, patterns bool) {
	for i := 2; i+1 < len(args); i++ {
		switch word := args[i]; {
		case engine.Is(word, "LIMIT"):
			i += 2
		case engine.Is(word, "STORE"):
			i++
			store = i
		case engine.Is(word, "BY") || engine.Is(word, "GET"):
			i++
			patterns = patterns || bytes.IndexByte(args[i], '*') >= 0
		}
	}
	return store, patterns
}
