package server

import (
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sorrel-db/sorrel/internal/engine"
)

const (
	chunkBytes = 64 << 10
	// chunksPerWrite bounds one write, so that progress is seen.
	chunksPerWrite = 16
	// lingerTimeout is how long a connection that is closing may go without the client reading.
	lingerTimeout = time.Minute
)

// outbox is the output that the socket has not taken at once. A second goroutine, which
// exists only while there is any, waits to write it, so the first can go on reading.
type outbox struct {
	conn       *conn
	unsent     atomic.Int64
	progressed atomic.Bool // something has been written since this was cleared
	caughtUp   atomic.Bool // unsent has reached zero since this was cleared

	mu        sync.Mutex // guards the rest
	chunks    []chunk
	done      chan struct{} // closed when the writer stops; nil if there is none
	lingering bool
	failed    bool
}

// chunk is up to chunkBytes of output: a copy in a buffer, or a part of a stored value.
type chunk struct {
	copied *buffer
	lent   []byte
	ends   *engine.Loan // of which this is the last part
}

func (c chunk) bytes() []byte {
	if c.copied != nil {
		return c.copied.b
	}
	return c.lent
}

func (c chunk) full() bool { return c.copied == nil || len(c.copied.b) == cap(c.copied.b) }

func (o *outbox) release(chunks []chunk) {
	for _, c := range chunks {
		if c.copied != nil {
			o.conn.server.buffers.put(c.copied)
		} else if c.ends != nil {
			c.ends.Return()
		}
	}
}

// send writes b after all earlier output, and does not wait. Only the connection's owner calls it.
func (o *outbox) send(b []byte) {
	if len(b) > 0 && o.unsent.Load() == 0 {
		b = b[o.conn.tryWrite(b):]
	}
	if len(b) > 0 {
		o.queue(b)
	}
}

func (o *outbox) queue(b []byte) {
	o.add(len(b), func() {
		for len(b) > 0 {
			if n := len(o.chunks); n == 0 || o.chunks[n-1].full() {
				o.chunks = append(o.chunks, chunk{copied: o.conn.server.buffers.get(min(max(len(b), 1<<10), chunkBytes))})
			}
			last := o.chunks[len(o.chunks)-1].copied
			n := min(len(b), cap(last.b)-len(last.b))
			last.b, b = append(last.b, b[:n]...), b[n:]
		}
	})
}

// queueLoan is queue for a stored value, from an offset within it.
func (o *outbox) queueLoan(loan engine.Loan, from int) {
	o.add(len(loan.Bytes)-from, func() {
		for part := range slices.Chunk(loan.Bytes[from:], chunkBytes) {
			o.chunks = append(o.chunks, chunk{lent: part})
		}
		loan.Renew()
		o.chunks[len(o.chunks)-1].ends = &loan
	})
}

// add has some bytes appended to the chunks, unless the output is being dropped.
func (o *outbox) add(bytes int, appendChunks func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.failed {
		return
	}
	o.unsent.Add(int64(bytes))
	if appendChunks(); o.done == nil {
		o.done = make(chan struct{})
		go o.write()
	}
}

func (o *outbox) write() {
	for chunks := o.take(); chunks != nil; chunks = o.take() {
		vector := make(net.Buffers, len(chunks))
		for i, c := range chunks {
			vector[i] = c.bytes()
		}
		n, err := vector.WriteTo(o.conn.nc)
		if o.release(chunks); err != nil {
			o.conn.abort()
			continue
		}
		o.progressed.Store(true)
		if left := o.unsent.Add(-n); left == 0 {
			o.caughtUp.Store(true)
		} else if left < pauseBytes && left+n >= pauseBytes {
			o.conn.Wake()
		}
		o.conn.session.Account()
	}
}

// take returns the next chunks to write. If there are none, the writer has to stop.
func (o *outbox) take() []chunk {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.chunks) == 0 || o.failed {
		o.release(o.chunks)
		close(o.done)
		o.chunks, o.done = nil, nil
		return nil
	}
	if o.lingering {
		_ = o.conn.nc.SetWriteDeadline(time.Now().Add(lingerTimeout))
	}
	n := min(len(o.chunks), chunksPerWrite)
	chunks := slices.Clone(o.chunks[:n])
	clear(o.chunks[:n])
	o.chunks = o.chunks[n:]
	return chunks
}

// drain waits until all is written or the client has stopped reading, and reports which.
func (o *outbox) drain() (written bool) {
	o.mu.Lock()
	done := o.done
	if o.lingering = true; done != nil && !o.failed {
		_ = o.conn.nc.SetWriteDeadline(time.Now().Add(lingerTimeout))
	}
	o.mu.Unlock()
	if done != nil {
		<-done
	}
	return o.unsent.Load() == 0
}

// abort drops the output, now and from now on.
func (o *outbox) abort() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.failed = true
	_ = o.conn.nc.SetWriteDeadline(time.Unix(1, 0))
}
