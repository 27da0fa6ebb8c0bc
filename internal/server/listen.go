package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/http/pprof"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/tlsconfig"
)

const (
	refusalProtected = "-DENIED This server is in protected mode: its default user has no password, so it serves only clients on its own machine. " +
		"Set one with 'requirepass', or, on a network that you trust, 'protected-mode no'.\r\n"
	refusalFull = "-ERR max number of clients reached\r\n"

	acceptRetryDelay = 20 * time.Millisecond
	// closingConns is how many connections beyond maxclients may hold a descriptor. A client
	// that has left stops counting while its last replies are still being sent.
	closingConns = 32
)

func (s *Server) listen(opts Options) error {
	cfg, given := s.settings.Current(), opts.Listener
	s.settings.OnUndoableChange(s.reloadTLS)
	s.settings.OnChange(s.rebind)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.portGiven = given != nil; s.portGiven {
		s.listeners = append(s.listeners, s.accept(given))
	}
	if s.image != nil {
		s.settings.ChooseDefaultBind(true) // a published port then answers, if only with the refusal
	}
	if cfg.TLSPort != 0 {
		loaded, err := tlsconfig.Server(cfg, s.engine.Clock)
		if err != nil {
			return err
		}
		s.tls.Store(loaded)
	}
	if err := s.listenTCP(cfg); err != nil {
		return err
	}
	if cfg.UnixSocket != "" {
		l, err := listenUnix(cfg.Path(cfg.UnixSocket), fs.FileMode(cfg.UnixSocketPerm))
		if err != nil {
			return err
		}
		s.listeners = append(s.listeners, s.accept(l))
	}
	if len(s.tcp)+len(s.listeners) == 0 && !opts.Embedded {
		return errors.New("nothing to listen on: set 'port', 'tls-port' or 'unixsocket'")
	}
	s.listenForOwner()
	return nil
}

// listenTCP listens on the plain and the TLS port, or on neither.
func (s *Server) listenTCP(cfg *config.Config) error {
	port := cfg.Port
	if s.portGiven {
		port = 0
	}
	plain, err := s.listenOn(cfg, port)
	if err != nil {
		return err
	}
	secure, err := s.listenOn(cfg, cfg.TLSPort)
	if err != nil {
		closeAll(plain)
		return err
	}
	for _, l := range plain {
		s.tcp = append(s.tcp, s.accept(l))
	}
	for _, l := range secure {
		s.tcp = append(s.tcp, s.accept(tlsListener{l}))
	}
	return nil
}

// listenOn listens at a port on all addresses of the settings, or on none.
func (s *Server) listenOn(cfg *config.Config, port int) (all []net.Listener, _ error) {
	if port == 0 {
		return nil, nil
	}
	for _, address := range s.settings.BindAddresses(cfg) {
		host, optional := strings.CutPrefix(address, "-")
		network := "tcp4"
		if strings.Contains(host, ":") {
			network = "tcp6"
		}
		if host == "*" || host == "::*" {
			host = ""
		}
		lc := net.ListenConfig{KeepAlive: -1}
		lc.SetMultipathTCP(false)
		l, err := lc.Listen(context.Background(), network, net.JoinHostPort(host, strconv.Itoa(port)))
		if err == nil {
			all = append(all, l)
		} else if !optional || errors.Is(err, errAddressInUse) {
			closeAll(all)
			return nil, fmt.Errorf("Failed listening on port %d: %w", port, err)
		}
	}
	return all, nil
}

// rebind follows a change of the port, tls-port or bind settings.
func (s *Server) rebind(old, next *config.Config) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if old.Port == next.Port && old.TLSPort == next.TLSPort && slices.Equal(old.Bind, next.Bind) || s.stopping() {
		return nil
	}
	closeAll(s.tcp)
	s.tcp = nil
	if err := s.listenTCP(next); err != nil {
		s.log.Warn("Cannot listen on the new address", "error", errors.Join(err, s.listenTCP(old)))
		return config.Blame(errors.New("Unable to listen on this port"), "port", "tls-port", "bind") //nolint:staticcheck // Redis's wording
	}
	return nil
}

