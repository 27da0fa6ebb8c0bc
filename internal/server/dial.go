package server

import (
	"fmt"
	"net"
	"strings"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/remote"
)

// Dial opens a connection to the server that never leaves memory. It is a client like any
// other: it has to sign in, counts towards maxclients and appears in CLIENT LIST.
//
// A caller that acts for a peer on the network passes that peer's address and the one that it
// reached, which protected mode and the logs then go by. With nil for both, the client is local.
//
// The connection is one end of a net.Pipe, so setting a deadline fails once either end is
// closed. If the server turns the client away, the error is a remote.Refusal.
func (s *Server) Dial(peer, reached net.Addr) (net.Conn, error) {
	select {
	case <-s.accepting:
	case <-s.shutdown:
	}
	if s.stopping() {
		return nil, fmt.Errorf("the server has stopped: %w", net.ErrClosed)
	}
	if peer == nil {
		peer, reached = memoryAddr{}, memoryAddr{}
	}
	near, far := net.Pipe()
	if refusal := s.enter(addressedConn{far, peer, reached}, nil); refusal != "" {
		s.engine.Count(engine.Counters{RejectedConnections: 1})
		return nil, remote.Refusal(strings.TrimSpace(refusal[1:]))
	}
	return addressedConn{near, reached, peer}, nil
}

type addressedConn struct {
	net.Conn
	remote, local net.Addr
}

func (c addressedConn) RemoteAddr() net.Addr { return c.remote }
func (c addressedConn) LocalAddr() net.Addr  { return c.local }

// memoryAddr has a port because those who read CLIENT LIST expect one.
type memoryAddr struct{}

func (memoryAddr) Network() string { return "memory" }
func (memoryAddr) String() string  { return "memory:0" }
