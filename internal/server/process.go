package server

import (
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"strconv"
	"syscall"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/version"
)

// Run runs a server as the whole of this process, with its log, its PID file and its
// signals, until it is told to stop.
func Run(settings *config.Store) error {
	cfg := settings.Current()
	out := os.Stdout
	if cfg.LogFile != "" {
		var err error
		if out, err = os.OpenFile(cfg.Path(cfg.LogFile), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644); err != nil {
			return fmt.Errorf("logfile: %w", err)
		}
		defer out.Close()
	}
	log := slog.New(slog.NewTextHandler(out, &slog.HandlerOptions{Level: logLevel{settings}}))
	// Tools that start Redis wait for "PID: n", "Server initialized" and "Ready to accept connections".
	log.Info("Sorrel is starting, PID: "+strconv.Itoa(os.Getpid()), "version", version.Sorrel, "config", settings.File())

	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, os.Interrupt)
	signal.Ignore(syscall.SIGHUP, syscall.SIGPIPE)
	s, err := Start(settings, Options{DefaultMaxMemory: containerLimit(cfg, log), Log: log})
	if err != nil {
		log.Error("Cannot start", "error", err)
		return err
	}
	log.Info("Server initialized")
	if cfg.PidFile != "" {
		if err := os.WriteFile(cfg.Path(cfg.PidFile), []byte(strconv.Itoa(os.Getpid())+"\n"), 0o644); err != nil {
			log.Warn("Cannot write the PID file", "error", err)
		} else {
			defer os.Remove(cfg.Path(cfg.PidFile))
		}
	}
	s.serveUntilStopped(signals)
	if s.Close(); s.Err() != nil {
		log.Error("Cannot serve the data", "error", s.Err())
		return s.Err()
	}
	log.Info("Stopped")
	return nil
}

func (s *Server) serveUntilStopped(signals <-chan os.Signal) {
	for loaded := s.keeper.Loaded(); !s.stopping(); {
		select {
		case <-loaded:
			s.log.Info("Ready to accept connections")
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

// logLevel follows the loglevel setting.
type logLevel struct{ settings *config.Store }

func (l logLevel) Level() slog.Level {
	switch l.settings.Current().LogLevel {
	case "debug", "verbose":
		return slog.LevelDebug
	case "warning":
		return slog.LevelWarn
	case "nothing":
		return slog.LevelError + 1
	}
	return slog.LevelInfo
}
