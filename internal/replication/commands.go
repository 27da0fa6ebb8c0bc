package replication

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/journal"
	"github.com/sorrel-db/sorrel/internal/replication/follow"
	"github.com/sorrel-db/sorrel/internal/resp"
)

const (
	errPort           = resp.Error("ERR Invalid master port")
	errHost           = resp.Error("ERR Invalid master host")
	errInCluster      = resp.Error("ERR REPLICAOF not allowed in cluster mode.")
	errInGroup        = resp.Error("ERR A failover group chooses its own master; see GROUP FAILOVER.")
	errWhileFailing   = resp.Error("ERR REPLICAOF not allowed while failing over.")
	errNoLink         = resp.Error("NOMASTERLINK Can't SYNC while not connected with my master")
	errSyncFailing    = resp.Error("NOMASTERLINK Can't SYNC while failing over")
	errAlreadyPrimary = resp.Error("ERR PSYNC FAILOVER can't be sent to a master.")
	errOtherHistory   = resp.Error("ERR PSYNC FAILOVER replid must match my replid.")
	errFilterAlone    = resp.Error("ERR Filtered replica requires EOF capability")

	maxAnnouncedBytes = 255
)

const administers = engine.Admin | engine.NoScript

// Families returns the commands of replication.
func (n *Node) Families() []engine.Family {
	const syncs, steers = administers | engine.NoAsyncLoading | engine.NoMulti, administers | engine.Stale | engine.NoAsyncLoading | engine.Loading
	const primary, counts = "<host port | NO ONE>", "request_policy:all_shards response_policy:agg_min"
	return []engine.Family{ReplayFamily(), {Group: "server", Commands: []engine.Command{
		{Name: "replicaof", Arity: 3, Flags: steers, Run: n.replicaOf, Permit: n.permitSteering,
			Since: "5.0.0", Syntax: primary, Summary: "Makes this server a replica of another or, with NO ONE, a primary."},
		{Name: "slaveof", Arity: 3, Flags: steers, Run: n.replicaOf, Permit: n.permitSteering,
			Since: "1.0.0", Syntax: primary, Summary: "Is the old name of REPLICAOF."},
		{Name: "psync", Arity: -3, Flags: syncs, Run: n.psync,
			Since: "2.8.0", Syntax: "replicationid offset", Summary: "Turns the connection into a replica's link, from where it has left off if possible."},
		{Name: "sync", Arity: 1, Flags: syncs, Run: func(c *engine.Call) error { return n.sync(c, request{}) },
			Since: "1.0.0", Summary: "Sends a snapshot, and then every change."},
		{Name: "role", Arity: 1, Flags: engine.Loading | engine.Stale | engine.NoScript | engine.Fast, ACL: engine.CatAdmin | engine.CatDangerous, Run: n.role,
			Since: "2.8.12", Summary: "Says whether this server is a primary or a replica, and of whom."},
		{Name: "failover", Arity: -1, Flags: administers | engine.Stale, Run: n.failoverCommand,
			Since: "6.2.0", Syntax: "[TO host port [FORCE]] [ABORT] [TIMEOUT milliseconds]", Summary: "Swaps roles with a replica, once that has every write."},
	}}, {Group: "generic", ACL: engine.CatConnection, Commands: []engine.Command{
		{Name: "wait", Arity: 3, Flags: engine.Blocking, Run: n.wait, Tips: counts,
			Since: "3.0.0", Syntax: "numreplicas timeout", Summary: "Waits until some replicas have this connection's writes, and counts those that do."},
		{Name: "waitaof", Arity: 4, Flags: engine.Blocking, Run: n.waitaof, Tips: counts,
			Since: "7.2.0", Syntax: "numlocal numreplicas timeout", Summary: "Waits until this connection's writes are synced to disk, and counts where they are."},
	}}}
}

// ReplayFamily returns REPLCONF, which a journal may hold.
func ReplayFamily() engine.Family {
	return engine.Family{Group: "server", Commands: []engine.Command{
		{Name: "replconf", Arity: -1, Flags: administers | engine.Loading | engine.Stale | engine.AllowBusy, Run: replconf,
			Since: "3.0.0", Summary: "Lets a replica describe itself before it syncs."},
	}}
}

// DebugActions returns the subcommands of DEBUG that belong to replication.
func (n *Node) DebugActions() []engine.Command {
	return []engine.Command{{Name: "change-repl-id", Arity: 2, Summary: "Takes a new replication ID, so that the next sync is a full one.",
		Run: func(c *engine.Call) error {
			c.Session().Afterwards(n.stream.Disown)
			c.Reply.OK()
			return nil
		}}}
}

// permitSteering refuses while data is loaded, unless that is a full sync, whose primary may have stalled.
func (n *Node) permitSteering(c *engine.Call) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if c.Engine().Loading() && (n.upstream == nil || n.upstream.state != syncing) {
		return engine.ErrLoading
	}
	return nil
}

