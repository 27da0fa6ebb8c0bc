package failover

import "github.com/sorrel-db/sorrel/internal/engine"

// Holding says what data a node has, for those who choose the first primary of a group.
type Holding struct {
	Empty bool
	Data  extent
}

// Holding describes the data, which has been loaded. The caller holds none of the engine's locks.
func (f *Failover) Holding() Holding {
	state := f.Stream.State()
	h := Holding{Data: extent{state.Lineage, state.End}}
	f.Engine.Exclusively(func(c *engine.Call) { h.Empty = len(c.Sizes()) == 0 })
	return h
}

// Covers reports whether no key is lost if the other node copies this one.
func (h Holding) Covers(other Holding) bool { return other.Empty || h.Data.covers(other.Data) }

// Assured reports whether the node knows at first hand that its shard's primary is the present
// one: it leads under a lease, or has just heard from the one that it follows.
func (f *Failover) Assured() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.tenure != nil {
		return int64(f.Elapsed()) < f.tenure.until.Load()
	}
	return f.machine.owed >= 0 && f.Elapsed()-f.machine.heardAt < promiseTime
}
