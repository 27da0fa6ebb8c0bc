package admin

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
)

const (
	errSlowlogCount     = resp.Error("ERR count should be greater than or equal to -1")
	defaultSlowlogCount = 10
)

type slowlog struct {
	mu      sync.Mutex
	entries []*slowEntry // oldest first
	nextID  int64
	totals  map[*engine.Command]slowTotals // outlive the entries
}

type slowEntry struct {
	id, unixTime  int64
	elapsed       time.Duration
	args          []string
	address, name string
}

type slowTotals struct {
	count        int64
	sum, longest time.Duration
}

func (t slowTotals) plus(u slowTotals) slowTotals {
	return slowTotals{t.count + u.count, t.sum + u.sum, max(t.longest, u.longest)}
}

func (l *slowlog) row() engine.Command {
	const flags = anyTime | engine.Admin
	return engine.Command{Name: "slowlog", Arity: -2, Since: "2.2.12", Summary: "Reads the log of slow commands.", Subcommands: []engine.Command{
		{Name: "get", Arity: -2, Flags: flags, Run: l.get, Tips: "request_policy:all_nodes nondeterministic_output",
			Since: "2.2.12", Syntax: "[count]", Summary: "Lists the latest slow commands: ten by default, all for -1."},
		{Name: "len", Arity: 2, Flags: flags, Run: l.length, Tips: "request_policy:all_nodes response_policy:agg_sum nondeterministic_output",
			Since: "2.2.12", Summary: "Counts the entries."},
		{Name: "reset", Arity: 2, Flags: flags, Run: l.reset, Tips: allNodes,
			Since: "2.2.12", Summary: "Empties the log."},
		engine.HelpRow("6.2.0"),
	}}
}

func (l *slowlog) add(c *engine.Call, elapsed time.Duration) {
	s := c.Session()
	entry := &slowEntry{unixTime: c.Now() / 1000, elapsed: elapsed, args: abridge(c), address: s.Conn().RemoteAddr(), name: s.Status().Name}
	l.mu.Lock()
	defer l.mu.Unlock()
	entry.id = l.nextID
	l.nextID++
	l.entries = append(l.entries, entry)
	excess := max(len(l.entries)-c.Config().SlowlogMaxLen, 0)
	clear(l.entries[:excess])
	l.entries = l.entries[excess:]
	if l.totals == nil {
		l.totals = map[*engine.Command]slowTotals{}
	}
	l.totals[c.Command()] = l.totals[c.Command()].plus(slowTotals{1, elapsed, elapsed})
}

// abridge returns as much of the running command as the settings let an entry keep.
func abridge(c *engine.Call) []string {
	cfg := c.Config()
	args := make([]string, min(len(c.Args), cfg.SlowlogMaxArgs))
	for i := range args {
		switch arg := shown(c, i); {
		case i == len(args)-1 && len(c.Args) > len(args):
			args[i] = fmt.Sprintf("... (%d more arguments)", len(c.Args)-i)
		case len(arg) > cfg.SlowlogMaxArgBytes:
			args[i] = fmt.Sprintf("%s... (%d more bytes)", arg[:cfg.SlowlogMaxArgBytes], len(arg)-cfg.SlowlogMaxArgBytes)
		default:
			args[i] = string(arg)
		}
	}
	return args
}

func (l *slowlog) get(c *engine.Call) error {
	count, p := int64(defaultSlowlogCount), c.Parse(2)
	if p.Left() > 1 {
		return c.SubcommandSyntax()
	}
	if p.More() {
		count = p.IntOr(-1, math.MaxInt64, errSlowlogCount)
	}
	l.mu.Lock()
	if count < 0 || count > int64(len(l.entries)) {
		count = int64(len(l.entries))
	}
	entries := slices.Clone(l.entries[len(l.entries)-int(count):])
	l.mu.Unlock()

	r := &c.Reply
	r.Array(len(entries))
	for _, entry := range slices.Backward(entries) {
		r.Array(6)
		r.Int(entry.id)
		r.Int(entry.unixTime)
		r.Int(entry.elapsed.Microseconds())
		replyStrings(r, entry.args)
		r.BulkString(entry.address)
		r.BulkString(entry.name)
	}
	return p.Err()
}

func replyStrings(r *resp.Writer, list []string) {
	r.Array(len(list))
	for _, s := range list {
		r.BulkString(s)
	}
}

func (l *slowlog) length(c *engine.Call) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	c.Reply.Count(len(l.entries))
	return nil
}

func (l *slowlog) reset(c *engine.Call) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries = nil
	c.Reply.OK()
	return nil
}

func (l *slowlog) totalsByCommand() map[*engine.Command]slowTotals {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.totals)
}

func (l *slowlog) resetTotals() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.totals = nil
}
