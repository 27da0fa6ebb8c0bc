package logs

import (
	"os"
	"runtime/debug"
	"sync"
)

// file appends to whatever file has a path at the time, so rotation needs no signal.
type file struct {
	path string

	mu     sync.Mutex // guards the rest
	held   *os.File
	heldAs os.FileInfo
}

func (f *file) open() error {
	next, err := os.OpenFile(f.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	_ = f.held.Close() // there may be none
	f.held = next
	f.heldAs, _ = next.Stat() // without it, each write opens the file anew
	// A daemon has no standard error for the report of a crash.
	_ = debug.SetCrashOutput(next, debug.CrashOptions{})
	return nil
}

func (f *file) Write(line []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if now, err := os.Stat(f.path); err != nil || !os.SameFile(now, f.heldAs) {
		_ = f.open() // the old file is better than none
	}
	return f.held.Write(line)
}
