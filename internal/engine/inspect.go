package engine

import "context"

// Inspect lends look a call that belongs to no client and counts as no command, with which
// to read the server's state. The call has the turn, unless a script is busy or ctx ends
// before it is free.
func (e *Engine) Inspect(ctx context.Context, look func(c *Call)) {
	w := e.Worker()
	defer w.Release()
	c := &w.call
	c.locks.turn = e.turn.lockUnless(e.spins, ctx.Done(), *e.runner.alarm.Load())
	defer c.unlock()
	c.readClock()
	look(c)
}

// HasTurn reports whether the call may use the methods that take every shard.
func (c *Call) HasTurn() bool { return c.locks.turn }
