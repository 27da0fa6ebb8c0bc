// Package control keeps a layout the same on all nodes of a cluster or a failover group.
//
// A lone node keeps its layout in a file and runs no protocol. The first Meet founds a cluster,
// and from then on Raft replicates every change: up to five nodes vote, chosen by the leader,
// and the rest listen. memberlist's gossip tells who is alive and at which address. Both run
// over the bus, which this package creates. It knows nothing of keys or clients; package cluster
// and its other parts call it.
//
// The order of locks is forming, publishing, saving, mu.
package control

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/sorrel-db/sorrel/internal/cluster/bus"
	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/pace"
)

var (
	// ErrForgotten is the error of a node that its cluster has removed.
	ErrForgotten = errors.New("this node has been removed from the cluster; use CLUSTER RESET or CLUSTER MEET")
	// ErrNoQuorum is the error of a proposal that got no answer in time. It may still take effect.
	ErrNoQuorum = errors.New("a majority of the cluster's voters did not answer in time")
	// ErrOtherCluster is Meet's error for two nodes that are in different clusters.
	ErrOtherCluster = errors.New("the node is in another cluster, and two clusters never merge")
	// ErrClosed is the error of whatever is tried after Close.
	ErrClosed = errors.New("the node is shutting down")
)

const defaultNodeTimeout = 15 * time.Second

// Options configures a node.
type Options struct {
	// File is the path of the node's state. Raft's log is in a directory beside it.
	File string
	// Group is the name of a failover group, and empty for a cluster.
	Group string
	// Profile is what the node announces. Without an IP, it learns one from its first connection
	// with another member. Without a BusPort, it is that of the first listener.
	Profile layout.Profile
	// Listeners, Dial and Security are the bus's. The listeners are closed by Close, or if Open fails.
	Listeners []net.Listener
	Dial      bus.Dialer
	Security  bus.Security
	// NodeTimeout is the silence after which a node is marked as failed; 0 is 15 seconds.
	NodeTimeout time.Duration
	Log         *slog.Logger
	// wrapLog, if not nil, stands between Raft and its log's file.
	wrapLog func(raft.LogStore) raft.LogStore
}

// Control is one node's part in the control plane. Its methods may be called concurrently.
type Control struct {
	options     Options
	log         *slog.Logger
	bus         *bus.Bus
	fileLock    io.Closer
	nodeTimeout atomic.Int64
	addresses   addressBook

	// forming is held by whoever changes a lone node, or which cluster the node is in.
	forming    chan struct{}
	publishing sync.Mutex
	saving     sync.Mutex
	// changed fires when the state or anything else that Watch covers has changed.
	changed pace.Signal
	state   atomic.Pointer[state]
	// session is nil while the node is alone.
	session atomic.Pointer[session]
	closed  atomic.Bool

	mu        sync.Mutex
	profile   layout.Profile
	learnedIP string
}

// Open reads or creates the node's state. The node talks to no other until Start, so that the
// caller can register its services first.
func Open(options Options) (*Control, error) {
	c := &Control{options: options, log: cmp.Or(options.Log, slog.New(slog.DiscardHandler)), forming: make(chan struct{}, 1)}
	c.profile = c.completed(options.Profile)
	c.SetNodeTimeout(options.NodeTimeout)
	c.bus = bus.New(bus.Options{
		Listeners: options.Listeners, Dial: options.Dial, Security: options.Security, Log: c.log, Locate: c.locate, Met: c.met,
	})
	if err := c.load(); err != nil {
		c.Close()
		return nil, err
	}
	c.introduce()
	c.bus.HandleStrangers(meetService, bus.JSON(c.serveMeet))
	c.bus.HandleCalls(compareService, bus.JSON(c.serveCompare))
	c.bus.HandleCalls(proposeService, c.serveProposal)
	return c, nil
}

// Start serves the bus and takes up the node's part in its cluster, without waiting for others.
func (c *Control) Start() error {
	if err := c.lock(context.Background()); err != nil {
		return err
	}
	defer c.unlock()
	c.bus.Serve()
	if st := c.state.Load(); st.Layout.Cluster != "" && !st.Forgotten {
		return c.resume(*st)
	}
	return nil
}

// Close stops the node, which stays a member. If it leads Raft, it hands that over first.
func (c *Control) Close() {
	if c.closed.Swap(true) {
		return
	}
	if s := c.session.Load(); s != nil {
		s.stepDown()
	}
	c.bus.Close()
	c.forming <- struct{}{}
	defer c.unlock()
	c.endSession()
	if c.fileLock != nil {
		_ = c.fileLock.Close()
	}
	c.changed.Fire()
}

