// Package pubsub owns the channels and patterns of one server, and the mailboxes through
// which a client gets what it has not just asked for. The engine and the messaging
// commands call it.
//
// Publishing has two halves. [Batch.Publish] finds the topics, without any lock, and
// counts their subscribers. [Batch.Send] later fills the mailboxes, holding one topic's
// lock at a time, so all subscribers of a topic see one order, and none gets anything
// from a topic that it has left.
//
// The locks, in order: a subscriber's and the hub's, which publishing never takes; a
// topic's; a mailbox's.
package pubsub

import (
	"iter"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
)

// Kind is one of the separate spaces of names to which a client can subscribe.
type Kind uint8

// The kinds of subscription.
const (
	Channel Kind = iota
	Pattern
	ShardChannel
	kinds
)

// Hub holds all subscriptions. Any goroutine may call it.
type Hub struct {
	topics  [kinds]table[topic]
	index   patternIndex
	clients atomic.Int64
	mu      sync.Mutex // held to change anything
}

// topic is a channel or pattern that has subscribers.
type topic struct {
	name string
	kind Kind
	// joins counts the subscriptions ever made, and size the present ones.
	joins atomic.Uint64
	size  atomic.Int64
	filing

	mu      sync.Mutex
	members []member
}

type member struct {
	box    *Mailbox
	serial uint64 // the topic's joins, with this one
	seat   *seat
}

// seat is where a subscriber is among a topic's members. The hub's lock guards it.
type seat struct {
	topic *topic
	index int
}

// NewHub returns a hub with no subscriptions.
func NewHub() *Hub {
	h, seed := new(Hub), rand.Uint64()
	for kind := range h.topics {
		h.topics[kind].seed = seed
	}
	h.index.prefixes.seed, h.index.suffixes.seed, h.index.inner.seed = seed, seed, seed
	return h
}

// Topics returns how many names of a kind have subscribers.
func (h *Hub) Topics(kind Kind) int64 { return h.topics[kind].size.Load() }

// Clients returns how many clients have a subscription.
func (h *Hub) Clients() int64 { return h.clients.Load() }

// Names yields the names of a kind that have subscribers.
func (h *Hub) Names(kind Kind) iter.Seq[string] {
	return func(yield func(string) bool) {
		for e := range h.topics[kind].entries() {
			if !yield(e.name) {
				return
			}
		}
	}
}

// Subscribers returns the number of subscriptions to a name.
func (h *Hub) Subscribers(kind Kind, name []byte) int64 {
	if t := h.topics[kind].get(name); t != nil {
		return t.size.Load()
	}
	return 0
}

func (h *Hub) join(kind Kind, name []byte, box *Mailbox) *seat {
	h.mu.Lock()
	defer h.mu.Unlock()
	t := h.topics[kind].get(name)
	if t == nil {
		t = &topic{name: string(name), kind: kind}
		if h.topics[kind].add(t.name, t); kind == Pattern {
			h.index.add(t)
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	s := &seat{t, len(t.members)}
	t.members = append(t.members, member{box, t.joins.Add(1), s})
	t.size.Add(1)
	return s
}

func (h *Hub) leave(s *seat) {
	h.mu.Lock()
	defer h.mu.Unlock()
	t := s.topic
	t.mu.Lock()
	last := len(t.members) - 1
	t.members[s.index] = t.members[last]
	t.members[s.index].seat.index = s.index
	t.members = slices.Delete(t.members, last, last+1)
	t.size.Add(-1)
	t.mu.Unlock()
	if last == 0 {
		if h.topics[t.kind].remove(t.name); t.kind == Pattern {
			t.unfile()
		}
	}
}

// Subscriber is the subscriptions of one client. One goroutine at a time may use it,
// apart from Any.
type Subscriber struct {
	hub       *Hub
	box       *Mailbox
	seats     [kinds]map[string]*seat
	total     int
	nameBytes int64
	mu        sync.Mutex // held to change seats, and by other goroutines to read them
}

// Subscriber returns a subscriber, so far to nothing, whose messages go to a mailbox.
func (h *Hub) Subscriber(box *Mailbox) *Subscriber { return &Subscriber{hub: h, box: box} }

// Count returns the number of subscriptions of a kind.
func (s *Subscriber) Count(kind Kind) int { return len(s.seats[kind]) }

// Bytes returns about how much memory the subscriptions take.
func (s *Subscriber) Bytes() int64 {
	const subscriptionBytes = 256 // a topic, a seat and their places in tables
	return s.nameBytes + int64(s.total)*subscriptionBytes
}

// Subscribed reports whether there is any subscription.
func (s *Subscriber) Subscribed() bool { return s.total > 0 }

// Names returns the subscriptions of a kind, sorted.
func (s *Subscriber) Names(kind Kind) []string { return slices.Sorted(maps.Keys(s.seats[kind])) }

// Any reports whether some subscription fits. Any goroutine may call it.
func (s *Subscriber) Any(fits func(kind Kind, name string) bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for kind := range kinds {
		for name := range s.seats[kind] {
			if fits(kind, name) {
				return true
			}
		}
	}
	return false
}

// Subscribe adds a subscription, unless it exists.
func (s *Subscriber) Subscribe(kind Kind, name []byte) {
	if s.seats[kind][string(name)] != nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.seats[kind] == nil {
		s.seats[kind] = map[string]*seat{}
	}
	s.nameBytes += int64(len(name))
	if s.total++; s.total == 1 {
		s.hub.clients.Add(1)
		s.box.setSubscribed(true)
	}
	joined := s.hub.join(kind, name, s.box)
	s.seats[kind][joined.topic.name] = joined
}

// Unsubscribe ends a subscription, if it exists. All its messages are then in the mailbox.
func (s *Subscriber) Unsubscribe(kind Kind, name string) {
	joined := s.seats[kind][name]
	if joined == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hub.leave(joined)
	if delete(s.seats[kind], name); len(s.seats[kind]) == 0 {
		s.seats[kind] = nil
	}
	s.nameBytes -= int64(len(name))
	if s.total--; s.total == 0 {
		s.hub.clients.Add(-1)
		s.box.setSubscribed(false)
	}
}

// Clear ends all subscriptions.
func (s *Subscriber) Clear() {
	for kind := range kinds {
		for name := range s.seats[kind] {
			s.Unsubscribe(kind, name)
		}
	}
}
