package server

import (
	"crypto/tls"
	"time"

	"github.com/sorrel-db/sorrel/internal/console"
)

func (s *Server) newConsole() *console.Console {
	c := console.New(console.Host{Settings: s.settings, Users: s.engine.Users(), Clock: s.engine.Clock, Dial: s.Dial})
	s.Every(time.Second, c.Sweep)
	return c
}

// webTLS returns nil unless the server has TLS.
func (s *Server) webTLS() *tls.Config {
	if s.settings.Current().TLSPort == 0 {
		return nil
	}
	return s.tls.Load()
}
