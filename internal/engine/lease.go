package engine

import (
	"maps"
	"slices"
	"time"

	"github.com/sorrel-db/sorrel/internal/keyspace"
)

// A lease marks one client as the one that is to fill a missing key. It ends when the key
// changes, when it is released, when its time is up or when the client leaves, and each
// of these has the commands that wait for the key tried again. It is no part of the data.
type lease struct {
	watchedKey
	token  int64
	holder *Session
	timer  *time.Timer
}

// leaseBytes is about what a lease and its timer cost, beyond the key's name.
const leaseBytes = 320

func (e *Engine) leasesOf(hash uint64) *map[keyName]*lease { return &e.leases[keyspace.ShardOf(hash)] }

// Lease gives the client a lease on the key and returns its token, which is above 0. If
// there is a lease already, even the client's own, it returns 0.
func (k *Key) Lease(d time.Duration) (token int64) {
	c, name := k.call, keyName{k.db, string(k.Name)}
	e, s := c.engine, c.session
	leases := e.leasesOf(k.Hash())
	if (*leases)[name] != nil {
		return 0
	}
	if *leases == nil {
		*leases = map[keyName]*lease{}
	}
	// The token is exact as a double.
	l := &lease{watchedKey: watchedKey{name, k.Hash()}, token: 1 + c.rng.Int64N(1<<53-1), holder: s}
	l.timer = time.AfterFunc(d, func() {
		w := e.Worker()
		defer w.Release()
		w.call.revoke(l)
		w.call.flushStats()
	})
	(*leases)[name] = l
	k.shard.interest++
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.leases == nil {
		s.leases = map[*lease]struct{}{}
	}
	s.leases[l] = struct{}{}
	s.leaseBytes += int64(len(k.Name)) + leaseBytes
	return l.token
}

// Leased reports whether a token is that of the key's lease.
func (k *Key) Leased(token int64) bool {
	l := (*k.call.engine.leasesOf(k.Hash()))[keyName{k.db, string(k.Name)}]
	return l != nil && l.token == token
}

// Release ends the key's lease, if it has one.
func (k *Key) Release() {
	k.call.endLease(k.shard, keyName{k.db, string(k.Name)})
	k.Wake()
}

func (c *Call) endLease(s *shard, key keyName) {
	leases := c.engine.leasesOf(c.engine.keyspace.Hash([]byte(key.name)))
	l := (*leases)[key]
	if l == nil {
		return
	}
	l.timer.Stop()
	if delete(*leases, key); len(*leases) == 0 {
		*leases = nil
	}
	s.interest--
	l.holder.mu.Lock()
	defer l.holder.mu.Unlock()
	delete(l.holder.leases, l)
	l.holder.leaseBytes -= int64(len(key.name)) + leaseBytes
}

// revoke ends a lease, unless it is over, in a step of its own.
func (c *Call) revoke(l *lease) {
	c.readClock()
	c.readTicks()
	c.takeShards(l.hash)
	if s := c.need(keyspace.ShardOf(l.hash)); (*c.engine.leasesOf(l.hash))[l.keyName] == l {
		c.endLease(s, l.keyName)
		c.wake(s, l.keyName)
	}
	c.finish()
}

// revokeLeases ends those of a client that is leaving.
func (c *Call) revokeLeases() {
	s := c.session
	s.mu.Lock()
	held := slices.Collect(maps.Keys(s.leases))
	s.mu.Unlock()
	for _, l := range held {
		c.revoke(l)
	}
}
