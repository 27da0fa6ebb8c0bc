// Package layout holds the facts on which all nodes of a cluster or a failover group agree: who
// is a member, who is each shard's primary, which replicas are in sync, and who owns each slot.
//
// It is a pure state machine. A Layout never changes: Apply returns the next one, or a Refusal,
// and its result depends on nothing but the layout and the Change. Package control replicates
// the changes; any package of the cluster may read layouts and build changes.
package layout

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"net"
	"slices"
	"strconv"

	"github.com/sorrel-db/sorrel/internal/slots"
)

const (
	// MaxNodes is how many members a cluster may have.
	MaxNodes = 4096
	// maxForgotten is how many removed nodes are remembered.
	maxForgotten = 256
	idBytes      = 20
)

// NodeID names a node: 40 hexadecimal digits.
type NodeID string

// ShardID names a shard: 40 hexadecimal digits.
type ShardID string

// NewID returns a random name for a node, a shard, a move or a cluster.
func NewID[ID ~string]() ID {
	var raw [idBytes]byte
	_, _ = rand.Read(raw[:]) // It never fails.
	return ID(hex.EncodeToString(raw[:]))
}

// Profile is what a node says about itself.
type Profile struct {
	// IP is empty while a lone node does not know how others reach it.
	IP      string `json:",omitempty"`
	Port    int    `json:",omitempty"`
	TLSPort int    `json:",omitempty"`
	BusPort int    `json:",omitempty"`
	// Hostname and Name are announced to clients and to people.
	Hostname string `json:",omitempty"`
	Name     string `json:",omitempty"`
	// Host is the same for nodes that fail together. If it is empty, IP stands in.
	Host string `json:",omitempty"`
	// NoFailover keeps a replica from being promoted unless somebody asks for it.
	NoFailover bool `json:",omitempty"`
}

// BusAddress returns the host and port of the node's bus.
func (p Profile) BusAddress() string { return net.JoinHostPort(p.IP, strconv.Itoa(p.BusPort)) }

// Machine names what the node shares with the nodes that fail along with it.
func (p Profile) Machine() string { return cmp.Or(p.Host, p.IP) }

// Node is a member.
type Node struct {
	ID    NodeID
	Shard ShardID
	Profile
	// Seat names the node's copy of the Raft log. A node that loses the log comes back on
	// another seat, so that Raft never counts on what it has promised and forgotten.
	Seat string `json:",omitempty"`
	// Failed says that the cluster has not heard from the node for the node timeout.
	Failed bool `json:",omitempty"`
}

// Shard is a primary, its replicas and their slots. Every node is in exactly one.
type Shard struct {
	ID      ShardID
	Primary NodeID
	// Replicas is sorted.
	Replicas []NodeID `json:",omitempty"`
	// Epoch rises with every promotion, and at no other time.
	Epoch uint64
	// ConfigEpoch is the number that clients see. It rises with a new primary, and with slots taken over.
	ConfigEpoch uint64
	// InSync is the sorted replicas that hold every acknowledged write. The primary is not in it.
	InSync []NodeID `json:",omitempty"`
	// SyncVersion rises whenever InSync is set.
	SyncVersion uint64
	// Async says that the primary waits for no replica and has no lease, and that any may replace it.
	Async bool `json:",omitempty"`
	// Replicated says that the shard has had a replica, or has taken slots from one that has.
	Replicated bool   `json:",omitempty"`
	Slots      Ranges `json:",omitempty"`
	// Surplus is the slots that the shard has handed over, or has begun to copy, and does not own.
	// Whatever it holds of them outside a move is a stale copy, and is deleted.
	Surplus Ranges `json:",omitempty"`
	// Migrating and Importing are the states of CLUSTER SETSLOT, sorted by slot.
	Migrating []Handoff `json:",omitempty"`
	Importing []Handoff `json:",omitempty"`
}

// Handoff is a slot whose keys go one by one to or from another shard.
type Handoff struct {
	Slot slots.Slot
	Peer ShardID
}

// Members returns the primary and then the replicas.
func (s *Shard) Members() []NodeID { return append([]NodeID{s.Primary}, s.Replicas...) }

// IsInSync reports whether a node is one of the in-sync replicas.
func (s *Shard) IsInSync(id NodeID) bool { return slices.Contains(s.InSync, id) }

// MigratingTo returns the shard to which a slot's keys are going, if any.
func (s *Shard) MigratingTo(slot slots.Slot) (ShardID, bool) { return peerOf(s.Migrating, slot) }

// ImportingFrom returns the shard from which a slot's keys are coming, if any.
func (s *Shard) ImportingFrom(slot slots.Slot) (ShardID, bool) { return peerOf(s.Importing, slot) }

func peerOf(list []Handoff, slot slots.Slot) (ShardID, bool) {
	if i, found := findHandoff(list, slot); found {
		return list[i].Peer, true
	}
	return "", false
}

