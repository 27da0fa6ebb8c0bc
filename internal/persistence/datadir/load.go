package datadir

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/journal"
	"github.com/sorrel-db/sorrel/internal/persistence/rdbfile"
	"github.com/sorrel-db/sorrel/internal/rdb"
	"github.com/sorrel-db/sorrel/internal/version"
)

// ErrNotCovered is LoadJournal's error for a time before the oldest base.
var ErrNotCovered = errors.New("the journal does not reach back that far")

// Libraries is the part of the data that is not keys. Its methods are called with the turn held.
type Libraries interface {
	Libraries() (sources [][]byte)
	LoadLibrary(source []byte, replace bool) error
	ClearLibraries()
}

// Target is what data is loaded into. After an error it holds a part of the data.
type Target struct {
	// Engine is empty, and refuses with engine.ErrLoading.
	Engine    *engine.Engine
	Libraries Libraries
	// Spread replays the journal on all cores, for a load that is of no use after an error.
	Spread bool
	// Tolerant passes over commands that fail, as they may where a replica's own clients have
	// changed the data without the journal. It excludes Spread.
	Tolerant bool
	// Progress, if not nil, is told now and then how many bytes have been loaded of how many.
	Progress func(done, total int64)
}

// Loaded describes what has been loaded.
type Loaded struct {
	// Summary describes the RDB file.
	rdbfile.Summary
	// Version is that file's, and Begun when its writing began, or zero if it does not say.
	Version rdb.Version
	Begun   time.Time
	// End is where the journal ends or, after an error, how far it could be read.
	End journal.End
	// DB is the database that is selected there.
	DB int
	// ReplayedBytes counts the journal's commands, and Time is that of the last, or else of
	// the base, in Unix milliseconds.
	ReplayedBytes, Time int64
}

// loading is the state of one load.
type loading struct {
	Target
	Loaded
	layout      Layout
	ctx         context.Context
	done, total int64
	// stoppedEarly is set once a frame after the wanted time has been seen.
	stoppedEarly bool
}

func (l *loading) advance(bytes int64) {
	if l.done += bytes; l.Progress != nil {
		l.Progress(l.done, max(l.total, l.done))
	}
}

// LoadFile loads an RDB file. keepExpired is for one that a journal is going to follow.
func (l Layout) LoadFile(ctx context.Context, into Target, path string, keepExpired bool) (Loaded, error) {
	run := &loading{Target: into, layout: l, ctx: ctx}
	err := run.file(path, keepExpired)
	return run.Loaded, run.explain(err)
}

// LoadJournal loads the journal's data as of a time, or for the zero time all of it. It changes
// no file. With a *journal.Damage, the engine holds every step that came before the damage.
func (d *Dir) LoadJournal(ctx context.Context, into Target, until time.Time) (Loaded, error) {
	m := d.Manifest()
	bases := m.Bases
	for !until.IsZero() && len(bases) > 0 && bases[len(bases)-1].Time > until.UnixMilli() {
		bases = bases[:len(bases)-1]
	}
	if len(bases) == 0 {
		return Loaded{}, ErrNotCovered
	}
	return d.loadFrom(ctx, into, m, bases[len(bases)-1], until)
}

// LoadFrom is LoadJournal from a base of the caller's choice to the end.
func (l Layout) LoadFrom(ctx context.Context, into Target, m Manifest, base Base) (Loaded, error) {
	return l.loadFrom(ctx, into, m, base, time.Time{})
}

func (l Layout) loadFrom(ctx context.Context, into Target, m Manifest, base Base, until time.Time) (Loaded, error) {
	id, location := m.ID, l.Journal(m.ID)
	segments, err := location.Segments()
	run := &loading{Target: into, layout: l, ctx: ctx, Loaded: Loaded{Time: base.Time}}
	run.total = l.segmentBytes(id, base.Cursor, journal.Cursor{Segment: slices.Max(append(segments, 0)) + 1})
	if err == nil && base.Number != 0 {
		err = run.file(l.BasePath(id, base), true)
	}
	if err == nil {
		err = run.replay(location, base.Cursor, until)
	}
	if err == nil && !run.stoppedEarly {
		err = location.CheckReaches(m.LastSegment)
	}
	return run.Loaded, run.explain(err)
}

func (l *loading) explain(err error) error {
	switch {
	case err == nil || errors.Is(err, rdbfile.ErrDatabase) || errors.Is(err, ErrFewDatabases):
		return err
	case l.ctx.Err() != nil:
		return context.Cause(l.ctx)
	}
	return l.layout.advise(err)
}

var errNotRefusing = errors.New("the engine does not refuse commands for loading")

func (l *loading) file(path string, keepExpired bool) error {
	if !l.Engine.Loading() {
		return errNotRefusing
	}
	file, err := l.layout.FS.Open(path, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer file.Close()
	size, err := file.Size()
	if err != nil {
		return err
	}
	l.total += size
	if _, err := l.rdb(&fileReader{l, io.NewSectionReader(file, 0, size)}, rdbfile.Options{KeepExpired: keepExpired}); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func (l *loading) rdb(r io.Reader, opts rdbfile.Options) (rdbfile.Header, error) {
	header, summary, err := rdbfile.Load(r, l.Engine, opts)
	l.Summary, l.Version, l.Begun = summary, header.Version, begun(header)
	// The libraries come first in a file, so they are whole even if the keys are not.
	for _, source := range header.Functions {
		l.Engine.Exclusively(func(*engine.Call) { err = cmp.Or(err, l.Libraries.LoadLibrary(source, false)) })
	}
	return header, err
}

// Aux returns the auxiliary fields for a snapshot of the target that is taken at a time.
func (t Target) Aux(at time.Time) map[string]string {
	return map[string]string{
		"redis-ver": version.Redis, "sorrel-ver": version.Sorrel, "redis-bits": strconv.Itoa(strconv.IntSize),
		"ctime": strconv.FormatInt(at.Unix(), 10), "used-mem": strconv.FormatInt(t.Engine.Memory().Used, 10),
	}
}

func begun(header rdbfile.Header) time.Time {
	seconds, err := strconv.ParseInt(header.Aux["ctime"], 10, 64)
	if err != nil {
		return time.Time{}
	}
	return time.Unix(seconds, 0)
}

// fileReader counts what is read, and fails once the load has been cancelled.
type fileReader struct {
	*loading
	from io.Reader
}

func (r *fileReader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := r.from.Read(p)
	r.advance(int64(n))
	return n, err
}
