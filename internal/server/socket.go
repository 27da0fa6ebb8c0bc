package server

import (
	"io"
	"net"
)

// plainSocket serves any net.Conn.
type plainSocket struct {
	// first takes the start of new input, so that an idle connection holds no more.
	first [1 << 10]byte
}

func (s *plainSocket) receive(c *conn) error {
	for {
		var space []byte
		var n int
		var err error
		if c.in.idle(); len(c.in.unread()) == 0 {
			if n, err = c.nc.Read(s.first[:]); n > 0 {
				space = c.in.space(0)
				copy(space, s.first[:n])
			}
		} else {
			space = c.in.space(c.session.Need())
			n, err = c.nc.Read(space)
		}
		if n > 0 {
			if !c.received(space[:n]) {
				err = io.EOF
			}
			if !c.process() {
				return nil
			}
		}
		if err != nil {
			return err
		}
	}
}

// A net.Conn cannot write without waiting, so all output goes through the outbox.
func (*plainSocket) tryWrite([]byte) int { return 0 }

func newSocket(nc net.Conn) socket {
	if s := newRawSocket(nc); s != nil {
		return s
	}
	return new(plainSocket)
}
