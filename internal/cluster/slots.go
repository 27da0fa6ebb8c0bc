package cluster

import (
	"context"

	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/slots"
)

const (
	errSetSlot       = resp.Error("ERR Invalid CLUSTER SETSLOT action or number of arguments. Try CLUSTER HELP")
	errSetSlotRole   = resp.Error("ERR Please use SETSLOT only with masters.")
	errNotPrimary    = resp.Error("ERR Target node is not a master")
	errFlushSlotKeys = resp.Error("ERR DB must be empty to perform CLUSTER FLUSHSLOTS.")
)

func (n *Node) addSlots(parse slotParser) func(*engine.Call) error {
	return func(c *engine.Call) error {
		set, err := parse(c, 2)
		if err != nil {
			return err
		}
		v := n.seen(c)
		return n.claim(c, v, set, layout.AddSlots{Shard: v.shard().ID, Slots: set})
	}
}

// claim makes a change by which this shard's keys in some slots count again, so any stale ones go first.
func (n *Node) claim(c *engine.Call, v *view, set layout.Ranges, change layout.Change) error {
	return n.steer(c, func(ctx context.Context) error {
		if stale := v.shard().Surplus.Intersect(set); len(stale) > 0 {
			if !c.Unlocked() {
				return errLocked
			}
			if err := n.mover.Purge(ctx, stale); err != nil {
				return err
			}
		}
		return n.Propose(ctx, change)
	})
}

func (n *Node) deleteSlots(parse slotParser) func(*engine.Call) error {
	return func(c *engine.Call) error {
		set, err := parse(c, 2)
		if err != nil {
			return err
		}
		return n.change(c, layout.DeleteSlots{Slots: set})
	}
}

func (n *Node) flushSlots(c *engine.Call) error {
	if !c.Unlocked() {
		return errLocked
	}
	v := n.seen(c)
	if n.hasKeys(v) {
		return errFlushSlotKeys
	}
	if !v.leads() {
		c.Reply.OK()
		return nil
	}
	return n.change(c, layout.DeleteSlots{Slots: v.shard().Slots})
}

func (n *Node) setSlot(c *engine.Call) error {
	// The role counts first. A node that has given up its last slot may be syncing by the time a
	// tool tells it so, and tools accept only that error.
	p, loading := c.Parse(2), c.Engine().Loading()
	p.Require(n.seen(c).leads(), errSetSlotRole)
	p.Require(!loading, engine.ErrLoading)
	slot := takeSlot(&p)
	switch {
	case p.Err() != nil:
		return p.Err()
	case p.Left() == 1 && p.Word("STABLE"):
		return n.change(c, layout.SetSlot{Shard: n.look().shard().ID, Slot: slot})
	case p.Left() == 2 && p.Word("MIGRATING"):
		return n.openSlot(c, slot, layout.Migrating)
	case p.Left() == 2 && p.Word("IMPORTING"):
		return n.openSlot(c, slot, layout.Importing)
	case p.Left() == 2 && p.Word("NODE"):
		return n.assignSlot(c, slot)
	}
	return errSetSlot
}

func (n *Node) openSlot(c *engine.Call, slot slots.Slot, state layout.SlotState) error {
	v, peer := n.knowing(c, c.Args[4])
	switch {
	case peer == nil:
		return resp.Errorf("I don't know about node %s", engine.Excerpt(c.Args[4]))
	case v.Shard(peer.Shard).Primary != peer.ID:
		return errNotPrimary
	}
	return n.claim(c, v, layout.SlotsOf(slot), layout.SetSlot{Shard: v.shard().ID, Slot: slot, State: state, Peer: peer.Shard})
}

// assignSlot has the slot's owner give it up, since only the owner can tell that it is empty.
func (n *Node) assignSlot(c *engine.Call, slot slots.Slot) error {
	v, heir := n.knowing(c, c.Args[4])
	switch {
	case heir == nil:
		return unknownNode(c.Args[4])
	case v.Shard(heir.Shard).Primary != heir.ID:
		return errNotPrimary
	case !c.Unlocked():
		return errLocked
	}
	return n.steer(c, func(ctx context.Context) error { return n.handOff(ctx, slot, heir.Shard) })
}
