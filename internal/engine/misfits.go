package engine

import (
	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/slots"
)

// A server that stands alone can count the requests that a cluster would refuse, so that its
// operator learns beforehand whether an application would run on one.

// misfit is what is known of the client's request that is running.
type misfit struct {
	found bool
	step  demand // of all its commands that have to be in one slot
}

// StandsAlone reports whether the server is no node of a cluster, to a handler that is about to do what
// a node cannot. What a journal holds is left to fail on its own, if it does not fit.
func (c *Call) StandsAlone() bool {
	if c.engine.observation.misfitPercent.Load() > 0 {
		c.misfit.found = true
	}
	return !c.engine.Clustered() || c.replaying()
}

// Standalone is StandsAlone for a whole command, and returns its error in a cluster.
func (c *Call) Standalone(command string) error {
	if c.StandsAlone() {
		return nil
	}
	return resp.Errorf("%s is not allowed in cluster mode", command)
}

// noteMisfit follows each command while requests are being checked.
func (c *Call) noteMisfit(percent int64) {
	m, r := &c.misfit, c.request
	d := &m.step
	if c.InScript() && !c.script.OneSlot {
		d = new(demand)
	}
	for _, place := range r.places {
		d.touch(slots.Of(r.args[place.Index]))
	}
	for _, name := range r.shardChannels() {
		d.touch(slots.Of(name))
	}
	if m.found = m.found || d.crosses; c.depth > 0 {
		return
	}
	if m.found && !c.replaying() && c.serving == nil && c.rng.Int64N(100) < percent {
		c.stats.Misfits++
	}
	*m = misfit{}
}
