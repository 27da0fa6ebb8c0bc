package cluster

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sorrel-db/sorrel/internal/cluster/bus"
	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/pace"
	"github.com/sorrel-db/sorrel/internal/pubsub"
)

const (
	messageService = "publish/1"
	// Publishers are slowed from throttleBytes of waiting messages on, and from dropBytes on their
	// messages reach no other node.
	throttleBytes = 4 << 20
	dropBytes     = 64 << 20
	// patience is the longest that a publisher waits for room, and the forwarder for the other nodes.
	patience = time.Second
)

// forwarder is the engine's Forwarder. Each message goes straight from the node at which it was
// published to each other one, once and in order. It is lost if that node's link breaks or stalls.
type forwarder struct {
	engine  *engine.Engine
	bus     *bus.Bus
	view    func() *view
	wake    pace.Bell
	dropped atomic.Int64 // how often messages have met a full queue

	mu      sync.Mutex
	waiting mail
	taken   pace.Signal // fired when waiting is emptied
}

// mail is messages in the order of their publication.
type mail struct {
	// forAll lacks those of shard channels, which only forShard has as well.
	forAll, forShard []byte
	dependsOn        int64
}

func (m *mail) bytes() int { return max(len(m.forAll), len(m.forShard)) }

func newForwarder(e *engine.Engine, b *bus.Bus, view func() *view) *forwarder {
	b.HandleMessages(messageService, func(from bus.Peer, messages []byte) {
		if err := e.PostForwarded(messages); err != nil {
			e.Log().Warn("Ignoring messages from another node", "node", from.ID, "error", err)
		}
	})
	return &forwarder{engine: e, bus: b, view: view, wake: pace.NewBell()}
}

// Wanted implements engine.Forwarder.
func (f *forwarder) Wanted(kind pubsub.Kind) bool {
	if kind == pubsub.ShardChannel {
		return len(f.view().shard().Replicas) > 0
	}
	return len(f.view().Nodes) > 1
}

// Send implements engine.Forwarder.
func (f *forwarder) Send(kind pubsub.Kind, message []byte, dependsOn int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	m := &f.waiting
	if m.bytes() >= dropBytes {
		f.dropped.Add(1)
		return
	}
	if m.forShard, m.dependsOn = append(m.forShard, message...), max(m.dependsOn, dependsOn); kind != pubsub.ShardChannel {
		m.forAll = append(m.forAll, message...)
	}
	f.wake.Ring()
}

// Throttle implements engine.Forwarder.
func (f *forwarder) Throttle(cancel <-chan struct{}) {
	var taken <-chan struct{}
	f.mu.Lock()
	if f.waiting.bytes() >= throttleBytes {
		taken = f.taken.Next()
	}
	f.mu.Unlock()
	if taken != nil {
		select {
		case <-taken:
		case <-cancel:
		case <-time.After(2 * patience):
		}
	}
}

func (f *forwarder) queuedBytes() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return cap(f.waiting.forAll) + cap(f.waiting.forShard)
}

func (f *forwarder) run(ctx context.Context) {
	var m mail
	for {
		select {
		case <-f.wake:
		case <-ctx.Done():
			return
		}
		if m.bytes() > throttleBytes/4 {
			m = mail{}
		}
		f.mu.Lock()
		m, f.waiting = f.waiting, mail{forAll: m.forAll[:0], forShard: m.forShard[:0]}
		f.taken.Fire()
		f.mu.Unlock()
		// What can never be safe must not be heard of.
		if m.dependsOn == 0 || f.engine.AwaitSafe(m.dependsOn, ctx.Done()) == nil {
			f.deliver(ctx, &m)
		}
	}
}

func (f *forwarder) deliver(ctx context.Context, m *mail) {
	v := f.view()
	served := func(node layout.Node) bool {
		messages := m.forAll
		if node.Shard == v.shard().ID {
			messages = m.forShard
		}
		if node.ID == v.self || len(messages) == 0 || f.bus.Send(node.ID, messageService, messages) {
			return true
		}
		if node.Failed || v.suspected(node.ID) {
			f.dropped.Add(1)
			return true
		}
		return false
	}
	left := slices.DeleteFunc(slices.Clone(v.Nodes), served)
	for deadline := time.Now().Add(patience); len(left) > 0 && time.Now().Before(deadline) && pace.Pause(ctx, patience/200, nil); {
		left = slices.DeleteFunc(left, served)
	}
	f.dropped.Add(int64(len(left)))
}
