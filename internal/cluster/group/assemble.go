package group

// A member that is in no group calls the roll: it asks every listed address who is there. If one
// is in the group, it joins. A group is founded only when all of them answer and none is in one, so
// members that have lost their directories never found a second while a single old one is left.
// All who call the roll choose the same founder, whose data covers everybody's, and ask it to meet.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/sorrel-db/sorrel/internal/cluster/bus"
	"github.com/sorrel-db/sorrel/internal/cluster/failover"
	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/pace"
)

const (
	rollCallService = "group-roll-call/1"
	// The roll is called at intervals that grow from the first of these to the second.
	firstInterval, searchInterval = 20 * time.Millisecond, 500 * time.Millisecond
	rollCallLimit                 = 3 * time.Second
	// fillLimit is for how long a founder holds writes for the other members.
	fillLimit = 5 * time.Second
	// quietTime passes before an obstacle is logged, as members seldom start at the same moment.
	quietTime = 3 * time.Second
)

// presence is a server's answer to a roll call.
type presence struct {
	ID    layout.NodeID
	Group string
	// Member says that it is in a group that has been founded, and Removed that it was.
	Member, Removed bool
	// Holding is nil while it loads its data, or if it was not asked for.
	Holding *failover.Holding `json:",omitempty"`

	listed config.GroupMember
	err    error
}

type rollCall struct{ WantsHolding bool }

func (g *Group) serveRollCall(_ context.Context, _ bus.Peer, call rollCall) (presence, error) {
	self, l := g.Snapshot()
	p := presence{ID: self, Group: g.name, Removed: g.Forgotten()}
	p.Member = l.Cluster != "" && !p.Removed
	if call.WantsHolding && g.ready.Load() {
		holding := g.Roles.Holding()
		holding.Empty = holding.Empty || g.yields.Load()
		p.Holding = &holding
	}
	return p, nil
}

// callRoll looks up the listed names anew. Members that it reaches learn each other's addresses.
func (g *Group) callRoll(ctx context.Context, call rollCall) []presence {
	ctx, cancel := context.WithTimeout(ctx, rollCallLimit)
	defer cancel()
	listed := g.engine.Settings().Current().Group.Members
	roll := make([]presence, len(listed))
	var calls sync.WaitGroup
	for i, member := range listed {
		calls.Go(func() {
			p, err := g.ask(ctx, member, call)
			if err == nil && p.Group != g.name {
				err = fmt.Errorf("it is in the group %q", p.Group)
			}
			p.listed, p.err = member, err
			roll[i] = p
		})
	}
	calls.Wait()
	if i := slices.IndexFunc(roll, func(p presence) bool { return p.err == nil && p.ID == g.Self() }); i >= 0 {
		roll[i].err = g.SetListedHost(roll[i].listed.Host)
	}
	return roll
}

func (g *Group) ask(ctx context.Context, member config.GroupMember, call rollCall) (presence, error) {
	visit, err := g.Bus().Visit(ctx, member.BusAddress(), rollCallService)
	if err != nil {
		return presence{}, err
	}
	defer visit.Close()
	return bus.AskJSON[presence](ctx, visit, call)
}

// assemble brings the member into its group, and from then on looks for members that have moved.
func (g *Group) assemble(ctx context.Context) {
	if g.View().Cluster == "" {
		release := g.engine.Hold(engine.PauseWrites)
		g.ready.Store(true)
		g.enter(ctx)
		g.awaitFill(ctx)
		release()
	}
	g.ready.Store(true)
	for first := true; ctx.Err() == nil; first = false {
		l := g.View()
		switch lost := slices.ContainsFunc(l.Nodes, func(n layout.Node) bool { return !g.Alive(n.ID) }); {
		case l.Cluster == "" || g.Forgotten() && g.yields.Load():
			g.enter(ctx)
		case first || lost && !g.Forgotten():
			g.callRoll(ctx, rollCall{})
		}
		pace.Pause(ctx, searchInterval, nil)
	}
}

