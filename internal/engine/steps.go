package engine

import (
	"context"
	"slices"
	"time"

	"github.com/sorrel-db/sorrel/internal/keyspace"
	"github.com/sorrel-db/sorrel/internal/slots"
)

// An atomic step lasts from taking the locks to finish. A client's command is usually one. This file
// has the steps that the server takes of its own accord, and the ways to cut a command into several.

// ownStep runs f as one step of no client's, under the turn or the shards of some keys.
func (e *Engine) ownStep(turn bool, hashes []uint64, f func(c *Call)) {
	w := e.Worker()
	defer w.Release()
	c := &w.call
	c.readClock()
	c.db, c.ticks = 0, c.clockAt
	_ = c.lock(hashes, turn, nil) // cannot fail without a way to cancel it
	f(c)
	c.finish()
	c.flushStats()
}

// Exclusively runs f, which may use the methods for commands with the Turn flag, as one
// atomic step under all shards. The caller holds no locks.
func (e *Engine) Exclusively(f func(c *Call)) {
	e.ownStep(true, nil, func(c *Call) {
		c.LockAll()
		f(c)
	})
}

// InSlot runs f as one atomic step under the shard of a slot. The caller holds no locks.
func (e *Engine) InSlot(slot slots.Slot, f func(c *Call)) {
	e.ownStep(false, []uint64{keyspace.SlotStart(slot)}, f)
}

// Inspect lends look a call that belongs to no client and counts as no command, with which
// to read the server's state. The call has the turn, unless a script is busy or ctx ends
// before it is free.
func (e *Engine) Inspect(ctx context.Context, look func(c *Call)) {
	w := e.Worker()
	defer w.Release()
	c := &w.call
	c.locks.turn = e.turn.LockUnless(ctx.Done(), *e.runner.alarm.Load())
	defer c.unlock()
	c.readClock()
	look(c)
}

// EndStep ends the atomic step of a command that is not nested and has no key open, so that
// its handler can go on to wait with no locks held.
func (c *Call) EndStep() {
	c.journalCommand(c.request)
	c.effects.command = commandEffects{}
	c.finish()
}

// EndUnseen is EndStep for a command that has changed nothing and shows only statistics. Its
// reply does not wait for the journal, so it can report on one that is stuck.
func (c *Call) EndUnseen() {
	if earlier := c.dependsOn; !c.Nested() {
		c.EndStep()
		c.dependsOn = earlier
	}
}

// NextStep lets other commands run, in the middle of a write that has the Turn flag and no key open.
// It returns with the turn once the command may write again, unless it never may. Within a
// transaction or script it does nothing.
func (c *Call) NextStep() error {
	const patience = 10 * time.Millisecond
	e := c.engine
	if c.Nested() || c.replaying() {
		return nil
	}
	c.EndStep()
	for e.gate.Yield(); ; c.Sleep(patience) {
		if c.session.Killed() && !c.mayGoOn() {
			return errKilled
		}
		c.takeTurn()
		if c.readClock(); c.mayGoOn() {
			return c.readmit(c.request)
		}
		c.finish()
	}
}

func (c *Call) mayGoOn() bool {
	return c.engine.Paused() == NoPause && !c.engine.Frozen()
}

// LetGo releases the shards of a command that has the turn and has changed nothing, so that a long
// survey holds nobody up. Within a transaction or script they stay held.
func (c *Call) LetGo() {
	if !c.Nested() {
		c.locks.keepTurn = true
		c.unlock()
		c.locks.keepTurn = false
	}
}

// WhileFenced runs wait, which may block but opens no key, so that nobody changes the
// command's keys meanwhile; they may only expire. The command has the turn, and has closed
// its keys. wait should return early when cancel is closed.
//
// The call keeps the turn but lets go of its shards. A writer that meets a fence asks for
// the turn, and so waits. Within a transaction or script the shards stay held.
func (c *Call) WhileFenced(wait func(cancel <-chan struct{})) {
	if c.Nested() {
		wait(c.session.killed)
		return
	}
	hashes, fenced := c.request.hashes, &c.engine.fenced
	for _, hash := range hashes {
		i := keyspace.ShardOf(hash)
		c.need(i).interest++
		fenced[i] = append(fenced[i], hash)
	}
	// What has happened so far, such as an expiry, ends as a step of its own.
	c.locks.keepTurn = true
	c.finish()
	c.locks.keepTurn = false
	wait(c.session.killed)
	c.readClock()
	for _, hash := range hashes {
		i := keyspace.ShardOf(hash)
		c.need(i).interest--
		fenced[i] = nil
	}
	c.agreeOnTime()
}

func (c *Call) meetsFence(keys keyLister) (found bool) {
	keys.eachKey(func(_ []byte, hash uint64) {
		found = found || slices.Contains(c.engine.fenced[keyspace.ShardOf(hash)], hash)
	})
	return found
}
