package persistence

import (
	"fmt"
	"time"

	"github.com/sorrel-db/sorrel/internal/journal"
	"github.com/sorrel-db/sorrel/internal/persistence/datadir"
	"github.com/sorrel-db/sorrel/internal/persistence/rdbfile"
	"github.com/sorrel-db/sorrel/internal/preserve"
)

// claimDir makes sure that the data set may be written. A server that started with nothing to
// write, or has been moved, claims it only now, and must not bury a journal that it never loaded.
func (k *Keeper) claimDir() (err error) {
	if k.dir == nil {
		k.dir, err = datadir.Open(k.layout(k.config()))
	} else {
		err = k.dir.MakeWritable()
	}
	if err != nil {
		return err
	}
	if m := k.dir.Manifest(); m.HasJournal() && !k.own[m.ID] {
		err = fmt.Errorf("%s holds data that this server has not loaded: move it away, or choose another 'dbfilename' or 'dir'", k.dir.JournalDir())
		k.dir.Close()
		k.dir = nil
	}
	return err
}

// instant describes the moment of a snapshot.
type instant struct {
	cursor  journal.Cursor
	time    time.Time
	changes int64
}

// write writes the data as of now to a draft.
func (k *Keeper) write(j *job, draft *datadir.Draft, t *tail) (at instant, _ rdbfile.Summary, _ error) {
	var header rdbfile.Header
	dir := k.dir
	snapshot, err := k.engine.BeginSnapshot(func() (preserve.File, error) {
		file, err := dir.Scratch()
		if err != nil {
			return nil, err
		}
		return file, nil
	}, func() {
		at.time, at.changes, header.Functions = k.engine.Clock(), k.engine.Totals().Changes, k.opts.Libraries.Libraries()
		if t != nil {
			at.cursor = t.Mark()
		}
	})
	if j.mark(); err != nil {
		return at, rdbfile.Summary{}, err
	}
	j.keys.Store(0)
	for _, size := range snapshot.Sizes {
		j.keys.Add(size.Keys)
	}
	header.Aux = datadir.Target{Engine: k.engine}.Aux(at.time)
	if t != nil {
		datadir.NotePlace(header.Aux, t.id, at.cursor)
	}
	slicer := k.engine.Gate().Slicer()
	summary, err := rdbfile.Write(draft, snapshot, &slicer, header)
	return at, summary, err
}

// syncTo makes sure that no power loss leaves the journal behind a file that is about to be named.
func (t *tail) syncTo(position int64) error {
	if err := t.Sync(); t.Synced() < position {
		return err
	}
	return nil
}

// save writes the snapshot.
func (k *Keeper) save(j *job) error {
	if err := k.claimDir(); err != nil {
		return err
	}
	draft, err := k.dir.DraftSnapshot(j.ctx)
	if err != nil {
		return err
	}
	defer draft.Discard()
	draft.InPieces = k.config().SyncSnapshotInPieces
	t := k.tail.Load()
	journaled := t.sound()
	at, summary, err := k.write(j, draft, t)
	if err == nil && journaled {
		err = t.syncTo(at.cursor.Position)
	}
	if err == nil {
		err = k.dir.CommitSnapshot(draft, at.cursor.Position, !journaled)
	}
	if err != nil {
		return err
	}
	k.log.Info("DB saved on disk", "keys", summary.Keys, "bytes", summary.Bytes, "took", k.engine.Clock().Sub(at.time))
	k.change(func() { k.savedAt, k.savedChanges, k.tallies[saving].failures = k.engine.Clock(), at.changes, 0 })
	return nil
}

// compact gives the journal a new base, beginning a new journal if there is none or it is spoilt.
func (k *Keeper) compact(j *job) error {
	err := k.claimDir()
	t := k.tail.Load()
	switch {
	case err != nil:
	case t == nil || t.spoilt.Load() != nil:
		t, err = k.beginJournal()
	case t.founded.Load():
		_ = t.Rotate() // if it fails, the base only frees one segment fewer
	}
	if err != nil {
		return err
	}
	draft, err := k.dir.DraftBase(j.ctx)
	if err != nil {
		return err
	}
	defer draft.Discard()
	draft.InPieces = k.config().SyncBaseInPieces
	at, summary, err := k.write(j, draft, t)
	if err == nil {
		err = t.syncTo(at.cursor.Position)
	}
	if err == nil {
		err = k.dir.CommitBase(t.id, draft, at.cursor, at.time)
	}
	if err != nil {
		return err
	}
	k.found(t)
	k.log.Info("The journal has a new base", "keys", summary.Keys, "bytes", summary.Bytes, "took", k.engine.Clock().Sub(at.time))
	return nil
}
