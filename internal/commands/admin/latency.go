package admin

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/histogram"
	"github.com/sorrel-db/sorrel/internal/resp"
)

// keptSpikes is how many seconds with a spike each event remembers.
const keptSpikes = 160

// latencyEvents holds the worst delay of each second in which there was one, by its cause.
type latencyEvents struct {
	mu     sync.Mutex
	byName map[string]latencyEvent
}

type latencyEvent struct {
	spikes  []spike // oldest first; replaced, never changed
	worstMs int64
}

type spike struct{ unixTime, ms int64 }

func (l *latencyEvents) row() engine.Command {
	const tips = "nondeterministic_output request_policy:all_nodes response_policy:special"
	return engine.Command{Name: "latency", Arity: -2, Since: "2.8.13", Summary: "Reports on delays.", Subcommands: []engine.Command{
		{Name: "latest", Arity: 2, Flags: restricted, Run: l.latest, Tips: tips,
			Since: "2.8.13", Summary: "Gives the latest and the worst spike of each event."},
		{Name: "history", Arity: 3, Flags: restricted, Run: l.history, Tips: tips,
			Since: "2.8.13", Syntax: "event", Summary: "Lists an event's spikes."},
		{Name: "graph", Arity: 3, Flags: restricted, Run: l.graph, Tips: tips,
			Since: "2.8.13", Syntax: "event", Summary: "Draws an event's spikes as text."},
		{Name: "doctor", Arity: 2, Flags: restricted, Run: l.doctor, Tips: tips,
			Since: "2.8.13", Summary: "Sums up the spikes in words."},
		{Name: "reset", Arity: -2, Flags: restricted, Run: l.reset, Tips: "request_policy:all_nodes response_policy:agg_sum",
			Since: "2.8.13", Syntax: "[event [event ...]]", Summary: "Forgets some events, or all."},
		{Name: "histogram", Arity: -2, Flags: restricted, Run: latencyHistogram, Tips: tips,
			Since: "7.0.0", Syntax: "[command [command ...]]", Summary: "Counts the calls of commands by how long they took."},
		engine.HelpRow("2.8.13"),
	}}
}

func (l *latencyEvents) add(name string, unixTime, ms int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byName == nil {
		l.byName = map[string]latencyEvent{}
	}
	event := l.byName[name]
	older := event.spikes
	if n := len(older); n > 0 && older[n-1].unixTime == unixTime {
		older, ms = older[:n-1], max(ms, older[n-1].ms)
	}
	older = older[max(len(older)+1-keptSpikes, 0):]
	l.byName[name] = latencyEvent{append(slices.Clip(older), spike{unixTime, ms}), max(event.worstMs, ms)}
}

func (l *latencyEvents) all() map[string]latencyEvent {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.byName)
}

func (l *latencyEvents) latest(c *engine.Call) error {
	events := l.all()
	c.Reply.Array(len(events))
	for _, name := range slices.Sorted(maps.Keys(events)) {
		event := events[name]
		last := event.spikes[len(event.spikes)-1]
		c.Reply.Array(4)
		c.Reply.BulkString(name)
		c.Reply.Int(last.unixTime)
		c.Reply.Int(last.ms)
		c.Reply.Int(event.worstMs)
	}
	return nil
}

func (l *latencyEvents) history(c *engine.Call) error {
	spikes := l.all()[string(c.Args[2])].spikes
	c.Reply.Array(len(spikes))
	for _, s := range spikes {
		c.Reply.Array(2)
		c.Reply.Int(s.unixTime)
		c.Reply.Int(s.ms)
	}
	return nil
}

func (e latencyEvent) extremes() (lowMs, highMs int64) {
	byMs := func(a, b spike) int { return cmp.Compare(a.ms, b.ms) }
	return slices.MinFunc(e.spikes, byMs).ms, slices.MaxFunc(e.spikes, byMs).ms
}

func (l *latencyEvents) graph(c *engine.Call) error {
	const width = 50
	event, ok := l.all()[string(c.Args[2])]
	if !ok {
		return resp.Errorf("No samples available for event '%s'", engine.Excerpt(c.Args[2]))
	}
	low, high := event.extremes()
	text := fmt.Appendf(nil, "%s - high %d ms, low %d ms (all time high %d ms)\n", c.Args[2], high, low, event.worstMs)
	for _, s := range event.spikes {
		text = fmt.Appendf(text, "%7d s ago %6d ms %s\n", c.Now()/1000-s.unixTime, s.ms, strings.Repeat("#", int(max(s.ms*width/high, 1))))
	}
	c.Reply.Text(text)
	return nil
}

func (l *latencyEvents) doctor(c *engine.Call) error {
	var text []byte
	events := l.all()
	for _, name := range slices.Sorted(maps.Keys(events)) {
		event := events[name]
		low, high := event.extremes()
		text = fmt.Appendf(text, "%s: %d spikes of %d to %d ms; the worst ever took %d ms.\n", name, len(event.spikes), low, high, event.worstMs)
	}
	switch threshold := c.Config().LatencyThresholdMs; {
	case len(events) > 0:
		text = append(text, "SLOWLOG GET names the commands. If they are all cheap ones, the process was short of CPU or was swapped out.\n"...)
	case threshold == 0:
		text = append(text, "Latency monitoring is off. Turn it on with CONFIG SET latency-monitor-threshold <milliseconds>.\n"...)
	default:
		text = fmt.Appendf(text, "No command has taken %d ms or more.\n", threshold)
	}
	c.Reply.Text(text)
	return nil
}

func (l *latencyEvents) reset(c *engine.Call) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	before := len(l.byName)
	if len(c.Args) == 2 {
		clear(l.byName)
	}
	for _, name := range c.Args[2:] {
		delete(l.byName, string(name))
	}
	c.Reply.Count(before - len(l.byName))
	return nil
}

func inNameOrder[V any](byCommand map[*engine.Command]V) []*engine.Command {
	return slices.SortedFunc(maps.Keys(byCommand), func(a, b *engine.Command) int { return strings.Compare(a.FullName(), b.FullName()) })
}

func latencyHistogram(c *engine.Call) error {
	c.Publish()
	histograms := c.Engine().Histograms()
	chosen := inNameOrder(histograms)
	if len(c.Args) > 2 {
		chosen = nil
		for _, name := range c.Args[2:] {
			if cmd := c.Engine().Named(name); cmd != nil {
				for _, cmd := range append([]*engine.Command{cmd}, cmd.Children()...) {
					if histograms[cmd] != nil && !slices.Contains(chosen, cmd) {
						chosen = append(chosen, cmd)
					}
				}
			}
		}
	}
	c.Reply.Map(len(chosen))
	for _, cmd := range chosen {
		c.Reply.BulkString(cmd.FullName())
		replyHistogram(&c.Reply, histograms[cmd])
	}
	return nil
}

// replyHistogram gives the calls up to each doubling of the duration at which there are more.
func replyHistogram(r *resp.Writer, h *histogram.Histogram) {
	r.Map(2)
	r.BulkString("calls")
	r.Int(h.Calls())
	r.BulkString("histogram_usec")
	mark, pairs := r.Begin(), 0
	var calls, reported int64
	for bucket, n := range h {
		limit := histogram.BucketLimit(bucket)
		if calls += n; calls > reported && limit&(limit-1) == 0 {
			r.Int(limit.Microseconds())
			r.Int(calls)
			pairs, reported = pairs+1, calls
		}
	}
	r.EndMap(mark, pairs)
}
