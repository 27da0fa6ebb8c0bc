package failover

import (
	"slices"
	"time"

	"github.com/sorrel-db/sorrel/internal/cluster/layout"
)

// orphanDelay gives an orphaned primary's own replicas time to come back.
const orphanDelay = 5 * time.Second

// roaming moves a node to another shard: a spare replica to a primary that has none left, and a
// primary that has given away its last slot to the one that took it.
type roaming struct {
	seen   *layout.Layout
	rules  rules
	target layout.NodeID
	dueAt  time.Duration
	// successor is the shard that has taken the last slots of this node's.
	successor layout.ShardID
}

func (r *roaming) step(f *facts) layout.Change {
	if f.layout != r.seen || f.rules != r.rules {
		r.review(f)
	}
	if r.target == "" || f.now < r.dueAt || f.proposing {
		return nil
	}
	r.dueAt = f.now + pingInterval
	return layout.Batch{layout.Expect{Version: f.layout.Version}, layout.Replicate{Node: f.self, Primary: r.target}}
}

func (r *roaming) review(f *facts) {
	shard := f.shard()
	if r.seen != nil {
		if was := r.seen.Shard(shard.ID); was != nil && len(was.Slots) > 0 {
			if taker := f.layout.Owner(was.Slots[0].First); taker != nil {
				r.successor = taker.ID
			}
		}
	}
	if len(shard.Slots) > 0 || len(shard.Importing) > 0 || shard.Primary != f.self || !f.rules.migrate || f.layout.Shard(r.successor) == nil ||
		slices.ContainsFunc(f.layout.Moves, func(m layout.Move) bool { return m.Target == shard.ID }) {
		r.successor = ""
	}
	target, delay := layout.NodeID(""), orphanDelay
	if successor := f.layout.Shard(r.successor); successor != nil {
		target, delay = successor.Primary, 0
	} else if f.rules.migrate {
		target = orphanFor(f.layout, f.self, f.rules.barrier)
	}
	if target != r.target {
		r.dueAt = f.now + delay
	}
	r.seen, r.rules, r.target = f.layout, f.rules, target
}

// orphanFor returns the orphaned primary that a node should replicate, if any. Of all nodes, that
// falls to the first working replica of the first shard with the most.
func orphanFor(l *layout.Layout, self layout.NodeID, barrier int) (orphan layout.NodeID) {
	var spares []layout.NodeID
	for i := range l.Shards {
		shard := &l.Shards[i]
		if len(shard.Slots) == 0 {
			continue
		}
		if l.Node(shard.Primary).Failed {
			return ""
		}
		working := slices.DeleteFunc(slices.Clone(shard.Replicas), func(id layout.NodeID) bool { return l.Node(id).Failed })
		if len(working) == 0 && shard.Replicated && orphan == "" {
			orphan = shard.Primary
		}
		if len(working) > len(spares) {
			spares = working
		}
	}
	// A shard never gives up its last replica, which would make an orphan of it in turn.
	if len(spares) <= max(barrier, 1) || spares[0] != self {
		return ""
	}
	return orphan
}
