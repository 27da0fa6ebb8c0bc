package admin

import (
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/words"
)

const errMonitorNested = resp.Error("ERR MONITOR isn't allowed for DENY BLOCKING client")

// watch is the engine's observer. It feeds the monitors, the slow log, the latency events and
// the survey of hot keys, and keeps the engine from calling it for a command that none of them wants.
type watch struct {
	engine   *engine.Engine
	slowlog  slowlog
	events   latencyEvents
	monitors atomic.Pointer[[]*engine.Session] // replaced, never changed
	survey   atomic.Pointer[survey]            // of hot keys; the running or the last one

	mu  sync.Mutex // guards cfg, and changes of monitors and survey
	cfg *config.Config
}

func newWatch(e *engine.Engine) *watch {
	w := &watch{engine: e, cfg: e.Settings().Current()}
	w.monitors.Store(new([]*engine.Session))
	w.retune(func() {})
	e.Observe(w.observe)
	e.ObserveDelays(w.delayed)
	e.Settings().OnChange(func(_, next *config.Config) error {
		w.retune(func() { w.cfg = next })
		return nil
	})
	return w
}

// thresholds returns from what duration a command enters the slow log and is a latency event.
func thresholds(cfg *config.Config) (slow, event time.Duration) {
	slow, event = engine.Forever, engine.Forever
	if cfg.SlowlogMicros >= 0 && cfg.SlowlogMicros < math.MaxInt64/int64(time.Microsecond) {
		slow = time.Duration(cfg.SlowlogMicros) * time.Microsecond
	}
	if cfg.LatencyThresholdMs > 0 && cfg.LatencyThresholdMs < math.MaxInt64/int64(time.Millisecond) {
		event = time.Duration(cfg.LatencyThresholdMs) * time.Millisecond
	}
	return slow, event
}

// retune makes a change, and tells the engine what is wanted after it.
func (w *watch) retune(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
	from := min(thresholds(w.cfg))
	if len(*w.monitors.Load()) > 0 || w.survey.Load().running() {
		from = 0
	}
	w.engine.ObserveFrom(from, w.cfg.LatencyTracking)
}

func (w *watch) observe(c *engine.Call, outcome engine.Outcome) {
	flags, elapsed, blocked := c.Command().Flags, outcome.Elapsed, outcome.Blocked
	startsScript := blocked && c.Command().ACL&engine.CatScripting != 0
	if startsScript || flags&(engine.Admin|engine.SkipMonitor) == 0 && !c.Resumed() {
		w.show(c)
	}
	if blocked {
		return
	}
	if survey := w.survey.Load(); survey != nil {
		survey.observe(c, outcome)
	}
	slow, event := thresholds(c.Config())
	if elapsed >= slow && flags&engine.SkipSlowlog == 0 {
		w.slowlog.add(c, elapsed)
	}
	if elapsed >= event && flags&engine.Fast != 0 {
		w.events.add("fast-command", c.Now()/1000, elapsed.Milliseconds())
	} else if elapsed >= event {
		w.events.add("command", c.Now()/1000, elapsed.Milliseconds())
	}
}

func (w *watch) delayed(event string, d time.Duration) {
	if _, from := thresholds(w.engine.Settings().Current()); d >= from {
		w.events.add(event, w.engine.Clock().Unix(), d.Milliseconds())
	}
}

// shown returns an argument of the running command as a log may show it.
func shown(c *engine.Call, index int) []byte {
	if secret := c.Command().Secret; secret != nil && secret(c, index) {
		return []byte("(redacted)")
	}
	return c.Args[index]
}

func (w *watch) monitor(c *engine.Call) error {
	s := c.Session()
	if c.Nested() {
		return errMonitorNested
	}
	if s.Modes()&engine.Monitoring == 0 {
		s.SetModes(engine.Monitoring, true)
		w.setMonitors(s)
		c.Reply.OK()
	}
	return nil
}

func hasLeft(monitor *engine.Session) bool {
	return monitor.Killed() || monitor.Modes()&engine.Monitoring == 0
}

// setMonitors drops the monitors that have left, and adds others.
func (w *watch) setMonitors(added ...*engine.Session) {
	w.retune(func() {
		monitors := append(slices.DeleteFunc(slices.Clone(*w.monitors.Load()), func(s *engine.Session) bool {
			return hasLeft(s) || slices.Contains(added, s)
		}), added...)
		w.monitors.Store(&monitors)
	})
}

// show sends the running command to the monitors. Its shards are held, so they see the
// commands on one key in the order in which these ran.
func (w *watch) show(c *engine.Call) {
	monitors := *w.monitors.Load()
	if len(monitors) == 0 {
		return
	}
	micros, source := w.engine.Clock().UnixMicro(), c.Session().Conn().RemoteAddr()
	if c.InScript() {
		source = "lua"
	} else if c.Session().Socket().Unix {
		source = "unix:" + c.Config().UnixSocket
	}
	line := fmt.Appendf(nil, "%d.%06d [%d %s]", micros/1e6, micros%1e6, c.DB(), source)
	for i := range c.Args {
		line = words.AppendQuoted(append(line, ' '), shown(c, i))
	}
	var message resp.Writer
	message.Status(string(line))
	for _, s := range monitors {
		if hasLeft(s) {
			w.setMonitors()
		} else {
			s.Deliver(message.Buf)
		}
	}
}
