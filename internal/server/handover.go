package server

import (
	"time"

	"github.com/sorrel-db/sorrel/internal/engine"
)

// handOver lends a replica's connection, whose output has been sent, to the session's heir as one
// that blocks. The session stays listed, and killing it is what ends the heir.
func (c *conn) handOver(heir func(engine.Link)) {
	c.woken.Store(true) // so that no Wake interrupts the heir's reads
	link := engine.Link{Socket: c.nc, Unread: c.in.unread()}
	if c.polled != nil {
		var err error
		if link.Socket, err = c.polled.release(); err != nil {
			c.server.log.Warn("A replica's connection cannot be taken over", "error", err)
			return
		}
		defer link.Socket.Close()
	}
	_ = link.Socket.SetDeadline(time.Time{})
	if link.Conn = link.Socket; c.tunnel != nil {
		c.tunnel.Conn, c.tunnel.client, link.Conn = link.Socket, nil, c.tunnel.secured
	}
	heir(link)
}
