package persistence

import (
	"errors"

	"github.com/sorrel-db/sorrel/internal/journal"
)

var errStrayed = errors.New("the data has changes that are not in the journal, which needs a new base")

// Branch has the stream go on under an ID, unless it has that already. Nothing may be appended
// meanwhile. After an error, writes are refused until the ID is on disk.
func (s *Stream) Branch(id string) error {
	state := s.State()
	if state.ID != id {
		s.setLineage(state.Branch(id, state.End))
	} else if s.keeper.lineageFault() == nil {
		return nil
	}
	return s.store()
}

// Disown gives the stream a lineage that it shares with nobody, and ends all reading. It is for
// data that is no longer what the journal's history leads to.
func (s *Stream) Disown() {
	s.disown()
	_ = s.store() // the keeper tries again
}

func (s *Stream) disown() {
	s.setLineage(journal.Lineage{ID: journal.NewHistoryID()})
	if b := s.Backlog(); b != nil {
		b.Void()
	}
}

// Rebase is Disown for data that is going to be written to. Writes are refused until the journal
// has a new base. The caller may hold shards.
func (s *Stream) Rebase() {
	s.disown()
	k := s.keeper
	k.change(func() {
		if t := k.tail.Load(); t != nil {
			t.spoilt.Store(&errStrayed)
		}
	})
	k.wake()
}

func (s *Stream) setLineage(l journal.Lineage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lineage = l
}

// store puts the lineage in the manifest, where it must be before the journal takes more under it.
func (s *Stream) store() (err error) {
	s.storing.Lock()
	defer s.storing.Unlock()
	k, state := s.keeper, s.State()
	if t := k.tail.Load(); t != nil && state.Shared {
		err = t.dir.NoteLineage(t.id, state.Lineage, false)
	}
	if err != nil && k.lineageFault() == nil {
		k.log.Error("The replication ID cannot be stored; writes are refused until it can", "error", err)
	}
	k.change(func() { k.unstored = err })
	return err
}

func (k *Keeper) lineageFault() error {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.unstored
}
