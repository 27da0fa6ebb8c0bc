package admin

import (
	"sync"
	"time"

	"github.com/sorrel-db/sorrel/internal/engine"
)

const (
	sampleInterval = 100 * time.Millisecond
	// A client counts as active for this long after it has sent or received something.
	activeWindow = 512 * time.Millisecond
	// Rates are taken over this many samples.
	rateSamples = 16
	// Clients are gone through once in this many samples, as there may be very many.
	samplesPerCensus = 10
	// A client's buffer counts as recent for this many censuses.
	recentCensuses = 8
)

// gauges are the figures that have to be sampled as time passes.
type gauges struct {
	engine *engine.Engine

	mu       sync.Mutex
	samples  []trafficSample // oldest first
	taken    int
	censuses []census // oldest first
	peak     int64
	peakTime time.Time
}

type trafficSample struct {
	at time.Time
	engine.Counters
}

// census sums up the clients at one moment.
type census struct {
	memory                  engine.MemoryUse
	maxInput, maxOutput     int64
	watching, timed, active int64
}

func takeCensus(e *engine.Engine) (c census) {
	now := e.Clock()
	c.memory = e.MemoryUse()
	for _, s := range e.Sessions() {
		status := s.Status()
		c.maxInput, c.maxOutput = max(c.maxInput, s.Socket().InputBuffer), max(c.maxOutput, s.Conn().Unsent())
		c.watching += int64(min(status.Watched, 1))
		if status.LastActive > now.Add(-activeWindow).UnixMilli() {
			c.active++
		}
		if status.Timed {
			c.timed++
		}
	}
	return c
}

func keepLast[T any](list []T, item T, n int) []T {
	return append(list[max(len(list)+1-n, 0):], item)
}

func (g *gauges) sample() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.taken%samplesPerCensus == 0 {
		g.censuses = keepLast(g.censuses, takeCensus(g.engine), recentCensuses)
	}
	g.taken++
	g.samples = keepLast(g.samples, trafficSample{time.Now(), g.engine.Totals()}, rateSamples+1)
	use := g.censuses[len(g.censuses)-1].memory
	use.Data = g.engine.Memory().Used
	g.notePeak(use.Total())
}

func (g *gauges) notePeak(used int64) {
	if used > g.peak || g.peakTime.IsZero() {
		g.peak, g.peakTime = used, g.engine.Clock()
	}
}

// peakWith returns the most memory that has been used, given what is used now.
func (g *gauges) peakWith(used int64) (int64, time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.notePeak(used)
	return g.peak, g.peakTime
}

// largestBuffers returns the largest that clients have had lately or have now.
func (g *gauges) largestBuffers(now census) (input, output int64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	input, output = now.maxInput, now.maxOutput
	for _, c := range g.censuses {
		input, output = max(input, c.maxInput), max(output, c.maxOutput)
	}
	return input, output
}

// rates returns the commands, and the bytes in and out, per second.
func (g *gauges) rates() (commands, in, out float64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.samples) < 2 {
		return 0, 0, 0
	}
	first, last := &g.samples[0], &g.samples[len(g.samples)-1]
	rate := func(growth int64) float64 { return float64(growth) / last.at.Sub(first.at).Seconds() }
	return rate(last.Commands - first.Commands), rate(last.BytesIn - first.BytesIn), rate(last.BytesOut - first.BytesOut)
}

// restart runs reset, which zeroes the counters, and forgets the samples from before.
func (g *gauges) restart(reset func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	reset()
	g.samples = nil
}
