package persistence

import (
	"cmp"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/journal"
)

const (
	// slackBytes are kept in memory for a reader that is behind, if there is a file to fall back on.
	slackBytes     = 32 << 20
	pauseRecheck   = 5 * time.Millisecond
	minBacklogSize = 16 << 10
)

// sink is a journal with or without a file.
type sink interface {
	engine.Journal
	AppendRaw(steps []byte, db int) int64
	Position() int64
	Mark() journal.Cursor
	Feed(b *journal.Backlog)
}

type volatile struct{ *journal.Volatile }

// Append implements engine.Journal.
func (v volatile) Append(step engine.Step) int64 {
	return v.Volatile.Append(step.Commands, step.Count, step.FirstDB, step.LastDB)
}

// Stream is the journal as replication sees it: one sequence of bytes with a lineage, whichever
// files come and go under it. It is safe for concurrent use, by callers that hold no shard.
type Stream struct {
	keeper *Keeper
	// Advanced is called whenever Safe has grown, and must not wait. It is set before the start.
	Advanced func()

	// applying is held while a replica's data is ahead of its journal, and to mark a snapshot.
	applying sync.Mutex
	storing  sync.Mutex           // held while the lineage is written
	sink     atomic.Pointer[sink] // changed under all shards and mu; nil while nothing is journaled

	mu      sync.Mutex       // guards the rest; only the journal's own locks are taken under it
	at      journal.Cursor   // where the next sink begins, while there is none
	backlog *journal.Backlog // nil unless the stream is open
	lineage journal.Lineage
	shared  bool // another server may know the lineage, so it is kept on disk
	intact  bool
}

// Stream returns the journal's stream.
func (k *Keeper) Stream() *Stream { return &k.stream }

func (s *Stream) advanced() {
	if s.Advanced != nil {
		s.Advanced()
	}
}

// redirect has the engine write to a file's journal or, for nil, to memory if the stream is open.
// The caller holds all shards.
func (s *Stream) redirect(t *tail) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.disconnect()
	s.connect(t)
}

// restart has an open stream that has no file go on from a place in another history, and ends all
// reading. The caller holds all shards.
func (s *Stream) restart(id string, at journal.Cursor) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.at, s.lineage = at, journal.Lineage{ID: id}
	s.backlog.Void()
	s.connect(nil)
}

// disconnect notes where the sink ends, if there is one. connect follows under the same locks.
func (s *Stream) disconnect() {
	if old := s.sink.Load(); old != nil {
		s.at = (*old).Mark()
		(*old).Feed(nil)
	}
}

// connect puts in the sink that redirect describes, which begins at s.at. The caller holds all shards
// and mu, so that nobody finds a backlog without a sink.
func (s *Stream) connect(t *tail) {
	var next sink
	switch {
	case t != nil:
		t.StartAt(s.at)
		next = t
	case s.backlog != nil:
		next = volatile{journal.NewVolatile(s.at, s.advanced)}
	default:
		// The writes from now on have no positions, so nobody can go on from here.
		s.lineage, s.shared = journal.Lineage{ID: journal.NewHistoryID()}, false
		s.sink.Store(nil)
		s.keeper.engine.SetJournal(nil)
		return
	}
	next.Feed(s.backlog)
	s.sink.Store(&next)
	s.keeper.engine.SetJournal(next)
	s.limitBacklog(s.keeper.engine.Settings().Current())
}

// limitBacklog is called with mu held.
func (s *Stream) limitBacklog(cfg *config.Config) {
	if s.backlog == nil {
		return
	}
	slack := int64(slackBytes)
	if _, inMemory := (*s.sink.Load()).(volatile); inMemory {
		slack = cmp.Or(cfg.OutputLimits[config.ClassReplica].Hard, math.MaxInt64/2)
	}
	s.backlog.SetLimits(max(cfg.Replication.BacklogBytes, minBacklogSize), slack)
}

// Backlog returns the backlog, or nil unless the stream is open.
func (s *Stream) Backlog() *journal.Backlog {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.backlog
}

