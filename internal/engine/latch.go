package engine

import "sync/atomic"

// spinsBeforeSleep is a few microseconds: most holders let go sooner than a sleeping
// goroutine could be woken.
const spinsBeforeSleep = 4000

// latch is a mutex for which the wait can be cancelled.
type latch struct {
	state atomic.Int32
	wake  chan struct{}
}

const (
	latchFree = iota
	latchHeld
	latchAwaited // held, and someone may be asleep
)

func (l *latch) init() { l.wake = make(chan struct{}, 1) }

func (l *latch) tryLock() bool { return l.state.CompareAndSwap(latchFree, latchHeld) }

func (l *latch) lock(spins int) { l.lockUnless(spins, nil, nil) }

// lockUnless takes the latch, unless one of two channels, which may be nil, is closed first.
func (l *latch) lockUnless(spins int, cancel, alarm <-chan struct{}) bool {
	if l.tryLock() {
		return true
	}
	for {
		for range spins {
			if l.state.Load() == latchFree {
				break
			}
		}
		if l.state.Swap(latchAwaited) == latchFree {
			return true
		}
		select {
		case <-l.wake:
		case <-cancel:
			return false
		case <-alarm:
			return false
		}
	}
}

func (l *latch) unlock() {
	if l.state.Swap(latchFree) == latchAwaited {
		l.signal()
	}
}

func (l *latch) signal() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}
