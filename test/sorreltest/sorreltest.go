// Package sorreltest starts Sorrel inside a test's process. It is apart from testserver so
// that the packages of which Sorrel is made can use that one in their own tests.
package sorreltest

import (
	"log/slog"
	"testing"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/server"
	"github.com/sorrel-db/sorrel/test/testserver"
)

// Start starts a server with arguments as on the command line, and waits until it has loaded its
// data. It is a pure cache unless they set save or appendonly. Its warnings go to the test's log.
func Start(t testing.TB, args ...string) *testserver.Server {
	t.Helper()
	return StartWith(t, server.Options{}, args...)
}

// StartWith is Start with options, to which it adds the listeners that they lack.
func StartWith(t testing.TB, opts server.Options, args ...string) *testserver.Server {
	t.Helper()
	srv, err := Launch(t, opts, append([]string{"--dir", t.TempDir(), "--save", ""}, args...)...)
	if err != nil {
		t.Fatal(err)
	}
	return &testserver.Server{Addr: srv.Addresses()[0].String()}
}

// Launch is StartWith for a test that closes the server itself, or expects it not to start. It
// adds no arguments.
func Launch(t testing.TB, opts server.Options, args ...string) (*server.Server, error) {
	t.Helper()
	store, err := config.Load(args, nil)
	if err != nil {
		t.Fatal(err)
	}
	if opts.Listener == nil {
		opts.Listener = testserver.Listen(t)
	}
	if opts.BusListener == nil && store.Current().Cluster.Enabled && store.Current().Cluster.Port == 0 {
		opts.BusListener = testserver.Listen(t)
	}
	if opts.Log == nil {
		opts.Log = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	}
	srv, err := server.Start(store, opts)
	if err != nil {
		return nil, err
	}
	t.Cleanup(srv.Close)
	return srv, srv.AwaitLoad()
}
