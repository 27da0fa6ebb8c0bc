package bus

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"slices"
	"time"
)

const (
	// maxMessageBytes bounds a message, a request and a response.
	maxMessageBytes = 1 << 30
	frameHeadBytes  = 4
	// eagerBytes is how much is allocated on the word of a frame's head alone.
	eagerBytes = 64 << 10
)

// Conn is an authenticated connection for one service. It can be used as a plain stream, or for
// frames. One goroutine may read while another writes.
type Conn struct {
	net.Conn
	Peer Peer

	bus      *Bus
	raw      net.Conn
	in       *bufio.Reader
	ctx      context.Context
	cancel   context.CancelFunc
	service  string
	outbound bool
	stranger bool
	created  time.Time
}

// Read implements io.Reader.
func (c *Conn) Read(p []byte) (int, error) { return c.in.Read(p) }

// Close ends the connection at once. It skips TLS's farewell, which can wait for a dead peer.
func (c *Conn) Close() error {
	c.cancel()
	c.bus.mu.Lock()
	delete(c.bus.conns, c)
	c.bus.mu.Unlock()
	return c.raw.Close()
}

// WriteFrame sends the parts as one frame, in one write.
func (c *Conn) WriteFrame(parts ...[]byte) error {
	frame, err := appendFrame(nil, parts...)
	if err == nil {
		c.bus.counters.messagesSent.Add(1)
		_, err = c.Write(frame)
	}
	return err
}

// ReadFrame returns the next frame, which is the caller's to keep.
func (c *Conn) ReadFrame() ([]byte, error) {
	frame, err := readFrame(c.in, maxMessageBytes)
	if err == nil {
		c.bus.counters.messagesReceived.Add(1)
	}
	return frame, err
}

func appendFrame(out []byte, parts ...[]byte) ([]byte, error) {
	size := 0
	for _, part := range parts {
		size += len(part)
	}
	if size > maxMessageBytes {
		return out, fmt.Errorf("a message of %d bytes is too large for the cluster bus", size)
	}
	out = binary.BigEndian.AppendUint32(slices.Grow(out, frameHeadBytes+size), uint32(size))
	for _, part := range parts {
		out = append(out, part...)
	}
	return out, nil
}

func readFrame(r io.Reader, limit uint32) ([]byte, error) {
	var head [frameHeadBytes]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(head[:])
	if size > limit {
		return nil, fmt.Errorf("a frame of %d bytes is over the limit of %d", size, limit)
	}
	var frame []byte
	for len(frame) < int(size) {
		step := min(int(size)-len(frame), max(eagerBytes, len(frame)))
		frame = slices.Grow(frame, step)[:len(frame)+step]
		if _, err := io.ReadFull(r, frame[len(frame)-step:]); err != nil {
			return nil, err
		}
	}
	return frame, nil
}
