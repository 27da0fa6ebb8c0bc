package engine

import (
	"slices"
	"strings"
	"sync/atomic"

	"github.com/sorrel-db/sorrel/internal/keyspace"
	"github.com/sorrel-db/sorrel/internal/resp"
)

const (
	errNestedMulti = resp.Error("ERR MULTI calls can not be nested")
	errExecAlone   = resp.Error("ERR EXEC without MULTI")
	errWatchInTx   = resp.Error("ERR WATCH inside MULTI is not allowed")
	errNotInMulti  = resp.Error("ERR Command not allowed inside a transaction")
	errExecAborted = resp.Error("EXECABORT Transaction discarded because of previous errors.")
)

// transaction is the commands queued since MULTI. Their parts are cut from a few
// shared slices, which the next transaction reuses.
type transaction struct {
	requests []request
	bytes    []byte
	args     [][]byte
	places   []KeyPlace
	hashes   []uint64
	size     int64
	turn     bool
	writes   bool
	failed   bool
}

// queuedArgBytes is what an argument costs in a queue beyond its own bytes.
const queuedArgBytes = 48

// A watch lasts from a client's first WATCH until its watches end.
type watch struct{ broken atomic.Bool }

func (w *watch) isBroken() bool { return w != nil && w.broken.Load() }

type watchedKey struct {
	keyName
	hash uint64
}

// InMulti reports whether the client is queueing a transaction.
func (s *Session) InMulti() bool { return s.tx != nil }

// Multi starts queueing the client's commands.
func (c *Call) Multi() error {
	if c.session.tx != nil {
		return errNestedMulti
	}
	if c.session.tx, c.spareTx = c.spareTx, nil; c.session.tx == nil {
		c.session.tx = new(transaction)
	}
	return nil
}

func (c *Call) enqueue(r *request) {
	if tx := c.session.tx; !tx.failed {
		tx.add(r)
		if tx.size > c.Config().ClientQueryBufferLimit && !c.replaying() {
			c.engine.opts.Log.Warn("Closing a client whose transaction exceeds client-query-buffer-limit", "client", c.session.conn.RemoteAddr())
			c.stats.QueryLimitKills++
			c.session.Kill()
		}
	}
	c.Reply.Raw([]byte("+QUEUED\r\n"))
}

func (tx *transaction) add(r *request) {
	firstArg, firstKey := len(tx.args), len(tx.places)
	for _, arg := range r.args {
		if len(arg) > cap(tx.bytes)-len(tx.bytes) {
			// Earlier arguments stay where they are.
			tx.bytes = make([]byte, 0, max(len(arg), min(2*cap(tx.bytes), 1<<20), 256))
		}
		tx.bytes = append(tx.bytes, arg...)
		tx.args = append(tx.args, slices.Clip(tx.bytes[len(tx.bytes)-len(arg):]))
		tx.size += int64(len(arg)) + queuedArgBytes
	}
	tx.places, tx.hashes = append(tx.places, r.places...), append(tx.hashes, r.hashes...)
	tx.requests = append(tx.requests, request{r.cmd, slices.Clip(tx.args[firstArg:]), tx.places[firstKey:], tx.hashes[firstKey:]})
	// After a SELECT the keys are in another database than feedsWideWaiter looks at.
	tx.turn = tx.turn || r.needsTurn() || r.cmd.Flags&MayTurn != 0 || r.cmd.Name == "select"
	tx.writes = tx.writes || r.cmd.Flags&Write != 0
}

func (tx *transaction) eachKey(visit func(name []byte, hash uint64)) {
	for i := range tx.requests {
		tx.requests[i].eachKey(visit)
	}
}

// failTransaction dooms the transaction for a refused command, and returns the error
// to send for it.
func (c *Call) failTransaction(cmd *Command, err error) error {
	if cmd == nil || cmd.Name != "exec" {
		c.session.tx.failed = true
		return err
	}
	c.Discard()
	reason, _ := strings.CutPrefix(replyText(err), "ERR ")
	return resp.Error("EXECABORT Transaction discarded because of: " + reason)
}

