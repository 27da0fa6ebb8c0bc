package server

import (
	"errors"
	"net"
	"os"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/pace"
)

// pauseBytes of unsent replies stop a client's commands from being run until it reads.
// Its input is still taken, as it may not read before it has written everything.
const pauseBytes = 256 << 20

// conn is one client's connection. Its goroutine reads, runs the commands and writes,
// and is the only one to close the socket. Others reach it through Wake.
type conn struct {
	server  *Server
	nc      net.Conn
	fd      int
	socket  socket
	session *engine.Session
	in      input
	out     outbox
	woken   atomic.Bool
	behind  time.Time // since when the output has been above its soft limit
}

// socket is a way to read and write a connection.
type socket interface {
	// receive reads into c.in and calls c.process each time, until that returns false,
	// for which it returns nil, or reading fails.
	receive(c *conn) error
	// tryWrite writes as much as it can without waiting.
	tryWrite(b []byte) int
}

func (s *Server) newConn(nc net.Conn) *conn {
	c := &conn{server: s, nc: nc, socket: newSocket(nc), in: input{pool: &s.buffers}}
	c.out.conn, c.fd = c, -1
	if sc, ok := nc.(syscall.Conn); ok {
		if raw, err := sc.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { c.fd = int(fd) })
		}
	}
	c.session = s.engine.NewSession(c)
	return c
}

func (c *conn) serve() {
	defer c.close()
	for {
		err := c.socket.receive(c)
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			// A client that has only finished writing still gets its replies.
			for err != nil && c.paused() && c.out.drain() && c.process() {
				continue
			}
			return
		}
		if c.session.Subscribed() {
			runtime.Gosched() // publishers that are ready add to the same write
		}
		_ = c.nc.SetReadDeadline(time.Time{})
		c.woken.Store(false)
		if !c.process() {
			return
		}
	}
}

func (c *conn) close() {
	killed := c.session.Killed()
	c.session.Close()
	if killed {
		c.out.abort()
	}
	c.out.drain()
	_ = c.nc.Close()
	s := c.server
	s.mu.Lock()
	delete(s.conns, c)
	s.mu.Unlock()
	s.goroutines.Done()
}

// abort ends the connection now. Any goroutine may call it.
func (c *conn) abort() {
	c.session.Kill()
	c.out.abort()
}

func (c *conn) paused() bool { return c.Unsent() >= pauseBytes }

// process runs what can be run of the input and sends the output. It reports whether
// the connection is to stay open.
func (c *conn) process() bool {
	e := c.server.engine
	var slicer pace.Slicer
	if need := c.session.Need(); need > 0 {
		c.checkInputLimit(min(need, len(c.in.unread())))
	}
	for round := 0; ; round++ {
		input := c.in.unread()
		if c.paused() {
			input = nil
		}
		w := e.Worker()
		used, output, more := w.Run(c.session, input)
		if len(output) <= smallOutputBytes || c.checkOutputLimit(len(output)) {
			c.out.send(output)
		}
		w.Release()
		c.in.consume(used)
		if c.Unsent() > 0 {
			c.checkOutputLimit(0)
		}
		if !more {
			break
		}
		if round == 0 {
			slicer = e.Gate().Slicer()
		}
		slicer.Rest()
	}
	if unread := len(c.in.unread()); unread > 0 {
		c.checkInputLimit(unread)
	}
	return !c.session.Closing() && !c.session.Killed()
}

// Wake implements engine.Conn, by interrupting the read.
func (c *conn) Wake() {
	if !c.woken.Swap(true) {
		_ = c.nc.SetReadDeadline(time.Unix(1, 0))
	}
}

// RemoteAddr implements engine.Conn.
func (c *conn) RemoteAddr() string { return c.describe(c.nc.RemoteAddr()) }

// LocalAddr implements engine.Conn.
func (c *conn) LocalAddr() string { return c.describe(c.nc.LocalAddr()) }

func (c *conn) describe(address net.Addr) string {
	if _, unix := address.(*net.UnixAddr); unix {
		return c.nc.LocalAddr().String() + ":0"
	}
	return address.String()
}

// Local implements engine.Conn.
func (c *conn) Local() bool { return isLocal(c.nc) }

// Socket describes the connection for engine.Session.
func (c *conn) Socket() engine.Socket {
	_, unix := c.nc.(*net.UnixConn)
	return engine.Socket{
		Descriptor: c.fd, Unix: unix, InputBuffer: c.in.held.Load(),
		OutputChunks: int((c.Unsent() + chunkBytes - 1) / chunkBytes),
	}
}

// Unsent implements engine.Conn.
func (c *conn) Unsent() int64 { return c.out.unsent.Load() }
