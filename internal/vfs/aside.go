package vfs

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strconv"
)

// RenameAside durably adds a suffix to the name of a file or a directory, and a number too
// if that name is taken. It returns the new path. Nobody else may be naming files like that.
func RenameAside(disk FS, path, suffix string) (string, error) {
	aside := path + suffix
	for n := 2; ; n++ {
		if _, err := disk.Stat(aside); errors.Is(err, fs.ErrNotExist) {
			break
		} else if err != nil {
			return "", err
		}
		aside = path + suffix + "-" + strconv.Itoa(n)
	}
	if err := disk.Rename(path, aside); err != nil {
		return "", err
	}
	return aside, disk.SyncDir(filepath.Dir(path))
}
