// Package logs builds the process's log from the settings: its level, its format, a file
// that follows rotation, and syslog. Only the code that runs a server as a whole process
// calls it.
package logs

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"

	"github.com/sorrel-db/sorrel/internal/config"
)

// Open returns the log. It stays usable to the end of the process.
func Open(settings *config.Store) (*slog.Logger, error) {
	cfg := settings.Current()
	var out io.Writer = os.Stdout
	if cfg.LogFile != "" {
		f := &file{path: cfg.Path(cfg.LogFile)}
		if err := f.open(); err != nil {
			return nil, fmt.Errorf("logfile: %w", err)
		}
		out = f
	}
	format := func(w io.Writer) slog.Handler {
		options := &slog.HandlerOptions{Level: level{settings}}
		return formats{settings, slog.NewTextHandler(w, options), slog.NewJSONHandler(w, options)}
	}
	if !cfg.SyslogEnabled {
		return slog.New(format(out)), nil
	}
	system, err := newSyslog("", cfg, format)
	log := slog.New(slog.NewMultiHandler(format(out), system))
	if err != nil {
		log.Warn("Cannot reach syslog", "error", err)
	}
	return log, nil
}

// formats follows the log-format setting.
type formats struct {
	settings   *config.Store
	text, json slog.Handler
}

func (f formats) Enabled(ctx context.Context, level slog.Level) bool {
	return f.text.Enabled(ctx, level)
}

func (f formats) Handle(ctx context.Context, r slog.Record) error {
	if f.settings.Current().LogFormat == "json" {
		return f.json.Handle(ctx, r)
	}
	return f.text.Handle(ctx, r)
}

func (f formats) WithAttrs(attrs []slog.Attr) slog.Handler {
	return formats{f.settings, f.text.WithAttrs(attrs), f.json.WithAttrs(attrs)}
}

func (f formats) WithGroup(name string) slog.Handler {
	return formats{f.settings, f.text.WithGroup(name), f.json.WithGroup(name)}
}

// level follows the loglevel setting.
type level struct{ settings *config.Store }

func (l level) Level() slog.Level {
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
