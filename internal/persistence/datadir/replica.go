package datadir

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/sorrel-db/sorrel/internal/journal"
	"github.com/sorrel-db/sorrel/internal/persistence/rdbfile"
)

// The auxiliary fields in which Redis says where in the replication stream a snapshot was taken.
const (
	historyField = "repl-id"
	offsetField  = "repl-offset"
	dbField      = "repl-stream-db"
)

// NoteHistory adds to the auxiliary fields of an RDB file its place in a history.
func NoteHistory(aux map[string]string, id string, at journal.Cursor) {
	aux[historyField], aux[offsetField], aux[dbField] = id, strconv.FormatInt(at.Position, 10), strconv.Itoa(at.DB)
}

// Place is where in a history an RDB file was taken. Its ID is empty if the file does not say.
type Place struct {
	ID string
	journal.Cursor
}

// PlaceOf reads what NoteHistory, or Redis, has written.
func PlaceOf(header rdbfile.Header) Place {
	id := header.Aux[historyField]
	position, positionErr := strconv.ParseUint(header.Aux[offsetField], 10, 62)
	db, dbErr := strconv.ParseUint(header.Aux[dbField], 10, 31)
	if cmp.Or(positionErr, dbErr) != nil || !journal.IsHistoryID(id) {
		return Place{Cursor: journal.Cursor{DB: int(db)}}
	}
	return Place{id, journal.Cursor{Position: int64(position), DB: int(db)}}
}

// SnapshotPlace returns the snapshot's place. A file that cannot be read has none.
func (l Layout) SnapshotPlace() Place {
	header, _, _ := l.header(l.SnapshotPath())
	return PlaceOf(header)
}

// NoteLineage stores the lineage of a journal, or has it stored with the journal's first base.
// intact says that the journal has been closed in good order. Any goroutine may call it.
func (d *Dir) NoteLineage(id journal.ID, l journal.Lineage, intact bool) error {
	d.mu.Lock()
	d.lineage = l
	counts := d.manifest.ID == id
	d.mu.Unlock()
	if !counts {
		return nil
	}
	return d.update(func(m *Manifest) {
		if m.ID == id {
			m.Lineage, m.Intact = l, intact
		}
	})
}

// Borrow returns a place for the temporary files of a server that keeps no data set, and so holds
// no lock: the data set's directory or, if that cannot be written, the system's own.
func Borrow(l Layout) *Dir {
	d := &Dir{Layout: l, borrowed: true}
	d.scratch.count = rand.IntN(1 << 30)
	if probe, err := d.Scratch(); err == nil {
		_ = probe.Close()
	} else {
		d.Dir = os.TempDir()
	}
	return d
}

// DraftResync begins a file for a primary's snapshot. Unless the directory is borrowed, it can
// become the snapshot or a base.
func (d *Dir) DraftResync(ctx context.Context) (*Draft, error) {
	s, err := d.Scratch()
	if err != nil {
		return nil, err
	}
	return &Draft{scratch: s, ctx: ctx}, nil
}

// In reports whether the draft can be committed to a data set, which may be nil.
func (d *Draft) In(dir *Dir) bool { return d.scratch.dir == dir }

// Load is Target.Load for the draft.
func (d *Draft) Load(ctx context.Context, into Target) (Loaded, error) {
	if err := d.scratch.keep(); err != nil {
		return Loaded{}, err
	}
	return into.Load(ctx, io.NewSectionReader(d.scratch, 0, d.size), d.size)
}

// Load loads a primary's snapshot of about a size, with the keys that have expired. It reads r to its end.
func (t Target) Load(ctx context.Context, r io.Reader, size int64) (Loaded, error) {
	run := &loading{Target: t, ctx: ctx, total: size}
	header, err := run.rdb(&fileReader{run, r}, rdbfile.Options{KeepExpired: true, Alone: true})
	run.DB = PlaceOf(header).DB
	return run.Loaded, err
}

// CommitDiscarded names a draft as data that a full sync has discarded, and removes earlier such
// files beyond a number. The oldest goes first, but the largest last: a primary that keeps coming
// back empty must not push out the one file that matters.
func (d *Dir) CommitDiscarded(draft *Draft, now time.Time, keep int) (path string, err error) {
	path = filepath.Join(d.Dir, fmt.Sprintf("discarded-%s-%s", now.UTC().Format(timeInNames), d.Name))
	if err = draft.finish(); err == nil {
		err = draft.name(path)
	}
	if err != nil {
		return "", err
	}
	type file struct {
		path string
		size int64
	}
	var earlier []file
	named := regexp.MustCompile(`^discarded-[0-9T.]+Z-` + regexp.QuoteMeta(d.Name) + `$`)
	names, _ := d.FS.List(d.Dir) // the next time makes up for a failure
	for _, name := range names {
		if other := filepath.Join(d.Dir, name); named.MatchString(name) && other != path {
			if info, err := d.FS.Stat(other); err == nil {
				earlier = append(earlier, file{other, info.Size()})
			}
		}
	}
	for len(earlier) >= keep {
		i := 0
		if len(earlier) > 1 && !slices.ContainsFunc(earlier[1:], func(f file) bool { return f.size >= earlier[0].size }) {
			i = 1
		}
		_ = d.FS.Remove(earlier[i].path)
		earlier = slices.Delete(earlier, i, i+1)
	}
	return path, nil
}
