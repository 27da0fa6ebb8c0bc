package machine

import (
	"fmt"
	"strconv"

	"github.com/sorrel-db/sorrel/internal/remote"
)

// Sentinels that act at once all find a primary down in the same moment, and would split the
// vote. So they stand in the order of their IDs, a step apart. Should the vote split all the
// same, the candidates see that in the answers and stand again soon.
const (
	standingStepMs = 100
	// eagerAskMs is the period of asking just after the primary has fallen silent, while the
	// others are about to notice, too.
	eagerAskMs = 50
	// unseenWinnerMs is the time for news to arrive from a candidate that may have won with the
	// votes of sentinels that this one cannot reach.
	unseenWinnerMs = 1000
)

type vote struct {
	leader string // empty after a restart, as the file keeps only the epoch
	epoch  uint64
}

// opinion is what a peer has said.
type opinion struct {
	helloAt       int64
	questionedAt  int64
	agreedAt      int64 // when it last said that the primary is down, if it still does
	vote          vote
	answeredEpoch uint64 // the last in which it has answered a request for its vote
}

// Opinion answers SENTINEL IS-MASTER-DOWN-BY-ADDR. Unless the candidate is "*", it is a request
// for this sentinel's vote, and the last vote that it has cast is returned.
func (m *Machine) Opinion(address Address, epoch uint64, candidate string) (down bool, leader string, voteEpoch uint64) {
	address, valid := parseAddress(address.Host, decimal(address.Port))
	g := find(m.groups, func(g *group) bool { return valid && m.same(g.primary.address, address) })
	if g == nil {
		return false, "", 0
	}
	if isID(candidate) && epoch <= maxEpoch && candidate != m.id && g.castVote(candidate, epoch) {
		// The candidate gets time to do its work. The jitter keeps later attempts apart.
		g.standAfter, m.yieldedAt = m.now+2*g.failoverTimeout+m.env.Rand.Int64N(1000), m.now
		if f := g.failover; f != nil && f.stage < promoting {
			f.abort("-failover-abort-not-elected")
		}
	}
	g.review()
	if down = g.primary.down() && !m.tilted(); candidate == "*" {
		return down, "", 0
	}
	return down, g.vote.leader, g.vote.epoch
}

// castVote votes, if the epoch is current, no vote has been cast in it, and the vote can be stored.
func (g *group) castVote(candidate string, epoch uint64) bool {
	m, previous := g.m, g.vote
	if m.raiseEpoch(epoch, g); epoch <= previous.epoch || epoch < m.epoch {
		return false
	}
	if g.vote = (vote{candidate, epoch}); m.Save() != nil {
		g.vote = previous
		return false
	}
	g.alert("+vote-for-leader", fmt.Sprint(candidate, " ", epoch))
	return true
}

func (g *group) askOpinions() {
	m, period := g.m, g.m.periods.ask
	if !g.primary.down() {
		return
	}
	r, epoch, candidate := request{purpose: forOpinion, about: g.primary}, m.epoch, "*"
	if f := g.failover; f != nil && f.stage == electing {
		r.epoch, epoch, candidate = f.epoch, f.epoch, m.id
	} else if g.odownSince == 0 && m.age(g.primary.downSince) < 2*m.periods.ping {
		period = min(period, eagerAskMs)
	}
	for _, p := range g.peers {
		if p.commands.ready(forOpinion) && m.now-p.questionedAt >= period {
			p.questionedAt = m.now
			at := m.words(g.primary.address)
			p.commands.send(r, "SENTINEL", "is-master-down-by-addr", at[0], at[1], strconv.FormatUint(epoch, 10), candidate)
		}
	}
}

func (i *instance) takeOpinion(r request, reply remote.Reply) {
	if len(reply.Elems) != 3 || r.about != i.g.primary {
		return
	}
	if i.agreedAt = 0; reply.Elems[0].Text == "1" {
		i.agreedAt = i.m.now
	}
	if epoch, valid := parseEpoch(reply.Elems[2].Text, maxEpoch); valid && r.epoch != 0 {
		if i.vote, i.answeredEpoch = (vote{epoch: epoch}), r.epoch; isID(reply.Elems[1].Text) {
			i.vote.leader = reply.Elems[1].Text
		}
	}
}

