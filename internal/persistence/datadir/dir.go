// Package datadir owns the files of one data set: their names, their lock, the order in which
// they may change, and loading them into an engine. It needs no running server. Persistence and
// the offline tools call it.
//
//	dump.rdb            the snapshot, named by dbfilename
//	dump.rdb.lock       held by the one process that may change any of these
//	dump.rdb.journal/
//	    manifest        which of the following count, and which snapshots they know of
//	    ID-N.rdb        bases: the data at one position of the journal
//	    ID-N.log        segments of the journal
//
// Every file is complete and synced before the manifest names it, and is removed only when a
// start no longer needs it. So a crash at any step leaves a directory that loads.
package datadir

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"
	"sync"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/journal"
	"github.com/sorrel-db/sorrel/internal/vfs"
)

// Layout says where a data set's files are.
type Layout struct {
	FS vfs.FS
	// Dir and Name are the settings dir and dbfilename.
	Dir, Name string
	// AppendDir and AppendFile are the names that Redis's append-only files would have.
	AppendDir, AppendFile string
}

// LayoutOf returns the layout that some settings ask for.
func LayoutOf(files vfs.FS, cfg *config.Config) Layout {
	return Layout{files, cfg.Dir, cfg.DBFilename, cfg.AppendDirname, cfg.AppendFilename}
}

// SnapshotPath returns the path of the snapshot.
func (l Layout) SnapshotPath() string { return filepath.Join(l.Dir, l.Name) }

// JournalDir returns the path of the journal's directory.
func (l Layout) JournalDir() string { return l.SnapshotPath() + ".journal" }

// Journal returns the location of the journal with an ID.
func (l Layout) Journal(id journal.ID) journal.Location {
	return journal.Location{FS: l.FS, Dir: l.JournalDir(), ID: id}
}

func (l Layout) lockPath() string     { return l.SnapshotPath() + ".lock" }
func (l Layout) manifestPath() string { return filepath.Join(l.JournalDir(), "manifest") }

// exists reports whether a path leads anywhere. Not being able to tell is an error.
func (l Layout) exists(path string) (bool, error) {
	_, err := l.FS.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// Dir is an open data set. One goroutine uses it, but any may call Manifest, DropOldest and
// AbortScratch.
type Dir struct {
	Layout
	lock     io.Closer
	writable bool
	borrowed bool
	scratch  scratchSet

	mu           sync.Mutex // guards the rest, and is held while the manifest is replaced
	manifest     Manifest
	building     journal.ID      // of a journal that has no base yet
	builtSegment uint64          // the last that it has begun
	lineage      journal.Lineage // of that journal
}

// Open opens and locks a data set for changing it.
func Open(l Layout) (*Dir, error) {
	d := &Dir{Layout: l}
	if err := d.MakeWritable(); err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

// Inspect opens a data set for reading, and creates nothing. It takes the lock only if there
// is a journal, which cannot be read while a server changes it.
func Inspect(l Layout) (*Dir, error) {
	d := &Dir{Layout: l}
	shared, err := l.exists(l.JournalDir())
	if shared {
		shared, err = l.exists(l.lockPath())
	}
	if shared {
		err = d.takeLock()
	}
	if err == nil {
		err = d.readManifest()
	}
	if err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

// MakeWritable lets a data set that was opened by Inspect be changed. It takes the lock,
// reads the manifest afresh and removes the temporary files that a crash has left.
func (d *Dir) MakeWritable() error {
	if d.writable {
		return nil
	}
	if err := d.takeLock(); err != nil {
		return err
	}
	if err := d.readManifest(); err != nil {
		return err
	}
	d.removeIf(d.Dir, func(name string) bool { return strings.HasPrefix(name, d.Name+scratchSuffix) })
	d.removeIf(d.JournalDir(), func(name string) bool {
		return strings.Contains(name, scratchSuffix) || strings.HasSuffix(name, ".log.tmp")
	})
	// A full disk is no reason not to serve reads.
	if probe, err := d.Scratch(); err == nil {
		_ = probe.Close()
	} else if !vfs.IsFull(err) {
		return d.unwritable(err)
	}
	d.writable = true
	return nil
}

func (d *Dir) takeLock() error {
	if d.lock != nil {
		return nil
	}
	lock, err := d.FS.Lock(d.lockPath())
	switch {
	case errors.Is(err, vfs.ErrLocked):
		return fmt.Errorf("%s is %w: stop the server that uses these files, or give this one another 'dbfilename' or 'dir'", d.lockPath(), err)
	case err != nil:
		return d.unwritable(err)
	}
	d.lock = lock
	return nil
}

func (d *Dir) unwritable(cause error) error {
	return fmt.Errorf(`cannot write in %s (%w): let this user write there, choose another 'dir', or keep nothing on disk with --save "" --appendonly no`, d.Dir, cause)
}

// removeIf removes files that nothing needs. One that stays is only a waste of room.
func (d *Dir) removeIf(dir string, unneeded func(name string) bool) {
	names, _ := d.FS.List(dir)
	for _, name := range names {
		if unneeded(name) {
			_ = d.FS.Remove(filepath.Join(dir, name))
		}
	}
}

// Writable reports whether the files may be changed.
func (d *Dir) Writable() bool { return d.writable }

// Close releases the lock.
func (d *Dir) Close() {
	if d.lock != nil {
		_ = d.lock.Close() // the end of the process releases it too
	}
	d.lock, d.writable = nil, false
}
