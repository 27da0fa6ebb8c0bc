// Package aof reads the append-only files that Redis and Valkey leave in a directory, and
// puts them out of those servers' sight. It knows no commands but MULTI and EXEC, and never
// changes a file's contents. Persistence calls it.
package aof

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sorrel-db/sorrel/internal/vfs"
)

const manifestSuffix = ".manifest"

// Location says where to look, as the settings dir, appendfilename and appenddirname do.
type Location struct {
	FS                     vfs.FS
	Dir, FileName, DirName string
}

// Single returns the path of the one file that Redis kept before version 7.
func (l Location) Single() string { return filepath.Join(l.Dir, l.FileName) }

// Part returns the path of a file that a manifest names.
func (l Location) Part(name string) string { return filepath.Join(l.Dir, l.DirName, name) }

// Manifest returns the path of the manifest.
func (l Location) Manifest() string { return l.Part(l.FileName + manifestSuffix) }

// File is one append-only file.
type File struct {
	Path     string
	Size     int64
	Modified time.Time
}

// Set is the append-only files of one server.
type Set struct {
	Location
	// Path is the manifest, or else the single file.
	Path string
	// Files are in the order in which they are replayed.
	Files []File
}

// Size returns the length of all the files.
func (s *Set) Size() (bytes int64) {
	for _, f := range s.Files {
		bytes += f.Size
	}
	return bytes
}

// Modified returns when data was last written to any of the files.
func (s *Set) Modified() (last time.Time) {
	for _, f := range s.Files {
		if f.Size > 0 && f.Modified.After(last) {
			last = f.Modified
		}
	}
	return last
}

// Find returns the files at a location, or nil if there are none.
func (l Location) Find() (*Set, error) {
	single, err := l.stat(l.Single())
	hasSingle := err == nil
	if !hasSingle && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	names, err := l.readManifest()
	switch {
	case errors.Is(err, fs.ErrNotExist) && hasSingle:
		return &Set{l, single.Path, []File{single}}, l.checkNoParts()
	case errors.Is(err, fs.ErrNotExist):
		return nil, l.checkNoParts()
	case err != nil:
		return nil, err
	}
	set := &Set{Location: l, Path: l.Manifest()}
	for _, name := range names {
		file, err := l.stat(l.Part(name))
		if errors.Is(err, fs.ErrNotExist) && hasSingle && name == l.FileName {
			// Redis 7 lists an older version's file before it moves it.
			file, err = single, nil
		}
		if err != nil {
			return nil, fmt.Errorf("%s lists a file that cannot be read (%w): put it back, or move the append-only files away to do without them", set.Path, err)
		}
		set.Files = append(set.Files, file)
	}
	if hasSingle && single.Size > 0 && single.Modified.After(set.Modified()) {
		return nil, fmt.Errorf("%s was changed after the files that %s lists, so either may hold the newest data: move away the one that you do not want", single.Path, set.Path)
	}
	return set, nil
}

func (l Location) stat(path string) (File, error) {
	info, err := l.FS.Stat(path)
	if err != nil {
		return File{}, err
	}
	return File{path, info.Size(), info.ModTime()}, nil
}

func (l Location) readManifest() ([]string, error) {
	file, err := l.FS.Open(l.Manifest(), os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.NewSectionReader(file, 0, maxManifestBytes+1))
	if err != nil {
		return nil, err
	}
	names, err := parseManifest(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w: repair it, or move the append-only files away to do without them", l.Manifest(), err)
	}
	return names, nil
}

// isPart reports whether a name in the directory is that of one of this server's data files.
func (l Location) isPart(name string) bool {
	rest, ok := strings.CutPrefix(name, l.FileName+".")
	kind := strings.TrimLeft(rest, "0123456789")
	return name == l.FileName || ok && kind != rest && slices.Contains([]string{".base.rdb", ".base.aof", ".incr.aof"}, kind)
}

// checkNoParts keeps data files that have lost their manifest from passing for no data.
func (l Location) checkNoParts() error {
	names, err := l.FS.List(l.Part(""))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if i := slices.IndexFunc(names, l.isPart); i >= 0 && !slices.ContainsFunc(names, l.isManifestAside) {
		return fmt.Errorf("%s is there, but %s is not: put the manifest back, or move the files away to start without them", l.Part(names[i]), l.Manifest())
	}
	return err
}
