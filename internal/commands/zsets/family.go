// Package zsets holds the commands on sorted sets. The server registers them, and the
// geo commands, whose keys are sorted sets, add and store through them.
package zsets

import (
	"slices"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/types/zset"
)

const (
	quickRead  = engine.ReadOnly | engine.Fast
	quickWrite = engine.Write | engine.Fast
	grow       = engine.Write | engine.DenyOOM

	reads = engine.RO | engine.Access
	pops  = engine.RW | engine.Access | engine.Delete
)

// Family returns the commands on sorted sets.
func Family() engine.Family {
	return engine.Family{Group: "sorted-set", ACL: engine.CatSortedSet, Type: zset.Type,
		Commands: slices.Concat(memberCommands(), rangeCommands(), popCommands(), algebraCommands())}
}

func memberCommands() []engine.Command {
	const random = "nondeterministic_output"
	key := engine.OneKey(1, reads)
	return []engine.Command{
		{Name: "zadd", Arity: -4, Flags: grow | engine.Fast, Keys: engine.OneKey(1, engine.RW|engine.Update), Element: 3, Prefetch: zset.PrefetchChange, Run: zadd,
			Since: "1.2.0", Syntax: "key [NX | XX] [GT | LT] [CH] [INCR] score member [score member ...]", Summary: "Adds members or changes their scores."},
		{Name: "zincrby", Arity: 4, Flags: grow | engine.Fast, Keys: engine.OneKey(1, engine.RW|engine.Access|engine.Update), Element: 3, Prefetch: zset.PrefetchChange, Run: zincrby,
			Since: "1.2.0", Syntax: "key increment member", Summary: "Adds to a member's score, which starts from zero."},
		{Name: "zrem", Arity: -3, Flags: quickWrite, Keys: engine.OneKey(1, engine.RW|engine.Delete), Element: 2, Prefetch: zset.PrefetchChange, Run: zrem,
			Since: "1.2.0", Syntax: "key member [member ...]", Summary: "Removes members by name."},
		{Name: "zcard", Arity: 2, Flags: quickRead, Keys: engine.OneKey(1, engine.RO), Run: zcard,
			Since: "1.2.0", Syntax: "key", Summary: "Counts the members."},
		{Name: "zscore", Arity: 3, Flags: quickRead, Keys: key, Element: 2, Run: zscore,
			Since: "1.2.0", Syntax: "key member", Summary: "Reads a member's score."},
		{Name: "zmscore", Arity: -3, Flags: quickRead, Keys: key, Element: 2, Run: zmscore,
			Since: "6.2.0", Syntax: "key member [member ...]", Summary: "Reads the scores of several members."},
		{Name: "zrank", Arity: -3, Flags: quickRead, Keys: key, Element: 2, Run: zrank(lowestFirst),
			Since: "2.0.0", Syntax: "key member [WITHSCORE]", Summary: "Gives a member's position, counted from the lowest score."},
		{Name: "zrevrank", Arity: -3, Flags: quickRead, Keys: key, Element: 2, Run: zrank(highestFirst),
			Since: "2.0.0", Syntax: "key member [WITHSCORE]", Summary: "Gives a member's position, counted from the highest score."},
		{Name: "zrandmember", Arity: -2, Flags: engine.ReadOnly, Keys: key, Run: zrandmember, Tips: random,
			Since: "6.2.0", Syntax: "key [count [WITHSCORES]]", Summary: "Picks members at random; a negative count allows repeats."},
		{Name: "zscan", Arity: -3, Flags: engine.ReadOnly, Keys: key, Run: zscan, Tips: random,
			Since: "2.8.0", Syntax: "key cursor [MATCH pattern] [COUNT count]", Summary: "Goes through the members and their scores, a few for each call."},
	}
}

