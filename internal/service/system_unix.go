//go:build unix

package service

import (
	"os"
	"os/exec"
	"syscall"
)

func detach(child *exec.Cmd) error {
	child.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return nil
}

// stopSelf is how Upstart learns that a job is ready. It then resumes the process.
func stopSelf() error { return syscall.Kill(os.Getpid(), syscall.SIGSTOP) }

// allowFiles tries to let the process open a number of files, and returns how many of them
// it may. Go has already raised the soft limit to the hard one, so this takes privileges.
func allowFiles(want uint64) uint64 {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil || limit.Cur >= want ||
		syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: want, Max: max(want, limit.Max)}) == nil {
		return want
	}
	return limit.Cur
}
