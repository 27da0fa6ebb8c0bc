package monitoring

import (
	"bufio"
	"crypto/tls"
	"net"
	"sync"
)

// tlsHandshake is the first byte that a TLS client sends. No HTTP request starts with it.
const tlsHandshake = 0x16

// WithTLS returns a listener that takes both TLS and plain HTTP, so that probes and scrapers
// which have no certificate go on working. current returns nil while the server has no TLS.
func WithTLS(l net.Listener, current func() *tls.Config) net.Listener {
	return eitherListener{l, current}
}

type eitherListener struct {
	net.Listener
	current func() *tls.Config
}

func (l eitherListener) Accept() (net.Conn, error) {
	nc, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &eitherConn{Conn: nc}
	c.stream = sync.OnceValue(func() net.Conn {
		peeked := peekedConn{nc, bufio.NewReaderSize(nc, 16)}
		first, _ := peeked.in.Peek(1) // the next read fails too
		if settings := l.current(); settings != nil && len(first) == 1 && first[0] == tlsHandshake {
			return tls.Server(peeked, settings)
		}
		return peeked
	})
	return c, nil
}

// eitherConn finds out what it speaks when it is first used, under the deadline for a request.
type eitherConn struct {
	net.Conn
	stream func() net.Conn
}

func (c *eitherConn) Read(b []byte) (int, error)  { return c.stream().Read(b) }
func (c *eitherConn) Write(b []byte) (int, error) { return c.stream().Write(b) }

// CloseWrite lets net/http get a refusal to a client that is still sending.
func (c *eitherConn) CloseWrite() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return nil
}

// tlsState returns nil for a connection that is plain.
func tlsState(nc net.Conn) *tls.ConnectionState {
	if c, ok := nc.(*eitherConn); ok {
		if secured, ok := c.stream().(*tls.Conn); ok {
			return new(secured.ConnectionState())
		}
	}
	return nil
}

type peekedConn struct {
	net.Conn
	in *bufio.Reader
}

func (c peekedConn) Read(b []byte) (int, error) { return c.in.Read(b) }
