// Package sorrel runs a Redis-compatible server inside a Go program.
//
//	srv, err := sorrel.Start(sorrel.Options{})
//	if err != nil {
//		return err
//	}
//	defer srv.Close()
//	reply, err := srv.Do(ctx, "INCR", "visits")
//
// By default the server opens no port and no file. [Server.Do] and [Conn.Do] run commands on
// the calling goroutine, and [Server.Dial] connects any Redis client without a socket. For
// tests there is package sorreltest.
//
// A server changes nothing that belongs to the whole process, such as signals, limits or
// the working directory, so any number can run side by side.
package sorrel

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/server"
	"github.com/sorrel-db/sorrel/internal/vfs"
)

// Server is a running server. Its methods may be called from any goroutine.
type Server struct {
	inner *server.Server
	idle  sync.Pool // of *Conn, for Do
	done  chan struct{}
}

// Start starts a server, and returns once it serves whatever data [Options.Dir] holds.
// The server runs until [Server.Close] or a SHUTDOWN command.
func Start(opts Options) (*Server, error) {
	inner, err := launch(opts)
	if err != nil {
		return nil, fmt.Errorf("sorrel: %w", err)
	}
	s := &Server{inner: inner, done: make(chan struct{})}
	go func() {
		<-inner.ShutdownRequested()
		inner.Close()
		close(s.done)
	}()
	return s, nil
}

func launch(opts Options) (*server.Server, error) {
	settings, err := opts.load()
	if err != nil {
		return nil, err
	}
	surroundings := server.Options{Embedded: true, Clock: opts.Clock, Log: opts.Log}
	if opts.Dir == "" {
		surroundings.FS = vfs.None{}
	}
	if opts.Addr != "" {
		// Keep-alive is the business of the tcp-keepalive setting.
		listening := net.ListenConfig{KeepAlive: -1}
		if surroundings.Listener, err = listening.Listen(context.Background(), "tcp", opts.Addr); err != nil {
			return nil, err
		}
	}
	inner, err := server.Start(settings, surroundings)
	if err == nil {
		if err = inner.AwaitLoad(); err == nil {
			return inner, nil
		}
		inner.Close()
	}
	if surroundings.Listener != nil {
		_ = surroundings.Listener.Close() // the server may have done so
	}
	return nil, err
}

// Addr returns the host and port on which the server listens, or "" if it has no TCP port.
func (s *Server) Addr() string {
	for _, address := range s.inner.Addresses() {
		if address.Network() == "tcp" {
			return address.String()
		}
	}
	return ""
}

// Dial opens a connection that speaks Redis's protocol and never leaves memory. It ignores its
// network and address, which are there so that it fits the Dialer option of go-redis. The
// client is like any other on loopback: it signs in, and counts towards maxclients.
func (s *Server) Dial(ctx context.Context, _, _ string) (net.Conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return s.inner.Dial(nil, nil)
}

// Done returns a channel that is closed once the server has stopped, whether for Close, a
// SHUTDOWN command or a failure. Close then returns the failure.
func (s *Server) Done() <-chan struct{} { return s.done }

// Close saves the data as SHUTDOWN does, disconnects all clients, and releases the server's
// goroutines, files and memory. If it cannot save, it stops all the same and returns why.
// Commands that are waiting return [ErrClosed]. Close may be called more than once.
func (s *Server) Close() (err error) {
	select {
	case <-s.inner.ShutdownRequested():
	default:
		err = s.inner.Shutdown(config.Shutdown{})
	}
	s.inner.Close()
	<-s.done
	if err = errors.Join(err, s.inner.Err()); err != nil {
		return fmt.Errorf("sorrel: %w", err)
	}
	return nil
}
