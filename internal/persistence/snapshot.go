package persistence

import (
	"fmt"
	"io"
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

// scratchDir returns where temporary files go. A pure cache claims no data set for them.
func (k *Keeper) scratchDir() (*datadir.Dir, error) {
	if cfg := k.config(); !cfg.AppendOnly && len(cfg.Save) == 0 {
		return datadir.Borrow(k.layout(cfg)), nil
	}
	err := k.claimDir()
	return k.dir, err
}

// instant describes the moment of a snapshot.
type instant struct {
	history string // the stream's ID
	cursor  journal.Cursor
	time    time.Time
	changes int64
}

// markInstant is called under all shards.
func (k *Keeper) markInstant() (instant, rdbfile.Header) {
	state := k.stream.State()
	at := instant{state.ID, k.stream.mark(), k.engine.Clock(), k.engine.Totals().Changes}
	header := rdbfile.Header{Aux: datadir.Target{Engine: k.engine}.Aux(at.time), Functions: k.opts.Libraries.Libraries()}
	if state.Shared {
		datadir.NoteHistory(header.Aux, at.history, at.cursor)
	}
	return at, header
}

// write writes the data as of now, noting its place in a journal unless t is nil. begun, if not nil,
// hears of the instant before anything is written.
func (k *Keeper) write(j *job, dir *datadir.Dir, to io.Writer, t *tail, begun func(instant)) (at instant, _ rdbfile.Summary, _ error) {
	var header rdbfile.Header
	k.stream.applying.Lock()
	snapshot, err := k.engine.BeginSnapshot(func() (preserve.File, error) {
		file, err := dir.Scratch()
		if err != nil {
			return nil, err
		}
		return file, nil
	}, func() { at, header = k.markInstant() })
	k.stream.applying.Unlock()
	if j.mark(); err != nil {
		return at, rdbfile.Summary{}, err
	}
	j.keys.Store(0)
	for _, size := range snapshot.Sizes {
		j.keys.Add(size.Keys)
	}
	if begun != nil {
		begun(at)
	}
	if t != nil {
		datadir.NotePlace(header.Aux, t.id, at.cursor)
	}
	slicer := k.engine.Gate().Slicer()
	summary, err := rdbfile.Write(to, snapshot, &slicer, header)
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
	at, summary, err := k.write(j, k.dir, draft, t, nil)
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
	at, summary, err := k.write(j, k.dir, draft, t, nil)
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
