package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"syscall"
	"testing"

	"github.com/sorrel-db/sorrel/test/sorreltest"
)

// TestMain lets the test binary stand in for the program.
func TestMain(m *testing.M) {
	if os.Getenv("SORREL_TEST_CHILD") != "" {
		main()
	} else {
		m.Run()
	}
}

func program(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Env, cmd.Dir = append(os.Environ(), "SORREL_TEST_CHILD=1"), t.TempDir()
	return cmd
}

func TestStopsCleanly(t *testing.T) {
	for _, how := range []string{"SIGTERM", "SHUTDOWN"} {
		t.Run(how, func(t *testing.T) {
			if how == "SIGTERM" && runtime.GOOS == "windows" {
				t.Skip("Windows has no such signal")
			}
			port := sorreltest.FreePort(t)
			cmd := program(t, "--port", port, "--logfile", "log", "--pidfile", "pid")
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			read := func(name string) []byte {
				text, _ := os.ReadFile(filepath.Join(cmd.Dir, name))
				return text
			}
			pid := strconv.Itoa(cmd.Process.Pid)
			started := regexp.MustCompile(`(?s) PID: ` + pid + `.*Server initialized.*Ready to accept connections`)
			sorreltest.Await(t, "the start", func() bool { return started.Match(read("log")) })
			if got := string(read("pid")); got != pid+"\n" {
				t.Errorf("the PID file holds %q", got)
			}
			c := sorreltest.Connect(t, "127.0.0.1:"+port)
			c.Expect("SET k v", "OK")
			if how == "SHUTDOWN" {
				c.Post("SHUTDOWN")
			} else if err := cmd.Process.Signal(syscall.SIGTERM); err != nil {
				t.Fatal(err)
			}
			c.Closed()
			if err := cmd.Wait(); err != nil || read("pid") != nil {
				t.Errorf("it ended with %v and the PID file %q:\n%s", err, read("pid"), read("log"))
			}
		})
	}
}

func TestSaysWhyItCannotStart(t *testing.T) {
	taken := sorreltest.Start(t).Addr[len("127.0.0.1:"):]
	for want, args := range map[string][]string{
		"Failed listening on port " + taken: {"--port", taken},
		"maxclient":                         {"--maxclient", "5"},
		"nothing to listen on":              {"--port", "0"},
	} {
		if output, err := program(t, args...).CombinedOutput(); err == nil || !bytes.Contains(output, []byte(want)) {
			t.Errorf("%v: got %v and %q, want %q", args, err, output, want)
		}
	}
}
