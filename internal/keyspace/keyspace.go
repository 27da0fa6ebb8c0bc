// Package keyspace owns the tables that lead from a key to its record, and finds
// the records whose deadline has passed. The engine calls it and does the locking:
// the keys are divided among shards, and a table may be used only under its shard's
// lock.
package keyspace

import (
	"iter"
	"sync/atomic"

	"github.com/sorrel-db/sorrel/internal/record"
)

const (
	shardBits = 8
	// Shards is the number of parts into which the keys are divided.
	Shards = 1 << shardBits
)

// ShardOf returns the shard of the key with a hash.
func ShardOf(hash uint64) uint8 { return uint8(hash >> (64 - shardBits)) }

// FirstHash returns the lowest hash of a shard.
func FirstHash(shard int) uint64 { return uint64(shard) << (64 - shardBits) }

// Types lists the data types by their kind.
type Types [record.MaxKinds]*record.Type

// Keyspace is the numbered databases of one server.
type Keyspace struct {
	rules
	dbs   []atomic.Pointer[DB]
	reach atomic.Int64 // no database from this number on has ever been made
}

// rules is what all tables of a keyspace have in common.
type rules struct {
	Order
	types *Types
}

// DB is one database: a table for each shard.
type DB [Shards]Table

// New returns a keyspace of empty databases.
func New(databases int, order Order, types *Types) *Keyspace {
	return &Keyspace{rules: rules{order, types}, dbs: make([]atomic.Pointer[DB], databases)}
}

// Len returns the number of databases.
func (k *Keyspace) Len() int { return len(k.dbs) }

// DB returns a database, making it on first use. Which database a number stands for
// is stable only while a shard is held.
func (k *Keyspace) DB(index int) *DB {
	if db := k.dbs[index].Load(); db != nil {
		return db
	}
	return k.create(index)
}

func (k *Keyspace) create(index int) *DB {
	db := new(DB)
	for i := range db {
		db[i] = Table{rules: &k.rules, due: never}
	}
	k.extend(index)
	if k.dbs[index].CompareAndSwap(nil, db) {
		return db
	}
	return k.DB(index)
}

// Used yields the databases that have been made, with their numbers.
func (k *Keyspace) Used() iter.Seq2[int, *DB] {
	return func(yield func(int, *DB) bool) {
		for i := range int(k.reach.Load()) {
			if db := k.dbs[i].Load(); db != nil && !yield(i, db) {
				return
			}
		}
	}
}

// Replace puts db, which may be nil for an empty one, in the place of a database
// and returns what was there. The caller holds every shard.
func (k *Keyspace) Replace(index int, db *DB) *DB {
	k.extend(index)
	return k.dbs[index].Swap(db)
}

func (k *Keyspace) extend(index int) {
	for old := k.reach.Load(); old <= int64(index) && !k.reach.CompareAndSwap(old, int64(index)+1); {
		old = k.reach.Load()
	}
}
