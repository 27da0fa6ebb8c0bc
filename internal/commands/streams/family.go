// Package streams holds the commands on streams and their consumer groups. The server
// registers them.
//
// As in Redis, only changes to a stream's entries count for WATCH. What groups do is journaled
// and may raise events, but leaves the key's watchers alone.
package streams

import (
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/types/stream"
)

const (
	write   = engine.Write | engine.Fast
	varying = "nondeterministic_output"

	policySyntax = "[KEEPREF | DELREF | ACKED]"
	trimSyntax   = "<MAXLEN | MINID> [= | ~] threshold [LIMIT count]"
	idsSyntax    = "IDS numids id [id ...]"
	readSyntax   = "STREAMS key [key ...] id [id ...]"
)

// Family returns the stream commands.
func Family() engine.Family {
	return engine.Family{
		Group: "stream", ACL: engine.CatStream, Type: stream.Type, ExpireParts: fallDue, OwnClock: true,
		Commands: append(append(entryRows(), pendingRows()...), groupRow(), infoRow()),
	}
}

func streamKeys(from int) []engine.KeySpec {
	return []engine.KeySpec{{Flags: engine.RO | engine.Access, Keyword: "STREAMS", Index: from, Last: -1, Limit: 2, Step: 1}}
}

func entryRows() []engine.Command {
	reads, updates, deletes := engine.OneKey(1, engine.RO|engine.Access), engine.OneKey(1, engine.RW|engine.Update), engine.OneKey(1, engine.RW|engine.Delete)
	return []engine.Command{
		{Name: "xadd", Arity: -5, Flags: write | engine.DenyOOM, Keys: updates, Element: 2, Run: xadd, Tips: varying, Since: "5.0.0",
			Syntax:  "key [NOMKSTREAM] " + policySyntax + " [IDMPAUTO pid | IDMP pid iid] [" + trimSyntax + "] <* | id> field value [field value ...]",
			Summary: "Appends an entry to a stream, and optionally trims it."},
		{Name: "xlen", Arity: 2, Flags: engine.ReadOnly | engine.Fast, Keys: engine.OneKey(1, engine.RO), Run: xlen,
			Since: "5.0.0", Syntax: "key", Summary: "Counts a stream's entries."},
		{Name: "xrange", Arity: -4, Flags: engine.ReadOnly, Keys: reads, Element: 2, Prefetch: prefetchRange, Run: xrange(false),
			Since: "5.0.0", Syntax: "key start end [COUNT count]", Summary: "Lists the entries between two IDs, oldest first."},
		{Name: "xrevrange", Arity: -4, Flags: engine.ReadOnly, Keys: reads, Element: 2, Prefetch: prefetchRange, Run: xrange(true),
			Since: "5.0.0", Syntax: "key end start [COUNT count]", Summary: "Lists the entries between two IDs, newest first."},
		{Name: "xread", Arity: -4, Flags: engine.ReadOnly | engine.Blocking, Keys: streamKeys(1), FindKeys: findStreams, Run: xread,
			Since: "5.0.0", Syntax: "[COUNT count] [BLOCK milliseconds] " + readSyntax, Summary: "Lists the entries after an ID in each stream, or waits for some."},
		{Name: "xdel", Arity: -3, Flags: write, Keys: deletes, Run: xdel,
			Since: "5.0.0", Syntax: "key id [id ...]", Summary: "Deletes entries and counts those that existed."},
		{Name: "xdelex", Arity: -5, Flags: write, Keys: deletes, Run: xdelex,
			Since: "8.2.0", Syntax: "key " + policySyntax + " " + idsSyntax, Summary: "Deletes entries, with a choice of how to treat those that groups still need."},
		{Name: "xtrim", Arity: -4, Flags: engine.Write, Keys: deletes, Run: xtrim, Tips: varying,
			Since: "5.0.0", Syntax: "key " + trimSyntax + " " + policySyntax, Summary: "Removes a stream's oldest entries, down to a length or an ID."},
		{Name: "xsetid", Arity: -3, Flags: write | engine.DenyOOM, Keys: updates, Run: xsetid,
			Since: "5.0.0", Syntax: "key last-id [ENTRIESADDED entries-added] [MAXDELETEDID max-deleted-id]", Summary: "Sets the ID that new entries must exceed, and the stream's counters."},
		{Name: "xcfgset", Arity: -2, Flags: write, Keys: updates, Run: xcfgset,
			Since: "8.6.0", Syntax: "key [IDMP-DURATION seconds] [IDMP-MAXSIZE count]", Summary: "Sets how long a stream remembers idempotent messages, and how many."},
		{Name: "xidmprecord", Arity: 5, Flags: write | engine.DenyOOM, Keys: updates, Run: xidmprecord,
			Since: "8.6.2", Syntax: "key pid iid id", Summary: "Notes that a producer's message became an existing entry."},
	}
}

