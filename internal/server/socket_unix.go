//go:build unix

package server

import (
	"errors"
	"io"
	"net"
	"syscall"

	"github.com/sorrel-db/sorrel/internal/pace"
)

const errAddressInUse = syscall.EADDRINUSE

// rawSocket makes the system calls itself, from inside the runtime's wait for input. It
// needs no buffer while it waits, and can write without waiting.
type rawSocket struct {
	raw syscall.RawConn
	// The descriptor stays valid, as only the goroutine that uses it closes the connection.
	fd    int
	ready func(uintptr) bool
	err   error
}

func newRawSocket(nc net.Conn) socket {
	sc, ok := nc.(syscall.Conn)
	if !ok {
		return nil
	}
	s := new(rawSocket)
	var err error
	if s.raw, err = sc.SyscallConn(); err != nil || s.raw.Control(func(fd uintptr) { s.fd = int(fd) }) != nil {
		return nil
	}
	return s
}

func (s *rawSocket) receive(c *conn) error {
	if s.ready == nil {
		s.ready = func(uintptr) bool { return s.readAll(c) }
	}
	if err := s.raw.Read(s.ready); err != nil {
		return err
	}
	return s.err
}

// readAll processes input until there is no more for now, and reports whether receive is done.
func (s *rawSocket) readAll(c *conn) (done bool) {
	var slicer pace.Slicer
	for round := 0; ; round++ {
		space := c.in.space(c.session.Need())
		n, err := syscall.Read(s.fd, space)
		switch {
		case errors.Is(err, syscall.EINTR):
			continue
		case errors.Is(err, syscall.EAGAIN):
			c.in.idle()
			return false
		case err != nil || n == 0:
			s.err = io.EOF
			return true
		default:
			if more := c.received(space[:n]); !c.process() {
				return true
			} else if !more {
				s.err = io.EOF
				return true
			}
		}
		if round == 0 {
			slicer = c.server.engine.Gate().Slicer()
		}
		slicer.Rest()
	}
}

// tryWrite leaves errors to the outbox's write, which meets them again.
func (s *rawSocket) tryWrite(b []byte) int {
	n, _ := syscall.Write(s.fd, b)
	return max(n, 0)
}
