package failover

// The protocol
//
// A shard's *members* are its primary and its in-sync replicas, as the layout has them. The aim is
// one invariant: every member has acknowledged every write that any client has been shown.
// Whoever is promoted must be a member, so it has them all. Raft orders the changes of the
// members, and each is a compare-and-set on the shard's epoch and set version.
//
// Writes. A primary releases a reply when all the replicas that it *awaits* have acknowledged what
// the reply shows. It starts to await a replica before it proposes to add it, and proposes only
// when that has all that could have been released without it. It stops only when it has seen the
// set version move on without the replica. Since nobody else adds to the set, those it awaits
// always include the committed set, however old its view.
//
// Reads. A primary that has been replaced must not answer from its old data. So it pings its
// replicas, and each *grants* a ping by promising not to seek promotion for promiseTime after
// receiving it. The primary's lease lasts for the shorter leaseTime from the sending of the oldest
// ping among the last that each awaited replica has granted. It is checked after a command has
// run and before its reply leaves. Only the rates of clocks matter, never their readings.
//
// Promotion. A replica first drops its link, so that it neither acknowledges nor grants, and then
// waits out its promise. The primary awaits it, and so can now release nothing. From proposing
// itself until it sees the epoch or the set version change, it stays *fenced*, since a proposal
// that has timed out may yet commit. If the primary is alive and has it removed first, the
// proposal fails. A primary that awaits nobody has no possible successor, and needs no lease.
//
// Restarts. A crash can take the end of a journal, or all of it, so a member that has restarted
// is not *trusted* until it has caught up with a primary, or unless it stopped in good order and
// has loaded all that it had. It has also forgotten its promise and its proposals, so it starts
// with a full promise, and fenced. A restarted primary has forgotten whom it awaited, and leads
// again only in a new epoch, which it has to win like any other; see elect. Replicas link only to
// a primary that leads in the term that they expect, so one that comes back empty wipes nobody.
//
// Handover. A primary holds writes until its replicas have them all, stops serving, and only then
// proposes its heir. No lease has to run out.
//
// Resignation. A primary whose journal takes nothing more just stops leading, since it may be unable
// to write Raft's log too. Its replicas replace it as they would one that is silent.
//
// This file and those that it calls are pure: facts and events go in, orders come out. Orders
// state what should be, and the next facts tell what is.

import (
	"time"

	"github.com/sorrel-db/sorrel/internal/cluster/layout"
)

const (
	// pingInterval is the least time between pings, which then go out with every other step.
	pingInterval = 150 * time.Millisecond
	// dropAfter is the silence or the lag after which a replica is removed from the set. It is less
	// than leaseTime, so that the death of a replica holds up no read of settled data.
	dropAfter = time.Second
	// The difference between these two allows for clocks whose rates differ by 13%.
	leaseTime   = 1100 * time.Millisecond
	promiseTime = 1250 * time.Millisecond
	// closeAfter is for how long clients wait for a primary that cannot serve, before they are refused.
	closeAfter = 3 * time.Second
	// resignAfter is the least time for which a primary bears with a journal that stands still.
	resignAfter = 10 * time.Second
)

// term is the time in which one node is a shard's primary.
type term struct {
	Generation uint64
	Shard      layout.ShardID
	Epoch      uint64
}

func termOf(l *layout.Layout, shard *layout.Shard) term {
	return term{l.Generation, shard.ID, shard.Epoch}
}

// ballot is what a proposal about a shard's members is conditional on.
type ballot struct {
	term
	syncVersion uint64
}

type role uint8

const (
	// standby neither changes its data nor lets anybody copy it.
	standby role = iota
	following
	leading
)

// stance is what the server does.
type stance struct {
	role role
	term term
	// primary is the shard's, unless that is this node.
	primary layout.Profile
	// held makes writes wait, for a handover.
	held bool
	// closed refuses the clients of a primary, who would otherwise wait.
	closed bool
}

// rules are the settings that the protocol heeds.
type rules struct {
	nodeTimeout time.Duration
	async       bool
	// maxAge is the silence after which an asynchronous replica is too stale to take over; 0 is none.
	maxAge time.Duration
	// migrate lets replicas move to other shards, as long as barrier of them stay.
	migrate bool
	barrier int
}

// facts are what a node knows at one moment. They are gathered after the last orders were given.
type facts struct {
	now     time.Duration
	self    layout.NodeID
	layout  *layout.Layout
	current bool
	rules   rules
	// stance is the one in force.
	stance stance
	loaded bool
	data   extent
	// shipped is how much of the data replicas can have been sent.
	shipped int64
	// empty is known only on standby.
	empty bool
	// linked says that the node has been synced and reads its primary's stream.
	linked bool
	// replicas is what the present reign has heard.
	replicas             map[layout.NodeID]progress
	proposing, surveying bool
}

func (f *facts) shard() *layout.Shard { return f.layout.ShardOf(f.self) }

func (f *facts) ballot() ballot {
	shard := f.shard()
	return ballot{termOf(f.layout, shard), shard.SyncVersion}
}

// ping is a primary's request for a lease.
type ping struct {
	SentAt time.Duration
	// End is where its journal ends.
	End int64
}

