package engine

import (
	"sync/atomic"

	"github.com/sorrel-db/sorrel/internal/keyspace"
	"github.com/sorrel-db/sorrel/internal/resp"
)

// A replica's data is its primary's to change. So on a replica expired keys look absent but stay,
// nothing is evicted, and nothing that its own clients do is journaled. The role changes under all
// shards, and a write looks at it after it has taken its own, so none slips past a demotion.

const (
	errReadOnly = resp.Error("READONLY You can't write against a read only replica.")
	errDemoted  = resp.Error("UNBLOCKED force unblock from blocking operation, instance state changed (master -> replica?)")
)

type roleState struct {
	replica atomic.Bool // changed under all shards
	// relays is set while there may be replicas, which also want what changes no data.
	relays atomic.Bool
	// strayed is set once a replica's own clients have changed its data.
	strayed atomic.Bool
	// own holds, under each shard, the keys with deadlines that those clients have written.
	own [keyspace.Shards]map[keyName]struct{}
}

// IsReplica reports whether the server follows a primary.
func (e *Engine) IsReplica() bool { return e.role.replica.Load() }

// Demote makes the server a replica, and ends the waits of blocked clients. The caller holds no
// locks, and has called SetWritable.
func (e *Engine) Demote() {
	e.Exclusively(func(*Call) {
		e.role.replica.Store(true)
		for _, s := range e.Sessions() {
			s.Unblock(errDemoted)
		}
	})
}

// SetWritable says whether a replica's own clients may write.
func (e *Engine) SetWritable(writable bool) {
	if writable {
		e.Refuse(readOnly, nil)
	} else {
		e.Refuse(readOnly, errReadOnly)
	}
}

// Promote makes the server a primary whose journal ends at a position. Whatever is read from now on
// depends on that, as it would on a write of its own. before is called first, under all shards,
// and is told whether the replica's own clients have changed the data. The caller holds no locks.
func (e *Engine) Promote(position int64, before func(strayed bool)) {
	e.Exclusively(func(*Call) {
		before(e.role.strayed.Swap(false))
		for i := range e.shards {
			e.shards[i].written, e.role.own[i] = max(position, e.leastPosition), nil
		}
		e.role.replica.Store(false)
		e.Refuse(readOnly, nil)
	})
}

// Resynced says that a replica's data has been replaced, and that its journal goes on from another
// position. The call has every shard.
func (c *Call) Resynced() {
	e := c.engine
	e.role.strayed.Store(false)
	clear(e.role.own[:])
	e.forgetPositions()
}

// readmit checks a request again once it has its locks, on a replica.
func (c *Call) readmit(r *request) error {
	if f := c.engine.refusal.Load(); f != nil && r.cmd.Flags&Write != 0 {
		return f.check(c, r)
	}
	return nil
}

// strays reports whether a change is a write by one of a replica's own clients. A read may change
// something too, such as the estimate that a HyperLogLog keeps.
func (c *Call) strays() bool {
	return c.engine.IsReplica() && c.depth > 0 && !c.replaying() && !c.effects.command.unasked && c.request.cmd.Flags&Write != 0
}

func (k *Key) noteOwnDeadline() {
	if k.Exists() && k.Deadline() != 0 {
		own := &k.call.engine.role.own[keyspace.ShardOf(k.Hash())]
		if *own == nil {
			*own = map[keyName]struct{}{}
		}
		(*own)[keyName{k.db, string(k.Name)}] = struct{}{}
	}
}

// sweepOwn expires the keys of a replica's own clients, for which no DEL will ever arrive.
func (j *janitor) sweepOwn() {
	const keysPerRound = 64
	role := &j.engine.role
	j.readClock()
	for shard := 0; shard < keyspace.Shards && role.strayed.Load(); shard++ {
		j.work(0, shard, func(*keyspace.Table) (done bool) {
			seen, gone := 0, 0
			for key := range role.own[shard] {
				k := j.find(key.db, []byte(key.name), j.engine.keyspace.Hash([]byte(key.name)))
				if k.Exists() && k.Deadline() != 0 && k.Deadline() < j.now {
					k.beforeChange()
					k.removeExpired()
				}
				if !k.Exists() || k.Deadline() == 0 {
					delete(role.own[shard], key)
					gone++
				}
				k.Close()
				if seen++; seen == keysPerRound {
					break
				}
			}
			return gone < keysPerRound/4
		})
	}
}

// SetRelaying says whether there may be replicas.
func (e *Engine) SetRelaying(on bool) { e.role.relays.Store(on) }

// Relay journals a command that changes no data, if there may be replicas to hear of it. It takes
// the shard of a name, unless the call has a lock already.
func (c *Call) Relay(name []byte) {
	if !c.engine.role.relays.Load() {
		return
	}
	// The journal and the role stand still only under a shard.
	if c.Unlocked() {
		c.takeShards(c.engine.keyspace.Hash(name))
		if c.engine.Paused() != NoPause {
			return // the pause began after the command's admission, and the journal has to stand still
		}
	}
	c.effects.command.changed = true
}

// Peer says which end of a replication link a session is, if any.
type Peer uint32

// The kinds of peer.
const (
	NoPeer Peer = iota
	// PrimaryPeer is the session in which a replica runs what its primary sends.
	PrimaryPeer
	// ReplicaPeer is a replica's session on its primary.
	ReplicaPeer
)

// Peer returns the session's kind. Any goroutine may call it.
func (s *Session) Peer() Peer { return Peer(s.peer.Load()) }
