package config

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
)

func processSettings(c *Config) []*setting {
	return []*setting{
		works("dir", "", directory(&c.Dir), "The directory that relative paths start from; if not given, the one that the server starts in.").with(protected),
		works("pidfile", "", text(&c.PidFile), "A file that holds the process ID while the server runs.").with(immutable),
		works("loglevel", "notice", oneOf(&c.LogLevel, LogLevels()...), "The least important kind of message that is logged."),
		works("logfile", "", text(&c.LogFile), "The file to log to; empty for standard output.").with(immutable),
		works("log-format", "text", oneOf(&c.LogFormat, "text", "json"), "Whether a line of the log is `key=value` pairs or a JSON object. Redis has no such setting."),
		works("syslog-enabled", "no", boolean(&c.SyslogEnabled), "Sends the log to syslog too.").with(immutable),
		works("syslog-ident", "redis", text(&c.SyslogIdent), "The program name in syslog.").with(immutable),
		works("syslog-facility", "local0", oneOf(&c.SyslogFacility, "user", "local0", "local1", "local2", "local3", "local4", "local5", "local6", "local7"), "The facility in syslog.").with(immutable),
		noEffect("hide-user-data-from-log", "no", boolean(new(bool)), "Keeps keys and values out of Redis's crash reports."),
		works("daemonize", "no", boolean(&c.Daemonize), "Moves the server to the background at start.").with(immutable),
		works("supervised", "no", oneOf(&c.Supervised, "upstart", "systemd", "auto", "no"), "Tells the service manager when the server is ready.").with(immutable),
		works("shutdown-timeout", "10", integer(&c.Replication.ShutdownTimeout, 0, maxInt32), "Seconds that a shutdown waits for replicas to catch up."),
		works("shutdown-on-sigint", "default", shutdownOptions(&c.ShutdownOnSigint), "The `SHUTDOWN` options that SIGINT implies."),
		works("shutdown-on-sigterm", "default", shutdownOptions(&c.ShutdownOnSigterm), "The `SHUTDOWN` options that SIGTERM implies."),
		works("oom-score-adj", "no", oneOf(&c.OOMScoreAdj, "no", "yes", "relative", "absolute"), "Changes how readily Linux kills the server when memory runs out."),
		works("oom-score-adj-values", "0 200 800", oomScores(&c.OOMScores), "The scores of a primary, a replica and a background child; only the first applies."),
		notBuilt("locale-collate", "", text(new(string)), "The locale by which `SORT ALPHA` and scripts order strings; Sorrel orders them by bytes.").allowing("C", "POSIX", "C.UTF-8", "C.utf8"),
		works("loadmodule", "", wordList(new([]string)), "Accepts the files of the built-in modules (`rejson.so`, `redistimeseries.so`, `redisbloom.so`) without opening them, and applies their arguments as settings. Any other module is refused.").with(directive),
	}
}

func monitoringSettings(c *Config) []*setting {
	return []*setting{
		works("http-port", "0", integer(&c.HTTPPort, 0, maxPort), "A port on the `bind` addresses that serves the web console, Prometheus metrics and health checks; 0 for none. Redis has no such setting."),
		works("http-console", "yes", boolean(&c.HTTPConsole), "Serves the web console on `http-port`. Redis has no such setting."),
		works("http-hosts", "", wordList(&c.HTTPHosts), "The host names by which browsers may reach the console, besides `localhost` and IP addresses. Redis has no such setting."),
		works("profile-port", "0", integer(&c.ProfilePort, 0, maxPort), "A loopback port that serves Go's pprof profiles; 0 for none. Redis has no such setting.").with(immutable | hidden),
		works("slowlog-log-slower-than", "10000", integer(&c.SlowlogMicros, -1, maxInt64), "Microseconds from which a command enters the slow log; -1 turns the log off."),
		works("slowlog-max-len", "128", integer(&c.SlowlogMaxLen, 0, maxInt), "How many commands the slow log keeps."),
		works("slowlog-entry-max-argc", "32", integer(&c.SlowlogMaxArgs, 2, maxInt32), "How many arguments the slow log keeps of a command."),
		works("slowlog-entry-max-string-len", "128", integer(&c.SlowlogMaxArgBytes, 1, maxInt), "How many bytes the slow log keeps of an argument."),
		works("latency-monitor-threshold", "0", integer(&c.LatencyThresholdMs, 0, maxInt64), "Milliseconds from which `LATENCY` records an event; 0 records none."),
		works("latency-tracking", "yes", boolean(&c.LatencyTracking), "Keeps a latency histogram for each command."),
		works("latency-tracking-info-percentiles", "50 99 99.9", percentiles(&c.LatencyPercentiles), "The percentiles that `INFO latencystats` shows."),
		notBuilt("key-memory-histograms", "no", boolean(new(bool)), "Keeps histograms of the memory that keys take, by type."),
	}
}

// directory takes a relative path from the directory that field already holds,
// as a chain of chdir calls would.
func directory(field *string) value {
	return newValue(field, "directory", same, func(path string) (string, error) {
		resolved := resolvePath(*field, path)
		info, err := os.Stat(resolved)
		switch {
		case path == "" || errors.Is(err, fs.ErrNotExist):
			return "", redisError("No such file or directory")
		case err != nil:
			return "", errors.Unwrap(err)
		case !info.IsDir():
			return "", redisError("Not a directory")
		}
		return resolved, nil
	})
}

func resolvePath(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

func shutdownOptions(field *[]string) value {
	return someOf(field, "default", "save", "nosave", "now", "force")
}

func oomScores(field *[]string) value {
	return newListValue(field, "three of -2000 to 2000", same, func(list []string) ([]string, error) {
		if len(list) != 3 {
			return nil, errors.New("wrong number of arguments")
		}
		for _, word := range list {
			if score, err := parseInteger(word); err != nil || score < -2000 || score > 2000 {
				return nil, redisError("Invalid oom-score-adj-values, elements must be between -2000 and 2000.")
			}
		}
		return list, nil
	})
}

func percentiles(field *[]float64) value {
	format := func(all []float64) (list []string) {
		for _, p := range all {
			list = append(list, strconv.FormatFloat(p, 'f', -1, 64))
		}
		return list
	}
	return newListValue(field, "numbers, 0 to 100", format, func(list []string) (all []float64, _ error) {
		for _, word := range list {
			p, err := strconv.ParseFloat(word, 64)
			if err != nil {
				return nil, redisError("Invalid latency-tracking-info-percentiles parameters")
			}
			if inRange := p >= 0 && p <= 100; !inRange {
				return nil, errors.New("latency-tracking-info-percentiles parameters should sit between [0.0,100.0]")
			}
			all = append(all, p)
		}
		return all, nil
	})
}

// LogLevels returns the values of loglevel.
func LogLevels() []string { return []string{"debug", "verbose", "notice", "warning", "nothing"} }
