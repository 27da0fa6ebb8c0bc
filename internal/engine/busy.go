package engine

import (
	"bytes"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sorrel-db/sorrel/internal/cpu"
	"github.com/sorrel-db/sorrel/internal/pace"
	"github.com/sorrel-db/sorrel/internal/resp"
)

// A script publishes when it started, and a watchdog looks now and then. One that has
// run past busy-reply-threshold is busy: commands are refused, clients that wait for a
// lock are woken to be refused too, and it can be killed.

const (
	errBusyScript   = resp.Error("BUSY Redis is busy running a script. You can only call SCRIPT KILL or SHUTDOWN NOSAVE.")
	errBusyFunction = resp.Error("BUSY Redis is busy running a script. You can only call FUNCTION KILL or SHUTDOWN NOSAVE.")
	errNotBusy      = resp.Error("NOTBUSY No scripts in execution right now.")
	errUnkillable   = resp.Error("UNKILLABLE Sorry the script already executed write commands against the dataset. " +
		"You can either wait the script termination or kill the server in a hard way using the SHUTDOWN NOSAVE command.")

	watchdogInterval = 50 * time.Millisecond
	// shutdownGrace is how long a script may have run before a shutdown cuts it short.
	shutdownGrace = time.Second
)

// errTorn is BeginSnapshot's error once a shutdown has cut a script short between writes.
var errTorn = errors.New("a script was interrupted halfway through its writes")

// The low bits of a runner's state.
const (
	scriptWrote = 1 << iota // it cannot be killed
	scriptBusy
	scriptKilled
	scriptBits = iota
)

// runner is what other goroutines know of the running script.
type runner struct {
	// state is 0, or the ticks at the script's start and the bits above. Whoever holds mu
	// and finds scriptBusy set may read script, which then takes mu in order to end.
	state  atomic.Int64
	script *Script
	torn   bool // guarded by the turn

	// alarm is closed while a script is busy.
	alarm        atomic.Pointer[chan struct{}]
	shuttingDown atomic.Bool
	adminAllowed atomic.Bool

	mu       sync.Mutex // also guards changes of the engine's refusal
	reasons  [reasons]error
	standing *refusal // their chain, which lacks only a busy script's refusal
}

func (r *runner) resetAlarm() {
	alarm := make(chan struct{})
	r.alarm.Store(&alarm)
}

func (r *runner) start(s *Script, ticks int64) {
	r.script = s
	r.state.Store(max(ticks, 1) << scriptBits)
}

// forbidKill precedes a script's first write, and reports whether it is in time.
func (r *runner) forbidKill() bool { return r.state.Or(scriptWrote)&scriptKilled == 0 }

// stopRunner ends a script's run, and reports whether it has been told to stop.
func (e *Engine) stopRunner() (killed bool) {
	r := &e.runner
	if state := r.state.Load(); state&scriptBusy == 0 && r.state.CompareAndSwap(state, 0) {
		return false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.resetAlarm()
	e.refusal.Store(r.standing)
	return r.state.Swap(0)&scriptKilled != 0
}

func (e *Engine) watchScripts() {
	ticker := pace.NewTicker(watchdogInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			e.checkScript()
		case <-e.stop:
			return
		}
	}
}

func (e *Engine) age(state int64) time.Duration { return e.duration(cpu.Ticks() - state>>scriptBits) }

func (e *Engine) checkScript() {
	r := &e.runner
	r.mu.Lock()
	defer r.mu.Unlock()
	state := r.state.Load()
	if state == 0 {
		return
	}
	age, thresholdMs, shuttingDown := e.age(state), e.opts.Config.Current().BusyThresholdMs, r.shuttingDown.Load()
	if state&scriptBusy == 0 {
		overdue := thresholdMs > 0 && age.Milliseconds() >= thresholdMs || shuttingDown && age >= shutdownGrace
		if !overdue || !r.state.CompareAndSwap(state, state|scriptBusy) {
			return
		}
		e.opts.Log.Warn("A script is keeping the server busy", "script", r.script.Name, "ms", age.Milliseconds())
		e.publishRefusal()
		close(*r.alarm.Load())
	}
	if shuttingDown {
		r.state.Or(scriptKilled)
		r.script.Interrupt()
	}
}

// publishRefusal puts a busy script's refusal in front of the standing one. The caller
// holds the runner's lock.
func (e *Engine) publishRefusal() {
	r := &e.runner
	switch {
	case r.state.Load()&scriptBusy == 0:
		e.refusal.Store(r.standing)
	case r.script.Function:
		e.refusal.Store(r.standing.behind(busyScript, errBusyFunction))
	default:
		e.refusal.Store(r.standing.behind(busyScript, errBusyScript))
	}
}

// Busy returns the BUSY error while a script is busy.
func (e *Engine) Busy() error {
	if f := e.refusal.Load(); f != nil && f.reason == busyScript {
		return f.err
	}
	return nil
}

// KillScript stops the busy script, or the busy function.
func (e *Engine) KillScript(function bool) error {
	r := &e.runner
	r.mu.Lock()
	defer r.mu.Unlock()
	for {
		switch state := r.state.Load(); {
		case state&scriptBusy == 0:
			return errNotBusy
		case state&(scriptWrote|scriptKilled) == scriptWrote:
			return errUnkillable
		case r.script.Function != function:
			return e.Busy()
		case r.state.CompareAndSwap(state, state|scriptKilled):
			r.script.Interrupt()
			return nil
		}
	}
}

// BusyScript describes the script that keeps the server busy.
type BusyScript struct {
	Name     string
	Function bool
	Command  [][]byte
	Age      time.Duration
	// Err is what commands are refused with.
	Err error
}

// BusyScript returns the busy script, or nil.
func (e *Engine) BusyScript() *BusyScript {
	r := &e.runner
	r.mu.Lock()
	defer r.mu.Unlock()
	state := r.state.Load()
	if state&scriptBusy == 0 {
		return nil
	}
	busy := &BusyScript{Name: r.script.Name, Function: r.script.Function, Age: e.age(state), Err: e.Busy()}
	for _, arg := range r.script.args {
		busy.Command = append(busy.Command, bytes.Clone(arg))
	}
	return busy
}

// StopScripts cuts short, from now on, any script that is busy or has run for a second,
// even if it has written. It is for a shutdown, once every client has been killed.
func (e *Engine) StopScripts() {
	e.runner.shuttingDown.Store(true)
	e.checkScript()
}

// abandonData keeps half of a script's writes from ever reaching the disk.
func (c *Call) abandonData() {
	c.LockAll()
	c.engine.runner.torn = true
	c.engine.SetJournal(nil)
	c.effects.rewind(journalMark{})
}

// runsWhileBusy deals with a request that could not get its locks, and reports whether it
// is to run without them. One with the AllowBusy flag does without the turn.
func (c *Call) runsWhileBusy(r *request, err error) bool {
	if errors.Is(err, errKilled) {
		return false
	}
	if r.cmd.Flags&AllowBusy != 0 && len(r.hashes) == 0 {
		return true
	}
	c.reject(r, err)
	return false
}
