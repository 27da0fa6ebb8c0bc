package engine

import (
	"encoding/binary"
	"errors"
	"math"
	"sync"
	"sync/atomic"

	"github.com/sorrel-db/sorrel/internal/keyspace"
	"github.com/sorrel-db/sorrel/internal/preserve"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/slots"
)

// A snapshot reads the data as of one instant while clients go on changing it.
//
// At the mark, under all shards, the engine's phase flips, so that every record is out of
// phase. Whoever then first meets a record, the snapshot's walk or a writer, captures it:
// copies its own few bytes and brings it into phase. New records are born in phase. Each
// record of the mark is thus captured exactly once, before any change. Each slot has a phase
// of its own, so a snapshot can leave some out.
//
// The blocks that hang from a captured record are not copied. Its key is watched until
// the snapshot has read them, and a step that writes to a watched key announces blocks
// to the snapshot, which keeps the old bytes of those that really change.

// ErrSnapshotRunning is BeginSnapshot's error while another snapshot has not ended.
var ErrSnapshotRunning = errors.New("a snapshot is being taken")

// Snapshot is the data as of one instant.
type Snapshot struct {
	// Sizes describes the databases as of the mark.
	Sizes []DBSize
	// Annexes encodes, by name, what the families have saved at the mark.
	Annexes map[string]func() []byte

	engine   *Engine
	only     []slots.Slot
	over     chan struct{} // closed once another may begin
	dbs      []snapshotDB
	dbOf     map[*keyspace.DB]int // the numbers that they had
	captured *preserve.Spool      // the records that writers have captured
	blocks   *preserve.Blocks
	// watched counts the keys whose blocks are yet to be read, by hash. A collision only
	// keeps some blocks needlessly.
	watched [1 << 14]atomic.Int32

	mu    sync.Mutex
	held  []garbage
	ended bool
}

type snapshotDB struct {
	index int
	*keyspace.DB
}

// BeginSnapshot marks the present instant, at which it also calls atMark. The caller
// holds no locks, and must go on to call Each. temp creates the files for what changes
// meanwhile.
func (e *Engine) BeginSnapshot(temp func() (preserve.File, error), atMark func()) (*Snapshot, error) {
	e.snapshotQueue.Lock()
	defer e.snapshotQueue.Unlock()
	if e.slotSnapshot != nil {
		<-e.slotSnapshot
	}
	return e.beginSnapshot(nil, temp, atMark)
}

// BeginSlotSnapshot is BeginSnapshot for some distinct slots of a cluster. Its cost does not depend
// on the other slots, but its Sizes include them. It should be brief: a snapshot of all data waits for it.
func (e *Engine) BeginSlotSnapshot(only []slots.Slot, temp func() (preserve.File, error), atMark func()) (*Snapshot, error) {
	e.snapshotQueue.Lock()
	defer e.snapshotQueue.Unlock()
	s, err := e.beginSnapshot(only, temp, atMark)
	if err == nil {
		e.slotSnapshot = s.over
	}
	return s, err
}

func (e *Engine) beginSnapshot(only []slots.Slot, temp func() (preserve.File, error), atMark func()) (*Snapshot, error) {
	s := &Snapshot{
		engine: e, only: only, over: make(chan struct{}), dbOf: map[*keyspace.DB]int{},
		captured: preserve.NewSpool(temp), blocks: preserve.NewBlocks(e.arena, preserve.NewSpool(temp)),
	}
	err := ErrSnapshotRunning
	e.Exclusively(func(c *Call) {
		if e.runner.torn {
			err = errTorn
		}
		if e.snapshot != nil || e.runner.torn {
			return
		}
		for index, db := range e.keyspace.Used() {
			s.dbs, s.dbOf[db] = append(s.dbs, snapshotDB{index, db}), index
		}
		s.Sizes, e.snapshot, err = c.Sizes(), s, nil
		if e.phases.flip(only); only == nil {
			s.markAnnexes(c)
		}
		atMark()
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Snapshot) watch(hash uint64) *atomic.Int32 { return &s.watched[hash%uint64(len(s.watched))] }

// capture brings a record that is out of phase into it, and watches it if it has blocks. It returns the
// header with which its image is kept.
func (s *Snapshot) capture(c *Call, db int, r *record.Record) (header imageHeader) {
	r.SetPhase(!r.Phase())
	c.sawBlock = r.External()
	if walk := s.engine.types[r.Kind()].Walk; walk != nil && !c.sawBlock {
		walk(r.Mem, r.Value(), 0, c.probing)
	}
	binary.LittleEndian.PutUint32(header[:], uint32(db))
	binary.LittleEndian.PutUint32(header[4:], uint32(len(r.Image())))
	if c.sawBlock {
		header[8] = 1
		s.watch(s.engine.keyspace.Hash(r.Key())).Add(1)
	}
	return header
}

// imageHeader precedes the image of a captured record.
type imageHeader [9]byte

func (h *imageHeader) db() int       { return int(binary.LittleEndian.Uint32(h[:])) }
func (h *imageHeader) length() int   { return int(binary.LittleEndian.Uint32(h[4:])) }
func (h *imageHeader) watched() bool { return h[8] != 0 }

// beforeChange lets a running snapshot, and an undo log, keep what they need of a key.
func (k *Key) beforeChange() {
	if k.class = k.SizeClass(); k.shard.interest > 0 {
		k.call.engine.readingOf(k.Hash()).await()
	}
	if k.Exists() {
		k.follow(k.Kind())
	}
	if c := k.call; c.engine.snapshot != nil || c.undo != nil {
		k.keepOld()
	}
}

func (k *Key) keepOld() {
	if u := k.call.undo; u != nil {
		u.keepTable(k.Table())
	}
	if s := k.call.engine.snapshot; s != nil && k.Exists() {
		s.beforeChange(k)
	}
}

func (s *Snapshot) beforeChange(k *Key) {
	c := k.call
	if k.Phase() != s.engine.phases.has(k.Hash()) {
		header := s.capture(c, s.dbOf[s.engine.keyspace.DB(k.db)], &k.Record)
		s.captured.Append(header[:], k.Image())
		c.saving = s
	}
	if s.watch(k.Hash()).Load() > 0 {
		c.saving = s
		c.mem.Watch(s.blocks)
	}
}

// moved follows a value from one key to another. The second stays watched to the end.
func (s *Snapshot) moved(from, to uint64) {
	if s.watch(from).Load() > 0 {
		s.watch(to).Store(math.MaxInt32 / 2)
	}
}

// leaveSnapshot ends a step's dealings with the snapshot, outside the locks.
func (c *Call) leaveSnapshot() {
	if c.mem.Watcher != nil {
		c.saving.blocks.Throttle()
	}
	c.saving.captured.Throttle()
	c.saving, c.mem.Watcher = nil, nil
}

// hold keeps garbage from being freed until the snapshot ends, unless it has.
func (s *Snapshot) hold(g garbage) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.ended {
		s.held = append(s.held, g)
		s.engine.memory.pardon(g.bytes)
	}
	return !s.ended
}
