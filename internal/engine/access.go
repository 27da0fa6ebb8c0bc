package engine

import (
	"github.com/sorrel-db/sorrel/internal/eviction"
	"github.com/sorrel-db/sorrel/internal/keyspace"
	"github.com/sorrel-db/sorrel/internal/record"
)

func (e *Engine) policy() eviction.Policy {
	if r := e.memory.rules.Load(); r != nil {
		return r.Policy
	}
	return eviction.Policy{}
}

// touch notes a use of the key.
func (k *Key) touch() {
	c := k.call
	if r := c.engine.memory.rules.Load(); r != nil {
		k.SetAccess(r.Used(k.Access(), c.now, c.rng))
	} else {
		k.SetAccess(eviction.Stamp(c.now))
	}
}

// touchChanged notes a change of the key, which under LRM is the only kind of use.
func (k *Key) touchChanged() {
	if r := k.call.engine.memory.rules.Load(); r != nil && r.Order == eviction.Change && k.Exists() {
		k.SetAccess(eviction.Stamp(k.call.now))
	}
}

func (c *Call) freshAccess() uint32 {
	if r := c.engine.memory.rules.Load(); r != nil {
		return r.Fresh(c.now)
	}
	return eviction.Stamp(c.now)
}

// CountsFrequency reports whether keys have a Frequency. Otherwise they have IdleSeconds.
func (c *Call) CountsFrequency() bool { return c.engine.policy().Order == eviction.Frequency }

// IdleSeconds returns how long ago the key was last used.
func (k *Key) IdleSeconds() int64 { return eviction.IdleSeconds(k.Access(), k.call.now) }

// Frequency returns the key's LFU counter.
func (k *Key) Frequency() int64 {
	p := k.call.engine.policy()
	return p.Frequency(k.Access(), k.call.now)
}

// SetUsage gives the key the idle time or the frequency, whichever the policy keeps. What
// is unknown is negative. The handler calls it after Changed.
func (k *Key) SetUsage(idleSeconds, frequency int64) {
	p := k.call.engine.policy()
	k.SetAccess(p.Restored(idleSeconds, frequency, k.call.now))
}

// ageIfDue keeps the clocks of keys that nobody uses from wrapping around.
func (j *janitor) ageIfDue() {
	if j.readClock(); j.now-j.agedAt < eviction.AgingIntervalMs {
		return
	}
	j.agedAt = j.now
	for db := range j.engine.keyspace.Used() {
		for cursor, more := keyspace.Cursor(0), true; more && !j.engine.stopping(); j.attendToUrgent() {
			j.work(db, int(cursor.Shard()), func(t *keyspace.Table) bool {
				j.addresses, cursor = t.Scan(j.mem, cursor, 1<<10, j.addresses[:0])
				j.age()
				more = cursor != 0
				return true
			})
		}
	}
}

func (j *janitor) age() {
	p, r := j.engine.policy(), record.Record{Mem: j.mem}
	for _, address := range j.addresses {
		r.Open(address)
		r.SetAccess(p.Aged(r.Access(), j.now))
	}
}
