// Package transactions holds MULTI, EXEC and WATCH, whose work is the engine's. The
// server registers them.
package transactions

import (
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
)

const errDiscardAlone = resp.Error("ERR DISCARD without MULTI")

// Family returns the commands of transactions.
func Family() engine.Family {
	const (
		anyTime = engine.NoScript | engine.Loading | engine.Stale
		quick   = anyTime | engine.Fast | engine.AllowBusy
	)
	return engine.Family{Group: "transactions", ACL: engine.CatTransaction, Commands: []engine.Command{
		{Name: "multi", Arity: 1, Flags: quick | engine.Immediate, Run: multi,
			Since: "1.2.0", Summary: "Starts queueing commands for EXEC."},
		{Name: "exec", Arity: 1, Flags: anyTime | engine.SkipSlowlog | engine.Immediate, Run: (*engine.Call).Exec,
			Since: "1.2.0", Summary: "Runs the queued commands as one atomic step."},
		{Name: "discard", Arity: 1, Flags: quick | engine.Immediate, Run: discard,
			Since: "2.0.0", Summary: "Drops the queued commands and the watches."},
		{Name: "watch", Arity: -2, Flags: quick | engine.Immediate, Keys: engine.KeyRange(1, -1, 1, engine.RO), Run: watch,
			Since: "2.2.0", Syntax: "key [key ...]", Summary: "Makes the next EXEC fail if one of the keys changes first."},
		{Name: "unwatch", Arity: 1, Flags: quick, Run: unwatch,
			Since: "2.2.0", Summary: "Ends all watches."},
	}}
}

func multi(c *engine.Call) error {
	c.Reply.OK()
	return c.Multi()
}

func discard(c *engine.Call) error {
	if !c.Session().InMulti() {
		return errDiscardAlone
	}
	c.Discard()
	c.Reply.OK()
	return nil
}

func watch(c *engine.Call) error {
	for i := 1; i < len(c.Args); i++ {
		if err := c.Watch(i); err != nil {
			return err
		}
	}
	c.Reply.OK()
	return nil
}

func unwatch(c *engine.Call) error {
	c.Unwatch()
	c.Reply.OK()
	return nil
}
