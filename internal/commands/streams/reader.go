package streams

import (
	"math"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/types/stream"
)

// A reader is a consumer for which a command takes entries from one group. What it takes depends
// on the time, so it journals each change as the command that sets the outcome.
type reader struct {
	c         *engine.Call
	key       *engine.Key
	groupName []byte
	group     stream.Group
	stream.Consumer
}

// join looks the consumer up, creating it on its first command.
func (r *reader) join(name []byte) {
	var created bool
	if r.Consumer, created = r.group.EnsureConsumer(name, r.c.Now()); created {
		changedQuietly(r.key, "xgroup-createconsumer")
		r.c.Journal("XGROUP").Word("CREATECONSUMER").Bytes(r.key.Name, r.groupName, name)
	}
	r.Seen = r.c.Now()
}

// take makes an entry pending for the consumer, as delivered at a time and so many times in all.
func (r *reader) take(id stream.ID, at, count int64) {
	r.group.Put(stream.Pending{ID: id, Delivery: stream.Delivery{Owner: r.Owner, Time: at, Count: count}})
	if e := r.c.Journal("XCLAIM"); e != nil {
		journalID(e.Bytes(r.key.Name, r.groupName, r.Name).Int(0), id)
		e.Word("TIME").Int(at).Word("RETRYCOUNT").Int(count).Word("FORCE").Word("JUSTID")
	}
}

// drop takes an entry that is gone from the stream off the pending list.
func (r *reader) drop(id stream.ID) {
	if r.group.Ack(id) {
		r.c.Changed()
		journalID(r.c.Journal("XACK").Bytes(r.key.Name, r.groupName), id)
	}
}

// journalPosition journals how far the group has read.
func (r *reader) journalPosition() {
	if e := r.c.Journal("XGROUP"); e != nil {
		journalID(e.Word("SETID").Bytes(r.key.Name, r.groupName), r.group.Last())
		option, count := "ENTRIESREAD", r.group.EntriesRead()
		if count != stream.Unknown && uint64(count) > r.group.Stream().Marks().Added {
			option = exactCount
		}
		e.Word(option).Int(count)
	}
}

// oneMore counts another delivery. The greatest count marks an entry as beyond hope, and stays.
func oneMore(count int64) int64 { return min(count, math.MaxInt64-1) + 1 }

// isIdle reports whether a pending entry has waited for at least some milliseconds. A released
// one always has.
func isIdle(p stream.Pending, now, ms int64) bool {
	return p.Owner == stream.Nobody || ms <= 0 || now-p.Time >= ms
}