// replicaOf changes the role once the step is over: Sentinel sends it inside a transaction.
func (n *Node) replicaOf(c *engine.Call) error {
	var wanted []string
	switch p := c.Parse(2); {
	case c.Engine().Clustered():
		return errInCluster
	case c.Config().Group.Name != "":
		return errInGroup
	case n.failingOver():
		return errWhileFailing
	case !engine.Is(c.Args[1], "NO") || !engine.Is(c.Args[2], "ONE"):
		if wanted = []string{string(c.Args[1]), strconv.FormatInt(p.IntOr(0, math.MaxUint16, errPort), 10)}; p.Err() != nil {
			return p.Err()
		} else if !isPlain(wanted[0]) {
			return errHost
		}
	}
	if wanted != nil && slices.EqualFunc(n.config().Replication.Primary, wanted, strings.EqualFold) {
		c.Reply.Status("OK Already connected to specified master")
		return nil
	}
	if err := n.wish(strings.Join(wanted, " ")); err != nil {
		return errHost
	}
	c.Session().Afterwards(func() { n.settle(nil) })
	c.Reply.OK()
	return nil
}

// isPlain reports whether a name can stand as it is in INFO and in the configuration file.
func isPlain(name string) bool {
	return name != "" && len(name) <= maxAnnouncedBytes && !strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`,="'\`, r) })
}

func replconf(c *engine.Call) error {
	s := c.Session()
	if s.Replaying {
		return nil // a replica acknowledges every batch, asked or not
	} else if len(c.Args)%2 == 0 {
		return engine.ErrSyntax
	}
	if s.Handshake == nil {
		s.Handshake = map[string]string{}
	}
	for i := 1; i < len(c.Args); i += 2 {
		option, value, p := strings.ToLower(string(c.Args[i])), string(c.Args[i+1]), c.Parse(i+1)
		switch option {
		case "ack", "getack":
			return nil // as in Redis, these get no reply
		case "capa":
			if option = strings.ToLower(value); option != "eof" && option != "psync2" {
				continue
			}
		case "listening-port":
			p.Int()
		case "rdb-only", "rdb-channel", "rdb-no-compress", "rdb-no-checksum":
			if p.IntBetween(0, 1) == 0 {
				value = ""
			}
		case "rdb-filter-only":
			value = strings.ToLower(value)
			p.Require(value == "functions", resp.Errorf("Unsupported rdb-filter-only option: %s", engine.Excerpt(c.Args[i+1])))
		case "ip-address", follow.NodeOption, follow.TermOption:
			p.Require(len(value) <= maxAnnouncedBytes, resp.Errorf("REPLCONF %s provided by replica instance is too long: %d bytes", option, len(value)))
			p.Require(isPlain(value), resp.Errorf("REPLCONF %s provided by replica instance contains invalid characters", option))
		default:
			p.Fail(resp.Errorf("Unrecognized REPLCONF option: %s", engine.Excerpt(c.Args[i])))
		}
		if p.Err() != nil {
			return p.Err()
		}
		s.Handshake[option] = value
	}
	c.Reply.OK()
	return nil
}

func (n *Node) psync(c *engine.Call) error {
	p := c.Parse(2)
	q := request{psync: true, id: string(c.Args[1]), position: max(p.Int(), 0) - 1}
	if !journal.IsHistoryID(q.id) && q.id != "?" {
		q.id = "!"
	}
	if p.Err() == nil && p.Word("FAILOVER") {
		p.Require(!c.Engine().Clustered(), errFailoverInCluster)
		p.Require(c.Config().Group.Name == "", errInGroup)
		p.Require(n.following() != nil, errAlreadyPrimary)
		if p.Require(q.id == n.stream.State().ID, errOtherHistory); p.Err() == nil {
			n.log.Info("The primary asks this server to take over")
			n.Promote()
		}
	}
	if p.Err() != nil {
		return p.Err()
	}
	return n.sync(c, q)
}

func (n *Node) sync(c *engine.Call, q request) error {
	s := c.Session()
	switch q.handshake = s.Handshake; {
	case n.failingOver():
		return errSyncFailing
	case n.admits(&q) != nil:
		return errOtherTerm
	case n.following() != nil && !n.Status().Linked:
		return errNoLink
	case q.said("rdb-filter-only") && !q.said("eof"):
		return errFilterAlone
	case q.said("rdb-filter-only"):
		q.handshake["rdb-only"] = "1" // commands would be of no use without the keys
	}
	s.HandOver(func(link engine.Link) { n.serve(s, link, q) })
	return nil
}

func (n *Node) role(c *engine.Call) error {
	w, end := &c.Reply, n.stream.State().End
	n.mu.Lock()
	defer n.mu.Unlock()
	if u := n.upstream; u != nil {
		port, _ := strconv.Atoi(u.primary[1])
		w.Array(5)
		w.BulkString("slave")
		w.BulkString(u.primary[0])
		w.Count(port)
		if w.BulkString(string(u.state)); u.state != streaming {
			end = -1
		}
		w.Int(end)
		return nil
	}
	online := slices.DeleteFunc(n.fleet.list(), func(r Replica) bool { return r.Phase != Online })
	w.Array(3)
	w.BulkString("master")
	w.Int(end)
	w.Array(len(online))
	for _, r := range online {
		w.Array(3)
		w.BulkString(r.IP)
		w.BulkInt(int64(r.Port))
		w.BulkInt(max(r.Acked, 0))
	}
	return nil
}
