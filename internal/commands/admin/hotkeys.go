package admin

import (
	"math"
	"time"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/slots"
)

const (
	errSurveyRunning = resp.Error("ERR hotkey tracking session already in progress")
	errSurveyNotOver = resp.Error("ERR hotkey tracking session in progress, stop tracking first")
)

func (w *watch) hotKeysRow() engine.Command {
	const flags, tips, since = engine.Admin | engine.NoScript, "request_policy:special", "8.6.0"
	return engine.Command{Name: "hotkeys", Arity: -2, Since: since, Summary: "Finds the keys that cost the most time or traffic.", Subcommands: []engine.Command{
		{Name: "start", Arity: -2, Flags: flags, Run: w.hotKeysStart, Tips: tips, Since: since,
			Syntax:  "METRICS count [CPU] [NET] [COUNT k] [DURATION seconds] [SAMPLE ratio] [SLOTS count slot [slot ...]]",
			Summary: "Starts to charge commands to their keys."},
		{Name: "stop", Arity: 2, Flags: flags, Run: w.hotKeysStop, Tips: tips, Since: since, Summary: "Stops, and keeps the results."},
		{Name: "get", Arity: 2, Flags: flags, Run: w.hotKeysGet, Tips: "nondeterministic_output " + tips + " response_policy:special",
			Since: since, Summary: "Lists the costliest keys so far."},
		{Name: "reset", Arity: 2, Flags: flags, Run: w.hotKeysReset, Tips: tips, Since: since, Summary: "Drops the results."},
		engine.HelpRow("8.6.1"),
	}}
}

func (o *surveyOptions) parseMetrics(c *engine.Call, p *engine.Parser) {
	p.Require(len(c.Args) > 3 && p.Word("METRICS"), resp.Error("ERR METRICS parameter is required"))
	n := int(p.IntOr(1, 2, resp.Error("ERR METRICS count must be > 0 and <= 2")))
	p.Require(4+n <= len(c.Args), resp.Error("ERR METRICS count does not match number of metric types provided"))
	for ; n > 0 && p.More(); n-- {
		switch {
		case p.Word("CPU"):
			p.Require(!o.cpu, resp.Error("ERR METRICS CPU defined more than once!"))
			o.cpu = true
		case p.Word("NET"):
			p.Require(!o.net, resp.Error("ERR METRICS NET defined more than once!"))
			o.net = true
		default:
			p.Bytes() // a metric that Redis does not know is passed over too
		}
	}
	p.Require(o.cpu || o.net, resp.Error("ERR METRICS no valid metrics passed. Supported: CPU|NET"))
}

func (o *surveyOptions) parseSlots(c *engine.Call, p *engine.Parser) {
	routes := c.Engine().Routes()
	p.Require(routes != nil, resp.Error("ERR SLOTS parameter cannot be used in non-cluster mode"))
	p.Require(o.slots == nil, resp.Error("ERR SLOTS parameter already specified"))
	n := int(p.IntOr(1, slots.Count, resp.Error("ERR SLOTS count must be between 1 and 16384")))
	p.Require(n <= p.Left(), resp.Error("ERR not enough slot numbers provided"))
	for o.slots = new([slots.Count]bool); n > 0 && p.Err() == nil; n-- {
		if slot := p.IntOr(0, slots.Count-1, resp.Error("ERR Invalid or out of range slot")); p.Err() == nil {
			p.Require(routes.Owns(slots.Slot(slot)), resp.Errorf("slot %d not handled by this node", slot))
			p.Require(!o.slots[slot], resp.Error("ERR duplicate slot number"))
			o.slots[slot] = true
		}
	}
}

func parseSurvey(c *engine.Call) (surveyOptions, error) {
	o, p := surveyOptions{count: 10, ratio: 1}, c.Parse(2)
	for o.parseMetrics(c, &p); p.More(); {
		switch {
		case p.Option("COUNT"):
			o.count = int(p.IntOr(1, 64, resp.Error("ERR COUNT must be between 1 and 64")))
		case p.Option("DURATION"):
			o.duration = time.Duration(p.IntOr(1, 1e6, resp.Error("ERR DURATION must be between 1 and 1000000"))) * time.Second
		case p.Option("SAMPLE"):
			o.ratio = int(p.IntOr(1, math.MaxInt32, resp.Error("ERR SAMPLE ratio must be positive")))
		case p.Option("SLOTS"):
			o.parseSlots(c, &p)
		default:
			p.Fail(engine.ErrSyntax)
		}
	}
	return o, p.Err()
}

func (w *watch) hotKeysStart(c *engine.Call) error {
	options, err := parseSurvey(c)
	w.retune(func() {
		if w.survey.Load().running() {
			err = errSurveyRunning
		} else if err == nil {
			w.survey.Store(&survey{surveyOptions: options, start: *momentOf(w.engine)})
		}
	})
	c.Reply.OK()
	return err
}

