package failover

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/journal"
)

const tick = 20 * time.Millisecond

// world simulates one shard: its machines, their data and links, Raft, and clients.
type world struct {
	rng   *rand.Rand
	now   time.Duration
	rules rules
	nodes []*server
	// log is what Raft has committed.
	log    []*layout.Layout
	timers []timer
	serial int
	// cut[a][b] stops what a sends to b.
	cut [4][4]bool
	// shown is the writes that clients have seen, in order.
	shown []int
	fault string
	// undecided counts the proposals that may yet commit, and nominated those that promote each node.
	undecided int
	nominated map[layout.NodeID]int
	trace     []string
}

type timer struct {
	at  time.Duration
	run func()
}

// server outlives its runs.
type server struct {
	*run
	index      int
	id         layout.NodeID
	rate       float64
	pausedTill time.Duration
	raftless   bool
	// jammedAt, if not nil, is how many writes the journal has taken, and it takes no more.
	jammedAt    *int
	view        int
	lineage     journal.Lineage
	writes      []int
	stoppedWith *mark
}

type run struct {
	machine              *machine
	current              bool
	wanted, actual       stance
	ledger, ruling       *ledger
	void                 bool
	link                 *link
	replies              []reply
	proposing, surveying bool
}

// reply shows the first position writes, to a client that asked when atLeast had been shown.
type reply struct{ position, atLeast int }

// link delivers in order, or not at all.
type link struct {
	primary  *server
	ledger   *ledger
	term     term
	sent     int
	down, up []func()
}

func newWorld(seed uint64, size int, async bool) *world {
	w := &world{rng: rand.New(rand.NewPCG(seed, 1)), rules: rules{nodeTimeout: 2 * time.Second, async: async}, nominated: map[layout.NodeID]int{}}
	var l *layout.Layout
	for i := range size {
		s := &server{index: i, id: layout.NodeID(fmt.Sprintf("%040d", i)), rate: 0.94 + 0.12*w.rng.Float64(), lineage: journal.Lineage{ID: w.name()}}
		self := layout.Node{ID: s.id, Shard: layout.ShardID(s.id), Profile: layout.Profile{Port: i}}
		if w.nodes = append(w.nodes, s); i == 0 {
			l = layout.Lone(s.id, self.Shard, self.Profile, "g").Founded("c", 0, s.id, "")
		} else {
			l, _ = l.Apply(layout.Join{Node: self, Group: "g"})
		}
		w.start(s)
	}
	w.log = []*layout.Layout{l}
	return w
}

func (w *world) name() string { w.serial++; return fmt.Sprint("h", w.serial) }

func (w *world) note(format string, args ...any) {
	w.trace = append(w.trace, fmt.Sprint(w.now, " ", fmt.Sprintf(format, args...)))
}

func (w *world) chance(p float64) bool { return w.rng.Float64() < p }

func (w *world) upTo(d time.Duration) time.Duration { return time.Duration(w.rng.Int64N(int64(d))) }

func (w *world) after(d time.Duration, run func()) {
	w.timers = append(w.timers, timer{w.now + d, run})
}

func (w *world) shard() *layout.Shard { return &w.log[len(w.log)-1].Shards[0] }

func (w *world) clock(s *server) time.Duration { return time.Duration(float64(w.now) * s.rate) }

func (w *world) awake(s *server) bool { return s.run != nil && w.now >= s.pausedTill }

func (w *world) reach(a, b *server) bool {
	return w.awake(b) && !w.cut[a.index][b.index] && !w.cut[b.index][a.index]
}

func (s *server) journaled() int {
	if s.jammedAt != nil {
		return min(*s.jammedAt, len(s.writes))
	}
	return len(s.writes)
}

// jam stops a node's journal for a time.
func (w *world) jam(s *server, length time.Duration) {
	s.jammedAt = new(s.journaled())
	w.after(length, func() {
		if s.jammedAt = nil; s.run != nil && s.link != nil {
			w.acknowledge(s)
		}
	})
}

