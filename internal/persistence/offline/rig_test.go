package offline_test

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/persistence/datadir"
	"github.com/sorrel-db/sorrel/internal/persistence/offline"
	"github.com/sorrel-db/sorrel/internal/server"
	"github.com/sorrel-db/sorrel/internal/vfs"
	"github.com/sorrel-db/sorrel/test/client"
	"github.com/sorrel-db/sorrel/test/sorreltest"
)

// rig is a data directory, with a clock that stands still an hour ago until it is moved.
type rig struct {
	*testing.T
	disk vfs.FS
	dir  string
	now  *atomic.Int64
	out  *strings.Builder
}

func newRig(t *testing.T) rig {
	r := rig{t, vfs.OS{}, t.TempDir(), new(atomic.Int64), new(strings.Builder)}
	r.now.Store(time.Now().Add(-time.Hour).UnixMilli())
	return r
}

func (r rig) in(dir string) rig {
	r.dir = dir
	return r
}

func (r rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatalf("%v\n%s", err, r.out)
	}
}

func (r rig) clock() time.Time        { return time.UnixMilli(r.now.Load()) }
func (r rig) path(name string) string { return filepath.Join(r.dir, name) }

func (r rig) launch(args ...string) (*server.Server, error) {
	return sorreltest.Launch(r.T, server.Options{FS: r.disk, Clock: r.clock, Log: slog.New(slog.DiscardHandler)}, append(args, "--dir", r.dir)...)
}

// run starts a server, sends it commands a second apart, and stops it with no final snapshot.
func (r rig) run(commands ...string) {
	r.Helper()
	srv, err := r.launch()
	r.check(err)
	defer srv.Close()
	conn := client.Connect(r.T, srv.Addresses()[0].String(), 2)
	for _, command := range commands {
		r.now.Add(1000)
		_, err := conn.Call(strings.Fields(command)...)
		r.check(err)
		for poll := time.Tick(time.Millisecond); command == "BGREWRITEAOF"; <-poll {
			info, err := conn.Call("INFO", "persistence")
			if r.check(err); strings.Contains(info.Text, "aof_rewrite_in_progress:0") && strings.Contains(info.Text, "aof_rewrite_scheduled:0") {
				break
			}
		}
	}
}

// served returns the strings that a server finds in database 0, or why it does not start.
func (r rig) served(args ...string) string {
	r.Helper()
	srv, err := r.launch(args...)
	if srv != nil {
		defer srv.Close()
	}
	if err != nil {
		return "error: " + err.Error()
	}
	conn := client.Connect(r.T, srv.Addresses()[0].String(), 2)
	keys, err := conn.Call("KEYS", "*")
	r.check(err)
	var pairs []string
	for _, key := range slices.Sorted(slices.Values(keys.Strings())) {
		value, err := conn.Do("GET", key)
		r.check(err)
		pairs = append(pairs, key+"="+value.Text)
	}
	return strings.Join(pairs, " ")
}

func (r rig) expectServed(want string, args ...string) {
	r.Helper()
	if got := r.served(args...); got != want {
		r.Errorf("a server finds %q, want %q\n%s", got, want, r.out)
	}
}

func (r rig) expectIn(got fmt.Stringer, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if !strings.Contains(got.String(), part) {
			r.Errorf("%q is missing from:\n%s", part, got)
		}
	}
}

func (r rig) expectError(err error, part string) {
	r.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		r.Errorf("got the error %v, want one with %q", err, part)
	}
}

func (r rig) tool() *offline.Tool {
	settings, err := config.Load([]string{"--dir", r.dir}, nil)
	r.check(err)
	target, err := server.NewOffline(settings)
	r.check(err)
	r.Cleanup(target.Engine.Close)
	r.out.Reset()
	return &offline.Tool{Layout: datadir.LayoutOf(r.disk, settings.Current()), Target: target, Out: r.out}
}

func (r rig) read(path string) string {
	file, err := r.disk.Open(path, os.O_RDONLY)
	r.check(err)
	defer file.Close()
	text, err := io.ReadAll(io.NewSectionReader(file, 0, 1<<30))
	r.check(err)
	return string(text)
}

func (r rig) write(path, text string) {
	file, err := r.disk.Open(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	r.check(err)
	_, err = file.WriteAt([]byte(text), 0)
	r.check(errors.Join(err, file.Sync(), file.Close(), r.disk.SyncDir(filepath.Dir(path))))
}

// damage changes a word in the last of the files that match a pattern and have it.
func (r rig) damage(pattern, word string) {
	r.Helper()
	paths, _ := filepath.Glob(r.path(pattern))
	for _, path := range slices.Backward(paths) {
		if text := r.read(path); strings.Contains(text, word) {
			r.write(path, strings.Replace(text, word, strings.Repeat("?", len(word)), 1))
			return
		}
	}
	r.Fatalf("no file %s has %q", pattern, word)
}

// snapshotOf returns an RDB file of what some commands leave.
func (r rig) snapshotOf(commands ...string) string {
	r = r.in(r.TempDir())
	r.disk = vfs.OS{}
	r.run(append(commands, "SAVE")...)
	return r.read(r.path("dump.rdb"))
}

func encode(commands ...string) (text string) {
	for _, command := range commands {
		text += string(client.Encode(strings.Fields(command)))
	}
	return text
}
