package engine

import (
	"github.com/sorrel-db/sorrel/internal/keyspace"
)

// Hooks let a family follow the keys of its type through the commands of other families.
// Any of them may be nil.
type Hooks struct {
	// Linked hears, under the key's shard, that a record has come under a name in any way but
	// by a rollback or a swap of databases.
	Linked func(k *Key)
	// Renaming hears that a key is about to get another name, before anything has changed.
	// It may return what [Call.NeedTurn] does.
	Renaming func(k *Key, name []byte) error
	// Tidy is called in the background, several times a second, with no locks held.
	Tidy func(inspect Inspector)
}

// An Inspector visits the keys with a name in all databases, expired or not, and then calls
// done. It holds the name's shard throughout, so what it shows cannot be rolled back. It does
// nothing if the shard stays busy. The keys are for reading.
type Inspector func(name []byte, visit func(k *Key), done func())

// Renaming tells the key's family that the key is about to get another name. The command has
// the MayTurn flag, has changed nothing yet, and returns the error if there is one.
func (k *Key) Renaming(name []byte) error {
	if renaming := k.call.engine.hooks[k.Kind()].Renaming; renaming != nil {
		return renaming(k, name)
	}
	return nil
}

// linked follows the linking of a record into a table.
func (k *Key) linked() {
	k.partsDue()
	k.follow(k.Kind())
	if linked := k.call.engine.hooks[k.Kind()].Linked; linked != nil {
		linked(k)
	}
}

func (j *janitor) tidyFamilies() {
	for i := range j.engine.hooks {
		if tidy := j.engine.hooks[i].Tidy; tidy != nil {
			tidy(j.inspect)
		}
	}
}

func (j *janitor) inspect(name []byte, visit func(k *Key), done func()) {
	hash := j.engine.keyspace.Hash(name)
	j.attendToUrgent()
	j.work(0, int(keyspace.ShardOf(hash)), func(*keyspace.Table) bool {
		for db := range j.engine.keyspace.Used() {
			k := j.find(db, name, hash)
			if k.Exists() {
				visit(k)
			}
			k.Close()
		}
		j.engine.inspected.Store(max(j.engine.inspected.Load(), j.need(keyspace.ShardOf(hash)).written))
		done()
		return true
	})
}
