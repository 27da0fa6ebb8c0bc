package pubsub

import (
	"iter"
	"sync/atomic"

	"github.com/zeebo/xxh3"
)

const leastSlots = 8

// table maps names to values. Reading it takes no lock and writes no memory, so readers
// on different cores do not meet. Its owner lets one goroutine at a time change it.
type table[V any] struct {
	slots atomic.Pointer[slots[V]] // nil while it is empty
	size  atomic.Int64
	seed  uint64
}

type slots[V any] []atomic.Pointer[entry[V]]

// An entry that is removed keeps its link, for the readers that stand on it.
type entry[V any] struct {
	hash  uint64
	name  string
	value *V
	next  atomic.Pointer[entry[V]]
}

func (s slots[V]) home(hash uint64) *atomic.Pointer[entry[V]] { return &s[hash&uint64(len(s)-1)] }

func (s slots[V]) push(hash uint64, name string, value *V) {
	e, home := &entry[V]{hash: hash, name: name, value: value}, s.home(hash)
	e.next.Store(home.Load())
	home.Store(e)
}

func (t *table[V]) get(name []byte) *V {
	s := t.slots.Load()
	if s == nil {
		return nil
	}
	hash := xxh3.HashSeed(name, t.seed)
	for e := s.home(hash).Load(); e != nil; e = e.next.Load() {
		if e.hash == hash && e.name == string(name) {
			return e.value
		}
	}
	return nil
}

// add stores a name that is not in the table.
func (t *table[V]) add(name string, value *V) {
	if n, s := int(t.size.Add(1)), t.slots.Load(); s == nil {
		t.resize(leastSlots)
	} else if 2*n > len(*s) {
		t.resize(2 * len(*s))
	}
	t.slots.Load().push(xxh3.HashStringSeed(name, t.seed), name, value)
}

// remove drops a name that is in the table.
func (t *table[V]) remove(name string) {
	s := *t.slots.Load()
	link := s.home(xxh3.HashStringSeed(name, t.seed))
	for link.Load().name != name {
		link = &link.Load().next
	}
	link.Store(link.Load().next.Load())
	if n := int(t.size.Add(-1)); n == 0 {
		t.slots.Store(nil)
	} else if len(s) > 16*n {
		t.resize(len(s) / 2)
	}
}

// resize copies the entries, so that readers can finish in the old slots.
func (t *table[V]) resize(n int) {
	fresh := make(slots[V], n)
	for e := range t.entries() {
		fresh.push(e.hash, e.name, e.value)
	}
	t.slots.Store(&fresh)
}

func (t *table[V]) entries() iter.Seq[*entry[V]] {
	return func(yield func(*entry[V]) bool) {
		s := t.slots.Load()
		for i := 0; s != nil && i < len(*s); i++ {
			for e := (*s)[i].Load(); e != nil; e = e.next.Load() {
				if !yield(e) {
					return
				}
			}
		}
	}
}
