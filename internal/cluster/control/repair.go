package control

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/sorrel-db/sorrel/internal/cluster/bus"
	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/pace"
)

const (
	compareService = "compare"
	// searchInterval is how often a member looks for those it has lost, and searchWidth for how many.
	searchInterval = 400 * time.Millisecond
	searchWidth    = 3
	// A generation's high half counts recoveries. The low half is random, so that of two recoveries
	// at the same time one wins.
	generationStep = 1 << 32
)

// ErrHasQuorum is Recover's error when there is nothing to recover from.
var ErrHasQuorum = errors.New("a majority of the cluster's voters answers, so there is nothing to recover from")

// position is how far a member's layout has come.
type position struct{ Generation, Version uint64 }

func positionOf(l *layout.Layout) position { return position{l.Generation, l.Version} }

func (p position) before(q position) bool {
	return p.Generation < q.Generation || p.Generation == q.Generation && p.Version < q.Version
}

// serveCompare returns the layout if it is later than the caller's.
func (c *Control) serveCompare(_ context.Context, from bus.Peer, theirs position) (*layout.Layout, error) {
	view := c.View()
	if s := c.session.Load(); s != nil && theirs.Generation > view.Generation {
		select {
		case s.news <- from.ID:
		default:
		}
	}
	if theirs.before(positionOf(view)) {
		return view, nil
	}
	return nil, nil
}

// compare learns from a member what Raft cannot tell a node that it no longer reaches: that the
// node is forgotten, or that there is a new generation. It returns any later layout.
func (c *Control) compare(ctx context.Context, id layout.NodeID) *layout.Layout {
	theirs, err := bus.CallJSON[*layout.Layout](ctx, c.bus, id, compareService, positionOf(c.View()))
	if err != nil || theirs == nil {
		return nil
	}
	c.advance(theirs)
	if theirs.Generation > c.View().Generation {
		go c.adopt(theirs) // It ends the session, for which the caller may be working.
	}
	return theirs
}

// adopt moves the node to a later generation.
func (c *Control) adopt(l *layout.Layout) {
	if c.lock(context.Background()) != nil {
		return
	}
	defer c.unlock()
	if err := c.adoptLocked(l); err != nil {
		c.log.Error("Cannot follow the cluster's recovery", "error", err)
	}
}

func (c *Control) adoptLocked(l *layout.Layout) error {
	st := *c.state.Load()
	if l.Cluster != st.Layout.Cluster || l.Generation <= st.Layout.Generation || st.Forgotten {
		return nil
	}
	c.log.Warn("The cluster has been recovered from the loss of its voters, and this node follows")
	if st.Forgotten = l.Node(st.Self) == nil; st.Forgotten {
		c.endSession()
		return c.replace(st)
	}
	st.Layout = l
	return c.enter(st, false)
}

// keepInTouch looks for the members that gossip has lost, and for news if Raft has no leader.
func (s *session) keepInTouch() {
	var searches sync.WaitGroup
	defer searches.Wait()
	busy := make(chan struct{}, 4*searchWidth)
	for ids := s.outOfTouch(); s.ctx.Err() == nil; {
		for _, id := range ids {
			select {
			case busy <- struct{}{}:
				searches.Go(func() { s.search(id); <-busy })
			default:
			}
		}
		select {
		case id := <-s.news:
			ids = []layout.NodeID{id}
		case <-time.After(pace.UntilBeat(searchInterval)):
			s.gossip.refresh()
			ids = s.outOfTouch()
		case <-s.ctx.Done():
		}
	}
}

