package engine

import (
	"slices"

	"github.com/sorrel-db/sorrel/internal/resp"
)

// ErrLoading is the error for LoadingData, which must be in force while data is loaded.
const ErrLoading = resp.Error("LOADING Redis is loading the dataset in memory")

// Reason says why commands are refused. Each has one owner, and of several that are in force
// the first that concerns a command gives the reply.
type Reason int

// The reasons. Unless noted, they refuse writes.
const (
	// DiskFault is for writes that could not be kept. It refuses PING too, by which sentinels
	// learn that the server is to be replaced.
	DiskFault Reason = iota
	// FewReplicas is for writes that too few replicas would get.
	FewReplicas
	// NoPrimary refuses all commands without the Stale flag, while a failover group has no primary.
	NoPrimary
	readOnly
	// StaleData refuses all commands without the Stale flag.
	StaleData
	// LoadingData refuses all commands without the Loading flag.
	LoadingData
	reasons
	// busyScript comes before the others, and refuses all commands without the AllowBusy flag.
	busyScript
)

// refusal is a link in the chain of the reasons in force.
type refusal struct {
	reason Reason
	err    error
	next   *refusal
	// These sum up the chain from here on.
	loading bool
	unfit   error // why the server is not fit to serve
}

func (f *refusal) behind(reason Reason, err error) *refusal {
	link := &refusal{reason: reason, err: err, next: f, loading: reason == LoadingData}
	if f != nil {
		link.loading, link.unfit = link.loading || f.loading, f.unfit
	}
	if reason != FewReplicas && reason != readOnly {
		link.unfit = err
	}
	return link
}

// Refuse starts turning commands away with an error, or for nil ends that. Commands that were
// admitted just before still run. A session that is replaying is never refused. Neither is a
// script that has begun to write, which would be left half done.
func (e *Engine) Refuse(reason Reason, err error) {
	r := &e.runner
	r.mu.Lock()
	defer r.mu.Unlock()
	if err == nil && r.reasons[reason] == nil {
		return
	}
	r.reasons[reason], r.standing = err, nil
	for reason, err := range slices.Backward(r.reasons[:]) {
		if err != nil {
			r.standing = r.standing.behind(Reason(reason), err)
		}
	}
	e.publishRefusal()
}

// Refused returns the error with which a fault, a load or a busy script turns commands away.
// Meanwhile the sweep expires nothing, and nothing is evicted.
func (e *Engine) Refused() error {
	if f := e.refusal.Load(); f != nil {
		return f.unfit
	}
	return nil
}

// Loading reports whether data is being loaded. Meanwhile nothing expires and no blocked command
// is served, since the rest of a journal may have other plans for a key.
func (e *Engine) Loading() bool {
	f := e.refusal.Load()
	return f != nil && f.loading
}

func (f *refusal) check(c *Call, r *request) error {
	if c.session.Replaying || c.InScript() && c.script.wrote {
		return nil
	}
	flags, shared := r.cmd.Flags, r.cmd.Flags
	if tx := c.runBy(r); tx != nil {
		for i := range tx.requests {
			flags, shared = flags|tx.requests[i].cmd.Flags, shared&tx.requests[i].cmd.Flags
		}
	}
	for ; f != nil; f = f.next {
		var refused bool
		switch f.reason {
		case busyScript:
			refused = r.cmd.Flags&AllowBusy == 0 && !c.InScript()
		case LoadingData:
			refused = shared&Loading == 0
		case StaleData, NoPrimary:
			if refused = shared&Stale == 0; refused && c.InScript() && f.reason == StaleData {
				return errScriptStale
			}
		case DiskFault:
			refused = flags&Write != 0 || r.cmd.Name == "ping"
		default:
			refused = flags&Write != 0
		}
		if refused {
			return f.err
		}
	}
	return nil
}
