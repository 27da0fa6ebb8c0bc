package server

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/pace"
	"github.com/sorrel-db/sorrel/internal/resp"
)

const (
	// keptRequestBytes bounds the buffer that an idle Direct keeps.
	keptRequestBytes = 64 << 10
	// safetyGrace is how long a command that has run still waits for the disk and the replicas
	// after its context has ended.
	safetyGrace = time.Second
)

// After either of these errors a Direct is closed.
var (
	ErrClosed    = errors.New("sorrel: the connection or the server is closed")
	ErrStreaming = errors.New("sorrel: subscribing, tracking, MONITOR and syncing need a connection from Dial")
)

// Direct is a client without a connection, whose commands run on the goroutine that asks for
// them. It speaks RESP3 and starts signed in as the default user.
type Direct struct {
	server  *Server
	session *engine.Session
	woken   pace.Bell

	mu      sync.Mutex // held by the session's owner; guards the rest
	request resp.Writer
	closed  bool
}

// OpenDirect returns a new client, which lasts until it or the server is closed.
func (s *Server) OpenDirect() (*Direct, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopping() {
		return nil, ErrClosed
	}
	d := &Direct{server: s, woken: pace.NewBell()}
	d.session = s.engine.NewSession(d)
	d.session.UseRESP3()
	d.session.Trust()
	s.directs[d] = struct{}{}
	return d, nil
}

// killDirects ends whatever the direct clients wait for, and returns them.
func (s *Server) killDirects() []*Direct {
	s.mu.Lock()
	defer s.mu.Unlock()
	for d := range s.directs {
		d.session.Kill()
	}
	return slices.Collect(maps.Keys(s.directs))
}

// Do runs a command and returns its encoded reply, once that is safe to show. The reply is empty if
// the client has turned replies off. stateless is that of [engine.Session], after the command.
//
// When ctx ends, a blocked command ends without effect. Any other wait can only be given up by
// closing the client.
func (d *Direct) Do(ctx context.Context, args []string) (reply string, stateless bool, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return "", false, ErrClosed
	}
	d.request.Truncate(0)
	d.request.BulkStrings(args)
	input := d.request.Buf
	if cap(input) > keptRequestBytes {
		d.request.Buf = nil
	}
	if reply, err = d.run(ctx, input); d.session.Killed() || d.session.Closing() {
		d.close()
	}
	return reply, !d.closed && d.session.Stateless(), err
}

func (d *Direct) run(ctx context.Context, input []byte) (reply string, err error) {
	for s := d.session; ; {
		w := d.server.engine.Worker()
		used, output, more := w.Step(s, input)
		reply, input = reply+string(output), input[used:]
		w.Release()
		s.Account()
		switch {
		case s.Streaming():
			s.Kill()
			return "", ErrStreaming
		case s.Killed(), s.Closing() && reply == "":
			return "", ErrClosed
		case more:
		case s.Postponed():
			if d.sleep(ctx) != nil {
				s.Kill()
				return "", ctx.Err()
			}
		case s.Blocked():
			// A command that has been served in the meantime has taken something, which must
			// reach the caller.
			if d.sleep(ctx) != nil && s.Unblock(nil) {
				err = ctx.Err()
			}
		case err != nil:
			return "", err
		default:
			if err = d.awaitSafety(ctx); err != nil {
				return "", err
			}
			return reply, nil
		}
	}
}

func (d *Direct) sleep(ctx context.Context) error {
	select {
	case <-d.woken:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (d *Direct) awaitSafety(ctx context.Context) error {
	if d.session.DependsOn() == 0 {
		return nil
	}
	if ctx.Done() != nil {
		// Contexts often end just as a pop is served. The usual short wait is seen through,
		// so that the element is not lost.
		over := make(chan struct{})
		defer close(over)
		defer context.AfterFunc(ctx, func() {
			select {
			case <-over:
			case <-time.After(safetyGrace):
				d.session.Kill()
			}
		})()
	}
	if d.session.AwaitSafety() {
		return nil
	} else if ctx.Err() != nil {
		return ctx.Err()
	}
	return ErrClosed
}

// Killed reports whether the client is closed, or is to be. Any goroutine may call it.
func (d *Direct) Killed() bool { return d.session.Killed() }

// Close ends the client, and returns once a command that it is running has ended.
func (d *Direct) Close() {
	d.session.Kill()
	d.mu.Lock()
	defer d.mu.Unlock()
	d.close()
}

func (d *Direct) close() {
	if !d.closed {
		d.closed = true
		d.session.Close()
		d.server.mu.Lock()
		defer d.server.mu.Unlock()
		delete(d.server.directs, d)
	}
}

// Wake implements engine.Conn.
func (d *Direct) Wake() { d.woken.Ring() }

// RemoteAddr implements engine.Conn.
func (*Direct) RemoteAddr() string { return "direct:0" }

// LocalAddr implements engine.Conn.
func (d *Direct) LocalAddr() string { return d.RemoteAddr() }

// Local implements engine.Conn.
func (*Direct) Local() bool { return true }

// Unsent implements engine.Conn.
func (*Direct) Unsent() int64 { return 0 }
