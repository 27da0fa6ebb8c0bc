package engine

import (
	"bytes"
	"container/list"
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sorrel-db/sorrel/internal/keyspace"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/resp"
)

// A command blocks by joining a queue on each of its keys, under the locks that found
// them empty. Whoever then changes one of the keys runs the command again before
// letting go of its own locks, so waiters are served in order, after the writer's whole
// step, and before anyone else can take from the key.
//
// That needs all of the waiter's shards. A waiter with several keys is wide, and is
// served only by the holder of the turn; a writer takes the turn beforehand when it
// sees one.

// Wait says what a command blocks for.
type Wait struct {
	// From and Count give the run of arguments that are the keys to wait for.
	From, Count int
	// Type is what one of the keys must hold for the command to be tried again.
	Type *record.Type
	// OnLoss has it tried again also when a key is deleted or gets another type.
	OnLoss bool
	// TimeoutMs is how long to wait before replying with a null array; 0 is for ever.
	TimeoutMs int64
	// OnTimeout, if not nil, writes another reply than the null array.
	OnTimeout func(w *resp.Writer)

	ticks int64 // that the command has run for, which count once it has ended
	// Until, if not nil, runs on a goroutine of its own, whose context ends with the wait. When
	// it returns, the wait ends with its error or, for nil, as if it had timed out.
	Until func(ctx context.Context) error
	// Watch, if not nil, is the cheaper way for what needs no goroutine: it is given a function that
	// ends the wait as if it had timed out, and returns one that is called when the wait is over.
	Watch func(end func()) (stop func())
	// Brief says that the wait is likely to be over in a moment. The client's earlier replies are
	// then kept for up to briefWait, to leave in one write with this one.
	Brief bool
}

const (
	briefWait     = 5 * time.Millisecond
	withheldBytes = 4 << 10
)

// CanBlock reports whether the command may block, which it may not inside a
// transaction or script. It then replies as if there were nothing to wait for.
func (c *Call) CanBlock() bool { return !c.Nested() }

// Block returns what a handler returns in order to block. Whenever one of the keys
// changes, the handler runs again with the same Args, in which it may have replaced
// some first, until it returns something else.
func (c *Call) Block(w Wait) error {
	c.wait = w
	return errBlocked
}

// Resumed reports whether the command has blocked and is being tried again.
func (c *Call) Resumed() bool { return c.serving != nil }

// BlockedClients returns the number of clients that wait for a key or for a pause to end.
func (e *Engine) BlockedClients() int64 { return e.blockedCount.Load() }

type waiter struct {
	Wait
	request
	session *Session
	db      int
	resp3   bool
	muted   bool // the client wants no reply
	timer   *time.Timer
	release *time.Timer        // has the output that a brief wait keeps sent
	cancel  context.CancelFunc // of Until or Watch
	seats   []seat             // guarded by the waiter's shards; empty once it has left its queues

	// mu makes serving, timing out and disconnecting exclude each other.
	mu      sync.Mutex
	ended   atomic.Bool
	served  bool
	counted bool   // by the command that has ended it unserved
	reply   []byte // which leaves when the step that has served it ends
	written int64  // the journal's position after that step
	err     error  // what to reply if it ended unserved; nil for a timeout
}

type seat struct {
	shard   *shard
	queue   *waitQueue
	element *list.Element
}

type waitQueue struct {
	key     keyName
	waiters list.List
	wide    int // how many of them have several keys
	onLoss  int
	ready   bool // the key is in some call's list of ready keys
}

type readyKey struct {
	keyName
	hash uint64
}

func (w *waiter) isWide() bool { return len(w.hashes) > 1 }

