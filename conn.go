package sorrel

import (
	"context"
	"errors"
	"runtime"
	"strings"

	"github.com/sorrel-db/sorrel/internal/server"
)

var (
	// ErrClosed says that the server or the Conn is closed. A command that was under way may or
	// may not have had its effect.
	ErrClosed = server.ErrClosed
	// ErrNeedsConn is the error of [Server.Do] for a command, such as MULTI, SELECT or WAIT, whose
	// meaning depends on the commands before or after it.
	ErrNeedsConn = errors.New("sorrel: the command needs a connection from Server.Conn")
	// ErrNeedsDial is the error for a command after which the server would send on its own, such as
	// SUBSCRIBE. It closes a Conn.
	ErrNeedsDial = server.ErrStreaming

	errNoCommand = errors.New("sorrel: no command was given")
)

// Conn is a client with state of its own: its database, user, transaction and watched keys. It
// starts in database 0, signed in as the default user whatever its password. It runs one command
// at a time, and further callers wait their turn.
type Conn struct{ direct *server.Direct }

// Conn opens a connection, which lasts until it or the server is closed.
func (s *Server) Conn() (*Conn, error) {
	direct, err := s.inner.OpenDirect()
	if err != nil {
		return nil, err
	}
	return &Conn{direct}, nil
}

// Do runs a command on the calling goroutine, and returns its reply once all that it shows is as
// durable and as replicated as the settings promise. An error reply is returned as an [Error].
//
// If ctx ends while the command is blocked, as BLPOP can be, Do returns ctx's error and the
// command has had no effect. So it is during CLIENT PAUSE, where the connection is closed too.
// A command that has run waits up to a second longer for the disk and the replicas; after that
// Do returns ctx's error and closes the connection, and a write may or may not stand. A command
// that is running, or waiting for a script to let go of its keys, is not interrupted.
func (c *Conn) Do(ctx context.Context, args ...string) (Reply, error) {
	encoded, _, err := c.run(ctx, args)
	if err != nil {
		return Reply{}, err
	}
	return decodeReply(encoded)
}

func (c *Conn) run(ctx context.Context, args []string) (encoded string, stateless bool, err error) {
	if len(args) == 0 {
		return "", true, errNoCommand
	} else if err := ctx.Err(); err != nil {
		return "", true, err
	}
	return c.direct.Do(ctx, args)
}

// Close ends the connection, its transaction and any command for which it waits. The error is always nil.
func (c *Conn) Close() error {
	c.direct.Close()
	return nil
}

// Do is [Conn.Do] for a command that stands alone, in database 0. Calls from several goroutines
// run in parallel, and one that blocks holds up no other.
func (s *Server) Do(ctx context.Context, args ...string) (Reply, error) {
	if len(args) > 0 && awaitsOwnWrites(args[0]) {
		return Reply{}, ErrNeedsConn
	}
	c, err := s.borrow()
	if err != nil {
		return Reply{}, err
	}
	encoded, stateless, err := c.run(ctx, args)
	if stateless {
		s.idle.Put(c)
	} else {
		if err == nil && !c.direct.Killed() {
			err = ErrNeedsConn // closing undoes what it has set up
		}
		c.direct.Close()
	}
	if err != nil {
		return Reply{}, err
	}
	return decodeReply(encoded)
}

// awaitsOwnWrites reports whether a command is about its connection's earlier writes.
func awaitsOwnWrites(name string) bool {
	return len(name) == len("wait") && strings.EqualFold(name, "wait") || len(name) == len("waitaof") && strings.EqualFold(name, "waitaof")
}

// borrow returns a connection that nobody else uses. One that the pool drops is closed when it is collected.
func (s *Server) borrow() (*Conn, error) {
	for {
		c, found := s.idle.Get().(*Conn)
		if !found {
			break
		} else if !c.direct.Killed() {
			return c, nil
		}
		c.direct.Close()
	}
	c, err := s.Conn()
	if err == nil {
		runtime.AddCleanup(c, (*server.Direct).Close, c.direct)
	}
	return c, err
}
