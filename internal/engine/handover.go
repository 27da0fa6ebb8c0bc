package engine

import "net"

// Link is a connection that the server has handed over. Its output so far has been sent.
type Link struct {
	// Conn blocks, and speaks TLS if the client does. Socket is what lies under it.
	Conn, Socket net.Conn
	// Unread is the input that came after the command which asked for the connection.
	Unread []byte
}

// HandOver makes the running command the last of a client that is a replica from now on. The server
// then calls serve, on a goroutine of its own, and closes the connection when that returns, which
// it has to soon after the session is killed.
func (s *Session) HandOver(serve func(Link)) {
	s.heir = serve
	s.peer.Store(uint32(ReplicaPeer))
	s.CloseAfterReply()
}

// Heir returns what HandOver was given, or nil.
func (s *Session) Heir() func(Link) { return s.heir }

// Afterwards has f run once the client's atomic step is over, with no locks held, and before its
// reply leaves or its next command runs.
func (s *Session) Afterwards(f func()) {
	s.afterwards = append(s.afterwards, f)
	s.attention.Store(true)
}
