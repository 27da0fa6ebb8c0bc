package cluster

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/cluster/migration"
	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/pace"
	"github.com/sorrel-db/sorrel/internal/slots"
)

const (
	// reviewInterval is how often a node looks at what depends on the passing of time.
	reviewInterval = 200 * time.Millisecond
	// joinGrace is for how long a lone node that has joined or founded a cluster trusts the layout
	// with which it did so, before Raft has confirmed it.
	joinGrace = 5 * time.Second
)

// Node is a server's part in a cluster. Its methods may be called concurrently.
type Node struct {
	*Member

	mover     *migration.Mover
	forwarder *forwarder
	gatherer  gatherer
	offsets   offsets
	meetings  meetings
	reviews   pace.Bell
	// routed is the view by which the engine routes.
	routed atomic.Pointer[routedView]
	// refreshing is held to put a view in force, and guards the rest.
	refreshing sync.Mutex
	expected   []slots.Slot // replaced, never changed
	loneAt     time.Time
}

type routedView struct {
	*view
	replaced chan struct{}
}

// NewNode returns a node that is yet to be opened. Its commands may be registered already.
func NewNode() *Node { return &Node{reviews: pace.NewBell()} }

// Open reads or creates the node's file. The engine has been started, and has no clients yet.
func (n *Node) Open(e *engine.Engine, opts MemberOptions) (err error) {
	opts.OnGate = func() { n.refresh() }
	if n.Member, err = OpenMember(e, opts); err != nil {
		return err
	}
	n.mover = migration.New(migration.Options{Node: (*movingNode)(n), Engine: e, Bus: n.Bus(), Prepare: func(ctx context.Context, source layout.NodeID) error {
		_, err := n.gatherer.catchUp(ctx, source)
		return err
	}})
	n.forwarder = newForwarder(e, n.Bus(), n.view)
	n.offsets.open(n.Member, func() int64 { return opts.Stream.State().End })
	n.serveHandoffs()
	n.gatherer.open(n)
	e.SetForwarder(n.forwarder)
	e.Settings().OnChange(func(_, _ *config.Config) error {
		time.AfterFunc(time.Millisecond, n.review) // The new settings are not published yet.
		return nil
	})
	n.Roles.Start()
	n.refresh()
	n.Go(n.follow)
	n.Go(n.forwarder.run)
	n.Go(func(ctx context.Context) {
		select {
		case <-opts.Loaded:
			n.adoptKeys(ctx)
			n.mover.Run(ctx)
		case <-ctx.Done():
		}
	})
	return nil
}

func (n *Node) view() *view { return n.routed.Load().view }

func (n *Node) review() { n.reviews.Ring() }

// follow keeps the routes true to the control plane. It runs apart from Raft, which a long script
// must not hold up.
func (n *Node) follow(ctx context.Context) {
	ticker := pace.NewTicker(reviewInterval)
	defer ticker.Stop()
	for {
		_, changed := n.Watch()
		n.refresh()
		select {
		case <-changed:
		case <-n.reviews:
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

// look returns the newest view, which may not be in force yet.
func (n *Node) look() *view {
	// These are read first, so that the layout is no older than what they vouch for.
	v := &view{current: n.Current(), inQuorum: n.InQuorum(), forgotten: n.Forgotten(), settings: &n.engine.Settings().Current().Cluster}
	v.self, v.Layout = n.Snapshot()
	v.gate = n.Roles.Gate(v.Layout, v.self)
	for _, node := range v.Nodes {
		if n.Suspected(node.ID) {
			v.suspects = append(v.suspects, node.ID)
		}
	}
	return v
}

// refresh puts the newest view in force. The caller holds none of the engine's locks.
func (n *Node) refresh() *view {
	n.refreshing.Lock()
	defer n.refreshing.Unlock()
	v, old := n.look(), n.routed.Load()
	if v.expected = n.expected; v.Cluster == "" {
		n.loneAt = time.Now()
	} else if time.Since(n.loneAt) < joinGrace && !v.forgotten {
		v.current, v.inQuorum = true, true
	}
	if old != nil && old.same(v) {
		return old.view
	}
	n.engine.SetRoutes(v.routes())
	n.routed.Store(&routedView{v, make(chan struct{})})
	if old != nil {
		if close(old.replaced); old.down() != v.down() {
			n.engine.Log().Info("The cluster's state has changed", "serving", !v.down())
		}
	}
	return v
}

func (v *view) same(other *view) bool {
	return v.Layout == other.Layout && v.self == other.self && v.settings == other.settings && v.gate == other.gate &&
		v.current == other.current && v.forgotten == other.forgotten && v.inQuorum == other.inQuorum && slices.Equal(v.suspects, other.suspects) &&
		slices.Equal(v.expected, other.expected)
}

// commit makes a change and puts it in force. The caller holds none of the engine's locks.
func (n *Node) commit(ctx context.Context, change layout.Change) error {
	err := n.Propose(ctx, change)
	n.refresh()
	return err
}

// adoptKeys accounts for the loaded keys that lie outside the node's slots. A lone node takes the
// slots of all its keys, which is how a server that stood alone becomes a cluster.
func (n *Node) adoptKeys(ctx context.Context) {
	v := n.view()
	var strayed []slots.Slot
	n.engine.Exclusively(func(c *engine.Call) {
		for slot := range slots.Slot(slots.Count) {
			_, importing := v.shard().ImportingFrom(slot)
			if c.SlotKeys(slot) > 0 && !importing && !v.shard().Slots.Contains(slot) && !v.shard().Surplus.Contains(slot) {
				strayed = append(strayed, slot)
			}
		}
	})
	switch log := n.engine.Log(); {
	case len(strayed) == 0 || !v.leads():
	case len(v.Nodes) > 1:
		log.Warn("The data has keys in slots that this node does not own; they are kept and not served", "slots", len(strayed), "first", strayed[0])
	default:
		err := n.commit(ctx, layout.AddSlots{Shard: v.shard().ID, Slots: layout.SlotsOf(strayed...)})
		log.Warn("The data has keys in slots that have no owner, so this node takes those", "slots", len(strayed), "error", err)
	}
}

// Usage describes what the cluster costs this node.
func (n *Node) Usage() (usage engine.ClusterUsage) {
	if n.routed.Load() == nil {
		return usage
	}
	for _, link := range n.Bus().Links() {
		usage.Connections++
		usage.LinkBytes += int64(link.QueuedBytes)
	}
	stats := n.mover.Stats()
	usage.LinkBytes += int64(n.forwarder.queuedBytes())
	usage.ExportBytes, usage.ImportBytes, usage.ImportPeakBytes = stats.OutputBytes, stats.InputBytes, stats.InputPeakBytes
	return usage
}

// movingNode is a node as migration sees it.
type movingNode Node

func (n *movingNode) ID() layout.NodeID { return n.routed.Load().self }

func (n *movingNode) Routed() (*layout.Layout, bool, <-chan struct{}) {
	r := n.routed.Load()
	return r.Layout, r.current && !r.gated(), r.replaced
}

func (n *movingNode) Commit(ctx context.Context, change layout.Change) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, commandLimit)
	defer cancel()
	return (*Node)(n).commit(ctx, change)
}
