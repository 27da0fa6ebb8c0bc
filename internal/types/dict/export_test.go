package dict

import (
	"iter"

	"github.com/sorrel-db/sorrel/internal/arena"
)

// Set stores a value under a key.
func (t *Table) Set(m *arena.Mem, key, value []byte) {
	var s Slot
	t.Find(m, key, &s)
	t.Put(m, &s, Entry{Key: key, Value: value})
}

// All is Each as a sequence.
func (t *Table) All(m *arena.Mem) iter.Seq[Entry] {
	return func(yield func(Entry) bool) { t.Each(m, yield) }
}
