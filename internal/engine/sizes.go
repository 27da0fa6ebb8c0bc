package engine

import "github.com/sorrel-db/sorrel/internal/keyspace"

// A handle notes its key's size class before any change, and brings the table's counts up
// to date when the key is linked, unlinked or said to have changed.

// reclassification is an entry of the undo log.
type reclassification struct {
	table    *keyspace.Table
	hash     uint64
	from, to keyspace.SizeClass
}

func (k *Key) countAs(class keyspace.SizeClass) {
	if class != k.class {
		k.reclassify(class)
	}
}

func (k *Key) reclassify(class keyspace.SizeClass) {
	k.Table().Reclassify(k.Hash(), k.class, class)
	if u := k.call.undo; u != nil {
		u.classes = append(u.classes, reclassification{k.Table(), k.Hash(), k.class, class})
	}
	k.class = class
}

// Link is the entry's Link, for a key that does not exist.
func (k *Key) Link() {
	k.Entry.Link()
	k.class = keyspace.NoClass
	k.reclassify(k.SizeClass())
}

// Unlink is the entry's Unlink.
func (k *Key) Unlink() {
	k.Entry.Unlink()
	k.reclassify(keyspace.NoClass)
}

// ValueSizes describes the lengths of a database's values, for a command with the Turn flag.
func (c *Call) ValueSizes(index int) *keyspace.Sizes {
	c.LockAll()
	return c.engine.keyspace.DB(index).Sizes()
}