// outOfTouch returns a few members to call. A call costs new connections, and an overloaded
// cluster must not be buried in those. So the nodes that are in touch share the search for each
// that is not, and only one that is cut off or has no leader for long searches by itself. A leader
// also calls those that gossip hears and Raft does not, as they may be in another generation.
func (s *session) outOfTouch() (ids []layout.NodeID) {
	if s.control.Forgotten() {
		return nil
	}
	var alive, estranged []layout.NodeID
	for _, node := range s.control.View().Nodes {
		if s.gossip.silence(node.ID) > 0 {
			ids = append(ids, node.ID)
		} else if node.ID != s.self {
			alive = append(alive, node.ID)
			if s.leader() == s.self && time.Since(s.transport.lastAnswer(serverID(node.ID, node.Seat))) > answerLimit {
				estranged = append(estranged, node.ID)
			}
		}
	}
	rand.Shuffle(len(ids), func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
	if len(alive) == 0 {
		return ids[:min(len(ids), searchWidth)]
	}
	if rand.N(len(alive)+len(ids)) < len(ids) {
		return ids[:1]
	}
	if s.adrift.Load() {
		estranged = alive
	}
	if len(estranged) > 0 {
		return []layout.NodeID{estranged[rand.N(len(estranged))]}
	}
	return nil
}

func (s *session) search(id layout.NodeID) {
	ctx, cancel := context.WithTimeout(s.ctx, errandLimit)
	defer cancel()
	if s.gossip.silence(id) > 0 {
		s.gossip.greet(id)
	}
	c := s.control
	c.compare(ctx, id)
	if c.View().Node(s.self).Seat == s.seat || c.Forgotten() {
		return
	}
	for _, address := range c.locate(id) {
		if other, err := c.Probe(ctx, address); err == nil && other.Node == id && other.Cluster == c.View().Cluster {
			_, _ = c.visit(ctx, address, func() meeting { return meeting{Join: c.application(s.seat)} })
			return
		}
	}
}

// Recover is the way back from losing a majority of the voters for good. The node takes the
// latest layout that it can get from any member, and becomes the only voter of a new generation.
// The others follow when they hear of it. Changes that only lost nodes knew of are undone, so
// it must not be used while those may be serving clients somewhere.
func (c *Control) Recover(ctx context.Context) error {
	brief, cancel := context.WithTimeout(ctx, rpcLimit)
	defer cancel()
	generation := c.View().Generation
	latest := c.survey(brief)
	if latest.Generation == generation {
		if err := c.Sync(brief); err == nil {
			return ErrHasQuorum
		} else if !errors.Is(err, ErrNoQuorum) {
			return err
		}
	}
	if err := c.recoverFrom(ctx, latest, generation); err != nil {
		return err
	}
	brief, cancel = context.WithTimeout(ctx, searchInterval)
	defer cancel()
	c.survey(brief) // This spreads the news.
	return c.Sync(ctx)
}

func (c *Control) recoverFrom(ctx context.Context, latest *layout.Layout, generation uint64) error {
	if err := c.lock(ctx); err != nil {
		return err
	}
	defer c.unlock()
	st := *c.state.Load()
	if latest.Generation > generation || st.Layout.Generation > generation {
		return c.adoptLocked(latest) // Another node has done it.
	}
	st.Seat = newSeat()
	next := (generation/generationStep+1)*generationStep + uint64(rand.Uint32())
	st.Layout = st.Layout.Founded(st.Layout.Cluster, next, st.Self, st.Seat)
	c.log.Warn("Recovering the cluster with this node as its only voter")
	return c.enter(st, true)
}

// survey compares with every member, and returns the latest layout of all.
func (c *Control) survey(ctx context.Context) *layout.Layout {
	ctx, cancel := context.WithTimeout(ctx, rpcLimit/2)
	defer cancel()
	self, view := c.Snapshot()
	found := make([]*layout.Layout, len(view.Nodes))
	var calls sync.WaitGroup
	for i, node := range view.Nodes {
		if node.ID != self {
			calls.Go(func() { found[i] = c.compare(ctx, node.ID) })
		}
	}
	calls.Wait()
	for _, l := range found {
		if l != nil && positionOf(view).before(positionOf(l)) {
			view = l
		}
	}
	return view
}

// Reset makes the node a lone primary without slots; a hard reset also gives it a new ID. If the
// cluster can be reached, the node is forgotten there first. A primary, which must hold no data,
// leaves its shard to a replica.
func (c *Control) Reset(ctx context.Context, hard bool) error {
	if err := c.lock(ctx); err != nil {
		return err
	}
	defer c.unlock()
	if s := c.session.Load(); s != nil {
		s.resign(ctx)
	}
	id := c.Self()
	if hard {
		id = layout.NewID[layout.NodeID]()
	}
	return c.leave(c.alone(id))
}

// resign gives up the node's vote, so that the others keep their majority.
func (s *session) resign(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, rpcLimit)
	defer cancel()
	if s.leader() == "" || !s.control.Forgotten() && s.propose(ctx, departure(s.control.Snapshot())) != nil {
		s.stepDown()
		return
	}
	for s.leader() != "" && slices.Contains(s.voters(), s.self) && pace.Pause(ctx, 5*time.Millisecond, nil) {
	}
}

func departure(self layout.NodeID, l *layout.Layout) layout.Change {
	shard, leave := l.ShardOf(self), layout.Forget{Node: self}
	if shard.Primary != self || len(shard.Replicas) == 0 || l.Group != "" {
		return leave
	}
	heir := layout.Promote{Shard: shard.ID, Epoch: shard.Epoch, SyncVersion: shard.SyncVersion, Node: shard.Replicas[0], Force: true}
	if len(shard.InSync) > 0 {
		heir.Node, heir.InSync, heir.Force = shard.InSync[0], shard.InSync[1:], false
	}
	return layout.Batch{heir, leave}
}
