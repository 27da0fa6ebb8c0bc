package server

import (
	"errors"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sorrel-db/sorrel/internal/cpu"
)

// A loop's sockets never block, so their calls bypass the scheduler. Under the race detector they go
// through package syscall, from which it learns that a reply comes after its request and before what
// the client does next.

// trySend leaves errors to the outbox's write, which meets them again.
func trySend(fd uintptr, b []byte) int {
	if cpu.RaceDetector {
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
	if cpu.RaceDetector {
		n, err := syscall.Read(int(fd), b)
		errno, _ := errors.AsType[syscall.Errno](err)
		return n, errno
	}
	got, _, errno := syscall.RawSyscall6(unix.SYS_RECVFROM, fd, uintptr(unsafe.Pointer(&b[0])), uintptr(len(b)), 0, 0, 0)
	return int(got), errno
}
