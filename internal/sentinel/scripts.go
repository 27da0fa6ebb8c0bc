package sentinel

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os/exec"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/sorrel-db/sorrel/internal/resp"
	"github.com/sorrel-db/sorrel/internal/sentinel/machine"
)

const (
	maxScripts        = 256
	maxRunningScripts = 16
	maxScriptAttempts = 10
)

// script is one call of a notification or reconfiguration script, until it has ended for good.
type script struct {
	args     []string
	running  bool
	pid      int
	attempts int
	at       int64 // when it began, or may begin
}

func (s *Sentinel) runningScripts() (n int) {
	for _, job := range s.scripts {
		if job.running {
			n++
		}
	}
	return n
}

// runScripts queues calls, and begins those that are due. The caller holds mu.
func (s *Sentinel) runScripts(calls [][]string) {
	for _, args := range calls {
		if s.scripts = append(s.scripts, &script{args: args}); len(s.scripts) > maxScripts {
			oldest := slices.IndexFunc(s.scripts, func(job *script) bool { return !job.running })
			s.engine.Log().Warn("Too many calls of scripts are waiting, so the oldest is dropped", "script", s.scripts[oldest].args[0])
			s.scripts = slices.Delete(s.scripts, oldest, oldest+1)
		}
	}
	running := s.runningScripts()
	for _, job := range s.scripts {
		if now := s.now(); !job.running && job.at <= now && running < maxRunningScripts {
			job.running, job.at, job.attempts, running = true, now, job.attempts+1, running+1
			runtimeMs, retryMs := s.machine.ScriptTimes()
			s.goroutines.Go(func() { s.runScript(job, runtimeMs, retryMs) })
		}
	}
}

// runScript makes one attempt. No shell is involved, so the arguments stay text. A script that
// exits with 1 or is killed is tried again later.
func (s *Sentinel) runScript(job *script, runtimeMs, retryMs int64) {
	ctx, cancel := context.WithTimeout(s.ctx, time.Duration(runtimeMs)*time.Millisecond)
	defer cancel()
	cfg := s.engine.Settings().Current()
	cmd := exec.CommandContext(ctx, cfg.Path(job.args[0]), job.args[1:]...)
	cmd.Dir = cfg.Dir
	signal, code := 0, 2 // for one that cannot be started
	if err := cmd.Start(); err != nil {
		s.engine.Log().Warn("Cannot start a script", "error", err)
	} else {
		s.step(func(*machine.Machine) { job.pid = cmd.Process.Pid })
		_ = cmd.Wait() // the state says how it ended
		if status, _ := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
			signal, code = int(status.Signal()), 0
		} else {
			code = cmd.ProcessState.ExitCode()
		}
	}
	s.step(func(*machine.Machine) {
		alert := func(channel, details string) {
			s.publish(machine.Event{Level: slog.LevelWarn, Channel: channel, Text: job.args[0] + " " + details})
		}
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			alert("-script-timeout", strconv.Itoa(job.pid))
		}
		if (signal != 0 || code == 1) && job.attempts < maxScriptAttempts {
			job.running, job.pid, job.at = false, 0, s.now()+retryMs<<(job.attempts-1)
			return
		} else if signal != 0 || code != 0 {
			alert("-script-error", fmt.Sprint(signal, code))
		}
		s.scripts = slices.DeleteFunc(s.scripts, func(other *script) bool { return other == job })
	})
}

// writeScripts answers SENTINEL PENDING-SCRIPTS. The caller holds mu.
func (s *Sentinel) writeScripts(w *resp.Writer) {
	w.Array(len(s.scripts))
	for _, job := range s.scripts {
		state, clock, ms := "scheduled", "run-delay", max(job.at-s.now(), 0)
		if job.running {
			state, clock, ms = "running", "run-time", s.now()-job.at
		}
		w.Map(5)
		w.BulkString("argv")
		w.BulkStrings(job.args)
		for _, text := range []string{"flags", state, "pid", strconv.Itoa(job.pid), clock, strconv.FormatInt(ms, 10), "retry-num", strconv.Itoa(job.attempts)} {
			w.BulkString(text)
		}
	}
}
