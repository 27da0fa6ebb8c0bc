package failover

import (
	"cmp"

	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/replication"
	"github.com/sorrel-db/sorrel/internal/resp"
)

const errNoPrimary = resp.Error("MASTERDOWN This server is not serving while its group chooses a master")

// Gate says what a node that the layout names as a primary does with commands on its data.
type Gate uint8

const (
	// Waiting holds them, as the node is about to lead or to be replaced.
	Waiting Gate = iota
	// Serving runs them.
	Serving
	// Refusing turns them away, as the node has been unable to serve for some time.
	Refusing
)

type gate struct {
	term  term
	state Gate
}

// Gate returns the gate for a layout in which this node is its shard's primary.
func (f *Failover) Gate(l *layout.Layout, self layout.NodeID) Gate {
	if g := f.gate.Load(); g.term == termOf(l, l.ShardOf(self)) {
		return g.state
	}
	return Waiting
}

// actor brings the server from one stance to the next, always by way of standby.
type actor struct {
	*Failover
	begun   bool
	inForce stance
	reign   *tenure
	primary replication.Address
	release func() // of the hold on writes
}

func (a *actor) run() {
	loaded := a.Loaded
	for {
		select {
		case <-a.ordered:
		case <-loaded:
			loaded = nil
		case <-a.ctx.Done():
			return
		}
		a.act()
	}
}

func (a *actor) act() {
	a.mu.Lock()
	next, reign := a.wanted, a.tenure
	a.mu.Unlock()
	old, primary := a.inForce, a.address(next.primary)
	if !a.begun || next.role != old.role || next.term != old.term || primary != a.primary || reign != a.reign {
		// A node that starts alone is a primary already.
		if a.begun || next.role != leading {
			a.standBy(next.term, primary)
		}
		none := replication.Address{}
		if a.OnDemotion != nil && a.begun && (a.reign != nil || a.primary == none && primary != none) {
			a.OnDemotion()
		}
		a.begun, a.primary, a.reign = true, primary, reign
		a.take(next, reign)
	}
	if next.held && a.release == nil {
		a.release = a.Engine.Hold(engine.PauseWrites)
	}
	a.setGate(next)
	if !next.held && a.release != nil {
		a.release()
		a.release = nil
	}
	empty := false
	if next.role == standby {
		a.Engine.Exclusively(func(c *engine.Call) { empty = len(c.Sizes()) == 0 })
	}
	a.mu.Lock()
	a.inForce, a.actual, a.empty = next, next, empty
	a.mu.Unlock()
	a.woken.Ring()
}

func (a *actor) address(p layout.Profile) replication.Address {
	if a.Engine.Settings().Current().TLSReplication {
		p.Port = cmp.Or(p.TLSPort, p.Port)
	}
	return replication.Address{Host: p.IP, Port: p.Port}
}

// standBy returns once the server takes no write and has no link, and every reply of its reign
// has been cleared to leave or is lost for good.
func (a *actor) standBy(in term, primary replication.Address) {
	a.setGate(stance{term: in})
	a.Replication.StandBy(primary)
	if a.reign == nil {
		return
	}
	var settled bool
	a.Engine.EndReign(func() bool {
		settled = a.reign.end(a.Stream.State().End)
		return settled
	}, func() { a.Replication.SetControl(a.control()) })
	if !settled {
		a.log.Warn("This node is no longer the primary, and closes the clients whose replies it cannot vouch for")
	}
}

func (a *actor) control() replication.Control {
	self, view := a.Control.Snapshot()
	return replication.Control{NodeID: string(self), Dial: a.DialPrimary, OwnPassword: view.Group != ""}
}

func (a *actor) take(next stance, reign *tenure) {
	c := a.control()
	switch next.role {
	case following:
		c.OnPrimaryMessage = func(message []byte) {
			if p, ok := decodePing(message); ok {
				a.step(func(m *machine, _ *facts) { m.hear(next.term, p) })
			}
		}
		a.Replication.SetControl(c)
		a.Replication.FollowIn(next.term.String(), a.primary)
	case leading:
		c.Policy, c.Term = reign, next.term.String()
		c.OnAck = func(id string, position int64) {
			var arrived bool
			if reign.update(func() { arrived = reign.ledger.ack(a.Elapsed(), layout.NodeID(id), position) }); arrived {
				a.woken.Ring()
			}
		}
		c.OnReplicaMessage = func(id string, message []byte) {
			if g, ok := decodeGrant(message); ok {
				if reign.update(func() { reign.ledger.grant(a.Elapsed(), layout.NodeID(id), g) }); g.Leaving {
					a.woken.Ring()
				}
			}
		}
		self, view := a.Control.Snapshot()
		a.Replication.Lead(c, len(view.ShardOf(self).Replicas) > 0)
	}
}

func (a *actor) setGate(s stance) {
	next := gate{s.term, Waiting}
	if s.closed {
		next.state = Refusing
	} else if s.role == leading {
		next.state = Serving
	}
	changed := *a.gate.Swap(&next) != next
	switch {
	case a.OnGate == nil && next.state != Serving && s.role != following:
		a.Engine.Refuse(engine.NoPrimary, errNoPrimary)
	case a.OnGate == nil:
		a.Engine.Refuse(engine.NoPrimary, nil)
	case changed:
		a.OnGate()
	}
}