// Bus returns the node's bus, for other packages' services.
func (c *Control) Bus() *bus.Bus { return c.bus }

// Self returns the node's ID, which only a hard Reset changes.
func (c *Control) Self() layout.NodeID { return c.state.Load().Self }

// View returns the newest layout that the node knows. The node itself is always in it.
func (c *Control) View() *layout.Layout { return c.state.Load().Layout }

// Snapshot returns Self and View as of one moment.
func (c *Control) Snapshot() (layout.NodeID, *layout.Layout) {
	st := c.state.Load()
	return st.Self, st.Layout
}

// Watch returns View, and a channel that is closed when that, or the result of Current, InQuorum,
// Forgotten or Alive, may have changed.
func (c *Control) Watch() (*layout.Layout, <-chan struct{}) {
	changed := c.changed.Next()
	return c.View(), changed
}

// Current reports whether the node has learned its cluster's layout since it started or joined.
// Until then View is what it knew before, and it must not serve on the strength of that.
func (c *Control) Current() bool {
	st, s := c.state.Load(), c.session.Load()
	return st.Layout.Cluster == "" || !st.Forgotten && s != nil && s.current.Load() && !s.machine.broken.Load()
}

// InQuorum reports whether the node is alone, or is Current and has been in touch with a majority
// of the voters within the node timeout.
func (c *Control) InQuorum() bool {
	s := c.session.Load()
	return c.Current() && (s == nil || s.inQuorum.Load())
}

// Forgotten reports whether the cluster has removed the node. View then stays as it last was.
func (c *Control) Forgotten() bool { return c.state.Load().Forgotten }

// Alive reports whether gossip holds a member to be running. It notices a death in about 2 seconds.
func (c *Control) Alive(id layout.NodeID) bool {
	s := c.session.Load()
	return id == c.Self() || s != nil && s.gossip.silence(id) == 0
}

// Suspected reports whether a member has not been Alive for about the node timeout.
func (c *Control) Suspected(id layout.NodeID) bool {
	s := c.session.Load()
	return id != c.Self() && s != nil && s.gossip.silence(id) >= max(c.NodeTimeout(), gossipDelay)
}

// Leader returns Raft's leader, or "" if the node knows none.
func (c *Control) Leader() layout.NodeID {
	if s := c.session.Load(); s != nil {
		return s.leader()
	}
	return ""
}

// Voters returns the members that vote, as far as the node knows.
func (c *Control) Voters() []layout.NodeID {
	if s := c.session.Load(); s != nil {
		return s.voters()
	}
	return nil
}

// NodeTimeout returns the silence after which a node is marked as failed.
func (c *Control) NodeTimeout() time.Duration { return time.Duration(c.nodeTimeout.Load()) }

// SetNodeTimeout changes Options.NodeTimeout.
func (c *Control) SetNodeTimeout(d time.Duration) {
	c.nodeTimeout.Store(int64(cmp.Or(d, defaultNodeTimeout)))
}

// publish makes a state the node's own. A caller that has read the present one holds publishing.
func (c *Control) publish(next state) {
	c.addresses.follow(c.View(), next.Layout)
	c.state.Store(&next)
	c.changed.Fire()
}

// advance takes a layout that is committed in the node's generation, unless it knows a later one.
func (c *Control) advance(l *layout.Layout) {
	c.publishing.Lock()
	defer c.publishing.Unlock()
	next := *c.state.Load()
	if old := next.Layout; l.Cluster != old.Cluster || l.Generation != old.Generation || l.Version <= old.Version || next.Forgotten {
		return
	}
	if next.Forgotten = l.Node(next.Self) == nil; next.Forgotten {
		c.log.Warn("The cluster has removed this node")
	} else {
		next.Layout = l
	}
	c.publish(next)
}

// replace saves a state and then publishes it. The caller holds forming, and no session runs.
func (c *Control) replace(next state) error {
	c.publishing.Lock()
	defer c.publishing.Unlock()
	if err := c.save(&next); err != nil {
		return err
	}
	c.publish(next)
	c.introduce()
	return nil
}

func (c *Control) lock(ctx context.Context) error {
	select {
	case c.forming <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	if c.closed.Load() {
		c.unlock()
		return ErrClosed
	}
	return nil
}

func (c *Control) unlock() { <-c.forming }
