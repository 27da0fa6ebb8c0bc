// Package remote is Sorrel's client for other servers that speak RESP2 or RESP3, and the one
// parser of their replies. Replication, Sentinel, MIGRATE, the tools and the tests call it.
package remote

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"strconv"
	"sync/atomic"
	"time"
)

// pieceBytes is the size of the buffers, and how much must be sent within one timeout.
const pieceBytes = 64 << 10

// Options says how to connect. The zero value is plain TCP and RESP2, with no login or timeout.
type Options struct {
	Network string        // "tcp" if empty, or "unix"
	Source  string        // the local IP address to connect from, if it matters
	TLS     *tls.Config   // nil for none
	Timeout time.Duration // for connecting, and then as in Conn.SetTimeout
	Limits  Limits
	// Dial, if not nil, opens the connection, and Network and Source do not matter.
	Dial func(ctx context.Context, address string) (net.Conn, error)

	User, Password string // AUTH is sent if either is set
	RESP3          bool
}

// Conn is one connection. One goroutine may send while another receives, and any may close it.
type Conn struct {
	// OnPush, if set, is given the RESP3 pushes that Do and Call meet before their reply.
	// Otherwise those two drop them.
	OnPush func(Reply)

	link   link
	in     *bufio.Reader
	out    *bufio.Writer
	limits Limits
}

// Dial connects and logs in. The context bounds only that; to tie the connection's life to it,
// use context.AfterFunc with Close. If the server refuses the login, the error is a Refusal.
func Dial(ctx context.Context, address string, o Options) (*Conn, error) {
	conn, err := o.connect(ctx, address)
	if err != nil {
		return nil, err
	}
	c := New(conn, o.Limits)
	c.SetTimeout(o.Timeout)
	release := context.AfterFunc(ctx, func() { _ = c.Close() })
	if err = c.greet(o); !release() {
		err = ctx.Err()
	}
	if err != nil {
		_ = c.Close()
		return nil, err
	}
	return c, nil
}

func (o *Options) connect(ctx context.Context, address string) (conn net.Conn, err error) {
	if o.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, o.Timeout)
		defer cancel()
	}
	var dialer net.Dialer
	if o.Source != "" {
		if dialer.LocalAddr, err = net.ResolveTCPAddr("tcp", net.JoinHostPort(o.Source, "0")); err != nil {
			return nil, err
		}
	}
	if o.Dial != nil {
		conn, err = o.Dial(ctx, address)
	} else {
		conn, err = dialer.DialContext(ctx, cmp.Or(o.Network, "tcp"), address)
	}
	if err != nil || o.TLS == nil {
		return conn, err
	}
	config := o.TLS.Clone()
	if host, _, err := net.SplitHostPort(address); err == nil && config.ServerName == "" {
		config.ServerName = host
	}
	secured := tls.Client(conn, config)
	if err := secured.HandshakeContext(ctx); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return secured, nil
}

func (c *Conn) greet(o Options) (err error) {
	if login := Auth(o.User, o.Password); login != nil {
		_, err = c.Call(login...)
	}
	if err == nil && o.RESP3 {
		_, err = c.Call("HELLO", "3")
	}
	return err
}

// Auth returns the command that logs in, or nil if there is neither a user nor a password.
func Auth(user, password string) []string {
	switch {
	case user != "":
		return []string{"AUTH", user, password}
	case password != "":
		return []string{"AUTH", password}
	}
	return nil
}

// New wraps an open connection, with no timeout.
func New(conn net.Conn, limits Limits) *Conn {
	c := &Conn{link: link{conn: conn}, limits: limits}
	c.in, c.out = bufio.NewReaderSize(&c.link, pieceBytes), bufio.NewWriterSize(&c.link, pieceBytes)
	return c
}

// SetTimeout bounds each stall in reading or writing, and not a whole transfer. Past it the error
// is os.ErrDeadlineExceeded. With 0, deadlines are cleared and left to the caller of NetConn.
func (c *Conn) SetTimeout(timeout time.Duration) {
	if c.link.timeout.Store(int64(timeout)); timeout == 0 {
		_ = c.link.conn.SetDeadline(time.Time{}) // the next read or write fails too
	}
}

// Reader returns the input, for what is not a reply. The timeout applies to it.
func (c *Conn) Reader() *bufio.Reader { return c.in }

// Writer returns the output, for bytes that are already encoded. The timeout applies to it.
func (c *Conn) Writer() *bufio.Writer { return c.out }

// NetConn returns the connection itself. Reader may hold bytes that came before its next.
func (c *Conn) NetConn() net.Conn { return c.link.conn }

// Close closes the connection, which ends any read or write in progress.
func (c *Conn) Close() error { return c.link.conn.Close() }

// Send buffers a command. An error shows at the next Flush.
func (c *Conn) Send(args ...string) {
	c.header('*', len(args))
	for _, arg := range args {
		c.header('$', len(arg))
		_, _ = c.out.WriteString(arg)
		_, _ = c.out.WriteString("\r\n")
	}
}

// SendBytes is Send for arguments that are too large to copy.
func (c *Conn) SendBytes(args ...[]byte) {
	c.header('*', len(args))
	for _, arg := range args {
		c.header('$', len(arg))
		_, _ = c.out.Write(arg)
		_, _ = c.out.WriteString("\r\n")
	}
}

func (c *Conn) header(kind byte, length int) {
	line := strconv.AppendInt(append(c.out.AvailableBuffer(), kind), int64(length), 10)
	_, _ = c.out.Write(append(line, "\r\n"...))
}

// Flush writes what is buffered.
func (c *Conn) Flush() error { return c.out.Flush() }

// Receive reads the next reply or push. An error reply is a Reply, not an error.
func (c *Conn) Receive() (Reply, error) { return Read(c.in, c.limits) }

// Do sends one command and reads its reply. An error reply is a Reply, not an error.
func (c *Conn) Do(args ...string) (Reply, error) {
	c.Send(args...)
	if err := c.Flush(); err != nil {
		return Reply{}, err
	}
	for {
		if reply, err := c.Receive(); err != nil || reply.Kind != Push {
			return reply, err
		} else if c.OnPush != nil {
			c.OnPush(reply)
		}
	}
}

// Call is Do for a command that must succeed: an error reply is also returned as a Refusal.
func (c *Conn) Call(args ...string) (Reply, error) {
	reply, err := c.Do(args...)
	return reply, cmp.Or(err, reply.Err())
}

// link gives each read, and each piece of a write, its own deadline.
type link struct {
	conn    net.Conn
	timeout atomic.Int64
}

func (l *link) Read(b []byte) (int, error) {
	if timeout := l.timeout.Load(); timeout > 0 {
		_ = l.conn.SetReadDeadline(time.Now().Add(time.Duration(timeout))) // the read fails too
	}
	return l.conn.Read(b)
}

func (l *link) Write(b []byte) (written int, err error) {
	for n := 0; written < len(b) && err == nil; written += n {
		if timeout := l.timeout.Load(); timeout > 0 {
			_ = l.conn.SetWriteDeadline(time.Now().Add(time.Duration(timeout))) // the write fails too
		}
		n, err = l.conn.Write(b[written:min(len(b), written+pieceBytes)])
	}
	return written, err
}
