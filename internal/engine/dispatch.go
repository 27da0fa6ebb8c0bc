package engine

import (
	"github.com/sorrel-db/sorrel/internal/cpu"
	"github.com/sorrel-db/sorrel/internal/keyspace"
)

// dispatch takes one request from a client through admission, locking and its handler.
func (c *Call) dispatch(r *request) {
	s := c.session
	c.replyStart = c.Reply.Len()
	err := c.admit(r)
	if s.listening != nil {
		err = c.admitListener(r, err)
	}
	c.short = false
	if rules := c.engine.memory.rules.Load(); rules != nil && err == nil {
		err = c.redirectOr(r, c.admitMemory(rules, r))
	}
	queues := err == nil && s.tx != nil && r.cmd.Flags&Immediate == 0
	if queues && c.engine.Clustered() {
		err = c.foresee(r)
	}
	if err != nil {
		c.reject(r, err)
		return
	}
	s.lastCommand = r.cmd
	if queues {
		c.enqueue(r)
		return
	}
	if c.run(r, r.needsTurn()); c.wantsTurn {
		c.wantsTurn = false
		c.run(r, true)
	}
}

// run takes an admitted request through locking and its handler.
func (c *Call) run(r *request, turn bool) {
	s := c.session
	if err := c.lockFor(r.hashes, turn, r.cmd.Flags&Write != 0, r); err != nil && !c.runsWhileBusy(r, err) {
		return
	}
	if c.engine.Paused() != NoPause && c.postpone(r.mayWrite()) || c.engine.Clustered() && !c.plainlyServed(r) && c.turnsAway(r) {
		if s.listening != nil && s.postponed {
			s.listening.markSpent = false // the command has yet to run
		}
		c.finish()
		return
	}
	if c.engine.IsReplica() {
		if err := c.readmit(r); err != nil {
			c.finish()
			c.reject(r, err)
			return
		}
	}
	if c.invoke(r) && !s.postponed {
		c.suspend(r)
	}
	c.finish()
	if c.ticks-c.clockAt > c.engine.ticksPerMs/4 {
		c.readClock()
	}
}

// admit decides whether a request may run at all.
func (c *Call) admit(r *request) error {
	switch s := c.session; {
	case r.cmd == nil:
		return c.engine.unknownCommand(r.args)
	case !r.cmd.Accepts(len(r.args)):
		return WrongArity(r.cmd)
	case r.cmd.Flags&NoAuth == 0 && s.NeedsAuth():
		return errNoAuth
	case r.cmd.Flags&NoMulti != 0 && s.tx != nil:
		return errNotInMulti
	case r.cmd.Permit != nil:
		if err := r.cmd.Permit(c); err != nil {
			return err
		}
	}
	if c.session.restricted() {
		if err := c.authorize(r); err != nil {
			return err
		}
	}
	if refusal := c.engine.refusal.Load(); refusal != nil {
		return c.redirectOr(r, refusal.check(c, r))
	}
	return nil
}

func (c *Call) reject(r *request, err error) {
	if r.cmd != nil {
		c.stats.command(r.cmd).Rejected++
	} else {
		c.refuseHTTP(r.args[0])
	}
	if c.session.tx != nil {
		err = c.failTransaction(r.cmd, err)
	}
	c.ReplyError(err)
}

// refuseHTTP ends a connection that speaks HTTP, before the body of a request that a
// web page has aimed at this port can be taken for commands.
func (c *Call) refuseHTTP(name []byte) {
	if Is(name, "POST") || Is(name, "Host:") {
		c.engine.opts.Log.Warn("Closing a connection that sent an HTTP request", "client", c.session.conn.RemoteAddr())
		c.session.Kill()
	}
}

// ReplyError writes an error as a reply, or as a part of one, and counts it.
func (c *Call) ReplyError(err error) {
	text := replyText(err)
	c.Reply.Error(text)
	c.stats.countError(text)
	if c.replaying() {
		c.session.failReplay(text)
	}
}

func (r *request) needsTurn() bool {
	return r.cmd.Flags&Turn != 0 || r.cmd.TurnIf != nil && r.cmd.TurnIf(r.args)
}

