package testserver

import (
	"log/slog"
	"testing"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/server"
)

// Start starts Sorrel in this process. Its warnings go to the test's log.
func Start(t testing.TB, args ...string) *Server {
	t.Helper()
	store, err := config.Load(append([]string{"--dir", t.TempDir()}, args...), nil)
	if err != nil {
		t.Fatal(err)
	}
	listener := listen(t)
	log := slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	srv, err := server.Start(store, server.Options{Listener: listener, Log: log})
	if err != nil {
		listener.Close()
		t.Fatal(err)
	}
	t.Cleanup(func() { srv.Close() })
	return &Server{Addr: listener.Addr().String()}
}
