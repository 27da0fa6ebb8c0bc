package datadir

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/sorrel-db/sorrel/internal/vfs"
)

const (
	scratchSuffix = ".sorrel-tmp"
	// pieceBytes bounds what a draft leaves unsynced. A file system may make the journal's next
	// sync wait for all of it.
	pieceBytes = 4 << 20
)

// ErrNoRoom is the error of a temporary file that had to give up its room.
var ErrNoRoom = errors.New("the disk is full, and the journal needs the room")

// scratchSet holds the temporary files that are being written.
type scratchSet struct {
	mu    sync.Mutex
	open  map[*Scratch]struct{}
	count int
}

// Scratch is a temporary file, which closing removes. It is safe for concurrent use.
type Scratch struct {
	dir  *Dir
	path string
	file vfs.File

	mu      sync.RWMutex // held for reading during I/O
	aborted bool
}

// Scratch creates a temporary file beside the snapshot.
func (d *Dir) Scratch() (*Scratch, error) {
	s, err := d.scratchIn(d.Dir)
	if err == nil && d.borrowed {
		// No start clears up after a crash here. Where an open file cannot be removed, Close does it.
		_ = d.FS.Remove(s.path)
	}
	return s, err
}

func (d *Dir) scratchIn(dir string) (*Scratch, error) {
	set := &d.scratch
	set.mu.Lock()
	set.count++
	s := &Scratch{dir: d, path: filepath.Join(dir, fmt.Sprintf("%s%s-%d", d.Name, scratchSuffix, set.count))}
	set.mu.Unlock()
	fresh := os.O_TRUNC
	if d.borrowed {
		fresh = os.O_EXCL // others may write there, and could leave a file or a link under the name
	}
	if err := vfs.WithRoom(d.DropOldest, func() (err error) {
		s.file, err = d.FS.Open(s.path, os.O_RDWR|os.O_CREATE|fresh)
		return err
	}); err != nil {
		return nil, err
	}
	set.mu.Lock()
	defer set.mu.Unlock()
	if set.open == nil {
		set.open = map[*Scratch]struct{}{}
	}
	set.open[s] = struct{}{}
	return s, nil
}

// AbortScratch empties the temporary files, whose further use fails with ErrNoRoom. It reports
// whether there were any.
func (d *Dir) AbortScratch() bool {
	set := &d.scratch
	set.mu.Lock()
	defer set.mu.Unlock()
	for s := range set.open {
		s.mu.Lock()
		s.aborted = true
		_ = s.file.Truncate(0) // its owner is about to remove it
		s.mu.Unlock()
	}
	found := len(set.open) > 0
	clear(set.open)
	return found
}

func (s *Scratch) use(io func() (int, error)) (int, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.aborted {
		return 0, ErrNoRoom
	}
	return io()
}

// ReadAt implements io.ReaderAt.
func (s *Scratch) ReadAt(p []byte, offset int64) (int, error) {
	return s.use(func() (int, error) { return s.file.ReadAt(p, offset) })
}

// WriteAt implements io.WriterAt. It drops history rather than fail on a full disk.
func (s *Scratch) WriteAt(p []byte, offset int64) (n int, err error) {
	err = vfs.WithRoom(s.dir.DropOldest, func() (err error) {
		n, err = s.use(func() (int, error) { return s.file.WriteAt(p, offset) })
		return err
	})
	return n, err
}

// keep puts the file beyond the reach of AbortScratch, unless that comes too late.
func (s *Scratch) keep() error {
	set := &s.dir.scratch
	set.mu.Lock()
	defer set.mu.Unlock()
	if delete(set.open, s); s.aborted {
		return ErrNoRoom
	}
	return nil
}

// Close removes the file, unless it has been renamed.
func (s *Scratch) Close() error {
	_ = s.keep()
	_ = s.file.Close() // it may be closed already, and its contents are of no further use
	return s.dir.FS.Remove(s.path)
}

// Draft is an RDB file that is being written, and has no name yet.
type Draft struct {
	scratch *Scratch
	ctx     context.Context
	// InPieces has the file synced in steps while it is written.
	InPieces     bool
	size, synced int64
}

// DraftSnapshot begins a file for CommitSnapshot. Writing fails once ctx has ended.
func (d *Dir) DraftSnapshot(ctx context.Context) (*Draft, error) { return d.draftIn(ctx, d.Dir) }

// DraftBase begins a file for CommitBase, once there is a journal or BeginJournal has been called.
func (d *Dir) DraftBase(ctx context.Context) (*Draft, error) { return d.draftIn(ctx, d.JournalDir()) }

func (d *Dir) draftIn(ctx context.Context, dir string) (*Draft, error) {
	s, err := d.scratchIn(dir)
	if err != nil {
		return nil, err
	}
	return &Draft{scratch: s, ctx: ctx}, nil
}

func (d *Draft) Write(p []byte) (int, error) {
	if d.ctx.Err() != nil {
		return 0, context.Cause(d.ctx)
	}
	n, err := d.scratch.WriteAt(p, d.size)
	if d.size += int64(n); err == nil && d.InPieces && d.size-d.synced >= pieceBytes {
		d.synced, err = d.size, d.scratch.file.Sync()
	}
	return n, err
}

// copyFrom writes the whole of a file. It is never linked instead, as people copy over snapshots.
func (d *Draft) copyFrom(path string) error {
	file, err := d.scratch.dir.FS.Open(path, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer file.Close()
	size, err := file.Size()
	if err == nil {
		_, err = io.CopyBuffer(d, io.NewSectionReader(file, 0, size), make([]byte, 1<<20))
	}
	return err
}

// finish makes the contents safe. Windows does not rename an open file, so it closes it.
func (d *Draft) finish() error {
	s := d.scratch
	return errors.Join(s.file.Sync(), s.keep(), s.file.Close())
}

// name gives a finished draft its name.
func (d *Draft) name(path string) error {
	files := d.scratch.dir.FS
	if err := files.Rename(d.scratch.path, path); err != nil {
		return err
	}
	return files.SyncDir(filepath.Dir(path))
}

// Discard removes the draft, unless it has been committed.
func (d *Draft) Discard() { _ = d.scratch.Close() }
