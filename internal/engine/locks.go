package engine

import (
	"errors"

	"github.com/sorrel-db/sorrel/internal/keyspace"
	"github.com/sorrel-db/sorrel/internal/latch"
)

// shard is the lock of one part of the keys, in all databases, and what else it guards.
type shard struct {
	latch.Latch
	// now is the latest time at which a command has run here, in Unix milliseconds.
	now      int64
	watchers map[keyName][]*watch
	waiters  map[keyName]*waitQueue
	// interest counts the watches, wait queues, leases, fences and readings.
	interest int32
	// bulky is set for good once a large value here has had parts with deadlines.
	bulky bool
	// written is the journal's position after the last write here.
	written int64
	// served has a bit for each slot, by keyspace.SlotIndex, whose commands run with no further ado.
	served uint64
}

// keyName identifies a key outside the keyspace.
type keyName struct {
	db   int
	name string
}

// lossesBeforeTurn is how often a command lets go of its shards for another's sake
// before it takes the turn, so that it cannot starve.
const lossesBeforeTurn = 4

// locks is what one goroutine holds.
type locks struct {
	turn     bool
	keepTurn bool // past the end of the step
	count    int
	order    [keyspace.Shards]uint8 // of which the first count are held
	has      [keyspace.Shards]bool
}

// lock takes the shards of some keys, and the turn if asked. The call holds nothing
// yet, and still holds nothing if it fails.
func (c *Call) lock(hashes []uint64, turn bool, cancel <-chan struct{}) error {
	e := c.engine
	for losses := 0; ; losses++ {
		if turn || losses == lossesBeforeTurn {
			c.unlock()
			if err := c.await(&e.turn, cancel); err != nil {
				return err
			}
			c.locks.turn = true
		}
		busy, ok := c.tryShards(hashes)
		if ok {
			break
		}
		if c.locks.turn {
			for _, hash := range hashes {
				c.need(keyspace.ShardOf(hash))
			}
			break
		}
		c.unlock()
		if err := c.await(&e.shards[busy].Latch, cancel); err != nil {
			return err
		}
		c.took(busy)
	}
	c.agreeOnTime()
	return nil
}

// takeShards is lock for work that nothing cancels, and so it cannot fail.
func (c *Call) takeShards(hashes ...uint64) { _ = c.lock(hashes, false, nil) }

// takeTurn is takeShards for the turn.
func (c *Call) takeTurn() { _ = c.lock(nil, true, nil) }

// await takes the first lock of a step. Time spent waiting for it is not the command's own.
// A wait that can be cancelled is a client's, and also ends when a script becomes busy.
func (c *Call) await(l *latch.Latch, cancel <-chan struct{}) error {
	if l.TryLock() {
		return nil
	}
	return c.awaitSlowly(l, cancel)
}

func (c *Call) awaitSlowly(l *latch.Latch, cancel <-chan struct{}) (err error) {
	for err == nil {
		var alarm <-chan struct{}
		if cancel != nil && !c.replaying() {
			alarm = *c.engine.runner.alarm.Load()
		}
		if l.LockUnless(cancel, alarm) {
			break
		}
		if err = c.engine.Busy(); c.session.Killed() {
			err = errKilled
		}
	}
	c.readClock()
	c.ticks = c.clockAt
	return err
}

// tryShards takes shards until it meets one that is busy.
func (c *Call) tryShards(hashes []uint64) (busy uint8, ok bool) {
	for _, hash := range hashes {
		if i := keyspace.ShardOf(hash); !c.locks.has[i] {
			if !c.engine.shards[i].TryLock() {
				return i, false
			}
			c.took(i)
		}
	}
	return 0, true
}

// tryShard takes a shard unless it is busy. The call holds nothing yet.
func (c *Call) tryShard(i uint8) bool {
	_, ok := c.tryShards([]uint64{keyspace.FirstHash(int(i))})
	return ok
}

// need makes sure that a shard is held. Only the holder of the turn may ask for one
// that it has not declared. Its wait is short, as no other holder waits for anything.
func (c *Call) need(i uint8) *shard {
	if !c.locks.has[i] {
		c.takeUndeclared(i)
	}
	return &c.engine.shards[i]
}

func (c *Call) takeUndeclared(i uint8) {
	if !c.locks.turn {
		panic("engine: a key was opened that the command has not declared")
	}
	s := &c.engine.shards[i]
	s.Lock()
	c.took(i)
	s.now = max(s.now, c.now)
}

func (c *Call) took(i uint8) {
	c.locks.has[i] = true
	c.locks.order[uint8(c.locks.count)] = i
	c.locks.count++
}

func (l *locks) held() []uint8 { return l.order[:l.count] }

// lockQuiet takes one shard in the common case that it is free, that its keys need no
// special care, and that it is not ahead in time.
func (c *Call) lockQuiet(i uint8) bool {
	s := &c.engine.shards[i]
	if !s.TryLock() {
		return false
	}
	if s.interest > 0 || s.bulky || s.now > c.now {
		s.Unlock()
		return false
	}
	s.now = c.now
	c.took(i)
	return true
}

// LockAll takes every shard, for a command with the Turn flag.
func (c *Call) LockAll() {
	for i := range keyspace.Shards {
		c.need(uint8(i))
	}
}

// LockNamed is LockAll for a query that opens only keys whose names an index has given it. The index
// forgets names only under an [Inspector], and the caller checks that it has gained none meanwhile.
func (c *Call) LockNamed(names []string) {
	// An answer without keys depends on what every shard does, such as the primary's lease.
	c.need(0)
	for i := 0; i < len(names) && c.locks.count < keyspace.Shards; i++ {
		c.need(keyspace.ShardOf(c.engine.keyspace.Hash([]byte(names[i]))))
	}
	c.dependsOn = max(c.dependsOn, c.engine.inspected.Load())
}

func (c *Call) unlock() {
	for _, i := range c.locks.held() {
		c.locks.has[i] = false
		c.engine.shards[i].Unlock()
	}
	c.locks.count = 0
	if c.locks.turn && !c.locks.keepTurn {
		c.locks.turn = false
		c.engine.turn.Unlock()
	}
}

// agreeOnTime keeps a command from running at an earlier time than the last one on
// its shards. If a shard is ahead, the call's reading is stale and it reads the clock
// again, which also lets the shard follow a clock that has really been set back.
func (c *Call) agreeOnTime() {
	for _, i := range c.locks.held() {
		if c.engine.shards[i].now > c.now {
			c.readClock()
			break
		}
	}
	for _, i := range c.locks.held() {
		c.engine.shards[i].now = c.now
	}
}

// HasTurn reports whether the call may use the methods that take every shard.
func (c *Call) HasTurn() bool { return c.locks.turn }

var errNeedTurn = errors.New("the command needs the turn")

// NeedTurn returns nil if the call has the turn. Otherwise it returns an error for the handler
// to return at once, which has the command run again with the turn. The command has the
// MayTurn flag, and has changed nothing yet.
func (c *Call) NeedTurn() error {
	if c.locks.turn {
		return nil
	}
	return errNeedTurn
}

// Unlocked reports whether the call holds neither a shard nor the turn.
func (c *Call) Unlocked() bool { return c.locks.count == 0 && !c.locks.turn }
