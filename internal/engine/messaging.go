package engine

import (
	"slices"
	"strings"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/keyspace"
	"github.com/sorrel-db/sorrel/internal/pubsub"
	"github.com/sorrel-db/sorrel/internal/pubsub/tracking"
	"github.com/sorrel-db/sorrel/internal/resp"
)

// evictionsPerStep bounds the tracked keys that are evicted under one hold of a shard.
const evictionsPerStep = 64

// outgoing is what an atomic step has to tell other clients. None of it is seen, and the
// tracking table is unchanged, until deliver; a rollback rewinds both parts.
type outgoing struct {
	caches    tracking.Log
	messages  pubsub.Batch
	served    []*waiter
	forwarded []byte // messages for other nodes; see forward.go
}

func (o *outgoing) empty() bool {
	return o.caches.Empty() && o.messages.Empty() && len(o.served)+len(o.forwarded) == 0
}

// deliver is the one point at which messages, notifications, invalidations and the replies
// of woken clients leave. The step is in the journal and its shards are still held, so they leave in the order of the
// changes. A client collects its mail between replies, so none overtakes a reply.
func (c *Call) deliver() {
	o, horizon := &c.effects.outgoing, &c.engine.mailDependsOn
	for old := horizon.Load(); old < c.dependsOn && !horizon.CompareAndSwap(old, c.dependsOn); {
		old = horizon.Load()
	}
	for _, w := range o.served {
		w.written = c.dependsOn
		w.session.Deliver(w.reply)
		w.markEnded()
	}
	o.served = slices.Delete(o.served, 0, len(o.served))
	// A client that hears of a change by a message has then dropped what it had cached.
	if !o.caches.Empty() {
		o.caches.Apply(&c.engine.tracking)
	}
	if o.messages.Send(); len(o.forwarded) > 0 {
		c.sendForwarded()
	}
}

// collectMail appends the client's mail, which is to leave only when the steps that sent
// it are safe.
func (c *Call) collectMail(dst []byte) []byte {
	dst = c.session.mailbox.Collect(dst)
	c.dependsOn = max(c.dependsOn, c.engine.mailDependsOn.Load())
	return dst
}

// Hub returns the subscriptions of all clients.
func (e *Engine) Hub() *pubsub.Hub { return e.hub }

// TrackingStats returns the totals of client-side caching.
func (e *Engine) TrackingStats() tracking.Stats { return e.tracking.Stats() }

// Post publishes a message when the atomic step ends, and returns for how many
// subscriptions it is.
func (c *Call) Post(kind pubsub.Kind, channel, payload []byte) int64 {
	return c.effects.outgoing.messages.Publish(c.engine.hub, kind, channel, payload)
}

// listening is the part of a session that only a client which has subscribed or tracked has.
type listening struct {
	subscriber *pubsub.Subscriber
	tracker    *tracking.Client // nil while tracking is off
	holdsMail  bool             // see HoldMail
	routes     *Routes          // by which its shard channels were last checked
	markSpent  bool             // a command has run since CLIENT CACHING
}

func (s *Session) listen() *listening {
	if s.listening == nil {
		s.mu.Lock()
		s.listening = &listening{subscriber: s.engine.hub.Subscriber(&s.mailbox)}
		s.mu.Unlock()
	}
	return s.listening
}

// listener returns the session's listening, or nil, to any goroutine.
func (s *Session) listener() *listening {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.listening
}

func (l *listening) describe(status *Status) {
	s := l.subscriber
	status.Channels, status.Patterns, status.ShardChannels = s.Count(pubsub.Channel), s.Count(pubsub.Pattern), s.Count(pubsub.ShardChannel)
	status.Tracking = l.tracker.State()
	status.NameBytes += s.Bytes() + l.tracker.Bytes()
}

// admitListener completes admit, whose result it is given, for a client that is listening.
func (c *Call) admitListener(r *request, refusal error) error {
	s := c.session
	l := s.listening
	l.holdsMail = false
	if l.tracker != nil {
		// A mark lasts through other CLIENT commands, and then for one command or transaction.
		if l.markSpent && s.tx == nil {
			l.tracker.Marked = false
		}
		l.markSpent = r.cmd == nil || !strings.HasPrefix(r.cmd.fullName, "client|")
	}
	if refusal == nil && !s.resp3 && r.cmd.Flags&WhileSubscribed == 0 && s.Subscribed() {
		return resp.Errorf("Can't execute '%s': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this context", r.cmd.fullName)
	}
	return refusal
}

