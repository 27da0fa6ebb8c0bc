// Package poll wraps the few system calls that the load generator and the limit
// server are made of. None of them tells Go's scheduler, which saves its cost
// on every call. Only those two packages may use it.
package poll

import (
	"errors"
	"io"
	"syscall"
	"unsafe"
)

// Set is a level-triggered epoll instance whose sockets are known by small integers.
type Set struct {
	fd     int
	events [256]syscall.EpollEvent
}

// Socket is a non-blocking socket in a Set.
type Socket struct {
	set     *Set
	fd      int
	id      int32
	blocked bool // the set also reports when there is room to write
}

// New returns an empty set.
func New() (*Set, error) {
	fd, err := syscall.EpollCreate1(syscall.EPOLL_CLOEXEC)
	return &Set{fd: fd}, err
}

// Close releases the set but not its sockets.
func (s *Set) Close() { _ = syscall.Close(s.fd) }

// Add watches a duplicate of conn's descriptor, which the returned socket owns.
// The caller closes conn, so that Go's own poller stops hearing of it.
func (s *Set) Add(conn syscall.Conn, id int) (Socket, error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return Socket{}, err
	}
	var dup uintptr
	var errno syscall.Errno
	if err := raw.Control(func(fd uintptr) {
		dup, _, errno = syscall.RawSyscall(syscall.SYS_FCNTL, fd, syscall.F_DUPFD_CLOEXEC, 0)
	}); err != nil {
		return Socket{}, err
	}
	if errno != 0 {
		return Socket{}, errno
	}
	return s.adopt(int(dup), id)
}

func (s *Set) adopt(fd, id int) (Socket, error) {
	k := Socket{set: s, fd: fd, id: int32(id)}
	err := k.control(syscall.EPOLL_CTL_ADD)
	if err != nil {
		k.Close()
	}
	return k, err
}

// Ready returns the sockets that need attention, with their IDs in the Fd
// field. It waits for one if asked to. The slice is valid until the next call.
func (s *Set) Ready(wait bool) ([]syscall.EpollEvent, error) {
	timeout := 0
	if wait {
		timeout = -1
	}
	n, _, errno := syscall.RawSyscall6(syscall.SYS_EPOLL_PWAIT, uintptr(s.fd),
		uintptr(unsafe.Pointer(&s.events[0])), uintptr(len(s.events)), uintptr(timeout), 0, 0)
	if errno != 0 {
		return nil, unlessTransient(errno)
	}
	return s.events[:n], nil
}

// Accept takes a connection from a listening socket into the same set.
func (k *Socket) Accept(id int) (Socket, error) {
	fd, _, err := syscall.Accept4(k.fd, syscall.SOCK_NONBLOCK|syscall.SOCK_CLOEXEC)
	if err != nil {
		return Socket{}, err
	}
	if err := syscall.SetsockoptInt(fd, syscall.IPPROTO_TCP, syscall.TCP_NODELAY, 1); err != nil {
		return Socket{}, errors.Join(err, syscall.Close(fd))
	}
	return k.set.adopt(fd, id)
}

// Read fills p with what has arrived, which may be nothing.
func (k *Socket) Read(p []byte) (int, error) { return k.receive(p, 0) }

// Discard is Read without the copy: p is left as it was.
func (k *Socket) Discard(p []byte) (int, error) { return k.receive(p, syscall.MSG_TRUNC) }

func (k *Socket) receive(p []byte, flags uintptr) (int, error) {
	n, errno := k.transfer(syscall.SYS_RECVFROM, p, flags)
	if errno != 0 {
		return 0, unlessTransient(errno)
	}
	if n == 0 {
		return 0, io.EOF
	}
	return n, nil
}

// Write sends as much of p as fits. If that is not all, the set reports the
// socket once it has room.
func (k *Socket) Write(p []byte) (int, error) {
	n, errno := k.transfer(syscall.SYS_SENDTO, p, syscall.MSG_NOSIGNAL)
	if errno != 0 {
		if err := unlessTransient(errno); err != nil {
			return 0, err
		}
		n = 0
	}
	if blocked := n < len(p); blocked != k.blocked {
		k.blocked = blocked
		return n, k.control(syscall.EPOLL_CTL_MOD)
	}
	return n, nil
}

// Close closes the socket, which also takes it out of its set.
func (k *Socket) Close() { _ = syscall.Close(k.fd) }

func (k *Socket) transfer(call uintptr, p []byte, flags uintptr) (int, syscall.Errno) {
	n, _, errno := syscall.RawSyscall6(call, uintptr(k.fd),
		uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)), flags, 0, 0)
	return int(n), errno
}

func (k *Socket) control(op int) error {
	event := syscall.EpollEvent{Events: syscall.EPOLLIN, Fd: k.id}
	if k.blocked {
		event.Events |= syscall.EPOLLOUT
	}
	return syscall.EpollCtl(k.set.fd, op, k.fd, &event)
}

func unlessTransient(errno syscall.Errno) error {
	if errno == syscall.EAGAIN || errno == syscall.EINTR {
		return nil
	}
	return errno
}
