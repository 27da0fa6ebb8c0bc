//go:build unix

package logs

import (
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/sorrel-db/sorrel/internal/config"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestFileFollowsRotationAndLevel(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	settings, err := config.Load([]string{"--logfile", path, "--log-format", "json"}, nil)
	must(t, err)
	log, err := Open(settings)
	must(t, err)
	log.Info("first\nline")
	log.Debug("unseen")
	must(t, os.Rename(path, path+".1"))
	must(t, settings.Set([]config.Pair{{Name: "loglevel", Value: "debug"}}))
	log.Debug("second")
	must(t, os.Rename(path, path+".2"))
	must(t, os.WriteFile(path, nil, 0o600))
	log.Warn("third")
	for suffix, want := range map[string]string{".1": "first\nline", ".2": "second", "": "third"} {
		text, err := os.ReadFile(path + suffix)
		must(t, err)
		var line struct{ Msg string }
		if err := json.Unmarshal(text, &line); err != nil || line.Msg != want {
			t.Errorf("log%s holds %s, want only %q", suffix, text, want)
		}
	}
}

func TestSyslogMayStartLateAndStall(t *testing.T) {
	path, cfg := filepath.Join(t.TempDir(), "s"), config.Default()
	cfg.SyslogFacility = "local1"
	handler, err := newSyslog(path, cfg, func(w io.Writer) slog.Handler { return slog.NewTextHandler(w, nil) })
	if err == nil {
		t.Fatal("it has reached a socket that does not exist")
	}
	daemon, err := net.ListenPacket("unixgram", path)
	must(t, err)
	defer daemon.Close()
	log := slog.New(handler).With("k", "v")
	for range 5000 { // more than the socket holds
		log.Warn("careful")
	}
	must(t, daemon.SetDeadline(time.Now().Add(10*time.Second)))
	line := make([]byte, 1024)
	n, _, err := daemon.ReadFrom(line)
	if must(t, err); !regexp.MustCompile(`^<140>.* redis\[\d+\]: .*msg=careful k=v\n$`).Match(line[:n]) {
		t.Errorf("got %q", line[:n])
	}
}
