package server

import (
	"errors"
	"net"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sorrel-db/sorrel/internal/pace"
)

// polledConn is a connection that a loop serves.
type polledConn struct {
	*conn
	loop     *loop
	writable pace.Bell // a waiting Write should look again

	// The loop's lock guards these.
	queued    bool // it is in a queue, or has an owner
	signalled bool // input has arrived since the last read began
	alerted   bool // it has been woken since then
	hungUp    bool

	// These are the owner's.
	unread     bool // the socket may hold input
	endSeen    bool // the input has an end, which only a further read can find
	inputEnded bool
	more       bool // requests are waiting to be run
	open       bool
	held       *buffer
}

// adopt moves a connection from Go's poller into a loop, and reports whether it could.
func (ls *loops) adopt(c *conn) bool {
	switch c.nc.(type) {
	case *net.TCPConn, *net.UnixConn:
	default:
		return false
	}
	if len(ls.all) == 0 {
		return false
	}
	ls.next = (ls.next + 1) % len(ls.all)
	l, fd, err := ls.all[ls.next], -1, errors.ErrUnsupported
	_ = withDescriptor(c.nc, func(old int) { fd, err = unix.FcntlInt(uintptr(old), unix.F_DUPFD_CLOEXEC, 0) })
	if err != nil {
		return false
	}
	p := &polledConn{conn: c, loop: l, writable: pace.NewBell(), queued: true, unread: true}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.byFD = append(l.byFD, make([]*polledConn, max(fd+1-len(l.byFD), 0))...)
	event := unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLOUT | unix.EPOLLRDHUP | unix.EPOLLET, Fd: int32(fd)}
	if unix.EpollCtl(l.fd, unix.EPOLL_CTL_ADD, fd, &event) != nil {
		_ = unix.Close(fd)
		return false
	}
	stream := &polledStream{p: p, local: c.nc.LocalAddr(), remote: c.nc.RemoteAddr()}
	_ = c.nc.Close()
	l.byFD[fd], c.polled, c.nc, c.fd = p, p, stream, fd
	return true
}

func (p *polledConn) start() {
	p.loop.mu.Lock()
	defer p.loop.mu.Unlock()
	p.loop.toRead.push(p)
	p.loop.summon()
}

func (p *polledConn) wake() {
	l := p.loop
	l.mu.Lock()
	defer l.mu.Unlock()
	if p.alerted = true; !p.queued {
		p.queued = true
		l.later.push(p) // others who are about to send it something can add to the same write
		l.summon()
	}
}

// note takes in an epoll event. The caller holds the loop's lock.
func (p *polledConn) note(events uint32) {
	const ended = unix.EPOLLRDHUP | unix.EPOLLHUP | unix.EPOLLERR
	if events&(unix.EPOLLOUT|ended) != 0 && p.Unsent() > 0 {
		p.writable.Ring()
	}
	if events&(unix.EPOLLIN|ended) != 0 {
		p.signalled, p.hungUp = true, p.hungUp || events&ended != 0
		if !p.queued {
			p.queued = true
			p.loop.toRead.push(p)
		}
	}
}

// read reads once, unless earlier input is still being run, and returns how much it got.
func (p *polledConn) read() int {
	if !p.unread || p.more {
		return 0
	}
	b := p.in.space(p.session.Need())
	n, errno := tryReceive(uintptr(p.fd), b)
	switch {
	case errno == 0 && n > 0:
		// A short read has drained the socket, and new input makes a new event.
		p.unread = n == len(b) || p.endSeen
		if !p.received(b[:n]) {
			p.unread, p.inputEnded = false, true
		}
		return n
	case errno == unix.EAGAIN:
		p.unread = false
	case errno != unix.EINTR:
		p.unread, p.inputEnded = false, true
	}
	return 0
}

// hold keeps output until the group is sent.
func (p *polledConn) hold(output []byte) {
	if len(output) > heldBytes {
		p.send(output)
	} else if len(output) > 0 {
		p.held = p.server.buffers.get(max(len(output), 1<<10))
		p.held.b = append(p.held.b, output...)
	}
}

func (p *polledConn) sendHeld() {
	if p.held == nil {
		p.send(nil)
	} else {
		p.send(p.held.b)
		p.server.buffers.put(p.held)
		p.held = nil
	}
	if p.open = p.staysOpen(); !p.more && !p.unread {
		p.in.idle()
	}
}

func (p *polledConn) tryWrite(b []byte) int { return trySend(uintptr(p.fd), b) }

func (p *polledConn) tryWritePieces(pieces [][]byte) int {
	const maxVector = 1024 // the system's limit
	n, _ := unix.SendmsgBuffers(p.fd, pieces[:min(len(pieces), maxVector)], nil, nil, unix.MSG_NOSIGNAL)
	return max(n, 0) // the outbox's write meets an error again
}

// polledStream is as much of a net.Conn as a polled connection's outbox needs.
type polledStream struct {
	p             *polledConn
	local, remote net.Addr
	deadline      atomic.Int64 // Unix nanoseconds; 0 for none
	closed        bool         // only the connection's owner closes it
}

func (s *polledStream) Write(b []byte) (written int, err error) {
	for written < len(b) {
		var expired <-chan time.Time
		if deadline := s.deadline.Load(); deadline != 0 {
			left := time.Until(time.Unix(0, deadline))
			if left <= 0 {
				return written, os.ErrDeadlineExceeded
			}
			expired = time.After(left)
		}
		switch n, err := unix.SendmsgN(s.p.fd, b[written:], nil, nil, unix.MSG_NOSIGNAL); {
		case err == nil:
			written += n
		case errors.Is(err, unix.EAGAIN):
			select {
			case <-s.p.writable:
			case <-expired:
			}
		case !errors.Is(err, unix.EINTR):
			return written, err
		}
	}
	return written, nil
}

func (s *polledStream) SetWriteDeadline(t time.Time) error {
	if t.IsZero() {
		s.deadline.Store(0)
	} else {
		s.deadline.Store(t.UnixNano())
	}
	s.p.writable.Ring()
	return nil
}

// release moves the socket from its loop back into Go's poller.
func (p *polledConn) release() (net.Conn, error) {
	fd, err := unix.FcntlInt(uintptr(p.fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), "socket")
	defer file.Close()
	_ = p.nc.Close() // the copy keeps the connection open
	return net.FileConn(file)
}

func (s *polledStream) Close() error {
	if s.closed {
		return nil
	}
	s.closed = true
	l := s.p.loop
	l.mu.Lock()
	l.byFD[s.p.fd] = nil
	l.mu.Unlock()
	// A child process between fork and exec would otherwise keep it in the set.
	return errors.Join(unix.EpollCtl(l.fd, unix.EPOLL_CTL_DEL, s.p.fd, nil), unix.Close(s.p.fd))
}

func (s *polledStream) LocalAddr() net.Addr  { return s.local }
func (s *polledStream) RemoteAddr() net.Addr { return s.remote }

// The loop does the reading.

func (*polledStream) Read([]byte) (int, error)        { return 0, errors.ErrUnsupported }
func (*polledStream) SetDeadline(time.Time) error     { return errors.ErrUnsupported }
func (*polledStream) SetReadDeadline(time.Time) error { return errors.ErrUnsupported }
