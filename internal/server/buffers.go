package server

import (
	"math/bits"
	"sync"
	"sync/atomic"
)

const (
	// readBytes is the least that a read asks for.
	readBytes = 64 << 10
	// maxPooledShift gives the largest buffer that is reused.
	maxPooledShift = 24
	// An input buffer grows by at most this factor over what has really arrived.
	maxGrowth = 32
)

// buffer is a slice that can go in a sync.Pool without an allocation.
type buffer struct{ b []byte }

// bufferPool reuses buffers whose capacity is a power of two.
type bufferPool [maxPooledShift + 1]sync.Pool

// get returns an empty buffer with room for n bytes.
func (p *bufferPool) get(n int) *buffer {
	shift := bits.Len(uint(n - 1))
	if shift > maxPooledShift {
		return &buffer{make([]byte, 0, n)}
	}
	if buf, ok := p[shift].Get().(*buffer); ok {
		buf.b = buf.b[:0]
		return buf
	}
	return &buffer{make([]byte, 0, 1<<shift)}
}

func (p *bufferPool) put(buf *buffer) {
	if cap(buf.b) <= 1<<maxPooledShift {
		p[bits.Len(uint(cap(buf.b)-1))].Put(buf)
	}
}

// input is what a client has sent and the engine has yet to use. It holds a buffer only
// while there is any.
type input struct {
	pool  *bufferPool
	buf   *buffer
	start int
	held  atomic.Int64 // the buffer's size, for other goroutines
}

func (in *input) unread() []byte {
	if in.buf == nil {
		return nil
	}
	return in.buf.b[in.start:]
}

// space returns room to read into. need is the length that the unread input is declared
// to reach, if known.
func (in *input) space(need int) []byte {
	const spare = readBytes / 4
	unread := len(in.unread())
	size := max(readBytes, min(need+spare, maxGrowth*unread), unread+unread/2+spare)
	// A long request moves to a buffer that holds it while little of it has to be copied.
	if in.buf == nil || cap(in.buf.b)-len(in.buf.b) < spare || need > cap(in.buf.b)-in.start && need <= size {
		in.resize(size)
	}
	room := in.buf.b[len(in.buf.b):cap(in.buf.b)]
	if need > max(readBytes, unread+spare) {
		room = room[:min(len(room), need-unread+spare)] // so that little of the next one comes with it
	}
	return room
}

func (in *input) resize(n int) {
	buf := in.pool.get(n)
	buf.b = append(buf.b, in.unread()...)
	if in.buf != nil {
		in.pool.put(in.buf)
	}
	in.buf, in.start = buf, 0
	in.held.Store(int64(cap(buf.b)))
}

func (in *input) received(n int) { in.buf.b = in.buf.b[:len(in.buf.b)+n] }

// consume drops the first n unread bytes.
func (in *input) consume(n int) {
	if in.start += n; in.buf != nil && in.start == len(in.buf.b) {
		in.pool.put(in.buf)
		in.buf, in.start = nil, 0
		in.held.Store(0)
	}
}

// idle gives up a buffer that is far too large for what it holds, before a wait for more.
func (in *input) idle() {
	if in.consume(0); in.buf != nil && cap(in.buf.b) > 4*maxGrowth*len(in.unread()) {
		in.resize(len(in.unread()))
	}
}