// countOpinions decides whether a quorum holds the primary to be down.
func (g *group) countOpinions() {
	m, agreeing := g.m, int64(0)
	if g.primary.down() {
		agreeing++
		for _, p := range g.peers {
			if p.agreedAt >= g.primary.downSince && m.age(p.agreedAt) <= 5*m.periods.ask {
				agreeing++
			}
		}
	}
	switch down := agreeing >= g.quorum; {
	case down && g.odownSince == 0:
		g.odownSince = m.now
		g.primary.alert("+odown", fmt.Sprintf("#quorum %d/%d", agreeing, g.quorum))
	case !down && g.odownSince != 0:
		g.odownSince, g.losses = 0, 0
		g.primary.alert("-odown")
	}
}

func (g *group) considerStanding() {
	m := g.m
	if g.odownSince == 0 || g.failover != nil {
		return
	}
	turn := max(g.odownSince, g.standAfter, m.yieldedAt)
	for _, p := range g.peers {
		if p.reachable() && p.runID < m.id {
			turn += standingStepMs
		}
	}
	// The epoch is common to all groups, and a request for a vote is refused once a later one
	// has arrived. So elections go one by one, unless one drags on.
	if c := m.candidate; c != nil && c.failover != nil && c.failover.stage == electing {
		turn = max(turn, c.failover.since+standingStepMs)
	}
	if m.now >= turn && m.now >= m.saveAfter {
		g.stand(false)
	}
}

// stand begins an election in a new epoch. A forced one needs nobody else's vote.
func (g *group) stand(forced bool) (begun bool) {
	m := g.m
	m.raiseEpoch(m.epoch+1, g)
	g.primary.alert("+try-failover")
	if !g.castVote(m.id, m.epoch) {
		g.primary.alert("-failover-abort-not-elected")
		return false
	}
	g.failover, m.candidate = &failover{g: g, epoch: m.epoch, forced: forced, since: m.now}, g
	g.standAfter = m.now + 2*g.failoverTimeout + m.env.Rand.Int64N(1000)
	for _, p := range g.peers {
		p.questionedAt = 0
	}
	return true
}

func (g *group) majority() int64 { return int64(len(g.peers)+1)/2 + 1 }

// tally is the state of an election in which this sentinel stands.
type tally struct {
	won bool
	// beaten says that another has won, or is standing in a later epoch.
	beaten bool
	// split says that all who can be reached have answered, not all in favour.
	split, unanswered bool
}

func (g *group) tally(epoch uint64) (t tally) {
	needed, votes := max(g.majority(), g.quorum), map[string]int64{g.m.id: 1}
	waiting, refused := false, false
	for _, p := range g.peers {
		switch {
		case p.answeredEpoch != epoch:
			t.unanswered, waiting = true, waiting || p.reachable()
		case p.vote.epoch == epoch:
			votes[p.vote.leader]++
			t.beaten = t.beaten || votes[p.vote.leader] >= needed
			refused = refused || p.vote.leader != g.m.id
		default:
			t.beaten, refused = t.beaten || p.vote.epoch > epoch, true
		}
	}
	t.won, t.split = votes[g.m.id] >= needed, refused && !waiting
	return t
}

func (f *failover) awaitVotes() (advanced bool) {
	g, m := f.g, f.g.m
	switch t := g.tally(f.epoch); {
	case f.forced || t.won && g.primary.down():
		g.primary.alert("+elected-leader")
		if m.crash(CrashAfterElection) {
			return false
		}
		f.beginChoosing()
		return true
	case !g.primary.down():
		g.standAfter = m.now
	case t.beaten || m.age(f.since) > min(m.periods.election, g.failoverTimeout):
	case t.split:
		pause := m.env.Rand.Int64N(4 * standingStepMs << min(g.losses, 20))
		if g.losses++; t.unanswered {
			pause += unseenWinnerMs
		}
		g.standAfter = min(g.standAfter, m.now+pause)
	default:
		return false
	}
	f.abort("-failover-abort-not-elected")
	return false
}
