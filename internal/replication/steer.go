package replication

import (
	"strconv"

	"github.com/sorrel-db/sorrel/internal/replication/follow"
	"github.com/sorrel-db/sorrel/internal/resp"
)

// A control plane that chooses primaries changes the role through this file, and not through the
// settings. It names each primary's time in office with a term. A replica's link says which term it
// expects, and only the primary of that term feeds it. So a replica never copies a server that has
// merely come to have its primary's address, such as that primary after losing its data.

const errOtherTerm = resp.Error("NOMASTERLINK This server is not the master of that term")

// Address is where a primary is. The zero value is none.
type Address struct {
	Host string
	Port int
}

func (a Address) words() []string { return []string{a.Host, strconv.Itoa(a.Port)} }

// StandBy returns once the server takes no writes, has applied all that has arrived, and has no
// links. With a primary it shows as a replica whose link is down, and otherwise as a primary.
func (n *Node) StandBy(primary Address) {
	n.changing.Lock()
	defer n.changing.Unlock()
	if old := n.following(); old != nil {
		old.stop()
	}
	var u *upstream
	if primary != (Address{}) {
		u = n.newUpstream(primary.words(), nil)
		close(u.done)
	}
	n.change(func() { n.upstream, n.standby = u, true })
	if !n.engine.IsReplica() {
		n.engine.Demote()
	}
	c := *n.control.Load()
	c.Term = ""
	n.SetControl(c)
	n.fleet.dismiss()
}

// FollowIn has a server that stands by follow the primary of a term.
func (n *Node) FollowIn(term string, primary Address) {
	n.changing.Lock()
	defer n.changing.Unlock()
	if n.ctx.Err() == nil {
		u := n.newUpstream(primary.words(), nil)
		u.term = term
		n.change(func() { n.upstream = u })
		n.log.Info("This server is a replica", "primary", u.address())
		n.work.Go(u.run)
	}
}

// Lead makes a server that stands by, or has never been a replica, the primary of the control's
// term. With awaited set it keeps a journal from now on, without which no policy is asked.
func (n *Node) Lead(c Control, awaited bool) {
	n.changing.Lock()
	defer n.changing.Unlock()
	early := c
	early.Term = ""
	if n.SetControl(early); awaited {
		n.open(func() {})
	}
	if n.engine.IsReplica() {
		n.promote()
		n.change(func() { n.standby = false })
	}
	if !n.engine.IsReplica() {
		n.SetControl(c)
	}
}

// term returns the term that a replica expects, if any.
func (q *request) term() string { return q.handshake[follow.TermOption] }

// controlFor returns the control whose term a link is of, or nil.
func (n *Node) controlFor(q *request) *Control {
	if c := n.control.Load(); c.Term == q.term() {
		return c
	}
	return nil
}

// admits refuses a replica that expects another term than the server leads in.
func (n *Node) admits(q *request) error {
	if q.term() != "" && n.controlFor(q) == nil {
		return errOtherTerm
	}
	return nil
}
