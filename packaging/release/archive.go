package main

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"os"
)

func writeArchive(path string, files fs.FS, write func(io.Writer, fs.FS) error) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(write(f, files), f.Close())
}

func writeZip(out io.Writer, files fs.FS) error {
	w := zip.NewWriter(out)
	return errors.Join(w.AddFS(files), w.Close())
}

// writeTar leaves out the builder's user and umask, which root would restore when it unpacks.
func writeTar(out io.Writer, files fs.FS) error {
	compressed := gzip.NewWriter(out)
	w := tar.NewWriter(compressed)
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, statErr := entry.Info()
		content, readErr := fs.ReadFile(files, name)
		if err = errors.Join(statErr, readErr); err != nil {
			return err
		}
		header := &tar.Header{Name: name, Size: int64(len(content)), Mode: 0o644, ModTime: info.ModTime()}
		if entry.Name() == "sorrel" {
			header.Mode = 0o755
		}
		if err = w.WriteHeader(header); err == nil {
			_, err = w.Write(content)
		}
		return err
	})
	return errors.Join(err, w.Close(), compressed.Close())
}
