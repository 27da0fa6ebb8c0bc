// Package tracking owns what the server knows of its clients' caches, and tells them when
// to drop a key. The engine and the messaging commands call it.
//
// An atomic step writes what it reads and changes in a [Log]. Nothing else happens until
// the log is applied, at the step's end, so a step that is undone leaves no trace.
//
// The table of keys has no locks: each part is guarded by the engine's shard of the same
// number. As in Redis, it knows keys by name alone, whatever their database.
package tracking

import (
	"maps"
	"slices"
	"sync/atomic"

	"github.com/sorrel-db/sorrel/internal/cpu"
	"github.com/sorrel-db/sorrel/internal/keyspace"
)

// Table is the tracking state of one server. The zero value is ready.
type Table struct {
	clients   atomic.Int64
	_         [cpu.CacheLine]byte
	keys      atomic.Int64
	items     atomic.Int64
	nameBytes atomic.Int64
	audience  audience
	shards    [keyspace.Shards]shard
}

type shard struct {
	readers map[string]*readers
	size    atomic.Int64 // of readers, for those without the lock
}

// Active reports whether any client tracks. If none does, changes need not be logged.
func (t *Table) Active() bool { return t.clients.Load() > 0 }

// Stats are the totals that INFO shows.
type Stats struct {
	// Items counts the pairs of a key and a client.
	Clients, Keys, Items, Prefixes int64
}

// Stats returns the totals.
func (t *Table) Stats() Stats {
	return Stats{t.clients.Load(), t.keys.Load(), t.items.Load(), t.audience.prefixCount.Load()}
}

// Bytes returns about how much memory the table of keys takes.
func (t *Table) Bytes() int64 {
	const keyBytes, itemBytes = 96, 16 // a key's readers and place in its map; one reader
	return t.nameBytes.Load() + keyBytes*t.keys.Load() + itemBytes*t.items.Load()
}

// Excess returns how many keys have to be evicted under a limit, of which 0 means none.
// Once no client tracks, that is all of them.
func (t *Table) Excess(limit int) int {
	keys := int(t.keys.Load())
	switch {
	case !t.Active():
		return keys
	case limit == 0:
		return 0
	}
	return max(keys-limit, 0)
}

// HasKeys reports whether a shard, which need not be held, has keys.
func (t *Table) HasKeys(shard uint8) bool { return t.shards[shard].size.Load() > 0 }

func (t *Table) remember(s *shard, key []byte, c *Client) {
	r := s.readers[string(key)]
	if r == nil {
		if s.readers == nil {
			s.readers = map[string]*readers{}
		}
		r = new(readers)
		s.readers[string(key)] = r
		s.size.Add(1)
		t.keys.Add(1)
		t.nameBytes.Add(int64(len(key)))
	}
	if change := r.add(c); change != 0 {
		t.items.Add(int64(change))
	}
}

// invalidate forgets a key and tells its readers, apart from an author who is spared.
func (t *Table) invalidate(s *shard, key []byte, author *Client, n *notice) {
	r := s.readers[string(key)]
	if r == nil {
		return
	}
	delete(s.readers, string(key))
	s.size.Add(-1)
	t.keys.Add(-1)
	t.nameBytes.Add(-int64(len(key)))
	t.items.Add(-int64(r.len()))
	n.ofChanges([]*event{{key: key}})
	r.each(func(c *Client) {
		if c != author || !c.noLoop() {
			n.tell(c)
		}
	})
}

func (t *Table) evict(s *shard, count int, n *notice) {
	for key := range s.readers {
		if count--; count < 0 {
			return
		}
		t.invalidate(s, []byte(key), nil, n)
	}
	s.readers = nil // a map does not shrink
}

func (t *Table) flush(n *notice) {
	for i := range t.shards {
		t.shards[i].readers = nil
		t.shards[i].size.Store(0)
	}
	t.keys.Store(0)
	t.nameBytes.Store(0)
	t.items.Store(0)
	n.ofFlush()
	t.audience.tellAll(n)
}

const fewReaders = 8

// readers is the clients that may have cached one key. Those who have left are dropped
// as others are added, so a key that never changes does not collect them for ever.
type readers struct {
	few     []*Client
	many    map[*Client]struct{}
	purgeAt int
}

func (r *readers) len() int { return len(r.few) + len(r.many) }

// add returns by how much the number of readers has changed.
func (r *readers) add(c *Client) int {
	if _, in := r.many[c]; in || slices.Contains(r.few, c) {
		return 0
	}
	before := r.len()
	if r.few = slices.DeleteFunc(r.few, (*Client).off); len(r.few) < fewReaders {
		r.few = append(r.few, c)
		return r.len() - before
	}
	if r.many == nil {
		r.many = map[*Client]struct{}{}
	}
	if len(r.many) >= r.purgeAt {
		maps.DeleteFunc(r.many, func(c *Client, _ struct{}) bool { return c.off() })
		r.purgeAt = 2 * len(r.many)
	}
	r.many[c] = struct{}{}
	return r.len() - before
}

func (r *readers) each(visit func(*Client)) {
	for _, c := range r.few {
		visit(c)
	}
	for c := range r.many {
		visit(c)
	}
}
