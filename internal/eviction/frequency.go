package eviction

import (
	"math"
	"math/rand/v2"
)

// Under LFU, the 22 bits of access state are a counter in the low 11, and above them the
// minute from which its decay is reckoned. The counter's whole part rises and falls as
// Redis's does on average. Its three bits of fraction tell a key that has had two uses from
// one that has had ten, and that is where the choice of what to evict is made.
const (
	fractionBits = 3
	countBits    = 8 + fractionBits
	countMask    = 1<<countBits - 1
	initialCount = 5
	minuteMask   = 1<<11 - 1
	// A minute that is ahead by less than this means that the clock has been set back.
	minuteTolerance = 60
)

func minutes(now int64) uint64 { return uint64(now) / 60_000 }

func counted(count uint64, now int64) uint32 {
	return uint32(minutes(now)&minuteMask<<countBits | count)
}

// decayed returns the counter as of now, and the idle minutes that have yet to take their toll.
func (p *Policy) decayed(state uint32, now int64) (count, idle uint64) {
	count, idle = uint64(state&countMask), (minutes(now)-uint64(state>>countBits))&minuteMask
	switch {
	case idle > minuteMask-minuteTolerance:
		return count, 0
	case idle < p.decayMinutes || p.decayMinutes == 0:
		return count, idle
	}
	return count - min(count, idle/p.decayMinutes<<fractionBits), idle % p.decayMinutes
}

// Frequency returns a key's counter under LFU, from 0 to 255.
func (p *Policy) Frequency(state uint32, now int64) int64 {
	count, _ := p.decayed(state, now)
	return int64(count >> fractionBits)
}

func (p *Policy) bumped(state uint32, now int64, rng *rand.Rand) uint32 {
	count, _ := p.decayed(state, now)
	// It takes this many uses to raise the counter by one.
	uses := (max(count>>fractionBits, initialCount)-initialCount)*p.logFactor + 1
	if uses <= 1<<fractionBits {
		count += (1<<fractionBits + rng.Uint64N(uses)) / uses
	} else if rng.Uint64N(uses) < 1<<fractionBits {
		count++
	}
	return counted(min(count, math.MaxUint8<<fractionBits), now)
}

// recounted applies the decay so far. Of a period that is longer than the minutes can
// count, it applies the share of one round of aging.
func (p *Policy) recounted(state uint32, now int64) uint32 {
	const round, longest = AgingIntervalMs / 60_000, minuteMask - minuteTolerance - AgingIntervalMs/60_000
	count, idle := p.decayed(state, now)
	if idle > longest {
		if idle -= round; p.decayMinutes > 0 {
			share := func(minute uint64) uint64 { return minute << fractionBits / p.decayMinutes }
			count -= min(count, share(minutes(now))-share(minutes(now)-round))
		}
	}
	return counted(count, now-int64(idle)*60_000)
}

func (p *Policy) rarity(state uint32, now int64) uint64 {
	count, idle := p.decayed(state, now)
	return (countMask-count)*(minuteMask+1) + idle
}
