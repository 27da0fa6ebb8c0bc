package engine

import (
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/histogram"
)

// One comparison per command decides whether anybody cares how long it took. Most take
// less than a microsecond, and the histograms count those by subtraction.

// An Observer hears of a command that has just run, with its locks still held.
type Observer func(c *Call, outcome Outcome)

// Outcome describes a command's run.
type Outcome struct {
	Elapsed    time.Duration
	ReplyBytes int
	// Outermost is false inside a transaction or script, whose own outcome includes this one.
	Outermost bool
	// Blocked says that it has not ended, but waits for a key or is about to start its script.
	Blocked bool
}

type observation struct {
	observer      Observer
	onDelay       func(event string, d time.Duration)
	noticeTicks   atomic.Int64 // the least duration that matters to the observer or a histogram
	from          atomic.Int64 // the least time.Duration that matters to the observer
	histograms    atomic.Bool
	slotCosts     atomic.Pointer[slotCosts] // nil unless they are counted
	misfitPercent atomic.Int64              // of the requests, how many are checked
	tuning        sync.Mutex
}

// Forever is a duration that no command reaches.
const Forever = time.Duration(math.MaxInt64)

// Observe sets the observer. It is called before Start.
func (e *Engine) Observe(observer Observer) { e.observation.observer = observer }

// ObserveDelays sets who hears of ReportDelay. It is called before Start.
func (e *Engine) ObserveDelays(hear func(event string, d time.Duration)) {
	e.observation.onDelay = hear
}

// ReportDelay says that something other than a command may have held clients up. The event
// is its name in LATENCY.
func (e *Engine) ReportDelay(event string, d time.Duration) {
	if hear := e.observation.onDelay; hear != nil {
		hear(event, d)
	}
}

// ObserveFrom says how long a command must take for the observer to hear of it, and whether
// to keep histograms.
func (e *Engine) ObserveFrom(from time.Duration, histograms bool) {
	o := &e.observation
	o.from.Store(int64(from))
	o.histograms.Store(histograms)
	e.retune()
}

func (e *Engine) applyClusterSettings(cfg *config.Config) {
	c, o := &cfg.Cluster, &e.observation
	if !c.Enabled {
		o.misfitPercent.Store(int64(c.SamplePercent))
	} else if !c.Counts("cpu") && !c.Counts("net") {
		o.slotCosts.Store(nil)
	} else if o.slotCosts.Load() == nil {
		o.slotCosts.Store(new(slotCosts))
	}
	e.retune()
}

func (e *Engine) retune() {
	o := &e.observation
	o.tuning.Lock()
	defer o.tuning.Unlock()
	from := time.Duration(o.from.Load())
	if o.histograms.Load() {
		from = min(from, histogram.FirstLimit)
	}
	if from == 0 || o.slotCosts.Load() != nil || o.misfitPercent.Load() > 0 {
		o.noticeTicks.Store(math.MinInt64) // the counters of two cores may differ a little
	} else {
		o.noticeTicks.Store(int64(min(float64(from)/float64(time.Millisecond)*float64(e.ticksPerMs), 1<<62)))
	}
}

// maxPendingSamples bounds the samples that a long transaction or script piles up.
const maxPendingSamples = 1 << 10

type sample struct{ id, bucket int32 }

func (c *Call) notice(ticks int64, replyStart int, blocked bool) {
	o, elapsed := &c.engine.observation, c.engine.duration(ticks)
	if elapsed > histogram.FirstLimit && !blocked && o.histograms.Load() {
		if c.stats.samples = append(c.stats.samples, sample{int32(c.request.cmd.id), histogram.BucketOf(elapsed)}); len(c.stats.samples) == maxPendingSamples {
			c.flushStats()
		}
	}
	if percent := o.misfitPercent.Load(); percent > 0 {
		c.noteMisfit(percent)
	}
	if costs := o.slotCosts.Load(); costs != nil && !c.InScript() && !c.replaying() {
		costs.charge(c, elapsed, replyStart)
	}
	if int64(elapsed) >= o.from.Load() && o.observer != nil && c.session.ID != 0 && (c.serving != nil || !c.session.postponed) {
		o.observer(c, Outcome{Elapsed: elapsed, ReplyBytes: c.outputAfter(replyStart), Outermost: c.depth == 0, Blocked: blocked})
	}
}

// Histograms returns the histogram of each command that has run while they were kept.
// A handler calls Publish first, to have its own batch counted.
func (e *Engine) Histograms() map[*Command]*histogram.Histogram {
	all := map[*Command]*histogram.Histogram{}
	for i := range e.stats {
		s := &e.stats[i]
		s.mu.Lock()
		for id, timed := range s.histograms {
			if timed == nil {
				continue
			}
			cmd := e.commands.all[id]
			if all[cmd] == nil {
				all[cmd] = new(histogram.Histogram)
			}
			for bucket, n := range timed {
				all[cmd][bucket] += max(n, 0) // a batch may straddle a change of the setting
			}
		}
		s.mu.Unlock()
	}
	return all
}

// addSamples counts all of a batch's calls as fast, and then moves those that were not.
func (s *statsStripe) addSamples(p *pendingStats) {
	for _, id := range p.touched {
		if calls := p.commands[id].Calls; calls > 0 {
			if s.histograms[id] == nil {
				s.histograms[id] = new(histogram.Histogram)
			}
			s.histograms[id][0] += calls
		}
	}
	for _, slow := range p.samples {
		s.histograms[slow.id][0]--
		s.histograms[slow.id][slow.bucket]++
	}
}
