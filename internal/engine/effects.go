package engine

import (
	"github.com/sorrel-db/sorrel/internal/config"
)

// effects collects what happens between taking the locks and letting go of them.
type effects struct {
	command commandEffects
	journalBuffer
	outgoing outgoing
	ready    []readyKey // keys on which blocked commands may now succeed
	garbage  []garbage  // too large to free under the locks
	subkeys  []string   // for the next change's event
}

// commandEffects is what the innermost running command has done.
type commandEffects struct {
	counted   int
	changed   bool
	journaled bool // the handler has written its own journal entries
	unasked   bool // this is the expiry of parts of a value, and no client's doing
}

// Changed says that the handler has changed the key, once for each event that Redis
// would notify. Everything that follows from a change starts here: the journal, WATCH,
// blocked clients and notifications.
func (k *Key) Changed(class config.EventClass, event string) {
	k.call.Changed()
	k.countAs(k.SizeClass())
	k.touchChanged()
	if k.call.strays() {
		k.noteOwnDeadline()
	}
	k.announce(class, event)
	if e := &k.call.effects; len(e.subkeys) > 0 {
		e.dropSubkeys()
	}
}

// Shrank is Changed for a collection that has lost elements. If it has none left, the
// key is deleted.
func (k *Key) Shrank(class config.EventClass, event string) {
	if k.Type().Len(&k.Record) == 0 {
		k.Emptied(class, event)
	} else {
		k.Changed(class, event)
	}
}

// Emptied is Shrank for a collection that is to lose all its elements. The handler need
// not remove them, so a large one is freed outside the locks.
func (k *Key) Emptied(class config.EventClass, event string) {
	k.Changed(class, event)
	k.Delete()
	k.Notify(config.EventGeneric, "del")
}

// Changed says that the handler has changed something that must be journaled, but of
// which no watcher of a key needs to hear.
func (c *Call) Changed() {
	c.effects.command.changed = true
	c.effects.command.counted++
	c.stats.Changes++
	if c.strays() {
		c.engine.role.strayed.Store(true)
	}
}

// CountAs makes all that the command has changed so far count as n changes toward the save
// rules, for which Redis counts elements. Otherwise each call of Changed counts as one.
func (c *Call) CountAs(n int) {
	c.stats.Changes += int64(n - c.effects.command.counted)
	c.effects.command.counted = n
}

func (k *Key) announce(class config.EventClass, event string) {
	if k.shard.interest > 0 {
		k.call.alert(k.shard, keyName{k.db, string(k.Name)})
	}
	if k.call.engine.tracking.Active() {
		k.trackChange(class)
	}
	k.Notify(class, event)
}

// alert tells those who watch or wait for a key that it has changed.
func (c *Call) alert(s *shard, key keyName) {
	if c.undo != nil {
		c.undo.deferAlert(key)
		return
	}
	for _, watcher := range s.watchers[key] {
		watcher.broken.Store(true)
	}
	c.endLease(s, key)
	c.wake(s, key)
}

// Wake has the commands that wait for the key tried again, after a change of which no one
// else needs to hear.
func (k *Key) Wake() {
	if k.shard.interest > 0 {
		k.call.wake(k.shard, keyName{k.db, string(k.Name)})
	}
}

func (c *Call) wake(s *shard, key keyName) {
	if q := s.waiters[key]; q != nil && !q.ready && !c.engine.Loading() {
		q.ready = true
		c.effects.ready = append(c.effects.ready, readyKey{q.key, c.engine.keyspace.Hash([]byte(q.key.name))})
	}
}

// An EventListener hears of the key events that notify-keyspace-events selects. It is
// called with the key's shard held.
type EventListener func(k *Key, class config.EventClass, event string)

// Listen sets the listener for key events. It is called before Start.
func (e *Engine) Listen(listener EventListener) { e.listener = listener }

// Notify raises an event that is no change in itself.
func (k *Key) Notify(class config.EventClass, event string) {
	if e := k.call.engine; e.listener != nil && k.call.Config().NotifyKeyspaceEvents&class != 0 {
		e.listener(k, class, event)
	}
}

// DB returns the number of the key's database.
func (k *Key) DB() int { return k.db }

// finish ends the atomic step that lock began.
func (c *Call) finish() {
	var later []readyKey
	if len(c.effects.ready) > 0 {
		later = c.serveBlocked()
	}
	promised := c.promiseGarbage()
	if j := c.engine.journal.Load(); j != nil {
		c.commit(*j)
	}
	if len(c.changes.keys) > 0 {
		c.showLastChanges()
	}
	told := !c.effects.outgoing.empty()
	if told {
		c.deliver()
	}
	c.writing = false
	c.unlock()
	if told && c.engine.tracking.Active() {
		c.trimTracking()
	}
	if c.saving != nil {
		c.leaveSnapshot()
	}
	if len(c.effects.garbage) > 0 {
		c.handOverGarbage(promised)
	}
	if len(later) > 0 {
		c.takeTurn()
		c.effects.ready = append(c.effects.ready, later...)
		c.finish()
	}
}

// HasChanged reports whether the running command has said that it has changed anything.
func (c *Call) HasChanged() bool { return c.effects.command.changed }

const (
	subkeyClasses = config.EventSubkeyspace | config.EventSubkeyevent | config.EventSubkeyspaceItem | config.EventSubkeyspaceEvent
	// keptSubkeys bounds the list that a call holds on to between events.
	keptSubkeys = 64
)

// Subkey names a part of the value, such as a field of a hash, that the key's next
// Changed concerns. It copies the name if anyone may want it, and else does nothing.
func (k *Key) Subkey(name []byte) {
	if c := k.call; c.engine.listener != nil && c.Config().NotifyKeyspaceEvents&subkeyClasses != 0 {
		c.effects.subkeys = append(c.effects.subkeys, string(name))
	}
}

// Subkeys gives an EventListener the parts that its event concerns. The slice is good
// until the listener returns.
func (k *Key) Subkeys() []string { return k.call.effects.subkeys }

func (e *effects) dropSubkeys() {
	clear(e.subkeys)
	if e.subkeys = e.subkeys[:0]; cap(e.subkeys) > keptSubkeys {
		e.subkeys = nil
	}
}