// Open makes sure that there is a journal, in memory at least, and a backlog.
func (s *Stream) Open() {
	if s.Backlog() != nil {
		return
	}
	s.keeper.engine.Exclusively(func(*engine.Call) { s.setBacklog(journal.NewBacklog()) })
	_ = s.store() // the keeper tries again
}

// Close drops the backlog, which has no readers, and the journal too unless it has a file.
func (s *Stream) Close() {
	s.keeper.engine.Exclusively(func(*engine.Call) { s.setBacklog(nil) })
}

// setBacklog is called under all shards.
func (s *Stream) setBacklog(b *journal.Backlog) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if (s.backlog == nil) == (b == nil) {
		return
	}
	s.backlog, s.shared = b, true
	if t := s.keeper.tail.Load(); t != nil {
		t.Feed(b)
		s.limitBacklog(s.keeper.engine.Settings().Current())
	} else {
		s.disconnect()
		s.connect(nil)
	}
}

// State is where a stream is.
type State struct {
	journal.Lineage
	// End is the position after the last step.
	End int64
	// Shared is set if the lineage may be known to another server.
	Shared bool
	// Intact is set if the process began with a journal that its predecessor had closed in good
	// order, and so with all that it had ever acknowledged.
	Intact bool
}

// State returns where the stream is.
func (s *Stream) State() State {
	s.mu.Lock()
	defer s.mu.Unlock()
	state := State{s.lineage, s.at.Position, s.shared, s.intact}
	if to := s.sink.Load(); to != nil {
		state.End = (*to).Position()
	}
	return state
}

// DB returns the database that a primary's stream has selected at the end.
func (s *Stream) DB() int { return s.mark().DB }

func (s *Stream) mark() journal.Cursor {
	s.mu.Lock()
	defer s.mu.Unlock()
	if to := s.sink.Load(); to != nil {
		return (*to).Mark()
	}
	return s.at
}

// Safe returns the position up to which the journal is as durable as the settings promise. Nothing
// beyond it goes to a replica, so that a killed primary is never behind its replicas.
func (s *Stream) Safe() int64 {
	if to := s.sink.Load(); to != nil {
		return (*to).Safe()
	}
	return 0
}

// Synced returns the position up to which a power loss loses nothing, or -1 without a file.
func (s *Stream) Synced() int64 {
	if t := s.keeper.tail.Load(); t != nil && t.founded.Load() {
		return t.Synced()
	}
	return -1
}

// Sync has the file synced now, unless appendfsync forbids that.
func (s *Stream) Sync() {
	if t := s.keeper.tail.Load(); t.sound() && s.keeper.config().AppendFsync != "no" {
		_ = t.Sync() // the journal reports its own trouble
	}
}

// Flush returns once all that has been appended is safe.
func (s *Stream) Flush(cancel <-chan struct{}) error {
	if to := s.sink.Load(); to != nil {
		return (*to).Await((*to).Position(), cancel)
	}
	return nil
}

// Inject appends a command that changes nothing, such as PING, on a primary.
func (s *Stream) Inject(command []byte) { s.append(command, journal.SameDB) }

func (s *Stream) append(steps []byte, db int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if to := s.sink.Load(); to != nil && len(steps) > 0 {
		(*to).AppendRaw(steps, db)
	}
}

// Apply calls run, which applies what a primary has sent, and journals the whole steps that it
// returns with the database that they leave selected. It waits for any pause to end first, and
// reports false if it was cancelled meanwhile.
func (s *Stream) Apply(cancel <-chan struct{}, run func() (steps []byte, db int)) bool {
	for s.applying.Lock(); s.keeper.engine.Paused() != engine.NoPause; s.applying.Lock() {
		s.applying.Unlock()
		select {
		case <-cancel:
			return false
		case <-time.After(pauseRecheck):
		}
	}
	defer s.applying.Unlock()
	s.append(run())
	return true
}

// hold pauses all commands, those of a primary too, until release is called.
func (k *Keeper) hold() (release func()) {
	k.stream.applying.Lock()
	defer k.stream.applying.Unlock()
	return k.engine.Hold(engine.PauseAll)
}

// wanted returns the earliest position that a reader still needs.
func (s *Stream) wanted() int64 {
	if b := s.Backlog(); b != nil {
		return b.Wanted()
	}
	return math.MaxInt64
}
