package stream

import (
	"encoding/binary"
	"iter"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/types/btree"
)

// Owner is the number of a consumer within its group.
type Owner uint64

// Nobody owns the pending entries that have been released.
const Nobody Owner = 0

// Never is the Active time of a consumer that has received nothing.
const Never = -1

// Activity holds a consumer's times, in Unix milliseconds.
type Activity struct {
	// Seen is when it last asked for entries, and Active when it last received one.
	Seen, Active int64
}

// Consumer is a handle on a consumer. It dies when its group gains or loses one. The Activity
// may be written if the group may be changed.
type Consumer struct {
	*Activity
	Name  []byte
	Owner Owner
}

// ConsumerOf returns the consumer that has a number.
func (g Group) ConsumerOf(owner Owner) Consumer {
	var it btree.Iter
	it.Open(g.s.mem, g.state.consumers)
	it.Seek(uint64(owner), nil)
	if g.s.editing {
		it.EditPayload()
	}
	return Consumer{arena.As[Activity](it.Payload()), it.Key(), owner}
}

// Consumer returns the consumer with a name, and whether there is one.
func (g Group) Consumer(name []byte) (Consumer, bool) {
	var it btree.Iter
	if it.Open(g.s.mem, g.state.names); !it.Seek(prefix(name), name) {
		return Consumer{}, false
	}
	return g.ConsumerOf(*arena.As[Owner](it.Payload())), true
}

// ConsumerCount returns the number of consumers.
func (g Group) ConsumerCount() int { return g.state.names.Len() }

// Consumers yields the consumers in the order of their names.
func (g Group) Consumers() iter.Seq[Consumer] {
	return func(yield func(Consumer) bool) {
		var it btree.Iter
		it.Open(g.s.mem, g.state.names)
		for it.SeekRank(0); it.Valid() && yield(g.ConsumerOf(*arena.As[Owner](it.Payload()))); {
			it.Next()
		}
	}
}

// EnsureConsumer returns the consumer with a name, and whether it had to be created.
func (g Group) EnsureConsumer(name []byte, now int64) (Consumer, bool) {
	if c, ok := g.Consumer(name); ok {
		return c, false
	}
	g.state.clock++
	owner := Owner(g.state.clock)
	var payload [16]byte
	*arena.As[Owner](payload[:]) = owner
	g.state.names.Insert(g.s.mem, prefix(name), name, payload[:8])
	*arena.As[Activity](payload[:]) = Activity{Seen: now, Active: Never}
	g.state.consumers.Insert(g.s.mem, uint64(owner), name, payload[:])
	return g.ConsumerOf(owner), true
}

// DeleteConsumer removes a consumer and its pending entries. It returns their number, and
// whether there was such a consumer.
func (g Group) DeleteConsumer(name []byte) (pending int, ok bool) {
	c, ok := g.Consumer(name)
	if !ok {
		return 0, false
	}
	for id, more := g.NextOwned(c.Owner, ID{}); more; id, more = g.NextOwned(c.Owner, id) {
		g.Ack(id)
		pending++
	}
	g.state.names.Delete(g.s.mem, prefix(name), name)
	g.state.consumers.Delete(g.s.mem, uint64(c.Owner), name)
	return pending, true
}

// OwnedCount returns the number of entries that are pending for a consumer.
func (g Group) OwnedCount(owner Owner) int {
	var it btree.Iter
	it.Open(g.s.mem, g.state.owned)
	it.Seek(uint64(owner), nil)
	first := it.Rank()
	it.Seek(uint64(owner)+1, nil)
	return it.Rank() - first
}

// OwnedIDs yields the IDs that are pending for a consumer, from one on. The group must not change meanwhile.
func (g Group) OwnedIDs(owner Owner, from ID) iter.Seq[ID] {
	return func(yield func(ID) bool) {
		var it btree.Iter
		it.Open(g.s.mem, g.state.owned)
		key := from.key()
		for it.Seek(uint64(owner), key[:]); it.Valid() && it.Number() == uint64(owner); it.Next() {
			if id := it.Key(); !yield(ID{binary.BigEndian.Uint64(id), binary.BigEndian.Uint64(id[8:])}) {
				return
			}
		}
	}
}

// NextOwned returns the first of OwnedIDs, and whether there is one.
func (g Group) NextOwned(owner Owner, from ID) (ID, bool) {
	for id := range g.OwnedIDs(owner, from) {
		return id, true
	}
	return ID{}, false
}

// Owned yields a consumer's pending entries from an ID on. The group may change meanwhile.
func (g Group) Owned(owner Owner, from ID) iter.Seq[Pending] {
	return func(yield func(Pending) bool) {
		for id, more := from, true; more; id, more = id.Next() {
			if id, more = g.NextOwned(owner, id); !more {
				return
			}
			if p, _ := g.Find(id); !yield(p) {
				return
			}
		}
	}
}