// Subscriber returns the client's subscriptions.
func (c *Call) Subscriber() *pubsub.Subscriber { return c.session.listen().subscriber }

// Subscribed reports whether the client has any subscription.
func (s *Session) Subscribed() bool { return s.listening != nil && s.listening.subscriber.Subscribed() }

// MailFirst puts the mail that has arrived so far ahead of the reply to the client's
// request. A handler that has ended a subscription or changed the protocol calls it, once
// it cannot fail.
func (c *Call) MailFirst() {
	if s := c.session; s.listening == nil || !s.listening.holdsMail {
		mail := c.collectMail(nil)
		c.Reply.Buf = slices.Insert(c.Reply.Buf, c.replyStart, mail...)
		c.replyStart += len(mail)
	}
}

// HoldMail keeps mail behind the reply for the rest of the client's request, which is
// about to subscribe.
func (c *Call) HoldMail() {
	if c.Nested() {
		c.MailFirst()
	}
	c.session.listen().holdsMail = true
}

// Tracker returns the client's tracking, or nil if it is off.
func (s *Session) Tracker() *tracking.Client {
	if s == nil || s.listening == nil {
		return nil
	}
	return s.listening.tracker
}

// Track turns on the client's tracking, or changes its options. target gets the invalidations.
func (c *Call) Track(opts tracking.Options, target *Session) *tracking.Client {
	l := c.session.listen()
	if l.tracker == nil {
		l.tracker, l.markSpent = c.engine.tracking.Join(), c.Nested()
	}
	l.tracker.Configure(opts, &c.session.mailbox, &target.mailbox)
	return l.tracker
}

// StopTracking turns off the client's tracking, if it is on.
func (c *Call) StopTracking() {
	if tracker := c.session.Tracker(); tracker != nil {
		tracker.Leave()
		c.session.listening.tracker = nil
	}
}

func (c *Call) stopListening() {
	if s := c.session; s.listening != nil {
		c.StopTracking()
		s.listening.subscriber.Clear()
		s.listening.holdsMail = false
	}
}

// trackReads notes the keys of a request that has run, if its client may cache them. A
// script's keys count only as its own commands read them.
func (c *Call) trackReads(r *request) {
	tracker := c.session.Tracker()
	if tracker != nil && r.cmd.Flags&ReadOnly != 0 && r.cmd.ACL&CatScripting == 0 && tracker.Remembers() {
		r.eachKey(func(name []byte, hash uint64) {
			c.effects.outgoing.caches.Read(keyspace.ShardOf(hash), name, tracker)
		})
	}
}

func (k *Key) trackChange(class config.EventClass) {
	c := k.call
	author := c.session.Tracker()
	if c.effects.command.unasked || class&(config.EventExpired|config.EventEvicted) != 0 {
		author = nil
	}
	c.effects.outgoing.caches.Changed(keyspace.ShardOf(k.Hash()), k.Name, author)
}

// trimTracking evicts tracked keys, from each shard at most once, while there are more
// than tracking-table-max-keys. The call holds no locks, and passes over busy shards.
func (c *Call) trimTracking() {
	table, limit := &c.engine.tracking, c.Config().TrackingTableMaxKeys
	if table.Excess(limit) == 0 {
		return
	}
	first := c.rng.IntN(keyspace.Shards)
	for i := range keyspace.Shards {
		shard, excess := uint8(first+i), table.Excess(limit)
		if excess == 0 {
			return
		}
		if table.HasKeys(shard) && c.engine.shards[shard].TryLock() {
			c.took(shard)
			c.effects.outgoing.caches.Evict(shard, int32(min(excess, evictionsPerStep)))
			c.deliver()
			c.unlock()
		}
	}
}

// mailOwner is a session as its mailbox sees it.
type mailOwner Session

func (o *mailOwner) Mail() { (*Session)(o).alert() }

// Backlog enforces the hard limit on output for a client whose goroutine is too busy to.
func (o *mailOwner) Backlog(bytes int) {
	s := (*Session)(o)
	e, class := s.engine, config.ClassNormal
	if s.mailbox.Subscribed() {
		class = config.ClassPubSub
	}
	if hard := e.opts.Config.Current().OutputLimits[class].Hard; hard > 0 && int64(bytes)+s.conn.Unsent() >= hard {
		s.KillOverLimit("client-output-buffer-limit", Counters{OutputLimitKills: 1})
	}
}
