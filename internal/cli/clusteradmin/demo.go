package clusteradmin

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/sorrel-db/sorrel/internal/cli/topology"
)

// demoNodes is the size of the cluster that Demo runs.
const demoNodes = 6

// Demo runs a cluster on loopback ports from a first one on, until the context ends, and leaves
// nothing behind. Each node is a process of a program, so that the user can kill one.
func (t *Tool) Demo(parent context.Context, program string, firstPort int) error {
	dir, err := os.MkdirTemp("", "sorrel-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithCancel(parent)
	defer stop()
	var addrs, pids []string
	for port := firstPort; port < firstPort+demoNodes; port++ {
		pid, err := t.startNode(ctx, &running, program, dir, strconv.Itoa(port))
		if err != nil {
			return err
		}
		addrs, pids = append(addrs, "127.0.0.1:"+strconv.Itoa(port)), append(pids, fmt.Sprintf("%d is process %s", port, pid))
	}
	t.Yes = true
	if err := t.Create(ctx, addrs, 1); err != nil {
		return err
	}
	t.Say("\nTry it from another terminal:\n  sorrel cli -c -p %d\n  sorrel cluster status %s", firstPort, addrs[0])
	t.Say("Kill a primary to see a failover:\n  %s", strings.Join(pids, "\n  "))
	t.Say("Ctrl-C stops the nodes and deletes %s.", dir)
	<-ctx.Done()
	return nil
}

// startNode returns once the new process, and not some other on its port, answers.
func (t *Tool) startNode(ctx context.Context, running *sync.WaitGroup, program, dir, port string) (pid string, _ error) {
	cmd := exec.CommandContext(ctx, program, "--port", port, "--bind", "127.0.0.1", "--cluster-enabled", "yes", "--cluster-node-timeout", "2000")
	cmd.Args[0], cmd.Dir = "sorrel", filepath.Join(dir, port) // the program's name chooses what it does
	if err := os.Mkdir(cmd.Dir, 0o700); err != nil {
		return "", err
	}
	log, err := os.Create(filepath.Join(cmd.Dir, "log"))
	if err != nil {
		return "", err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return "", err
	}
	alive, ended := context.WithCancelCause(ctx)
	running.Go(func() {
		_ = cmd.Wait() // its log says more
		text, _ := os.ReadFile(log.Name())
		lines := strings.Split(strings.TrimSpace(string(text)), "\n")
		ended(fmt.Errorf("the node on port %s has stopped (--port chooses other ports): %s", port, lines[len(lines)-1]))
	})
	pid = strconv.Itoa(cmd.Process.Pid)
	return pid, topology.Poll(alive, func() (bool, error) {
		info, _ := t.Nodes.Call(alive, "127.0.0.1:"+port, "INFO")
		return topology.Field(info, "process_id") == pid && topology.Field(info, "loading") == "0", nil
	})
}
