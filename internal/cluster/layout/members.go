package layout

import (
	"math"
	"slices"
)

// maxEpoch leaves room for every later epoch to fit a signed reply.
const maxEpoch = math.MaxInt64 / 2

// Join admits a lone node with its slots and its epoch; in a group it becomes a replica. A node
// that is a member already keeps its place, and only its profile and seat are taken.
type Join struct {
	Node        Node
	Group       string
	Slots       Ranges
	ConfigEpoch uint64
}

func (c Join) apply(l *Layout) error {
	if c.Group != l.Group {
		return refuse(ErrConflict, "The nodes are not of the same failover group")
	}
	if err := c.Node.check(); err != nil {
		return err
	}
	at, known := l.findNode(c.Node.ID)
	if known {
		node := &l.Nodes[at]
		node.Profile, node.Seat, node.Failed = c.Node.Profile, c.Node.Seat, false
		return nil
	}
	if len(l.Nodes) >= MaxNodes {
		return refuse(ErrConflict, "A cluster has at most %d nodes", MaxNodes)
	}
	c.Node.Failed = false
	l.Nodes = slices.Insert(l.Nodes, at, c.Node)
	l.Forgotten = without(l.Forgotten, c.Node.ID)
	if l.Group != "" {
		l.enlist(&l.Shards[0], c.Node.ID)
		return nil
	}
	return c.addShard(l)
}

func (c Join) addShard(l *Layout) error {
	at, taken := l.findShard(c.Node.Shard)
	if taken || c.ConfigEpoch > maxEpoch {
		return refuse(ErrConflict, "The shard of node %s cannot join as it is; use CLUSTER RESET HARD", c.Node.ID)
	}
	if err := l.checkFree(c.Slots); err != nil {
		return err
	}
	shard := Shard{ID: c.Node.Shard, Primary: c.Node.ID, ConfigEpoch: c.ConfigEpoch, Slots: c.Slots}
	l.CurrentEpoch = max(l.CurrentEpoch, c.ConfigEpoch)
	if slices.ContainsFunc(l.Shards, func(s Shard) bool { return s.ConfigEpoch == c.ConfigEpoch }) {
		shard.ConfigEpoch = l.nextEpoch()
	}
	l.Shards = slices.Insert(l.Shards, at, shard)
	return nil
}

// Describe replaces a node's profile.
type Describe struct {
	Node    NodeID
	Profile Profile
}

func (c Describe) apply(l *Layout) error {
	node, err := l.needNode(c.Node)
	if err != nil {
		return err
	}
	node.Profile = c.Profile
	return node.check()
}

// SetFailed sets or clears a node's failed flag.
type SetFailed struct {
	Node   NodeID
	Failed bool
}

func (c SetFailed) apply(l *Layout) error {
	node, err := l.needNode(c.Node)
	if err == nil {
		node.Failed = c.Failed
	}
	return err
}

// Forget removes a node, and succeeds for one that was removed lately. The slots of a primary
// without replicas are left without an owner. A primary that has both data and replicas must
// fail over first.
type Forget struct{ Node NodeID }

func (c Forget) apply(l *Layout) error {
	if l.WasForgotten(c.Node) {
		return nil
	}
	if _, err := l.needNode(c.Node); err != nil {
		return err
	}
	switch shard := l.ShardOf(c.Node); {
	case len(l.Nodes) == 1:
		return refuse(ErrConflict, "The last node cannot be forgotten")
	case shard.Primary != c.Node:
		shard.discharge(c.Node)
	case len(shard.Replicas) == 0:
		l.removeShard(shard.ID)
	case len(shard.Slots) > 0 || l.Group != "":
		return refuse(ErrConflict, "Node %s is a master with replicas; fail over to one of them first", c.Node)
	default:
		l.crown(shard, shard.Replicas[0], nil)
		shard.discharge(c.Node)
	}
	at, _ := l.findNode(c.Node)
	l.Nodes = slices.Delete(l.Nodes, at, at+1)
	l.Forgotten = append(slices.Clone(l.Forgotten[max(0, len(l.Forgotten)+1-maxForgotten):]), c.Node)
	return nil
}

// Replicate makes a node a replica of a primary. If it was a primary itself it must have no
// slots, and its own replicas come along.
type Replicate struct {
	Node    NodeID
	Primary NodeID
}

func (c Replicate) apply(l *Layout) error {
	for _, id := range []NodeID{c.Primary, c.Node} {
		if _, err := l.needNode(id); err != nil {
			return err
		}
	}
	from, to := l.ShardOf(c.Node), l.ShardOf(c.Primary)
	switch {
	case c.Node == c.Primary:
		return refuse(ErrInvalid, "Can't replicate myself")
	case to.Primary != c.Primary:
		return refuse(ErrConflict, "I can only replicate a master, not a replica.")
	case from == to:
	case from.Primary != c.Node:
		from.discharge(c.Node)
		l.enlist(to, c.Node)
	case len(from.Slots) > 0:
		return refuse(ErrConflict, "To set a master the node must be empty and without assigned slots.")
	default:
		l.enlist(to, from.Members()...)
		l.removeShard(from.ID)
	}
	return nil
}

// Expect changes nothing, and refuses its Batch unless the layout is at a version.
type Expect struct{ Version uint64 }

func (c Expect) apply(l *Layout) error {
	if l.Version != c.Version {
		return refuse(ErrStale, "The cluster has changed meanwhile")
	}
	return nil
}

func (l *Layout) enlist(shard *Shard, ids ...NodeID) {
	shard.Replicas, shard.Replicated = with(shard.Replicas, ids...), true
	for _, id := range ids {
		l.Node(id).Shard = shard.ID
	}
}

func (s *Shard) discharge(replica NodeID) {
	s.Replicas = without(s.Replicas, replica)
	if s.IsInSync(replica) {
		s.InSync = without(s.InSync, replica)
		s.SyncVersion++
	}
}

// removeShard also ends whatever moves to or from the shard. Pointers to shards go stale.
func (l *Layout) removeShard(id ShardID) {
	l.abortMoves(id)
	l.Shards = dropping(l.Shards, func(s Shard) bool { return s.ID == id })
	involved := func(h Handoff) bool { return h.Peer == id }
	for i := range l.Shards {
		s := &l.Shards[i]
		s.Migrating, s.Importing = dropping(s.Migrating, involved), dropping(s.Importing, involved)
	}
}
