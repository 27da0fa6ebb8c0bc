package server

import (
	"cmp"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/logs"
	"github.com/sorrel-db/sorrel/internal/monitoring"
	"github.com/sorrel-db/sorrel/internal/service"
	"github.com/sorrel-db/sorrel/internal/version"
)

const (
	// ownFiles are the descriptors that are kept for the data's files, the log, listeners
	// and the runtime.
	ownFiles = 64
	// daemonPidFile is where scripts written for Redis look, if no pidfile is set.
	daemonPidFile = "/var/run/redis.pid"
)

// process is a server that has the whole of a process to itself.
type process struct {
	settings   *config.Store
	log        *slog.Logger
	supervisor service.Supervisor
	parent     *service.Parent
}

// Run runs a server as the whole of this process, with its log, its PID file and its
// signals, until it is told to stop. With daemonize it returns once another process has
// taken that over, for which it needs the standard input that the settings were read from.
func Run(settings *config.Store, input []byte) (err error) {
	cfg := settings.Current()
	p := process{settings: settings, supervisor: service.FindSupervisor(cfg.Supervised), parent: service.FindParent()}
	if cfg.Daemonize && p.parent == nil && p.supervisor == service.Unsupervised {
		return service.Daemonize(input)
	}
	if p.log, err = logs.Open(settings); err == nil {
		if err = p.run(); err != nil {
			p.log.Error("Cannot serve", "error", err)
		}
	}
	p.parent.Report(cmp.Or(err, errors.New("the server was stopped before it was ready")))
	return err
}

func (p *process) run() error {
	cfg := p.settings.Current()
	// Tools that start Redis wait for "PID: n", "Server initialized" and "Ready to accept connections".
	p.log.Info("Sorrel is starting, PID: "+strconv.Itoa(os.Getpid()), "version", version.Sorrel, "config", p.settings.File())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, os.Interrupt)
	signal.Ignore(syscall.SIGHUP, syscall.SIGPIPE)
	if p.supervisor == service.Unsupervised && cfg.Supervised != "no" && cfg.Supervised != "auto" {
		p.log.Warn("No service manager shows in the environment", "supervised", cfg.Supervised)
	}
	service.FollowOOMScore(p.settings, p.log)
	if err := service.ReserveFiles(p.settings, reservedFiles(), p.log); err != nil {
		return err
	}
	s, err := Start(p.settings, Options{DefaultMaxMemory: containerLimit(cfg, p.log), Log: p.log, Supervisor: p.supervisor, Image: findImage()})
	if err != nil {
		return err
	}
	s.Every(time.Second, newHeapTrimmer().check)
	s.Every(engine.MaintenanceInterval, newHeapGovernor(s.engine).check)
	p.log.Info("Server initialized")
	defer p.writePidFile()()
	p.serveUntilStopped(s, signals)
	p.warnUntold(p.supervisor.Stopping())
	if s.Close(); s.Err() == nil {
		p.log.Info("Stopped")
	}
	return s.Err()
}

// reservedFiles returns how many descriptors the server may need besides one for each client.
func reservedFiles() int {
	return ownFiles + closingConns + runtime.GOMAXPROCS(0) + monitoring.MaxConnections
}

func (p *process) writePidFile() (remove func()) {
	cfg := p.settings.Current()
	name := cfg.PidFile
	if name == "" && p.parent != nil {
		name = daemonPidFile
	}
	if name == "" {
		return func() {}
	}
	if err := os.WriteFile(cfg.Path(name), []byte(strconv.Itoa(os.Getpid())+"\n"), 0o644); err != nil {
		p.log.Warn("Cannot write the PID file", "error", err)
		return func() {}
	}
	return func() { _ = os.Remove(cfg.Path(name)) }
}

func (p *process) warnUntold(err error) {
	if err != nil {
		p.log.Warn("Cannot reach the service manager", "error", err)
	}
}

func (p *process) serveUntilStopped(s *Server, signals <-chan os.Signal) {
	for loaded := s.duty.Loaded(); !s.stopping(); {
		select {
		case <-loaded:
			s.log.Info("Ready to accept connections")
			p.warnUntold(p.supervisor.Ready())
			p.parent.Report(nil)
			loaded = nil
		case received := <-signals:
			s.log.Info("Shutting down", "signal", received.String())
			options := s.settings.Current().ShutdownOnSigterm
			if received == os.Interrupt {
				options = s.settings.Current().ShutdownOnSigint
			}
			if err := s.Shutdown(config.ShutdownOf(options)); err != nil {
				s.log.Error("Not stopping, as data would be lost; SHUTDOWN NOSAVE stops regardless", "error", err)
			}
		case <-s.shutdown:
		}
	}
}
