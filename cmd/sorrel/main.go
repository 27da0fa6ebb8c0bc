// Command sorrel is an in-memory data server that stands in for redis-server.
package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"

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

These work on the files of a stopped server, and each has --help:

  sorrel check      verifies a snapshot or a data directory, and can salvage it
  sorrel restore    goes back to an earlier moment, or to a backup
  sorrel export     writes a directory for Redis or Valkey
`

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "sorrel:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) > 0 && offlineCommand(args[0]) != nil {
		return runOffline(args, os.Stdout)
	}
	if len(args) == 1 {
		switch args[0] {
		case "-h", "--help":
			fmt.Print(usage)
			return nil
		case "-v", "--version":
			fmt.Printf("Sorrel %s (Redis v=%s)\n", version.Sorrel, version.Redis)
			return nil
		}
	}
	if strings.HasSuffix(os.Args[0], "-sentinel") { // a link in place of redis-sentinel
		args = append(args, "--sentinel")
	}
	var input bytes.Buffer
	settings, err := config.Load(args, io.TeeReader(os.Stdin, &input))
	if err != nil {
		return err
	}
	return server.Run(settings, input.Bytes())
}
