package persistence

import (
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
)

const (
	errSaving       = resp.Error("ERR Background save already in progress")
	errCompacting   = resp.Error("ERR Background append only file rewriting already in progress")
	errMustSchedule = resp.Error("ERR Another child process is active (AOF?): can't BGSAVE right now. Use BGSAVE SCHEDULE in order to schedule a BGSAVE whenever possible.")
	errNested       = resp.Error("ERR Command not allowed inside a transaction")
	errNotSaved     = resp.Error("ERR the snapshot could not be written; the server's log has the cause")
)

// Families returns the commands of persistence.
func (k *Keeper) Families() []engine.Family {
	const flags = engine.Admin | engine.NoScript | engine.NoAsyncLoading
	return []engine.Family{{Group: "server", Commands: []engine.Command{
		{Name: "save", Arity: 1, Flags: flags | engine.NoMulti, Run: k.saveCommand,
			Since: "1.0.0", Summary: "Writes a snapshot and replies when it is on disk; other clients go on meanwhile."},
		{Name: "bgsave", Arity: -1, Flags: flags, Run: k.bgsave,
			Since: "1.0.0", Syntax: "[SCHEDULE]", Summary: "Begins a snapshot."},
		{Name: "bgrewriteaof", Arity: 1, Flags: flags, Run: k.bgrewriteaof,
			Since: "1.0.0", Summary: "Begins a compaction of the journal."},
		{Name: "lastsave", Arity: 1, Flags: engine.Loading | engine.Stale | engine.Fast, ACL: engine.CatAdmin | engine.CatDangerous, Run: k.lastsave,
			Tips: "nondeterministic_output", Since: "1.0.0", Summary: "Gives the Unix time of the last snapshot, or else of the start."},
	}}}
}

// ask returns a job that takes in all that the client has done so far: a new one, or one that
// has not begun. The caller holds mu.
func (k *Keeper) ask(c *engine.Call, of kind, background bool) *job {
	c.Publish()
	j := k.queued(of)
	if j == nil {
		j = k.enqueue(of, [...]func(*job) error{saving: k.save, compacting: k.compact}[of])
	}
	j.background, j.asked = j.background || background, true
	return j
}

func (k *Keeper) savesInBackground() bool {
	return k.runs(saving) && k.running.background && k.running.ctx.Err() == nil
}

func (k *Keeper) saveCommand(c *engine.Call) error {
	if c.Nested() {
		return errNested
	}
	k.mu.Lock()
	if k.savesInBackground() {
		k.mu.Unlock()
		return errSaving
	}
	j := k.ask(c, saving, false)
	k.mu.Unlock()
	if !k.await(j.done, c.Session().Done()) || j.err != nil {
		return errNotSaved
	}
	c.Reply.OK()
	return nil
}

func (k *Keeper) bgsave(c *engine.Call) error {
	p := c.Parse(1)
	schedule := p.Word("SCHEDULE")
	if err := p.End(); err != nil {
		return err
	}
	return k.begin(c, saving, "Background saving", func() error {
		switch {
		case k.savesInBackground():
			return errSaving
		// The compactions that the server begins by itself get in no script's way.
		case k.runs(compacting) && k.running.asked && !schedule && !c.Nested():
			return errMustSchedule
		}
		return nil
	})
}

func (k *Keeper) bgrewriteaof(c *engine.Call) error {
	return k.begin(c, compacting, "Background append only file rewriting", func() error {
		if k.runs(compacting) && k.running.ctx.Err() == nil {
			return errCompacting
		}
		return nil
	})
}

// begin asks for a background job, unless conflict, which is called under mu, refuses. A job
// that can start does so before the reply, so the client's next write is no part of it.
func (k *Keeper) begin(c *engine.Call, of kind, what string, conflict func() error) error {
	k.mu.Lock()
	if err := conflict(); err != nil {
		k.mu.Unlock()
		return err
	}
	j := k.ask(c, of, true)
	waits := c.Nested() || k.running != nil || len(k.queue) > 1 || of == saving && k.needsFounding()
	k.mu.Unlock()
	if waits {
		c.Reply.Status(what + " scheduled")
		return nil
	}
	k.await(j.marked, c.Session().Done())
	c.Reply.Status(what + " started")
	return nil
}

func (k *Keeper) lastsave(c *engine.Call) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	c.Reply.Int(k.savedAt.Unix())
	return nil
}

// flushedAll replaces the snapshot after FLUSHALL if there are save rules, so that no restart
// brings the data back. The client waits for that, unless it is in a transaction or script, or a
// compaction is in the way, which means that there is a journal.
func (k *Keeper) flushedAll(c *engine.Call) {
	k.mu.Lock()
	if len(k.cfg.Save) == 0 {
		k.mu.Unlock()
		return
	}
	k.abandon(func(j *job) bool { return j == k.running && k.savesInBackground() })
	j, waits := k.ask(c, saving, false), !c.Nested() && !k.runs(compacting)
	k.mu.Unlock()
	if waits {
		c.EndStep()
		k.await(j.done, c.Session().Done())
	}
}
