// Package persistence keeps a running server's data on disk: it loads it, feeds the journal,
// takes snapshots, compacts, and has the commands for all that. The server calls it.
//
// One goroutine does the file work, a job at a time. Commands and settings only ask for jobs,
// so they never wait for the disk while they hold a lock.
package persistence

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/journal"
	"github.com/sorrel-db/sorrel/internal/pace"
	"github.com/sorrel-db/sorrel/internal/persistence/datadir"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/vfs"
)

const errSaveFailed = resp.Error("MISCONF Redis is configured to save RDB snapshots, but it's currently unable to persist to disk. " +
	"Commands that may modify the data set are disabled, because this instance is configured to report errors during writes " +
	"if RDB snapshotting fails (stop-writes-on-bgsave-error option). Please check the Redis logs for details about the RDB error.")

// Sizes are journal.Options' SegmentBytes and MarginBytes.
type Sizes struct{ SegmentBytes, MarginBytes int64 }

// Options are a keeper's surroundings.
type Options struct {
	// FS is the file system; nil is the real one.
	FS        vfs.FS
	Sizes     Sizes
	Libraries datadir.Libraries
	// Stop has the server stop: with nil for a shutdown, otherwise because its data is not
	// fit to be served. It does not wait.
	Stop func(cause error)
}

// Keeper keeps one engine's data on disk. It is safe for concurrent use.
type Keeper struct {
	engine *engine.Engine
	opts   Options
	log    *slog.Logger
	ctx    context.Context
	cancel context.CancelFunc
	nudge  pace.Bell
	loaded chan struct{}
	worker sync.WaitGroup

	// The goroutine owns these.
	dir *datadir.Dir
	own map[journal.ID]bool // the journals that hold nothing newer than the memory does

	// tail is the journal that is being written, or nil.
	tail   atomic.Pointer[tail]
	stream Stream

	// mu guards the rest. It is taken under shards and by the journal's flusher, so its holder
	// waits for neither.
	mu           sync.Mutex
	cfg          *config.Config
	loading      *progress // nil unless data is being loaded
	unstored     error     // why the lineage is not on disk
	nextExport   *Export
	lastLoad     datadir.Loaded
	running      *job
	queue        []*job
	tallies      [kinds]tally
	savedAt      time.Time
	savedChanges int64
	manifest     datadir.Manifest
}

// New returns the keeper of an engine that has not been started. It touches no file.
func New(e *engine.Engine, opts Options) *Keeper {
	if opts.FS == nil {
		opts.FS = vfs.OS{}
	}
	k := &Keeper{
		engine: e, opts: opts, log: e.Log(), nudge: pace.NewBell(), loaded: make(chan struct{}),
		own: map[journal.ID]bool{}, cfg: e.Settings().Current(), savedAt: e.Clock(),
	}
	k.ctx, k.cancel = context.WithCancel(context.Background())
	k.stream.keeper, k.stream.lineage.ID = k, journal.NewHistoryID()
	e.Settings().OnChange(k.apply)
	e.OnFlushAll(k.flushedAll)
	return k
}

// Loaded returns a channel that is closed once the data is being served.
func (k *Keeper) Loaded() <-chan struct{} { return k.loaded }

// Interrupt abandons all jobs for good, ahead of Close.
func (k *Keeper) Interrupt() { k.cancel() }

// Close abandons any job, syncs the journal and releases the files. There are no clients any more.
func (k *Keeper) Close() (err error) {
	k.cancel()
	k.worker.Wait()
	state := k.stream.State()
	if t := k.detach(); t != nil {
		if err = t.close(); err == nil && t.sound() && state.Shared {
			err = t.dir.NoteLineage(t.id, state.Lineage, true)
		}
	}
	if k.dir != nil {
		k.dir.Close()
	}
	return err
}

func (k *Keeper) config() *config.Config {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.cfg
}

func (k *Keeper) layout(cfg *config.Config) datadir.Layout { return datadir.LayoutOf(k.opts.FS, cfg) }

// apply follows CONFIG SET, whose caller may hold shards.
func (k *Keeper) apply(old, next *config.Config) error {
	if old.AppendOnly && next.AppendOnly && k.layout(old) != k.layout(next) {
		return config.Blame(errors.New("the journal cannot move while it is written: set appendonly to no first"), "dir", "dbfilename")
	}
	k.change(func() {
		if k.cfg = next; old.AppendOnly != next.AppendOnly {
			k.tallies[compacting].failures = 0
			k.abandon(func(j *job) bool { return j.kind == compacting && !next.AppendOnly })
		}
	})
	k.stream.mu.Lock()
	k.stream.limitBacklog(next)
	k.stream.mu.Unlock()
	k.wake()
	return nil
}

// change changes the state under the lock, and puts into effect what follows from it.
func (k *Keeper) change(f func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	f()
	var loading error
	if k.loading != nil {
		loading = engine.ErrLoading
	}
	k.engine.Refuse(engine.DiskFault, k.refusal())
	k.engine.Refuse(engine.LoadingData, loading)
	if t := k.tail.Load(); t != nil {
		t.SetPolicy(k.policy())
	}
}

func (k *Keeper) refusal() error {
	switch trouble := cmp.Or(k.tail.Load().trouble(), k.unstored); {
	case k.loading != nil:
		return nil
	case trouble != nil:
		return resp.Error("MISCONF Errors writing to the AOF file: " + rootCause(trouble).Error())
	case k.refusesForSave():
		return errSaveFailed
	}
	return nil
}

func (k *Keeper) refusesForSave() bool {
	return k.tallies[saving].failures > 0 && k.cfg.StopWritesOnSaveError && len(k.cfg.Save) > 0
}

// rootCause leaves out the paths, which are no business of a client's.
func rootCause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

func (k *Keeper) policy() journal.SyncPolicy {
	switch {
	case k.cfg.AppendFsync == "no" || k.cfg.NoSyncWhileSaving && k.running != nil:
		return journal.SyncNever
	case k.cfg.AppendFsync == "always":
		return journal.SyncAlways
	}
	return journal.SyncEverySecond
}
