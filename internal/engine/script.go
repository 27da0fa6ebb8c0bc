package engine

import (
	"github.com/sorrel-db/sorrel/internal/acl"
	"github.com/sorrel-db/sorrel/internal/resp"
)

const (
	errScriptUnknown  = resp.Error("ERR Unknown Redis command called from script")
	errScriptArity    = resp.Error("ERR Wrong number of args calling Redis command from script")
	errScriptDenied   = resp.Error("ERR This Redis command is not allowed from script")
	errScriptReadOnly = resp.Error("ERR Write commands are not allowed from read-only scripts.")

	errScriptStale = resp.Error("ERR Can not execute the command on a stale replica")

	// ErrScriptKilled is what a script that has been stopped fails with.
	ErrScriptKilled = resp.Error("ERR Script killed by user with SCRIPT KILL...")
)

// Script lets a handler that holds the turn run other commands, as part of its own atomic
// step. What they change is journaled; the handler's own command is not. A Script may be
// used for one run after another.
type Script struct {
	ScriptRules
	// RESP3 is the protocol of the commands' replies. Begin resets it, and the next field.
	RESP3 bool
	// Unjournaled keeps what the commands change out of the journal.
	Unjournaled bool

	call   *Call
	args   [][]byte // of the handler's command
	db     int
	wrote  bool
	anchor uint64 // the hash of its first key, or 0
	micros int64  // what the clock read when it was first asked
	nested request
	places []KeyPlace
	hashes []uint64
	undo   undoLog
}

// ScriptRules say what a script is and may do.
type ScriptRules struct {
	Name string
	// Function tells a function from a script; each has its own KILL.
	Function bool
	ReadOnly bool
	// Declared has the script admitted as a write before it starts, unless it is ReadOnly.
	Declared bool
	// AllowOOM lets it write while memory is short.
	AllowOOM bool
	// NoCluster keeps it from running in a cluster, and OneSlot confines it to one slot there.
	NoCluster, OneSlot bool
	// AllowStale lets it start on a replica that refuses to serve stale data.
	AllowStale bool
	// Rollback takes back all that it has done if it fails.
	Rollback bool
	// Interrupt makes it fail soon. It is called on another goroutine, and never after End.
	Interrupt func()
}

// Begin starts a run under the script's rules. Unless it fails, End must follow.
func (s *Script) Begin(c *Call) error {
	if s.NoCluster && !c.StandsAlone() {
		return errScriptNoCluster
	}
	if s.anchor = 0; len(c.request.hashes) > 0 {
		s.anchor = c.request.hashes[0]
	}
	if s.Declared && !s.ReadOnly {
		if err := s.admitAsWrite(c); err != nil {
			return err
		}
	}
	for f := c.engine.refusal.Load(); f != nil && !c.replaying(); f = f.next {
		if f.reason == StaleData && !s.AllowStale {
			return f.err
		}
		// There is nothing to take back, and the undo log is needed for hiding what has expired.
		s.Rollback = s.Rollback && f.reason != readOnly
	}
	if o := &c.engine.observation; o.from.Load() == 0 && o.observer != nil && !c.replaying() {
		o.observer(c, Outcome{Blocked: true})
	}
	s.call, s.args, s.db, c.script = c, c.Args, c.db, s
	s.RESP3, s.Unjournaled, s.wrote, s.micros = false, false, false, 0
	if s.Rollback {
		s.undo.begin(c)
	}
	c.engine.runner.start(s, c.ticks)
	return nil
}

func (s *Script) admitAsWrite(c *Call) error {
	r, cmd := *c.request, *c.request.cmd
	cmd.Flags |= Write
	if r.cmd = &cmd; c.short && !s.AllowOOM {
		return ErrOOM
	}
	return c.admit(&r)
}

// End ends the run, and says whether it failed.
func (s *Script) End(failed bool) {
	c := s.call
	torn := c.engine.stopRunner() && failed && s.wrote
	switch {
	case s.Rollback && failed:
		s.undo.rollBack(c)
	case s.Rollback:
		s.undo.commit(c)
	case torn:
		c.abandonData()
	}
	c.db, c.script, s.call, s.args = s.db, nil, nil, nil
}

// InScript reports whether a script runs the command.
func (c *Call) InScript() bool { return c.script != nil }

// Run runs a command and returns its reply, which is good until the call next replies.
// args is not empty. The command may replace its elements, but writes to none.
func (s *Script) Run(args [][]byte) []byte {
	c := s.call
	r := s.request(args)
	start, resp3 := c.Reply.Len(), c.Reply.RESP3
	c.Reply.RESP3 = s.RESP3
	if err := s.admit(r); err != nil {
		if r.cmd != nil {
			c.stats.command(r.cmd).Rejected++
		}
		c.ReplyError(err)
	} else if c.readTicks(); s.Unjournaled {
		c.invokeUnjournaled(r)
	} else {
		c.invoke(r)
	}
	reply := c.Reply.Buf[start:]
	c.Reply.Buf, c.Reply.RESP3 = c.Reply.Buf[:start], resp3
	return reply
}

func (s *Script) request(args [][]byte) *request {
	r := &s.nested
	r.cmd, r.args = s.call.session.resolve(args), args
	s.places, s.hashes = r.locate(s.call.engine.keyspace.Order, s.places[:0], s.hashes[:0])
	return r
}

// Permits reports whether the client may run a command, which exists and fits its arity.
func (s *Script) Permits(args [][]byte) bool {
	c, r := s.call, s.request(args)
	return (r.cmd.Permit == nil || r.cmd.Permit(c) == nil) && c.verdict(r).Reason == acl.Allowed
}

func (s *Script) admit(r *request) error {
	c := s.call
	switch {
	case r.cmd == nil:
		return errScriptUnknown
	case !r.cmd.Accepts(len(r.args)):
		return errScriptArity
	case r.cmd.Flags&NoScript != 0 && (r.cmd.Flags&Admin == 0 || !c.engine.runner.adminAllowed.Load()):
		return errScriptDenied
	case s.ReadOnly && r.mayWrite():
		return errScriptReadOnly
	}
	if err := c.admit(r); err != nil {
		return err
	}
	if c.engine.Clustered() {
		if err := s.route(r); err != nil {
			return err
		}
	}
	if c.short && r.cmd.Flags&DenyOOM != 0 && !s.wrote && !s.AllowOOM {
		return ErrOOM // one that has written goes on, rather than be left half done
	}
	if r.cmd.Flags&Write != 0 && !s.wrote {
		if !s.Rollback && !c.engine.runner.forbidKill() {
			return ErrScriptKilled
		}
		s.wrote = true
	}
	return nil
}

// AllowAdminInScripts lets scripts run the administrative commands, for tests.
func (e *Engine) AllowAdminInScripts(allow bool) { e.runner.adminAllowed.Store(allow) }

// invokeUnjournaled still journals the expiry of the request's keys, on which later
// entries may depend.
func (c *Call) invokeUnjournaled(r *request) {
	r.eachKey(func(name []byte, hash uint64) { c.open(c.db, name, hash, Quietly).Close() })
	mark := c.effects.mark()
	c.invoke(r)
	c.effects.rewind(mark)
}

// ReplyFailure writes an error as the reply or a part of it, and counts the command as
// failed if it is the whole. counted says that the error is one which a script's command
// has given, and so is in the statistics already.
func (c *Call) ReplyFailure(text string, whole, counted bool) {
	if c.Reply.Error(text); !counted {
		c.stats.countError(text)
	}
	if whole {
		c.stats.command(c.request.cmd).Failed++
	}
}