// Exec runs the queued commands as one atomic step. The call holds no locks yet.
func (c *Call) Exec() error {
	s := c.session
	tx := s.tx
	if tx == nil {
		return errExecAlone
	}
	if tx.failed {
		c.Discard()
		return errExecAborted
	}
	for _, w := range s.watched {
		tx.hashes = append(tx.hashes, w.hash)
	}
	if err := c.lockFor(tx.hashes, tx.turn, tx.writes, tx); err != nil {
		return c.failTransaction(c.request.cmd, err)
	}
	if c.engine.Paused() != NoPause && c.postpone(slices.ContainsFunc(tx.requests, func(r request) bool { return r.mayWrite() })) {
		tx.hashes = tx.hashes[:len(tx.hashes)-len(s.watched)]
		return errBlocked
	}
	if c.engine.Clustered() {
		if err := c.routeTransaction(tx); err != nil {
			return err
		}
	}
	if f := c.engine.refusal.Load(); f != nil && tx.writes && c.engine.IsReplica() {
		if err := f.check(c, c.request); err != nil {
			return c.failTransaction(c.request.cmd, err)
		}
	}
	for _, w := range s.watched {
		c.open(w.db, []byte(w.name), w.hash, Quietly).Close() // a key that has expired has changed
	}
	broken := s.watch.Load().isBroken()
	c.Unwatch()
	if s.tx = nil; broken {
		c.Reply.NullArray()
	} else {
		c.Reply.Array(len(tx.requests))
		for i := range tx.requests {
			if r := &tx.requests[i]; !s.restricted() || c.stillAllowed(r) {
				c.invoke(r)
			}
		}
	}
	c.recycle(tx)
	return nil
}

// Discard drops the transaction, if there is one, and the watches.
func (c *Call) Discard() {
	if s := c.session; s.tx != nil {
		c.recycle(s.tx)
		s.tx = nil
	}
	c.Unwatch()
}

func (c *Call) recycle(tx *transaction) {
	if tx.size <= flushBytes {
		*tx = transaction{requests: tx.requests[:0], bytes: tx.bytes[:0], args: tx.args[:0], places: tx.places[:0], hashes: tx.hashes[:0]}
		c.spareTx = tx
	}
}

// Watch makes the client's next transaction fail if the key at an index changes first.
func (c *Call) Watch(index int) error {
	s := c.session
	if s.tx != nil {
		return errWatchInTx
	}
	k := c.Open(index, Quietly)
	defer k.Close()
	name, sh := keyName{k.db, string(k.Name)}, k.shard
	if s.watched == nil {
		s.watch.Store(new(watch))
	}
	watchers, own := sh.watchers[name], s.watch.Load()
	if slices.Contains(watchers, own) {
		return nil
	}
	if sh.watchers == nil {
		sh.watchers = map[keyName][]*watch{}
	}
	sh.watchers[name] = append(watchers, own)
	sh.interest++
	s.watched = append(s.watched, watchedKey{name, k.Hash()})
	s.watchedBytes += int64(len(k.Name)) + heldNameBytes
	return nil
}

// Unwatch ends the client's watches. The call holds the shards of all of them, or no
// locks at all.
func (c *Call) Unwatch() {
	s, e := c.session, c.engine
	if s.watched == nil {
		return
	}
	keys, own := s.watched, s.watch.Swap(nil)
	s.watched, s.watchedBytes = nil, 0
	keys = slices.DeleteFunc(keys, func(key watchedKey) bool {
		i := keyspace.ShardOf(key.hash)
		if c.locks.has[i] {
			e.shards[i].dropWatch(key.keyName, own)
		}
		return c.locks.has[i]
	})
	if left := e.dropWatches(keys, own, *e.runner.alarm.Load()); len(left) > 0 {
		// A busy script has the shard, and this may be the client that is to kill it.
		go e.dropWatches(left, own, nil)
	}
}

// dropWatches takes a watch off its keys until an alarm, which may be nil, and returns those that are left.
func (e *Engine) dropWatches(keys []watchedKey, w *watch, alarm <-chan struct{}) (left []watchedKey) {
	for i, key := range keys {
		sh := &e.shards[keyspace.ShardOf(key.hash)]
		if !sh.LockUnless(nil, alarm) {
			return keys[i:]
		}
		sh.dropWatch(key.keyName, w)
		sh.Unlock()
	}
	return nil
}

func (sh *shard) dropWatch(key keyName, w *watch) {
	if rest := slices.DeleteFunc(sh.watchers[key], func(other *watch) bool { return other == w }); len(rest) > 0 {
		sh.watchers[key] = rest
	} else {
		delete(sh.watchers, key)
	}
	sh.interest--
}

// runBy returns the transaction that a request is about to run, or nil. The request is judged by what that holds.
func (c *Call) runBy(r *request) *transaction {
	if tx := c.session.tx; tx != nil && r.cmd.Name == "exec" {
		return tx
	}
	return nil
}