func findHandoff(list []Handoff, slot slots.Slot) (int, bool) {
	return slices.BinarySearchFunc(list, slot, func(h Handoff, slot slots.Slot) int { return cmp.Compare(h.Slot, slot) })
}

// Layout is the state at one moment. Nothing that can be reached from it may be changed, so it
// can be kept and shared freely.
type Layout struct {
	// Cluster is the cluster's random name. It is empty for a lone node.
	Cluster string `json:",omitempty"`
	// Group is the name of a failover group, which has one shard and no slots.
	Group string `json:",omitempty"`
	// Generation rises when a cluster that has lost its quorum is recovered.
	Generation uint64 `json:",omitempty"`
	// Version counts the changes. Versions compare only within one cluster and generation.
	Version uint64
	// CurrentEpoch is no less than any epoch of a shard.
	CurrentEpoch uint64
	// Nodes and Shards are sorted by ID.
	Nodes  []Node
	Shards []Shard
	Moves  []Move `json:",omitempty"`
	// Forgotten is the nodes that were removed last, oldest first.
	Forgotten []NodeID `json:",omitempty"`

	// owners holds for each slot 1 + its owner's index in Shards, or 0.
	owners *[slots.Count]uint16
}

// Lone returns the layout of a node that knows no other. group is empty for a cluster's node.
func Lone(id NodeID, shard ShardID, profile Profile, group string) *Layout {
	l := &Layout{
		Group:  group,
		Nodes:  []Node{{ID: id, Shard: shard, Profile: profile}},
		Shards: []Shard{{ID: shard, Primary: id}},
	}
	l.index()
	return l
}

// Founded returns the layout as the first of a cluster's generation, with one node on a new seat.
func (l *Layout) Founded(cluster string, generation uint64, founder NodeID, seat string) *Layout {
	next := l.clone()
	next.Cluster, next.Generation, next.owners = cluster, generation, l.owners
	next.Node(founder).Seat = seat
	return next
}

// Node returns a member, or nil.
func (l *Layout) Node(id NodeID) *Node {
	if i, found := l.findNode(id); found {
		return &l.Nodes[i]
	}
	return nil
}

// Shard returns a shard, or nil.
func (l *Layout) Shard(id ShardID) *Shard {
	if i, found := l.findShard(id); found {
		return &l.Shards[i]
	}
	return nil
}

// ShardOf returns a member's shard, or nil.
func (l *Layout) ShardOf(id NodeID) *Shard {
	if node := l.Node(id); node != nil {
		return l.Shard(node.Shard)
	}
	return nil
}

// Owner returns the shard that owns a slot, or nil. It takes constant time.
func (l *Layout) Owner(slot slots.Slot) *Shard {
	if i := l.owners[slot]; i != 0 {
		return &l.Shards[i-1]
	}
	return nil
}

// Assigned returns how many slots have an owner.
func (l *Layout) Assigned() (count int) {
	for i := range l.Shards {
		count += l.Shards[i].Slots.Count()
	}
	return count
}

// WasForgotten reports whether a node is among those removed last.
func (l *Layout) WasForgotten(id NodeID) bool { return slices.Contains(l.Forgotten, id) }

func (l *Layout) findNode(id NodeID) (int, bool) {
	return slices.BinarySearchFunc(l.Nodes, id, func(n Node, id NodeID) int { return cmp.Compare(n.ID, id) })
}

func (l *Layout) findShard(id ShardID) (int, bool) {
	return slices.BinarySearchFunc(l.Shards, id, func(s Shard, id ShardID) int { return cmp.Compare(s.ID, id) })
}

// clone returns a copy whose nodes, shards and moves may be edited. The slices inside those are
// still shared, so they are replaced and never written to.
func (l *Layout) clone() *Layout {
	next := *l
	next.Nodes, next.Shards, next.Moves = slices.Clone(l.Nodes), slices.Clone(l.Shards), slices.Clone(l.Moves)
	return &next
}

func (l *Layout) index() {
	l.owners = new([slots.Count]uint16)
	for i := range l.Shards {
		for slot := range l.Shards[i].Slots.All() {
			l.owners[slot] = uint16(i + 1)
		}
	}
}

func (l *Layout) nextEpoch() uint64 {
	l.CurrentEpoch++
	return l.CurrentEpoch
}

// with returns a sorted list with one more node.
func with(list []NodeID, ids ...NodeID) []NodeID {
	joined := slices.Concat(list, ids)
	slices.Sort(joined)
	return slices.Compact(joined)
}

func without(list []NodeID, id NodeID) []NodeID {
	return dropping(list, func(other NodeID) bool { return other == id })
}

// dropping is slices.DeleteFunc for a slice that is shared.
func dropping[T any](list []T, unwanted func(T) bool) []T {
	if !slices.ContainsFunc(list, unwanted) {
		return list
	}
	return append([]T(nil), slices.DeleteFunc(slices.Clone(list), unwanted)...)
}