func listenUnix(path string, mode fs.FileMode) (net.Listener, error) {
	// A socket that nobody answers on is left over from a server that was killed.
	if info, err := os.Lstat(path); err == nil && info.Mode()&fs.ModeSocket != 0 {
		if c, err := net.Dial("unix", path); err == nil {
			_ = c.Close()
		} else {
			_ = os.Remove(path)
		}
	}
	l, err := net.Listen("unix", path)
	if err == nil && mode != 0 {
		if err = os.Chmod(path, mode); err != nil {
			_ = l.Close()
		}
	}
	return l, err
}

func closeAll(listeners []net.Listener) {
	for _, l := range listeners {
		_ = l.Close()
	}
}

// accept serves a listener's connections until it is closed.
func (s *Server) accept(l net.Listener) net.Listener {
	_, secure := l.(tlsListener)
	s.log.Info("Listening", "address", l.Addr().String(), "tls", secure)
	s.goroutines.Go(func() {
		select {
		case <-s.accepting:
		case <-s.shutdown:
		}
		for failing := false; ; {
			nc, err := l.Accept()
			switch {
			case errors.Is(err, net.ErrClosed):
				return
			case err == nil && secure:
				s.shakeHands(nc)
			case err == nil:
				s.admit(nc, nil)
			case !failing:
				s.log.Warn("Cannot accept connections for now", "error", err)
			}
			if failing = err != nil; failing {
				time.Sleep(acceptRetryDelay)
			}
		}
	})
	return l
}

// admit makes a connection a client, or refuses it. It does not wait. t is nil without TLS.
func (s *Server) admit(nc net.Conn, t *tunnel) {
	cfg := s.settings.Current()
	if tcp, ok := nc.(*net.TCPConn); ok {
		idle := time.Duration(cfg.TCPKeepalive) * time.Second
		_ = tcp.SetKeepAliveConfig(net.KeepAliveConfig{Enable: idle > 0, Idle: idle, Interval: idle / 3, Count: 3})
	}
	refusal := s.enter(nc, t)
	if refusal == "" {
		return
	}
	if s.engine.Count(engine.Counters{RejectedConnections: 1}); t != nil {
		nc = t.secured
	}
	s.goroutines.Go(func() {
		_ = nc.SetWriteDeadline(time.Now().Add(time.Second))
		_, _ = nc.Write([]byte(refusal))
		_ = nc.Close()
	})
}

// enter takes a connection over, or returns the reply that refuses it.
func (s *Server) enter(nc net.Conn, t *tunnel) (refusal string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch most := s.settings.Current().MaxClients; {
	case s.stopping():
		_ = nc.Close()
		return ""
	case s.image != nil && s.shuns(nc):
		return refusalInImage
	case s.shuns(nc):
		return refusalProtected
	case s.engine.SessionCount() >= most || len(s.conns)-closingConns >= most:
		return refusalFull
	}
	c := s.newConn(nc)
	if t != nil {
		t.attach(c)
	} else if s.isOwner(nc) {
		c.session.Trust()
	}
	s.conns[c] = struct{}{}
	s.engine.Count(engine.Counters{Connections: 1})
	s.goroutines.Add(1)
	c.start()
	return ""
}

// shuns reports whether protected mode turns a connection away.
func (s *Server) shuns(nc net.Conn) bool {
	return s.settings.Current().ProtectedMode && s.engine.Users().Default().Open() && !isLocal(nc)
}

func isLocal(nc net.Conn) bool {
	tcp, ok := nc.RemoteAddr().(*net.TCPAddr)
	return !ok || tcp.IP.IsLoopback()
}

// startProfiler serves Go's profiles on loopback, if profile-port asks for that.
func (s *Server) startProfiler() error {
	port := s.settings.Current().ProfilePort
	if port == 0 {
		return nil
	}
	l, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		return fmt.Errorf("profile-port: %w", err)
	}
	// The handler for the command line is left out, as that can hold the password.
	mux := http.NewServeMux()
	mux.HandleFunc("/debug/pprof/", pprof.Index)
	mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
	s.profiler = &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	s.goroutines.Go(func() { _ = s.profiler.Serve(l) })
	return nil
}
