// Command sorrel is an in-memory data server that stands in for redis-server.
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/sorrel-db/sorrel/internal/cli/display"
	"github.com/sorrel-db/sorrel/internal/cli/shell"
	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/server"
	"github.com/sorrel-db/sorrel/internal/version"
)

const usage = `Usage: sorrel [FILE] [-] [--name value ...]

Starts the server. Settings come from FILE, in the format of redis.conf, then from
standard input if there is a "-", then from the flags.

  sorrel
  sorrel --port 7000 --requirepass SECRET
  sorrel /etc/redis/redis.conf --loglevel verbose
  sorrel sentinel.conf --sentinel
  sorrel --version

These talk to running servers:

  sorrel cli        is a client with a prompt, in place of redis-cli
  sorrel cluster    creates, changes, checks and imports clusters, and runs a demo

These work on the files of a stopped server:

  sorrel check      verifies a snapshot or a data directory, and can salvage it
  sorrel restore    goes back to an earlier moment, or to a backup
  sorrel export     writes a directory for Redis or Valkey

Each has --help. Under the name redis-server, redis-sentinel, redis-cli or redis-check-rdb,
the program acts as that one.
`

func main() {
	if err := run(commandFor(os.Args[0], os.Args[1:])); err != nil {
		if !errors.Is(err, shell.ErrReported) {
			display.OutputOf(os.Stderr).Printf("sorrel: %v\n", err)
		}
		os.Exit(1)
	}
}

// commandFor returns the arguments that make the program act as the one whose name it has.
func commandFor(program string, args []string) []string {
	switch name := strings.TrimSuffix(strings.ToLower(filepath.Base(program)), ".exe"); {
	case strings.HasSuffix(name, "-cli"):
		return append([]string{"cli"}, args...)
	case strings.HasSuffix(name, "-check-rdb"):
		return append([]string{"check"}, args...)
	case strings.HasSuffix(name, "-sentinel") && !asksAbout(args):
		return append(args, "--sentinel")
	}
	return args
}

// asksAbout reports whether the arguments only ask for help or for the version.
func asksAbout(args []string) bool {
	return len(args) == 1 && slices.Contains([]string{"-h", "--help", "help", "-v", "--version"}, args[0])
}

func run(args []string) error {
	switch {
	case len(args) == 0:
	case args[0] == "cli":
		return runCLI(args[1:])
	case args[0] == "cluster":
		return runClusterTool(args[1:])
	case offlineCommand(args[0]) != nil:
		return runOffline(args, os.Stdout)
	case asksAbout(args) && strings.Contains(args[0], "-v"):
		printVersion()
		return nil
	case asksAbout(args):
		fmt.Print(usage)
		return nil
	}
	var input bytes.Buffer
	settings, err := config.Load(args, io.TeeReader(os.Stdin, &input))
	if err != nil {
		return err
	}
	return server.Run(settings, input.Bytes())
}

func printVersion() { fmt.Printf("Sorrel %s (Redis v=%s)\n", version.Sorrel, version.Redis) }

func runClusterTool(args []string) error {
	ctx, stop := untilSignal()
	defer stop()
	return runCluster(ctx, args, &display.Dialog{In: os.Stdin, Out: display.OutputOf(os.Stdout)})
}

// untilSignal returns a context that ends at the first request to stop. A second ends the process.
func untilSignal() (context.Context, context.CancelFunc) {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
