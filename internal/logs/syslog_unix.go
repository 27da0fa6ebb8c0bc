//go:build unix

package logs

import (
	"context"
	"io"
	"log/slog"
	"log/syslog"
	"sync"
	"time"

	"github.com/sorrel-db/sorrel/internal/config"
)

// syslogPatience is how long a line waits for syslog to take it. Whoever logs may hold up
// clients, so for as long as that line stays stuck, further ones are dropped.
const syslogPatience = 100 * time.Millisecond

// syslogHandler sends the lines of another handler to syslog, with their severity.
type syslogHandler struct {
	slog.Handler
	link *syslogLink
}

type syslogLink struct {
	dial func() (*syslog.Writer, error)

	mu    sync.Mutex // held while a record is written, and guards level
	level slog.Level

	sending sync.Mutex // guards writer
	writer  *syslog.Writer
}

// newSyslog logs to the datagram socket at a path, or for "" to the system's. The handler
// is good even with an error: it tries again for each line.
func newSyslog(path string, cfg *config.Config, format func(io.Writer) slog.Handler) (slog.Handler, error) {
	facility := map[string]syslog.Priority{
		"user": syslog.LOG_USER, "local0": syslog.LOG_LOCAL0, "local1": syslog.LOG_LOCAL1, "local2": syslog.LOG_LOCAL2, "local3": syslog.LOG_LOCAL3,
		"local4": syslog.LOG_LOCAL4, "local5": syslog.LOG_LOCAL5, "local6": syslog.LOG_LOCAL6, "local7": syslog.LOG_LOCAL7,
	}[cfg.SyslogFacility]
	link := &syslogLink{dial: func() (*syslog.Writer, error) {
		if path == "" {
			return syslog.New(facility, cfg.SyslogIdent)
		}
		return syslog.Dial("unixgram", path, facility, cfg.SyslogIdent)
	}}
	var err error
	link.writer, err = link.dial()
	return syslogHandler{format(link), link}, err
}

func (h syslogHandler) Handle(ctx context.Context, r slog.Record) error {
	h.link.mu.Lock()
	defer h.link.mu.Unlock()
	h.link.level = r.Level
	return h.Handler.Handle(ctx, r)
}

func (h syslogHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return syslogHandler{h.Handler.WithAttrs(attrs), h.link}
}

func (h syslogHandler) WithGroup(name string) slog.Handler {
	return syslogHandler{h.Handler.WithGroup(name), h.link}
}

func (l *syslogLink) Write(text []byte) (int, error) {
	if l.sending.TryLock() {
		level, line, sent := l.level, string(text), make(chan struct{})
		go func() {
			l.send(level, line)
			l.sending.Unlock()
			close(sent)
		}()
		select {
		case <-sent:
		case <-time.After(syslogPatience):
		}
	}
	return len(text), nil
}

func (l *syslogLink) send(level slog.Level, line string) {
	if l.writer == nil {
		l.writer, _ = l.dial()
	}
	switch w := l.writer; {
	case w == nil:
	case level >= slog.LevelError:
		_ = w.Err(line)
	case level >= slog.LevelWarn:
		_ = w.Warning(line)
	case level >= slog.LevelInfo:
		_ = w.Notice(line)
	default:
		_ = w.Debug(line)
	}
}
