package failover

import (
	"slices"
	"time"

	"github.com/sorrel-db/sorrel/internal/cluster/layout"
)

// jam is a time in which a primary's journal has had writes to take, and has taken none.
type jam struct {
	shipped int64
	length  time.Duration
}

func (j *jam) goesOn(f *facts) bool { return f.shipped == j.shipped && f.shipped < f.data.End }

// reviewJam has a primary resign after a long jam, if a replica can take over.
func (m *machine) reviewJam(f *facts) {
	if m.resigned != nil && !m.resigned.goesOn(f) {
		m.resigned = nil
	}
	r := m.reign
	if r == nil {
		return
	}
	if !r.jam.goesOn(f) {
		r.jam = jam{shipped: f.shipped}
		return
	}
	// The disk is not to blame for a time in which the whole process has stood still.
	r.jam.length += min(f.now-r.steppedAt, dropAfter)
	if r.jam.length > max(resignAfter, f.rules.nodeTimeout) && r.hasSuccessor(f) {
		m.reign, m.resigned, m.since = nil, &r.jam, f.now
	}
}

func (r *reign) hasSuccessor(f *facts) bool {
	shard := f.shard()
	return slices.ContainsFunc(shard.Replicas, func(id layout.NodeID) bool {
		w := r.followers[id]
		return w != nil && w.fit(f.now, f.replicas[id]) && (shard.Async || shard.IsInSync(id)) && !f.layout.Node(id).NoFailover
	})
}
