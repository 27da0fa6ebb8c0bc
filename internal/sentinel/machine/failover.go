package machine

import (
	"cmp"
	"slices"
	"strings"
)

const quickRetries = 3

type stage uint8

const (
	electing stage = iota
	choosing
	promoting
	repointing // the promotion is a fact, and the other replicas are being turned to it
)

// progress is how far a replica has come in following the promoted one.
type progress uint8

const (
	untold progress = iota
	told
	syncing
	done
)

type repointed struct {
	progress progress
	toldAt   int64
}

// failover is one attempt of this sentinel's, in one epoch.
type failover struct {
	g      *group
	epoch  uint64
	forced bool
	stage  stage
	since  int64 // when the stage began

	chosen   *instance
	toldAt   int64
	replicas map[*instance]repointed
}

// advance takes the next step if it can, and reports whether another may follow.
func (f *failover) advance() bool {
	switch f.stage {
	case electing:
		return f.awaitVotes()
	case choosing:
		return f.choose()
	case promoting:
		return f.promote()
	}
	f.repointReplicas()
	return false
}

func (f *failover) enter(s stage) { f.stage, f.since = s, f.g.m.now }

func (f *failover) abort(channel string) {
	f.g.failover = nil
	f.g.primary.alert(channel)
}

// awaits reports whether the failover waits for a change in a server.
func (f *failover) awaits(i *instance) bool {
	r := f.replicas[i]
	return f.stage == promoting && i == f.chosen || (r.progress == told || r.progress == syncing) && i.m.age(r.toldAt) < 2*closeLookMs
}

func (f *failover) beginChoosing() {
	f.enter(choosing)
	f.g.primary.alert("+failover-state-select-slave")
	for _, r := range f.g.replicas {
		r.wantInfo()
	}
}

// choose compares offsets that were read after the election: older ones could favour a replica
// that lacks the primary's last writes. A replica has one ping period to answer.
func (f *failover) choose() bool {
	g, m := f.g, f.g.m
	if m.age(f.since) < m.periods.ping && slices.ContainsFunc(g.replicas, func(r *instance) bool { return !r.down() && !r.fresh() }) {
		return false
	}
	if f.chosen = g.bestReplica(); f.chosen == nil {
		f.abort("-failover-abort-no-good-slave")
		// Nothing has been done, so it may soon look again, but then leaves it to the others.
		if g.losses++; g.losses <= quickRetries {
			g.standAfter = m.now + m.periods.ping<<g.losses
		}
		return false
	}
	f.enter(promoting)
	f.chosen.alert("+selected-slave")
	f.chosen.note("+failover-state-send-slaveof-noone")
	return true
}

// bestReplica returns the replica to promote, or nil.
func (g *group) bestReplica() *instance {
	m := g.m
	maxInfoAge, maxLinkDown := 3*m.periods.info, 10*g.downAfter
	if g.primary.down() {
		maxInfoAge, maxLinkDown = 5*m.periods.ping, maxLinkDown+m.age(g.primary.validAt)
	}
	fit := slices.DeleteFunc(slices.Clone(g.replicas), func(r *instance) bool {
		return !r.reachable() || m.age(r.validAt) > 5*m.periods.ping || r.infoAt == 0 || m.age(r.infoAt) > maxInfoAge ||
			r.is(g.primary) || r.report.priority == 0 || r.report.linkDown > maxLinkDown
	})
	if len(fit) == 0 {
		return nil
	}
	// A server that has never followed this primary, such as a former one that has come back,
	// has an offset in another history. It is the last resort.
	stranger := func(r *instance) int { return map[bool]int{false: 1}[r.followed] }
	return slices.MinFunc(fit, func(a, b *instance) int {
		return cmp.Or(cmp.Compare(stranger(a), stranger(b)), cmp.Compare(a.report.priority, b.report.priority),
			cmp.Compare(b.report.offset, a.report.offset), strings.Compare(a.runID, b.runID))
	})
}

func (f *failover) promote() bool {
	g, m, r := f.g, f.g.m, f.chosen
	switch {
	case f.toldAt != 0 && r.fresh() && r.report.primary:
		return f.announce()
	case m.age(f.since) > g.failoverTimeout:
		f.abort("-failover-abort-slave-timeout")
	case r.down():
		// No client has been sent to it, so another may be tried at once.
		f.abort("-failover-abort-slave-timeout")
		g.standAfter = m.now
	case (f.toldAt == 0 || r.fresh() && m.age(f.toldAt) >= m.periods.ping) && r.repoint(nil):
		if f.toldAt == 0 {
			r.note("+failover-state-wait-promotion")
		}
		f.toldAt = m.now
	}
	return false
}

// announce makes the promotion the configuration of this epoch, and tells everyone.
func (f *failover) announce() bool {
	g, m := f.g, f.g.m
	f.enter(repointing)
	f.replicas, g.configEpoch, m.unsaved = map[*instance]repointed{}, f.epoch, true
	f.chosen.alert("+promoted-slave")
	if m.crash(CrashAfterPromotion) {
		return false
	}
	g.primary.alert("+failover-state-reconf-slaves")
	g.tellClients("leader", g.primary, f.chosen)
	for i := range g.instances() {
		i.greetedAt = 0
	}
	// Whatever the old primary accepts from here on is lost, so it is stopped if it can be.
	if g.primary.reachable() {
		g.primary.repoint(f.chosen)
	}
	return true
}

// repointReplicas keeps parallel-syncs replicas on their way, and ends the failover when no
// live one is left, or waiting is of no more use.
func (f *failover) repointReplicas() {
	g := f.g
	var waiting []*instance
	var busy int64
	for _, r := range g.replicas {
		if r.is(f.chosen) {
			continue
		}
		switch p := f.follow(r); {
		case r.down() || p == done:
		case p == untold:
			waiting = append(waiting, r)
		default:
			busy++
		}
	}
	late := g.m.age(f.since) > g.failoverTimeout
	if late {
		g.primary.alert("+failover-end-for-timeout")
	}
	for _, r := range waiting {
		if late && r.repoint(f.chosen) {
			r.note("+slave-reconf-sent-be")
		} else if !late && busy < g.parallelSyncs && !f.chosen.down() && r.repoint(f.chosen) {
			f.replicas[r], busy = repointed{told, g.m.now}, busy+1
			r.note("+slave-reconf-sent")
		}
	}
	if late || f.chosen.down() || busy == 0 && len(waiting) == 0 {
		g.primary.alert("+failover-end")
		g.switchTo(f.chosen)
	}
}

// follow brings a replica's progress up to date with its report.
func (f *failover) follow(r *instance) progress {
	m, state := f.g.m, f.replicas[r]
	if state.progress == told && r.fresh() && r.follows(f.chosen) {
		state.progress = syncing
		r.note("+slave-reconf-inprog")
	} else if state.progress == told && m.age(state.toldAt) > m.periods.reconfTimeout {
		state.progress = done
		r.note("-slave-reconf-sent-timeout")
	}
	if state.progress == syncing && r.inStepWith(f.chosen) {
		state.progress = done
		r.note("+slave-reconf-done")
	}
	f.replicas[r] = state
	return state.progress
}
