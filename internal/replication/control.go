package replication

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/replication/follow"
)

// This file, with steer.go, is what a control plane needs to build stronger promises on
// the links: who has what, a say in when a write is safe, and a side channel.

// Control is a control plane's part in a node.
type Control struct {
	// NodeID is what the node calls itself as a replica of a Sorrel primary, from its next link on.
	NodeID string
	// Policy, if not nil, is what the replicas must hold before output leaves. It is asked after the
	// journal has the position, and takes the place of [Node.HandedOver].
	Policy engine.Guarantee
	// OnReplicaMessage and OnPrimaryMessage hear control messages, on the goroutine that reads the
	// link. They neither wait nor keep the bytes. A message may overtake commands sent before it.
	OnReplicaMessage func(nodeID string, message []byte)
	OnPrimaryMessage func(message []byte)
	// OnAck hears each acknowledgement, in the same way.
	OnAck func(nodeID string, position int64)
	// Term is the one in which the node leads, if any. Only links of that term are heard.
	Term string
	// Dial, if not nil, opens the links to a primary.
	Dial func(ctx context.Context, address string) (net.Conn, error)
	// OwnPassword has requirepass stand in for a masterauth that is not set.
	OwnPassword bool
}

// SetControl replaces the control plane's part.
func (n *Node) SetControl(c Control) {
	n.control.Store(&c)
	if c.Policy == nil {
		n.engine.SetReplicas(n.HandedOver())
	} else {
		n.engine.SetReplicas(c.Policy)
	}
}

// HandedOver returns the default policy: a position is safe once it has left this machine for every
// healthy replica. Await returns within a moment of stallLimit, and never fails.
func (n *Node) HandedOver() engine.Guarantee { return &n.fleet }

// Status describes a node.
type Status struct {
	NodeID string
	// History is the replication ID, Offset the end of the journal, and Safe how far that is as
	// durable as the settings promise.
	History      string
	Offset, Safe int64
	// Intact says that the process began with a journal which had been closed in good order, and so
	// with all that the node had ever acknowledged.
	Intact bool
	// Strayed says that a replica could not apply a command, and has not been synced afresh since.
	Strayed bool
	// Primary is the address that a replica follows, or empty on a primary.
	Primary string
	// Linked says that the replica has been synced and is reading the stream.
	Linked bool
	// HeardAt is when the primary last sent something, or zero.
	HeardAt time.Time
}

// Status returns the node's present state. The caller may hold shards.
func (n *Node) Status() Status {
	state := n.stream.State()
	s := Status{NodeID: n.control.Load().NodeID, History: state.ID, Offset: state.End, Safe: n.stream.Safe(), Intact: state.Intact}
	n.mu.Lock()
	defer n.mu.Unlock()
	if u := n.upstream; u != nil {
		s.Primary, s.Linked, s.HeardAt = net.JoinHostPort(u.primary[0], u.primary[1]), u.state == streaming, u.heardAt
		s.Strayed = n.strayedFrom != nil
	}
	return s
}

// AwaitReplicas returns true once a condition on the replicas holds, or false if ctx ends first.
// The condition is tested under a lock whenever they change, and calls nothing of the node.
func (n *Node) AwaitReplicas(ctx context.Context, met func(replicas []*Replica) bool) bool {
	done := make(chan struct{})
	defer n.fleet.watch(met, func() { close(done) })()
	select {
	case <-done:
		return true
	case <-ctx.Done():
		return false
	}
}

// ErrNoLink is the error for a control message to a server that is not linked, or not keeping up.
var ErrNoLink = errors.New("there is no working link to that server")

// SendToReplica queues a control message for the online replica with a node ID. It does not wait.
// Messages are lost with their link.
func (n *Node) SendToReplica(nodeID string, message []byte) error {
	if nodeID == "" || len(message) > follow.MaxMessageBytes {
		return follow.ErrNoMessages
	}
	frame := append(make([]byte, follow.HeaderBytes, follow.HeaderBytes+len(message)), message...)
	follow.PutHeader(frame, follow.MessageFrame)
	return n.fleet.post(nodeID, frame)
}

// SendToPrimary sends a control message from a replica that is linked.
func (n *Node) SendToPrimary(message []byte) error {
	if u := n.following(); u != nil {
		if link := u.streamingLink(); link != nil {
			return link.Send(message)
		}
	}
	return ErrNoLink
}
