package vfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
)

// ErrNoDirectory is the cause of every failure to change None.
var ErrNoDirectory = errors.New("the server has no data directory")

// None is the file system of a server without a data directory. It holds nothing and takes nothing.
type None struct{}

func absent(op, name string) error { return &fs.PathError{Op: op, Path: name, Err: fs.ErrNotExist} }

// Open implements FS.
func (None) Open(name string, flag int) (File, error) {
	if flag&os.O_CREATE != 0 {
		return nil, ErrNoDirectory
	}
	return nil, absent("open", name)
}

// Rename implements FS.
func (None) Rename(from, _ string) error { return absent("rename", from) }

// Remove implements FS.
func (None) Remove(name string) error { return absent("remove", name) }

// Mkdir implements FS.
func (None) Mkdir(string) error { return ErrNoDirectory }

// List implements FS.
func (None) List(string) ([]string, error) { return nil, nil }

// Stat implements FS.
func (None) Stat(name string) (fs.FileInfo, error) { return nil, absent("stat", name) }

// SyncDir implements FS.
func (None) SyncDir(string) error { return ErrNoDirectory }

// Lock implements FS.
func (None) Lock(string) (io.Closer, error) { return nil, ErrNoDirectory }
