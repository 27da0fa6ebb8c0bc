package cluster

import (
	"math"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/slots"
)

func keySlot(c *engine.Call) error {
	c.Reply.Int(int64(slots.Of(c.Args[2])))
	return nil
}

// ownKeys counts a slot's keys unless they are a mere copy. Keys that have strayed here from
// another shard's slot do count, so that a tool can find them and bring them home.
func ownKeys(c *engine.Call, slot slots.Slot) int64 {
	keys := c.SlotKeys(slot)
	if r := c.Engine().Routes().Slots[slot]; r != nil && (r.Surplus || r.Arriving) {
		return 0
	}
	return keys
}

func countKeysInSlot(c *engine.Call) error {
	p := c.Parse(2)
	slot := p.Int()
	if p.Require(slot >= 0 && slot < slots.Count, resp.Error("ERR Invalid slot")); p.Err() != nil {
		return p.Err()
	}
	c.Reply.Int(ownKeys(c, slots.Slot(slot)))
	return nil
}

func getKeysInSlot(c *engine.Call) error {
	p := c.Parse(2)
	slot, count := p.Int(), p.Int()
	if p.Require(slot >= 0 && slot < slots.Count && count >= 0, resp.Error("ERR Invalid slot or number of keys")); p.Err() != nil {
		return p.Err()
	}
	left := int(min(count, ownKeys(c, slots.Slot(slot))))
	c.Reply.Array(left)
	c.ScanSlot(slots.Slot(slot), 0, left, func(r *record.Record, _ *record.Type) {
		if left--; left >= 0 {
			c.Reply.Bulk(r.Key())
		}
	})
	return nil
}

func trimSlots(c *engine.Call) error {
	p := c.Parse(1)
	p.Require(p.Word("RANGES"), resp.Error("ERR missing ranges argument"))
	count := p.Int()
	if p.Require(count > 0 && count == int64(p.Left()/2) && p.Left()%2 == 0, resp.Error("ERR invalid number of ranges")); p.Err() != nil {
		return p.Err()
	}
	set, err := parseRanges(c, p.Index())
	if err != nil {
		return err
	}
	c.LockAll()
	for slot := range set.All() {
		if r := c.Engine().Routes().Slots[slot]; r != nil && (r.Ours || r.Importing || r.Arriving) && !c.Session().Replaying {
			return resp.Errorf("the slot %d is served by this node", slot)
		}
	}
	for slot := range set.All() {
		c.TrimSlot(slot, math.MaxInt32)
	}
	c.Reply.OK()
	return nil
}

func syncSlots(*engine.Call) error {
	return resp.Error("ERR CLUSTER SYNCSLOTS subcommands are only allowed for internal clients")
}
