package latch

import (
	"runtime"
	"sync"
	"testing"
)

// Waiters that give up must not take with them the waking of one that stays.
func TestExcludesAndLosesNoWaking(t *testing.T) {
	const goroutines, rounds = 8, 500
	var l Latch
	l.Init()
	cancelled := make(chan struct{})
	close(cancelled)
	var all sync.WaitGroup
	count := 0
	for range goroutines {
		all.Go(func() {
			for range rounds {
				if !l.LockUnless(cancelled, nil) {
					l.Lock()
				}
				seen := count
				runtime.Gosched()
				count = seen + 1
				l.Unlock()
			}
		})
	}
	if all.Wait(); count != goroutines*rounds {
		t.Errorf("%d of %d increments are left", count, goroutines*rounds)
	}
	if !l.TryLock() || l.TryLock() || l.LockUnless(cancelled, nil) || l.LockUnless(nil, cancelled) {
		t.Error("the latch is not taken exactly once")
	}
}
