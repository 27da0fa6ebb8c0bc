package search

import (
	"iter"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/search/document"
	"github.com/sorrel-db/sorrel/internal/search/index"
	"github.com/sorrel-db/sorrel/internal/search/nearest"
	"github.com/sorrel-db/sorrel/internal/search/schema"
	"github.com/sorrel-db/sorrel/internal/types/hash"
	"github.com/sorrel-db/sorrel/internal/types/json"
)

// A catalog has the indexes of each database that has any. It is immutable.
type catalog map[int]shelf

// A shelf has the indexes of one database, oldest first, and their aliases.
type shelf struct {
	indexes []*searchIndex
	aliases map[string]*searchIndex
	// byPrefix has the indexes under each of their prefixes, and lengths has those prefixes' lengths in order.
	byPrefix map[string][]*searchIndex
	lengths  []int
}

func (s *shelf) sortByPrefix() {
	s.byPrefix = map[string][]*searchIndex{}
	for _, x := range s.indexes {
		for _, prefix := range x.edition.Load().Prefixes {
			s.byPrefix[string(prefix)], s.lengths = append(s.byPrefix[string(prefix)], x), append(s.lengths, len(prefix))
		}
	}
	slices.Sort(s.lengths)
	s.lengths = slices.Compact(s.lengths)
}

// covering yields the indexes that have a prefix of a name, once for each such prefix.
func (s shelf) covering(name []byte) iter.Seq[*searchIndex] {
	return func(yield func(*searchIndex) bool) {
		for _, length := range s.lengths {
			if length > len(name) {
				return
			}
			for _, x := range s.byPrefix[string(name[:length])] {
				if !yield(x) {
					return
				}
			}
		}
	}
}

func (s shelf) named(name []byte) *searchIndex {
	for _, x := range s.indexes {
		if x.name == string(name) {
			return x
		}
	}
	return nil
}

func (s shelf) find(name []byte) *searchIndex {
	if x := s.named(name); x != nil {
		return x
	}
	return s.aliases[string(name)]
}

func (s shelf) aliasesOf(x *searchIndex) (names []string) {
	for name, target := range s.aliases {
		if target == x {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// databaseOf returns where an index is, if it has not been dropped.
func (all catalog) databaseOf(x *searchIndex) (db int, found bool) {
	for db, s := range all {
		if slices.Contains(s.indexes, x) {
			return db, true
		}
	}
	return 0, false
}

func (f *family) shelf(db int) shelf { return (*f.catalog.Load())[db] }

// replace puts a changed copy in place of the catalogue. The call has the turn.
func (f *family) replace(c *engine.Call, change func(next catalog)) {
	c.LockAll()
	old := f.catalog.Load()
	next := maps.Clone(*old)
	change(next)
	maps.DeleteFunc(next, func(_ int, s shelf) bool { return len(s.indexes) == 0 })
	for db, s := range next {
		if s.byPrefix == nil {
			s.sortByPrefix()
			next[db] = s
		}
	}
	f.publish(c, &next)
	c.OnRollback(func() { f.publish(c, old) })
}

// edit is replace for one database's shelf.
func (f *family) edit(c *engine.Call, db int, change func(s *shelf)) {
	f.replace(c, func(next catalog) {
		s := shelf{indexes: slices.Clone(next[db].indexes), aliases: map[string]*searchIndex{}}
		maps.Copy(s.aliases, next[db].aliases)
		change(&s)
		next[db] = s
	})
}

func (f *family) publish(c *engine.Call, all *catalog) {
	if f.catalog.Store(all); len(*all) > 0 {
		c.SetFollowed(hash.Type.Kind, json.Type.Kind)
	} else {
		c.SetFollowed()
	}
	f.upkeep.nudge()
}

// A searchIndex is what FT.CREATE makes.
type searchIndex struct {
	name string
	// edition is replaced under all shards.
	edition atomic.Pointer[edition]

	uses     atomic.Int64
	usedAt   atomic.Int64 // Unix milliseconds; only kept if the index is temporary
	dialects atomic.Uint32
	// adopted is set from when the index is taken from another shard until it is first found whole.
	adopted atomic.Bool

	mu       sync.Mutex // guards the rest, and is a leaf
	scan     scan
	failures map[*schema.Field]*failures // those of the whole index are under nil
}

// An edition is a definition and the store that follows it.
type edition struct {
	*schema.Definition
	store *index.Store
}

// failures counts the documents that did not fit.
type failures struct {
	Count     int64
	Last, Key string
}

func (x *searchIndex) noteFailure(key []byte, failure *document.Failure) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, field := range slices.Compact([]*schema.Field{nil, failure.Field}) {
		if x.failures[field] == nil {
			x.failures[field] = new(failures)
		}
		tally := x.failures[field]
		*tally = failures{tally.Count + 1, failure.Err.Error(), string(key)}
	}
}

func (x *searchIndex) failuresOf(f *schema.Field) failures {
	x.mu.Lock()
	defer x.mu.Unlock()
	if tally := x.failures[f]; tally != nil {
		return *tally
	}
	return failures{}
}

func (f *family) newIndex(name string, d *schema.Definition, now int64) *searchIndex {
	x := &searchIndex{name: name, failures: map[*schema.Field]*failures{}}
	x.usedAt.Store(now)
	f.define(x, d, f.upkeep.adopt(index.NewStore(d, f.engine)))
	return x
}

func (f *family) define(x *searchIndex, d *schema.Definition, store *index.Store) {
	store.Redefine(d, func(field *schema.Field) index.VectorIndex { return nearest.New(field.Vector, f.engine.NewMem()) })
	x.edition.Store(&edition{d, store})
}

// redefine gives an index a later definition, and replies. The call has the turn.
func (f *family) redefine(c *engine.Call, x *searchIndex, d *schema.Definition, rescan bool) error {
	if c.MayRollBack() {
		return errRollback
	}
	c.LockAll()
	c.ShowChanges()
	if f.define(x, d, x.edition.Load().store); rescan {
		f.scanSoon(c, x)
	}
	return done(c)
}
