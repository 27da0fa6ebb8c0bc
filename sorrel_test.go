package sorrel_test

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel"
	"github.com/sorrel-db/sorrel/internal/cpu"
	"github.com/sorrel-db/sorrel/test/sorreltest"
)

func TestWithoutADirectoryNoDataIsReadOrWritten(t *testing.T) {
	t.Chdir(t.TempDir())
	other := start(t, sorrel.Options{Dir: "."})
	expect(t, other, "SET k theirs", "OK")
	other.Close()
	before, _ := os.ReadFile("dump.rdb")

	srv := start(t, sorrel.Options{})
	expect(t, srv, "GET k", "<nil>")
	if got, err := srv.Do(t.Context(), "SAVE"); err == nil {
		t.Errorf("SAVE gave %v", got)
	}
	if err := srv.Close(); err != nil || srv.Addr() != "" {
		t.Errorf("Close gave %v, and the address is %q", err, srv.Addr())
	}
	if after, _ := os.ReadFile("dump.rdb"); len(before) == 0 || string(after) != string(before) {
		t.Errorf("the snapshot went from %q to %q", before, after)
	}
}

func TestARepliedWriteIsInTheJournal(t *testing.T) {
	dir, crashed := filepath.Join(t.TempDir(), "new"), t.TempDir()
	srv := start(t, sorrel.Options{Dir: dir, Settings: map[string]string{"appendfsync": "always"}})
	expect(t, srv, "SET k v", "OK")
	if err := os.CopyFS(crashed, os.DirFS(dir)); err != nil {
		t.Fatal(err)
	}
	expect(t, start(t, sorrel.Options{Dir: crashed}), "GET k", "v")
	if second, err := sorrel.Start(sorrel.Options{Dir: dir}); err == nil {
		second.Close()
		t.Error("two servers share a directory")
	}
}

func TestPortAndShutdown(t *testing.T) {
	srv := start(t, sorrel.Options{Addr: "127.0.0.1:0", Settings: map[string]string{"requirepass": "a b"}})
	expect(t, srv, "SET k v", "OK")
	c := sorreltest.Connect(t, srv.Addr())
	c.Expect("GET k", "NOAUTH")
	expectError(t, srv, "SHUTDOWN", sorrel.ErrClosed)
	<-srv.Done()
	c.Closed()
	expectError(t, srv, "PING", sorrel.ErrClosed)
	if _, err := srv.Dial(t.Context(), "", ""); !errors.Is(err, net.ErrClosed) || srv.Close() != nil {
		t.Errorf("Dial gave %v, and Close %v", err, srv.Close())
	}
}

func TestSettings(t *testing.T) {
	file := filepath.Join(t.TempDir(), "redis.conf")
	if err := os.WriteFile(file, []byte("databases 2\nmaxclients 7\nsave 5 5\ndir /\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	srv := start(t, sorrel.Options{Dir: t.TempDir(), Settings: map[string]string{"include": file, "databases": "3", "save": "9 9"}})
	expect(t, srv, "CONFIG GET databases maxclients save", "map[databases:3 maxclients:7 save:9 9]")

	for line, want := range map[string]string{
		"maxmemmory 1": "maxmemory", "daemonize yes": "process", "logfile log": "Options.Log", "appendonly yes": "Options.Dir",
		"dir .": "Options.Dir", "cluster-enabled yes": "Options.Dir", "port 1": "Options.Addr", "include " + file: "Options.Dir",
	} {
		name, value, _ := strings.Cut(line, " ")
		if _, err := sorrel.Start(sorrel.Options{Addr: "127.0.0.1:0", Settings: map[string]string{name: value}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want a word of %s", line, err, want)
		}
	}
}

// useAndClose closes a server that has much data, and a client in every kind of wait.
func useAndClose(t *testing.T, opts sorrel.Options) {
	srv, err := sorrel.Start(opts)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, srv, "SETBIT big 400000000 1", "0")
	expect(t, srv, "MSET a 1 b 2", "OK")
	expect(t, connect(t, srv), "WATCH a", "OK")
	unread, err := srv.Dial(t.Context(), "", "")
	if err != nil {
		t.Fatal(err)
	}
	defer unread.Close()
	_, _ = io.WriteString(unread, "MONITOR\r\n")
	waits := []func() (sorrel.Reply, error){begin(context.Background(), srv, "BLPOP jobs 0"), begin(context.Background(), connect(t, srv), "WAIT 1 0")}
	awaitInfo(t, srv, "blocked_clients:2")
	if opts.Dir == "" {
		expect(t, srv, "CONFIG SET busy-reply-threshold 1", "OK")
		waits = append(waits, begin(context.Background(), srv, "EVAL while(1)do--[[]]end 1 a"))
		sorreltest.Await(t, "the script", func() bool {
			_, err := srv.Do(t.Context(), "GET", "a")
			return err != nil
		})
	}
	if err := srv.Close(); err != nil {
		t.Fatal(err)
	}
	for _, outcome := range waits {
		if got, err := outcome(); !errors.Is(err, sorrel.ErrClosed) {
			t.Errorf("a waiting command gave %v and %v", got, err)
		}
	}
}

type holdings struct{ goroutines, files, heapKB, residentKB int }

// held reads what the process holds. Outside Linux, files and residentKB are 0.
func held() holdings {
	runtime.GC()
	debug.FreeOSMemory()
	var heap runtime.MemStats
	runtime.ReadMemStats(&heap)
	files, _ := os.ReadDir("/proc/self/fd")
	status, _ := os.ReadFile("/proc/self/status")
	h := holdings{goroutines: runtime.NumGoroutine(), files: len(files), heapKB: int(heap.HeapAlloc >> 10)}
	if found := regexp.MustCompile(`RssAnon:\s*(\d+)`).FindSubmatch(status); found != nil && !cpu.RaceDetector { // which keeps memory of its own
		h.residentKB, _ = strconv.Atoi(string(found[1]))
	}
	return h
}

func TestCloseReturnsEverything(t *testing.T) {
	round := func() {
		useAndClose(t, sorrel.Options{})
		useAndClose(t, sorrel.Options{Addr: "127.0.0.1:0", Dir: t.TempDir(), Settings: map[string]string{"save": "", "appendonly": "yes"}})
	}
	round() // for what the runtime sets up once
	before := held()
	round()
	round()
	// Collecting would close a forgotten file, so they are counted first.
	if files, _ := os.ReadDir("/proc/self/fd"); len(files) > before.files {
		t.Errorf("%d files are open, up from %d", len(files), before.files)
	}
	var after holdings
	defer func() { t.Logf("from %+v to %+v", before, after) }()
	sorreltest.Await(t, "all to be returned", func() bool {
		after = held()
		return after.goroutines <= before.goroutines && after.heapKB < before.heapKB+256 && after.residentKB < before.residentKB+20<<10
	})
	stacks := make([]byte, 1<<20)
	if stacks = stacks[:runtime.Stack(stacks, true)]; strings.Contains(string(stacks), "sorrel/internal/") {
		t.Errorf("goroutines are left:\n%s", stacks)
	}
}
