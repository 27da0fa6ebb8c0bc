// Package replication makes a server a primary or a replica, in Redis's protocol. It owns the role,
// the links in both directions and the commands that concern them. The server calls it, and so may
// a control plane that chooses primaries, through the exported methods of [Node].
//
// The journal is the replication stream, and a position is an offset. A primary has a goroutine for
// each replica, which reads the one journal at the replica's pace. A replica has one that applies
// what arrives and journals it unchanged, so it can feed replicas of its own, or take over.
//
// The locks, in the order in which they are taken: changing, opening, the engine's shards, the
// node's mu, the fleet's.
package replication

import (
	"context"
	"log/slog"
	"net"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/journal"
	"github.com/sorrel-db/sorrel/internal/pace"
	"github.com/sorrel-db/sorrel/internal/persistence"
	"github.com/sorrel-db/sorrel/internal/resp"
)

const (
	errStale       = resp.Error("MASTERDOWN Link with MASTER is down and replica-serve-stale-data is set to 'no'.")
	errFewReplicas = resp.Error("NOREPLICAS Not enough good replicas to write.")
)

// Node is one server's part in replication. It is safe for concurrent use. Unless noted, callers
// hold none of the engine's locks.
type Node struct {
	engine *engine.Engine
	stream *persistence.Stream
	log    *slog.Logger
	port   func() int
	loaded <-chan struct{}
	ctx    context.Context
	cancel context.CancelFunc
	work   sync.WaitGroup

	fleet   fleet
	control atomic.Pointer[Control]
	traffic traffic
	flushes pace.Bell // asks for the journal to be flushed

	changing sync.Mutex // held while the role changes
	opening  sync.Mutex // held while the stream is opened or closed

	mu       sync.Mutex // guards the rest
	cfg      *config.Config
	upstream *upstream // nil on a primary
	standby  bool      // a control plane keeps it from taking writes; see steer.go
	// strayedFrom is where a replica was when its data stopped being what the stream leads to.
	strayedFrom *journal.Era
	failover    *failover
	shutdowns   map[*context.CancelCauseFunc]struct{}
	askedAt     int64 // the position of the last request for acknowledgements
}

// New returns the node of an engine that has not been started. port gives the one on which the
// server listens.
func New(e *engine.Engine, stream *persistence.Stream, port func() int) *Node {
	n := &Node{engine: e, stream: stream, log: e.Log(), port: port, cfg: e.Settings().Current(), shutdowns: map[*context.CancelCauseFunc]struct{}{}}
	n.ctx, n.cancel = context.WithCancel(context.Background())
	n.flushes = pace.NewBell()
	n.fleet.init(stream)
	n.SetControl(Control{NodeID: journal.NewHistoryID()})
	stream.Advanced = n.fleet.wake
	e.Settings().OnChange(func(_, next *config.Config) error {
		n.change(func() { n.cfg = next })
		return nil
	})
	return n
}

// Start takes the role that the settings give. The engine has been started, and the data has yet to
// be loaded; the channel is closed when it has been.
func (n *Node) Start(loaded <-chan struct{}) {
	n.loaded = loaded
	n.settle(nil)
	n.work.Go(n.tend)
}

// Close ends the link to the primary. The replicas' sessions have been killed.
func (n *Node) Close() {
	n.cancel()
	n.changing.Lock()
	n.changing.Unlock() //nolint:staticcheck // no change of role begins after this
	n.work.Wait()
}

func (n *Node) config() *config.Config {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.cfg
}

func (n *Node) following() *upstream {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.upstream
}

// change changes the state under the lock, and puts into effect the refusals that follow from it.
func (n *Node) change(f func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	f()
	var stale, few error
	u, cfg := n.upstream, &n.cfg.Replication
	if u != nil && u.state != streaming && !cfg.ServeStale {
		stale = errStale
	}
	if u == nil && cfg.MinReplicas > 0 && cfg.MaxLag > 0 && n.fleet.good(cfg.MaxLag) < cfg.MinReplicas {
		few = errFewReplicas
	}
	n.engine.Refuse(engine.StaleData, stale)
	n.engine.Refuse(engine.FewReplicas, few)
	// During a failover writes wait instead, until it is known who takes them.
	n.engine.SetWritable(!n.standby && (u == nil || !cfg.ReadOnly || n.failover != nil))
}

// Promote makes the server a primary, unless it is one. It first applies all that has arrived.
func (n *Node) Promote() {
	_ = n.wish("") // cannot fail
	n.settle(nil)
}

// wish records the primary in the settings, where settle and CONFIG REWRITE find it. The caller may
// hold shards.
func (n *Node) wish(primary string) error { return n.engine.Settings().Record("replicaof", primary) }

// settle brings the role in line with the settings. takeOver is for a failover; see upstream.
func (n *Node) settle(takeOver chan<- error) {
	n.changing.Lock()
	defer n.changing.Unlock()
	wanted, old := n.config().Replication.Primary, n.following()
	if n.ctx.Err() != nil || old == nil && wanted == nil || old != nil && slices.Equal(old.primary, wanted) {
		return
	}
	if old != nil {
		old.stop()
	}
	if wanted == nil {
		n.promote()
		return
	}
	u := n.newUpstream(wanted, takeOver)
	n.change(func() { n.upstream = u })
	if old == nil {
		n.engine.Demote()
	}
	n.log.Info("This server is a replica", "primary", net.JoinHostPort(wanted[0], wanted[1]))
	n.work.Go(u.run)
}

func (n *Node) promote() {
	select {
	case <-n.loaded:
	case <-n.ctx.Done():
		return
	}
	_ = n.stream.Branch(journal.NewHistoryID()) // writes are refused until the ID is on disk
	n.fleet.dismiss()                           // they come back, and learn it
	state := n.stream.State()
	n.engine.Promote(state.End, func(strayed bool) {
		n.change(func() { strayed, n.strayedFrom, n.askedAt = strayed || n.strayedFrom != nil, nil, 0 })
		if strayed {
			n.stream.Rebase()
		}
	})
	n.change(func() { n.upstream = nil })
	n.log.Info("This server is a primary", "id", n.stream.State().ID, "offset", state.End)
}

// open makes sure that the stream has a backlog, and calls then before anyone can drop it.
func (n *Node) open(then func()) {
	n.opening.Lock()
	defer n.opening.Unlock()
	n.stream.Open()
	n.engine.SetRelaying(true)
	then()
}

// inject adds a command that changes nothing to a primary's stream. A paused one stands still.
func (n *Node) inject(command string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.upstream == nil && n.failover == nil && !n.standby {
		n.stream.Inject([]byte(command))
	}
}
