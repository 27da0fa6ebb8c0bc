//go:build unix

package usage

import (
	"time"

	"golang.org/x/sys/unix"
)

// ProcessCPU returns the time that this process has used.
func ProcessCPU() (CPU, error) {
	var used unix.Rusage
	err := unix.Getrusage(unix.RUSAGE_SELF, &used)
	return CPU{System: time.Duration(used.Stime.Nano()), User: time.Duration(used.Utime.Nano())}, err
}

// System names the operating system, its release and the kind of machine.
func System() string {
	var name unix.Utsname
	_ = unix.Uname(&name) // fails only for a bad pointer
	return unix.ByteSliceToString(name.Sysname[:]) + " " + unix.ByteSliceToString(name.Release[:]) + " " + unix.ByteSliceToString(name.Machine[:])
}
