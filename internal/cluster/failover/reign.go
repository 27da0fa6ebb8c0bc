package failover

import (
	"slices"
	"time"

	"github.com/sorrel-db/sorrel/internal/cluster/layout"
)

const (
	// A replica may join the set while its silence and its lag are below joinWithin.
	joinWithin = dropAfter / 2
	// heirLimit is for how long a retired primary proposes its heir before it stands again itself.
	heirLimit = 2 * time.Second
)

// reign is what a primary keeps while it leads.
type reign struct {
	followers   map[layout.NodeID]*follower
	syncVersion uint64
	steppedAt   time.Duration
	pingedAt    time.Duration
	// troubled says that an awaited replica is to go, and troubledAt since when.
	troubled   bool
	troubledAt time.Duration
	handover   *handover
	jam        jam
}

// follower is a primary's view of a replica.
type follower struct {
	// excusedAt counts as a sign of life.
	excusedAt time.Duration
	// due is what had been shipped at dueAt, and has yet to be acknowledged.
	due   int64
	dueAt time.Duration
	// steady says that the last due was met in good time.
	steady bool
	stage  stage
	// barrier is all that may have been released before the replica was awaited.
	barrier int64
}

// stage is how far a replica that is not in the set has come toward it.
type stage uint8

const (
	outside stage = iota
	awaited
	measured // its barrier is known
	proposed // and the set version has not moved since
)

// handover is a request to pass the shard to a replica, or for "" to any.
type handover struct {
	to       layout.NodeID
	deadline time.Duration
}

// heir is the last step of a handover.
type heir struct {
	promote  layout.Promote
	deadline time.Duration
}

func newReign(f *facts) *reign {
	return &reign{followers: map[layout.NodeID]*follower{}, syncVersion: f.shard().SyncVersion, steppedAt: f.now}
}

// stuck reports whether replies have long been waiting for a change that Raft does not make.
func (r *reign) stuck(now time.Duration) bool { return r.troubled && now-r.troubledAt > closeAfter }

// lead is the step of a primary.
func (m *machine) lead(f *facts, o *orders) {
	r, shard := m.reign, f.shard()
	r.observe(f)
	var wanted []layout.NodeID
	troubled, pending := false, false
	for _, id := range shard.Replicas {
		w, p := r.followers[id], f.replicas[id]
		keep := !f.rules.async && !p.leaving && w.delay(f.now, p) <= dropAfter
		inSync := shard.IsInSync(id)
		if !inSync {
			w.advance(f, p, keep)
		}
		if inSync || w.stage != outside {
			o.awaited, troubled = append(o.awaited, id), troubled || !keep
		}
		if keep && (inSync || w.stage >= measured && p.acked >= w.barrier) {
			wanted = append(wanted, id)
		}
		pending = pending || w.stage == proposed
		o.hurry = o.hurry || w.stage == awaited || w.stage == measured
	}
	if troubled != r.troubled {
		r.troubled, r.troubledAt = troubled, f.now
	}
	differs := !slices.Equal(wanted, shard.InSync) || len(shard.Replicas) > 0 && shard.Async != f.rules.async
	if (differs || pending) && !f.proposing {
		for _, id := range wanted {
			if !shard.IsInSync(id) {
				r.followers[id].stage = proposed
			}
		}
		o.propose = layout.SetInSync{Shard: shard.ID, Epoch: shard.Epoch, SyncVersion: shard.SyncVersion, InSync: wanted, Async: f.rules.async}
	}
	o.stance.role, o.stance.closed = leading, r.stuck(f.now)
	r.askForLease(f, o)
	m.handOver(f, o, !differs && !pending)
}

