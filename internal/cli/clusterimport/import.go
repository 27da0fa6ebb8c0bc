// Package clusterimport copies a live Redis Cluster into an empty Sorrel cluster. The command
// "sorrel cluster import" calls it.
//
// Each source primary is followed as by a replica. Its snapshot becomes RESTORE commands, and these and
// its stream go to the owners of their slots. A slot has one source and one target, so its changes
// keep their order. The targets expire nothing meanwhile, as only the source knows whether a deadline
// has been put off. Whatever could make the copy differ ends the import: a refused command, a broken
// link, or a change in the source's layout.
package clusterimport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/sorrel-db/sorrel/internal/cli/display"
	"github.com/sorrel-db/sorrel/internal/cli/topology"
	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/server"
)

// cutOverWord is what the user enters to end the import.
const cutOverWord = "cutover"

// Import is one copy.
type Import struct {
	*display.Dialog
	Source, Target *topology.Client
	// Pause is for how long the source takes no writes from the cut-over on.
	Pause time.Duration
	// AtOnce cuts over as soon as the copy has caught up, without being told.
	AtOnce bool

	table   *engine.Engine // knows where each command has its keys
	targets topology.Map
	shards  []*shard
	noted   sync.Map
}

// Run copies the cluster of one node into that of another, and returns nil after the cut-over.
func (im *Import) Run(ctx context.Context, sourceSeed, targetSeed string) error {
	if err := im.plan(ctx, sourceSeed, targetSeed); err != nil {
		return err
	}
	im.Source.Close()
	im.Target.Close()
	if err := im.Confirm(ctx); err != nil {
		return err
	}
	settings, err := config.Load(nil, nil)
	if err != nil {
		return err
	}
	offline, err := server.NewOffline(settings)
	if err != nil {
		return err
	}
	im.table = offline.Engine
	defer im.table.Close()
	if err := im.copy(ctx); err != nil {
		im.Say("The import is incomplete. Before another try, run FLUSHALL and FUNCTION FLUSH on each primary of the target.")
		return err
	}
	return nil
}

func (im *Import) plan(ctx context.Context, sourceSeed, targetSeed string) error {
	source, err := im.Source.Map(ctx, sourceSeed)
	if err != nil {
		return err
	}
	target, err := im.Target.Map(ctx, targetSeed)
	switch {
	case err != nil:
		return err
	case target.ByID(source.Self().ID) != nil:
		return errors.New("the source and the target are one cluster")
	case len(source.Unowned()) > 0:
		return fmt.Errorf("the source's slots %s have no owner", topology.Brief(source.Unowned()))
	case len(target.Unowned()) > 0:
		return fmt.Errorf("the target's slots %s have no owner; see 'sorrel cluster create'", topology.Brief(target.Unowned()))
	}
	im.targets = target.Owners()
	for _, n := range im.targets {
		keys, err1 := im.Target.Call(ctx, n.Addr, "DBSIZE")
		libraries, err2 := im.Target.Call(ctx, n.Addr, "FUNCTION", "LIST")
		if err := cmp.Or(err1, err2); err != nil {
			return err
		} else if keys.Text != "0" || len(libraries.Elems) > 0 {
			return fmt.Errorf("the target is not empty: %s has %s keys and %d function libraries", n.Addr, keys.Text, len(libraries.Elems))
		}
	}
	im.Say("Plan: copy into the %d shards of %s, and follow until the cut-over.", len(im.targets), targetSeed)
	for _, n := range source.Owners() {
		s := &shard{Import: im, node: n}
		s.applied.Store(-1)
		im.shards = append(im.shards, s)
		keys, err := im.Source.Call(ctx, n.Addr, "DBSIZE")
		if err = cmp.Or(err, checkNode(ctx, im.Source, s.node)); err != nil {
			return err
		}
		im.Say("  %s takes a snapshot and sends %s keys, of slots %s", n.Addr, keys.Text, topology.Brief(n.Slots))
	}
	im.Say("  at the cut-over, these nodes hold back all writes for %v", im.Pause)
	return nil
}

