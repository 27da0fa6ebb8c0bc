package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
)

// Every shard keeps the engine's definitions with its data, under an edition. The primary with the
// lowest slot orders their changes: it levels the shards, runs the command, and has the others run it.
// To level is to give all the latest edition that a shard with slots has, which repairs whatever a
// shard has missed. Queries ask for that when editions differ, and a shard catches up before it takes slots.

const (
	governService, editionService, catchUpService, changeService = "govern/1", "edition/1", "catch-up/1", "change/1"
	// defineLimit bounds a change, which may delete an index's documents.
	defineLimit = 10 * time.Minute

	errPartlyDefined = "ERR The change has been made, but not yet on all shards: "
)

// A motion asks the governing node to level the shards, and to run a question if that has a command.
type motion struct {
	Question engine.Question
	// Primary is that of the asker's shard, which takes part even if it has no slots.
	Primary layout.NodeID
}

// A ruling is the result of a motion, and the edition that all shards then have.
type ruling struct {
	Failure string
	Reply   []byte
	Edition engine.Edition
}

// exported is a node's definitions, with the command that installs them if that was asked for.
type exported struct {
	Edition engine.Edition
	Command [][]byte
}

func (g *gatherer) motions() service[motion, ruling] {
	return service[motion, ruling]{governService, g.govern}
}

func (g *gatherer) editions() service[bool, exported] {
	return service[bool, exported]{editionService, g.export}
}

func (g *gatherer) catchUps() service[layout.NodeID, engine.Edition] {
	return service[layout.NodeID, engine.Edition]{catchUpService, g.catchUp}
}

func (g *gatherer) changes() service[engine.Question, ruling] {
	return service[engine.Question, ruling]{changeService, g.apply}
}

func (g *gatherer) serveDefinitions() {
	g.motions().register(g.Bus())
	g.editions().register(g.Bus())
	g.catchUps().register(g.Bus())
	g.changes().register(g.Bus())
}

func (g *gatherer) edition() engine.Edition { return g.engine.Definitions().Edition() }

// Define is the engine.Gatherer's.
func (g *gatherer) Define(q engine.Question, cancelled <-chan struct{}) (reply []byte, _ error) {
	limit := defineLimit
	if q.Args == nil {
		limit = commandLimit
	}
	ctx, cancel := g.within(time.Now().Add(limit), cancelled)
	defer cancel()
	var r ruling
	var final error // after which the command may have run, and so is not sent again
	err := g.persist(ctx, time.Now().Add(unsettledLimit), func(v *view) error {
		switch r, final = g.motions().call(ctx, g.Node, v.owners()[0], motion{q, v.shard().Primary}); {
		case final != nil:
		case r.Failure == string(errUnsettled), r.Failure == "" && q.Args == nil && g.edition() != r.Edition:
			return errUnsettled // in the second case a replica is yet to hear from its primary
		case r.Failure != "":
			final = resp.Error(r.Failure)
		}
		return nil
	})
	if err == nil {
		err = final
	}
	return r.Reply, err
}

// participants returns the primaries that have slots, how many those are, and after them the others that take part.
func (v *view) participants(further layout.NodeID) (all []layout.NodeID, owners int) {
	all = v.owners()
	owners = len(all)
	for i := range v.Shards {
		s := &v.Shards[i]
		arriving := slices.ContainsFunc(v.Moves, func(m layout.Move) bool { return m.Target == s.ID })
		if len(s.Slots) == 0 && (s.Primary == further || (arriving || len(s.Importing) > 0) && !v.suspected(s.Primary)) {
			all = append(all, s.Primary)
		}
	}
	return all, owners
}

func (g *gatherer) govern(ctx context.Context, m motion) (ruling, error) {
	governs := m.Question.Args != nil
	if governs {
		g.governing.Lock()
	} else {
		governs = g.governing.TryLock() // A query does not wait for the end of a long change.
	}
	if governs {
		defer g.governing.Unlock()
	}
	v := g.view()
	nodes, owners := v.participants(m.Primary)
	if owners == 0 || nodes[0] != v.self || v.down() || v.gated() {
		return ruling{Failure: string(errUnsettled)}, nil
	}
	edition, err := g.level(ctx, nodes, owners, governs)
	r := ruling{Edition: edition}
	if err != nil {
		r.Failure, err = err.Error(), nil // it is for the client
	} else if m.Question.Args != nil {
		m.Question.Edition = edition
		r, err = g.enact(m.Question, nodes[1:])
	}
	if strings.Contains(r.Failure, "READONLY ") && r.Edition == edition {
		r.Failure = string(errUnsettled) // A failover has come before the view of it, and nothing has changed.
	}
	return r, err
}

