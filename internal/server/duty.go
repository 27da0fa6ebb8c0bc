package server

import (
	"net"
	"slices"

	"github.com/sorrel-db/sorrel/internal/commands/admin"
	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/sentinel"
)

// duty is what a server is there for: keeping data, or being a sentinel.
type duty interface {
	admin.Persistence
	// Shutdown has the server stop, once it has saved what there is to save.
	Shutdown(how config.Shutdown) error
	// Start begins it, once the server listens.
	Start() error
	// Loaded returns a channel that is closed when clients can be served.
	Loaded() <-chan struct{}
}

// chooseDuty makes the server a sentinel if it is to be one, and returns the commands to serve.
func (s *Server) chooseDuty(families []engine.Family) []engine.Family {
	if !s.settings.Current().Sentinel {
		return families
	}
	s.sentinel = sentinel.New(s.engine, s.stop)
	s.duty = watching{s.keeper, s, make(chan struct{})}
	s.admin.DescribeSentinel(s.sentinel.Info)
	return s.sentinel.Families(families)
}

// watching is a sentinel's duty. The keeper is never started, so no data file is touched.
type watching struct {
	admin.Persistence
	server  *Server
	started chan struct{}
}

func (w watching) Start() error {
	s := w.server
	if err := s.sentinel.Start(s.Port()); err != nil {
		return err
	}
	reachable := func(address net.Addr) bool {
		host, _, _ := net.SplitHostPort(address.String())
		return !net.ParseIP(host).IsLoopback() && address.Network() != "unix"
	}
	if !s.settings.Given("bind") && !slices.ContainsFunc(s.Addresses(), reachable) {
		s.log.Warn("Sentinels and clients on other hosts cannot reach this sentinel: set 'requirepass', or 'protected-mode no'")
	}
	close(w.started)
	return nil
}

func (w watching) Loaded() <-chan struct{} { return w.started }

func (w watching) Shutdown(config.Shutdown) error {
	w.server.stop(nil)
	return nil
}
