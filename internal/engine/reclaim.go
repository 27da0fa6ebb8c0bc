package engine

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/keyspace"
	"github.com/sorrel-db/sorrel/internal/pace"
	"github.com/sorrel-db/sorrel/internal/record"
)

// A value within these bounds is freed on the spot. A larger one goes to the reclaimer,
// so deleting takes the same short time whatever the size.
const (
	quickFreeBytes    = 4 << 20
	quickFreeElements = 2048
)

// garbage is a record or a whole database that nothing leads to any more.
type garbage struct {
	address uint64
	db      *keyspace.DB
	heldBy  *Snapshot     // which may still read it
	bytes   int64         // about its size, if it is held
	wait    bool          // the client's reply waits until it is freed
	freed   chan struct{} // closed then
}

type reclaimer struct {
	mu      sync.Mutex
	queue   []garbage // the first is being freed
	ready   pace.Bell
	pending atomic.Int64 // the length of the queue, and what is promised to it
}

// discard frees a record that is in no table, now or later.
func (c *Call) discard(r *record.Record) {
	switch typ := c.engine.types[r.Kind()]; {
	case len(r.Value()) > quickFreeBytes || typ.Walk != nil && typ.Len(r) > quickFreeElements:
		g := garbage{address: r.Ref().Address()}
		if c.saving != nil && c.mem.Watcher != nil {
			g.heldBy, g.bytes = c.saving, int64(typ.Size(r))
		}
		c.effects.garbage = append(c.effects.garbage, g)
		r.Clear()
	case typ.Walk != nil:
		typ.Walk(r.Mem, r.Value(), 0, c.freeing)
		r.Free()
	default:
		r.Free()
	}
}

// promiseGarbage counts the step's garbage as pending while its shards are still held, so that
// whoever finds the key gone also knows that its memory is about to be freed.
func (c *Call) promiseGarbage() int64 {
	n := int64(len(c.effects.garbage))
	if n > 0 {
		c.engine.reclaimer.pending.Add(n)
	}
	return n
}

func (c *Call) handOverGarbage(promised int64) {
	all := c.effects.garbage
	c.effects.garbage = nil
	all = slices.DeleteFunc(all, func(g garbage) bool { return g.heldBy != nil && g.heldBy.hold(g) })
	var freed chan struct{}
	if slices.ContainsFunc(all, func(g garbage) bool { return g.wait }) {
		freed = make(chan struct{})
		all[len(all)-1].freed = freed
	}
	c.engine.reclaimer.add(all, promised)
	if freed != nil && c.session != nil {
		select {
		case <-freed:
		case <-c.session.killed:
		}
	}
}

// add queues garbage in the place of some that was promised.
func (r *reclaimer) add(all []garbage, promised int64) {
	r.mu.Lock()
	r.queue = append(r.queue, all...)
	r.pending.Add(int64(len(all)) - promised)
	r.mu.Unlock()
	r.ready.Ring()
}

// PendingFrees returns the number of values and databases that wait to be freed.
func (e *Engine) PendingFrees() int { return int(e.reclaimer.pending.Load()) }

// reclaim frees garbage until the engine stops.
func (e *Engine) reclaim() {
	m, slicer, blocks := e.arena.NewMem(), e.gate.Slicer(), 0
	freeing := arena.Visiting(func(ref arena.Ref) {
		m.Free(ref)
		if blocks++; blocks%64 == 0 {
			slicer.Rest()
		}
	})
	for !e.stopping() {
		g, ok := e.reclaimer.first()
		if !ok {
			select {
			case <-e.reclaimer.ready:
			case <-e.stop:
			}
			slicer = e.gate.Slicer()
			continue
		}
		var values int64
		if g.db != nil {
			for i := range g.db {
				values += g.db[i].Keys
			}
			g.db.Visit(m, freeing)
		} else {
			values = 1
			r := &record.Record{Mem: m}
			r.Open(g.address)
			e.types[r.Kind()].WalkAll(r, freeing)
		}
		e.Count(Counters{LazilyFreed: values})
		e.reclaimer.dropFirst()
		if g.freed != nil {
			close(g.freed)
		}
	}
}

func (r *reclaimer) first() (garbage, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.queue) == 0 {
		return garbage{}, false
	}
	return r.queue[0], true
}

func (r *reclaimer) dropFirst() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.queue[0] = garbage{}
	r.queue = r.queue[1:]
	r.pending.Add(-1)
}