// locate finds and hashes the request's keys, keeping them at the end of two slices.
func (r *request) locate(order keyspace.Order, places []KeyPlace, hashes []uint64) ([]KeyPlace, []uint64) {
	if cmd := r.cmd; cmd != nil && cmd.soleKey != nil && int(cmd.soleKey[0].Index) < len(r.args) {
		hashes = append(hashes, order.Hash(r.args[cmd.soleKey[0].Index]))
		r.places, r.hashes = cmd.soleKey, hashes[len(hashes)-1:]
		return places, hashes
	}
	first, firstHash := len(places), len(hashes)
	if r.cmd != nil && r.cmd.Accepts(len(r.args)) {
		places = r.cmd.Locate(r.args, places)
		for _, place := range places[first:] {
			hashes = append(hashes, order.Hash(r.args[place.Index]))
		}
	}
	r.places, r.hashes = places[first:], hashes[firstHash:]
	return places, hashes
}

// keyLister names the keys that an atomic step declares.
type keyLister interface {
	eachKey(visit func(name []byte, hash uint64))
}

func (r *request) eachKey(visit func(name []byte, hash uint64)) {
	for i, place := range r.places {
		visit(r.args[place.Index], r.hashes[i])
	}
}

// lockFor takes the locks for a client's atomic step.
func (c *Call) lockFor(hashes []uint64, turn, writes bool, keys keyLister) error {
	if len(hashes) == 1 && !turn && c.lockQuiet(keyspace.ShardOf(hashes[0])) {
		return nil
	}
	for {
		if err := c.lockPastReaders(hashes, turn, writes, keys); err != nil {
			return err
		}
		interest, bulky := c.surveyShards()
		switch {
		case writes && interest && !c.locks.turn && (c.feedsWideWaiter(keys) || c.meetsFence(keys)):
			// The step may have to serve a blocked command that has further keys, or to wait.
			c.unlock()
			turn = true
		case bulky && c.expireSomeParts(keys):
			c.finish()
			c.engine.gate.Yield()
		default:
			return nil
		}
	}
}

func (c *Call) surveyShards() (interest, bulky bool) {
	for _, i := range c.locks.held() {
		s := &c.engine.shards[i]
		interest, bulky = interest || s.interest > 0, bulky || s.bulky
	}
	return interest, bulky
}

// invoke runs a request's handler under locks that are already held, and reports
// whether it wants to block.
func (c *Call) invoke(r *request) (blocked bool) {
	outer, outerEffects := c.request, c.effects.command
	c.request, c.Args, c.nextKey, c.effects.command = r, r.args, 0, commandEffects{}
	replyStart, handles, started := c.Reply.Len(), c.inUse, c.ticks

	c.depth++
	err := r.cmd.Run(c)
	c.depth--

	for c.inUse > handles {
		c.closeLast()
	}
	if c.hiding {
		c.restoreHidden()
	}
	if err == errNeedTurn { //nolint:errorlint // never wrapped
		c.Reply.Truncate(replyStart)
		c.wantsTurn = true
		return false
	}
	if c.engine.tracking.Active() {
		c.trackReads(r)
	}
	if c.engine.journal.Load() != nil {
		c.journalCommand(r)
	}
	c.ticks = cpu.Ticks()
	stats := c.stats.command(r.cmd)
	stats.ticks += c.ticks - started
	if stats.Calls++; err != nil {
		c.Reply.Truncate(replyStart)
		c.dropLoans(replyStart)
		if blocked = err == errBlocked; blocked { //nolint:errorlint // never wrapped
			stats.Calls--
			c.wait.ticks = c.ticks - started
			stats.ticks -= c.wait.ticks
		} else {
			stats.Failed++
			c.ReplyError(err)
		}
	}
	if ticks := c.ticks - started; ticks >= c.engine.observation.noticeTicks.Load() {
		c.notice(ticks, replyStart, blocked)
	}
	if c.depth > 0 {
		c.request, c.Args, c.effects.command = outer, outer.args, outerEffects
	}
	return blocked
}
