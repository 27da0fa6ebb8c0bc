//go:build !linux

package testserver

import "syscall"

// dieWithParent has no equivalent here: only the test's cleanup ends a child.
func dieWithParent() *syscall.SysProcAttr { return nil }
