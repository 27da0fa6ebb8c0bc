package engine

import "slices"

// Refusal is a state in which the server turns some commands away before they run.
// Meanwhile the sweep expires nothing.
type Refusal struct {
	// Err is the reply.
	Err error
	// Loading refuses all commands without the Loading flag. Otherwise it is writes that
	// are refused.
	Loading bool

	busy bool     // it is a busy script's, and refuses commands without the AllowBusy flag
	next *Refusal // what applies to those that it lets through
}

// Refuse starts a refusal, or for nil ends it. Commands that were admitted just before
// still run. A session that is replaying is never refused.
// Neither is a script that has begun to write, which would be left half done.
func (e *Engine) Refuse(refusal *Refusal) {
	e.runner.mu.Lock()
	defer e.runner.mu.Unlock()
	e.runner.standing = refusal
	e.publishRefusal()
}

// Loading reports whether a refusal says that data is being loaded. Meanwhile nothing expires
// and no blocked command is served, since the rest of a journal may have other plans for a key.
func (e *Engine) Loading() bool {
	f := e.refusal.Load()
	return f != nil && f.Loading
}

// expires reports whether the call removes what it finds past its deadline.
func (c *Call) expires() bool { return !c.replaying() && !c.engine.Loading() }

func (f *Refusal) check(c *Call, r *request) error {
	if f.busy {
		if r.cmd.Flags&AllowBusy == 0 && !c.InScript() && !c.session.Replaying {
			return f.Err
		}
		f = f.next
	}
	if f == nil || c.InScript() && c.script.wrote {
		return nil
	}
	refuses := func(r request) bool {
		if f.Loading {
			return r.cmd.Flags&Loading == 0
		}
		return r.cmd.Flags&Write != 0
	}
	tx := c.session.tx
	if !c.session.Replaying && (refuses(*r) || tx != nil && r.cmd.Name == "exec" && slices.ContainsFunc(tx.requests, refuses)) {
		return f.Err
	}
	return nil
}