// enact runs a command here and, as soon as it has changed the definitions, on the others. It goes on
// even if the client leaves.
func (g *gatherer) enact(q engine.Question, others []layout.NodeID) (r ruling, err error) {
	ctx, cancel := context.WithTimeout(g.ctx, defineLimit)
	defer cancel()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		r, err = g.apply(ctx, q)
	}()
	for running := true; running; {
		select {
		case <-ended:
			if running = false; r.Edition == q.Edition || r.Failure == string(engine.ErrRedefined) {
				return r, err
			}
		case <-time.After(time.Millisecond):
			running = !g.edition().After(q.Edition)
		}
	}
	failures := make([]string, len(others))
	_ = each(ctx, others, func(ctx context.Context, i int, node layout.NodeID) error {
		theirs, err := g.changes().call(ctx, g.Node, node, q)
		if failures[i] = theirs.Failure; err != nil {
			failures[i] = err.Error()
		}
		return nil
	})
	<-ended
	if failure := cmp.Or(failures...); failure != "" {
		r.Failure = errPartlyDefined + failure
	}
	return r, err
}

// level gives all nodes the latest edition that one of the first has. Unless it governs, it only checks that they have it.
func (g *gatherer) level(ctx context.Context, nodes []layout.NodeID, owners int, governs bool) (latest engine.Edition, _ error) {
	ctx, cancel := context.WithTimeout(ctx, commandLimit)
	defer cancel()
	have, holder := make([]exported, len(nodes)), 0
	if err := each(ctx, nodes, func(ctx context.Context, i int, node layout.NodeID) (err error) {
		have[i], err = g.editions().call(ctx, g.Node, node, false)
		return err
	}); err != nil {
		return latest, err
	}
	for i := range owners {
		if have[i].Edition.After(latest) {
			latest, holder = have[i].Edition, i
		}
	}
	return latest, each(ctx, nodes, func(ctx context.Context, i int, node layout.NodeID) error {
		if have[i].Edition == latest {
			return nil
		} else if !governs {
			return errUnsettled
		}
		reached, err := g.catchUps().call(ctx, g.Node, node, nodes[holder])
		if err == nil && reached != latest {
			return errUnsettled
		}
		return err
	})
}

func (g *gatherer) export(_ context.Context, whole bool) (x exported, _ error) {
	if g.engine.Loading() {
		return x, errors.New("it is loading its data")
	}
	if x.Edition = g.edition(); whole {
		x.Edition, x.Command = g.engine.Definitions().Export()
	}
	return x, nil
}

// catchUp takes another node's definitions if they are later, or if this shard has no slots and so no say.
func (g *gatherer) catchUp(ctx context.Context, from layout.NodeID) (engine.Edition, error) {
	g.adopting.Lock()
	defer g.adopting.Unlock()
	own := g.edition()
	wanted := func(x exported) bool {
		self, l := g.Snapshot()
		return x.Edition.After(own) || x.Edition != own && len(l.ShardOf(self).Slots) == 0
	}
	x, err := g.editions().call(ctx, g.Node, from, false)
	if err == nil && wanted(x) {
		x, err = g.editions().call(ctx, g.Node, from, true)
	}
	if err != nil || !wanted(x) {
		return own, err
	}
	g.engine.Log().Info("Taking the definitions of indexes from another shard", "node", from, "changes", x.Edition.Changes, "own", own.Changes)
	o, err := g.engine.Inquire(ctx, &engine.Question{Args: x.Command})
	if o.Failure != "" {
		err = resp.Error(o.Failure)
	}
	return g.edition(), err
}

// apply runs a command on the definitions for which it is meant.
func (g *gatherer) apply(ctx context.Context, q engine.Question) (ruling, error) {
	g.adopting.Lock()
	defer g.adopting.Unlock()
	if own := g.edition(); own != q.Edition || g.engine.Loading() {
		return ruling{Failure: string(engine.ErrRedefined), Edition: own}, nil
	}
	o, err := g.engine.Inquire(ctx, &q)
	return ruling{o.Failure, o.Reply, g.edition()}, err
}
