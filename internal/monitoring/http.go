// Package monitoring serves Prometheus metrics and health checks over HTTP, and shares its port
// with the console. The server starts it and gives it listeners.
package monitoring

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/sorrel-db/sorrel/internal/commands/admin"
)

const (
	// MaxConnections is how many HTTP connections may be open. Further ones are closed.
	MaxConnections = 128
	maxScrapes     = 4
	maxHeaderBytes = 16 << 10

	// keysPatience is how long a scrape waits for the keys before it does without them.
	keysPatience = 500 * time.Millisecond
	readTimeout  = 5 * time.Second
	writeTimeout = 10 * time.Second
	idleTimeout  = 30 * time.Second
)

// Source is the server that is being watched.
type Source struct {
	// Read does without the keys once ctx has ended.
	Read func(ctx context.Context) *admin.Reading
	// Unready returns why clients should not be sent to the server, or nil.
	Unready func() error
	// Shuns reports whether protected mode turns the peer of a connection away.
	Shuns func(nc net.Conn) bool
	// Console, if not nil, answers on all other paths.
	Console http.Handler
}

type connKey struct{}

// NewServer returns an HTTP server that has yet to be given listeners.
func NewServer(source Source, log *slog.Logger) *http.Server {
	errorLog := slog.NewLogLogger(log.Handler(), slog.LevelDebug)
	routes := newRoutes(source, errorLog)
	var open atomic.Int64
	return &http.Server{
		ReadTimeout: readTimeout, WriteTimeout: writeTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaderBytes, ErrorLog: errorLog,
		ConnContext: func(ctx context.Context, nc net.Conn) context.Context { return context.WithValue(ctx, connKey{}, nc) },
		ConnState: func(nc net.Conn, state http.ConnState) {
			if state == http.StateClosed {
				open.Add(-1)
			} else if state == http.StateNew && open.Add(1) > MaxConnections {
				_ = nc.Close()
			}
		},
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if nc := r.Context().Value(connKey{}).(net.Conn); source.Shuns(nc) {
				w.Header().Set("Connection", "close")
				http.Error(w, "This server is in protected mode: it has no password, so it answers only on its own machine.", http.StatusForbidden)
			} else {
				r = r.WithContext(r.Context())
				r.TLS = tlsState(nc)
				routes.ServeHTTP(w, r)
			}
		}),
	}
}

func newRoutes(source Source, errorLog promhttp.Logger) *http.ServeMux {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{source}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{
		ErrorLog: errorLog, ErrorHandling: promhttp.ContinueOnError, MaxRequestsInFlight: maxScrapes,
		DisableCompression: true, // a compressor takes more memory than many replies
	}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "alive") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if err := source.Unready(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		} else {
			_, _ = fmt.Fprintln(w, "ready")
		}
	})
	if source.Console != nil {
		mux.Handle("/", source.Console)
	}
	return mux
}
