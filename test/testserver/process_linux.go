package testserver

import "syscall"

// dieWithParent ends a child even when a panic or timeout keeps the test's cleanups from running.
func dieWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
