package engine

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/cpu"
	"github.com/sorrel-db/sorrel/internal/eviction"
	"github.com/sorrel-db/sorrel/internal/pace"
)

// The memory in use is the arena's live blocks, what clients hold, the tracking table and indexes.
// Each part publishes its size in steps, so a command compares it with the limit by reading
// two counters that seldom change.

const (
	// sessionBytes is what any client costs: its goroutine's stack and its state.
	sessionBytes = 8 << 10
	// lentInputBytes is the size of the input buffers that connections share.
	lentInputBytes = 64 << 10
	// heldNameBytes is what it costs to keep a client's interest in a name, beyond the name.
	heldNameBytes = 160
	// leastClientLimit keeps maxmemory-clients from locking everybody out.
	leastClientLimit = 128 << 10

	// A step is this share of the limit, within bounds.
	stepShare, minStepBytes, maxStepBytes = 8192, 128, 128 << 10
)

// memoryRules are the settings about memory. An engine has none while all are at their default.
type memoryRules struct {
	eviction.Policy
	limit, clientLimit int64 // 0 for none
	stepBytes          int64
	patienceTicks      int64 // how long one command evicts before it leaves the rest to the janitor
}

type memoryState struct {
	rules atomic.Pointer[memoryRules]
	// backlog is set while the janitor is evicting, and barren for a while after a search
	// has found nothing to evict.
	backlog, barren atomic.Bool
	// tidying is set while the janitor recovers waste that is above the limit.
	tidying   atomic.Bool
	wasteLeft atomic.Int64 // after it last did
	urgent    pace.Bell    // wakes the janitor
	_         [cpu.CacheLine]byte
	// offArena is what counts toward the limit besides the arena: clients, tracking and
	// indexes, less pardoned.
	offArena atomic.Int64
	clients  atomic.Int64
	tracking atomic.Int64
	indexes  atomic.Int64
	// pardoned is deleted data that a snapshot keeps, and that no eviction would free.
	pardoned atomic.Int64
	// exceededSince is the tick since which eviction has been behind, or 0.
	exceededSince atomic.Int64
	culling       sync.Mutex // held while clients are evicted
	_             [cpu.CacheLine]byte
}

func (e *Engine) applyMemorySettings(cfg *config.Config) {
	r := &memoryRules{Policy: eviction.NewPolicy(cfg), limit: cfg.MaxMemory, clientLimit: cfg.MaxMemoryClients, stepBytes: maxStepBytes}
	if r.limit == 0 && !cfg.MaxMemoryGiven {
		r.limit = e.opts.DefaultMaxMemory
	}
	if r.clientLimit < 0 {
		r.clientLimit = r.limit / 100 * -r.clientLimit
	}
	if r.clientLimit > 0 {
		r.clientLimit = max(r.clientLimit, leastClientLimit)
	}
	if r.limit > 0 {
		r.stepBytes = min(max(r.limit/stepShare, minStepBytes), maxStepBytes)
	}
	r.patienceTicks = evictionPatience(cfg.EvictionTenacity, e.ticksPerMs)
	e.arena.SetStep(r.stepBytes)
	if r.limit == 0 && r.clientLimit == 0 && r.Order == eviction.Never {
		r = nil
	}
	old := e.memory.rules.Swap(r)
	if e.memory.barren.Store(false); old == nil && r != nil {
		e.accountAll()
	}
}

// excess returns by how much the memory in use is above a limit, to within a few steps.
func (e *Engine) excess(r *memoryRules) int64 {
	if r.limit == 0 {
		return 0
	}
	return e.arena.Published() + e.memory.offArena.Load() - r.limit
}

// MemoryUse says what the memory is used for, in bytes.
type MemoryUse struct {
	Data, Clients, Tracking, Indexes int64
	// NotCounted is the part of Data that does not count toward the limit.
	NotCounted int64
	// Limit is the one in force, or 0.
	Limit int64
	// Behind is for how long eviction has been catching up with the limit.
	Behind time.Duration
}

// Total returns all that is used.
func (u MemoryUse) Total() int64 { return u.Data + u.Clients + u.Tracking + u.Indexes }

// MemoryUse returns the present figures. It takes time for each client.
func (e *Engine) MemoryUse() MemoryUse {
	m := &e.memory
	e.accountAll()
	u := MemoryUse{Data: e.arena.Stats().Used, Clients: m.clients.Load(), Tracking: m.tracking.Load(), Indexes: m.indexes.Load(), NotCounted: m.pardoned.Load()}
	u.Limit = e.MemoryLimit()
	if since := m.exceededSince.Load(); since != 0 {
		u.Behind = e.duration(cpu.Ticks() - since)
	}
	return u
}