// grant is a replica's answer.
type grant struct {
	SentAt           time.Duration
	Trusted, Leaving bool
}

// orders are what a node is to do.
type orders struct {
	stance stance
	// awaited is for a node that is to lead, and is in force before its stance is.
	awaited []layout.NodeID
	// ping goes to all the shard's replicas.
	ping  *ping
	grant *grant
	// survey asks for the reports of the shard's other nodes.
	survey  bool
	propose layout.Change
	// hurry asks for the next step within moments.
	hurry bool
	// stalled says why a shard without a serving primary gets none.
	stalled string
}

// machine is one run of one node.
type machine struct {
	term term
	// since is when the node has learned of the term, or has stopped leading in it.
	since time.Duration
	// awake says that the node has been current in this run.
	awake bool

	trusted bool
	// had is what the node had when it was last trusted, or when its last run ended.
	had *mark
	// owed is the primary's end in the first ping since the node has been linked, or -1.
	owed int64

	pinged       *ping
	heardAt      time.Duration
	promisedTill time.Duration
	fence        *ballot
	// claimed says that the node has proposed itself in this term.
	claimed bool

	election election
	reign    *reign
	heir     *heir
	// resigned is the jam that has ended this term's reign, for as long as it lasts.
	resigned *jam
	forced   *forced
	leaving  bool
	roaming  roaming
}

func newMachine(now time.Duration, had *mark) *machine {
	return &machine{since: now, had: had, owed: -1, heardAt: now, promisedTill: now + promiseTime}
}

// hear takes a ping that has come over the link of a term. The next step answers it.
func (m *machine) hear(from term, p ping) {
	if from == m.term {
		m.pinged = &p
	}
}

func (m *machine) step(f *facts) (o orders) {
	shard := f.shard()
	m.reviewTrust(f)
	m.enterTerm(f)
	m.reviewJam(f)
	o.stance.term = m.term
	if shard.Primary != f.self {
		o.stance.primary = f.layout.Node(shard.Primary).Profile
	}
	switch {
	case m.reign != nil:
		m.lead(f, &o)
	case !f.current || !f.loaded:
	case shard.Primary == f.self:
		m.reclaim(f, &o)
	default:
		m.follow(f, &o)
	}
	if shard.Primary == f.self && m.reign == nil {
		o.stance.closed = f.now-m.since > closeAfter
	}
	if f.current && o.propose == nil && !m.leaving {
		o.propose = m.roaming.step(f)
	}
	m.pinged = nil
	return o
}

// reviewTrust keeps trusted true only while the data still has all that it had.
func (m *machine) reviewTrust(f *facts) {
	if !f.loaded {
		return
	}
	shard := f.shard().ID
	if !f.linked || f.stance.term != m.term {
		m.owed = -1
	} else if m.pinged != nil && m.owed < 0 {
		m.owed = m.pinged.End
	}
	kept := m.had != nil && m.had.Shard == shard && f.data.includes(m.had.History, m.had.End)
	if m.trusted && !kept {
		m.owed = -1
	}
	m.trusted = kept || m.term.Shard == shard && (m.reign != nil || m.owed >= 0 && f.data.End >= m.owed)
	if m.had = nil; m.trusted {
		m.had = &mark{shard, f.data.ID, f.data.End}
	}
}

// enterTerm follows the layout from one term to the next.
func (m *machine) enterTerm(f *facts) {
	b, shard := f.ballot(), f.shard()
	alone := f.layout.Cluster == ""
	if b.term != m.term {
		crowned := m.awake && shard.ID == m.term.Shard && (m.trusted || m.claimed)
		m.term, m.since, m.heardAt, m.owed = b.term, f.now, f.now, -1
		m.reign, m.heir, m.resigned, m.pinged, m.claimed, m.election = nil, nil, nil, nil, false, election{}
		// Whoever has proposed this has seen to the old primary's lease. A recovery may have undone it.
		if shard.Primary == f.self && crowned && f.current {
			m.reign = newReign(f)
		}
	}
	if alone && m.reign == nil && f.layout.Group == "" {
		m.reign = newReign(f)
	}
	if f.current && !m.awake {
		if m.awake = true; shard.IsInSync(f.self) {
			m.fence = &b
		}
	}
	if m.fence != nil && *m.fence != b {
		m.fence = nil
	}
}

// follow is the step of a replica.
func (m *machine) follow(f *facts, o *orders) {
	if m.campaign(f, o) || m.fence != nil {
		return
	}
	o.stance.role = following
	if m.pinged != nil {
		m.heardAt, m.promisedTill, m.election = f.now, f.now+promiseTime, election{}
		o.grant = &grant{m.pinged.SentAt, m.trusted, m.leaving}
	}
}

// reclaim is the step of a primary that does not lead: it has restarted, or has retired.
func (m *machine) reclaim(f *facts, o *orders) {
	if h := m.heir; h != nil && f.now < h.deadline && f.shard().SyncVersion == h.promote.SyncVersion {
		if o.hurry = true; f.stance.role == standby && !f.proposing {
			o.propose = h.promote
		}
		return
	}
	// A group's member serves only once there is a group.
	if m.heir = nil; f.layout.Cluster != "" {
		m.campaign(f, o)
	}
}
