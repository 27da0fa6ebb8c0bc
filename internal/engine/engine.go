// Package engine runs commands: it finds them in the table, locks their keys, calls
// their handlers and fans out what changed. The server feeds it bytes through a
// [Worker]; command families see it through a [Call].
//
// Whichever goroutine reads a request runs it, on shared memory. The locks, in
// the order in which they are taken:
//
//  1. The turn. Its holder alone may wait for a shard while holding another.
//  2. Shards. Anyone else takes all that a command needs at once, or lets go.
//  3. A blocked command's lock, or that of the pause.
//  4. Those of package pubsub, tracking's list of clients, and a follower's.
//  5. Leaves, under which nothing else is taken: a session's mailbox and status, the
//     session list, the statistics, the reclaimer's queue, the journal, the arena.
//
// No shard is held during I/O.
package engine

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/cpu"
	"github.com/sorrel-db/sorrel/internal/info"
	"github.com/sorrel-db/sorrel/internal/keyspace"
	"github.com/sorrel-db/sorrel/internal/latch"
	"github.com/sorrel-db/sorrel/internal/pace"
	"github.com/sorrel-db/sorrel/internal/pubsub"
	"github.com/sorrel-db/sorrel/internal/pubsub/tracking"
	"github.com/sorrel-db/sorrel/internal/record"
)

// Options are an engine's surroundings. Only Config is required.
type Options struct {
	Config *config.Store
	Clock  func() time.Time
	// Seed makes the source of randomness for each worker.
	Seed func() uint64
	Log  *slog.Logger
	// Journal, if not nil, receives every change; see [Engine.SetJournal].
	Journal Journal
	// DefaultMaxMemory is the limit for as long as the maxmemory setting is not given.
	DefaultMaxMemory int64
}

// Engine is the data of one server and the means to run commands on it.
type Engine struct {
	// An Engine is large enough to be page-aligned, so each shard is one cache line.
	shards [keyspace.Shards]shard

	opts        Options
	commands    table
	guard       guard
	types       keyspace.Types
	expireParts [record.MaxKinds]func(k *Key, limit int)
	ownClock    [record.MaxKinds]bool
	hooks       [record.MaxKinds]Hooks
	follower    Follower
	followed    atomic.Uint64 // a bit for each kind of record of which it hears
	moduleInfo  map[string]func(info.Writer)
	annexes     []Annex
	journal     atomic.Pointer[Journal] // changed under all shards, as are the next two
	snapshot    *Snapshot
	phases      slotBits               // of the records that no snapshot has yet to save
	routes      atomic.Pointer[Routes] // nil outside a cluster
	forwarder   Forwarder
	gatherer    Gatherer
	definitions Definitions
	refusal     atomic.Pointer[refusal]
	replicas    atomic.Pointer[Guarantee]
	feeds       atomic.Pointer[[]*SlotFeed] // nil if there is none; changed under all shards
	listener    EventListener
	flushedAll  func(*Call)
	hub         *pubsub.Hub
	stationery  pubsub.Stationery
	tracking    tracking.Table
	keyspace    *keyspace.Keyspace
	arena       *arena.Arena
	gate        *pace.Gate
	ticksPerMs  int64
	systemClock bool // opts.Clock is time.Now
	stats       []statsStripe
	workers     sync.Pool
	stop        chan struct{}
	background  sync.WaitGroup
	sweepPaused atomic.Bool
	copiers     atomic.Int32 // sessions in the mode Copying
	observation observation
	pause       pauseState
	role        roleState
	leases      [keyspace.Shards]map[keyName]*lease // each guarded by its shard
	// readings holds, under each shard, the keys that may be being read without it.
	readings [keyspace.Shards][]*reading
	// fenced holds, under each shard, the hashes of the keys that only the turn may change.
	fenced    [keyspace.Shards][]uint64
	memory    memoryState
	_         [cpu.CacheLine]byte
	turn      latch.Latch
	runner    runner
	_         [cpu.CacheLine]byte
	sessions  sessionList
	reclaimer reclaimer
	// mailDependsOn is the furthest journal position on which any mail has depended.
	mailDependsOn atomic.Int64
	// inspected is the furthest position whose changes an Inspector has shown to an index.
	inspected    atomic.Int64
	blockedCount atomic.Int64
	// leastPosition, which changes under all shards, is what a shard without writes depends on.
	leastPosition int64
	depositions   atomic.Int64
	flushes       atomic.Int64 // how often a database has been emptied

	snapshotQueue sync.Mutex      // held to begin a snapshot; taken before the turn
	slotSnapshot  <-chan struct{} // closed when the last snapshot of slots has ended
}