// enter returns once the server is a member.
func (g *Group) enter(ctx context.Context) {
	defer g.yields.Store(false)
	defer g.obstacle.Store(new(string))
	began, logged := time.Now(), ""
	for wait := firstInterval; ctx.Err() == nil; wait = min(wait+wait/2, searchInterval) {
		l, changed := g.Watch()
		if l.Cluster != "" && !g.Forgotten() {
			return
		}
		own, _ := g.serveRollCall(ctx, bus.Peer{}, rollCall{WantsHolding: true})
		through, err := chooseHost(own, g.callRoll(ctx, rollCall{WantsHolding: true}))
		if err == nil && through.ID != own.ID {
			brief, cancel := context.WithTimeout(ctx, commandLimit)
			err = g.Meet(brief, through.listed.BusAddress())
			cancel()
		}
		if err != nil && ctx.Err() == nil {
			text := err.Error()
			if g.obstacle.Store(&text); text != logged && time.Since(began) > quietTime {
				logged = text
				g.log.Warn("This server is not in its group yet, and serves no data", "why", text)
			}
		}
		pace.Pause(ctx, wait, changed)
	}
}

// awaitFill returns once a new group can outlive its founder, which has held writes until then.
func (g *Group) awaitFill(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, fillLimit)
	defer cancel()
	for ctx.Err() == nil {
		l, changed := g.Watch()
		shard, listed := &l.Shards[0], len(g.engine.Settings().Current().Group.Members)
		inSync := len(shard.InSync)+1 >= listed || !g.engine.Settings().Current().Cluster.SyncReplication
		if shard.Primary != g.Self() || inSync && (listed < 3 || len(g.Voters()) >= 3) {
			return
		}
		pace.Pause(ctx, firstInterval, changed)
	}
}

var (
	errOwnData = errors.New("this server holds keys that the group is not known to have; to replace them with the group's, send it GROUP JOIN")
	errRivals  = errors.New("several members hold keys, and none is known to have all; send GROUP JOIN to each whose keys are to be replaced")
	errNoGroup = errors.New("no listed server is in the group, and to found it 'group-members' must name this server and at least one other")
)

// chooseHost returns the server that one outside the group should meet. That is itself if it is to
// be the founder, which waits to be asked.
func chooseHost(own presence, roll []presence) (presence, error) {
	members := slices.DeleteFunc(slices.Clone(roll), func(p presence) bool { return p.err != nil || !p.Member })
	for _, i := range rand.Perm(len(members)) { // Any one may be cut off from the voters.
		if p := members[i]; own.Holding.Empty || p.Holding != nil && p.Holding.Covers(*own.Holding) {
			return p, nil
		}
	}
	if len(members) > 0 {
		return own, errOwnData
	}
	ids := map[layout.NodeID]bool{}
	for _, p := range roll {
		switch ids[p.ID] = true; {
		case p.err != nil:
			return own, fmt.Errorf("to found the group all members must answer, and %s does not: %w", p.listed, p.err)
		case p.Removed:
			return own, fmt.Errorf("%s has been removed from the group, and no listed server is in it", p.listed)
		case p.Holding == nil:
			return own, fmt.Errorf("%s is loading its data", p.listed)
		}
	}
	if !ids[own.ID] || len(ids) < 2 {
		return own, errNoGroup
	}
	return chooseFounder(roll)
}

// chooseFounder does not depend on the order of the roll. Among those without keys it prefers the
// longest journal, which may hold functions.
func chooseFounder(roll []presence) (presence, error) {
	roll = slices.SortedFunc(slices.Values(roll), func(a, b presence) int {
		return cmp.Or(cmp.Compare(b.Holding.Data.End, a.Holding.Data.End), cmp.Compare(a.ID, b.ID))
	})
	for _, p := range roll {
		if !slices.ContainsFunc(roll, func(other presence) bool { return !p.Holding.Covers(*other.Holding) }) {
			return p, nil
		}
	}
	return presence{}, errRivals
}
