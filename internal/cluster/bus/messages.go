package bus

import (
	"cmp"
	"context"
	"time"

	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/pace"
)

const (
	defaultQueueBytes = 64 << 20
	// A link is given up if it takes no chunk of the queue within stallLimit.
	stallLimit = 10 * time.Second
	chunkBytes = 256 << 10
)

// queue is the messages that wait for one route. It is guarded by the Bus's mutex, and has a
// goroutine for as long as it is listed.
type queue struct {
	frames []byte
	count  uint64
	wake   chan struct{}
}

// HandleMessages registers a service that members reach by Send. The handler gets one sender's
// messages one at a time, in order, and may keep them.
func (b *Bus) HandleMessages(name string, handler func(from Peer, message []byte)) {
	b.HandleStreams(name, func(_ context.Context, c *Conn) {
		for {
			message, err := c.ReadFrame()
			if err != nil {
				return
			}
			handler(c.Peer, message)
		}
	})
}

// SetQueueLimit sets how many bytes may wait for one service of one node; 0 is 64 MB.
func (b *Bus) SetQueueLimit(bytes int64) { b.queueLimit.Store(bytes) }

// Send queues a copy of the parts as one message for a member, and never waits. It reports false
// if the queue is over its limit. A message arrives at most once.
func (b *Bus) Send(to layout.NodeID, service string, parts ...[]byte) bool {
	r := route{to, service}
	b.mu.Lock()
	defer b.mu.Unlock()
	q := b.queues[r]
	if q == nil {
		q = &queue{wake: make(chan struct{}, 1)}
		if !b.spawnLocked(func() { b.deliver(r, q) }) {
			return false
		}
		b.queues[r] = q
	}
	if int64(len(q.frames)) < cmp.Or(b.queueLimit.Load(), defaultQueueBytes) {
		if frames, err := appendFrame(q.frames, parts...); err == nil {
			if q.frames, q.count = frames, q.count+1; q.count == 1 {
				q.wake <- struct{}{}
			}
			return true
		}
	}
	b.counters.dropped.Add(1)
	return false
}

// deliver writes a queue until it has been idle for long.
func (b *Bus) deliver(r route, q *queue) {
	var c *Conn
	defer func() {
		if c != nil {
			_ = c.Close()
		}
	}()
	var spare []byte
	for b.await(r, q) {
		var err error
		if c == nil || c.ctx.Err() != nil {
			if c, err = b.Open(b.ctx, r.node, r.service); err == nil {
				c.frames() // Nothing comes back; this notices when the other side closes.
			}
		}
		b.mu.Lock()
		frames, count := q.frames, q.count
		q.frames, q.count = spare[:0], 0
		b.mu.Unlock()
		if err == nil {
			err = c.writeSteadily(frames)
		}
		if spare = frames; cap(spare) > chunkBytes {
			spare = nil
		}
		if err == nil {
			b.counters.messagesSent.Add(count)
		} else {
			b.counters.dropped.Add(count)
			pace.Pause(b.ctx, retryPause, nil)
		}
	}
}

// await reports whether the queue has messages. If not, it is no longer listed.
func (b *Bus) await(r route, q *queue) bool {
	select {
	case <-q.wake:
		return true
	case <-time.After(idleLimit):
	case <-b.ctx.Done():
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if q.count > 0 && b.ctx.Err() == nil {
		<-q.wake
		return true
	}
	delete(b.queues, r)
	return false
}

func (c *Conn) writeSteadily(data []byte) error {
	for len(data) > 0 {
		_ = c.SetWriteDeadline(time.Now().Add(stallLimit))
		n, err := c.Write(data[:min(len(data), chunkBytes)])
		if err != nil {
			_ = c.Close()
			return err
		}
		data = data[n:]
	}
	return nil
}
