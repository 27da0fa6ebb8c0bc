package machine

import (
	"cmp"
	"fmt"

	"github.com/sorrel-db/sorrel/internal/remote"
)

// This file is how the nodes of a world answer.

const syncMs = 300

func (w *world) linked(n *node) bool {
	return n.upstream != nil && !n.dead && !n.upstream.dead && n.side == n.upstream.side
}

func (w *world) replicate(n *node) {
	switch {
	case n.dead:
	case n.upstream == nil:
		n.offset++
	case w.linked(n) && w.now >= n.syncedAt:
		n.offset, n.lostAt = n.upstream.offset, 0
	default:
		n.lostAt = cmp.Or(n.lostAt, w.now)
	}
}

func (w *world) info(n *node) string {
	text := fmt.Sprintf("# Server\r\nrun_id:%s\r\nmaster_repl_offset:%d\r\n", n.runID, n.offset)
	if n.upstream == nil {
		for i, r := range w.servers {
			if r.upstream == n && w.linked(r) {
				text += fmt.Sprintf("slave%d:ip=%s,port=%d,state=online\r\n", i, simHost, r.port)
			}
		}
		return text + "role:master\r\n"
	}
	text += fmt.Sprintf("role:slave\r\nmaster_host:%s\r\nmaster_port:%d\r\nslave_priority:%d\r\nslave_repl_offset:%d\r\n", simHost, n.upstream.port, n.priority, n.offset)
	if n.lostAt != 0 {
		return text + fmt.Sprintf("master_link_status:down\r\nmaster_link_down_since_seconds:%d\r\n", (w.now-n.lostAt)/1000)
	}
	return text + "master_link_status:up\r\n"
}

func (w *world) serve(c *conn, args []string) (reply remote.Reply) {
	switch n := c.to; args[0] {
	case "PING":
		reply.Text = n.pong
	case "INFO":
		reply.Text = w.info(n)
	case "SUBSCRIBE":
		c.subscribing = true
	case "PUBLISH":
		w.publish(n, args[2])
	case "SCRIPT":
		n.pong = "PONG"
	case "SLAVEOF":
		c.queued = args
	case "EXEC":
		w.repoint(c)
	case "SENTINEL":
		w.step(n, func(m *Machine) {
			down, leader, epoch := m.Opinion(Address{Host: args[2], Port: int(integer(args[3]))}, uint64(integer(args[4])), args[5])
			if reply = texts(map[bool]string{true: "1", false: "0"}[down], cmp.Or(leader, "*"), fmt.Sprint(epoch)); leader != "" {
				w.checkVote(n, leader, epoch)
			}
		})
	}
	return reply
}

func (w *world) publish(n *node, hello string) {
	if n.m != nil {
		w.step(n, func(m *Machine) { m.Hello(hello) })
	}
	for _, c := range w.conns {
		if c.to == n && c.subscribing {
			w.answer(c, func(m *Machine) { m.Received(c.id, texts("message", HelloChannel, hello)) })
		}
	}
}

func (w *world) repoint(c *conn) {
	n := c.to
	if n.upstream = nil; c.queued[1] != "NO" {
		n.upstream, n.syncedAt, n.lostAt = w.nodes[integer(c.queued[2])-firstPort], w.now+syncMs, w.now
	}
	for _, other := range w.conns {
		if other.to == n && other != c {
			w.hangUp(other)
		}
	}
}
