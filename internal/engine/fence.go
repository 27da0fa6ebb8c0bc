package engine

import (
	"slices"

	"github.com/sorrel-db/sorrel/internal/keyspace"
)

// WhileFenced runs wait, which may block but opens no key, so that nobody changes the
// command's keys meanwhile; they may only expire. The command has the turn, and has closed
// its keys. wait should return early when cancel is closed.
//
// The call keeps the turn but lets go of its shards. A writer that meets a fence asks for
// the turn, and so waits. Within a transaction or script the shards stay held.
func (c *Call) WhileFenced(wait func(cancel <-chan struct{})) {
	if c.Nested() {
		wait(c.session.killed)
		return
	}
	hashes, fenced := c.request.hashes, &c.engine.fenced
	for _, hash := range hashes {
		i := keyspace.ShardOf(hash)
		c.need(i).interest++
		fenced[i] = append(fenced[i], hash)
	}
	// What has happened so far, such as an expiry, ends as a step of its own.
	c.locks.keepTurn = true
	c.finish()
	c.locks.keepTurn = false
	wait(c.session.killed)
	c.readClock()
	for _, hash := range hashes {
		i := keyspace.ShardOf(hash)
		c.need(i).interest--
		fenced[i] = nil
	}
	c.agreeOnTime()
}

func (c *Call) meetsFence(keys keyLister) (found bool) {
	keys.eachKey(func(_ []byte, hash uint64) {
		found = found || slices.Contains(c.engine.fenced[keyspace.ShardOf(hash)], hash)
	})
	return found
}
