package group

import (
	"cmp"
	"context"
	"fmt"

	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/pubsub"
	"github.com/sorrel-db/sorrel/internal/sentinel/view"
)

const (
	switchChannel = "+switch-master"
	// usualPriority is what clients expect of a replica that may be promoted.
	usualPriority = 100
)

// source is the group as Sentinel's clients see it. Each member is a server and a sentinel.
type source struct{ g *Group }

// Names implements view.Source.
func (s source) Names() []string { return []string{s.g.name} }

// Group implements view.Source.
func (s source) Group(name string) (v view.Group, found bool) {
	g := s.g
	informed := g.informed()
	self, l := g.Snapshot()
	if name != g.name || l.Cluster == "" {
		return v, false
	}
	shard := &l.Shards[0]
	v = view.Group{
		Name: name, Primary: view.Server{Node: g.describe(l.Node(shard.Primary)), ClaimsPrimary: true}, ConfigEpoch: shard.ConfigEpoch,
		Quorum: int64(len(g.Voters())/2 + 1), FailoverTimeoutMs: commandLimit.Milliseconds(), ParallelSyncs: int64(len(shard.Replicas)),
	}
	// A failed primary's address may by now be that of an empty replica.
	if v.Primary.SDown = !informed || v.Primary.SDown && !g.Roles.Assured(); !v.Primary.SDown {
		v.Writable, v.Primary.Disconnected = v.Primary.Address, false
	}
	for _, id := range shard.Replicas {
		node := l.Node(id)
		r := view.Replica{Server: view.Server{Node: g.describe(node)}, Follows: v.Primary.Address}
		if r.LinkUp = shard.IsInSync(id) || shard.Async && !r.SDown; !node.NoFailover {
			r.Priority = usualPriority
		}
		// Clients look only at the flags when they choose a replica to read from.
		r.Disconnected = r.Disconnected || !r.LinkUp
		v.Replicas = append(v.Replicas, r)
	}
	for i := range l.Nodes {
		if l.Nodes[i].ID != self {
			v.Peers = append(v.Peers, view.Peer{Node: g.describe(&l.Nodes[i])})
		}
	}
	return v, true
}

// informed reports whether the member would have heard of a failover. One that is cut off names no
// primary, so that clients ask another.
func (g *Group) informed() bool { return g.Current() && (g.Leader() != "" || g.Roles.Assured()) }

func (g *Group) describe(node *layout.Node) view.Node {
	return view.Node{
		Address: g.address(node), RunID: string(node.ID), DownAfterMs: g.NodeTimeout().Milliseconds(),
		SDown: node.Failed || g.Suspected(node.ID), Disconnected: node.Failed,
	}
}

// address returns where clients reach a member.
func (g *Group) address(node *layout.Node) view.Address {
	cfg := g.engine.Settings().Current()
	a := view.Address{Host: node.IP, Port: cmp.Or(node.Port, node.TLSPort)}
	if cfg.Cluster.EndpointType == "hostname" {
		a.Host = cmp.Or(node.Hostname, a.Host)
	}
	if cfg.TLSReplication {
		a.Port = cmp.Or(node.TLSPort, a.Port)
	}
	return a
}

// announce tells this member's own subscribers whenever the primary has another address.
func (g *Group) announce(ctx context.Context) {
	var events pubsub.Batch
	var old view.Address
	for {
		l, changed := g.Watch()
		if next := g.address(l.Node(l.Shards[0].Primary)); l.Cluster != "" && next != old {
			if old != (view.Address{}) {
				text := fmt.Sprint(g.name, " ", old.Host, " ", old.Port, " ", next.Host, " ", next.Port)
				g.log.Warn(switchChannel + " " + text)
				events.Publish(g.engine.Hub(), pubsub.Channel, []byte(switchChannel), []byte(text))
				events.Send()
			}
			old = next
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}
