package control

import (
	"context"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/pace"
)

const (
	// A server that has answered within answerLimit is running.
	answerLimit = 700 * time.Millisecond
	// replaceAfter is the silence after which a voter gives way. It outlasts a quick restart.
	replaceAfter = 5 * time.Second
)

// lead does the leader's duties whenever this node is the leader.
func (s *session) lead() {
	for {
		changed := s.leaderChanged.Next()
		// A new leader's layout may lag behind its log, and it would remove the newest members.
		if term := s.raft.CurrentTerm(); s.raft.State() == raft.Leader && s.propose(s.ctx, nil) == nil {
			s.log.Info("This node leads the cluster's Raft", "term", term)
			(&reign{session: s, term: term, listed: map[raft.ServerID]time.Time{}}).run()
		}
		if !pace.Pause(s.ctx, pace.UntilBeat(time.Second), changed) {
			return
		}
	}
}

// reign is one term of this node as the leader.
type reign struct {
	*session
	term uint64
	// listed says since when this leader has known of each seat.
	listed map[raft.ServerID]time.Time
}

func (r *reign) run() {
	for r.raft.State() == raft.Leader && r.raft.CurrentTerm() == r.term && !r.machine.broken.Load() {
		changed := r.control.changed.Next()
		l := r.machine.layout()
		if step := r.nextStep(l); step != nil {
			if r.wait(step, errandLimit) == nil {
				continue
			}
			// Raft can miss that a new voter has the entry which made it one, until it takes another.
			r.raft.Barrier(retryAfter)
		}
		r.flagFailures(l)
		if !pace.Pause(r.ctx, pace.UntilBeat(reviewInterval), changed) {
			return
		}
	}
}

// silence returns how long a seat has not answered this leader, and whether it answers now.
func (r *reign) silence(id raft.ServerID) (silence time.Duration, answers bool) {
	if id == serverID(r.self, r.seat) {
		return 0, true
	}
	if r.listed[id].IsZero() {
		r.listed[id] = time.Now()
	}
	since := time.Since(r.transport.lastAnswer(id))
	return min(since, time.Since(r.listed[id])), since < answerLimit
}

// nextStep starts one change that brings Raft's servers closer to the layout, or returns nil.
// Voters are added before others go.
func (r *reign) nextStep(l *layout.Layout) raft.Future {
	servers := r.servers()
	votes := make(map[raft.ServerID]bool, len(servers))
	for _, server := range servers {
		votes[server.ID] = server.Suffrage == raft.Voter
	}
	var candidates, awaited []candidate
	for _, node := range l.Nodes {
		id := serverID(node.ID, node.Seat)
		voter, listed := votes[id]
		if !listed {
			return r.raft.AddNonvoter(id, raft.ServerAddress(id), 0, errandLimit)
		}
		silence, answers := r.silence(id)
		if c := (candidate{id, node.Machine(), voter, node.ID == r.self, silence > replaceAfter}); voter || answers {
			candidates = append(candidates, c)
		} else if !c.lost {
			awaited = append(awaited, c)
		}
	}
	chosen := chooseVoters(candidates)
	for _, c := range chosen {
		if !c.voter {
			r.log.Info("A node becomes a voter", "node", nodeOf(c.id))
			return r.raft.AddVoter(c.id, raft.ServerAddress(c.id), 0, errandLimit)
		}
	}
	// A new seat, and any seat of a new leader, takes a moment to answer. The voters do not shrink for that.
	return r.nextRemoval(l, servers, chosen, len(chooseVoters(append(candidates, awaited...))))
}

// nextRemoval takes the vote of one server that is not chosen, if fewest voters are left then,
// or else drops one that is no member's seat.
func (r *reign) nextRemoval(l *layout.Layout, servers []raft.Server, chosen []candidate, fewest int) raft.Future {
	var voters []sitting
	var vacant raft.ServerID
	for _, server := range servers {
		node := l.Node(nodeOf(server.ID))
		member := node != nil && serverID(node.ID, node.Seat) == server.ID
		if server.Suffrage == raft.Voter {
			silence, answers := r.silence(server.ID)
			stays := slices.ContainsFunc(chosen, func(c candidate) bool { return c.id == server.ID })
			voters = append(voters, sitting{id: server.ID, stays: stays, member: member, answers: answers, silence: silence})
		} else if !member {
			vacant = server.ID
		}
	}
	if spare, found := nextToGo(voters); found && len(chosen) > 0 && len(voters) > fewest {
		if spare == serverID(r.self, r.seat) {
			return r.handOver(chosen)
		}
		r.log.Info("A node stops being a voter", "node", nodeOf(spare))
		return r.raft.DemoteVoter(spare, 0, errandLimit)
	}
	if vacant == "" {
		return nil
	}
	r.transport.forget(vacant)
	delete(r.listed, vacant)
	return r.raft.RemoveServer(vacant, 0, errandLimit)
}

// handOver asks a voter that has the whole log to take over, or returns nil. Raft refuses all changes
// once it has asked twice in vain for one to catch up.
func (r *reign) handOver(heirs []candidate) raft.Future {
	for _, heir := range heirs {
		if r.transport.lastTold(heir.id) == r.raft.LastIndex() {
			return r.raft.LeadershipTransferToServer(heir.id, raft.ServerAddress(heir.id))
		}
	}
	return nil
}

// flagFailures marks a node as failed when neither the leader nor gossip hears it, so that one
// broken link is not enough.
func (r *reign) flagFailures(l *layout.Layout) {
	var flags layout.Batch
	for _, node := range l.Nodes {
		silence, answers := r.silence(serverID(node.ID, node.Seat))
		if failed := silence > answerLimit && r.control.Suspected(node.ID); failed && !node.Failed || answers && node.Failed {
			r.log.Warn("A node's state has changed", "node", node.ID, "address", node.BusAddress(), "failed", failed)
			flags = append(flags, layout.SetFailed{Node: node.ID, Failed: failed})
		}
	}
	if len(flags) > 0 {
		ctx, cancel := context.WithTimeout(r.ctx, errandLimit)
		defer cancel()
		_ = r.propose(ctx, flags) // The next round tries again.
	}
}
