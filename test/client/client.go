// Package client is a synchronous RESP2 and RESP3 client for tests. It keeps each reply's exact
// wire type, and shares no code with the server's reading of requests or writing of replies, so
// that a fault in one cannot hide in the other.
package client

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"testing"
	"time"
)

// DefaultTimeout is long enough for a busy machine under the race detector.
const DefaultTimeout = 20 * time.Second

// Conn is one connection. One goroutine may send while another receives.
type Conn struct {
	// Timeout bounds each write and the wait for each reply.
	Timeout time.Duration

	conn net.Conn
	in   *bufio.Reader
}

// New wraps an open connection of any kind.
func New(conn net.Conn) *Conn {
	return &Conn{Timeout: DefaultTimeout, conn: conn, in: bufio.NewReader(conn)}
}

// Dial connects over TCP. For protocol 3 it sends HELLO 3; for protocol 2 it sends nothing.
func Dial(addr string, protocol int) (*Conn, error) {
	conn, err := net.DialTimeout("tcp", addr, DefaultTimeout)
	if err != nil {
		return nil, err
	}
	c := New(conn)
	if protocol != 2 {
		if _, err := c.Call("HELLO", strconv.Itoa(protocol)); err != nil {
			c.Close()
			return nil, err
		}
	}
	return c, nil
}

// Connect is Dial for a test: it fails the test on an error and closes the connection at cleanup.
func Connect(t testing.TB, addr string, protocol int) *Conn {
	t.Helper()
	c, err := Dial(addr, protocol)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	return c
}

// Close closes the connection.
func (c *Conn) Close() error { return c.conn.Close() }

// Encode returns the wire form of the commands.
func Encode(commands ...[]string) []byte {
	var out []byte
	for _, args := range commands {
		out = fmt.Appendf(out, "*%d\r\n", len(args))
		for _, arg := range args {
			out = fmt.Appendf(out, "$%d\r\n%s\r\n", len(arg), arg)
		}
	}
	return out
}

// Write sends raw bytes.
func (c *Conn) Write(raw []byte) (int, error) {
	if err := c.conn.SetWriteDeadline(time.Now().Add(c.Timeout)); err != nil {
		return 0, err
	}
	return c.conn.Write(raw)
}

// Send sends one command without waiting for its reply.
func (c *Conn) Send(args ...string) error {
	_, err := c.Write(Encode(args))
	return err
}

// Receive reads the next reply or push. An error reply is a Reply, not an error.
func (c *Conn) Receive() (Reply, error) {
	if err := c.await(c.Timeout); err != nil {
		return Reply{}, err
	}
	return Read(c.in)
}

// Do sends one command and reads its reply.
func (c *Conn) Do(args ...string) (Reply, error) {
	if err := c.Send(args...); err != nil {
		return Reply{}, err
	}
	return c.Receive()
}

// Call is Do for a command that must succeed: an error reply becomes an error.
func (c *Conn) Call(args ...string) (Reply, error) {
	reply, err := c.Do(args...)
	if err == nil && reply.IsError() {
		err = errors.New(reply.Text)
	}
	if err != nil {
		return reply, fmt.Errorf("%s: %w", Format(args), err)
	}
	return reply, nil
}

// Pipeline sends the commands in one write and reads a reply to each.
// With an error it returns the replies that came before it.
func (c *Conn) Pipeline(commands ...[]string) ([]Reply, error) {
	if _, err := c.Write(Encode(commands...)); err != nil {
		return nil, err
	}
	replies := make([]Reply, 0, len(commands))
	for range commands {
		reply, err := c.Receive()
		if err != nil {
			return replies, err
		}
		replies = append(replies, reply)
	}
	return replies, nil
}

// Quiet reports whether neither input nor a close arrives within wait. It consumes nothing.
func (c *Conn) Quiet(wait time.Duration) bool {
	return errors.Is(c.await(wait), os.ErrDeadlineExceeded)
}

// ExpectClosed returns nil if the server closes the connection without sending anything more.
func (c *Conn) ExpectClosed() error {
	err := c.await(c.Timeout)
	if err == nil {
		unread, _ := c.in.Peek(c.in.Buffered())
		return fmt.Errorf("got %q, want a closed connection", unread)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return errors.New("the server kept the connection open")
	}
	// A server that closes with input unread causes a reset instead of an end of file.
	if _, reset := errors.AsType[*net.OpError](err); reset || errors.Is(err, io.EOF) || errors.Is(err, io.ErrClosedPipe) {
		return nil
	}
	return err
}

// await sets the read deadline and waits for the first byte of input.
func (c *Conn) await(wait time.Duration) error {
	if err := c.conn.SetReadDeadline(time.Now().Add(wait)); err != nil {
		return err
	}
	_, err := c.in.Peek(1)
	return err
}
