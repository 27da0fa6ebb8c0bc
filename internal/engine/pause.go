package engine

import (
	"sync"
	"sync/atomic"
	"time"
)

// A pause begins under every shard, and a command looks for one after it has taken its
// own, so nothing that a pause forbids runs once Pause's caller has let go. A command that
// has to wait is postponed: it stays in the client's input, to be parsed again later.

// Pause says which commands have to wait.
type Pause int32

// The pauses, from the mildest. During any of them, expired keys look absent but stay.
const (
	NoPause Pause = iota
	PauseWrites
	PauseAll
)

type pauseState struct {
	level atomic.Int32

	mu      sync.Mutex        // guards the rest, and changes of level
	held    [PauseAll + 1]int // how many holds of each level are in force
	asked   Pause             // by clients
	until   time.Time
	timer   *time.Timer
	waiting map[*Session]struct{}
}

// Pause holds up other commands from the end of this atomic step on. A pause that is
// already in force can only get stricter or longer. The command has the Turn flag.
func (c *Call) Pause(level Pause, d time.Duration) {
	c.LockAll()
	p := &c.engine.pause
	p.mu.Lock()
	defer p.mu.Unlock()
	p.asked = max(p.asked, level)
	p.level.Store(max(p.level.Load(), int32(level)))
	if until := time.Now().Add(d); until.After(p.until) {
		if p.timer != nil {
			p.timer.Stop()
		}
		p.until, p.timer = until, time.AfterFunc(d, func() { p.lift(true) })
	}
}

// Unpause ends any pause.
func (e *Engine) Unpause() { e.pause.lift(false) }

// Paused returns the pause in force.
func (e *Engine) Paused() Pause { return Pause(e.pause.level.Load()) }

func (p *pauseState) lift(onlyIfDue bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.timer == nil || onlyIfDue && time.Now().Before(p.until) {
		return
	}
	p.timer.Stop()
	p.until, p.timer, p.asked = time.Time{}, nil, NoPause
	p.relax()
}

// relax lets the postponed commands try again.
func (p *pauseState) relax() {
	level := p.asked
	for held, count := range p.held {
		if count > 0 {
			level = max(level, Pause(held))
		}
	}
	p.level.Store(int32(level))
	p.retry()
}

// retry has the postponed commands look again for what holds them up.
func (p *pauseState) retry() {
	for s := range p.waiting {
		s.engine.blockedCount.Add(-1)
		s.alert()
	}
	p.waiting = nil
}

// Hold pauses commands until release is called, whatever clients pause and unpause. The caller
// holds no locks.
func (e *Engine) Hold(level Pause) (release func()) {
	p := &e.pause
	e.Exclusively(func(*Call) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.held[level]++
		p.level.Store(max(p.level.Load(), int32(level)))
	})
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.held[level]--
		p.relax()
	}
}

// postpone reports whether a pause holds up the client's next atomic step, and if so
// stops its commands until the pause is over.
func (c *Call) postpone(writes bool) bool {
	e, s := c.engine, c.session
	p := &e.pause
	if e.Paused() == NoPause || e.Paused() == PauseWrites && !writes || s.Replaying {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if e.Paused() == NoPause {
		return false
	}
	p.add(s)
	return true
}

func (p *pauseState) add(s *Session) {
	if p.waiting == nil {
		p.waiting = map[*Session]struct{}{}
	}
	p.waiting[s], s.postponed = struct{}{}, true
	s.engine.blockedCount.Add(1)
	s.attention.Store(true)
}

// holds reports whether a postponed client still has to wait.
func (p *pauseState) holds(s *Session) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	_, waits := p.waiting[s]
	return waits
}

func (p *pauseState) forget(s *Session) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, waits := p.waiting[s]; waits {
		delete(p.waiting, s)
		s.engine.blockedCount.Add(-1)
	}
}

// mayWrite reports whether the request can change data or reach the journal.
// The call holds its locks.
func (r *request) mayWrite() bool {
	return r.cmd.Flags&(Write|MayReplicate) != 0 && (r.cmd.WritesIf == nil || r.cmd.WritesIf(r.args))
}
