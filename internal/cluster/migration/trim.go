package migration

import (
	"context"
	"errors"
	"time"

	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/slots"
)

// trimKeys are about how many keys are deleted under one hold of a shard.
const trimKeys = 256

var errNoTrim = errors.New("the keys of the slots cannot be deleted at present")

func isSurplus(r *engine.Route) bool { return r.Surplus }

// trimSurplus deletes stale copies whenever there are any. A replica leaves that to its primary.
func (m *Mover) trimSurplus() {
	for {
		l, current, changed := m.Node.Routed()
		var again <-chan time.Time
		if shard := m.leads(l); current && shard != nil && len(shard.Surplus) > 0 && m.trim(shard.Surplus) != nil {
			again = time.After(retryPause)
		}
		select {
		case <-changed:
		case <-again:
		case <-m.ctx.Done():
			return
		}
	}
}

func (m *Mover) trim(surplus layout.Ranges) error {
	found, keys := m.occupied(surplus, isSurplus)
	if keys == 0 {
		return nil
	}
	m.update(func() { m.stats.TrimKeys, m.stats.TrimsStarted = keys, m.stats.TrimsStarted+1 })
	err := m.delete(m.ctx, found, isSurplus, func(n int) { m.update(func() { m.stats.Trimmed += int64(n) }) })
	m.update(func() {
		if m.stats.TrimKeys, m.stats.Trimmed = 0, 0; err == nil {
			m.stats.TrimsCompleted++
		} else {
			m.stats.TrimsCancelled++
		}
	})
	return err
}

// Purge deletes now the stale copies among some slots, which are about to count again.
func (m *Mover) Purge(ctx context.Context, set layout.Ranges) error {
	return m.clear(ctx, set, isSurplus)
}

// clear deletes the keys of those among some slots whose routes say so.
func (m *Mover) clear(ctx context.Context, set layout.Ranges, doomed func(*engine.Route) bool) error {
	found, _ := m.occupied(set, doomed)
	return m.delete(ctx, found, doomed, func(int) {})
}

// occupied returns the doomed slots that have keys, and how many these are.
func (m *Mover) occupied(set layout.Ranges, doomed func(*engine.Route) bool) (found []slots.Slot, keys int64) {
	m.Engine.Exclusively(func(c *engine.Call) {
		routes := m.Engine.Routes()
		for slot := range set.All() {
			if n, r := c.SlotKeys(slot), routes.Slots[slot]; n > 0 && r != nil && doomed(r) {
				found, keys = append(found, slot), keys+n
			}
		}
	})
	return found, keys
}

// delete looks at a slot's route under the same lock under which it deletes from it.
func (m *Mover) delete(ctx context.Context, found []slots.Slot, doomed func(*engine.Route) bool, report func(keys int)) error {
	e, slicer := m.Engine, m.Engine.Gate().Slicer()
	for len(found) > 0 && ctx.Err() == nil {
		deleted, left, refused := 0, false, false
		e.InSlot(found[0], func(c *engine.Call) {
			refused = e.Paused() != engine.NoPause || e.IsReplica() || e.Loading()
			if r := e.Routes().Slots[found[0]]; r != nil && doomed(r) && !refused {
				deleted = c.TrimSlot(found[0], trimKeys)
				left = c.SlotKeys(found[0]) > 0
			}
		})
		if refused {
			return errNoTrim
		}
		if report(deleted); !left {
			found = found[1:]
		}
		slicer.Rest()
	}
	return context.Cause(ctx)
}
