package control

// Raft logs cannot merge, so of two lone nodes only one may found a cluster. Both hold their
// forming locks while that is settled: the one that was asked founds, and the other joins before
// it lets go. Meetings that share a node therefore happen one after another, and all but the
// first find that node in a cluster. The asked node never waits for its lock, so two that ask
// each other cannot deadlock; they try again after a random pause.

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/sorrel-db/sorrel/internal/cluster/bus"
	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/pace"
)

const meetService = "meet"

var errBusy = errors.New("the node is busy meeting another")

// meeting is a request of the meeting service. With neither Invite nor Join it only asks.
type meeting struct {
	// Invite is the caller's Standing. It asks the other node to be in one cluster with it.
	Invite *Standing `json:",omitempty"`
	// Join asks a member to admit the caller.
	Join *layout.Join `json:",omitempty"`
}

// Standing is what a node tells about its membership.
type Standing struct {
	Node layout.NodeID
	// Cluster is empty if the node is alone or forgotten.
	Cluster string
	Group   string
	Members int
}

type answer struct {
	Standing
	// Layout is the one with the caller in it, after a Join.
	Layout  *layout.Layout  `json:",omitempty"`
	Refusal *layout.Refusal `json:",omitempty"`
}

func (c *Control) standing() Standing {
	st := c.state.Load()
	if st.Forgotten {
		return Standing{Node: st.Self, Group: st.Layout.Group, Members: 1}
	}
	return Standing{st.Self, st.Layout.Cluster, st.Layout.Group, len(st.Layout.Nodes)}
}

// Probe asks the node at a bus address about itself. If it is a member of the same cluster, the
// two thereby learn each other's addresses.
func (c *Control) Probe(ctx context.Context, address string) (Standing, error) {
	a, err := c.visit(ctx, address, func() meeting { return meeting{} })
	return a.Standing, err
}

// Meet brings this node and the one at a bus address into one cluster, and returns when both are
// members. A node that is alone joins the other's cluster, with its slots. Meet tries until the
// context ends, unless it is refused for good.
func (c *Control) Meet(ctx context.Context, address string) error {
	for wait := 20 * time.Millisecond; ; wait = min(2*wait, 500*time.Millisecond) {
		err := c.meetOnce(ctx, address)
		var refusal *layout.Refusal
		final := errors.As(err, &refusal) || errors.Is(err, ErrOtherCluster) || errors.Is(err, ErrClosed) || errors.Is(err, bus.ErrClosed) || bus.Denied(err)
		if err == nil || final || !pace.Pause(ctx, rand.N(wait), nil) {
			return err
		}
	}
}

func (c *Control) meetOnce(ctx context.Context, address string) error {
	ctx, cancel := context.WithTimeout(ctx, 2*errandLimit)
	defer cancel()
	// Asking first keeps the lock free while nobody is there.
	other, err := c.Probe(ctx, address)
	if err != nil || other.Node == c.Self() {
		return err
	}
	if other.Cluster != "" && other.Cluster == c.standing().Cluster {
		c.compare(ctx, other.Node) // Either may have been forgotten and not know.
	}
	if err := c.lock(ctx); err != nil {
		return err
	}
	mine := c.standing()
	if mine.Cluster == "" || other.Members > 1 && mine.Members == 1 {
		defer c.unlock()
	} else {
		c.unlock() // The other node may ask this one to admit it.
		mine.Members = max(mine.Members, 2)
	}
	a, err := c.visit(ctx, address, func() meeting { return meeting{Invite: &mine} })
	switch {
	case err != nil || a.Cluster == mine.Cluster:
		return err
	case mine.Members > 1 && c.standing().Members == 1:
		return errBusy
	case mine.Members > 1:
		return ErrOtherCluster
	}
	return c.join(ctx, address)
}

// visit makes a request, which may depend on what the node learns by connecting.
func (c *Control) visit(ctx context.Context, address string, request func() meeting) (a answer, err error) {
	v, err := c.bus.Visit(ctx, address, meetService)
	if err != nil {
		return a, err
	}
	defer v.Close()
	if v.Peer.ID != c.Self() {
		c.learnIP(v.Peer.LocalIP)
	}
	a, err = bus.AskJSON[answer](ctx, v, request())
	if err == nil && a.Refusal != nil {
		err = a.Refusal
	}
	return a, err
}