func (w *world) start(s *server) {
	s.run, s.stoppedWith, s.pausedTill = &run{machine: newMachine(w.clock(s), s.stoppedWith)}, nil, 0
}

func (w *world) facts(s *server) *facts {
	end := int64(len(s.writes))
	f := &facts{
		now: w.clock(s), self: s.id, layout: w.log[s.view], current: s.current, rules: w.rules, stance: s.actual, loaded: true,
		data: extent{s.lineage, end}, shipped: int64(s.journaled()), empty: end == 0, linked: s.link != nil, proposing: s.proposing, surveying: s.surveying,
	}
	if s.ledger != nil {
		f.replicas = maps.Clone(s.ledger.replicas)
	}
	return f
}

func (w *world) advance(d time.Duration) {
	for end := w.now + d; w.now < end && w.fault == ""; w.now += tick {
		timers := w.timers
		w.timers = nil
		for _, t := range timers {
			if t.at <= w.now {
				t.run()
			} else {
				w.timers = append(w.timers, t)
			}
		}
		for _, i := range w.rng.Perm(len(w.nodes)) {
			if s := w.nodes[i]; w.awake(s) {
				w.turn(s)
			}
		}
	}
}

// turn has a node do some of the things that it can.
func (w *world) turn(s *server) {
	if w.serve(s); !s.raftless && w.chance(0.4) {
		s.view, s.current = len(w.log)-1, true
	}
	w.carry(s)
	if w.chance(0.5) {
		w.step(s)
	}
	if w.chance(0.5) {
		w.act(s)
	}
}

func (w *world) step(s *server) {
	f := w.facts(s)
	o := s.machine.step(f)
	if s.ledger != nil && (o.stance.role != leading || o.stance.term != s.wanted.term) {
		s.void, s.ledger = s.void || o.stance.term != s.wanted.term && s.ledger == s.ruling, nil
	}
	if s.wanted = o.stance; o.stance.role == leading {
		if s.ledger == nil {
			fresh := newLedger()
			s.ledger = &fresh
		}
		s.ledger.awaited = o.awaited
	}
	if l := s.link; l != nil && o.grant != nil {
		l.up = append(l.up, func() { l.ledger.grant(w.clock(l.primary), s.id, *o.grant) })
	}
	for _, r := range w.nodes {
		if o.ping != nil && r.run != nil && r.link != nil && r.link.ledger == s.ruling {
			l := r.link
			l.down = append(l.down, func() { r.machine.hear(l.term, *o.ping); w.step(r) })
		}
	}
	if o.propose != nil {
		w.propose(s, o.propose)
	}
	if o.survey {
		w.survey(s, o.stance.term)
	}
}

// propose lets a change commit soon, or long after its proposer has given up or died, or never.
func (w *world) propose(s *server, change layout.Change) {
	r, delay := s.run, w.upTo(100*time.Millisecond)
	if r.proposing = true; s.raftless {
		delay = w.upTo(8 * time.Second)
	}
	w.after(min(delay+w.upTo(50*time.Millisecond), proposalLimit), func() { r.proposing = false })
	if s.raftless && w.chance(0.3) {
		return
	}
	promote, _ := change.(layout.Promote)
	w.undecided++
	w.nominated[promote.Node]++
	w.after(delay, func() {
		w.undecided--
		w.nominated[promote.Node]--
		if next, err := w.log[len(w.log)-1].Apply(change); err == nil {
			w.log = append(w.log, next)
			w.note("%d commits %T: primary %s, %d in sync", s.index, change, next.Shards[0].Primary[39:], len(next.Shards[0].InSync))
		}
	})
}

func (w *world) survey(s *server, in term) {
	r, reports := s.run, map[layout.NodeID]report{}
	r.surveying = true
	w.after(tick, func() {
		delay := tick
		for _, other := range w.nodes {
			if !w.reach(s, other) {
				delay = surveyLimit
			} else if other != s {
				w.step(other)
				reports[other.id] = other.machine.report(w.facts(other))
			}
		}
		w.after(delay, func() { r.surveying = false; r.machine.surveyed(w.clock(s), in, reports) })
	})
}

