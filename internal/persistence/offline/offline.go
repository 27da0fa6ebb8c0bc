// Package offline checks, salvages, restores and exports a data set while no server runs on it.
// The program's subcommands call it.
package offline

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/persistence/datadir"
	"github.com/sorrel-db/sorrel/internal/persistence/rdbfile"
	"github.com/sorrel-db/sorrel/internal/vfs"
)

// Tool works on one data set. Its methods leave data in the target.
type Tool struct {
	datadir.Layout
	// Target is an engine with no clients.
	Target datadir.Target
	// Out receives the report.
	Out io.Writer
}

func (t *Tool) say(format string, args ...any) { fmt.Fprintf(t.Out, format+"\n", args...) }

// empty returns the target, ready for a load.
func (t *Tool) empty() datadir.Target {
	t.Target.Clear()
	return t.Target
}

// open locks the data set, if it has a journal.
func (t *Tool) open() (*datadir.Dir, error) {
	d, err := datadir.Inspect(t.Layout)
	return d, t.explainLock(err)
}

func (t *Tool) explainLock(err error) error {
	if errors.Is(err, vfs.ErrLocked) {
		return fmt.Errorf("%s is %w: stop the server that uses it first", t.SnapshotPath(), vfs.ErrLocked)
	}
	return err
}

// loadCurrent loads what a server would serve, and returns where that came from.
func (t *Tool) loadCurrent(ctx context.Context, d *datadir.Dir) (from string, _ datadir.Imported, _ error) {
	found, err := d.Survey()
	if err != nil {
		return "", datadir.Imported{}, err
	}
	var loaded datadir.Imported
	source, err := d.Decide(found)
	switch {
	case err != nil:
	case source == datadir.Nothing:
		err = t.nothingThere()
	case source == datadir.FromSnapshot:
		from = t.SnapshotPath()
		loaded.Loaded, err = d.LoadFile(ctx, t.empty(), from, false)
	case source == datadir.FromJournal:
		from = t.JournalDir()
		loaded.Loaded, err = d.LoadJournal(ctx, t.empty(), time.Time{})
	default:
		from = found.AppendOnly.Path
		if loaded, err = d.LoadNewest(ctx, t.empty(), found.AppendOnly); loaded.FromSnapshot {
			from = t.SnapshotPath()
		}
	}
	return from, loaded, err
}

func (t *Tool) nothingThere() error {
	return fmt.Errorf("%s has no %s, no journal of it and no append-only files: name the data with --dir and --dbfilename, or with --config", t.Dir, t.Name)
}

// contents describes the data in the target.
func (t *Tool) contents() string {
	var keys, expiring int64
	var libraries int
	var parts []string
	t.Target.Engine.Exclusively(func(c *engine.Call) {
		for _, size := range c.Sizes() {
			keys, expiring = keys+size.Keys, expiring+size.Volatile
			parts = append(parts, fmt.Sprintf("db%d %d", size.DB, size.Keys))
		}
		libraries = len(t.Target.Libraries.Libraries())
	})
	text := count(keys, "key")
	if len(parts) > 0 {
		text += fmt.Sprintf(" (%s; %d with a deadline)", strings.Join(parts, ", "), expiring)
	}
	if libraries > 0 {
		text += fmt.Sprintf(", function libraries: %d", libraries)
	}
	return text
}

func count(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

func (t *Tool) checkFree(path string) error {
	_, err := t.FS.Stat(path)
	if err == nil {
		return fmt.Errorf("%s exists, and nothing is written over: choose another name", path)
	} else if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// create durably writes a new file, which gets its name only when it is whole.
func (t *Tool) create(path string, fill func(io.Writer) error) error {
	temp := path + ".partial"
	file, err := t.FS.Open(temp, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	if err = fill(io.NewOffsetWriter(file, 0)); err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = t.FS.Rename(temp, path)
	}
	if err != nil {
		_ = t.FS.Remove(temp) // the next try overwrites it otherwise
		return err
	}
	return t.FS.SyncDir(filepath.Dir(path))
}

// checkFreeDir accepts a path for a directory that is not there or is empty.
func (t *Tool) checkFreeDir(dir string) error {
	names, err := t.FS.List(dir)
	if len(names) > 0 {
		return fmt.Errorf("%s is not empty, and nothing is written over: choose another directory", dir)
	} else if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (t *Tool) makeDir(dir string) error {
	if err := t.FS.Mkdir(dir); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return t.FS.SyncDir(filepath.Dir(filepath.Clean(dir)))
}

// writeSnapshot writes the target's data as an RDB file that is dated at a time.
func (t *Tool) writeSnapshot(w io.Writer, header rdbfile.Header, at time.Time) (rdbfile.Summary, error) {
	snapshot, libraries, err := t.Target.Snapshot()
	if err != nil {
		return rdbfile.Summary{}, err
	}
	header.Functions, header.Aux = libraries, t.Target.Aux(at)
	slicer := t.Target.Engine.Gate().Slicer()
	return rdbfile.Write(w, snapshot, &slicer, header)
}

func (t *Tool) saveAs(path string, at time.Time) error {
	return t.create(path, func(w io.Writer) error {
		_, err := t.writeSnapshot(w, rdbfile.Header{}, at)
		return err
	})
}
