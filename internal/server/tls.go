package server

import (
	"container/list"
	"crypto/tls"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/tlsconfig"
)

// A TLS connection shakes hands on a goroutine of its own, and becomes a client only then.
// From there on it is served like any other, and crypto/tls merely transforms bytes in
// memory: what one read has brought is opened, and a batch's output is sealed for one write.

const (
	handshakeTimeout = 10 * time.Second
	// At least this many handshakes may be under way, however low maxclients is.
	minHandshakes = 1024
	// sealBytes of output are encrypted at a time.
	sealBytes = 240 << 10
)

// tlsListener marks a listener whose clients speak TLS.
type tlsListener struct{ net.Listener }

func (l tlsListener) Addr() net.Addr { return tlsAddr{l.Listener.Addr()} }

type tlsAddr struct{ net.Addr }

func (tlsAddr) Network() string { return "tls" }

// reloadTLS follows a change of the TLS settings. Open connections keep what they have.
func (s *Server) reloadTLS(old, next *config.Config) (undo func(), err error) {
	if next.TLSPort == 0 || old.TLSPort != 0 && old.TLS == next.TLS {
		return nil, nil
	}
	loaded, err := tlsconfig.Server(next, s.engine.Clock)
	if err != nil {
		return nil, config.Blame(fmt.Errorf("Unable to update TLS configuration: %w", err),
			"tls-port", "tls-cert-file", "tls-key-file", "tls-key-file-pass", "tls-ca-cert-file", "tls-ca-cert-dir",
			"tls-auth-clients", "tls-protocols", "tls-ciphers", "tls-ciphersuites")
	}
	if previous := s.tls.Swap(loaded); previous != nil {
		undo = func() { s.tls.Store(previous) }
	}
	return undo, nil
}

// handshakes are the connections that have yet to finish theirs, oldest first. They do not
// count as clients, so those who lack a certificate cannot fill the server.
type handshakes struct {
	mu     sync.Mutex
	conns  list.List
	closed bool
}

// add makes room, if there are limit already, by ending the oldest.
func (h *handshakes) add(nc net.Conn, limit int) (done func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed {
		_ = nc.Close()
	} else if h.conns.Len() >= limit {
		_ = h.conns.Remove(h.conns.Front()).(net.Conn).Close()
	}
	entry := h.conns.PushBack(nc)
	return func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.conns.Remove(entry)
	}
}

func (h *handshakes) close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.closed = true
	for entry := h.conns.Front(); entry != nil; entry = entry.Next() {
		_ = entry.Value.(net.Conn).Close()
	}
}

// shakeHands does not wait.
func (s *Server) shakeHands(nc net.Conn) {
	done := s.handshakes.add(nc, max(s.settings.Current().MaxClients, minHandshakes))
	s.goroutines.Go(func() {
		t := &tunnel{Conn: nc}
		t.secured = tls.Server(t, s.tls.Load())
		_ = nc.SetDeadline(time.Now().Add(handshakeTimeout))
		err := t.secured.Handshake()
		if done(); err == nil {
			err = nc.SetDeadline(time.Time{})
		}
		if err != nil {
			s.log.Debug("A TLS handshake failed", "client", nc.RemoteAddr().String(), "error", err)
			_ = nc.Close()
			return
		}
		s.admit(nc, t)
	})
}

// tunnel is the net.Conn under crypto/tls. It is the socket itself until it is attached to
// a client, and from then on it never waits. The connection's owner uses it.
type tunnel struct {
	net.Conn
	secured *tls.Conn
	client  *conn
	arrived []byte  // what crypto/tls has yet to read
	batch   *buffer // gathers the records of one write
}

// attach hands the tunnel to a client that has yet to start.
func (t *tunnel) attach(c *conn) {
	t.client, c.tunnel = c, t
	chains := t.secured.ConnectionState().VerifiedChains
	if len(chains) > 0 && c.server.settings.Current().TLSUserField == "CN" {
		c.session.SignInByCertificate(chains[0][0].Subject.CommonName)
	}
	// Requests may have come with the end of the handshake.
	if t.open(nil); len(c.in.unread()) > 0 {
		c.Wake()
	}
	c.in.idle()
}

// drainedError is temporary, so crypto/tls keeps a part of a record and can be called again.
type drainedError struct{}

func (drainedError) Error() string   { return "no more input for now" }
func (drainedError) Timeout() bool   { return true }
func (drainedError) Temporary() bool { return true }

func (t *tunnel) Read(b []byte) (int, error) {
	switch {
	case t.client == nil:
		return t.Conn.Read(b)
	case len(t.arrived) == 0:
		return 0, drainedError{}
	}
	n := copy(b, t.arrived)
	t.arrived = t.arrived[n:]
	return n, nil
}

func (t *tunnel) Write(b []byte) (int, error) {
	switch {
	case t.client == nil:
		return t.Conn.Write(b)
	case t.batch != nil:
		t.batch.b = append(t.batch.b, b...)
	default:
		t.client.out.send(b) // an alert, or the answer to a change of keys
	}
	return len(b), nil
}

// SetWriteDeadline keeps crypto/tls from cutting the outbox short when it says goodbye.
func (t *tunnel) SetWriteDeadline(deadline time.Time) error {
	if t.client != nil {
		return nil
	}
	return t.Conn.SetWriteDeadline(deadline)
}

// open decrypts bytes onto the client's input, in whose free space they may lie. It reports
// whether more can follow.
func (t *tunnel) open(sealed []byte) bool {
	c := t.client
	copied := c.server.buffers.get(max(len(sealed), 1<<10))
	defer c.server.buffers.put(copied)
	for t.arrived = append(copied.b, sealed...); ; {
		n, err := t.secured.Read(c.in.space(c.session.Need()))
		if c.in.received(n); err != nil {
			t.arrived = nil
			return err == drainedError{} //nolint:errorlint // crypto/tls passes it on as it is
		}
	}
}

// seal encrypts output and passes it to the outbox.
func (t *tunnel) seal(output []byte) {
	c := t.client
	for len(output) > 0 {
		n := min(len(output), sealBytes)
		t.batch = c.server.buffers.get(n + n/64 + 1<<10) // with room for the records' frames
		_, err := t.secured.Write(output[:n])
		c.out.send(t.batch.b)
		c.server.buffers.put(t.batch)
		if t.batch, output = nil, output[n:]; err != nil {
			c.session.CloseAfterReply() // an alert has ended the stream
			return
		}
	}
}
