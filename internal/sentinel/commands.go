package sentinel

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/sorrel-db/sorrel/internal/acl"
	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/glob"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/sentinel/machine"
	"github.com/sorrel-db/sorrel/internal/sentinel/view"
)

// maxArgs bounds a request, which the machine handles while nothing else can reach it.
const maxArgs = 4096

// Families returns a sentinel's commands: its own, and the few that it keeps of a server's.
func (s *Sentinel) Families(server []engine.Family) (families []engine.Family) {
	kept := strings.Fields("acl auth client command hello info ping psubscribe punsubscribe shutdown subscribe unsubscribe")
	for _, f := range server {
		rows := slices.DeleteFunc(slices.Clone(f.Commands), func(row engine.Command) bool { return !slices.Contains(kept, row.Name) })
		for i := range rows {
			rows[i].Subcommands = slices.DeleteFunc(slices.Clone(rows[i].Subcommands), func(row engine.Command) bool { return row.Name == "no-touch" })
		}
		families = append(families, engine.Family{Group: f.Group, ACL: f.ACL, Commands: rows})
	}
	const anyTime = engine.Loading | engine.Stale | engine.Fast
	return append(families, DiscoveryFamily(s), s.family(),
		engine.Family{Group: "server", Commands: []engine.Command{
			{Name: "role", Arity: 1, Flags: anyTime | engine.NoScript, ACL: engine.CatAdmin | engine.CatDangerous, Run: s.role,
				Since: "2.8.12", Summary: "Says that this is a sentinel, and names its groups."},
		}},
		engine.Family{Group: "pubsub", Commands: []engine.Command{
			{Name: "publish", Arity: 3, Flags: anyTime | engine.PubSub, Channels: acl.FirstChannel, Run: s.hello,
				Since: "2.0.0", Syntax: "channel message", Summary: "Takes in the hello of another sentinel."},
		}})
}

func (s *Sentinel) family() engine.Family {
	return sentinelFamily(
		engine.Command{Name: "ckquorum", Arity: 3, Run: s.handle(checkQuorum),
			Since: "2.8.4", Syntax: "master-name", Summary: "Says whether enough sentinels are up for a failover."},
		engine.Command{Name: "config", Arity: -4, Run: s.handle(configure), Since: "6.2.0",
			Syntax: "<SET parameter value [parameter value ...] | GET parameter [parameter ...]>", Summary: "Reads or changes the settings of the whole sentinel."},
		engine.Command{Name: "debug", Arity: -2, Run: s.handle(debug),
			Since: "7.0.0", Syntax: "[parameter value [parameter value ...]]", Summary: "Lists the protocol's times, or changes them until the next start."},
		engine.Command{Name: "failover", Arity: 3, Run: s.order(func(m *machine.Machine, args []string) error { return m.Failover(args[0]) }),
			Since: "2.8.4", Syntax: "master-name", Summary: "Replaces a primary without asking the other sentinels."},
		engine.Command{Name: "flushconfig", Arity: 2, Run: s.order(func(m *machine.Machine, _ []string) error { return m.Flush() }),
			Since: "2.8.4", Summary: "Writes the state to the configuration file."},
		engine.Command{Name: "info-cache", Arity: -3, Run: s.handle(cachedInfo),
			Since: "3.2.0", Syntax: "nodename [nodename ...]", Summary: "Gives the last INFO of each server of some groups, with its age."},
		engine.Command{Name: "is-master-down-by-addr", Arity: 6, Run: s.handle(opinion),
			Since: "2.8.4", Syntax: "ip port current-epoch runid", Summary: "Tells another sentinel whether a primary is silent, and votes."},
		engine.Command{Name: "monitor", Arity: 6, Run: s.monitor,
			Since: "2.8.4", Syntax: "name ip port quorum", Summary: "Begins to watch a primary under a name."},
		engine.Command{Name: "myid", Arity: 2, Run: s.handle(myID),
			Since: "6.2.0", Summary: "Gives this sentinel's ID."},
		engine.Command{Name: "pending-scripts", Arity: 2, Run: s.pendingScripts,
			Since: "2.8.4", Summary: "Lists the calls of scripts that are running or waiting."},
		engine.Command{Name: "remove", Arity: 3, Run: s.order(func(m *machine.Machine, args []string) error { return m.Remove(args[0]) }),
			Since: "2.8.4", Syntax: "master-name", Summary: "Ends the watching of a group."},
		engine.Command{Name: "reset", Arity: 3, Run: s.handle(reset),
			Since: "2.8.4", Syntax: "pattern", Summary: "Has matching groups forget their replicas, sentinels and failover."},
		engine.Command{Name: "set", Arity: -5, Run: s.order(func(m *machine.Machine, args []string) error { return m.Set(args[0], args[1:]) }),
			Since: "2.8.4", Syntax: "master-name option value [option value ...]", Summary: "Changes the options of a group."},
		engine.Command{Name: "simulate-failure", Arity: -3, Run: s.handle(simulateFailure),
			Since: "3.2.0", Syntax: "mode [mode ...]", Summary: "Has the process end at a point of the next failover that it leads."},
	)
}

// handle runs a subcommand as one step of the machine. args follow the subcommand's name.
func (s *Sentinel) handle(run func(m *machine.Machine, c *engine.Call, args []string) error) func(*engine.Call) error {
	return func(c *engine.Call) (err error) {
		if len(c.Args) > maxArgs {
			return engine.WrongArity(c.Command())
		}
		var args []string
		for _, arg := range c.Args[2:] {
			args = append(args, string(arg))
		}
		s.step(func(m *machine.Machine) { err = run(m, c, args) })
		return err
	}
}

