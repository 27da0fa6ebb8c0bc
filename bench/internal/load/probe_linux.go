package load

import (
	"slices"
	"time"
)

// probePause separates one probe's reply from the next probe.
const probePause = 200 * time.Microsecond

// Latency sums up a probe's round trips.
type Latency struct {
	Worst, P999 time.Duration
}

// Probe times one command after another until done reports true. The same
// thread meanwhile drives background, if it is not nil, at the given depth: a
// second thread on the load's core would measure the scheduler.
func (d *Driver) Probe(background *Driver, depth int, done func() bool) (Latency, error) {
	work := func() error { return nil }
	if background != nil {
		background.heard = time.Now()
		work = func() error { return background.poll(depth) }
	}
	trips := make([]time.Duration, 0, 1<<18)
	for len(trips) == 0 || !done() {
		trip, err := d.roundTrip(work)
		for paused := For(probePause); err == nil && !paused(); {
			err = work()
		}
		if err != nil {
			return Latency{}, err
		}
		trips = append(trips, trip)
	}
	slices.Sort(trips)
	result := Latency{Worst: trips[len(trips)-1], P999: trips[len(trips)*999/1000]}
	if background != nil {
		return result, background.drain()
	}
	return result, nil
}

func (d *Driver) roundTrip(work func() error) (time.Duration, error) {
	start := time.Now()
	err := d.sendOne()
	for err == nil && !d.settled() {
		if err = work(); err == nil {
			err = d.poll(0)
		}
	}
	return time.Since(start), err
}