// endSurvey reports whether s was running.
func (w *watch) endSurvey(s *survey) (ended bool) {
	w.retune(func() { ended = s != nil && s.end.CompareAndSwap(nil, momentOf(w.engine)) })
	return ended
}

func (w *watch) endSurveyIfDue() {
	if s := w.survey.Load(); s.running() && s.duration > 0 && w.engine.Clock().Sub(s.start.at) >= s.duration {
		w.endSurvey(s)
	}
}

func (w *watch) hotKeysStop(c *engine.Call) error {
	if w.endSurvey(w.survey.Load()) {
		c.Reply.OK()
	} else {
		c.Reply.Null()
	}
	return nil
}

func (w *watch) hotKeysReset(c *engine.Call) (err error) {
	w.retune(func() {
		if w.survey.Load().running() {
			err = errSurveyNotOver
		} else {
			w.survey.Store(nil)
		}
	})
	c.Reply.OK()
	return err
}

func (w *watch) hotKeysGet(c *engine.Call) error {
	if s := w.survey.Load(); s == nil {
		c.Reply.Null()
	} else {
		c.Reply.Array(1)
		s.reply(&c.Reply, momentOf(w.engine), w.engine.Routes())
	}
	return nil
}

// replySlots writes, as ranges, the slots that were asked for, or else all that the server has.
func (s *survey) replySlots(r *resp.Writer, routes *engine.Routes) {
	selected := func(slot slots.Slot) bool {
		if s.slots != nil {
			return s.slots[slot]
		}
		return routes == nil || routes.Owns(slot)
	}
	mark, ranges := r.Begin(), 0
	for last := slots.Slot(0); last < slots.Count; last++ {
		if first := last; selected(first) {
			for last+1 < slots.Count && selected(last+1) {
				last++
			}
			r.Array(1 + int(min(last-first, 1)))
			if r.Int(int64(first)); last > first {
				r.Int(int64(last))
			}
			ranges++
		}
	}
	r.EndArray(mark, ranges)
}

func (s *survey) replyTotals(number func(label string, n int64)) {
	sampled := s.slots != nil && s.ratio > 1
	if sampled {
		number("sampled-commands-selected-slots-us", s.sampled.nanos.Load()/int64(time.Microsecond))
	}
	if s.slots != nil {
		number("all-commands-selected-slots-us", s.selected.nanos.Load()/int64(time.Microsecond))
	}
	number("all-commands-all-slots-us", s.all.nanos.Load()/int64(time.Microsecond))
	if sampled {
		number("net-bytes-sampled-commands-selected-slots", s.sampled.bytes.Load())
	}
	if s.slots != nil {
		number("net-bytes-all-commands-selected-slots", s.selected.bytes.Load())
	}
	number("net-bytes-all-commands-all-slots", s.all.bytes.Load())
}

func (s *survey) reply(r *resp.Writer, until *moment, routes *engine.Routes) {
	mark, pairs, active := r.Begin(), 0, int64(1)
	if end := s.end.Load(); end != nil {
		until, active = end, 0
	}
	name := func(name string) { r.BulkString(name); pairs++ }
	number := func(label string, n int64) { name(label); r.Int(n) }
	keys := func(label string, ranked *ranking, unit int64) {
		top := ranked.top(s.count)
		name(label)
		r.Array(2 * len(top))
		for _, key := range top {
			r.BulkString(key.name)
			r.Int(key.weight / unit)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	number("tracking-active", active)
	number("sample-ratio", int64(s.ratio))
	name("selected-slots")
	s.replySlots(r, routes)
	s.replyTotals(number)
	number("collection-start-time-unix-ms", s.start.at.UnixMilli())
	number("collection-duration-ms", until.at.Sub(s.start.at).Milliseconds())
	if s.cpu {
		number("total-cpu-time-user-ms", (until.cpu.User - s.start.cpu.User).Milliseconds())
		number("total-cpu-time-sys-ms", (until.cpu.System - s.start.cpu.System).Milliseconds())
	}
	if s.net {
		number("total-net-bytes", s.keyedBytes)
	}
	if s.cpu {
		keys("by-cpu-time-us", &s.byTime, int64(time.Microsecond))
	}
	if s.net {
		keys("by-net-bytes", &s.byBytes, 1)
	}
	r.EndMap(mark, pairs)
}

func (r *report) hotKeys() {
	if s := r.watch.survey.Load(); s.running() {
		r.field.Int("hotkeys-tracking-active", 1)
	} else if s != nil {
		r.field.Int("hotkeys-tracking-active", 0)
	}
}
