package engine

import (
	"errors"
	"fmt"

	"github.com/sorrel-db/sorrel/internal/record"
)

// ErrDuplicateKey is a Loader's error for a key that exists already.
var ErrDuplicateKey = errors.New("duplicate key")

// Loader puts finished records straight into the keyspace, with no journal entry or
// notification. Each goroutine that loads has its own.
type Loader struct {
	worker    *Worker
	record    record.Record
	db        int
	addresses []uint64
	hashes    []uint64
}

// NewLoader returns a loader, which has to be flushed in the end.
func (e *Engine) NewLoader() *Loader {
	l := &Loader{worker: e.newWorker()}
	l.record.Mem = l.worker.call.mem
	l.worker.call.readClock()
	return l
}

// Record returns the handle with which to create the next record and build its value.
func (l *Loader) Record() *record.Record { return &l.record }

// Add takes over the record for a database that exists. Its usage is as for [Key.SetUsage].
// An error may concern a record that was added earlier.
func (l *Loader) Add(db int, idleSeconds, frequency int64) (err error) {
	if db != l.db || len(l.hashes) == batchKeys {
		err = l.Flush()
	}
	c := &l.worker.call
	policy := c.engine.policy()
	l.record.SetAccess(policy.Restored(idleSeconds, frequency, c.now))
	l.db, l.addresses, l.hashes = db, append(l.addresses, l.record.Ref().Address()), append(l.hashes, c.engine.keyspace.Hash(l.record.Key()))
	l.record.Clear()
	// The misses overlap with the decoding of the next records.
	l.worker.expectKeys(c.engine.keyspace.DB(db), l.hashes[len(l.hashes)-1:])
	l.worker.prefetcher.Follow(c.mem, len(l.hashes)-recordDistance)
	return err
}

// Flush links the records that have been added.
func (l *Loader) Flush() (err error) {
	c := &l.worker.call
	l.worker.prefetcher.Follow(c.mem, len(l.hashes))
	r := record.Record{Mem: c.mem}
	for i, address := range l.addresses {
		r.Open(address)
		c.takeShards(l.hashes[i])
		if k := c.find(l.db, r.Key(), l.hashes[i]); k.Exists() {
			err = fmt.Errorf("%w %q", ErrDuplicateKey, Excerpt(r.Key()))
			k.Open(address)
			c.discard(&k.Record)
		} else {
			k.Open(address)
			k.SetPhase(c.engine.phases.has(k.Hash()))
			k.Link()
			k.linked()
		}
		c.inUse--
		c.finish()
	}
	l.worker.prefetcher.Reset()
	l.addresses, l.hashes = l.addresses[:0], l.hashes[:0]
	return err
}