// suspend puts the client's request in the queues of the keys that it waits for.
func (c *Call) suspend(r *request) {
	s := c.session
	w := &waiter{Wait: c.wait, session: s, db: c.db, resp3: s.resp3, muted: s.muted}
	w.cmd, w.args = r.cmd, make([][]byte, len(r.args))
	for i, arg := range r.args {
		w.args[i] = bytes.Clone(arg)
	}
	w.locate(c.engine.keyspace.Order, nil, nil)
	for _, name := range w.args[w.From:][:w.Count] {
		w.join(c.need(keyspace.ShardOf(c.engine.keyspace.Hash(name))), keyName{c.db, string(name)})
	}
	// Whoever sees the client counted as blocked also finds its waiter.
	s.mu.Lock()
	s.waiter = w
	c.engine.blockedCount.Add(1)
	s.mu.Unlock()
	if w.TimeoutMs > 0 {
		timeout := time.Duration(min(w.TimeoutMs, math.MaxInt64/int64(time.Millisecond))) * time.Millisecond
		w.timer = time.AfterFunc(timeout, func() { w.end(nil) })
	}
	if w.Until != nil {
		var ctx context.Context
		ctx, w.cancel = context.WithCancel(context.Background())
		go func() { w.end(w.Until(ctx)) }()
	} else if w.Watch != nil {
		w.cancel = w.Watch(func() { w.end(nil) })
	}
	s.attention.Store(true)
}

// withhold keeps the output of the batch in which a brief wait has begun, until the client's next step.
func (c *Call) withhold() {
	s := c.session
	if w := s.waiter; w.Brief && w.release == nil && c.lent == 0 && c.Reply.Len() <= withheldBytes {
		w.release = time.AfterFunc(briefWait, s.alert)
		s.withheld, c.Reply.Buf = bytes.Clone(c.Reply.Buf), c.Reply.Buf[:0]
	}
}

func (w *waiter) join(s *shard, key keyName) {
	q := s.waiters[key]
	if q == nil {
		if s.waiters == nil {
			s.waiters = map[keyName]*waitQueue{}
		}
		q = &waitQueue{key: key}
		s.waiters[key] = q
		s.interest++
	} else if q.waiters.Back().Value == w {
		return
	}
	q.count(w, 1)
	w.seats = append(w.seats, seat{s, q, q.waiters.PushBack(w)})
}

func (q *waitQueue) count(w *waiter, sign int) {
	if w.isWide() {
		q.wide += sign
	}
	if w.OnLoss {
		q.onLoss += sign
	}
}

func (w *waiter) leaveQueues() {
	for _, seat := range w.seats {
		seat.queue.count(w, -1)
		if seat.queue.waiters.Remove(seat.element); seat.queue.waiters.Len() == 0 {
			delete(seat.shard.waiters, seat.queue.key)
			seat.shard.interest--
		}
	}
	w.seats = nil
}

// end stops the wait, unless it is over already.
func (w *waiter) end(err error) { w.endBy(nil, err) }

// endBy is end with a call, if not nil, that counts the command. It reports whether it has stopped the wait.
func (w *waiter) endBy(c *Call, err error) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.ended.Load() || w.served {
		return false
	}
	if w.err, w.counted = err, c != nil; w.counted {
		c.countUnserved(w)
		c.stats.ran-- // it counts for its own client
	}
	w.markEnded()
	return true
}

func (c *Call) countUnserved(w *waiter) {
	stats := c.stats.command(w.cmd)
	stats.Calls++
	if stats.ticks += w.ticks; w.err != nil {
		stats.Failed++
	}
}

func (w *waiter) markEnded() {
	w.session.engine.blockedCount.Add(-1)
	w.ended.Store(true)
	w.session.alert()
}

// Unblock ends the client's wait with an error or, for nil, as if it had timed out.
// It reports whether the client was waiting. Any goroutine may call it.
func (s *Session) Unblock(err error) bool { return s.unblockBy(nil, err) }

// Unblock is Session.Unblock for a command, after whose reply the statistics show the one that it has ended.
func (c *Call) Unblock(s *Session, err error) bool { return s.unblockBy(c, err) }

func (s *Session) unblockBy(c *Call, err error) bool {
	s.mu.Lock()
	w := s.waiter
	s.mu.Unlock()
	return w != nil && w.endBy(c, err)
}

