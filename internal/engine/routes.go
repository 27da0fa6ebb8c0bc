package engine

import (
	"github.com/sorrel-db/sorrel/internal/keyspace"
	"github.com/sorrel-db/sorrel/internal/pubsub"
	"github.com/sorrel-db/sorrel/internal/slots"
)

// Routes says what a node of a cluster does with each slot. It never changes once it is in force.
type Routes struct {
	// Slots holds nil for a slot that has no owner.
	Slots [slots.Count]*Route
	// Down refuses commands on keys and shard channels, apart from those that the next two allow.
	Down                            bool
	ReadsWhenDown, ChannelsWhenDown bool
	// Gated says that the node is a primary which may not serve yet, or any longer.
	Gated bool
	// Divided says that the node cannot answer for the whole cluster by itself.
	Divided bool

	extent   extent
	frozen   bool // some slot is
	hiding   bool // some slot is hidden
	arriving slotBits
}

// Route is the state of a slot. Slots in the same state may share one.
type Route struct {
	Owner Endpoint
	// Ours says that this node's shard owns the slot, and Primary that this node leads that shard.
	Ours, Primary bool
	// Target, for one of our slots that is moved key by key, is where the missing keys are.
	Target *Endpoint
	// Importing says that the slot is moved here key by key.
	Importing bool
	// Expected says that such a slot is about to be ours. Commands wait for that, since the old owner
	// may know of it first and would send them back.
	Expected bool
	// Arriving says that a whole copy of the slot is being built here. Nothing in it expires,
	// since its owner may have other plans for a key.
	Arriving bool
	// Frozen makes the slot's commands wait, as it is about to change its owner.
	Frozen bool
	// Surplus says that the keys which are here are stale copies.
	Surplus bool
	// Hidden keeps the slot's keys out of listings and counts.
	Hidden bool
}

// Endpoint is a node's host and port as redirections name it, for clients without and with TLS.
type Endpoint struct{ Plain, TLS string }

// Owns reports whether this node's shard owns a slot.
func (routes *Routes) Owns(slot slots.Slot) bool { return routes.Slots[slot].ours() }

func (r *Route) ours() bool { return r != nil && r.Ours }

func (r *Route) hidden() bool { return r != nil && r.Hidden }

// slotBits holds a bit for each slot, in one word per shard. Outside a cluster all are alike.
type slotBits [keyspace.Shards]uint64

func (b *slotBits) has(hash uint64) bool {
	return b[keyspace.ShardOf(hash)]>>keyspace.SlotIndex(hash)&1 != 0
}

func (b *slotBits) flipOne(slot slots.Slot) {
	hash := keyspace.SlotStart(slot)
	b[keyspace.ShardOf(hash)] ^= 1 << keyspace.SlotIndex(hash)
}

// flip inverts the bits of some slots, or for nil of all.
func (b *slotBits) flip(only []slots.Slot) {
	for i := 0; only == nil && i < len(b); i++ {
		b[i] = ^b[i]
	}
	for _, slot := range only {
		b.flipOne(slot)
	}
}

// Clustered reports whether the server is a node of a cluster.
func (e *Engine) Clustered() bool { return e.routes.Load() != nil }

// Mode returns the server's mode as INFO and HELLO name it.
func (e *Engine) Mode() string {
	if e.Clustered() {
		return "cluster"
	} else if e.opts.Config.Current().Sentinel {
		return "sentinel"
	}
	return "standalone"
}

// Routes returns those in force, or nil outside a cluster.
func (e *Engine) Routes() *Routes { return e.routes.Load() }

// SetRoutes puts routes in force in a cluster, under all shards: no command that is admitted by the
// old ones runs after it returns. The caller holds no locks, and calls do not overlap.
func (e *Engine) SetRoutes(next *Routes) {
	var served, lost slotBits
	old, costs := e.routes.Load(), e.observation.slotCosts.Load()
	for i, r := range &next.Slots {
		slot := slots.Slot(i)
		if old.Slots[i].ours() && !r.ours() {
			if lost.flipOne(slot); costs != nil {
				costs[slot].reset()
			}
		}
		if r == nil {
			continue
		}
		if r.Ours && r.Primary && r.Target == nil && !r.Frozen && !next.Down {
			served.flipOne(slot)
		}
		if r.Arriving {
			next.arriving.flipOne(slot)
		}
		next.frozen, next.hiding = next.frozen || r.Frozen, next.hiding || r.Hidden
	}
	next.extent.measure(next, &old.extent)
	e.Exclusively(func(c *Call) {
		e.routes.Store(next)
		for i := range e.shards {
			s := &e.shards[i]
			if s.served = served[i]; s.interest > 0 && ^served[i] != 0 {
				c.dismiss(s, next, &lost)
			}
		}
	})
	e.pause.mu.Lock()
	e.pause.retry()
	e.pause.mu.Unlock()
	if lost != (slotBits{}) {
		e.alertListeners()
	}
}

// dismiss ends the waits and breaks the watches that cannot go on under new routes.
func (c *Call) dismiss(s *shard, routes *Routes, lost *slotBits) {
	for key, watchers := range s.watchers {
		for i := 0; i < len(watchers) && lost.has(c.engine.keyspace.Hash([]byte(key.name))); i++ {
			watchers[i].broken.Store(true)
		}
	}
	for _, q := range s.waiters {
		for element := q.waiters.Front(); element != nil; element = element.Next() {
			w := element.Value.(*waiter)
			d := demand{slot: keyspace.SlotOf(w.hashes[0]), any: true, keyed: true, writes: w.cmd.Flags&Write != 0}
			if r := routes.Slots[d.slot]; r != nil && r.Importing && !routes.Down {
				continue
			}
			if v := routes.judge(&d, w.session.Modes()); v != serve && v != wait {
				w.end(routes.reply(v, d.slot, w.session))
			}
		}
	}
}

func (e *Engine) alertListeners() {
	for _, s := range e.Sessions() {
		if s.listener() != nil {
			s.alert()
		}
	}
}

// leaveLostChannels ends the client's subscriptions to shard channels whose slot has gone.
func (c *Call) leaveLostChannels() {
	l, routes := c.session.listening, c.engine.routes.Load()
	if l.routes == routes {
		return
	}
	l.routes = routes
	for _, name := range l.subscriber.Names(pubsub.ShardChannel) {
		if !routes.Slots[slots.Of([]byte(name))].ours() {
			l.subscriber.Unsubscribe(pubsub.ShardChannel, name)
			c.Reply.Buf = c.collectMail(c.Reply.Buf)
			c.Reply.Push(3)
			c.Reply.BulkString("sunsubscribe")
			c.Reply.BulkString(name)
			c.Reply.Count(l.subscriber.Count(pubsub.ShardChannel))
		}
	}
}

func (e *Engine) arriving(hash uint64) bool {
	routes := e.routes.Load()
	return routes != nil && routes.arriving.has(hash)
}

// Hides reports whether a key is one that listings and queries leave out, as another shard answers for it.
func (e *Engine) Hides(key []byte) bool {
	routes := e.routes.Load()
	return routes != nil && routes.hiding && routes.Slots[slots.Of(key)].hidden()
}

// Frozen reports whether some slot's commands have to wait, and so any write that names no key.
func (e *Engine) Frozen() bool {
	routes := e.routes.Load()
	return routes != nil && routes.frozen
}
