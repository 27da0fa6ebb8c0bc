package admin

import (
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/resp"
)

func (a *Admin) memoryRow() engine.Command {
	const eachShard = "nondeterministic_output request_policy:all_shards response_policy:special"
	return engine.Command{Name: "memory", Arity: -2, Since: "4.0.0", Summary: "Reports on memory.", Subcommands: []engine.Command{
		{Name: "usage", Arity: -3, Flags: engine.ReadOnly, Keys: engine.OneKey(2, engine.RO), Run: memoryUsage,
			Since: "4.0.0", Syntax: "key [SAMPLES count]", Summary: "Gives the bytes that a key and its value occupy."},
		{Name: "stats", Arity: 2, Flags: engine.Turn, Run: a.memoryStats, Tips: eachShard,
			Since: "4.0.0", Summary: "Says what the server's memory is used for."},
		{Name: "doctor", Arity: 2, Run: memoryDoctor, Tips: eachShard, Since: "4.0.0", Summary: "Points out where memory is wasted or short."},
		{Name: "malloc-stats", Arity: 2, Run: mallocStats, Tips: eachShard, Since: "4.0.0", Summary: "Gives the allocator's own figures."},
		{Name: "purge", Arity: 2, Run: memoryPurge, Tips: "request_policy:all_shards response_policy:all_succeeded",
			Since: "4.0.0", Summary: "Gives free memory back to the system."},
		engine.HelpRow("4.0.0"),
	}}
}

func (a *Admin) memoryStats(c *engine.Call) error {
	data, use := c.Engine().Memory(), c.Engine().MemoryUse()
	used, keys := use.Total(), int64(0)
	peak, _ := a.gauges.peakWith(used)
	for _, size := range c.Sizes() {
		keys += size.Keys
	}
	r := &c.Reply
	mark, pairs := r.Begin(), 0
	field := func(name string) *resp.Writer {
		r.BulkString(name)
		pairs++
		return r
	}
	field("peak.allocated").Int(peak)
	field("total.allocated").Int(used)
	field("clients.normal").Int(use.Clients)
	field("tracking").Int(use.Tracking)
	field("overhead.total").Int(used - use.Data)
	field("keys.count").Int(keys)
	field("keys.bytes-per-key").Int(data.Used / max(keys, 1))
	field("dataset.bytes").Int(data.Used)
	field("dataset.percentage").Double(100 * ratio(data.Used, used))
	field("peak.percentage").Double(100 * ratio(used, peak))
	field("allocator.allocated").Int(data.Used)
	field("allocator.active").Int(data.Used + data.Slack)
	field("allocator.resident").Int(data.Used + data.Slack + data.Idle)
	r.EndMap(mark, pairs)
	return nil
}

// ratio divides two sizes, of which either may be zero.
func ratio(a, b int64) float64 {
	if a == b {
		return 1
	}
	return float64(a) / float64(max(b, 1))
}

func memoryUsage(c *engine.Call) error {
	p, samples := c.Parse(3), int64(record.UsualSamples)
	for p.Option("SAMPLES") {
		samples = p.Int()
		p.Require(samples >= 0, engine.ErrSyntax)
	}
	if err := p.End(); err != nil {
		return err
	}
	if k := c.Open(2, engine.Quietly); k.Exists() {
		c.Reply.Count(k.Type().Estimate(&k.Record, int(samples)))
	} else {
		c.Reply.Null()
	}
	return nil
}
