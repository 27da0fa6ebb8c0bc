package engine

import (
	"time"

	"github.com/sorrel-db/sorrel/internal/cpu"
)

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

// Now returns the time in Unix milliseconds. It stands still during a command or
// transaction.
func (c *Call) Now() int64 { return c.now }

// readTicks keeps the time since the last command from counting as the next one's.
func (c *Call) readTicks() { c.ticks = cpu.Ticks() }

func (c *Call) readClock() {
	c.now, c.clockAt = c.engine.opts.Clock().UnixMilli(), cpu.Ticks()
}

// Micros returns the time in Unix microseconds. It stands still during a script.
func (c *Call) Micros() int64 {
	s := c.script
	if s == nil {
		return c.engine.Clock().UnixMicro()
	}
	if s.micros == 0 {
		s.micros = c.engine.Clock().UnixMicro()
	}
	return s.micros
}

func (e *Engine) duration(ticks int64) time.Duration {
	return time.Duration(float64(max(ticks, 0)) * float64(time.Millisecond) / float64(e.ticksPerMs))
}
