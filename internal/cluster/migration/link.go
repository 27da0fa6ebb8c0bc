package migration

import (
	"context"
	"errors"
	"time"

	"github.com/sorrel-db/sorrel/internal/cluster/bus"
)

// The target opens the link and sends a request in JSON. From then on the source sends frames whose
// first byte is their kind.
const (
	// data holds the next bytes of a stream of commands. Without any, it is a sign of life.
	data = 'D'
	// echo is sent back once all before it has run.
	echo = 'P'
	// last says that the slots are frozen, and that all has been sent.
	last = 'E'
	// fault holds the reason for which the source gives up.
	fault = 'X'

	// frameBytes is the most data in a frame.
	frameBytes = 64<<10 - 1
)

var errProtocol = errors.New("the other node has sent something unexpected")

type request struct {
	Task, Move string
	Retries    int
	// Version is that of a layout which has the move.
	Version uint64
}

// link is a connection on which nothing waits for longer than a limit, or after a context has ended.
type link struct {
	conn  *bus.Conn
	ctx   context.Context
	limit time.Duration
}

func (m *Mover) newLink(ctx context.Context, conn *bus.Conn) link {
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	return link{conn, ctx, m.silenceLimit()}
}

func (l link) send(parts ...[]byte) error {
	_ = l.conn.SetWriteDeadline(time.Now().Add(l.limit))
	return l.explain(l.conn.WriteFrame(parts...))
}

func (l link) signal(kind byte) error { return l.send([]byte{kind}) }

// stream sends commands.
func (l link) stream(commands []byte) (err error) {
	for n := 0; len(commands) > 0 && err == nil; commands = commands[n:] {
		n = min(len(commands), frameBytes)
		err = l.send([]byte{data}, commands[:n])
	}
	return err
}

// receive returns a frame that is not empty.
func (l link) receive() ([]byte, error) {
	_ = l.conn.SetReadDeadline(time.Now().Add(l.limit))
	frame, err := l.conn.ReadFrame()
	if err == nil && len(frame) == 0 {
		err = errProtocol
	}
	return frame, l.explain(err)
}

func (l link) explain(err error) error {
	if err != nil && l.ctx.Err() != nil {
		return context.Cause(l.ctx)
	}
	return err
}

// giveUp tells the target why the source stops, if it still listens.
func giveUp(conn *bus.Conn, reason error) {
	_ = conn.SetWriteDeadline(time.Now().Add(time.Second))
	_ = conn.WriteFrame([]byte{fault}, []byte(reason.Error()))
}
