package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/sorrel-db/sorrel/test/client"
	"github.com/sorrel-db/sorrel/test/sorreltest"
)

// serve starts the program on a directory, and waits until it serves the data.
func serve(t *testing.T, dir string, args ...string) (*exec.Cmd, string) {
	t.Helper()
	port := sorreltest.FreePort(t)
	log := filepath.Join(t.TempDir(), "log")
	cmd := program(t, append([]string{"--dir", dir, "--port", port, "--logfile", log}, args...)...)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	sorreltest.Await(t, "the start", func() bool {
		text, _ := os.ReadFile(log)
		if bytes.Contains(text, []byte("level=ERROR")) {
			t.Fatalf("%s", text)
		}
		return bytes.Contains(text, []byte("Ready to accept connections"))
	})
	return cmd, "127.0.0.1:" + port
}

// counters adds one to both of a writer's two counters, each in its own way.
var counters = []func(a, b string, next int64) [][]string{
	func(a, b string, next int64) [][]string {
		return [][]string{{"MSET", a, strconv.FormatInt(next, 10), b, strconv.FormatInt(next, 10)}}
	},
	func(a, b string, _ int64) [][]string {
		return [][]string{{"MULTI"}, {"INCR", a}, {"INCR", b}, {"EXEC"}}
	},
	func(a, b string, _ int64) [][]string {
		return [][]string{{"EVAL", "redis.call('incr', ARGV[1]) return redis.call('incr', ARGV[2])", "0", a, b}}
	},
}

func TestKillLosesNothingAcknowledged(t *testing.T) {
	const writers, ballast = 6, "200000"
	dir := t.TempDir()
	var acknowledged [writers]atomic.Int64
	for round, during := range []string{"PING", "BGSAVE", "BGREWRITEAOF", "BGSAVE", "BGREWRITEAOF", ""} {
		cmd, addr := serve(t, dir)
		c := sorreltest.Connect(t, addr)
		if round == 0 {
			if _, err := c.Call("EVAL", "for i = 1, ARGV[1] do redis.call('set', i, i) end", "0", ballast); err != nil {
				t.Fatal(err)
			}
		}
		c.Expect("GET "+ballast, ballast)
		var writing sync.WaitGroup
		var total atomic.Int64
		for w := range writers {
			a, b := fmt.Sprint("a", w), fmt.Sprint("b", w)
			found := c.Ask("MGET " + a + " " + b).Strings()
			count, _ := strconv.ParseInt(found[0], 10, 64)
			if found[0] != found[1] || count < acknowledged[w].Load() {
				t.Fatalf("round %d: writer %d has %q, and %d were acknowledged", round, w, found, acknowledged[w].Load())
			}
			conn := client.Connect(t, addr, 2)
			writing.Go(func() {
				for ; ; total.Add(1) {
					count++
					replies, err := conn.Pipeline(counters[w%len(counters)](a, b, count)...)
					if err != nil {
						return
					} else if last := replies[len(replies)-1]; last.IsError() {
						t.Error(last)
						return
					}
					acknowledged[w].Store(count)
				}
			})
		}
		sorreltest.Await(t, "some writes", func() bool { return total.Load() > 300 })
		if during != "" {
			c.Expect(during, "started|PONG")
			// The first time the kill comes in the middle of the file, and the second around its end.
			before := total.Load()
			sorreltest.Await(t, "more writes", func() bool {
				return total.Load() > before && (round < 3 || c.Info("rdb_bgsave_in_progress")+c.Info("aof_rewrite_in_progress") == 0)
			})
		}
		if err := cmd.Process.Kill(); err != nil {
			t.Fatal(err)
		}
		_ = cmd.Wait() // it reports the kill
		writing.Wait()
	}
}

func TestSignalSavesAsConfigured(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no such signal")
	}
	for option, saves := range map[string]bool{"default": true, "nosave": false} {
		dir := t.TempDir()
		cmd, addr := serve(t, dir, "--appendonly", "no", "--shutdown-on-sigterm", option)
		sorreltest.Connect(t, addr).Expect("SET k v", "OK")
		if err := errors.Join(cmd.Process.Signal(syscall.SIGTERM), cmd.Wait()); err != nil {
			t.Fatal(err)
		}
		if _, err := os.Stat(filepath.Join(dir, "dump.rdb")); (err == nil) != saves {
			t.Errorf("with %s: %v", option, err)
		}
	}
}

func TestDamagedSnapshotEndsTheProcess(t *testing.T) {
	cmd := program(t, "--port", sorreltest.FreePort(t))
	if err := os.WriteFile(filepath.Join(cmd.Dir, "dump.rdb"), []byte("REDIS0011\x00\x05key"), 0o600); err != nil {
		t.Fatal(err)
	}
	output, err := cmd.CombinedOutput()
	for _, want := range []string{"dump.rdb", "offset", "sorrel check"} {
		if err == nil || !bytes.Contains(output, []byte(want)) {
			t.Errorf("got %v and %s, want %q", err, output, want)
		}
	}
}
