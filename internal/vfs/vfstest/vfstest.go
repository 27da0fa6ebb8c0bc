// Package vfstest is a file system in memory that can fail, fill up and lose power. Only
// tests call it.
package vfstest

import (
	"bytes"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing/fstest"
	"time"

	"github.com/sorrel-db/sorrel/internal/vfs"
)

// sector is the unit in which unsynced data survives or is lost.
const sector = 512

// FS implements vfs.FS. It is safe for concurrent use.
type FS struct {
	mu       sync.Mutex
	root     *node
	locks    map[string]bool
	capacity int64
	fault    func(op, name string) error
}

// node is a file or, with entries, a directory: as it is, and as the disk has it.
type node struct {
	data, syncedData       []byte
	entries, syncedEntries map[string]*node
	modified               time.Time
}

func newDir() *node { return &node{entries: map[string]*node{}, syncedEntries: map[string]*node{}} }

// New returns a file system that has the given directories, already synced.
func New(dirs ...string) *FS {
	f := &FS{root: newDir(), locks: map[string]bool{}}
	for _, dir := range dirs {
		at := f.root
		for _, name := range split(dir) {
			if at.entries[name] == nil {
				at.entries[name] = newDir()
				at.syncedEntries[name] = at.entries[name]
			}
			at = at.entries[name]
		}
	}
	return f
}

// SetCapacity limits the total size of all files; 0 is no limit.
func (f *FS) SetCapacity(bytes int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.capacity = bytes
}

// Used returns the total size of all files.
func (f *FS) Used() int64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.root.size()
}

// SetFault has every call ask fault first, with no lock held, and fail with its error. op
// is the method's name.
func (f *FS) SetFault(fault func(op, name string) error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.fault = fault
}

// Kill returns what a new process would find if the present one were killed now.
func (f *FS) Kill() *FS { return f.after(func() bool { return true }) }

// LosePower returns what would be left after a power loss now. With a nil rng all that is
// unsynced is lost; otherwise each sector, size and directory survives or not by chance.
func (f *FS) LosePower(rng *rand.Rand) *FS {
	return f.after(func() bool { return rng != nil && rng.IntN(2) == 0 })
}

func (f *FS) after(survives func() bool) *FS {
	f.mu.Lock()
	defer f.mu.Unlock()
	return &FS{root: f.root.after(survives), locks: map[string]bool{}, capacity: f.capacity}
}

func (n *node) after(survives func() bool) *node {
	if n.entries != nil {
		dir, entries := newDir(), n.syncedEntries
		if survives() {
			entries = n.entries
		}
		for _, name := range slices.Sorted(maps.Keys(entries)) {
			dir.entries[name] = entries[name].after(survives)
		}
		dir.syncedEntries = maps.Clone(dir.entries)
		return dir
	}
	data := bytes.Clone(n.syncedData)
	if survives() {
		data = resize(data, int64(len(n.data)))
	}
	for at := 0; at < min(len(data), len(n.data)); at += sector {
		if survives() {
			copy(data[at:], n.data[at:min(at+sector, len(n.data))])
		}
	}
	return &node{data: data, syncedData: bytes.Clone(data), modified: n.modified}
}

func resize(b []byte, size int64) []byte {
	return append(b[:min(int64(len(b)), size)], make([]byte, max(size-int64(len(b)), 0))...)
}

func (n *node) size() int64 {
	size := int64(len(n.data))
	for _, child := range n.entries {
		size += child.size()
	}
	return size
}

func split(name string) []string {
	return strings.FieldsFunc(filepath.ToSlash(filepath.Clean(name)), func(r rune) bool { return r == '/' })
}

// do runs an operation under the lock, unless the fault function fails it.
func (f *FS) do(op, name string, run func() error) error {
	f.mu.Lock()
	fault := f.fault
	f.mu.Unlock()
	var err error
	if fault != nil {
		err = fault(op, name)
	}
	if err == nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		err = run()
	}
	if err != nil && err != io.EOF { //nolint:errorlint // io.EOF is never wrapped
		return &fs.PathError{Op: op, Path: name, Err: err}
	}
	return err
}

func (f *FS) find(name string) *node {
	at := f.root
	for _, part := range split(name) {
		if at = at.entries[part]; at == nil {
			return nil
		}
	}
	return at
}

// onNode is do for something that has to exist.
func (f *FS) onNode(op, name string, run func(n *node) error) error {
	return f.do(op, name, func() error {
		if n := f.find(name); n != nil {
			return run(n)
		}
		return fs.ErrNotExist
	})
}

func (f *FS) link(name string, n *node) error {
	dir := f.find(filepath.Dir(name))
	if dir == nil || dir.entries == nil {
		return fs.ErrNotExist
	}
	dir.entries[filepath.Base(name)] = n
	return nil
}

func (f *FS) unlink(name string) { delete(f.find(filepath.Dir(name)).entries, filepath.Base(name)) }

