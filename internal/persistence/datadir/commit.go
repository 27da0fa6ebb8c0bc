package datadir

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/sorrel-db/sorrel/internal/journal"
)

// FirstSegment is the number with which a new journal begins.
const FirstSegment = 1

const timeInNames = "20060102T150405.000Z"

// CommitSnapshot makes a draft the snapshot. If the manifest's journal is being written, it has
// been synced up to the draft's position. Otherwise supersedes is set, and the journal goes.
func (d *Dir) CommitSnapshot(draft *Draft, position int64, supersedes bool) error {
	if err := draft.finish(); err != nil {
		return err
	}
	if !d.Manifest().HasJournal() {
		return draft.name(d.SnapshotPath())
	}
	present, presentErr := d.fingerprint(d.SnapshotPath())
	next, nextErr := d.fingerprint(draft.scratch.path)
	if err := errors.Join(presentErr, nextErr); err != nil {
		return err
	}
	entry := Snapshot{next, position, supersedes}
	if err := d.update(func(m *Manifest) { m.Snapshots = append(m.recorded(present), entry) }); err != nil {
		return err
	}
	if err := draft.name(d.SnapshotPath()); err != nil {
		return err
	}
	// From here on the previous snapshot, if it comes back, is a backup that someone wants.
	return d.update(func(m *Manifest) {
		if m.Snapshots = []Snapshot{entry}; supersedes {
			*m = Manifest{}
		}
	})
}

// BeginJournal returns the location for a new journal. It counts, and replaces any other, from
// its first CommitBase on.
func (d *Dir) BeginJournal() (journal.Location, error) {
	var id journal.ID
	_, _ = rand.Read(id[:]) // never fails
	if err := d.FS.Mkdir(d.JournalDir()); err != nil && !errors.Is(err, fs.ErrExist) {
		return journal.Location{}, err
	}
	if err := d.FS.SyncDir(d.Dir); err != nil {
		return journal.Location{}, err
	}
	return d.Journal(id), d.update(func(*Manifest) { d.building, d.builtSegment, d.lineage = id, 0, journal.Lineage{} })
}

// NoteSegment records that a journal has begun a segment. A failure only keeps a start from
// noticing the loss of that file, which is no reason to refuse writes or to drop history.
func (d *Dir) NoteSegment(id journal.ID, segment uint64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if id == d.building {
		d.builtSegment = segment
	}
	if m := d.manifest; m.ID == id && m.LastSegment < segment {
		m.LastSegment = segment
		_ = d.store(m)
	}
}

// CommitBase makes a draft, or for nil the empty data set, the last base of a journal that has
// been synced up to a cursor.
func (d *Dir) CommitBase(id journal.ID, draft *Draft, at journal.Cursor, when time.Time) error {
	return d.commitBase(id, draft, Base{Cursor: at, Time: when.UnixMilli()}, -1)
}

// AdoptSnapshot makes a copy of the snapshot, or the empty data set if there is none, the first
// base of a new journal.
func (d *Dir) AdoptSnapshot(ctx context.Context, id journal.ID, at journal.Cursor, when time.Time) error {
	found, err := d.exists(d.SnapshotPath())
	var draft *Draft
	if found {
		if draft, err = d.DraftBase(ctx); err == nil {
			defer draft.Discard()
			err = draft.copyFrom(d.SnapshotPath())
		}
	}
	if err != nil {
		return err
	}
	return d.commitBase(id, draft, Base{Cursor: at, Time: when.UnixMilli()}, at.Position)
}

func (d *Dir) commitBase(id journal.ID, draft *Draft, base Base, snapshotPosition int64) error {
	old := d.Manifest()
	continues := old.HasJournal() && old.ID == id
	var snapshots []Snapshot
	var logBytes int64
	if continues {
		snapshots, base.Number, logBytes = old.Snapshots, old.Last().Number, d.segmentBytes(id, old.Last().Cursor, base.Cursor)
	} else if present, err := d.fingerprint(d.SnapshotPath()); err != nil {
		return err
	} else if present != (Fingerprint{}) && (!old.HasJournal() || old.recorded(present) != nil) {
		// One that is foreign to the old journal stays so.
		snapshots = []Snapshot{{Fingerprint: present, Position: snapshotPosition}}
	}
	var err error
	if draft != nil {
		base.Number, base.Bytes = base.Number+1, draft.size
		if err = draft.finish(); err == nil {
			err = draft.name(d.BasePath(id, base))
		}
	}
	if err == nil {
		err = d.update(func(m *Manifest) {
			if !continues {
				*m = Manifest{ID: id, LastSegment: d.builtSegment, Snapshots: snapshots, Lineage: d.lineage}
			} else if m.Last() != base {
				m.Bases[len(m.Bases)-1].LogBytes = logBytes
			}
			m.Bases = slices.Compact(append(m.Bases, base))
		})
	}
	if now := d.Manifest(); err != nil && draft != nil && (now.ID != id || !slices.Contains(now.Bases, base)) {
		_ = d.FS.Remove(d.BasePath(id, base)) // the next sweep does so otherwise
	}
	return err
}

func (l Layout) segmentBytes(id journal.ID, from, to journal.Cursor) (total int64) {
	for segment := from.Segment; segment < to.Segment; segment++ {
		if info, err := l.FS.Stat(l.Journal(id).Path(segment)); err == nil {
			total += info.Size()
		}
	}
	return total
}

// Resume prepares a journal that has been loaded to its end for more writes, and returns where
// they go. It cuts off a torn tail, and settles what a crash has left undecided.
func (d *Dir) Resume(end journal.End) (journal.Cursor, error) {
	m := d.Manifest()
	present, err := d.fingerprint(d.SnapshotPath())
	if err = errors.Join(err, d.FS.SyncDir(d.Dir), d.FS.SyncDir(d.JournalDir())); err != nil {
		return journal.Cursor{}, err
	}
	d.mu.Lock()
	d.sweep(m)
	d.mu.Unlock()
	at, err := d.Journal(m.ID).Cut(m.Last().Cursor.Segment, end)
	if known := m.recorded(present); err == nil && len(known) != len(m.Snapshots) {
		err = d.update(func(m *Manifest) { m.Snapshots = known })
	}
	return at, err
}
