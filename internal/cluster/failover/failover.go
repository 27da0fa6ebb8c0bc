// Package failover makes a node act on the layout: it follows its shard's primary or leads, keeps
// the in-sync set and the lease, and replaces a primary that is lost, so that no acknowledged write
// is. It serves clusters and failover groups alike, and knows nothing of slots. Package cluster
// calls it.
//
// The protocol is a pure state machine, explained in machine.go. One goroutine steps it and never
// waits for the engine, so a long script costs no lease. Another puts its stance in force.
package failover

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sorrel-db/sorrel/internal/cluster/bus"
	"github.com/sorrel-db/sorrel/internal/cluster/control"
	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/pace"
	"github.com/sorrel-db/sorrel/internal/persistence"
	"github.com/sorrel-db/sorrel/internal/replication"
)

const (
	reportService, handoverService = "failover-report/1", "failover-handover/1"

	stepInterval, hurriedInterval, loneInterval = 100 * time.Millisecond, 2 * time.Millisecond, time.Second
	// surveyLimit is how long a node that may be dead is waited for.
	surveyLimit   = 400 * time.Millisecond
	proposalLimit = 3 * time.Second
)

// Surroundings are the parts of a server on which failover works.
type Surroundings struct {
	Replication *replication.Node
	Stream      *persistence.Stream
	// Loaded is closed once the data has been loaded.
	Loaded <-chan struct{}
	// Elapsed, if not nil, is the monotonic clock by which leases run. It is read for every batch of replies.
	Elapsed func() time.Duration
	// DialPrimary, if not nil, opens a replica's links.
	DialPrimary func(ctx context.Context, address string) (net.Conn, error)
}

// Options configures a Failover.
type Options struct {
	Surroundings
	Engine  *engine.Engine
	Control *control.Control
	// File is where a node that stops in good order notes what it has.
	File string
	// OnGate, if not nil, is called whenever the result of Gate may have changed. It returns once the
	// new one is in force, and may wait for the engine's locks. Without it, failover has the engine
	// refuse commands on data while the node neither leads nor follows.
	OnGate func()
	// OnDemotion, if not nil, is called when the node stops leading or being named as the primary. It
	// serves no data from then until the call has returned.
	OnDemotion func()
}

// Failover is one node's part. Its methods may be called concurrently.
type Failover struct {
	Options
	log     *slog.Logger
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	// woken asks for a step, and ordered says that wanted has changed.
	woken, ordered pace.Bell
	gate           atomic.Pointer[gate]

	mu                   sync.Mutex // guards the rest
	machine              *machine
	wanted, actual       stance
	tenure               *tenure // of the wanted stance, if that leads
	empty, resigned      bool
	proposing, surveying bool
	stalled              string
	stepped              pace.Signal
}

// Open takes charge of a server that has yet to load its data and has no clients. Unless the node
// is alone, it serves nothing until it has learned its part.
func Open(options Options) (*Failover, error) {
	if options.Elapsed == nil {
		start := time.Now()
		options.Elapsed = func() time.Duration { return time.Since(start) }
	}
	had, err := takeMark(options.File)
	if err != nil {
		return nil, err
	}
	f := &Failover{
		Options: options, log: options.Engine.Log(), machine: newMachine(options.Elapsed(), had),
		woken: pace.NewBell(), ordered: pace.NewBell(),
	}
	f.ctx, f.cancel = context.WithCancel(context.Background())
	f.gate.Store(&gate{})
	f.Control.Bus().HandleCalls(reportService, bus.JSON(f.serveReport))
	f.Control.Bus().HandleCalls(handoverService, bus.JSON(f.serveHandover))
	return f, nil
}

// Start puts the first stance in force, before the data is loaded, and starts the work.
func (f *Failover) Start() {
	f.Engine.ExpectDeposition()
	f.step(nil)
	a := &actor{Failover: f}
	a.act()
	f.running.Go(a.run)
	f.running.Go(f.run)
}

// Close stops the work and notes what the node has. Replication has been closed.
func (f *Failover) Close() {
	f.mu.Lock()
	f.cancel()
	f.mu.Unlock()
	f.running.Wait()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.machine.reviewTrust(f.facts())
	if had := f.machine.had; had != nil && f.Control.View().Cluster != "" {
		if err := leaveMark(f.File, had); err != nil {
			f.log.Warn("Cannot note that this node has stopped in good order", "error", err)
		}
	}
}

func (f *Failover) run() {
	loaded := f.Loaded
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		_, changed := f.Control.Watch()
		timer.Reset(f.step(nil))
		select {
		case <-timer.C:
		case <-changed:
		case <-f.woken:
		case <-loaded:
			loaded = nil
		case <-f.ctx.Done():
			return
		}
	}
}

// facts is called with mu held. What vouches for something else is read before it.
func (f *Failover) facts() *facts {
	cfg := &f.Engine.Settings().Current().Cluster
	in := &facts{
		current: f.Control.Current(), stance: f.actual, empty: f.empty, proposing: f.proposing, surveying: f.surveying,
		rules: rules{nodeTimeout: f.Control.NodeTimeout(), async: !cfg.SyncReplication, migrate: cfg.ReplicaMigration, barrier: cfg.MigrationBarrier},
	}
	if factor := time.Duration(min(cfg.ValidityFactor, 1000)); factor > 0 {
		in.rules.maxAge = factor*in.rules.nodeTimeout + manualLimit
	}
	in.self, in.layout = f.Control.Snapshot()
	select {
	case <-f.Loaded:
		in.loaded = true
	default:
	}
	if f.tenure != nil {
		in.replicas = f.tenure.replicas()
	}
	state := f.Stream.State()
	status := f.Replication.Status()
	in.data, in.shipped, in.linked = extent{state.Lineage, state.End}, status.Safe, status.Linked && !status.Strayed
	in.now = f.Elapsed()
	return in
}

