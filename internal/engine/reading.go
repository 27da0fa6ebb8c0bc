package engine

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sorrel-db/sorrel/internal/keyspace"
)

// A reading is a key that commands read without its shard. It stays in its shard's list, which
// the shard guards, until somebody finds it idle.
//
// Whoever is about to change, move or free the value waits for the readers. A command that has
// declared the key does so before it takes its locks, and shuts the door meanwhile so that it does
// not starve. Anyone else waits with the shard held, which is safe since readers need no lock to end.
type reading struct {
	hash    uint64
	readers sync.RWMutex
	// door, while it is set, keeps out readers and writers. It is closed as it is taken away.
	door atomic.Pointer[chan struct{}]
}

// ReadLong runs read, and for that time lets other commands have the key's shard, unless they
// would change this key. The command has the LongRead flag. From then on it may use what it has
// read of the value only within read, and no Key at all.
//
// The shard stays held within a transaction or script, and for a client whose reads are tracked.
func (k *Key) ReadLong(read func()) {
	c := k.call
	if c.Nested() || c.session.Tracker() != nil {
		read()
		return
	}
	r := c.engine.readingOf(k.Hash())
	if r == nil {
		list := &c.engine.readings[keyspace.ShardOf(k.Hash())]
		r = &reading{hash: k.Hash()}
		*list = append(*list, r)
		k.shard.interest++
	}
	r.readers.RLock()
	defer r.readers.RUnlock()
	c.EndStep()
	read()
}

func (e *Engine) readingOf(hash uint64) *reading {
	for _, r := range e.readings[keyspace.ShardOf(hash)] {
		if r.hash == hash {
			return r
		}
	}
	return nil
}

func (r *reading) idle() bool {
	if r.door.Load() != nil || !r.readers.TryLock() {
		return false
	}
	r.readers.Unlock()
	return true
}

// await returns once the readers are done. r may be nil.
func (r *reading) await() {
	if r != nil {
		r.readers.Lock()
		r.readers.Unlock() //nolint:staticcheck // the wait is the purpose
	}
}

// awaitAllReaders is for the holder of all shards.
func (e *Engine) awaitAllReaders() {
	for _, list := range &e.readings {
		for _, r := range list {
			r.await()
		}
	}
}

// beingRead drops the idle readings of a shard that is held, and reports whether any are left.
func (e *Engine) beingRead(shard uint8) bool {
	list := &e.readings[shard]
	before := len(*list)
	*list = slices.DeleteFunc(*list, (*reading).idle)
	e.shards[shard].interest -= int32(before - len(*list))
	return len(*list) > 0
}

// readingInTheWay returns a reading for which a step should wait, having let go of its locks.
func (c *Call) readingInTheWay(hashes []uint64, writes bool, keys keyLister) *reading {
	request, _ := keys.(*request)
	long := request != nil && request.cmd.Flags&LongRead != 0
	for _, hash := range hashes {
		if !long && !c.engine.beingRead(keyspace.ShardOf(hash)) {
			continue
		}
		if r := c.engine.readingOf(hash); r != nil && (writes || long && r.door.Load() != nil) {
			return r
		}
	}
	return nil
}

// giveWay lets go of the locks and waits for a reading's door or, if that is open and the step
// writes, for its readers. In that case it returns the function that opens the door again.
func (c *Call) giveWay(r *reading, writes bool) (open func()) {
	door := r.door.Load()
	if door != nil || !writes {
		if c.unlock(); door != nil {
			<-*door
		}
		return nil
	}
	shut := make(chan struct{})
	r.door.Store(&shut)
	c.unlock()
	r.await()
	return func() {
		r.door.Store(nil)
		close(shut)
	}
}

// lockPastReaders is lock for a client's step. Having waited for the readers of one key, it leaves
// those of any other to be waited for under the locks.
func (c *Call) lockPastReaders(hashes []uint64, turn, writes bool, keys keyLister) error {
	for {
		if err := c.lock(hashes, turn, c.session.killed); err != nil {
			return err
		}
		if interest, _ := c.surveyShards(); !interest {
			return nil
		}
		r := c.readingInTheWay(hashes, writes, keys)
		if r == nil {
			return nil
		}
		open := c.giveWay(r, writes)
		c.readClock()
		if c.ticks = c.clockAt; open != nil {
			err := c.lock(hashes, turn, c.session.killed)
			open()
			return err
		}
	}
}
