package sentinel

import (
	"context"
	"errors"
	"io"
	"net"
	"time"

	"github.com/sorrel-db/sorrel/internal/remote"
	"github.com/sorrel-db/sorrel/internal/sentinel/machine"
)

const (
	dialTimeout = 3 * time.Second
	// maxReplyBytes is far above any INFO.
	maxReplyBytes = 4 << 20
	// maxQueued is above what the machine leaves unanswered on a link.
	maxQueued = 64
)

// link is one connection, with a goroutine for each direction.
type link struct {
	commands chan []string
	close    context.CancelFunc
}

// transmit does not wait. The caller holds mu.
func (s *Sentinel) transmit(out *machine.Output) {
	for _, dial := range out.Dials {
		ctx, cancel := context.WithCancel(s.ctx)
		l := &link{make(chan []string, maxQueued), cancel}
		s.links[dial.Link] = l
		s.goroutines.Go(func() {
			err := s.converse(ctx, dial, l)
			s.step(func(m *machine.Machine) { m.Disconnected(dial.Link, trouble(err)) })
		})
	}
	for _, send := range out.Sends {
		select {
		case s.links[send.Link].commands <- send.Args:
		default:
			s.links[send.Link].close()
		}
	}
	for _, id := range out.Closes {
		s.links[id].close()
		delete(s.links, id)
	}
}

func (s *Sentinel) converse(ctx context.Context, dial machine.Dial, l *link) error {
	conn, err := remote.Dial(ctx, dial.Address.String(), remote.Options{
		TLS: s.tls, Timeout: dialTimeout, Limits: remote.Limits{Bytes: maxReplyBytes, Elements: 64},
	})
	if err != nil {
		return err
	}
	conn.SetTimeout(0) // the machine decides when a link has been silent for too long
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	s.goroutines.Go(func() { l.write(ctx, conn) })
	localIP, _, _ := net.SplitHostPort(conn.NetConn().LocalAddr().String())
	s.step(func(m *machine.Machine) { m.Connected(dial.Link, localIP) })
	for {
		reply, err := conn.Receive()
		if err != nil {
			return err
		}
		s.step(func(m *machine.Machine) { m.Received(dial.Link, reply) })
	}
}

func (l *link) write(ctx context.Context, conn *remote.Conn) {
	for {
		select {
		case <-ctx.Done():
			return
		case args := <-l.commands:
			if conn.Send(args...); len(l.commands) == 0 && conn.Flush() != nil {
				l.close()
			}
		}
	}
}

// trouble returns an error's text, unless it only says that the other side is away.
func trouble(err error) string {
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op != "remote error" || // which is a TLS alert
		errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, context.Canceled) {
		return ""
	}
	return err.Error()
}
