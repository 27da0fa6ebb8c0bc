//go:build unix && !linux

package server

import (
	"errors"
	"syscall"
)

// descriptor is a non-blocking socket.
type descriptor struct{ fd int }

func (d *descriptor) open(fd uintptr) { d.fd = int(fd) }

// read never knows that the socket is drained before a read fails.
func (d *descriptor) read(b []byte) (n int, drained bool, errno syscall.Errno) {
	n, err := syscall.Read(d.fd, b)
	errors.As(err, &errno)
	return n, false, errno
}

// tryWrite leaves errors to the outbox's write, which meets them again.
func (d *descriptor) tryWrite(b []byte) int {
	n, _ := syscall.Write(d.fd, b)
	return max(n, 0)
}