// order is handle for a subcommand whose reply is OK.
func (s *Sentinel) order(run func(m *machine.Machine, args []string) error) func(*engine.Call) error {
	return s.handle(func(m *machine.Machine, c *engine.Call, args []string) error {
		c.Reply.OK()
		return run(m, args)
	})
}

func (s *Sentinel) role(c *engine.Call) error {
	c.Reply.Array(2)
	c.Reply.BulkString("sentinel")
	c.Reply.BulkStrings(s.Names())
	return nil
}

func (s *Sentinel) hello(c *engine.Call) error {
	if string(c.Args[1]) != machine.HelloChannel {
		return resp.Error("ERR Only HELLO messages are accepted by Sentinel instances.")
	}
	s.step(func(m *machine.Machine) { m.Hello(string(c.Args[2])) })
	c.Reply.Int(1)
	return nil
}

func (s *Sentinel) monitor(c *engine.Call) (err error) {
	name, host, last, p := string(c.Args[2]), string(c.Args[3]), c.Parse(5), c.Parse(4)
	quorum := last.IntOr(math.MinInt64, math.MaxInt64, resp.Error("ERR Invalid quorum"))
	port := p.IntOr(math.MinInt64, math.MaxInt64, resp.Error("ERR Invalid port"))
	if err = cmp.Or(last.Err(), p.Err()); err != nil {
		return err
	}
	var named bool
	if s.step(func(m *machine.Machine) { named = m.NeedsLookup(host) }); named {
		s.lookUp(host)
	}
	s.step(func(m *machine.Machine) { err = m.Monitor(name, host, port, quorum) })
	c.Reply.OK()
	return err
}

func (s *Sentinel) pendingScripts(c *engine.Call) error {
	s.step(func(*machine.Machine) { s.writeScripts(&c.Reply) })
	return nil
}

func myID(m *machine.Machine, c *engine.Call, _ []string) error {
	c.Reply.BulkString(m.ID())
	return nil
}

func reset(m *machine.Machine, c *engine.Call, args []string) error {
	c.Reply.Count(m.Reset(args[0]))
	return nil
}

func checkQuorum(m *machine.Machine, c *engine.Call, args []string) error {
	status, err := m.CheckQuorum(args[0])
	c.Reply.Status(status)
	return err
}

func opinion(m *machine.Machine, c *engine.Call, args []string) error {
	p := c.Parse(3)
	port, epoch := p.Int(), p.Int()
	if p.Err() != nil {
		return p.Err()
	}
	down, leader, voteEpoch := m.Opinion(machine.Address{Host: args[0], Port: int(port)}, uint64(epoch), args[3])
	c.Reply.Array(3)
	c.Reply.Flag(down)
	c.Reply.BulkString(cmp.Or(leader, "*"))
	c.Reply.Uint(voteEpoch)
	return nil
}

func cachedInfo(m *machine.Machine, c *engine.Call, args []string) error {
	names := slices.DeleteFunc(m.Names(), func(name string) bool { return !slices.Contains(args, name) })
	c.Reply.Array(2 * len(names))
	for _, name := range names {
		servers := m.CachedInfo(name)
		c.Reply.BulkString(name)
		c.Reply.Array(len(servers))
		for _, info := range servers {
			c.Reply.Array(2)
			if c.Reply.Int(info.AgeMs); info.Text == "" {
				c.Reply.Null()
			} else {
				c.Reply.BulkString(info.Text)
			}
		}
	}
	return nil
}

func debug(m *machine.Machine, c *engine.Call, args []string) error {
	if len(args) == 0 {
		view.WritePairs(&c.Reply, m.Periods())
		return nil
	}
	c.Reply.OK()
	return m.SetPeriods(args)
}

func configure(m *machine.Machine, c *engine.Call, args []string) error {
	level := machine.Foreign{Name: "loglevel", Allowed: config.LogLevels(), Value: c.Config().LogLevel}
	switch {
	case strings.EqualFold(args[0], "GET"):
		var found []string
		for _, pattern := range c.Args[3:] {
			for pair := range slices.Chunk(m.Settings(&level), 2) {
				if glob.MatchFold(pattern, []byte(pair[0])) && !hasName(found, pair[0]) {
					found = append(found, pair...)
				}
			}
		}
		view.WritePairs(&c.Reply, found)
		return nil
	case !strings.EqualFold(args[0], "SET") || len(args) < 3:
		return resp.Error("ERR Only SENTINEL CONFIG GET <param> [<param> <param> ...] / SET <param> <value> [<param> <value> ...] are supported.")
	}
	err := m.Configure(args[1:], &level)
	if err == nil && level.Value != c.Config().LogLevel {
		err = c.Engine().Settings().Set([]config.Pair{{Name: level.Name, Value: level.Value}})
	}
	if err != nil {
		return err
	}
	c.Reply.OK()
	return m.Flush()
}

func hasName(pairs []string, name string) bool {
	for pair := range slices.Chunk(pairs, 2) {
		if pair[0] == name {
			return true
		}
	}
	return false
}

func simulateFailure(m *machine.Machine, c *engine.Call, args []string) error {
	modes := []string{"crash-after-election", "crash-after-promotion"}
	var crashes machine.Crashes
	for _, arg := range args {
		switch strings.ToLower(arg) {
		case modes[0]:
			crashes |= machine.CrashAfterElection
		case modes[1]:
			crashes |= machine.CrashAfterPromotion
		case "help":
			c.Reply.BulkStrings(modes)
			return nil
		default:
			return resp.Error("ERR Unknown failure simulation specified")
		}
	}
	m.Simulate(crashes)
	c.Reply.OK()
	return nil
}
