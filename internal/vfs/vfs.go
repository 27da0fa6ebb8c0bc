// Package vfs is the file system as persistence sees it, so that tests can put one in its
// place that fails, fills up and loses unsynced data.
package vfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"runtime"
	"syscall"

	"github.com/gofrs/flock"
)

// ErrLocked is Lock's error for a lock that someone else holds.
var ErrLocked = errors.New("locked by another process")

// WithRoom calls try, and again for as long as it finds the disk full and makeRoom, which may
// be nil, reports that it has removed something.
func WithRoom(makeRoom func() bool, try func() error) error {
	err := try()
	for err != nil && IsFull(err) && makeRoom != nil && makeRoom() {
		err = try()
	}
	return err
}

// IsFull reports whether an error says that a disk or a quota has no room.
func IsFull(err error) bool {
	const windowsHandleDiskFull, windowsDiskFull = syscall.Errno(39), syscall.Errno(112)
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) ||
		runtime.GOOS == "windows" && (errors.Is(err, windowsHandleDiskFull) || errors.Is(err, windowsDiskFull))
}

// FS is a file system. Creating, renaming and removing survive a power loss only once
// the directory has been synced.
type FS interface {
	// Open opens a file as os.OpenFile does. A new one is readable by its owner alone.
	Open(name string, flag int) (File, error)
	Rename(from, to string) error
	// Remove removes a file or an empty directory.
	Remove(name string) error
	// Mkdir creates one directory.
	Mkdir(name string) error
	// List returns the names in a directory, sorted.
	List(dir string) ([]string, error)
	Stat(name string) (fs.FileInfo, error)
	SyncDir(dir string) error
	// Lock takes an exclusive lock on a file, which it creates if need be, without waiting.
	Lock(name string) (io.Closer, error)
}

// File is an open file. Its methods may be called concurrently.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Size() (int64, error)
	// Sync makes the contents and the size survive a power loss.
	Sync() error
	Truncate(size int64) error
	// Reserve extends the file with zeros from its end, at from, to a size, such that
	// writing there does not run out of room.
	Reserve(from, size int64) error
}

// OS is the real file system.
type OS struct{}

// Open implements FS.
func (OS) Open(name string, flag int) (File, error) {
	f, err := os.OpenFile(name, flag, 0o600)
	if err != nil {
		return nil, err
	}
	return osFile{f}, nil
}

// Rename implements FS.
func (OS) Rename(from, to string) error { return os.Rename(from, to) }

// Remove implements FS.
func (OS) Remove(name string) error { return os.Remove(name) }

// Mkdir implements FS.
func (OS) Mkdir(name string) error { return os.Mkdir(name, 0o700) }

// Stat implements FS.
func (OS) Stat(name string) (fs.FileInfo, error) { return os.Stat(name) }

// List implements FS.
func (OS) List(dir string) (names []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

// SyncDir implements FS. Windows cannot sync a directory; NTFS logs its changes by itself.
func (OS) SyncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// Lock implements FS.
func (OS) Lock(name string) (io.Closer, error) {
	lock := flock.New(name)
	if locked, err := lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, ErrLocked
	}
	return lock, nil
}

type osFile struct{ *os.File }

func (f osFile) Size() (int64, error) {
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

// writeZeros reserves room in the way that every file system knows.
func (f osFile) writeZeros(from, size int64) error {
	zeros := make([]byte, min(size-from, 256<<10))
	for ; from < size; from += int64(len(zeros)) {
		if _, err := f.WriteAt(zeros[:min(int64(len(zeros)), size-from)], from); err != nil {
			return err
		}
	}
	return nil
}
