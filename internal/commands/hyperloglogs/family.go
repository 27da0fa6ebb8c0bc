// Package hyperloglogs holds the commands that count distinct elements in a string of
// bounded size. The server registers them.
package hyperloglogs

import (
	"sync/atomic"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/types/hll"
)

type family struct {
	// portable is set by PFDEBUG SIMD OFF.
	portable atomic.Bool
}

// Family returns the commands on HyperLogLogs.
func Family() engine.Family {
	const grow = engine.Write | engine.DenyOOM
	f := new(family)
	prefetch := func(r *record.Record, element []byte) { hll.Prefetch(r.Value(), element) }
	prefetchHeader := func(r *record.Record, _ []byte) { hll.PrefetchHeader(r.Value()) }
	return engine.Family{Group: "hyperloglog", ACL: engine.CatHyperLogLog, Commands: []engine.Command{
		{Name: "pfadd", Arity: -2, Flags: grow | engine.Fast, Keys: engine.OneKey(1, engine.RW|engine.Insert), Element: 2, Prefetch: prefetch, Run: pfadd,
			Since: "2.8.9", Syntax: "key [element [element ...]]", Summary: "Shows elements to a HyperLogLog."},
		{Name: "pfcount", Arity: -2, Flags: engine.ReadOnly | engine.MayReplicate, Keys: engine.KeyRange(1, -1, 1, engine.RW|engine.Access),
			Element: 1, Prefetch: prefetchHeader, Run: f.pfcount,
			Since: "2.8.9", Syntax: "key [key ...]", Summary: "Estimates how many distinct elements some HyperLogLogs have seen between them."},
		{Name: "pfmerge", Arity: -2, Flags: grow, Run: f.pfmerge,
			Keys:  append(engine.OneKey(1, engine.RW|engine.Access|engine.Insert), engine.KeyRange(2, -1, 1, engine.RO|engine.Access)...),
			Since: "2.8.9", Syntax: "destkey [sourcekey [sourcekey ...]]", Summary: "Adds to a HyperLogLog all that others have seen."},
		{Name: "pfdebug", Arity: 3, Flags: grow | engine.Admin, Keys: engine.OneKey(2, engine.RW|engine.Access), Run: f.pfdebug,
			Since: "2.8.9", Syntax: "subcommand key", Summary: "Shows or changes how a HyperLogLog is encoded."},
		{Name: "pfselftest", Arity: 1, Flags: engine.Admin, Run: pfselftest,
			Since: "2.8.9", Summary: "Checks the HyperLogLog code on this machine with random data."},
	}}
}
