package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sorrel-db/sorrel/internal/cluster/bus"
	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/slots"
)

// A slot whose keys have been moved one by one changes its owner once the old owner has none left.
// While the slot is migrating, a command on a missing key is sent on, so an empty slot stays empty.

const releaseService, purgeService = "release/1", "purge/1"

// handoff asks a primary to do its part in giving a slot to a shard.
type handoff struct {
	Slot slots.Slot
	To   layout.ShardID
	// Version is that of the asker's layout, and in the answer that of the other node's.
	Version uint64
}

func (n *Node) serveHandoffs() {
	for service, work := range map[string]func(context.Context, handoff) error{releaseService: n.release, purgeService: n.purge} {
		n.Bus().HandleCalls(service, bus.JSON(func(ctx context.Context, _ bus.Peer, h handoff) (handoff, error) {
			ctx, cancel := context.WithTimeout(ctx, commandLimit)
			defer cancel()
			if h.Slot >= slots.Count {
				return h, errSlot
			}
			err := n.reach(ctx, h.Version)
			if err == nil {
				err = work(ctx, h)
			}
			h.Version = n.View().Version
			return h, err
		}))
	}
}

// reach waits until the node knows a version of the layout.
func (n *Node) reach(ctx context.Context, version uint64) error {
	for {
		l, changed := n.Watch()
		if l.Version >= version {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// ask has a shard's primary, which may be this node, do its part.
func (n *Node) ask(ctx context.Context, shard *layout.Shard, service string, work func(context.Context, handoff) error, h handoff) error {
	if shard.Primary == n.Self() {
		return work(ctx, h)
	}
	answer, err := bus.CallJSON[handoff](ctx, n.Bus(), shard.Primary, service, h)
	if err != nil {
		return err
	}
	return n.reach(ctx, answer.Version)
}

// handOff makes a shard the owner of a slot. The caller holds none of the engine's locks.
func (n *Node) handOff(ctx context.Context, slot slots.Slot, to layout.ShardID) error {
	for {
		id, l := n.Snapshot()
		h, owner, heir := handoff{slot, to, l.Version}, l.Owner(slot), l.Shard(to)
		if heir != nil && heir.Surplus.Contains(slot) {
			if err := n.ask(ctx, heir, purgeService, n.purge, h); err != nil {
				return err
			}
		}
		if owner != nil && owner != heir {
			if heir != nil && len(heir.Slots) == 0 {
				if _, err := n.gatherer.catchUps().call(ctx, n, heir.Primary, owner.Primary); err != nil {
					return err
				}
			}
			if heir != nil && heir.Primary == id {
				defer n.expect(slot)()
			}
			return n.ask(ctx, owner, releaseService, n.release, h)
		}
		// Tools tell every primary of a change that the first has made for all.
		self := l.ShardOf(id)
		_, imports := self.ImportingFrom(slot)
		if _, migrates := self.MigratingTo(slot); owner != nil && !imports && !migrates {
			return nil
		}
		change := layout.Batch{layout.AssignSlot{Slot: slot, To: to}, layout.SetSlot{Shard: self.ID, Slot: slot}}
		if err := n.Propose(ctx, change); !errors.Is(err, layout.ErrStale) {
			return err
		}
	}
}

// expect has the commands for a slot that is being imported wait, rather than be sent to its owner, until done is called.
func (n *Node) expect(slot slots.Slot) (done func()) {
	change := func(edit func([]slots.Slot) []slots.Slot) {
		n.refreshing.Lock()
		n.expected = edit(slices.Clone(n.expected))
		n.refreshing.Unlock()
		n.refresh()
	}
	change(func(list []slots.Slot) []slots.Slot { return append(list, slot) })
	return func() {
		change(func(list []slots.Slot) []slots.Slot {
			i := slices.Index(list, slot)
			return slices.Delete(list, i, i+1)
		})
	}
}

func (n *Node) purge(ctx context.Context, h handoff) error {
	n.refresh()
	return n.mover.Purge(ctx, layout.SlotsOf(h.Slot))
}

// release gives up a slot of this node's, if it is empty.
func (n *Node) release(ctx context.Context, h handoff) error {
	for opened := false; ; {
		v := n.refresh()
		own := v.shard()
		if owner := v.Owner(h.Slot); owner != nil && owner.ID == h.To {
			return nil
		} else if owner != own || !v.leads() || v.gated() || !v.current || n.engine.Loading() || n.engine.IsReplica() {
			return fmt.Errorf("hash slot %d is not served by its presumed owner", h.Slot)
		}
		var keys int64
		n.engine.InSlot(h.Slot, func(c *engine.Call) { keys = c.SlotKeys(h.Slot) })
		if keys > 0 {
			if opened {
				_ = n.commit(ctx, layout.SetSlot{Shard: own.ID, Slot: h.Slot}) // If this fails, the slot stays open for all to see.
			}
			return fmt.Errorf("Can't assign hashslot %d to a different node while I still hold keys for this hash slot.", h.Slot) //nolint:staticcheck // Redis's wording
		}
		var change layout.Change = layout.AssignSlot{Slot: h.Slot, From: own.ID, To: h.To}
		if _, migrates := own.MigratingTo(h.Slot); !migrates {
			change, opened = layout.SetSlot{Shard: own.ID, Slot: h.Slot, State: layout.Migrating, Peer: h.To}, true
		}
		if err := n.commit(ctx, layout.Batch{layout.Expect{Version: v.Version}, change}); err != nil && !errors.Is(err, layout.ErrStale) {
			return err
		}
	}
}
