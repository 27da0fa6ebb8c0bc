package bus

import (
	"cmp"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/sorrel-db/sorrel/internal/cluster/layout"
)

// Stats counts a node's traffic since its start.
type Stats struct {
	// The bytes are those of TCP's payload, with handshakes and encryption.
	BytesSent, BytesReceived uint64
	// The messages are frames, and what streams report through Count.
	MessagesSent, MessagesReceived uint64
	// Dropped is the messages that Send refused or that a broken link took with it.
	Dropped uint64
	// Refused is the incoming connections that did not finish the handshake.
	Refused uint64
}

type counters struct {
	bytesSent, bytesReceived, messagesSent, messagesReceived, dropped, refused atomic.Uint64
}

// Stats returns the counters.
func (b *Bus) Stats() Stats {
	c := &b.counters
	return Stats{c.bytesSent.Load(), c.bytesReceived.Load(), c.messagesSent.Load(), c.messagesReceived.Load(), c.dropped.Load(), c.refused.Load()}
}

// Count adds the messages of a stream that has a framing of its own.
func (b *Bus) Count(sent, received uint64) {
	b.counters.messagesSent.Add(sent)
	b.counters.messagesReceived.Add(received)
}

// Link describes an open connection with a member.
type Link struct {
	Node     layout.NodeID
	Service  string
	Outbound bool
	Created  time.Time
	// QueuedBytes is what Send has accepted for the link and not yet begun to write.
	QueuedBytes int
}

// Links returns the open connections, by node and then by age.
func (b *Bus) Links() (links []Link) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for c := range b.conns {
		link := Link{Node: c.Peer.ID, Service: c.service, Outbound: c.outbound, Created: c.created}
		if q := b.queues[route{link.Node, link.Service}]; q != nil && c.outbound {
			link.QueuedBytes = len(q.frames)
		}
		if !c.stranger {
			links = append(links, link)
		}
	}
	slices.SortFunc(links, func(a, b Link) int { return cmp.Or(cmp.Compare(a.Node, b.Node), a.Created.Compare(b.Created)) })
	return links
}

// metered counts the bytes of a connection.
type metered struct {
	net.Conn
	counters *counters
}

func (m metered) Read(p []byte) (int, error) {
	n, err := m.Conn.Read(p)
	m.counters.bytesReceived.Add(uint64(n))
	return n, err
}

func (m metered) Write(p []byte) (int, error) {
	n, err := m.Conn.Write(p)
	m.counters.bytesSent.Add(uint64(n))
	return n, err
}
