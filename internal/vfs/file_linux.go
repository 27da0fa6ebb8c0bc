package vfs

import (
	"errors"
	"io/fs"

	"golang.org/x/sys/unix"
)

// Sync leaves out the modification time, which costs a second write.
func (f osFile) Sync() error { return f.call("fdatasync", unix.Fdatasync) }

func (f osFile) Reserve(from, size int64) error {
	err := f.call("fallocate", func(fd int) error { return unix.Fallocate(fd, 0, from, size-from) })
	if errors.Is(err, errors.ErrUnsupported) {
		return f.writeZeros(from, size)
	}
	return err
}

func (f osFile) call(name string, op func(fd int) error) error {
	raw, err := f.SyscallConn()
	if err != nil {
		return err
	}
	if closed := raw.Control(func(fd uintptr) {
		for err = unix.EINTR; errors.Is(err, unix.EINTR); {
			err = op(int(fd))
		}
	}); closed != nil {
		err = closed
	}
	if err != nil {
		return &fs.PathError{Op: name, Path: f.Name(), Err: err}
	}
	return nil
}
