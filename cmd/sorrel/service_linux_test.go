package main

import (
	"bytes"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sorrel-db/sorrel/test/sorreltest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestDaemon(t *testing.T) {
	port := sorreltest.FreePort(t)
	start := func() (*exec.Cmd, []byte, error) {
		cmd := program(t, "-", "--daemonize", "yes", "--pidfile", "pid")
		cmd.Stdin = strings.NewReader("port " + port + "\n")
		output, err := cmd.CombinedOutput()
		return cmd, output, err
	}
	cmd, output, err := start()
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	pidFile := filepath.Join(cmd.Dir, "pid")
	text, err := os.ReadFile(pidFile)
	must(t, err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	must(t, err)
	defer func() {
		must(t, syscall.Kill(pid, syscall.SIGTERM))
		sorreltest.Await(t, "the end", func() bool { _, err := os.Stat(pidFile); return err != nil })
	}()
	c := sorreltest.Connect(t, "127.0.0.1:"+port)
	must(t, syscall.Kill(pid, syscall.SIGHUP))
	if _, output, err = start(); err == nil || !bytes.Contains(output, []byte("Failed listening on port "+port)) {
		t.Errorf("a second start gives %v and %q", err, output)
	}
	if got := c.Info("process_id"); got != int64(pid) || pid == cmd.Process.Pid {
		t.Errorf("the server is %d, its PID file says %d and its parent was %d", got, pid, cmd.Process.Pid)
	}
}

// supervise starts a server under a mock of systemd, and returns once it has said that it is ready.
func supervise(t *testing.T, cmd *exec.Cmd) {
	socket := filepath.Join(cmd.Dir, "n")
	manager, err := net.ListenPacket("unixgram", socket)
	must(t, err)
	hear := func(want string) {
		t.Helper()
		must(t, manager.SetDeadline(time.Now().Add(30*time.Second)))
		message := make([]byte, 256)
		if n, _, err := manager.ReadFrom(message); !bytes.HasPrefix(message[:n], []byte(want)) {
			t.Errorf("got %q and %v, want %s", message[:n], err, want)
		}
	}
	cmd.Env, cmd.Args = append(cmd.Env, "NOTIFY_SOCKET="+socket), append(cmd.Args, "--supervised", "auto")
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	must(t, cmd.Start())
	t.Cleanup(func() {
		hear("STOPPING=1")
		_ = cmd.Wait() // it reports the cancellation
		must(t, manager.Close())
	})
	hear("READY=1")
}

func TestUnderSystemd(t *testing.T) {
	port := sorreltest.FreePort(t)
	cmd := program(t, "--port", port, "--daemonize", "yes")
	supervise(t, cmd)
	c := sorreltest.Connect(t, "127.0.0.1:"+port)
	c.Expect("INFO server", "process_id:"+strconv.Itoa(cmd.Process.Pid)+`\\r\\nprocess_supervised:systemd`)
	_ = c.Send("CONFIG", "SET", "oom-score-adj-values", "1000 1000 1000", "oom-score-adj", "absolute")
	c.Hear("OK")
	if score, _ := os.ReadFile("/proc/" + strconv.Itoa(cmd.Process.Pid) + "/oom_score_adj"); string(score) != "1000\n" {
		t.Errorf("the OOM score is %q", score)
	}
}

func TestFloodLeavesDescriptorsForTheData(t *testing.T) {
	const files = 256
	port := sorreltest.FreePort(t)
	cmd := program(t, "--port", port, "--maxclients", "4000000000") // more than even root may have
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", "ulimit -n " + strconv.Itoa(files) + ` && exec "$@"`, "sh"}, cmd.Args...)
	cmd.Env = append(cmd.Env, "GOMAXPROCS=2")
	supervise(t, cmd)
	c := sorreltest.Connect(t, "127.0.0.1:"+port)
	most := c.Info("maxclients")
	for range 2 * files {
		sorreltest.Connect(t, "127.0.0.1:"+port)
	}
	c.AwaitInfo("rejected_connections", 1+2*files-most)
	c.Expect("SET k v", "OK")
	c.Expect("SAVE", "OK")
	c.Expect("CONFIG SET maxclients 4000000000", "try with "+strconv.FormatInt(most, 10))
}
