package pubsub

import (
	"github.com/sorrel-db/sorrel/internal/glob"
	"github.com/sorrel-db/sorrel/internal/resp"
)

const (
	// A message is shared, not copied into each mailbox, if the copies would come to
	// this many bytes.
	sharedFromBytes = 512
	chunkBytes      = 32 << 10
	// framingBytes is more than a message needs beyond its names and payload, with the
	// room that resp.Writer asks for ahead of a string.
	framingBytes = 96
	// keptBytes and keptPosts bound what an empty batch holds on to.
	keptBytes = 256 << 10
	keptPosts = 4 << 10
)

// Batch is the messages of one atomic step, which nobody has seen yet. The zero value is
// empty, and one goroutine at a time may use it.
type Batch struct {
	posts   []post
	text    []byte // channels and payloads
	anchors []*anchor

	// Shared messages are laid end to end, by protocol, so that a run of them takes one
	// place in a mailbox.
	shared [2]span
	copied [2][]byte
}

// post is a message for those who were subscribed to one topic when it was published.
type post struct {
	topic *topic
	joins uint64
	// The channel is text[start:middle], and the payload text[middle:end].
	start, middle, end int
}

// chunk holds encoded messages. Bytes that a mailbox refers to never change.
type chunk struct{ bytes []byte }

type span struct {
	chunk      *chunk
	start, end int
}

// Empty reports whether there is nothing to send.
func (b *Batch) Empty() bool { return len(b.posts) == 0 }

// Publish adds a message for a Channel, and so for the patterns that match it, or for a
// ShardChannel. It returns the number of subscriptions that the message is for.
func (b *Batch) Publish(h *Hub, kind Kind, channel, payload []byte) (receivers int64) {
	start := len(b.text)
	p := post{start: start, middle: start + len(channel), end: start + len(channel) + len(payload)}
	add := func(t *topic) {
		if n := t.size.Load(); n > 0 {
			p.topic, p.joins = t, t.joins.Load()
			b.posts = append(b.posts, p)
			receivers += n
		}
	}
	if t := h.topics[kind].get(channel); t != nil {
		add(t)
	}
	if kind == Channel && h.Topics(Pattern) > 0 {
		b.anchors = h.index.candidates(channel, b.anchors[:0])
		for _, a := range b.anchors {
			for t := a.first.Load(); t != nil; t = t.next.Load() {
				if matches(t.pattern, channel) {
					add(t)
				}
			}
		}
		clear(b.anchors)
	}
	if receivers > 0 {
		b.text = append(append(b.text, channel...), payload...)
	}
	return receivers
}

// matches is glob.Match, except that here, as in Redis, not even "*" matches the empty name.
func matches(pattern, channel []byte) bool {
	return glob.Match(pattern, channel) && (len(channel) > 0 || len(pattern) == 0)
}

// Send puts the messages in their mailboxes, in order, and empties the batch. It never
// waits for a client.
func (b *Batch) Send() {
	for i := range b.posts {
		p := &b.posts[i]
		t := p.topic
		m := message{batch: b, topic: t, channel: b.text[p.start:p.middle], payload: b.text[p.middle:p.end]}
		t.mu.Lock()
		m.shared = len(t.members)*m.sizeBound() >= sharedFromBytes && (len(t.members) > 1 || m.sizeBound() >= chunkBytes)
		for j := range t.members {
			if member := &t.members[j]; member.serial <= p.joins {
				member.box.post(&m)
			}
		}
		t.mu.Unlock()
	}
	b.Reset()
}

// BatchMark is a place between two messages of a batch.
type BatchMark struct{ posts, text int }

// Mark returns the place after the last message.
func (b *Batch) Mark() BatchMark { return BatchMark{len(b.posts), len(b.text)} }

// Rewind drops the messages after a mark.
func (b *Batch) Rewind(m BatchMark) {
	clear(b.posts[m.posts:])
	if b.posts, b.text = b.posts[:m.posts], b.text[:m.text]; b.Empty() {
		b.Reset()
	}
}

// Reset drops the messages.
func (b *Batch) Reset() {
	for i := range b.posts {
		b.posts[i].topic = nil
	}
	if b.posts, b.text = b.posts[:0], b.text[:0]; cap(b.text) > keptBytes || cap(b.posts) > keptPosts {
		*b = Batch{}
	}
}

// message is a post on its way. It is encoded when the first client of a protocol needs it.
type message struct {
	batch            *Batch
	topic            *topic
	channel, payload []byte
	shared           bool
	encoded          [2]bool
}

func (m *message) sizeBound() int {
	return len(m.topic.pattern) + len(m.channel) + len(m.payload) + framingBytes
}

// encode leaves the message in the batch's shared or copied field for a protocol.
func (m *message) encode(protocol int) {
	m.encoded[protocol] = true
	if !m.shared {
		m.batch.copied[protocol] = m.appendTo(m.batch.copied[protocol][:0], protocol)
		return
	}
	s := &m.batch.shared[protocol]
	if need := m.sizeBound(); s.chunk == nil || len(s.chunk.bytes)-s.end < need {
		*s = span{chunk: &chunk{make([]byte, max(need, chunkBytes))}}
	}
	s.start, s.end = s.end, len(m.appendTo(s.chunk.bytes[:s.end], protocol))
}

func (m *message) appendTo(buf []byte, protocol int) []byte {
	w := resp.Writer{Buf: buf, RESP3: protocol == resp3}
	switch m.topic.kind {
	case Pattern:
		w.Push(4)
		w.Raw([]byte("$8\r\npmessage\r\n"))
		w.Bulk(m.topic.pattern)
	case ShardChannel:
		w.Push(3)
		w.Raw([]byte("$8\r\nsmessage\r\n"))
	default:
		w.Push(3)
		w.Raw([]byte("$7\r\nmessage\r\n"))
	}
	w.Bulk(m.channel)
	w.Bulk(m.payload)
	return w.Buf
}
