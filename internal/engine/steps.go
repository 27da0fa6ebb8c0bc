package engine

import "time"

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
		_ = c.lock(nil, true, nil) // cannot fail without a way to cancel it
		if c.readClock(); c.mayGoOn() {
			return c.readmit(c.request)
		}
		c.finish()
	}
}

func (c *Call) mayGoOn() bool {
	return c.engine.Paused() == NoPause && !c.engine.Frozen()
}
