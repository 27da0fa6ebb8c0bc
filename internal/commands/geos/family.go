// Package geos holds the commands on places, which are members of sorted sets. The server
// registers them.
package geos

import (
	"slices"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/types/zset"
)

// Family returns the commands on places.
func Family() engine.Family {
	const (
		grow    = engine.Write | engine.DenyOOM
		unit    = "<M | KM | FT | MI>"
		details = " [WITHCOORD] [WITHDIST] [WITHHASH]"
		radius  = " radius " + unit + details + " [COUNT count [ANY]] [ASC | DESC]"
		store   = " [STORE key | STOREDIST key]"
		area    = " <FROMMEMBER member | FROMLONLAT longitude latitude> <BYRADIUS radius " + unit +
			" | BYBOX width height " + unit + "> [ASC | DESC] [COUNT count [ANY]]"
	)
	reads := engine.OneKey(1, engine.RO|engine.Access)
	storesFrom := func(index int) []engine.KeySpec {
		return slices.Concat(reads, []engine.KeySpec{
			{Flags: engine.OW | engine.Update, Index: index, Keyword: "STORE", Step: 1},
			{Flags: engine.OW | engine.Update, Index: index, Keyword: "STOREDIST", Step: 1},
		})
	}
	return engine.Family{Group: "geo", ACL: engine.CatGeo, Commands: []engine.Command{
		{Name: "geoadd", Arity: -5, Flags: grow, Keys: engine.OneKey(1, engine.RW|engine.Update), Element: 4, Prefetch: zset.PrefetchChange, Run: geoadd,
			Since: "3.2.0", Syntax: "key [NX | XX] [CH] longitude latitude member [longitude latitude member ...]", Summary: "Adds places or moves them."},
		{Name: "geodist", Arity: -4, Flags: engine.ReadOnly, Keys: reads, Element: 2, Run: geodist,
			Since: "3.2.0", Syntax: "key member1 member2 [M | KM | FT | MI]", Summary: "Measures the distance between two places."},
		{Name: "geohash", Arity: -2, Flags: engine.ReadOnly, Keys: reads, Element: 2, Run: geohash,
			Since: "3.2.0", Syntax: "key [member [member ...]]", Summary: "Reads places as geohash strings."},
		{Name: "geopos", Arity: -2, Flags: engine.ReadOnly, Keys: reads, Element: 2, Run: geopos,
			Since: "3.2.0", Syntax: "key [member [member ...]]", Summary: "Reads places as longitude and latitude."},
		{Name: "geosearch", Arity: -7, Flags: engine.ReadOnly, Keys: reads, Element: 1, Prefetch: zset.PrefetchOrder, Run: geosearch,
			Since: "6.2.0", Syntax: "key" + area + details, Summary: "Finds the places in a circle or a box."},
		{Name: "geosearchstore", Arity: -8, Flags: grow, Keys: engine.TwoKeys(engine.OW|engine.Update, engine.RO|engine.Access), Run: geosearchstore,
			Since: "6.2.0", Syntax: "destination source" + area + " [STOREDIST]", Summary: "Copies the places in a circle or a box to a key."},
		{Name: "georadius", Arity: -6, Flags: grow, Keys: storesFrom(6), FindKeys: radiusKeys(6), Run: georadius,
			Since: "3.2.0", Syntax: "key longitude latitude" + radius + store, Summary: "Finds the places around a point, or copies them to a key."},
		{Name: "georadius_ro", Arity: -6, Flags: engine.ReadOnly, Keys: reads, Run: georadius,
			Since: "3.2.10", Syntax: "key longitude latitude" + radius, Summary: "Finds the places around a point."},
		{Name: "georadiusbymember", Arity: -5, Flags: grow, Keys: storesFrom(5), FindKeys: radiusKeys(5), Run: georadiusbymember,
			Since: "3.2.0", Syntax: "key member" + radius + store, Summary: "Finds the places around another, or copies them to a key."},
		{Name: "georadiusbymember_ro", Arity: -5, Flags: engine.ReadOnly, Keys: reads, Run: georadiusbymember,
			Since: "3.2.10", Syntax: "key member" + radius, Summary: "Finds the places around another."},
	}}
}

// radiusKeys finds the keys of a command whose options start at an index. It lists every
// destination, since the last one counts and a key spec finds only the first.
func radiusKeys(from int) func([][]byte, []engine.KeyPlace) []engine.KeyPlace {
	return func(args [][]byte, places []engine.KeyPlace) []engine.KeyPlace {
		places = append(places, engine.KeyPlace{Index: 1, Flags: engine.RO | engine.Access})
		for i := from; i+1 < len(args); i++ {
			if engine.Is(args[i], "STORE") || engine.Is(args[i], "STOREDIST") {
				i++
				places = append(places, engine.KeyPlace{Index: int32(i), Flags: engine.OW | engine.Update})
			}
		}
		return places
	}
}
