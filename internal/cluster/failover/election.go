package failover

import (
	"time"

	"github.com/sorrel-db/sorrel/internal/cluster/layout"
)

const (
	surveyInterval = 200 * time.Millisecond
	// patience is for how long a node gives way to a better one that does not act.
	patience = 2 * time.Second
	// manualLimit bounds a failover that somebody has asked for.
	manualLimit = 5 * time.Second
)

// report is what a node tells the others of its shard when they look for a primary.
type report struct {
	Term term
	// Ready says that it has loaded its data and knows the layout.
	Ready   bool
	Trusted bool
	// Fresh says that it may take over from an asynchronous primary.
	Fresh bool
	// Serving is a primary that leads or hands over, and Idle one that will never lead in this term.
	Serving, Idle bool
	// Resigned is a primary that is neither, as its journal stands still.
	Resigned bool
	Leaving  bool
	Empty    bool
	Data     extent
}

func (m *machine) report(f *facts) report {
	r := report{Term: m.term, Ready: f.loaded && f.current, Trusted: m.trusted, Leaving: m.leaving, Empty: f.empty, Data: f.data}
	r.Fresh = f.rules.maxAge == 0 || m.trusted && f.now-m.heardAt <= f.rules.maxAge
	if f.shard().Primary == f.self {
		r.Serving = m.heir != nil || m.reign != nil && !m.reign.stuck(f.now)
		r.Resigned = m.resigned != nil
		r.Idle = m.heir == nil && m.reign == nil && f.stance.role == standby && !r.Resigned
	}
	return r
}

// election is a node's search for a primary.
type election struct {
	// reports is the outcome of the last survey, or nil.
	reports    map[layout.NodeID]report
	surveyedAt time.Duration
	// due says that the primary is to be replaced, and dueAt since when.
	due   bool
	dueAt time.Duration
}

// forced is an operator's order to take over from a primary that does not answer.
type forced struct {
	from     layout.NodeID
	deadline time.Duration
	// takeover allows it even if the node is not in sync.
	takeover bool
}

// surveyed takes the reports of those that have answered a survey that was begun in a term.
func (m *machine) surveyed(now time.Duration, in term, reports map[layout.NodeID]report) {
	if in == m.term {
		m.election.reports, m.election.surveyedAt = reports, now
	}
}

// campaign reports whether the node stands for promotion, and so has to stay on standby.
func (m *machine) campaign(f *facts, o *orders) bool {
	shard, e := f.shard(), &m.election
	if m.forced != nil && f.now > m.forced.deadline {
		m.forced = nil
	}
	isForced := m.forced != nil && m.forced.from == shard.Primary && (m.forced.takeover || shard.Async || shard.IsInSync(f.self))
	if shard.Primary != f.self && f.now-m.heardAt < promiseTime && !isForced {
		return false
	}
	o.survey = !f.surveying && (e.reports == nil || f.now-e.surveyedAt >= surveyInterval)
	if e.reports == nil {
		return false
	}
	c := contest{layout: f.layout, shard: shard, self: f.self, reports: map[layout.NodeID]report{}}
	for id, r := range e.reports {
		if c.starting = c.starting || !r.Ready; r.Ready && r.Term == m.term {
			c.reports[id] = r
		}
	}
	c.reports[f.self] = m.report(f)
	primary := c.reports[shard.Primary]
	due := primary.Idle || !primary.Serving && shard.Primary != f.self && (primary.Resigned || f.now-m.heardAt >= f.rules.nodeTimeout)
	if due != e.due {
		e.due, e.dueAt = due, f.now
	}
	if !primary.Idle {
		delete(c.reports, shard.Primary)
	}
	if !isForced {
		if !due {
			return false
		}
		c.impatient = f.now-e.dueAt > patience
		winner, why := c.elect()
		if c.impatient && winner == "" {
			o.stalled = why
		}
		if winner != f.self {
			return false
		}
	}
	m.claim(f, o, c.promotion())
	return true
}

// claim proposes a promotion once the node has left its primary, and owes it nothing.
func (m *machine) claim(f *facts, o *orders, promote layout.Promote) {
	o.hurry = !f.proposing
	if f.stance.role == standby && !f.proposing && (f.now >= m.promisedTill || !f.shard().IsInSync(f.self)) {
		b := f.ballot()
		m.fence, m.claimed, o.propose = &b, true, promote
	}
}

