// Package sorreltest gives a test a server of its own, with a clock that it can move.
// It is apart from package sorrel so that programs do not link package testing.
//
//	srv := sorreltest.Start(t)
//	client := redis.NewClient(&redis.Options{Dialer: srv.Dial})
//	client.Set(ctx, "session", "x", time.Hour)
//	srv.Advance(2 * time.Hour) // the key has expired
package sorreltest

import (
	"context"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sorrel-db/sorrel"
)

// Server is a server whose clock starts at the present and moves only by [Server.Advance].
type Server struct {
	*sorrel.Server
	t       testing.TB
	clock   func() time.Time
	elapsed atomic.Int64
}

// Start starts an empty server with no port and no files, and closes it when the test ends.
func Start(t testing.TB) *Server {
	t.Helper()
	return StartWith(t, sorrel.Options{})
}

// StartWith is Start with options. Unless they have a Log, warnings go to the test's.
// If they have a Clock, Advance adds to that.
func StartWith(t testing.TB, opts sorrel.Options) *Server {
	t.Helper()
	s := &Server{t: t, clock: opts.Clock}
	if s.clock == nil {
		start := time.Now().Truncate(time.Millisecond)
		s.clock = func() time.Time { return start }
	}
	if opts.Clock = s.Now; opts.Log == nil {
		opts.Log = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	}
	var err error
	if s.Server, err = sorrel.Start(opts); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return s
}

// Now returns the server's time.
func (s *Server) Now() time.Time { return s.clock().Add(time.Duration(s.elapsed.Load())) }

// Advance moves the server's clock on. Commands that start afterwards find no key or field whose
// deadline has passed. The timeouts of blocking commands are not affected.
func (s *Server) Advance(d time.Duration) { s.elapsed.Add(int64(d)) }

// Must runs a command as Do does, and ends the test if that fails. Only the test's own goroutine may call it.
func (s *Server) Must(args ...string) sorrel.Reply {
	s.t.Helper()
	reply, err := s.Do(context.Background(), args...)
	if err != nil {
		s.t.Fatalf("%.100q: %v", args, err)
	}
	return reply
}
