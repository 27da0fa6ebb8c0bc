package tracking

import (
	"slices"

	"github.com/sorrel-db/sorrel/internal/resp"
)

// keptBytes and keptEvents bound what an empty log holds on to.
const (
	keptBytes  = 64 << 10
	keptEvents = 1 << 10
)

// Log is what one atomic step has done that concerns clients' caches, in order. The zero
// value is empty, and one goroutine at a time may use it.
type Log struct {
	events  []event
	keys    []byte
	changes []*event
	notice  notice
}

type event struct {
	what   eventKind
	shard  uint8
	count  int32
	key    []byte
	client *Client // who reads, or who changes if that is a tracking client
}

type eventKind uint8

const (
	read eventKind = iota
	changed
	evicted
	flushed
)

// Empty reports whether there is nothing to apply.
func (l *Log) Empty() bool { return len(l.events) == 0 }

// Read notes that a client may cache a key of a shard.
func (l *Log) Read(shard uint8, key []byte, by *Client) { l.add(read, shard, key, by) }

// Changed notes that a key of a shard has changed. by may be nil.
func (l *Log) Changed(shard uint8, key []byte, by *Client) { l.add(changed, shard, key, by) }

// Evict asks for up to count keys of a shard to be invalidated, to make room.
func (l *Log) Evict(shard uint8, count int32) {
	l.events = append(l.events, event{what: evicted, shard: shard, count: count})
}

// Flushed notes that any key may have changed. The step holds every shard.
func (l *Log) Flushed() {
	if l.Empty() || l.events[len(l.events)-1].what != flushed {
		l.events = append(l.events, event{what: flushed})
	}
}

func (l *Log) add(what eventKind, shard uint8, key []byte, by *Client) {
	// If the buffer moves, the earlier keys stay where they are.
	l.keys = append(l.keys, key...)
	l.events = append(l.events, event{what: what, shard: shard, key: l.keys[len(l.keys)-len(key):], client: by})
}

// Apply brings the table up to date, sends the invalidations and empties the log. The
// caller holds the shards of all that it has logged.
func (l *Log) Apply(t *Table) {
	for i := range l.events {
		switch e := &l.events[i]; e.what {
		case read:
			t.remember(&t.shards[e.shard], e.key, e.client)
		case changed:
			t.invalidate(&t.shards[e.shard], e.key, e.client, &l.notice)
			l.changes = append(l.changes, e)
		case evicted:
			t.evict(&t.shards[e.shard], int(e.count), &l.notice)
		case flushed:
			t.flush(&l.notice)
		}
	}
	if len(l.changes) > 0 && t.audience.prefixCount.Load() > 0 {
		t.audience.broadcast(l)
	}
	l.Reset()
}

// Len returns the number of events that have been logged.
func (l *Log) Len() int { return len(l.events) }

// Truncate drops all but the first n events.
func (l *Log) Truncate(n int) {
	clear(l.events[n:])
	if l.events = l.events[:n]; n == 0 {
		l.Reset()
	}
}

// Reset drops what has been logged.
func (l *Log) Reset() {
	clear(l.events)
	clear(l.changes)
	l.events, l.keys, l.changes = l.events[:0], l.keys[:0], l.changes[:0]
	if max(cap(l.keys), cap(l.notice.push.Buf)) > keptBytes || cap(l.events) > keptEvents {
		*l = Log{}
	}
}

// distinctChanges returns one change for each key, sorted. A key that several have
// changed has no author.
func (l *Log) distinctChanges() []*event {
	slices.SortFunc(l.changes, func(a, b *event) int { return slices.Compare(a.key, b.key) })
	distinct := l.changes[:1]
	for _, e := range l.changes[1:] {
		if last := distinct[len(distinct)-1]; string(last.key) != string(e.key) {
			distinct = append(distinct, e)
		} else if last.client != e.client {
			last.client = nil
		}
	}
	return distinct
}

// notice is an invalidation, as a RESP3 push and as a RESP2 message.
type notice struct{ push, message resp.Writer }

func (n *notice) begin() {
	n.push = resp.Writer{Buf: append(n.push.Buf[:0], ">2\r\n$10\r\ninvalidate\r\n"...), RESP3: true}
	n.message.Buf = append(n.message.Buf[:0], "*3\r\n$7\r\nmessage\r\n$20\r\n__redis__:invalidate\r\n"...)
}

func (n *notice) ofChanges(changes []*event) {
	n.begin()
	start := n.push.Len()
	n.push.Array(len(changes))
	for _, e := range changes {
		n.push.Bulk(e.key)
	}
	n.message.Raw(n.push.Buf[start:])
}

func (n *notice) ofFlush() {
	n.begin()
	n.push.Null()
	n.message.Null()
}

func (n *notice) tell(c *Client) {
	switch r := c.route.Load(); {
	case r == nil:
	case r.Redirect == 0:
		r.own.Offer(n.push.Buf, nil)
	case !r.target.Offer(n.push.Buf, n.message.Buf):
		r.broken.Store(true)
		w := resp.Writer{RESP3: true}
		w.Push(2)
		w.BulkString("tracking-redir-broken")
		w.Int(r.Redirect)
		r.own.Offer(w.Buf, nil)
	}
}