func rangeCommands() []engine.Command {
	const limit = "[LIMIT offset count]"
	key, removes := engine.OneKey(1, reads), engine.OneKey(1, engine.RW|engine.Delete)
	return []engine.Command{
		{Name: "zrange", Arity: -4, Flags: engine.ReadOnly, Keys: key, Element: 1, Prefetch: zset.PrefetchOrder, Run: zrange(query{open: true}),
			Since: "1.2.0", Syntax: "key start stop [BYSCORE | BYLEX] [REV] " + limit + " [WITHSCORES]", Summary: "Reads the members between two positions, scores or names."},
		{Name: "zrevrange", Arity: -4, Flags: engine.ReadOnly, Keys: key, Element: 1, Prefetch: zset.PrefetchOrder, Run: zrange(query{order: highestFirst}),
			Since: "1.2.0", Syntax: "key start stop [WITHSCORES]", Summary: "Reads the members between two positions, highest score first."},
		{Name: "zrangebyscore", Arity: -4, Flags: engine.ReadOnly, Keys: key, Element: 1, Prefetch: zset.PrefetchOrder, Run: zrange(query{by: byScore}),
			Since: "1.0.5", Syntax: "key min max [WITHSCORES] " + limit, Summary: "Reads the members between two scores."},
		{Name: "zrevrangebyscore", Arity: -4, Flags: engine.ReadOnly, Keys: key, Element: 1, Prefetch: zset.PrefetchOrder, Run: zrange(query{by: byScore, order: highestFirst}),
			Since: "2.2.0", Syntax: "key max min [WITHSCORES] " + limit, Summary: "Reads the members between two scores, highest first."},
		{Name: "zrangebylex", Arity: -4, Flags: engine.ReadOnly, Keys: key, Element: 1, Prefetch: zset.PrefetchOrder, Run: zrange(query{by: byName}),
			Since: "2.8.9", Syntax: "key min max " + limit, Summary: "Reads the members between two names, where all scores are equal."},
		{Name: "zrevrangebylex", Arity: -4, Flags: engine.ReadOnly, Keys: key, Element: 1, Prefetch: zset.PrefetchOrder, Run: zrange(query{by: byName, order: highestFirst}),
			Since: "2.8.9", Syntax: "key max min " + limit, Summary: "Reads the members between two names backwards, where all scores are equal."},
		{Name: "zrangestore", Arity: -5, Flags: grow, Keys: engine.TwoKeys(engine.OW|engine.Update, reads), Run: zrangestore,
			Since: "6.2.0", Syntax: "dst src min max [BYSCORE | BYLEX] [REV] " + limit, Summary: "Copies the members between two positions, scores or names to a key."},
		{Name: "zcount", Arity: 4, Flags: quickRead, Keys: key, Element: 1, Prefetch: zset.PrefetchOrder, Run: zcount(byScore),
			Since: "2.0.0", Syntax: "key min max", Summary: "Counts the members between two scores."},
		{Name: "zlexcount", Arity: 4, Flags: quickRead, Keys: key, Element: 1, Prefetch: zset.PrefetchOrder, Run: zcount(byName),
			Since: "2.8.9", Syntax: "key min max", Summary: "Counts the members between two names, where all scores are equal."},
		{Name: "zremrangebyrank", Arity: 4, Flags: engine.Write, Keys: removes, Element: 1, Prefetch: zset.PrefetchOrder, Run: zremrange(byRank),
			Since: "2.0.0", Syntax: "key start stop", Summary: "Removes the members between two positions."},
		{Name: "zremrangebyscore", Arity: 4, Flags: engine.Write, Keys: removes, Element: 1, Prefetch: zset.PrefetchOrder, Run: zremrange(byScore),
			Since: "1.2.0", Syntax: "key min max", Summary: "Removes the members between two scores."},
		{Name: "zremrangebylex", Arity: 4, Flags: engine.Write, Keys: removes, Element: 1, Prefetch: zset.PrefetchOrder, Run: zremrange(byName),
			Since: "2.8.9", Syntax: "key min max", Summary: "Removes the members between two names, where all scores are equal."},
	}
}

