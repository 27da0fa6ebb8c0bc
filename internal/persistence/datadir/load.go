package datadir

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/journal"
	"github.com/sorrel-db/sorrel/internal/persistence/rdbfile"
	"github.com/sorrel-db/sorrel/internal/resp"
)

// ErrNotCovered is LoadJournal's error for a time before the oldest base.
var ErrNotCovered = errors.New("the journal does not reach back that far")

// LoadingRefusal returns the refusal that must be in force while an engine is loaded.
func LoadingRefusal() *engine.Refusal {
	return &engine.Refusal{Err: resp.Error("LOADING Redis is loading the dataset in memory"), Loading: true}
}

// Libraries is the part of the data that is not keys. Its methods are called with the turn held.
type Libraries interface {
	Libraries() (sources [][]byte)
	LoadLibrary(source []byte, replace bool) error
	ClearLibraries()
}

// Target is what data is loaded into. After an error it holds a part of the data.
type Target struct {
	// Engine is empty, and under LoadingRefusal.
	Engine    *engine.Engine
	Libraries Libraries
	// Progress, if not nil, is told now and then how many bytes have been loaded of how many.
	Progress func(done, total int64)
}

// Loaded describes what has been loaded.
type Loaded struct {
	// Summary describes the RDB file.
	rdbfile.Summary
	// End is where the journal ends or, after an error, how far it could be read.
	End journal.End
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
	base, location := bases[len(bases)-1], d.Journal(m.ID)
	segments, err := location.Segments()
	run := &loading{Target: into, layout: d.Layout, ctx: ctx, Loaded: Loaded{Time: base.Time}}
	run.total = d.segmentBytes(m.ID, base.Cursor, journal.Cursor{Segment: slices.Max(append(segments, 0)) + 1})
	if err == nil && base.Number != 0 {
		err = run.file(d.BasePath(m.ID, base), true)
	}
	if err == nil {
		err = run.replay(location, base.Cursor, until)
	}
	return run.Loaded, run.explain(err)
}

func (l *loading) explain(err error) error {
	switch {
	case err == nil || errors.Is(err, rdbfile.ErrDatabase):
		return err
	case l.ctx.Err() != nil:
		return context.Cause(l.ctx)
	}
	return l.layout.advise(err)
}

var errNotRefusing = errors.New("the engine is not under LoadingRefusal")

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
	var header rdbfile.Header
	header, l.Summary, err = rdbfile.Load(&fileReader{l, io.NewSectionReader(file, 0, size)}, l.Engine, rdbfile.Options{KeepExpired: keepExpired})
	for _, source := range header.Functions {
		if err == nil {
			l.Engine.Exclusively(func(*engine.Call) { err = l.Libraries.LoadLibrary(source, false) })
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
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