// Open implements vfs.FS.
func (f *FS) Open(name string, flag int) (vfs.File, error) {
	var n *node
	err := f.do("Open", name, func() error {
		switch n = f.find(name); {
		case n == nil && flag&os.O_CREATE == 0:
			return fs.ErrNotExist
		case n == nil:
			n = &node{modified: time.Now()}
			return f.link(name, n)
		case flag&os.O_EXCL != 0:
			return fs.ErrExist
		case n.entries != nil:
			return syscall.EISDIR
		case flag&os.O_TRUNC != 0:
			n.data = nil
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return &file{f, n, name}, nil
}

// Rename implements vfs.FS.
func (f *FS) Rename(from, to string) error {
	return f.onNode("Rename", from, func(n *node) error {
		if old := f.find(to); old != nil && old.entries != nil {
			return fs.ErrExist
		}
		err := f.link(to, n)
		if err == nil {
			f.unlink(from)
		}
		return err
	})
}

// Remove implements vfs.FS.
func (f *FS) Remove(name string) error {
	return f.onNode("Remove", name, func(n *node) error {
		if len(n.entries) > 0 {
			return syscall.ENOTEMPTY
		}
		f.unlink(name)
		return nil
	})
}

// Mkdir implements vfs.FS.
func (f *FS) Mkdir(name string) error {
	return f.do("Mkdir", name, func() error {
		if f.find(name) != nil {
			return fs.ErrExist
		}
		return f.link(name, newDir())
	})
}

// List implements vfs.FS.
func (f *FS) List(dir string) (names []string, err error) {
	err = f.onNode("List", dir, func(n *node) error {
		names = slices.Sorted(maps.Keys(n.entries))
		return nil
	})
	return names, err
}

// Stat implements vfs.FS.
func (f *FS) Stat(name string) (info fs.FileInfo, err error) {
	err = f.onNode("Stat", name, func(n *node) (err error) {
		entry := &fstest.MapFile{Data: n.data, ModTime: n.modified}
		if n.entries != nil {
			entry.Mode = fs.ModeDir
		}
		info, err = fstest.MapFS{filepath.Base(name): entry}.Stat(filepath.Base(name))
		return err
	})
	return info, err
}

// SyncDir implements vfs.FS.
func (f *FS) SyncDir(dir string) error {
	return f.onNode("SyncDir", dir, func(n *node) error {
		n.syncedEntries = maps.Clone(n.entries)
		return nil
	})
}

// Lock implements vfs.FS.
func (f *FS) Lock(name string) (io.Closer, error) {
	if err := f.do("Lock", name, func() error {
		if f.locks[name] {
			return vfs.ErrLocked
		}
		if f.find(name) == nil {
			if err := f.link(name, new(node)); err != nil {
				return err
			}
		}
		f.locks[name] = true
		return nil
	}); err != nil {
		return nil, err
	}
	return lock{f, name}, nil
}

type lock struct {
	fs   *FS
	name string
}

func (l lock) Close() error {
	l.fs.mu.Lock()
	defer l.fs.mu.Unlock()
	delete(l.fs.locks, l.name)
	return nil
}

type file struct {
	fs   *FS
	node *node
	name string
}

func (f *file) ReadAt(p []byte, off int64) (n int, err error) {
	err = f.fs.do("ReadAt", f.name, func() (err error) {
		n, err = bytes.NewReader(f.node.data).ReadAt(p, off)
		return err
	})
	return n, err
}

func (f *file) grow(size int64) error {
	if extra := size - int64(len(f.node.data)); extra > 0 {
		if f.fs.capacity > 0 && f.fs.root.size()+extra > f.fs.capacity {
			return syscall.ENOSPC
		}
		f.node.data = resize(f.node.data, size)
	}
	return nil
}

func (f *file) WriteAt(p []byte, off int64) (n int, err error) {
	err = f.fs.do("WriteAt", f.name, func() error {
		err := f.grow(off + int64(len(p)))
		n, f.node.modified = copy(f.node.data[min(off, int64(len(f.node.data))):], p), time.Now()
		return err
	})
	return n, err
}

func (f *file) Size() (size int64, err error) {
	err = f.fs.do("Size", f.name, func() error {
		size = int64(len(f.node.data))
		return nil
	})
	return size, err
}

func (f *file) Sync() error {
	return f.fs.do("Sync", f.name, func() error {
		f.node.syncedData = append(f.node.syncedData[:0], f.node.data...)
		return nil
	})
}

func (f *file) Truncate(size int64) error {
	return f.fs.do("Truncate", f.name, func() error {
		f.node.data = resize(f.node.data, size)
		return nil
	})
}

func (f *file) Reserve(_, size int64) error {
	return f.fs.do("Reserve", f.name, func() error { return f.grow(size) })
}

func (f *file) Close() error { return f.fs.do("Close", f.name, func() error { return nil }) }
