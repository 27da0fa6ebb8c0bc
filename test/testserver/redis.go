// Package testserver starts servers for tests, on loopback, and stops them when the test ends.
package testserver

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
)

// Server is a running server.
type Server struct {
	Addr string // Its host and port.
}

// Starter starts an empty server with arguments as redis-server takes them.
type Starter func(t testing.TB, args ...string) *Server

// StartRedis starts the Redis 8.8 that SORREL_REDIS_SERVER names, or else redis-server from PATH.
// Without one it skips the test, or fails it when SORREL_REQUIRE_PEERS is 1.
func StartRedis(t testing.TB, args ...string) *Server {
	t.Helper()
	program := RedisProgram(t)
	var err error
	// Where ports cannot be reserved, another process can take the free port before Redis binds it.
	for range 3 {
		var server *Server
		if server, err = launch(t, program, args); err == nil {
			return server
		}
	}
	t.Fatal(err)
	return nil
}

// RedisProgram returns the program that StartRedis runs, and does without one as that does.
func RedisProgram(t testing.TB) string {
	t.Helper()
	program, err := findRedis()
	if err != nil {
		stop := t.Skipf
		if os.Getenv("SORREL_REQUIRE_PEERS") == "1" {
			stop = t.Fatalf
		}
		stop("this test needs Redis 8.8, on PATH or in SORREL_REDIS_SERVER: %v", err)
	}
	return program
}

func findRedis() (string, error) {
	program := cmp.Or(os.Getenv("SORREL_REDIS_SERVER"), "redis-server")
	version, err := exec.Command(program, "--version").Output()
	if err == nil && !strings.Contains(string(version), "Redis server v=8.8.") {
		err = fmt.Errorf("%s is %s", program, strings.TrimSpace(string(version)))
	}
	return program, err
}

// launch learns from the log, not by connecting, that Redis is ready: the port may be someone else's.
func launch(t testing.TB, program string, args []string) (*Server, error) {
	port := FreePort(t)
	addr := "127.0.0.1:" + port
	cmd := exec.Command(program, "--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", t.TempDir())
	if slices.Contains(args, "--cluster-enabled") { // whose default port may not exist
		cmd.Args = append(cmd.Args, "--cluster-port", FreePort(t))
	}
	cmd.Args = append(cmd.Args, args...)
	cmd.SysProcAttr = dieWithParent()
	output, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	cmd.Stderr = cmd.Stdout
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	kill := func() { _ = cmd.Process.Kill() }
	t.Cleanup(func() {
		kill()
		_ = cmd.Wait() // It reports the kill.
	})
	defer time.AfterFunc(30*time.Second, kill).Stop()

	var log []string
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if strings.Contains(lines.Text(), "Ready to accept connections") {
			go func() { _, _ = io.Copy(io.Discard, output) }()
			return &Server{Addr: addr}, nil
		}
		log = append(log, lines.Text())
	}
	return nil, fmt.Errorf("%s did not start:\n%s", cmd, strings.Join(log, "\n"))
}
