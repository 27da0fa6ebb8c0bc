// Package group makes a server a member of a failover group: one primary and its replicas, with all
// databases and no slots. The control plane and the failover are a cluster's. This package finds the
// other members, and tells clients where the primary is as a sentinel would. The server calls it.
package group

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/sorrel-db/sorrel/internal/cluster"
	"github.com/sorrel-db/sorrel/internal/cluster/bus"
	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/engine"
)

// partingTime lets the last replies of a primary leave before their connections are closed.
const partingTime = 20 * time.Millisecond

// Group is a server's part in a failover group. Its methods may be called concurrently.
type Group struct {
	*cluster.Member

	engine *engine.Engine
	log    *slog.Logger
	name   string
	// ready says that the data has been loaded, so that the member can say what it holds.
	ready atomic.Bool
	// yields says that an operator has allowed the group's data to replace the member's.
	yields atomic.Bool
	// obstacle says why the member is in no group, or is empty.
	obstacle atomic.Pointer[string]
}

// New returns a member that is yet to be opened. Its commands may be registered already.
func New(e *engine.Engine) *Group {
	g := &Group{engine: e, log: e.Log(), name: e.Settings().Current().Group.Name}
	g.obstacle.Store(new(string))
	return g
}

// Open reads or creates the member's file. The engine has been started, and has no clients yet.
func (g *Group) Open(opts cluster.MemberOptions) (err error) {
	opts.Group, opts.OnDemotion = g.name, g.dropClients
	if g.Member, err = cluster.OpenMember(g.engine, opts); err != nil {
		return err
	}
	// A restarted member keeps its name until a roll call shows another.
	self, l := g.Snapshot()
	for _, listed := range g.engine.Settings().Current().Group.Members {
		if listed.Host == l.Node(self).Hostname {
			err = g.SetListedHost(listed.Host)
		}
	}
	if err != nil {
		return err
	}
	g.Bus().HandleStrangers(rollCallService, bus.JSON(g.serveRollCall))
	g.Roles.Start()
	g.Go(g.announce)
	g.Go(g.prune)
	g.Go(func(ctx context.Context) {
		select {
		case <-opts.Loaded:
			g.assemble(ctx)
		case <-ctx.Done():
		}
	})
	return nil
}

// dropClients closes the connections of those who took the server for the primary. They ask for the
// new one then, and never read from a replica unawares. Subscribers stay, to hear who that is.
func (g *Group) dropClients() {
	sessions := g.engine.Sessions()
	if len(sessions) > 0 {
		time.Sleep(partingTime)
	}
	for _, s := range sessions {
		if status := s.Status(); s.Peer() == engine.NoPeer && !status.Subscribed() {
			s.Kill()
		}
	}
}

// prune has the primary forget the members that have come back under another ID, having lost their
// directories. It leaves one that is in sync, which it first has to stop waiting for.
func (g *Group) prune(ctx context.Context) {
	for {
		l, changed := g.Watch()
		var retry <-chan time.Time
		if gone := g.superseded(l); gone != nil {
			g.log.Warn("Forgetting a member whose address another has taken", "member", gone.ID, "address", gone.BusAddress())
			brief, cancel := context.WithTimeout(ctx, commandLimit)
			_ = g.Propose(brief, layout.Batch{layout.Expect{Version: l.Version}, layout.Forget{Node: gone.ID}}) // It is tried again.
			cancel()
			changed, retry = nil, time.After(searchInterval)
		}
		select {
		case <-changed:
		case <-retry:
		case <-ctx.Done():
			return
		}
	}
}

func (g *Group) superseded(l *layout.Layout) *layout.Node {
	shard := &l.Shards[0]
	if shard.Primary != g.Self() || !g.Current() {
		return nil
	}
	for _, id := range shard.Replicas {
		old := l.Node(id)
		if shard.IsInSync(id) || !old.Failed {
			continue
		}
		for _, other := range l.Nodes {
			// Where members have names, an address may pass from one to another.
			same := other.Hostname == old.Hostname && (old.Hostname != "" || other.IP == old.IP)
			if other.ID != id && same && other.BusPort == old.BusPort && !other.Failed && g.Alive(other.ID) {
				return old
			}
		}
	}
	return nil
}
