package service

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
)

// A Go program cannot fork, so a daemon is the same program started again in a session of
// its own. It reports through a pipe, as its last words there, how its start has gone.
const (
	daemonMark = "SORREL_DAEMON"
	reportFD   = 3
	startedOK  = "\x00"
)

// Daemonize starts this program again in the background, with its arguments and some
// standard input, and waits until that is ready or has failed.
func Daemonize(input []byte) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	reports, childEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	defer reports.Close()
	child := &exec.Cmd{
		Path: program, Args: os.Args, Env: append(os.Environ(), daemonMark+"=1"),
		Stdin: bytes.NewReader(input), ExtraFiles: []*os.File{childEnd},
	}
	if err = detach(child); err == nil {
		err = child.Start()
	}
	if err = errors.Join(err, childEnd.Close()); err != nil {
		return fmt.Errorf("daemonize: %w", err)
	}
	report, _ := io.ReadAll(reports) // anything but success is dealt with below
	if string(report) == startedOK {
		return nil
	}
	if _ = child.Wait(); len(report) == 0 {
		return fmt.Errorf("the server ended before it was ready: %v", child.ProcessState)
	}
	return errors.New(string(report))
}

// Parent is the process that waits in Daemonize. A nil Parent takes no reports.
type Parent struct{ pipe *os.File }

// FindParent returns nil unless Daemonize has started this process. It is called once.
func FindParent() *Parent {
	if os.Getenv(daemonMark) == "" {
		return nil
	}
	return &Parent{os.NewFile(reportFD, "parent")}
}

// Report lets the parent end, with an error or for nil with success. Only the first report counts.
func (p *Parent) Report(failure error) {
	if p == nil {
		return
	}
	report := startedOK
	if failure != nil {
		report = failure.Error()
	}
	_, _ = p.pipe.WriteString(report) // the parent may have been killed
	_ = p.pipe.Close()
}
