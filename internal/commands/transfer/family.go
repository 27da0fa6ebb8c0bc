// Package transfer holds the commands that carry values between servers: DUMP, RESTORE and
// MIGRATE. The server registers it.
package transfer

import "github.com/sorrel-db/sorrel/internal/engine"

const moves = engine.RW | engine.Access | engine.Delete

// Family returns the commands.
func Family() engine.Family {
	targets := &pool{idle: map[destination]*target{}}
	return engine.Family{Group: "generic", ACL: engine.CatKeyspace, Commands: []engine.Command{
		{Name: "dump", Arity: 2, Flags: engine.ReadOnly, Keys: engine.OneKey(1, engine.RO|engine.Access), Run: dump,
			Since: "2.6.0", Syntax: "key", Tips: "nondeterministic_output", Summary: "Gives a key's value as bytes that RESTORE accepts."},
		restoreRow(),
		{Name: "migrate", Arity: -6, Flags: engine.Write | engine.Turn, ACL: engine.CatDangerous, Run: targets.migrate,
			Keys:     append(engine.OneKey(keyArg, moves), engine.KeySpec{Flags: moves | engine.Incomplete, Keyword: "KEYS", Index: -2, Last: -1, Step: 1}),
			FindKeys: findMigrated, Secret: isCredential, Since: "2.6.0", Tips: "nondeterministic_output",
			Syntax:  "host port key destination-db timeout [COPY] [REPLACE] [AUTH password | AUTH2 username password] [KEYS key [key ...]]",
			Summary: "Moves or copies keys to another server."},
	}}
}

// AskingFamily returns RESTORE-ASKING, which Redis lists in another group.
func AskingFamily() engine.Family {
	row := restoreRow()
	row.Name, row.Flags = "restore-asking", row.Flags|engine.Asking
	row.Since, row.Summary = "3.0.0", "Is RESTORE as the nodes of a cluster send it."
	return engine.Family{Group: "server", ACL: engine.CatKeyspace, Commands: []engine.Command{row}}
}

func restoreRow() engine.Command {
	return engine.Command{Name: "restore", Arity: -4, Flags: engine.Write | engine.DenyOOM, ACL: engine.CatDangerous,
		Keys: engine.OneKey(1, engine.OW|engine.Update), Run: new(restorer).restore, Since: "2.6.0",
		Syntax:  "key ttl serialized-value [REPLACE] [ABSTTL] [IDLETIME seconds] [FREQ frequency]",
		Summary: "Makes a key from what DUMP has given."}
}
