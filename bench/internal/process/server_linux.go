// Package process installs, starts and stops the servers of a benchmark, and
// reads what the kernel knows about them. Only the bench command may use it.
package process

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/sorrel-db/sorrel/bench/internal/wire"
	"github.com/sorrel-db/sorrel/bench/internal/workload"
)

const startTimeout = 5 * time.Minute

// Child is a running program in a process group of its own.
type Child struct {
	pid    int
	kill   context.CancelFunc
	exited chan struct{}
}

// Spawn runs argv on the given cores. They are set before the program starts,
// so that a Go runtime sizes itself for them. The child and its own children die
// when ctx ends. prepare may set up the command's files.
func Spawn(ctx context.Context, cores []int, argv []string, prepare func(*exec.Cmd)) (*Child, error) {
	list := make([]string, len(cores))
	for i, core := range cores {
		list[i] = strconv.Itoa(core)
	}
	ctx, kill := context.WithCancel(ctx)
	cmd := exec.CommandContext(ctx, "taskset", append([]string{"-c", strings.Join(list, ",")}, argv...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	prepare(cmd)
	if err := cmd.Start(); err != nil {
		kill()
		return nil, err
	}
	c := &Child{pid: cmd.Process.Pid, kill: kill, exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // Being killed is the usual end; an early one shows as a lost connection.
		close(c.exited)
	}()
	return c, nil
}

// Kill ends the child and waits for it.
func (c *Child) Kill() {
	c.kill()
	<-c.exited
}

// Spec says how to start a server that takes redis-server's flags.
type Spec struct {
	Binary string
	Cores  []int
	// Flags follow, and so override, those that turn persistence off.
	Flags []string
}

// Server is a server with a loopback port and a directory of its own.
type Server struct {
	*Child
	Port int
	spec Spec
	dir  string
}

// Start starts a server in a new directory under parent and waits until it serves.
func Start(ctx context.Context, parent string, spec Spec) (*Server, error) {
	port, err := FreePort()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(parent, "server")
	if err != nil {
		return nil, err
	}
	s := &Server{Port: port, spec: spec, dir: dir}
	if err := s.launch(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// ListenerFile listens on a loopback port that the kernel chooses, in a form
// that a child can inherit.
func ListenerFile() (file *os.File, port int, err error) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, 0, err
	}
	file, err = listener.File()
	return file, listener.Addr().(*net.TCPAddr).Port, errors.Join(err, listener.Close())
}

// FreePort returns a loopback port that is unused for now.
func FreePort() (int, error) {
	listener, port, err := ListenerFile()
	if err != nil {
		return 0, err
	}
	return port, listener.Close()
}

func (s *Server) logPath() string { return filepath.Join(s.dir, "output.log") }

func (s *Server) launch(ctx context.Context) error {
	log, err := os.Create(s.logPath())
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	argv := slices.Concat([]string{s.spec.Binary, "--bind", "127.0.0.1", "--port", strconv.Itoa(s.Port),
		"--save", "", "--appendonly", "no"}, s.spec.Flags)
	s.Child, err = Spawn(ctx, s.spec.Cores, argv, func(cmd *exec.Cmd) {
		cmd.Dir, cmd.Stdout, cmd.Stderr = s.dir, log, log
	})
	if err != nil {
		return err
	}
	for deadline := time.Now().Add(startTimeout); time.Now().Before(deadline); {
		_, err = s.Do("GET", "ready")
		var reply wire.ReplyError
		if errors.As(err, &reply) && (strings.HasPrefix(string(reply), "CLUSTERDOWN") || strings.HasPrefix(string(reply), "MASTERDOWN")) {
			return nil // A new node has no slots, and a new member no group.
		}
		if err == nil || errors.As(err, &reply) && !strings.HasPrefix(string(reply), "LOADING") {
			return err
		}
		select {
		case <-s.exited:
			return s.Explain(errors.New("did not start"))
		case <-time.After(2 * time.Millisecond):
		}
	}
	return fmt.Errorf("not serving after %v: %w", startTimeout, err)
}

// Explain adds the server's last words to err if the server has exited.
func (s *Server) Explain(err error) error {
	const maxBytes = 300
	if err == nil || errors.As(err, new(wire.ReplyError)) {
		return err
	}
	select {
	case <-s.exited:
	case <-time.After(200 * time.Millisecond): // Sockets close a little before the exit is known.
		return err
	}
	log, _ := os.ReadFile(s.logPath())
	start := bytes.Index(log, []byte("panic: "))
	if start < 0 {
		start = max(0, len(log)-maxBytes)
	}
	return fmt.Errorf("%w; the server exited: %s", err, bytes.TrimSpace(log[start:min(len(log), start+maxBytes)]))
}

// Restart shuts the server down cleanly, starts it again on the given cores, and
// returns the time from that start to its first reply other than LOADING.
func (s *Server) Restart(ctx context.Context, cores []int) (time.Duration, error) {
	if err := syscall.Kill(s.pid, syscall.SIGTERM); err != nil {
		return 0, err
	}
	select {
	case <-s.exited:
		s.kill()
	case <-time.After(wire.Patience):
		return 0, errors.New("did not stop on SIGTERM")
	}
	s.spec.Cores = cores
	start := time.Now()
	err := s.launch(ctx)
	return time.Since(start), err
}

// Close kills the server and removes its directory.
func (s *Server) Close() {
	if s.Child != nil {
		s.Kill()
	}
	_ = os.RemoveAll(s.dir) // The parent's removal reports what is left.
}

// Do runs one command on a connection of its own.
func (s *Server) Do(args ...string) (string, error) {
	client, err := wire.Dial(s.Port)
	if err != nil {
		return "", err
	}
	defer func() { _ = client.Close() }()
	return client.Do(args...)
}

// Expect runs one command and fails unless it has the given reply.
func (s *Server) Expect(want int, args ...string) error {
	got, err := s.Do(args...)
	if err == nil && got != strconv.Itoa(want) {
		return fmt.Errorf("%s is %s, not %d", args[0], got, want)
	}
	return err
}

// Load sends a data set.
func (s *Server) Load(data workload.Dataset) error {
	client, err := wire.Dial(s.Port)
	if err != nil {
		return err
	}
	defer func() { _ = client.Close() }()
	return client.Pipe(data.Batches())
}

// Binary returns the server's program.
func (s *Server) Binary() string { return s.spec.Binary }
