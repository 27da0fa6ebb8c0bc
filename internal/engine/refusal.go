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
}

// Refuse starts a refusal, or for nil ends it. Commands that were admitted just before
// still run. A session that is replaying is never refused.
func (e *Engine) Refuse(refusal *Refusal) { e.refusal.Store(refusal) }

func (f *Refusal) check(c *Call, r *request) error {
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
