package cluster

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/sorrel-db/sorrel/internal/cluster/failover"
	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/slots"
)

// view is the cluster as one node sees it at one moment. It never changes.
type view struct {
	*layout.Layout
	self layout.NodeID
	// current says that the layout is no older than the one by which the node served before its start.
	current bool
	// inQuorum says that the node has lately been in touch with a majority of the voters.
	inQuorum bool
	// forgotten says that the cluster has removed the node, whose layout then stays as it was.
	forgotten bool
	// gate applies if the layout makes the node a primary.
	gate failover.Gate
	// expected are the slots that the node is asking their owners for. One may come twice.
	expected []slots.Slot
	// suspects are the nodes from which this one has heard nothing lately, sorted.
	suspects []layout.NodeID
	settings *config.Cluster
}

// shard returns the node's own shard.
func (v *view) shard() *layout.Shard { return v.ShardOf(v.self) }

func (v *view) leads() bool { return v.shard().Primary == v.self }

// gated reports whether the node is a primary that does not serve.
func (v *view) gated() bool { return v.leads() && v.gate != failover.Serving }

func (v *view) suspected(id layout.NodeID) bool {
	_, found := slices.BinarySearch(v.suspects, id)
	return found
}

// down reports whether the node refuses commands on keys.
func (v *view) down() bool {
	if !v.current || !v.inQuorum || v.forgotten || v.leads() && v.gate == failover.Refusing {
		return true
	}
	if !v.settings.RequireFullCoverage {
		return false
	}
	_, failed := v.troubledSlots()
	return failed > 0 || v.Assigned() < slots.Count
}

// troubledSlots counts the slots whose primary only this node misses, and those whose primary has failed.
func (v *view) troubledSlots() (suspected, failed int) {
	for i := range v.Shards {
		switch shard := &v.Shards[i]; {
		case shard.Primary == v.self:
		case v.Node(shard.Primary).Failed:
			failed += shard.Slots.Count()
		case v.suspected(shard.Primary):
			suspected += shard.Slots.Count()
		}
	}
	return suspected, failed
}

// host returns how clients are told to reach a node. It is empty for wherever they have reached this one.
func (v *view) host(node *layout.Node) string {
	switch v.settings.EndpointType {
	case "hostname":
		return cmp.Or(node.Hostname, "?")
	case "ip":
		return node.IP
	}
	return ""
}

// port returns the port that suits a client, or else the one that there is.
func port(node *layout.Node, secure bool) int {
	if secure {
		return cmp.Or(node.TLSPort, node.Port)
	}
	return cmp.Or(node.Port, node.TLSPort)
}

func (v *view) endpoint(shard *layout.Shard) engine.Endpoint {
	node := v.Node(shard.Primary)
	host := v.host(node) + ":" // Clients expect no brackets around an IPv6 address.
	return engine.Endpoint{Plain: host + strconv.Itoa(port(node, false)), TLS: host + strconv.Itoa(port(node, true))}
}

// routes returns what the engine is to do with each slot.
func (v *view) routes() *engine.Routes {
	routes := &engine.Routes{Down: v.down(), ReadsWhenDown: v.settings.ReadsWhenDown && v.current && !v.gated(), ChannelsWhenDown: v.settings.ChannelsWhenDown}
	routes.Gated, routes.Divided = v.gated(), len(v.Shards) > 1 || v.gated()
	own := v.shard()
	if v.forgotten {
		// It serves nothing, and sends the clients that still come to where the slots last were.
		routes.Down, own = false, new(layout.Shard)
	}
	for i := range v.Shards {
		shard := &v.Shards[i]
		if v.forgotten && shard.Primary == v.self {
			continue
		}
		route := &engine.Route{Owner: v.endpoint(shard), Ours: shard.ID == own.ID, Hidden: shard.ID != own.ID, Primary: v.leads()}
		for slot := range shard.Slots.All() {
			routes.Slots[slot] = route
		}
	}
	amend(routes, own.Surplus, func(r *engine.Route) { r.Surplus = v.current })
	for _, h := range own.Migrating {
		target := v.endpoint(v.Shard(h.Peer))
		amend(routes, layout.SlotsOf(h.Slot), func(r *engine.Route) { r.Target = &target })
	}
	for _, h := range own.Importing {
		amend(routes, layout.SlotsOf(h.Slot), func(r *engine.Route) {
			r.Importing, r.Hidden, r.Expected = true, false, slices.Contains(v.expected, h.Slot)
		})
	}
	for _, move := range v.Moves {
		if arriving := move.Target == own.ID; arriving || move.Source == own.ID {
			amend(routes, move.Slots, func(r *engine.Route) { r.Frozen, r.Arriving, r.Surplus = move.Frozen, arriving, false })
		}
	}
	if v.gated() && !routes.Down {
		amend(routes, layout.Ranges{{Last: slots.Count - 1}}, func(r *engine.Route) { r.Frozen = r.Ours || r.Importing })
	}
	return routes
}

// amend changes the routes of those among some slots that have an owner.
func amend(routes *engine.Routes, set layout.Ranges, change func(*engine.Route)) {
	var old, amended *engine.Route
	for slot := range set.All() {
		if r := routes.Slots[slot]; r != nil && r != old {
			copied := *r
			old, amended = r, &copied
			change(amended)
		}
		if routes.Slots[slot] != nil {
			routes.Slots[slot] = amended
		}
	}
}
