// Package eviction decides which keys go when memory is short. It owns the meaning of a
// record's access state, and picks the worst of a sample. It knows no tables or locks; the
// engine calls it.
package eviction

import (
	"math"
	"math/rand/v2"
	"strings"

	"github.com/sorrel-db/sorrel/internal/config"
)

// Order is what a policy compares keys by.
type Order uint8

// The orders.
const (
	Never     Order = iota // nothing is evicted
	Recency                // LRU
	Frequency              // LFU
	Change                 // LRM
	Deadline
	Chance
)

// Policy is the eviction settings in the form in which they are applied.
type Policy struct {
	Order Order
	// Volatile spares the keys that have no deadline.
	Volatile bool
	// Sample is how many keys are looked at for each one that is evicted, and LeastSample
	// how many while there are plenty that are equally bad.
	Sample, LeastSample int

	logFactor, decayMinutes uint64
}

// keysPerSample is how many keys each unit of maxmemory-samples stands for. A bucket of
// them costs about what one key does where each is a cache miss of its own.
const keysPerSample = 3

// NewPolicy returns the policy that the settings ask for.
func NewPolicy(cfg *config.Config) Policy {
	scope, order, _ := strings.Cut(cfg.MaxMemoryPolicy, "-")
	p := Policy{
		Order:    map[string]Order{"lru": Recency, "lfu": Frequency, "lrm": Change, "ttl": Deadline, "random": Chance}[order],
		Volatile: scope == "volatile", Sample: keysPerSample * cfg.MaxMemorySamples, LeastSample: cfg.MaxMemorySamples,
		logFactor: uint64(cfg.LFULogFactor), decayMinutes: uint64(cfg.LFUDecayMinutes),
	}
	if p.Order == Chance {
		p.Sample, p.LeastSample = 1, 1
	}
	return p
}

// Fresh returns the access state of a key that is made now. Times are Unix milliseconds.
func (p *Policy) Fresh(now int64) uint32 {
	if p.Order == Frequency {
		return counted(initialCount<<fractionBits, now)
	}
	return Stamp(now)
}

// Used returns the state after a command has read or written the key.
func (p *Policy) Used(state uint32, now int64, rng *rand.Rand) uint32 {
	switch p.Order {
	case Recency:
		return reused(state, now)
	case Frequency:
		return p.bumped(state, now, rng)
	case Change:
		return state
	}
	return Stamp(now)
}

// Restored returns the state of a key that brings along its idle time, its frequency or
// both. What is unknown is negative.
func (p *Policy) Restored(idleSeconds, frequency, now int64) uint32 {
	switch {
	case p.Order == Frequency && frequency >= 0:
		return counted(uint64(min(frequency, math.MaxUint8))<<fractionBits, now)
	case p.Order != Frequency && idleSeconds > 0:
		return idleSince(idleSeconds, now)
	}
	return p.Fresh(now)
}

// AgingIntervalMs is how often Aged has to be applied to every key, so that no clock wraps.
const AgingIntervalMs = 8 * 60 * 60 * 1000

// Aged returns a state that says the same, and stays good for more than AgingIntervalMs.
func (p *Policy) Aged(state uint32, now int64) uint32 {
	if p.Order == Frequency {
		return p.recounted(state, now)
	}
	if idle := IdleSeconds(state, now); idle > recentSeconds {
		return idleSince(idle, now)
	}
	return state
}

// MaxScore is the score of a key that should go before all others.
const MaxScore = 1<<44 - 1

// Score ranks a key: the higher, the sooner it goes.
func (p *Policy) Score(state uint32, deadline, now int64) uint64 {
	switch {
	case deadline != 0 && deadline < now:
		return MaxScore
	case p.Order == Recency:
		return staleness(state, now)
	case p.Order == Frequency:
		return p.rarity(state, now)
	case p.Order == Change:
		return uint64(IdleSeconds(state, now))
	case p.Order == Deadline:
		return MaxScore - uint64(min(deadline-now+1, MaxScore))
	}
	return 0
}
