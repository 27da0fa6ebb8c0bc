package pace

import (
	"sync"
	"time"
)

// Waking is most of what an idle process costs. So recurring work keeps to the multiples of its
// interval on the wall clock, where one waking serves all that is due, and where the messages of
// other nodes find the process awake.

// UntilBeat returns the time to the next multiple of an interval.
func UntilBeat(interval time.Duration) time.Duration {
	return interval - time.Duration(time.Now().UnixNano())%interval
}

// Ticker is a time.Ticker that ticks on the beats of its interval. The first tick comes after
// between half an interval and one and a half.
type Ticker struct {
	C <-chan time.Time

	mu    sync.Mutex
	timer *time.Timer // nil once stopped
}

// NewTicker returns a ticker, which has to be stopped.
func NewTicker(interval time.Duration) *Ticker {
	ticks := make(chan time.Time, 1)
	t := &Ticker{C: ticks}
	// A timer that fires just before its beat, by the wall clock, must not tick again at once.
	next := func() time.Duration {
		wait := UntilBeat(interval)
		if wait < interval/2 {
			wait += interval
		}
		return wait
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.timer = time.AfterFunc(next(), func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.timer != nil {
			t.timer.Reset(next())
			select {
			case ticks <- time.Now():
			default:
			}
		}
	})
	return t
}

// Stop ends the ticks.
func (t *Ticker) Stop() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.timer != nil {
		t.timer.Stop()
		t.timer = nil
	}
}