// New returns an engine with no data and no commands.
func New(opts Options) (*Engine, error) {
	systemClock := opts.Clock == nil
	if systemClock {
		opts.Clock = time.Now
	}
	if opts.Seed == nil {
		opts.Seed = rand.Uint64
	}
	if opts.Log == nil {
		opts.Log = slog.New(slog.DiscardHandler)
	}
	gate, err := pace.NewGate()
	if err != nil {
		return nil, fmt.Errorf("starting the engine: %w", err)
	}
	e := &Engine{
		opts: opts, systemClock: systemClock, gate: gate, arena: arena.New(), hub: pubsub.NewHub(), stop: make(chan struct{}),
		ticksPerMs: cpu.TicksPerMillisecond(), stats: make([]statsStripe, runtime.GOMAXPROCS(0)),
	}
	order := keyspace.ByChance
	if opts.Config.Current().Cluster.Enabled {
		order = keyspace.BySlot
		e.routes.Store(new(Routes))
	}
	e.keyspace = keyspace.New(opts.Config.Current().Databases, order, &e.types)
	e.SetJournal(opts.Journal)
	e.ObserveFrom(Forever, false)
	e.turn.Init()
	e.runner.resetAlarm()
	for i := range e.shards {
		e.shards[i].Init()
	}
	e.reclaimer.ready = pace.NewBell()
	e.memory.urgent = pace.NewBell()
	e.applyMemorySettings(opts.Config.Current())
	e.applyClusterSettings(opts.Config.Current())
	opts.Config.OnChange(func(_, next *config.Config) error {
		e.applyMemorySettings(next)
		e.applyClusterSettings(next)
		return nil
	})
	e.workers.New = func() any { return e.newWorker() }
	return e, nil
}

// Start registers the families and starts the background work. A subcommand may be
// declared by any family: rows with the same name and no handler are merged.
func (e *Engine) Start(families ...Family) {
	e.moduleInfo = map[string]func(info.Writer){}
	for _, f := range families {
		if f.Type != nil {
			e.types[f.Type.Kind], e.expireParts[f.Type.Kind] = f.Type, f.ExpireParts
			e.hooks[f.Type.Kind], e.ownClock[f.Type.Kind] = f.Hooks, f.OwnClock
		}
		if e.annexes = append(e.annexes, f.Annexes...); f.Follower != nil {
			e.follower = f.Follower
			e.follower.Attach(e)
		}
		if f.Info != nil {
			e.moduleInfo[f.Module.Name] = f.Info
		}
		for _, cmd := range f.Commands {
			e.commands.add(cmd, nil, &f)
		}
	}
	e.startGuard()
	e.background.Go(e.maintain)
	e.background.Go(e.reclaim)
	e.background.Go(e.watchScripts)
	if e.follower != nil {
		e.background.Go(func() { e.follower.Run(e.stop) })
	}
}

// Close stops the background work and frees all memory. Every session must have
// been closed.
func (e *Engine) Close() {
	close(e.stop)
	e.Unpause()
	e.gate.Close()
	e.background.Wait()
	e.arena.Close()
}

// Settings returns the server's settings.
func (e *Engine) Settings() *config.Store { return e.opts.Config }

// Clock returns the current time.
func (e *Engine) Clock() time.Time { return e.opts.Clock() }

// Log returns the server's log.
func (e *Engine) Log() *slog.Logger { return e.opts.Log }

// Gate returns the gate at which long work lets clients in.
func (e *Engine) Gate() *pace.Gate { return e.gate }

// NewMem returns an access to the arena for an index, whose blocks then count toward the memory
// limit. They are no part of snapshots or rollback, and last until they are freed or the engine closes.
func (e *Engine) NewMem() *arena.Mem { return e.arena.NewMem() }

// Memory returns where the memory for data is.
func (e *Engine) Memory() arena.Stats { return e.arena.Stats() }
