package aof

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sorrel-db/sorrel/internal/vfs"
)

// AsideSuffix ends the name of what has been set aside, but for a number that keeps it unique.
const AsideSuffix = ".before-sorrel"

// SetAside renames the files so that neither Redis nor Find sees them, and returns the new
// names. At any point of failure Find gives either this whole set or none.
func (s *Set) SetAside() (renamed []string, err error) {
	aside := func(path string) {
		if err == nil {
			path, err = vfs.RenameAside(s.FS, path, AsideSuffix)
			renamed = append(renamed, path)
		}
	}
	// An old single file goes first, or it would come back into force without the manifest. If
	// the manifest lists it, it is all the data, and goes last.
	_, singleErr := s.FS.Stat(s.Single())
	listed := s.Files[0].Path == s.Single()
	if !listed && !errors.Is(singleErr, fs.ErrNotExist) {
		aside(s.Single())
	}
	if err == nil && s.Path == s.Manifest() {
		var paths []string
		paths, err = s.multiPart()
		for _, path := range paths {
			aside(path)
		}
	}
	if listed {
		aside(s.Single())
	}
	return renamed, err
}

// multiPart returns what to rename: the directory, unless other servers keep files there too.
func (s *Set) multiPart() ([]string, error) {
	names, err := s.FS.List(s.Part(""))
	own := func(name string) bool { return s.isPart(name) || s.Part(name) == s.Manifest() }
	if !slices.ContainsFunc(names, func(name string) bool { return !own(name) }) {
		return []string{s.Part("")}, err
	}
	// A Redis that finds no manifest writes over the data files, so they go too.
	paths := []string{s.Manifest()}
	for _, name := range names {
		if s.isPart(name) {
			paths = append(paths, s.Part(name))
		}
	}
	return paths, err
}

func (l Location) isManifestAside(name string) bool {
	return strings.HasPrefix(name, filepath.Base(l.Manifest())+AsideSuffix)
}
