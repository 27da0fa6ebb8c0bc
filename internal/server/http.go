package server

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sorrel-db/sorrel/internal/commands/admin"
	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/monitoring"
)

// listenHTTP serves the console, metrics and health checks wherever the server is bound, if
// http-port asks for that. The caller holds mu.
func (s *Server) listenHTTP(cfg *config.Config) (err error) {
	if s.webListeners, err = s.listenOn(cfg, cfg.HTTPPort); err != nil {
		return fmt.Errorf("http-port: %w", err)
	}
	if len(s.webListeners) > 0 && s.web == nil {
		s.web = monitoring.NewServer(monitoring.Source{Read: s.read, Unready: s.unready, Shuns: s.shuns, Console: s.newConsole()}, s.log)
	}
	for _, l := range s.webListeners {
		s.log.Info("Serving the console, metrics and health checks", "address", l.Addr().String())
		s.goroutines.Go(func() { _ = s.web.Serve(monitoring.WithTLS(l, s.webTLS)) }) // it ends when l is closed
	}
	return nil
}

func (s *Server) startHTTP() error {
	s.settings.OnChange(s.rebindHTTP)
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.listenHTTP(s.settings.Current())
}

func (s *Server) rebindHTTP(old, next *config.Config) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if old.HTTPPort == next.HTTPPort && slices.Equal(old.Bind, next.Bind) || s.stopping() {
		return nil
	}
	closeAll(s.webListeners)
	if err := s.listenHTTP(next); err != nil {
		return config.Blame(errors.Join(err, s.listenHTTP(old)), "http-port", "bind")
	}
	return nil
}

// read keeps the engine from being closed under a scrape, which outlives its connection.
func (s *Server) read(ctx context.Context) *admin.Reading {
	s.mu.Lock()
	if s.stopping() {
		s.mu.Unlock()
		return &admin.Reading{Partial: true}
	}
	s.goroutines.Add(1)
	s.mu.Unlock()
	defer s.goroutines.Done()
	return s.admin.Read(ctx)
}

func (s *Server) unready() error {
	select {
	case <-s.shutdown:
		return errors.New("shutting down")
	case <-s.duty.Loaded():
		return s.engine.Refused()
	default:
		return errors.New("loading the data")
	}
}