// observe brings the followers up to date with the layout and the acknowledgements.
func (r *reign) observe(f *facts) {
	shard := f.shard()
	// A primary that has itself stood still cannot blame its replicas for their silence.
	stoodStill := f.now-r.steppedAt > dropAfter/2 || f.stance.role != leading
	followers := make(map[layout.NodeID]*follower, len(shard.Replicas))
	for _, id := range shard.Replicas {
		w := r.followers[id]
		if w == nil {
			w = &follower{excusedAt: f.now, dueAt: f.now}
		}
		if stoodStill {
			w.excusedAt, w.dueAt = max(w.excusedAt, f.now-dropAfter/4), max(w.dueAt, f.now-dropAfter/4)
		}
		if p, linked := f.replicas[id]; linked && p.acked >= w.due {
			w.steady, w.due, w.dueAt = p.acked >= f.shipped || f.now-w.dueAt < joinWithin, f.shipped, f.now
		}
		if shard.IsInSync(id) {
			w.stage = outside
		} else if w.stage == proposed && shard.SyncVersion != r.syncVersion {
			w.stage = outside
		}
		followers[id] = w
	}
	r.followers, r.syncVersion, r.steppedAt = followers, shard.SyncVersion, f.now
}

// delay is the greater of a replica's silence and its lag.
func (w *follower) delay(now time.Duration, p progress) time.Duration {
	return now - min(max(p.grantedAt, w.excusedAt), w.dueAt)
}

// fit reports whether a replica keeps up, so that waiting for it costs little.
func (w *follower) fit(now time.Duration, p progress) bool {
	return p.granted && p.trusted && !p.leaving && w.steady && now-min(p.grantedAt, w.dueAt) < joinWithin
}

// advance takes a replica one stage toward the set, or gives up on it if that is still possible.
func (w *follower) advance(f *facts, p progress, keep bool) {
	switch {
	case w.stage == proposed:
	case !keep:
		w.stage = outside
	case w.stage == outside && w.fit(f.now, p):
		w.stage = awaited
	case w.stage == awaited:
		w.stage, w.barrier = measured, f.data.End
	}
}

func (r *reign) askForLease(f *facts, o *orders) {
	interval := pingInterval
	for _, p := range f.replicas {
		if (!p.granted || !p.trusted) && f.now-p.linkedAt < pingInterval {
			interval, o.hurry = pingInterval/20, true
		}
	}
	if len(f.replicas) > 0 && f.now-r.pingedAt >= interval {
		r.pingedAt, o.ping = f.now, &ping{f.now, f.data.End}
	}
}

// handOver works on a request to pass the shard on. settled says that the set is as it should be.
func (m *machine) handOver(f *facts, o *orders, settled bool) {
	r, shard := m.reign, f.shard()
	if r.handover == nil {
		return
	}
	to := r.chooseHeir(f)
	if f.now > r.handover.deadline || to == "" && r.handover.to == "" {
		r.handover = nil
		return
	}
	if o.hurry = true; to == "" || !settled || !shard.Async && !shard.IsInSync(to) {
		return
	}
	lags := func(id layout.NodeID) bool { return f.replicas[id].acked < f.data.End || !f.replicas[id].granted }
	if o.stance.held = true; !f.stance.held || lags(to) || slices.ContainsFunc(o.awaited, lags) {
		return
	}
	promote := layout.Promote{Shard: shard.ID, Epoch: shard.Epoch, SyncVersion: shard.SyncVersion, Node: to, Force: shard.Async}
	promote.InSync = slices.DeleteFunc(slices.Clone(shard.InSync), func(id layout.NodeID) bool { return id == to })
	if !m.leaving && !shard.Async {
		promote.InSync = append(promote.InSync, f.self)
	}
	m.reign, m.heir, m.since = nil, &heir{promote, f.now + heirLimit}, f.now
	o.stance.role, o.stance.held = standby, false
}

// chooseHeir returns a fit replica that the handover allows, one in sync if it can.
func (r *reign) chooseHeir(f *facts) (to layout.NodeID) {
	shard := f.shard()
	for _, id := range shard.Replicas {
		allowed := id == r.handover.to || r.handover.to == "" && !f.layout.Node(id).NoFailover
		if allowed && r.followers[id].fit(f.now, f.replicas[id]) && (to == "" || shard.IsInSync(id) && !shard.IsInSync(to)) {
			to = id
		}
	}
	return to
}
