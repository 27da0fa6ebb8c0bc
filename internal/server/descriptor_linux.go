package server

import (
	"errors"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// descriptor is a non-blocking socket. Its calls never sleep, so they bypass the scheduler.
//
// Readiness is edge-triggered, so a reader has to drain the socket, which usually costs
// one failing read per request. With TCP_INQ each read also says whether anything is
// left, a pending close included.
type descriptor struct {
	fd         uintptr
	vector     unix.Iovec
	message    unix.Msghdr
	controlLen int
	control    struct {
		unix.Cmsghdr
		unread, _ int32
	}
}

func (d *descriptor) open(fd uintptr) {
	d.fd = fd
	d.message.Iov, d.message.Control = &d.vector, (*byte)(unsafe.Pointer(&d.control))
	d.message.SetIovlen(1)
	// A Unix socket refuses, and gets no room in which a client could pass descriptors.
	if unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_INQ, 1) == nil {
		d.controlLen = int(unsafe.Sizeof(d.control))
	}
}

func (d *descriptor) read(b []byte) (n int, drained bool, errno syscall.Errno) {
	d.vector.Base, d.control.Level = &b[0], 0
	d.vector.SetLen(len(b))
	d.message.SetControllen(d.controlLen)
	got, _, errno := syscall.RawSyscall(unix.SYS_RECVMSG, d.fd, uintptr(unsafe.Pointer(&d.message)), 0)
	d.vector.Base = nil
	return int(got), d.control.Level == unix.IPPROTO_TCP && d.control.unread == 0, errno
}

func (d *descriptor) tryWrite(b []byte) int { return trySend(d.fd, b) }

// trySend leaves errors to the outbox's write, which meets them again.
func trySend(fd uintptr, b []byte) int {
	if raceDetector {
		n, _ := syscall.Write(int(fd), b)
		return max(n, 0)
	}
	n, _, errno := syscall.RawSyscall6(unix.SYS_SENDTO, fd, uintptr(unsafe.Pointer(&b[0])), uintptr(len(b)), unix.MSG_NOSIGNAL, 0, 0)
	if errno != 0 {
		return 0
	}
	return int(n)
}

func tryReceive(fd uintptr, b []byte) (int, syscall.Errno) {
	if raceDetector {
		n, err := syscall.Read(int(fd), b)
		errno, _ := errors.AsType[syscall.Errno](err)
		return n, errno
	}
	got, _, errno := syscall.RawSyscall6(unix.SYS_RECVFROM, fd, uintptr(unsafe.Pointer(&b[0])), uintptr(len(b)), 0, 0, 0)
	return int(got), errno
}
