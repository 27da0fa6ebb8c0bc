package sorrel

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sorrel-db/sorrel/internal/config"
)

// Options say how to run a server. The zero value is one in memory alone, with no port.
type Options struct {
	// Addr is a TCP address to listen on, such as "127.0.0.1:6379". With port 0 the system
	// chooses one, which [Server.Addr] returns.
	Addr string
	// Dir is the data directory, which is created if need be. With it, writes are journaled and
	// snapshots taken as by the sorrel program. Without it, no data is read or written.
	Dir string
	// Settings are those of redis.conf, such as "maxmemory": "1gb". The name "include" reads a
	// configuration file, before the others apply. Settings that act on the whole process, such
	// as logfile, are refused.
	Settings map[string]string
	// Log receives the server's log, which is otherwise discarded.
	Log *slog.Logger
	// Clock, if not nil, takes the place of [time.Now] for expiry, stream IDs and TIME. Any
	// goroutine may call it. The timeouts of blocking commands run in real time regardless.
	Clock func() time.Time
}

// load returns the settings for which the options stand.
func (o *Options) load() (*config.Store, error) {
	args := []string{"--port", "0"}
	if o.Dir == "" {
		args = append(args, "--save", "")
	} else if err := os.MkdirAll(o.Dir, 0o700); err != nil {
		return nil, err
	}
	var others []string
	for _, name := range slices.Sorted(maps.Keys(o.Settings)) {
		switch flag := []string{"--" + name, o.Settings[name]}; {
		case strings.ContainsAny(name, " \t\r\n\"'"):
			return nil, fmt.Errorf("%q is not the name of a setting", name)
		case strings.EqualFold(name, "dir"):
			return nil, errors.New("give the data directory as Options.Dir")
		case strings.EqualFold(name, "include"):
			args = append(args, flag...)
		case strings.EqualFold(name, "save"):
			others = append(append(others, "--save", ""), flag...) // or its rules would add to a file's
		default:
			others = append(others, flag...)
		}
	}
	if o.Dir != "" {
		dir, err := filepath.Abs(o.Dir)
		if err != nil {
			return nil, err
		}
		others = append(others, "--dir", dir)
	}
	settings, err := config.Load(append(args, others...), nil)
	if err != nil {
		return nil, err
	}
	return settings, o.check(settings.Current())
}

// check refuses the settings that could not do what they say.
func (o *Options) check(cfg *config.Config) error {
	switch {
	case cfg.Daemonize || cfg.PidFile != "" || cfg.Supervised != "no" || cfg.OOMScoreAdj != "no":
		return errors.New("'daemonize', 'pidfile', 'supervised' and 'oom-score-adj' act on the process, which an embedded server leaves alone")
	case cfg.LogFile != "" || cfg.SyslogEnabled:
		return errors.New("an embedded server logs to Options.Log, and not to 'logfile' or syslog")
	case cfg.Sentinel:
		return errors.New("a sentinel cannot be embedded")
	case o.Dir == "" && (cfg.AppendOnly || len(cfg.Save) > 0 || cfg.Cluster.Enabled || len(cfg.Replication.Primary) > 0):
		return errors.New("'appendonly', 'save', 'replicaof' and 'cluster-enabled' need Options.Dir")
	case o.Addr != "" && cfg.Port != 0:
		return errors.New("give either Options.Addr or 'port'")
	}
	return nil
}
