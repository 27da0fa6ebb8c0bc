package stream

import (
	"iter"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/types/btree"
)

// Claiming takes pending entries by age: first the released ones in the order of their
// release, then the others by the time and order of their delivery.
//
// Nearly all entries are delivered once, in the order of their IDs, so the tree by ID has them
// by age as well. These form the run, and cost no index. Any other entry is in the waiting
// tree, and Idle moves entries there from the start of the run as it needs them.

// run bounds the entries that are not in the waiting tree.
type run struct {
	from, last ID
	time       int64 // of the last
}

// Delivery is what a group knows of a pending entry.
type Delivery struct {
	Owner Owner
	// Time is that of the last delivery in Unix milliseconds, and 0 for a released entry.
	Time int64
	// Count is the number of deliveries.
	Count int64
}

// Pending is an entry that has been delivered but not acknowledged. It may be gone from the
// stream.
type Pending struct {
	ID ID
	Delivery
}

type delivery struct {
	Delivery
	stamp uint64 // the group's clock, doubled, plus 1 if it is in the waiting tree
}

const deliverySize = 32

func (d *delivery) isWaiting() bool { return d.stamp&1 != 0 }

// age returns the entry's number and key in the waiting tree.
func (d *delivery) age() (uint64, [8]byte) {
	if d.Owner == Nobody {
		return 0, sortable(d.stamp)
	}
	return uint64(max(d.Time, 0)) + 1, sortable(d.stamp)
}

func pendingAt(it *btree.Iter) Pending { return Pending{idAt(it), *arena.As[Delivery](it.Payload())} }

// PendingCount returns the number of pending entries.
func (g Group) PendingCount() int { return g.state.pending.Len() }

// ReleasedCount returns how many of them Nobody owns.
func (g Group) ReleasedCount() int { return int(g.state.released) }

// Find returns the pending entry with an ID, and whether there is one.
func (g Group) Find(id ID) (Pending, bool) {
	var it btree.Iter
	if it.Open(g.s.mem, g.state.pending); !seekID(&it, id) {
		return Pending{ID: id}, false
	}
	return pendingAt(&it), true
}

// PendingRange returns the least and greatest pending ID of a group that has any.
func (g Group) PendingRange() (first, last ID) {
	var it btree.Iter
	it.Open(g.s.mem, g.state.pending)
	it.SeekRank(0)
	first = idAt(&it)
	it.SeekRank(g.PendingCount() - 1)
	return first, idAt(&it)
}

// Pending yields the pending entries from an ID on. The group must not change meanwhile.
func (g Group) Pending(from ID) iter.Seq[Pending] {
	return func(yield func(Pending) bool) {
		var it btree.Iter
		it.Open(g.s.mem, g.state.pending)
		for seekID(&it, from); it.Valid() && yield(pendingAt(&it)); {
			it.Next()
		}
	}
}

// Released yields the IDs that Nobody owns, in the order of their release.
func (g Group) Released() iter.Seq[ID] {
	return func(yield func(ID) bool) {
		var it btree.Iter
		it.Open(g.s.mem, g.state.waiting)
		for it.SeekRank(0); it.Valid() && it.Number() == 0 && yield(*arena.As[ID](it.Payload())); {
			it.Next()
		}
	}
}

// Put makes an entry pending, in place of whatever the group knew of it. Its owner must be a
// consumer of the group, or Nobody.
func (g Group) Put(p Pending) {
	state, m := g.state, g.s.mem
	state.clock++
	d := delivery{p.Delivery, state.clock * 2}
	if p.Owner != Nobody && state.run.last.Less(p.ID) && p.Time >= state.run.time {
		state.run.last, state.run.time = p.ID, p.Time
	} else {
		g.wait(p.ID, &d)
	}
	var payload [deliverySize]byte
	*arena.As[delivery](payload[:]) = d
	if seq := sortable(p.ID.Seq); !state.pending.Insert(m, p.ID.Ms, seq[:], payload[:]) {
		var it btree.Iter
		it.Open(m, state.pending)
		seekID(&it, p.ID)
		old := arena.As[delivery](it.EditPayload())
		g.unlist(p.ID, old)
		*old = d
	}
	if key := p.ID.key(); p.Owner == Nobody {
		state.released++
	} else {
		state.owned.Insert(m, uint64(p.Owner), key[:], nil)
	}
}

// wait adds an entry to the waiting tree.
func (g Group) wait(id ID, d *delivery) {
	d.stamp |= 1
	var payload [16]byte
	*arena.As[ID](payload[:]) = id
	number, key := d.age()
	g.state.waiting.Insert(g.s.mem, number, key[:], payload[:])
}

// unlist takes an entry out of all but the tree by ID.
func (g Group) unlist(id ID, d *delivery) {
	if d.isWaiting() {
		number, key := d.age()
		g.state.waiting.Delete(g.s.mem, number, key[:])
	}
	if key := id.key(); d.Owner == Nobody {
		g.state.released--
	} else {
		g.state.owned.Delete(g.s.mem, uint64(d.Owner), key[:])
	}
}

// Ack makes an entry no longer pending, and reports whether it was.
func (g Group) Ack(id ID) bool {
	var it btree.Iter
	if it.Open(g.s.mem, g.state.pending); !seekID(&it, id) {
		return false
	}
	g.unlist(id, arena.As[delivery](it.Payload()))
	seq := sortable(id.Seq)
	if g.state.pending.Delete(g.s.mem, id.Ms, seq[:]); g.PendingCount() == 0 {
		g.state.run = run{}
	}
	return true
}

// Idle appends, oldest first, up to limit pending entries that are still in the stream and were
// delivered no later than a time. If it stops at a younger one it returns that too, or else one
// with the zero ID.
func (g Group) Idle(idle []Pending, until int64, limit int) (_ []Pending, younger Pending) {
	g.shortenRun(until, limit)
	var it btree.Iter
	it.Open(g.s.mem, g.state.waiting)
	for it.SeekRank(0); it.Valid() && limit > 0; it.Next() {
		p, _ := g.Find(*arena.As[ID](it.Payload()))
		if p.Time > until {
			return idle, p
		}
		if g.s.Has(p.ID) {
			idle = append(idle, p)
			limit--
		}
	}
	return idle, Pending{}
}

// shortenRun moves to the waiting tree all of the run that Idle could reach.
func (g Group) shortenRun(until int64, limit int) {
	run := &g.state.run
	var it btree.Iter
	it.Open(g.s.mem, g.state.pending)
	for seekID(&it, run.from); it.Valid() && limit > 0 && !run.last.Less(idAt(&it)); it.Next() {
		if run.from = idAt(&it); arena.As[delivery](it.Payload()).isWaiting() {
			continue
		}
		d := arena.As[delivery](it.EditPayload())
		if g.wait(run.from, d); d.Time > until {
			return
		}
		if g.s.Has(run.from) {
			limit--
		}
	}
}