// act is the actor.
func (w *world) act(s *server) {
	if s.wanted.role != s.actual.role || s.wanted.term != s.actual.term {
		if s.ruling != nil {
			w.release(s)
		}
		s.link, s.ruling, s.replies, s.void = nil, s.ledger, nil, false
		if s.wanted.role == leading {
			s.lineage = s.lineage.Branch(w.name(), int64(len(s.writes)))
		}
		w.note("%d takes role %d in epoch %d with %d writes", s.index, s.wanted.role, s.wanted.term.Epoch, len(s.writes))
	}
	s.actual = s.wanted
}

// carry works the links of a node, in both its roles.
func (w *world) carry(s *server) {
	for _, r := range w.nodes {
		if r.run == nil || r.link == nil || r.link.ledger != s.ruling {
			continue
		}
		l := r.link
		if batch := slices.Clone(s.writes[l.sent:s.journaled()]); len(batch) > 0 {
			l.sent += len(batch)
			l.down = append(l.down, func() { r.writes = append(r.writes, batch...); w.acknowledge(r) })
		}
		for ; len(l.up) > 0 && !w.cut[r.index][s.index]; l.up = l.up[1:] {
			l.up[0]()
		}
	}
	if l := s.link; l != nil {
		for ; len(l.down) > 0 && !w.cut[l.primary.index][s.index] && w.chance(0.9); l.down = l.down[1:] {
			l.down[0]()
		}
		if l.primary.run == nil || l.primary.ruling != l.ledger {
			s.link = nil
		}
	} else if p := w.nodes[s.actual.primary.Port]; s.actual.role == following && w.reach(s, p) && p.actual.role == leading && p.actual.term == s.actual.term {
		w.sync(s, p)
	}
}

func (w *world) sync(s, p *server) {
	if s.jammedAt != nil || p.jammedAt != nil {
		return
	}
	if end := int64(len(s.writes)); !p.lineage.Includes(s.lineage.ID, end, int64(len(p.writes))) {
		s.lineage, s.writes = journal.Lineage{ID: p.lineage.ID}, slices.Clone(p.writes)
	} else if s.lineage.ID != p.lineage.ID {
		s.lineage = s.lineage.Branch(p.lineage.ID, end)
	}
	s.link = &link{primary: p, ledger: p.ruling, term: p.actual.term, sent: len(s.writes)}
	w.acknowledge(s)
}

func (w *world) acknowledge(s *server) {
	l, end := s.link, int64(s.journaled())
	l.up = append(l.up, func() { l.ledger.ack(w.clock(l.primary), s.id, end) })
}

// serve has clients read from and write to whoever thinks that it leads.
func (w *world) serve(s *server) {
	if s.actual.role != leading {
		return
	}
	if w.chance(0.3) && !s.actual.held {
		w.serial++
		s.writes = append(s.writes, w.serial)
	}
	s.replies = append(s.replies, reply{len(s.writes), len(w.shown)})
	w.release(s)
}

func (w *world) release(s *server) {
	position, until := s.ruling.limits()
	position = min(position, int64(s.journaled()))
	for ; len(s.replies) > 0 && !s.void && int64(s.replies[0].position) <= position && w.clock(s) < until; s.replies = s.replies[1:] {
		r := s.replies[0]
		// Writes are unique, so two histories that agree on one agree on all before it.
		if both := min(r.position, len(w.shown)); r.position < r.atLeast || both > 0 && s.writes[both-1] != w.shown[both-1] {
			w.fault = fmt.Sprintf("node %d shows %d writes that do not go on from the %d that clients have seen", s.index, r.position, len(w.shown))
			return
		}
		w.shown = append(w.shown, s.writes[min(len(w.shown), r.position):r.position]...)
	}
}
