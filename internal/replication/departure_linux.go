package replication

import (
	"net"

	"golang.org/x/sys/unix"
)

// markDepartures has a socket count as writable only while it holds no unsent byte.
func markDepartures(socket net.Conn) {
	if tcp, ok := socket.(*net.TCPConn); ok {
		if raw, err := tcp.SyscallConn(); err == nil {
			// A system that refuses leaves awaitDeparture with nothing to wait for.
			_ = raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, 1) })
		}
	}
}

// awaitDeparture returns once a marked socket has sent all that was written to it, or the write
// deadline has passed. Asking is also what makes the system report when that happens.
func awaitDeparture(socket net.Conn) error {
	tcp, ok := socket.(*net.TCPConn)
	if !ok {
		return nil
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return err
	}
	return raw.Write(func(fd uintptr) (done bool) {
		for {
			fds := [1]unix.PollFd{{Fd: int32(fd), Events: unix.POLLOUT}}
			if ready, err := unix.Poll(fds[:], 0); err != unix.EINTR { //nolint:errorlint // never wrapped
				return ready != 0
			}
		}
	})
}
