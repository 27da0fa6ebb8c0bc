package engine

import "github.com/sorrel-db/sorrel/internal/cpu"

// Eviction frees blocks, not pages. While the sizes of values shift, the room that it makes
// is of the wrong shape, and new values take further pages. That waste is kept to a small
// share of the limit: writes at the limit call the janitor when it passes one mark, and are
// slowed while the janitor works and it is above a second.

const (
	// The marks, and the growth that is worth more work, as shares of the limit.
	wasteCallShare, wasteWaitShare, wasteStepShare = 28, 18, 100
	// wasteFloorLimit stands in for smaller limits, at which waste is of no account.
	wasteFloorLimit = 64 << 20
	// A write waits for at most a millisecond, and another for each so many bytes of its own.
	waitBytesPerMs, maxWaitMs = 16 << 10, 50
)

// waste returns how much of the arena is resident and holds nothing.
func (e *Engine) waste() int64 { return e.arena.Resident() - e.arena.Published() }

func (r *memoryRules) share(divisor int64) int64 { return max(r.limit, wasteFloorLimit) / divisor }

// heedWaste is called before a write of some size at the limit. The call holds no locks.
func (c *Call) heedWaste(rules *memoryRules, size int64) {
	e, m := c.engine, &c.engine.memory
	if e.waste() <= rules.share(wasteCallShare) {
		return
	}
	if e.waste() > m.wasteLeft.Load()+rules.share(wasteStepShare) && !m.tidying.Load() {
		m.tidying.Store(true)
		m.urgent.Ring()
	}
	until := cpu.Ticks() + min(1+size/waitBytesPerMs, maxWaitMs)*e.ticksPerMs
	for m.tidying.Load() && e.waste() > rules.share(wasteWaitShare) && cpu.Ticks() < until {
		e.gate.Yield()
	}
}

// pressed returns the rules if the arena has more resident than the limit leaves beside the indexes, or else nil.
func (e *Engine) pressed() *memoryRules {
	if r := e.memory.rules.Load(); r != nil && r.limit > 0 && e.arena.Resident()+e.IndexBytes() > r.limit+r.share(wasteCallShare) {
		return r
	}
	return nil
}

// tidy recovers wasted memory.
func (j *janitor) tidy() {
	e, m := j.engine, &j.engine.memory
	m.tidying.Store(e.pressed() != nil)
	j.trimIfPressed()
	j.compactIfSparse()
	j.trimIfPressed()
	m.wasteLeft.Store(e.waste())
	m.tidying.Store(false)
}

// trimIfPressed gives free pages back without waiting to see whether they are needed again.
func (j *janitor) trimIfPressed() {
	for e := j.engine; !e.stopping(); j.slicer.Rest() {
		if r := e.pressed(); r == nil || e.arena.Stats().Idle <= r.share(wasteStepShare)/2 || e.arena.Trim() == 0 {
			return
		}
	}
}