// ChargeIndex counts memory that an index holds outside the arena toward the limit, or for
// a negative amount gives it back. All writers share the counter, so callers report in steps.
func (e *Engine) ChargeIndex(bytes int64) {
	e.memory.indexes.Add(bytes)
	e.memory.offArena.Add(bytes)
}

// IndexBytes returns the sum of what has been given to ChargeIndex.
func (e *Engine) IndexBytes() int64 { return e.memory.indexes.Load() }

// MemoryLimit returns the limit in force, or 0.
func (e *Engine) MemoryLimit() int64 {
	if r := e.memory.rules.Load(); r != nil {
		return r.limit
	}
	return 0
}

// ArenaResident returns the arena's part of the resident size.
func (e *Engine) ArenaResident() int64 { return e.arena.Resident() }

func (m *memoryState) pardon(bytes int64) {
	m.pardoned.Add(bytes)
	m.offArena.Add(-bytes)
}

// BufferBytes returns the memory that the client holds. Any goroutine may call it.
func (s *Session) BufferBytes() int64 {
	s.mu.Lock()
	held, unparsed := s.status.QueuedBytes+s.status.NameBytes+s.leaseBytes, int64(s.status.Unparsed)
	s.mu.Unlock()
	input := s.Socket().InputBuffer
	if input <= lentInputBytes {
		input = min(input, unparsed)
	}
	return sessionBytes + held + input + int64(s.mailbox.Size()) + s.conn.Unsent()
}

// Account is called when the client's buffers may have changed in size. It closes the
// largest clients if all together hold too much. Any goroutine may call it.
func (s *Session) Account() {
	e := s.engine
	r := e.memory.rules.Load()
	if r == nil {
		return
	}
	s.account(min(r.stepBytes, sessionBytes))
	e.accountTracking(r.stepBytes)
	if r.clientLimit > 0 && e.memory.clients.Load() > r.clientLimit {
		e.evictClients(r.clientLimit)
	}
}

// account publishes the client's size if it has changed by a step. A client that has been
// killed counts as nothing, since it is about to let go of everything.
func (s *Session) account(step int64) {
	s.accounting.Lock()
	defer s.accounting.Unlock()
	change := -s.accounted.Load()
	if !s.Killed() {
		change += s.BufferBytes()
	}
	if max(change, -change) >= step {
		s.charge(change)
	}
}

func (s *Session) charge(bytes int64) {
	s.accounted.Add(bytes)
	s.engine.memory.clients.Add(bytes)
	s.engine.memory.offArena.Add(bytes)
}

func (e *Engine) accountTracking(step int64) {
	m := &e.memory
	old, now := m.tracking.Load(), e.tracking.Bytes()
	if max(now-old, old-now) >= step && m.tracking.CompareAndSwap(old, now) {
		m.offArena.Add(now - old)
	}
}

func (e *Engine) accountAll() {
	for _, s := range e.Sessions() {
		s.account(1)
	}
	e.accountTracking(1)
}

func (e *Engine) evictClients(limit int64) {
	m := &e.memory
	m.culling.Lock()
	defer m.culling.Unlock()
	if m.clients.Load() <= limit {
		return
	}
	type sized struct {
		*Session
		bytes int64
	}
	var all []sized
	for _, s := range e.Sessions() {
		if s.Modes()&NoEvict == 0 && !s.Replaying && s.Peer() == NoPeer {
			all = append(all, sized{s, s.accounted.Load()})
		}
	}
	slices.SortFunc(all, func(a, b sized) int { return cmp.Compare(b.bytes, a.bytes) })
	for _, s := range all {
		if m.clients.Load() <= limit {
			return
		}
		s.KillOverLimit("maxmemory-clients", Counters{EvictedClients: 1})
		s.account(1)
	}
}

// Affords reports whether the limit leaves room for one large allocation, counting on
// eviction where the policy has it. What has been journaled is always afforded.
func (c *Call) Affords(bytes int64) bool {
	r := c.engine.memory.rules.Load()
	if r == nil || r.limit == 0 || bytes <= r.stepBytes || c.replaying() {
		return true
	}
	return bytes < r.limit && (r.Order != eviction.Never || c.engine.excess(r)+bytes <= 0)
}
