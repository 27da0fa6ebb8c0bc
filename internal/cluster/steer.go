package cluster

import (
	"context"
	"errors"
	"time"

	"github.com/sorrel-db/sorrel/internal/cluster/control"
	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
)

// A command that changes the cluster waits, on its client's goroutine, until the change is committed
// and in force here. So it can be part of a transaction. If that holds locks, the change is in force
// only just after it.

const (
	// commandLimit is the longest that a command waits for the other nodes.
	commandLimit = 10 * time.Second
	// syncLimit is the longest that it waits only to be sure that its layout is the newest.
	syncLimit = time.Second

	errNoQuorum = resp.Error("CLUSTERDOWN A majority of the cluster's voters did not answer; the change may still take effect")
	errLocked   = resp.Error("ERR This command cannot be part of a script, or of a transaction that uses keys")
)

// patience returns the context of a command that waits.
func (n *Node) patience(c *engine.Call) (context.Context, context.CancelFunc) {
	return n.within(time.Now().Add(commandLimit), c.Session().Done())
}

// within returns a context that ends at a deadline, with the node, or when a client is killed.
func (n *Node) within(deadline time.Time, killed <-chan struct{}) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithDeadline(n.ctx, deadline)
	go func() {
		select {
		case <-killed:
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}

// seen returns the newest view, which is also in force unless the call holds locks.
func (n *Node) seen(c *engine.Call) *view {
	if c.Unlocked() {
		return n.refresh()
	}
	return n.look()
}

// fresh is seen for a command that should not fail for want of what another node has just committed.
func (n *Node) fresh(c *engine.Call) *view {
	ctx, cancel := context.WithTimeout(n.ctx, syncLimit)
	defer cancel()
	_ = n.Sync(ctx) // Without a quorum, the command fails later or makes do.
	return n.seen(c)
}

// knowing is seen if that has a node, and otherwise fresh. The node is nil if it is unknown.
func (n *Node) knowing(c *engine.Call, id []byte) (*view, *layout.Node) {
	v := n.seen(c)
	if v.Node(layout.NodeID(id)) == nil {
		v = n.fresh(c)
	}
	return v, v.Node(layout.NodeID(id))
}

// steer runs what a command asks of the cluster, and replies OK unless that fails.
func (n *Node) steer(c *engine.Call, work func(ctx context.Context) error) error {
	ctx, done := n.patience(c)
	defer done()
	err := work(ctx)
	if n.seen(c); errors.Is(err, control.ErrNoQuorum) || errors.Is(err, context.DeadlineExceeded) {
		return errNoQuorum
	}
	c.Reply.OK()
	return err
}

func (n *Node) change(c *engine.Call, change layout.Change) error {
	return n.steer(c, func(ctx context.Context) error { return n.Propose(ctx, change) })
}

// hasKeys reports whether the node holds any key that is not a mere copy. The caller holds no locks.
func (n *Node) hasKeys(v *view) (has bool) {
	n.engine.Exclusively(func(c *engine.Call) {
		keys := c.Size(0).Keys
		for slot := range v.shard().Surplus.All() {
			keys -= c.SlotKeys(slot)
		}
		has = keys > 0
	})
	return has
}
