// Package migration moves whole slots from one shard to another while they are served, and deletes
// the stale copies that this leaves behind. A node of a cluster calls it.
//
// The target begins a move in the layout and asks the source for the slots. The source sends them a
// batch at a time, from snapshots, along with the changes to those that it has sent. Once the target
// has nearly caught up, the source freezes the slots by a commit and sends the last changes. The
// target waits until all is safe with it, and commits the change of owner.
//
// Only the layout decides the outcome. Whoever meets a fault, or finds a move that nobody carries on,
// proposes to abort it; of an abort and a commit, the first counts. A promotion in either shard aborts
// it too. So after a crash at any step there is one owner, and it has all the data.
package migration

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/sorrel-db/sorrel/internal/cluster/bus"
	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/pace"
)

const (
	service = "slots/1"
	// retryPause is the wait before something is tried again that a passing state has prevented.
	retryPause = 100 * time.Millisecond
)

// Node is what migration needs of its node. Its layouts are those by which the engine routes.
type Node interface {
	ID() layout.NodeID
	// Routed returns the layout, whether it is known to be no older than the node's last run, and a
	// channel that is closed when either changes.
	Routed() (l *layout.Layout, current bool, changed <-chan struct{})
	// Commit returns nil once a change is in the layout. Unless its error is a *layout.Refusal, the
	// change may still take effect.
	Commit(ctx context.Context, change layout.Change) error
}

// Options are a Mover's surroundings.
type Options struct {
	Node   Node
	Engine *engine.Engine
	Bus    *bus.Bus
	// Prepare gives the target what it needs of the source besides keys.
	Prepare func(ctx context.Context, source layout.NodeID) error
}

// Mover is one node's part in all migrations. Its methods may be called concurrently.
type Mover struct {
	Options
	log     *slog.Logger
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	wake    pace.Bell // has the moves looked over

	mu      sync.Mutex // guards the rest, and the tasks' status
	tasks   []*task    // oldest first
	carried map[string]context.CancelCauseFunc
	stats   Stats
}

// Stats describes the work since the node's start.
type Stats struct {
	ActiveTasks                                  int64
	TrimsStarted, TrimsCompleted, TrimsCancelled int64
	// TrimKeys is how many keys the running trim, if any, has found, and Trimmed how many are gone.
	TrimKeys, Trimmed int64
	// The bytes are those of commands that wait to be sent, and to be run.
	OutputBytes, InputBytes, InputPeakBytes int64
}

// New returns a Mover that moves nothing before Run.
func New(options Options) *Mover {
	m := &Mover{Options: options, log: options.Engine.Log(), wake: pace.NewBell(), carried: map[string]context.CancelCauseFunc{}}
	m.ctx, m.cancel = context.WithCancel(context.Background())
	return m
}

// Run does the work until a context ends. The data has been loaded. The other side of a move that
// is under way at the end aborts it.
func (m *Mover) Run(ctx context.Context) {
	m.Bus.HandleStreams(service, m.serve)
	m.running.Go(m.watchMoves)
	m.running.Go(m.trimSurplus)
	<-ctx.Done()
	m.update(m.cancel)
	m.running.Wait()
}

// Stats returns the counters.
func (m *Mover) Stats() Stats {
	m.mu.Lock()
	defer m.mu.Unlock()
	stats := m.stats
	for _, t := range m.tasks {
		if t.active {
			stats.ActiveTasks++
			stats.InputBytes += t.inputBytes
		}
		if t.feed != nil {
			stats.OutputBytes += int64(t.feed.Pending())
		}
	}
	return stats
}

// update changes what the mutex guards.
func (m *Mover) update(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
}

func (m *Mover) settings() *config.Cluster { return &m.Engine.Settings().Current().Cluster }

// leads returns the shard of which this node is the primary, or nil.
func (m *Mover) leads(l *layout.Layout) *layout.Shard {
	if shard := l.ShardOf(m.Node.ID()); shard != nil && shard.Primary == m.Node.ID() {
		return shard
	}
	return nil
}

// await returns the first current layout that meets a condition.
func (m *Mover) await(ctx context.Context, met func(*layout.Layout) bool) (*layout.Layout, error) {
	for {
		l, current, changed := m.Node.Routed()
		if current && met(l) {
			return l, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// carry marks a move as looked after until drop is called. The context ends if the move does.
func (m *Mover) carry(parent context.Context, id string) (ctx context.Context, drop func(), err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.carried[id] != nil {
		return nil, nil, errors.New("the migration is being served already")
	}
	ctx, cancel := context.WithCancelCause(parent)
	m.carried[id] = cancel
	return ctx, func() {
		cancel(nil)
		m.update(func() { delete(m.carried, id) })
		m.wake.Ring()
	}, nil
}

// abort ends a move one way or the other, however long that takes, and returns a layout that shows
// which. It fails only at the end of Run.
func (m *Mover) abort(id string) (*layout.Layout, error) {
	for {
		err := m.Node.Commit(m.ctx, layout.AbortMove{ID: id})
		if err == nil || errors.Is(err, layout.ErrUnknown) {
			return m.await(m.ctx, func(l *layout.Layout) bool { return l.Move(id) == nil })
		}
		if err := pace.Sleep(m.ctx, retryPause); err != nil {
			return nil, err
		}
	}
}

// step notes a move's progress in the log.
func (m *Mover) step(t *task, step string) {
	m.log.Debug("Slot migration", "task", t.ID, "step", step)
}
