package cluster

import (
	"context"
	"maps"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/sorrel-db/sorrel/internal/cluster/bus"
	"github.com/sorrel-db/sorrel/internal/cluster/layout"
)

const (
	progressService = "progress/1"
	// While clients ask, up to pollWidth nodes are polled once in pollInterval. The first client waits
	// for their answers for up to pollWait.
	pollWidth    = 16
	pollInterval = time.Second
	pollWait     = 50 * time.Millisecond
)

// progress is how far a node has come in its shard's replication stream.
type progress struct {
	Offset  int64
	Loading bool
}

// offsets learns the other nodes' progress, which changes too often to be in the layout.
type offsets struct {
	member *Member
	own    func() progress

	mu       sync.Mutex
	known    map[layout.NodeID]progress
	polledAt time.Time
}

func (o *offsets) open(m *Member, offset func() int64) {
	o.member, o.known = m, map[layout.NodeID]progress{}
	o.own = func() progress { return progress{offset(), m.engine.Loading()} }
	m.Bus().HandleCalls(progressService, bus.JSON(func(context.Context, bus.Peer, struct{}) (progress, error) { return o.own(), nil }))
}

// survey returns the latest that is known of each node.
func (o *offsets) survey(v *view) map[layout.NodeID]progress {
	o.mu.Lock()
	due := time.Since(o.polledAt) >= pollInterval && len(v.Nodes) > 1
	if due {
		o.polledAt = time.Now()
		maps.DeleteFunc(o.known, func(id layout.NodeID, _ progress) bool { return v.Node(id) == nil })
	}
	o.mu.Unlock()
	if due {
		done := make(chan struct{})
		o.member.Go(func(ctx context.Context) { o.poll(ctx, v); close(done) })
		select {
		case <-done:
		case <-time.After(pollWait):
		}
	}
	own := o.own()
	o.mu.Lock()
	defer o.mu.Unlock()
	o.known[v.self] = own
	return maps.Clone(o.known)
}

func (o *offsets) poll(ctx context.Context, v *view) {
	ctx, cancel := context.WithTimeout(ctx, pollInterval)
	defer cancel()
	var calls sync.WaitGroup
	for _, i := range rand.Perm(len(v.Nodes))[:min(len(v.Nodes), pollWidth)] {
		if node := v.Nodes[i]; node.ID != v.self && !node.Failed {
			calls.Go(func() {
				if p, err := bus.CallJSON[progress](ctx, o.member.Bus(), node.ID, progressService, struct{}{}); err == nil {
					o.mu.Lock()
					defer o.mu.Unlock()
					o.known[node.ID] = p
				}
			})
		}
	}
	calls.Wait()
}