func pendingRows() []engine.Command {
	updates := engine.OneKey(1, engine.RW|engine.Update)
	return []engine.Command{
		{Name: "xreadgroup", Arity: -7, Flags: engine.Write | engine.Blocking, Keys: streamKeys(4), FindKeys: findStreams, Run: xreadgroup,
			Since: "5.0.0", Syntax: "GROUP group consumer [COUNT count] [BLOCK milliseconds] [CLAIM min-idle-time] [NOACK] " + readSyntax,
			Summary: "Hands a consumer entries that are new to its group, or its own pending ones."},
		{Name: "xack", Arity: -4, Flags: write, Keys: updates, Run: xack,
			Since: "5.0.0", Syntax: "key group id [id ...]", Summary: "Takes entries off a group's pending list."},
		{Name: "xackdel", Arity: -6, Flags: write, Keys: engine.OneKey(1, engine.RW|engine.Update|engine.Delete), Run: xackdel,
			Since: "8.2.0", Syntax: "key group " + policySyntax + " " + idsSyntax, Summary: "Acknowledges entries and deletes them."},
		{Name: "xnack", Arity: -7, Flags: write, Keys: updates, Run: xnack,
			Since: "8.8.0", Syntax: "key group <SILENT | FAIL | FATAL> " + idsSyntax + " [RETRYCOUNT count] [FORCE]", Summary: "Gives pending entries up, so that any consumer can claim them at once."},
		{Name: "xpending", Arity: -3, Flags: engine.ReadOnly, Keys: engine.OneKey(1, engine.RO|engine.Access), Run: xpending, Tips: varying,
			Since: "5.0.0", Syntax: "key group [[IDLE min-idle-time] start end count [consumer]]", Summary: "Sums up or lists a group's pending entries."},
		{Name: "xclaim", Arity: -6, Flags: write, Keys: updates, Run: xclaim, Tips: varying, Since: "5.0.0",
			Syntax:  "key group consumer min-idle-time id [id ...] [IDLE ms] [TIME unix-time-milliseconds] [RETRYCOUNT count] [FORCE] [JUSTID] [LASTID lastid]",
			Summary: "Hands the named pending entries to a consumer, if they have been idle long enough."},
		{Name: "xautoclaim", Arity: -6, Flags: write, Keys: engine.OneKey(1, engine.RW|engine.Delete), Run: xautoclaim, Tips: varying,
			Since: "6.2.0", Syntax: "key group consumer min-idle-time start [COUNT count] [JUSTID]", Summary: "Scans a group's pending entries and hands the idle ones to a consumer."},
	}
}

func groupRow() engine.Command {
	inserts, deletes := engine.OneKey(2, engine.RW|engine.Insert), engine.OneKey(2, engine.RW|engine.Delete)
	return engine.Command{Name: "xgroup", Arity: -2, Since: "5.0.0", Summary: "Manages consumer groups.", Subcommands: []engine.Command{
		{Name: "create", Arity: -5, Flags: engine.Write | engine.DenyOOM, Keys: inserts, Run: createGroup,
			Since: "5.0.0", Syntax: "key group <id | $> [MKSTREAM] [ENTRIESREAD entries-read]", Summary: "Adds a group that reads on from an ID."},
		{Name: "setid", Arity: -5, Flags: engine.Write, Keys: engine.OneKey(2, engine.RW|engine.Update), Run: setGroupID,
			Since: "5.0.0", Syntax: "key group <id | $> [ENTRIESREAD entries-read]", Summary: "Moves a group to another ID."},
		{Name: "destroy", Arity: 4, Flags: engine.Write, Keys: deletes, Run: destroyGroup,
			Since: "5.0.0", Syntax: "key group", Summary: "Removes a group with its consumers and pending entries."},
		{Name: "createconsumer", Arity: 5, Flags: engine.Write | engine.DenyOOM, Keys: inserts, Run: createConsumer,
			Since: "6.2.0", Syntax: "key group consumer", Summary: "Adds a consumer to a group."},
		{Name: "delconsumer", Arity: 5, Flags: engine.Write, Keys: deletes, Run: deleteConsumer,
			Since: "5.0.0", Syntax: "key group consumer", Summary: "Removes a consumer, and counts the pending entries that go with it."},
		engine.HelpRow("5.0.0"),
	}}
}

func infoRow() engine.Command {
	reads := engine.OneKey(2, engine.RO|engine.Access)
	return engine.Command{Name: "xinfo", Arity: -2, Since: "5.0.0", Summary: "Describes streams, groups and consumers.", Subcommands: []engine.Command{
		{Name: "stream", Arity: -3, Flags: engine.ReadOnly, Keys: reads, Run: infoStream,
			Since: "5.0.0", Syntax: "key [FULL [COUNT count]]", Summary: "Describes a stream, or with FULL all that is in it."},
		{Name: "groups", Arity: 3, Flags: engine.ReadOnly, Keys: reads, Run: infoGroups,
			Since: "5.0.0", Syntax: "key", Summary: "Describes each group of a stream."},
		{Name: "consumers", Arity: 4, Flags: engine.ReadOnly, Keys: reads, Run: infoConsumers, Tips: varying,
			Since: "5.0.0", Syntax: "key group", Summary: "Describes each consumer of a group."},
		engine.HelpRow("5.0.0"),
	}}
}

// fallDue expires the receipts of idempotent messages, and wakes the readers that wait for a
// pending entry to become idle. Neither is journaled: every server times them by itself.
func fallDue(k *engine.Key, limit int) {
	s, now := stream.Edit(&k.Record), k.Call().Now()
	if s.Expire(now, limit); s.TakeAlarm(now) {
		k.Wake()
	}
}
