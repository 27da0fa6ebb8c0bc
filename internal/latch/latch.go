// Package latch is a mutex for which the wait can be cancelled. The engine's shards and its turn
// are latches.
package latch

import (
	"runtime"
	"sync/atomic"

	"github.com/sorrel-db/sorrel/internal/pace"
)

// Latch is ready for use after Init.
type Latch struct {
	state atomic.Int32
	spins int32 // how long to try before sleeping
	freed pace.Bell
}

const (
	free = iota
	held
	awaited // held, and someone may be asleep
)

// spinsBeforeSleep is a few microseconds: most holders let go sooner than a sleeping goroutine
// could be woken, provided that they have a core meanwhile.
const spinsBeforeSleep = 4000

// Init makes the latch, in place.
func (l *Latch) Init() {
	if l.freed = pace.NewBell(); runtime.GOMAXPROCS(0) > 1 {
		l.spins = spinsBeforeSleep
	}
}

// TryLock takes the latch if it is free.
func (l *Latch) TryLock() bool { return l.state.CompareAndSwap(free, held) }

// Lock waits for the latch and takes it.
func (l *Latch) Lock() { l.LockUnless(nil, nil) }

// LockUnless takes the latch, unless one of two channels, which may be nil, is closed first.
func (l *Latch) LockUnless(cancel, alarm <-chan struct{}) bool {
	if l.TryLock() {
		return true
	}
	for {
		for range l.spins {
			if l.state.Load() == free {
				break
			}
		}
		if l.state.Swap(awaited) == free {
			return true
		}
		select {
		case <-l.freed:
		case <-cancel:
			return false
		case <-alarm:
			return false
		}
	}
}

// Unlock lets go of the latch. Any goroutine may call it.
func (l *Latch) Unlock() {
	if l.state.Swap(free) == awaited {
		l.freed.Ring()
	}
}
