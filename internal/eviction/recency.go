package eviction

// Under every policy but LFU, the 22 bits of access state are the time of the last use in
// the low 19, and above them how often the key has been used again, up to maxReuses. The
// time is in seconds, which last for six days. A key that has been idle for longer than
// recentSeconds is marked as dormant instead, and its time is in units of 64 seconds, which
// last for a year.
const (
	clockBits = 19
	clockMask = 1<<clockBits - 1
	maxReuses = 6
	dormant   = 7

	dormantShift  = 6
	recentSeconds = 4 * 24 * 60 * 60
	// maxIdleSeconds is where the idle time stops rising.
	maxIdleSeconds = 365 * 24 * 60 * 60
	// A time that is ahead by less than this many units means that the clock has been set back.
	clockTolerance = 1 << 12
)

func seconds(now int64) uint32 { return uint32(uint64(now) / 1000) }

// Stamp returns the state of a key that is used now, when only its idle time is of interest.
func Stamp(now int64) uint32 { return seconds(now) & clockMask }

func reused(state uint32, now int64) uint32 {
	reuses := state >> clockBits
	if reuses == dormant {
		reuses = 0
	}
	return min(reuses+1, maxReuses)<<clockBits | Stamp(now)
}

func idleSince(idleSeconds, now int64) uint32 {
	then := seconds(now) - uint32(min(idleSeconds, maxIdleSeconds))
	if idleSeconds <= recentSeconds {
		return then & clockMask
	}
	return dormant<<clockBits | then>>dormantShift&clockMask
}

// IdleSeconds returns how long ago a key was last used, under any policy but LFU.
func IdleSeconds(state uint32, now int64) int64 {
	shift := 0
	if state>>clockBits == dormant {
		shift = dormantShift
	}
	elapsed := (seconds(now)>>shift - state) & clockMask
	if elapsed > clockMask-clockTolerance {
		return 0
	}
	return int64(elapsed<<shift | seconds(now)&(1<<shift-1))
}

// staleness is the idle time, which counts for less the more often the key has been used
// again. So a scan displaces its own kind first, yet any key goes once it has been idle 16
// times as long as another.
func staleness(state uint32, now int64) uint64 {
	weights := [dormant + 1]uint64{48, 16, 9, 6, 5, 4, 3, 48}
	return uint64(2*IdleSeconds(state, now)+1) * weights[state>>clockBits&dormant]
}