// contest is what one node knows when it asks who should be the primary.
type contest struct {
	layout *layout.Layout
	shard  *layout.Shard
	self   layout.NodeID
	// reports has the nodes that are ready, and the primary only if it is idle.
	reports map[layout.NodeID]report
	// starting says that some node has answered but is not ready.
	starting  bool
	impatient bool
}

func (c *contest) willing(id layout.NodeID) bool {
	r, answers := c.reports[id]
	return answers && !r.Leaving && (id == c.shard.Primary || !c.layout.Node(id).NoFailover)
}

// elect returns the node to promote, or why there is none.
//
// Any trusted member has every acknowledged write, and so has a primary whose journal covers a
// trusted member's. The longest is preferred only because the others can then go on from where
// they are. If no member is trusted, any of them may be the only one that has a write, so all
// must be there to be compared.
func (c *contest) elect() (winner layout.NodeID, why string) {
	var trusted []layout.NodeID
	primary, complete := c.reports[c.shard.Primary], true
	for _, id := range append([]layout.NodeID{c.shard.Primary}, c.shard.InSync...) {
		r, answers := c.reports[id]
		if complete = complete && answers; !r.Trusted {
			continue
		}
		trusted = append(trusted, id)
		if c.impatient && id == c.self && c.willing(id) {
			return id, ""
		}
		if !c.impatient || c.self == c.shard.Primary {
			if c.willing(c.shard.Primary) && primary.Data.covers(r.Data) {
				return c.shard.Primary, ""
			}
		}
	}
	switch {
	case len(trusted) > 0:
		return c.longest(trusted, func(report) bool { return true }), "the only copies that are sure to be whole are on replicas that may not take over; use CLUSTER FAILOVER FORCE on one"
	case complete:
		return c.bestOfDoubted(), "the best copy is on a replica that is still starting or may not take over; wait, or use CLUSTER FAILOVER FORCE on it"
	case c.shard.Async:
		return c.longest(c.shard.Replicas, func(r report) bool { return r.Fresh }), "no replica is recent enough; see cluster-replica-validity-factor"
	}
	return "", "no node that answers is sure to have every acknowledged write; start the missing ones, or accept the risk with " +
		"CLUSTER FAILOVER TAKEOVER on a replica or CLUSTER FORGET of a lost replica"
}

// longest returns the first of the fit nodes that has the most.
func (c *contest) longest(ids []layout.NodeID, fit func(report) bool) (best layout.NodeID) {
	for _, id := range ids {
		if r := c.reports[id]; c.willing(id) && fit(r) {
			if id == c.self && c.impatient {
				return id
			}
			if best == "" || r.Data.ahead(c.reports[best].Data) {
				best = id
			}
		}
	}
	return best
}

// bestOfDoubted chooses when every member has restarted and answers. The other replicas count
// too, since the members may have lost more than those ever lacked.
func (c *contest) bestOfDoubted() layout.NodeID {
	best := c.shard.Primary
	if c.reports[best].Empty && c.starting {
		return ""
	}
	for _, id := range c.shard.Replicas {
		r, answers := c.reports[id]
		inSync := c.shard.IsInSync(id)
		if !answers || !inSync && !c.willing(id) {
			continue
		}
		held := c.reports[best]
		unrelated := !r.Data.descends(held.Data) && !held.Data.descends(r.Data)
		if r.Data.ahead(held.Data) || unrelated && (held.Empty || inSync) && r.Data.End > held.Data.End {
			best = id
		}
	}
	if !c.willing(best) {
		return ""
	}
	return best
}

// promotion makes the node the primary, and keeps in sync the members that can follow it at once.
func (c *contest) promotion() layout.Promote {
	p := layout.Promote{Shard: c.shard.ID, Epoch: c.shard.Epoch, SyncVersion: c.shard.SyncVersion, Node: c.self}
	member := func(id layout.NodeID) bool { return id == c.shard.Primary || c.shard.IsInSync(id) }
	if p.Force = !member(c.self); p.Force || c.shard.Async {
		return p
	}
	own := c.reports[c.self].Data
	for _, id := range c.shard.Members() {
		r, answers := c.reports[id]
		if answers && id != c.self && member(id) && !r.Leaving && own.covers(r.Data) && (r.Trusted || r.Data.covers(own)) {
			p.InSync = append(p.InSync, id)
		}
	}
	return p
}
