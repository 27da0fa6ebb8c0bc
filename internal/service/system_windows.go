package service

import (
	"errors"
	"os/exec"
)

func detach(*exec.Cmd) error { return errors.ErrUnsupported }

func stopSelf() error { return errors.ErrUnsupported }

// allowFiles has nothing to do, as Windows has no such limit.
func allowFiles(want uint64) uint64 { return want }
