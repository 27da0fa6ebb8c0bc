package search

import (
	"slices"
	"sync"
	"time"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/pace"
	"github.com/sorrel-db/sorrel/internal/search/index"
)

// upkeep is the state of the background work: it indexes the keys that were there before their
// index, merges segments and releases what has been dropped.
type upkeep struct {
	wake pace.Bell
	// purges belong to the background goroutine.
	purges []*purge

	mu     sync.Mutex
	stores []*keptStore // all that have not been closed
}

// keptStore is what the background goroutine remembers of a store.
type keptStore struct {
	*index.Store
	changes uint64    // the store's, when it was last looked at
	changed time.Time // when that was first seen
	rested  bool      // nothing has been left to do since
}

func (u *upkeep) nudge() { u.wake.Ring() }

// adopt is called with the turn held, so that the store is in the catalogue before it can be missed there.
func (u *upkeep) adopt(s *index.Store) *index.Store {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.stores = append(u.stores, &keptStore{Store: s})
	return s
}

func (u *upkeep) all() []*keptStore {
	u.mu.Lock()
	defer u.mu.Unlock()
	return slices.Clone(u.stores)
}

// Run is the engine.Follower's.
func (f *family) Run(stop <-chan struct{}) {
	for busy := false; ; {
		var later <-chan time.Time
		if busy {
			f.upkeep.nudge()
		} else if _, cursors := f.cursors.Count(nil); len(f.upkeep.all())+len(f.upkeep.purges)+cursors > 0 {
			later = time.After(engine.MaintenanceInterval)
		}
		select {
		case <-stop:
			return
		case <-f.upkeep.wake:
		case <-later:
		}
		busy = f.round()
	}
}

// round does a bounded part of each kind of work, and reports whether more is waiting.
func (f *family) round() (busy bool) {
	const scanSteps = 256
	f.closeStaleCursors()
	slicer, inUse := f.engine.Gate().Slicer(), 0
	for _, s := range *f.catalog.Load() {
		for _, x := range s.indexes {
			inUse++
			busy = f.scanFor(x, scanSteps, &slicer) || busy
			f.dropIfIdle(x)
		}
	}
	busy = f.purgeSome(&slicer) || busy
	if len(f.upkeep.all()) > inUse {
		var dropped []*keptStore
		f.engine.Exclusively(func(*engine.Call) { dropped = f.takeDropped() })
		for _, s := range dropped {
			s.Close()
		}
	}
	for _, s := range f.upkeep.all() {
		busy = f.tidy(s, &slicer) || busy
	}
	return busy
}

func (f *family) tidy(s *keptStore, slicer *pace.Slicer) (merged bool) {
	if changes := s.Changes(); changes != s.changes {
		s.changes, s.changed, s.rested = changes, time.Now(), false
	}
	if s.rested {
		return false
	}
	resting := time.Since(s.changed) >= engine.MaintenanceInterval
	merged = s.Tidy(resting, slicer.Rest)
	s.rested = resting && !merged
	return merged
}

// takeDropped runs with the turn, when no rollback can bring an index back.
func (f *family) takeDropped() (dropped []*keptStore) {
	inUse := map[*index.Store]bool{}
	for _, s := range *f.catalog.Load() {
		for _, x := range s.indexes {
			inUse[x.edition.Load().store] = true
		}
	}
	u := &f.upkeep
	u.mu.Lock()
	defer u.mu.Unlock()
	u.stores = slices.DeleteFunc(u.stores, func(s *keptStore) bool {
		if !inUse[s.Store] {
			dropped = append(dropped, s)
		}
		return !inUse[s.Store]
	})
	return dropped
}

// dropIfIdle ends a temporary index whose time has come. A replica waits to be told.
func (f *family) dropIfIdle(x *searchIndex) {
	e := f.engine
	due := func() bool {
		seconds := x.edition.Load().TemporarySeconds
		return seconds > 0 && e.Clock().UnixMilli()-x.usedAt.Load() >= seconds*1000 && f.mayWrite()
	}
	if !due() {
		return
	}
	e.Exclusively(func(c *engine.Call) {
		if db, found := f.catalog.Load().databaseOf(x); found && due() {
			c.Select(db)
			f.upkeep.purges = append(f.upkeep.purges, f.remove(c, x))
		}
	})
}

// purgeSome goes on with the documents of temporary indexes, and reports whether it can do more at once.
func (f *family) purgeSome(slicer *pace.Slicer) (busy bool) {
	const steps = 256
	u := &f.upkeep
	for range steps {
		if slicer.Rest(); len(u.purges) == 0 {
			return false
		}
		f.engine.Exclusively(func(c *engine.Call) {
			p := u.purges[0]
			c.Select(p.db)
			if busy = f.mayWrite(); f.engine.IsReplica() || busy && !p.deleteSome(c) {
				u.purges = slices.Delete(u.purges, 0, 1)
			}
		})
		if !busy {
			break
		}
	}
	return busy
}

func (f *family) mayWrite() bool {
	e := f.engine
	return e.Refused() == nil && e.Paused() == engine.NoPause && !e.IsReplica() && !e.Frozen()
}
