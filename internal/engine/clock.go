package engine

import "github.com/sorrel-db/sorrel/internal/cpu"

// lastReading is a worker's last reading of the system's clock, which costs as much as a small
// command. The cycle counter tells for how long another would give the same millisecond.
type lastReading struct {
	unixMs      int64
	at, goodFor int64 // in ticks
}

// refreshClock is readClock for the start of a step.
func (c *Call) refreshClock() {
	e, last := c.engine, &c.lastReading
	if !e.systemClock {
		c.readClock()
		return
	}
	ticks := cpu.Ticks()
	if uint64(ticks-last.at) >= uint64(last.goodFor) || last.unixMs < c.now {
		// The counter was read first, and half the time left allows for an error in its rate.
		now := e.opts.Clock()
		leftNs := 1e6 - int64(now.Nanosecond())%1e6
		*last = lastReading{now.UnixMilli(), ticks, leftNs * e.ticksPerMs / 2e6}
	}
	c.now, c.clockAt = last.unixMs, ticks
}
