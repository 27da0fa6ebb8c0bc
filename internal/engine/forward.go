package engine

import (
	"encoding/binary"
	"errors"

	"github.com/sorrel-db/sorrel/internal/pubsub"
)

// A Forwarder carries what clients publish here to the other nodes of a cluster.
type Forwarder interface {
	// Wanted reports whether there is any node to carry a kind of message to.
	Wanted(kind pubsub.Kind) bool
	// Send queues one encoded message, for [Engine.PostForwarded] elsewhere, to leave once a position
	// of the journal is safe. It copies the message and does not wait.
	Send(kind pubsub.Kind, message []byte, dependsOn int64)
	// Throttle waits, for a bounded time, while much is queued. It is called with no locks held.
	Throttle(cancel <-chan struct{})
}

// A forwarded message is its kind, the lengths of its channel and payload, and then these.
const forwardHeaderBytes = 1 + 8 + 8

var errForwarded = errors.New("a forwarded message is malformed")

// SetForwarder sets the forwarder. It is called before there are clients.
func (e *Engine) SetForwarder(forwarder Forwarder) { e.forwarder = forwarder }

// Forward sends a client's message to the other nodes of the cluster, if any, when the step ends.
func (c *Call) Forward(kind pubsub.Kind, channel, payload []byte) {
	forwarder := c.engine.forwarder
	if forwarder == nil || c.replaying() || !forwarder.Wanted(kind) {
		return
	}
	if c.Unlocked() {
		forwarder.Throttle(c.session.killed)
	}
	out := append(c.effects.outgoing.forwarded, byte(kind))
	out = binary.LittleEndian.AppendUint64(out, uint64(len(channel)))
	out = binary.LittleEndian.AppendUint64(out, uint64(len(payload)))
	c.effects.outgoing.forwarded = append(append(out, channel...), payload...)
}

// cutForwarded takes the first message of b. Its length is 0 if there is no valid one.
func cutForwarded(b []byte) (kind pubsub.Kind, channel, payload []byte, length int) {
	if len(b) < forwardHeaderBytes {
		return 0, nil, nil, 0
	}
	kind, body := pubsub.Kind(b[0]), b[forwardHeaderBytes:]
	n, m := binary.LittleEndian.Uint64(b[1:]), binary.LittleEndian.Uint64(b[9:])
	if kind != pubsub.Channel && kind != pubsub.ShardChannel || n > uint64(len(body)) || m > uint64(len(body))-n {
		return 0, nil, nil, 0
	}
	return kind, body[:n], body[n : n+m], forwardHeaderBytes + int(n+m)
}

func (c *Call) sendForwarded() {
	o := &c.effects.outgoing
	for rest := o.forwarded; len(rest) > 0; {
		kind, _, _, n := cutForwarded(rest)
		c.engine.forwarder.Send(kind, rest[:n], c.dependsOn)
		rest = rest[n:]
	}
	if o.forwarded = o.forwarded[:0]; cap(o.forwarded) > keptBytes {
		o.forwarded = nil
	}
}

// PostForwarded publishes here the whole messages that another node's Forwarder has carried.
func (e *Engine) PostForwarded(messages []byte) error {
	w := e.Worker()
	defer w.Release()
	c := &w.call
	c.dependsOn = 0
	defer c.finish()
	for len(messages) > 0 {
		kind, channel, payload, n := cutForwarded(messages)
		if n == 0 {
			return errForwarded
		}
		c.Post(kind, channel, payload)
		messages = messages[n:]
	}
	return nil
}