func popCommands() []engine.Command {
	const several = "numkeys key [key ...] <MIN | MAX> [COUNT count]"
	key, keys := engine.OneKey(1, pops), engine.KeyRange(1, -2, 1, pops)
	return []engine.Command{
		{Name: "zpopmin", Arity: -2, Flags: quickWrite, Keys: key, Element: 1, Prefetch: zset.PrefetchOrder, Run: zpop(lowestFirst),
			Since: "5.0.0", Syntax: "key [count]", Summary: "Takes out the members with the lowest scores."},
		{Name: "zpopmax", Arity: -2, Flags: quickWrite, Keys: key, Element: 1, Prefetch: zset.PrefetchOrder, Run: zpop(highestFirst),
			Since: "5.0.0", Syntax: "key [count]", Summary: "Takes out the members with the highest scores."},
		{Name: "bzpopmin", Arity: -3, Flags: quickWrite | engine.Blocking, Keys: keys, Run: bzpop(lowestFirst),
			Since: "5.0.0", Syntax: "key [key ...] timeout", Summary: "Takes out the lowest member of the first key that has any, waiting if none has."},
		{Name: "bzpopmax", Arity: -3, Flags: quickWrite | engine.Blocking, Keys: keys, Run: bzpop(highestFirst),
			Since: "5.0.0", Syntax: "key [key ...] timeout", Summary: "Takes out the highest member of the first key that has any, waiting if none has."},
		{Name: "zmpop", Arity: -4, Flags: engine.Write, Keys: engine.CountedKeys(1, 1, pops), Run: zmpop,
			Since: "7.0.0", Syntax: several, Summary: "Takes members from one end of the first key that has any."},
		{Name: "bzmpop", Arity: -5, Flags: engine.Write | engine.Blocking, Keys: engine.CountedKeys(2, 1, pops), Run: bzmpop,
			Since: "7.0.0", Syntax: "timeout " + several, Summary: "Takes members from one end of the first key that has any, waiting if none has."},
	}
}

func algebraCommands() []engine.Command {
	const (
		inputs   = "numkeys key [key ...]"
		weighted = inputs + " [WEIGHTS weight [weight ...]] [AGGREGATE <SUM | MIN | MAX | COUNT>]"
	)
	keys := engine.CountedKeys(1, 1, reads)
	stores := append(engine.OneKey(1, engine.OW|engine.Update), engine.CountedKeys(2, 1, reads)...)
	return []engine.Command{
		{Name: "zunion", Arity: -3, Flags: engine.ReadOnly, Keys: keys, Run: replyWith(union),
			Since: "6.2.0", Syntax: weighted + " [WITHSCORES]", Summary: "Gives the members that are in any of the keys, with their scores combined."},
		{Name: "zunionstore", Arity: -4, Flags: grow, Keys: stores, Run: storeFrom(union),
			Since: "2.0.0", Syntax: "destination " + weighted, Summary: "Stores the members that are in any of the keys, with their scores combined."},
		{Name: "zinter", Arity: -3, Flags: engine.ReadOnly, Keys: keys, Run: replyWith(intersection),
			Since: "6.2.0", Syntax: weighted + " [WITHSCORES]", Summary: "Gives the members that are in all of the keys, with their scores combined."},
		{Name: "zinterstore", Arity: -4, Flags: grow, Keys: stores, Run: storeFrom(intersection),
			Since: "2.0.0", Syntax: "destination " + weighted, Summary: "Stores the members that are in all of the keys, with their scores combined."},
		{Name: "zintercard", Arity: -3, Flags: engine.ReadOnly, Keys: keys, Run: zintercard,
			Since: "7.0.0", Syntax: inputs + " [LIMIT limit]", Summary: "Counts the members that are in all of the keys."},
		{Name: "zdiff", Arity: -3, Flags: engine.ReadOnly, Keys: keys, Run: replyWith(difference),
			Since: "6.2.0", Syntax: inputs + " [WITHSCORES]", Summary: "Gives the members of the first key that are in none of the others."},
		{Name: "zdiffstore", Arity: -4, Flags: grow, Keys: stores, Run: storeFrom(difference),
			Since: "6.2.0", Syntax: "destination " + inputs, Summary: "Stores the members of the first key that are in none of the others."},
	}
}
