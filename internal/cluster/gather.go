package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sorrel-db/sorrel/internal/cluster/bus"
	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/pace"
	"github.com/sorrel-db/sorrel/internal/resp"
)

// A query asks the primary of every shard that has slots. The nodes' layouts may differ, so nothing
// rests on the asker's: each answer names the slots that it covers, and the round counts only if these
// are all slots, once each.

const (
	inquiryService = "inquiry/1"
	// gatherLimit bounds a query that has no deadline. One that has gets gatherGrace more, in which the
	// shards report that they have met it.
	gatherLimit, gatherGrace = time.Minute, time.Second
	// unsettledLimit is for how long rounds are repeated, with pauses of up to longestRetry.
	unsettledLimit, longestRetry = 5 * time.Second, 50 * time.Millisecond

	errGatherDown = resp.Error("CLUSTERDOWN The cluster is down")
	errUnsettled  = resp.Error("TRYAGAIN Some slots are being moved or indexed, or their primary is not ready")
)

var errSilent = errors.New("it is not alive")

// gatherer is a node as the engine's queries see it.
type gatherer struct {
	*Node
	// governing is held while this node orders a change of the definitions, and adopting while it takes another's.
	governing, adopting sync.Mutex
}

// A service is a call between nodes, or from a node to itself.
type service[Request, Response any] struct {
	name  string
	serve func(context.Context, Request) (Response, error)
}

func (s service[Request, Response]) register(b *bus.Bus) {
	b.HandleCalls(s.name, func(ctx context.Context, _ bus.Peer, data []byte) ([]byte, error) {
		var request Request
		if err := engine.Decode(data, &request); err != nil {
			return nil, err
		}
		response, err := s.serve(ctx, request)
		if err != nil {
			return nil, err
		}
		return engine.Encode(response)
	})
}

// call returns an error that is fit for a client. It gives up on a node that gossip has.
func (s service[Request, Response]) call(ctx context.Context, n *Node, to layout.NodeID, request Request) (response Response, err error) {
	if to == n.Self() {
		response, err = s.serve(ctx, request)
		return response, missing(ctx, to, err)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		for ctx.Err() == nil {
			r := n.routed.Load()
			if r.suspected(to) {
				cancel(errSilent)
			}
			select {
			case <-r.replaced:
			case <-ctx.Done():
			}
		}
	}()
	data, err := engine.Encode(request)
	if err == nil {
		data, err = n.Bus().Call(ctx, to, s.name, data)
	}
	if err == nil {
		err = engine.Decode(data, &response)
	}
	return response, missing(ctx, to, err)
}

func missing(ctx context.Context, node layout.NodeID, err error) error {
	if err == nil {
		return nil
	} else if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return resp.Error(fmt.Sprintf("CLUSTERDOWN The shard of node %s did not answer: %v", node, err))
}

func (g *gatherer) inquiries() service[engine.Question, engine.Finding] {
	return service[engine.Question, engine.Finding]{inquiryService, g.inquire}
}

func (g *gatherer) open(n *Node) {
	g.Node = n
	g.inquiries().register(g.Bus())
	g.serveDefinitions()
	g.engine.SetGatherer(g)
}

// inquire runs a question that changes nothing.
func (g *gatherer) inquire(ctx context.Context, q engine.Question) (engine.Finding, error) {
	differs := func() bool { return q.Defined && g.edition() != q.Edition && !g.engine.Loading() }
	if v := g.view(); v.down() && v.current {
		return engine.Finding{Failure: string(errGatherDown)}, nil
	}
	if !differs() {
		if o, err := g.engine.Inquire(ctx, &q); !differs() {
			return o, err
		}
	}
	return engine.Finding{Failure: string(engine.ErrRedefined)}, nil
}

// owners returns the primaries of the shards that have slots, in the order of those.
func (v *view) owners() (primaries []layout.NodeID) {
	shards := slices.DeleteFunc(slices.Clone(v.Shards), func(s layout.Shard) bool { return len(s.Slots) == 0 })
	slices.SortFunc(shards, func(a, b layout.Shard) int { return int(a.Slots[0].First) - int(b.Slots[0].First) })
	for i := range shards {
		primaries = append(primaries, shards[i].Primary)
	}
	return primaries
}

// persist repeats work while it ends with errUnsettled, or with any error while the layout has changed under it.
func (g *gatherer) persist(ctx context.Context, until time.Time, work func(v *view) error) error {
	for rest := time.Millisecond; ; rest = min(2*rest, longestRetry) {
		v := g.view()
		if v.down() || v.Assigned() == 0 {
			return errGatherDown
		}
		err := work(v)
		if again := errors.Is(err, errUnsettled) || err != nil && !slices.Equal(g.view().owners(), v.owners()); !again || time.Until(until) < rest {
			return err
		}
		if !pace.Pause(ctx, rest, nil) {
			return err
		}
	}
}

// each calls a function for all nodes at once, and returns the first error, which cancels the other calls.
func each(ctx context.Context, nodes []layout.NodeID, call func(ctx context.Context, i int, node layout.NodeID) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var calls sync.WaitGroup
	var once sync.Once
	var first error
	for i, node := range nodes {
		calls.Go(func() {
			if err := call(ctx, i, node); err != nil {
				once.Do(func() { first = err })
				cancel()
			}
		})
	}
	calls.Wait()
	return first
}

// Gather is the engine.Gatherer's.
func (g *gatherer) Gather(q engine.Question, deadline time.Time, cancelled <-chan struct{}) (parts [][]byte, _ error) {
	if deadline.IsZero() {
		deadline = time.Now().Add(gatherLimit)
	}
	ctx, cancel := g.within(deadline.Add(gatherGrace), cancelled)
	defer cancel()
	until := time.Now().Add(min(time.Until(deadline), unsettledLimit))
	err := g.persist(ctx, until, func(v *view) (err error) {
		parts, err = g.round(ctx, v, &q)
		return err
	})
	return parts, err
}

func (g *gatherer) round(ctx context.Context, v *view, q *engine.Question) (parts [][]byte, _ error) {
	var size atomic.Int64
	owners := v.owners()
	outcomes := make([]engine.Finding, len(owners))
	err := each(ctx, owners, func(ctx context.Context, i int, node layout.NodeID) (err error) {
		o := &outcomes[i]
		switch *o, err = g.inquiries().call(ctx, g.Node, node, *q); {
		case err != nil:
			return err
		case o.Failure == string(engine.ErrNotReady), strings.HasPrefix(o.Failure, "LOADING "):
			return errUnsettled
		case o.Failure != "":
			return resp.Error(o.Failure)
		case size.Add(int64(len(o.Part))) > engine.MaxGatheredBytes:
			return engine.ErrHugePart
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	var all engine.Coverage
	for i := range outcomes {
		if o := &outcomes[i]; o.Coverage.Count() == 0 || !all.Add(&o.Coverage) {
			return nil, errUnsettled
		}
		parts = append(parts, outcomes[i].Part)
	}
	if all.Count() < v.Assigned() {
		return nil, errUnsettled
	}
	return parts, nil
}
