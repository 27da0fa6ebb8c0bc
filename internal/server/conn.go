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
)

// pauseBytes of unsent replies stop a client's commands from being run until it reads.
// Its input is still taken, as it may not read before it has written everything.
const pauseBytes = 256 << 20

// conn is one client's connection. One goroutine at a time owns it: either its own, which
// runs serve, or a runner of its loop. The owner reads, runs the commands and writes, and
// is the only one to close the socket. Others reach it through Wake.
type conn struct {
	server  *Server
	nc      net.Conn
	fd      int
	socket  socket      // nil in a loop
	polled  *polledConn // nil with a goroutine of its own
	tunnel  *tunnel     // nil without TLS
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

// newConn returns a connection, which start then hands to its owner.
func (s *Server) newConn(nc net.Conn) *conn {
	c := &conn{server: s, nc: nc, fd: -1, in: input{pool: &s.buffers}}
	if c.out.conn = c; !s.loops.adopt(c) {
		c.socket = newSocket(nc)
		_ = withDescriptor(nc, func(fd int) { c.fd = fd })
	}
	c.session = s.engine.NewSession(c)
	c.session.Borrows = c.polled != nil
	return c
}

func withDescriptor(nc net.Conn, use func(fd int)) error {
	sc, ok := nc.(syscall.Conn)
	if !ok {
		return errors.ErrUnsupported
	}
	raw, err := sc.SyscallConn()
	if err != nil {
		return err
	}
	return raw.Control(func(fd uintptr) { use(int(fd)) })
}

func (c *conn) start() {
	if c.polled != nil {
		c.polled.start()
	} else {
		go c.serve()
	}
}

func (c *conn) serve() {
	for {
		if err := c.socket.receive(c); !errors.Is(err, os.ErrDeadlineExceeded) {
			c.finish(err != nil)
			return
		}
		if c.session.Subscribed() {
			runtime.Gosched() // publishers that are ready add to the same write
		}
		_ = c.nc.SetReadDeadline(time.Time{})
		c.woken.Store(false)
		if !c.process() {
			c.finish(false)
			return
		}
	}
}

// finish closes the connection. A client that has only ended its input still gets its replies.
func (c *conn) finish(inputEnded bool) {
	if inputEnded && c.session.Blocked() {
		c.process() // for the output that a brief wait has kept
	}
	for inputEnded && c.paused() && c.out.drain() && c.process() {
		continue
	}
	if heir := c.session.Heir(); heir != nil && !c.session.Killed() && c.out.drain() {
		c.handOver(heir)
		c.abort()
	}
	killed := c.session.Killed()
	c.session.Close()
	if killed {
		c.out.abort()
	} else if c.tunnel != nil {
		_ = c.tunnel.secured.CloseWrite()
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

// received takes in bytes that have been read into the input's space, and reports whether
// more can follow.
func (c *conn) received(b []byte) bool {
	if c.tunnel != nil {
		return c.tunnel.open(b)
	}
	c.in.received(len(b))
	return true
}

func (c *conn) paused() bool { return c.Unsent() >= pauseBytes }

// process runs what can be run of the input and sends the output. It reports whether
// the connection is to stay open.
func (c *conn) process() bool {
	for slicer := c.server.engine.Gate().Slicer(); c.step(c.send); {
		slicer.Rest()
	}
	return c.staysOpen()
}

// step runs a slice of the input and passes the output to emit, which does not keep it. It
// reports whether there is more to run.
func (c *conn) step(emit func(output []byte)) (more bool) {
	input := c.in.unread()
	if need := c.session.Need(); need > 0 {
		c.checkInputLimit(min(need, len(input)))
	}
	if c.paused() {
		input = nil
	}
	if len(input) > readBytes {
		c.session.Account()
	}
	w := c.server.engine.Worker()
	used, output, more := w.Step(c.session, input)
	if loans := w.Loans(); len(loans) > 0 {
		c.sendWithLoans(output, loans)
	} else {
		emit(output)
	}
	w.Release()
	c.in.consume(used)
	c.session.Account()
	if unread := len(c.in.unread()); unread > 0 && !more {
		c.checkInputLimit(unread)
	}
	return more
}

// send writes output once it is safe.
func (c *conn) send(output []byte) {
	if len(output) > 0 && c.maySend(len(output)) {
		if c.tunnel != nil {
			c.tunnel.seal(output)
		} else {
			c.out.send(output)
		}
	}
	c.checkBacklog()
}

// sendWithLoans is send for output with gaps, whose contents are never copied.
func (c *conn) sendWithLoans(output []byte, loans []engine.Loan) {
	pieces, from, size := make([][]byte, 0, 2*len(loans)+1), 0, len(output)
	for _, loan := range loans {
		pieces, from, size = append(pieces, output[from:loan.At], loan.Bytes), loan.At, size+len(loan.Bytes)
	}
	if pieces = append(pieces, output[from:]); c.maySend(size) {
		written := 0
		if c.Unsent() == 0 {
			written = c.polled.tryWritePieces(pieces)
		}
		for i, piece := range pieces {
			if isLoan := i%2 == 1; written < len(piece) && isLoan {
				c.out.queueLoan(loans[i/2], written)
			} else if written < len(piece) {
				c.out.queue(piece[written:])
			}
			written = max(written-len(piece), 0)
		}
	}
	c.checkBacklog()
}

func (c *conn) maySend(size int) bool {
	return (size <= smallOutputBytes || c.checkOutputLimit(size)) && c.session.AwaitSafety()
}

func (c *conn) checkBacklog() {
	if c.Unsent() > 0 {
		c.checkOutputLimit(0)
		c.session.Account()
	}
}

func (c *conn) tryWrite(b []byte) int {
	if c.polled != nil {
		return c.polled.tryWrite(b)
	}
	return c.socket.tryWrite(b)
}

func (c *conn) staysOpen() bool { return !c.session.Closing() && !c.session.Killed() }

// Wake implements engine.Conn.
func (c *conn) Wake() {
	switch {
	case c.woken.Swap(true):
	case c.polled != nil:
		c.polled.wake()
	default:
		_ = c.nc.SetReadDeadline(time.Unix(1, 0)) // interrupts the read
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
	_, unix := c.nc.LocalAddr().(*net.UnixAddr)
	return engine.Socket{
		Descriptor: c.fd, Unix: unix, TLS: c.tunnel != nil, InputBuffer: c.in.held.Load(),
		OutputChunks: int((c.Unsent() + chunkBytes - 1) / chunkBytes),
	}
}

// Unsent implements engine.Conn.
func (c *conn) Unsent() int64 { return c.out.unsent.Load() }
