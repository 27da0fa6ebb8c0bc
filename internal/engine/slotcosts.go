package engine

import (
	"sync/atomic"
	"time"

	"github.com/sorrel-db/sorrel/internal/keyspace"
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/slots"
)

// SlotCost is what the commands on one slot have cost.
type SlotCost struct {
	Time              time.Duration
	BytesIn, BytesOut int64
}

type slotMeter struct{ nanos, in, out atomic.Int64 }

type slotCosts [slots.Count]slotMeter

// SlotCost returns what has been counted since the slot came here.
func (e *Engine) SlotCost(slot slots.Slot) SlotCost {
	costs := e.observation.slotCosts.Load()
	if costs == nil {
		return SlotCost{}
	}
	m := &costs[slot]
	return SlotCost{time.Duration(m.nanos.Load()), m.in.Load(), m.out.Load()}
}

func (e *Engine) resetSlotCosts() {
	if costs := e.observation.slotCosts.Load(); costs != nil {
		e.observation.slotCosts.CompareAndSwap(costs, new(slotCosts))
	}
}

func (m *slotMeter) reset() {
	m.nanos.Store(0)
	m.in.Store(0)
	m.out.Store(0)
}

// charge counts the command that has just run.
func (costs *slotCosts) charge(c *Call, elapsed time.Duration, replyStart int) {
	slot, ok := c.Slot()
	if !ok {
		return
	}
	m := &costs[slot]
	m.nanos.Add(int64(elapsed))
	m.out.Add(int64(c.outputAfter(replyStart)))
	if c.serving == nil {
		m.in.Add(int64(resp.RequestBytes(c.request.args)))
	}
}

// Slot returns the slot of the running command's keys or shard channels in a cluster, if it has any.
func (c *Call) Slot() (slots.Slot, bool) {
	switch r := c.request; {
	case len(r.hashes) > 0:
		return keyspace.SlotOf(r.hashes[0]), true
	case len(r.shardChannels()) > 0:
		return slots.Of(r.args[1]), true
	}
	return 0, false
}
