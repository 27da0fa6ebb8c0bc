package server

import (
	"net"
	"testing"
)

type closeRecorder struct {
	net.Conn
	closed bool
}

func (c *closeRecorder) Close() error {
	c.closed = true
	return nil
}

func TestOldestHandshakeMakesRoom(t *testing.T) {
	var h handshakes
	var finished, oldest, middle, newest closeRecorder
	h.add(&finished, 2)()
	done := h.add(&oldest, 2)
	h.add(&middle, 2)
	h.add(&newest, 2)
	if done(); finished.closed || !oldest.closed || middle.closed || newest.closed || h.conns.Len() != 2 {
		t.Errorf("got %v %v %v %v, with %d left", finished, oldest, middle, newest, h.conns.Len())
	}
}