func (im *Import) copy(parent context.Context) error {
	// A library that Sorrel cannot load should show now, and not while the source is paused.
	if _, err := im.copyFunctions(parent); err != nil {
		return err
	}
	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithCancelCause(parent)
	defer stop(nil)
	for _, s := range im.shards {
		var err error
		if s.sink, err = openSink(ctx, im.targets, im.Target.Options); err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		running.Go(func() { stop(fmt.Errorf("following %s: %w", s.node.Addr, s.follow(ctx))) })
	}
	err := im.watch(ctx)
	if err == nil {
		err = im.cutOver(ctx)
	}
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

// watch shows the progress until it is time to cut over.
func (im *Import) watch(ctx context.Context) error {
	var lines <-chan string
	if !im.AtOnce {
		lines = im.Lines()
	}
	tick := time.NewTicker(250 * time.Millisecond)
	defer tick.Stop()
	var goals []int64 // the sources' offsets when the cut-over became due
	for asked, announced := im.AtOnce, false; ; {
		offsets, err := im.survey(ctx)
		if err != nil {
			return err
		}
		loading, keys, lag := 0, int64(0), int64(0)
		for i, s := range im.shards {
			applied := s.applied.Load()
			if keys, lag = keys+s.keys.Load(), lag+max(offsets[i]-applied, 0); applied < 0 {
				loading++
			}
		}
		if loading == 0 && asked && goals == nil {
			goals = offsets
		}
		switch {
		case loading > 0:
			im.Progress("%d keys copied; %d of %d snapshots to go", keys, loading, len(im.shards))
		case goals != nil && im.reached(goals):
			return nil
		case !asked && !announced:
			im.Say("The snapshots are in, with %d keys. Enter %q to finish, or press Ctrl-C to give up.", keys, cutOverWord)
			announced = true
		case asked:
			im.Progress("catching up; lag %s", display.Bytes(lag))
		default:
			im.Prompt("lag %-8s ", display.Bytes(lag))
		}
		select {
		case line, open := <-lines:
			if asked = asked || line == cutOverWord; !open {
				if lines = nil; !asked {
					return errors.New("the input has ended, so nobody can ask for the cut-over; --cutover does without")
				}
			} else if !asked {
				im.Say("Enter %q to finish.", cutOverWord)
			}
		case <-tick.C:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// survey checks that both clusters are as they were, and returns the offset of each source.
func (im *Import) survey(ctx context.Context) (offsets []int64, _ error) {
	for _, s := range im.shards {
		offset, err := s.sourceOffset(ctx)
		if err = cmp.Or(err, checkNode(ctx, im.Source, s.node), s.sink.ping()); err != nil {
			return nil, err
		}
		offsets = append(offsets, offset)
	}
	for _, n := range im.targets {
		if err := checkNode(ctx, im.Target, n); err != nil {
			return nil, err
		}
	}
	return offsets, nil
}

// checkNode fails unless a node is still the primary of the same slots.
func checkNode(ctx context.Context, nodes *topology.Client, n *topology.Node) error {
	m, err := nodes.Map(ctx, n.Addr)
	if err != nil {
		return err
	}
	switch self := m.Self(); {
	case self.ID != n.ID || !self.IsPrimary():
		return fmt.Errorf("%s is no longer its shard's primary: there has been a failover", n.Addr)
	case len(self.Open) > 0 || !slices.Equal(self.Slots, n.Slots):
		return fmt.Errorf("the slots of %s are changing: neither cluster may be resharded during an import", n.Addr)
	}
	return nil
}

func (im *Import) reached(offsets []int64) bool {
	for i, s := range im.shards {
		if s.applied.Load() < offsets[i] {
			return false
		}
	}
	return true
}

// note tells the user something once.
func (im *Import) note(text string) {
	if _, said := im.noted.LoadOrStore(text, true); !said {
		im.Say("Note: %s.", text)
	}
}