func (c *Control) serveMeet(ctx context.Context, from bus.Peer, request meeting) (a answer, err error) {
	ctx, cancel := context.WithTimeout(ctx, errandLimit)
	defer cancel()
	switch {
	case request.Join != nil:
		a.Layout, err = c.admit(ctx, *request.Join)
	case request.Invite != nil:
		c.learnIP(from.LocalIP)
		err = c.accept(ctx, from, *request.Invite)
	}
	if a.Standing = c.standing(); errors.As(err, &a.Refusal) {
		err = nil
	}
	return a, err
}

// accept answers an invitation: the node stays in its cluster, joins the caller's, or founds one.
func (c *Control) accept(ctx context.Context, from bus.Peer, theirs Standing) error {
	if theirs.Group != c.options.Group {
		return &layout.Refusal{Reason: layout.ErrConflict, Text: fmt.Sprintf("The node is %s", describeGroup(c.options.Group))}
	}
	if theirs.Cluster != "" && theirs.Cluster == c.standing().Cluster {
		c.compare(ctx, theirs.Node)
	}
	stays := func() bool {
		mine := c.standing()
		return mine.Cluster != "" && (mine.Members > 1 || theirs.Members == 1 || theirs.Cluster == mine.Cluster)
	}
	if stays() {
		return nil
	}
	select {
	case c.forming <- struct{}{}:
		defer c.unlock()
	default:
		return errBusy
	}
	switch {
	case c.closed.Load():
		return ErrClosed
	case stays():
		return nil
	case theirs.Cluster != "":
		return c.join(ctx, from.Address)
	}
	return c.found()
}

func (c *Control) found() error {
	if err := c.standAlone(); err != nil {
		return err
	}
	st := *c.state.Load()
	described, err := st.Layout.Apply(layout.Describe{Node: st.Self, Profile: c.wantedProfile()})
	if err != nil {
		return err
	}
	st.Seat = newSeat()
	st.Layout = described.Founded(layout.NewID[string](), 0, st.Self, st.Seat)
	c.log.Info("Founding a cluster", "cluster", st.Layout.Cluster)
	return c.enter(st, true)
}

// standAlone makes a lone node of one that is forgotten, or the only member of its cluster.
func (c *Control) standAlone() error {
	if c.View().Cluster == "" {
		return nil
	}
	c.endSession()
	st := *c.state.Load()
	if st.Forgotten {
		return c.leave(c.alone(st.Self))
	}
	return c.leave(state{Self: st.Self, Layout: st.Layout.Founded("", 0, st.Self, "")})
}

// leave ends the node's membership. The caller holds forming.
func (c *Control) leave(next state) error {
	c.endSession()
	err := c.replace(next)
	if err == nil {
		c.removeOldLogs(next)
	}
	return err
}

// join asks a member to admit this node. The caller holds forming.
func (c *Control) join(ctx context.Context, address string) error {
	if err := c.standAlone(); err != nil {
		return err
	}
	next := state{Self: c.Self(), Seat: newSeat()}
	a, err := c.visit(ctx, address, func() meeting { return meeting{Join: c.application(next.Seat)} })
	if err != nil {
		return err
	}
	if next.Layout = a.Layout; next.Layout == nil || next.Layout.Node(next.Self) == nil {
		return errors.New("the cluster has not kept this node")
	}
	c.addresses.note(a.Node, address, true)
	c.log.Info("Joined a cluster", "cluster", next.Layout.Cluster, "through", address)
	return c.enter(next, false)
}

func (c *Control) application(seat string) *layout.Join {
	self, view := c.Snapshot()
	shard := view.ShardOf(self)
	return &layout.Join{
		Node:  layout.Node{ID: self, Shard: shard.ID, Profile: c.wantedProfile(), Seat: seat},
		Group: view.Group, Slots: shard.Slots, ConfigEpoch: shard.ConfigEpoch,
	}
}

func (c *Control) admit(ctx context.Context, join layout.Join) (*layout.Layout, error) {
	if mine := c.standing(); mine.Cluster != "" && mine.Members == 1 {
		// A cluster of one may be given up for another, but not while it grows.
		if err := c.lock(ctx); err != nil {
			return nil, err
		}
		defer c.unlock()
	}
	s := c.session.Load()
	if s == nil || c.Forgotten() {
		return nil, errBusy
	}
	err := s.propose(ctx, join)
	return c.View(), err
}
