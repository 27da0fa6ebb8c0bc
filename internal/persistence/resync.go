package persistence

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/journal"
	"github.com/sorrel-db/sorrel/internal/persistence/datadir"
	"github.com/sorrel-db/sorrel/internal/persistence/rdbfile"
)

// Resync is a primary's data, which is to replace a replica's.
type Resync struct {
	// ID and Position say where the primary's stream goes on.
	ID       string
	Position int64
	// Data is an RDB file, of Bytes if that is not negative. Interrupt makes a read of it fail.
	Data      io.Reader
	Bytes     int64
	Interrupt func()
	// SetAside is for present data that may hold writes which the primary lacks.
	SetAside bool
}

// Replace stages and checks all the data on disk, and only then replaces what the engine holds and
// the files that keep it. A crash at any point leaves the old data or the new, each with its own
// lineage. Once staged data is being loaded, ctx no longer stops it.
//
// A server with neither data nor a history has nothing to keep, and loads the data as it arrives.
func (s *Stream) Replace(ctx context.Context, from Resync) error {
	k := s.keeper
	k.mu.Lock()
	j := k.enqueue(resyncing, func(j *job) error { return k.resync(j, from) })
	k.mu.Unlock()
	// One that has not begun never will, so a change of role need not wait for the jobs ahead of it.
	if !k.await(j.done, ctx.Done()) && k.withdraw(j) || !k.await(j.done, nil) {
		return errAbandoned
	}
	return j.err
}

func (k *Keeper) resync(j *job, from Resync) error {
	dir, err := k.scratchDir()
	if err != nil {
		return err
	}
	draft, err := dir.DraftResync(j.ctx)
	if err != nil {
		return err
	}
	defer draft.Discard()
	stop := context.AfterFunc(j.ctx, from.Interrupt)
	defer stop()
	if k.stream.State().End == 0 && k.blank() {
		if draft.In(k.dir) {
			from.Data = io.TeeReader(from.Data, draft)
		}
		return k.adopt(draft, from, func(into datadir.Target) (datadir.Loaded, error) { return into.Load(j.ctx, from.Data, from.Bytes) })
	}
	err = rdbfile.Check(io.TeeReader(from.Data, draft), k.config().Databases)
	if stop(); err != nil {
		return fmt.Errorf("the snapshot has not arrived whole, so the data stays as it is: %w", err)
	}
	if from.SetAside {
		if err := k.setAside(j, dir); err != nil {
			return fmt.Errorf("the present data cannot be set aside (make room, or set replica-set-aside-files to 0): %w", err)
		}
	}
	if err := context.Cause(j.ctx); err != nil {
		return err
	}
	return k.adopt(draft, from, func(into datadir.Target) (datadir.Loaded, error) { return draft.Load(k.ctx, into) })
}

// blank reports whether a snapshot would hold nothing.
func (k *Keeper) blank() (blank bool) {
	k.engine.Exclusively(func(c *engine.Call) {
		blank = len(c.Sizes()) == 0 && len(k.opts.Libraries.Libraries()) == 0 &&
			!slices.ContainsFunc(k.engine.Annexes(), func(a engine.Annex) bool { return a.Save(c) != nil })
	})
	return blank
}

// setAside writes the data to a file of its own, unless there is none.
func (k *Keeper) setAside(j *job, dir *datadir.Dir) error {
	keep := k.config().Replication.SetAsideFiles
	if keep == 0 || k.blank() {
		return nil
	}
	draft, err := dir.DraftSnapshot(j.ctx)
	if err != nil {
		return err
	}
	defer draft.Discard()
	at, summary, err := k.write(j, dir, draft, nil, nil)
	if err != nil {
		return err
	}
	path, err := dir.CommitDiscarded(draft, at.time, keep)
	if err == nil {
		k.log.Warn("The primary may lack writes that this server holds, so its data has been set aside before the full sync", "file", path, "keys", summary.Keys)
	}
	return err
}

// adopt loads a snapshot, which the draft then holds, and makes it what the next start loads.
func (k *Keeper) adopt(draft *datadir.Draft, from Resync, load func(datadir.Target) (datadir.Loaded, error)) error {
	s := &k.stream
	s.Backlog().Void()
	before, started := k.engine.Totals().Changes, k.engine.Clock()
	loaded, err := k.loadAfresh(load)
	if err != nil {
		return errors.Join(fmt.Errorf("the snapshot cannot be loaded: %w", err), k.recoverData())
	}
	if old := k.detach(); old != nil {
		_ = old.close() // it is about to be replaced
	}
	k.engine.Exclusively(func(c *engine.Call) {
		c.Resynced()
		s.restart(from.ID, journal.Cursor{Position: from.Position, DB: loaded.DB})
	})
	saved, err := k.keep(draft, from.Position)
	if err != nil {
		k.log.Error("The primary's snapshot cannot be kept on disk; a new one will be written", "error", err)
	}
	k.describeLoad(loaded, k.engine.Clock().Sub(started))
	k.change(func() {
		k.loading, k.lastLoad = nil, loaded
		if k.savedChanges += k.engine.Totals().Changes - before - 1; saved {
			k.savedChanges, k.savedAt = k.engine.Totals().Changes, k.engine.Clock()
		}
	})
	return nil
}

// keep makes a staged snapshot the base of a new journal, or else the snapshot, if the settings
// want either. It reports whether it did the second.
func (k *Keeper) keep(draft *datadir.Draft, position int64) (saved bool, _ error) {
	switch cfg := k.config(); {
	case !draft.In(k.dir):
	case cfg.AppendOnly:
		t, err := k.beginJournal()
		if err == nil {
			err = k.dir.CommitBase(t.id, draft, t.Mark(), k.engine.Clock())
		}
		if err == nil {
			k.found(t)
		}
		return false, err
	case len(cfg.Save) > 0:
		err := k.dir.CommitSnapshot(draft, position, true)
		return err == nil, err
	}
	return false, nil
}

// recoverData follows a load that has failed halfway. The journal still has the old data; without
// one the server is left empty.
func (k *Keeper) recoverData() error {
	if t := k.tail.Load(); t.sound() && t.Sync() == nil {
		return k.replaceData(func(into datadir.Target) (datadir.Loaded, error) { return k.dir.LoadJournal(k.ctx, into, time.Time{}) })
	}
	k.stream.Rebase()
	return k.replaceData(func(datadir.Target) (datadir.Loaded, error) { return datadir.Loaded{}, nil })
}