// step tells the machine of an event, if there is one, and carries out its orders. It returns when
// the next step is due.
func (f *Failover) step(event func(*machine, *facts)) time.Duration {
	f.mu.Lock()
	in := f.facts()
	if event != nil {
		event(f.machine, in)
	}
	o := f.machine.step(in)
	f.obey(in, &o)
	f.mu.Unlock()

	// What a link does not take is as good as lost, which the protocol allows for.
	if o.grant != nil {
		_ = f.Replication.SendToPrimary(o.grant.encode())
	}
	replicas := in.shard().Replicas
	for i := 0; o.ping != nil && i < len(replicas); i++ {
		_ = f.Replication.SendToReplica(string(replicas[i]), o.ping.encode())
	}
	switch {
	case o.hurry:
		return hurriedInterval
	case len(replicas) == 0 && o.stance.role == leading:
		return pace.UntilBeat(loneInterval)
	}
	return pace.UntilBeat(stepInterval)
}

// obey is called with mu held.
func (f *Failover) obey(in *facts, o *orders) {
	if t := f.tenure; t != nil && (o.stance.role != leading || o.stance.term != t.term) {
		if o.stance.term.Shard == t.term.Shard && o.stance.term.Epoch != t.term.Epoch {
			t.depose()
		}
		f.tenure = nil
	}
	if o.stance.role == leading {
		if f.tenure == nil {
			f.tenure = &tenure{term: o.stance.term, now: f.Elapsed, shipped: f.Stream.Safe, unawaited: f.Replication.HandedOver(), ledger: newLedger()}
			f.tenure.update(func() {})
		}
		f.tenure.obey(o)
	}
	if o.stance != f.wanted {
		f.wanted = o.stance
		f.ordered.Ring()
	}
	if resigned := f.machine.resigned != nil; resigned != f.resigned {
		if f.resigned = resigned; resigned {
			f.log.Error("The journal's disk takes no writes, so this primary makes way for a replica")
		}
	}
	if o.stalled != f.stalled {
		if f.stalled = o.stalled; o.stalled != "" {
			f.log.Warn("This node's shard has no primary that serves", "why", Advice(in.layout, o.stalled))
		}
	}
	f.stepped.Fire()
	if f.ctx.Err() != nil {
		return
	}
	if o.propose != nil {
		f.proposing = true
		f.running.Go(func() { f.propose(o.propose) })
	}
	if o.survey {
		f.surveying = true
		f.running.Go(func() { f.survey(o.stance.term, in) })
	}
}

func (f *Failover) propose(change layout.Change) {
	ctx, cancel := context.WithTimeout(f.ctx, proposalLimit)
	defer cancel()
	err := f.Control.Propose(ctx, change)
	if set, isSet := change.(layout.SetInSync); isSet && err == nil {
		f.log.Info("The in-sync replicas have changed", "replicas", set.InSync)
	} else if promote, isPromotion := change.(layout.Promote); isPromotion && err == nil && promote.Force {
		f.log.Warn("A replica that was not in sync has been promoted, so writes may be lost", "node", promote.Node)
	} else if err != nil && !errors.Is(err, layout.ErrStale) {
		pace.Pause(f.ctx, stepInterval, nil)
	}
	f.mu.Lock()
	f.proposing = false
	f.mu.Unlock()
	f.woken.Ring()
}

func (f *Failover) survey(in term, as *facts) {
	ctx, cancel := context.WithTimeout(f.ctx, surveyLimit)
	defer cancel()
	var calls sync.WaitGroup
	var mu sync.Mutex
	reports := map[layout.NodeID]report{}
	for _, id := range as.shard().Members() {
		if id == as.self {
			continue
		}
		calls.Go(func() {
			if r, err := bus.CallJSON[report](ctx, f.Control.Bus(), id, reportService, struct{}{}); err == nil {
				mu.Lock()
				defer mu.Unlock()
				reports[id] = r
			}
		})
	}
	calls.Wait()
	f.mu.Lock()
	f.surveying = false
	f.machine.surveyed(f.Elapsed(), in, reports)
	f.mu.Unlock()
	f.woken.Ring()
}

func (f *Failover) serveReport(context.Context, bus.Peer, struct{}) (report, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	in := f.facts()
	o := f.machine.step(in)
	o.ping = nil // The next one is soon enough.
	f.obey(in, &o)
	return f.machine.report(in), nil
}

// await returns true once a condition holds, which is tested after each step with mu held.
func (f *Failover) await(ctx context.Context, met func(*facts) bool) bool {
	for f.woken.Ring(); ; {
		f.mu.Lock()
		done := met(f.facts())
		stepped := f.stepped.Next()
		f.mu.Unlock()
		if done {
			return true
		}
		select {
		case <-stepped:
		case <-ctx.Done():
			return false
		case <-f.ctx.Done():
			return false
		}
	}
}

// CatchUp waits until the server has taken the role that its present layout gives it.
func (f *Failover) CatchUp(ctx context.Context) {
	f.await(ctx, func(in *facts) bool { return in.stance.term == in.ballot().term })
}