// resume clears up, on the client's own goroutine, after its wait has ended.
func (c *Call) resume() {
	s := c.session
	w := s.waiter
	if w.timer != nil {
		w.timer.Stop()
	}
	if w.release != nil {
		w.release.Stop()
	}
	if w.cancel != nil {
		w.cancel()
	}
	s.mu.Lock()
	s.waiter = nil
	s.mu.Unlock()
	if w.served {
		c.stats.ran++
		c.written, c.dependsOn = max(c.written, w.written), max(c.dependsOn, w.written)
		return
	}
	c.takeShards(w.hashes...)
	w.leaveQueues()
	c.unlock()
	if w.counted {
		c.stats.ran++
	} else {
		c.countUnserved(w)
	}
	start := c.Reply.Len()
	switch {
	case w.err != nil:
		c.ReplyError(w.err)
	case w.OnTimeout != nil:
		w.OnTimeout(&c.Reply)
	default:
		c.Reply.NullArray()
	}
	if w.muted {
		c.Reply.Truncate(start)
	}
	if w.err == errDemoted { //nolint:errorlint // never wrapped
		s.CloseAfterReply()
	}
}

func (c *Call) feedsWideWaiter(keys keyLister) (found bool) {
	keys.eachKey(func(name []byte, hash uint64) {
		q := c.engine.shards[keyspace.ShardOf(hash)].waiters[keyName{c.db, string(name)}]
		found = found || q != nil && q.wide > 0
	})
	return found
}

// serveBlocked tries the commands that wait for the keys which have changed, and for
// those which they change in turn. It returns the keys that need the turn if the call
// lacks it, which happens only when a key has expired.
func (c *Call) serveBlocked() (later []readyKey) {
	if c.ticks-c.clockAt > c.engine.ticksPerMs {
		// Time stood still for a slow writer; its waiters must not get what has expired since.
		c.readClock()
		c.agreeOnTime()
	}
	for i := 0; i < len(c.effects.ready); i++ {
		key := c.effects.ready[i]
		q := c.need(keyspace.ShardOf(key.hash)).waiters[key.keyName]
		if q == nil {
			continue
		}
		if q.ready = false; q.wide > 0 && !c.locks.turn {
			later = append(later, key)
		} else {
			c.serveQueue(q, key)
		}
	}
	c.effects.ready = c.effects.ready[:0]
	return later
}

func (c *Call) serveQueue(q *waitQueue, key readyKey) {
	name := []byte(key.name)
	for element := q.waiters.Front(); element != nil; {
		w := element.Value.(*waiter)
		element = element.Next()
		k := c.open(key.db, name, key.hash, Quietly)
		exists, fits := k.Exists(), k.Is(w.Type)
		k.Close()
		if !exists && q.onLoss == 0 {
			return
		}
		if fits || w.OnLoss {
			c.serve(w)
		}
	}
}

// serve runs a blocked command again, as its own client would.
func (c *Call) serve(w *waiter) {
	for _, hash := range w.hashes {
		c.need(keyspace.ShardOf(hash))
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.ended.Load() || w.session.Killed() {
		return
	}
	session, db, resp3, start := c.session, c.db, c.Reply.RESP3, c.Reply.Len()
	c.session, c.db, c.Reply.RESP3, c.serving, c.writing = w.session, w.db, w.resp3, w, true
	if c.retry(w) {
		w.leaveQueues()
		if w.served = true; !w.muted {
			w.reply = bytes.Clone(c.Reply.Buf[start:])
		}
		c.effects.outgoing.served = append(c.effects.outgoing.served, w)
		c.Reply.Truncate(start)
	}
	c.session, c.db, c.Reply.RESP3, c.serving = session, db, resp3, nil
}

// retry reports whether the blocked command has ended, by running or by being refused.
func (c *Call) retry(w *waiter) (ended bool) {
	if w.session.restricted() && !c.stillAllowed(&w.request) {
		return true
	}
	if c.engine.Clustered() && !c.plainlyServed(&w.request) {
		// Some of its keys may have left for another node since it blocked.
		if routes, v, slot := c.route(w.request); v == ask || v == tryAgain {
			c.ReplyError(routes.reply(v, slot, w.session))
			return true
		}
	}
	if c.invoke(&w.request) {
		w.ticks += c.wait.ticks
		return false
	}
	c.stats.command(w.cmd).ticks += w.ticks
	c.stats.ran-- // it counts for its own client
	return true
}
