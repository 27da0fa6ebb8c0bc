package engine

import (
	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/keyspace"
	"github.com/sorrel-db/sorrel/internal/record"
)

// expire removes the key if its deadline has passed, or else up to limit expired
// parts of its value.
func (k *Key) expire(limit int) {
	c := k.call
	if c.engine.arriving(k.Hash()) {
		return
	}
	if deadline := k.Deadline(); deadline != 0 && deadline < c.now && c.expires() {
		k.beforeChange()
		if c.keepsExpired() {
			k.Clear()
			return
		}
		k.removeExpired()
	} else if expireParts := c.engine.expireParts[k.Kind()]; expireParts != nil {
		if due := k.partsDue(); due != 0 && due < c.now && c.expiresParts(k.Kind()) {
			// This is no part of what the running command changes or journals.
			outer, db := c.effects.command, c.db
			c.db, c.effects.command.unasked = k.db, true
			k.beforeChange()
			expireParts(k, limit)
			k.countAs(k.SizeClass()) // it may have found only that nothing is due any more
			c.effects.command, c.db = outer, db
		}
	}
}

func (k *Key) removeExpired() {
	c := k.call
	k.Delete()
	c.stats.Expired++
	k.announce(config.EventExpired, "expired")
	c.effects.entry(c, k.db, c.ExpiryCommand()).Bytes(k.Name)
}

// ExpiryCommand returns the one by which the journal deletes a key whose deadline has come. The two
// differ only on a replica that is Redis.
func (c *Call) ExpiryCommand() string {
	if c.Config().Replication.UnlinkExpired {
		return "UNLINK"
	}
	return "DEL"
}

func (c *Call) expiresParts(kind record.Kind) bool {
	if e := c.engine; e.ownClock[kind] && e.IsReplica() {
		return !e.Loading()
	}
	return c.expires() && c.mayExpireParts()
}

// partsDue returns when a part of the value next expires, or 0.
func (k *Key) partsDue() (due int64) {
	if typ := k.Type(); typ.Due != nil {
		if due = typ.Due(k.Mem, k.Value()); due != 0 && typ.Len(&k.Record) > sweepParts {
			k.shard.bulky = true
		}
	}
	return due
}

// expireSomeParts takes one bounded step toward opening keys of which a great many parts
// have expired, and reports whether any are left.
func (c *Call) expireSomeParts(keys keyLister) (left bool) {
	keys.eachKey(func(name []byte, hash uint64) {
		if !left && c.engine.shards[keyspace.ShardOf(hash)].bulky && !c.engine.deletesNothing() && c.expires() {
			k := c.find(c.db, name, hash)
			if k.Exists() && k.partsDue() != 0 {
				k.expire(sweepParts)
				left = k.Exists() && keyspace.Due(&k.Record, k.Type()) < c.now
			}
			k.Close()
		}
	})
	return left
}

// expires reports whether the call removes what it finds past its deadline.
func (c *Call) expires() bool { return !c.Repeating() && !c.engine.Loading() }

// deletesNothing reports whether the server must delete nothing of its own accord.
func (e *Engine) deletesNothing() bool {
	return e.Paused() != NoPause || e.IsReplica() || e.copiers.Load() > 0
}

// keepsExpired reports whether an expired key has to stay. The only writes that get here are
// those of the step that began a pause and of a writable replica, and they need the key gone.
func (c *Call) keepsExpired() bool {
	return c.engine.deletesNothing() && (c.depth == 0 || c.request.cmd.Flags&Write == 0)
}

// mayExpireParts precedes the removal of expired parts of a value. While nothing is deleted, a read
// must not see them, yet they have to stay: they are removed for the length of the command,
// which then takes that back.
func (c *Call) mayExpireParts() bool {
	if !c.keepsExpired() {
		return true
	}
	if c.depth > 0 && c.undo == nil {
		c.hiding = true
		new(undoLog).begin(c)
	}
	return c.depth > 0
}

func (c *Call) restoreHidden() {
	c.hiding = false
	c.undo.rollBack(c)
}
