package persistence_test

import (
	"cmp"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/sorrel-db/sorrel/internal/persistence"
	"github.com/sorrel-db/sorrel/internal/server"
	"github.com/sorrel-db/sorrel/internal/vfs/vfstest"
	"github.com/sorrel-db/sorrel/test/sorreltest"
)

// site is a data directory on a file system in memory, with a clock.
type site struct {
	t     *testing.T
	dir   string // exists on the real file system too, as the setting demands
	fs    *vfstest.FS
	clock *sorreltest.Clock
	log   slog.Handler
}

// node is a server that runs on a site, and a connection to it.
type node struct {
	sorreltest.Client
	site
	server *server.Server
}

func newSite(t *testing.T) site {
	dir := t.TempDir()
	return site{t, dir, vfstest.New(dir), new(sorreltest.Clock), slog.DiscardHandler}
}

func (s site) on(fs *vfstest.FS) site {
	s.fs = fs
	return s
}

// killed returns the site as a new process would find it.
func (s site) killed() site { return s.on(s.fs.Kill()) }

// try starts a server with settings, in which a pair of single quotes stands for an empty value.
func (s site) try(settings string) (*node, error) {
	args := []string{"--dir", s.dir, "--enable-debug-command", "yes"}
	for word := range strings.FieldsSeq(settings) {
		args = append(args, strings.Trim(word, "'"))
	}
	srv, err := sorreltest.Launch(s.t, server.Options{
		FS: s.fs, Clock: s.clock.Now, Log: slog.New(s.log),
		JournalSizes: persistence.Sizes{SegmentBytes: 64 << 10, MarginBytes: 2 << 10},
	}, args...)
	if err != nil {
		if srv != nil {
			srv.Close()
		}
		return nil, err
	}
	n := &node{site: s, server: srv}
	n.Client = n.connect()
	return n, nil
}

func (s site) start(settings string) *node {
	s.t.Helper()
	n, err := s.try(settings)
	if err != nil {
		s.t.Fatal(err)
	}
	return n
}

// refuses expects a start to fail with an error that matches a pattern.
func (s site) refuses(settings, pattern string) {
	s.t.Helper()
	if _, err := s.try(settings); err == nil || !regexp.MustCompile(pattern).MatchString(err.Error()) {
		s.t.Fatalf("the start gave %v, want %s", err, pattern)
	}
}

func (s site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s site) path(name string) string { return filepath.Join(s.dir, name) }

func (s site) read(name string) []byte {
	s.t.Helper()
	file, err := s.fs.Open(s.path(name), os.O_RDONLY)
	s.must(err)
	data, err := io.ReadAll(io.NewSectionReader(file, 0, 1<<30))
	s.must(err)
	return data
}

func (s site) write(name string, data []byte) {
	s.t.Helper()
	file, err := s.fs.Open(s.path(name), os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	s.must(err)
	_, err = file.WriteAt(data, 0)
	s.must(err)
}

// files returns the paths, from the site's directory, that match a pattern.
func (s site) files(pattern string) (found []string) {
	var walk func(dir string)
	walk = func(dir string) {
		names, _ := s.fs.List(s.path(dir))
		for _, name := range names {
			if name = filepath.Join(dir, name); regexp.MustCompile(pattern).MatchString(name) {
				found = append(found, name)
			}
			walk(name)
		}
	}
	walk("")
	return found
}

// stall holds up the calls of an operation on files that match a pattern, until resume is
// called. reached is closed at the first of them.
func (s site) stall(op, pattern string) (reached chan struct{}, resume func()) {
	reached, resumed := make(chan struct{}), make(chan struct{})
	arrive, resume := sync.OnceFunc(func() { close(reached) }), sync.OnceFunc(func() { close(resumed) })
	s.fs.SetFault(faultAt(op, pattern, func() error {
		arrive()
		<-resumed
		return nil
	}))
	s.t.Cleanup(resume)
	return reached, resume
}

// failOnce fails the step-th call among some operations. struck reports whether it has.
func (s site) failOnce(step int, counts func(op string) bool) (struck func() bool) {
	var calls atomic.Int64
	s.fs.SetFault(func(op, _ string) error {
		if counts(op) && calls.Add(1) == int64(step)+1 {
			return syscall.EIO
		}
		return nil
	})
	return func() bool { return calls.Load() > int64(step) }
}

func faultAt(op, pattern string, fault func() error) func(op, name string) error {
	names := regexp.MustCompile(pattern)
	return func(called, name string) error {
		if called == op && names.MatchString(name) {
			return fault()
		}
		return nil
	}
}

func (n *node) connect() sorreltest.Client {
	return sorreltest.Connect(n.t, n.server.Addresses()[0].String())
}

// do runs commands that must not fail.
func (n *node) do(commands ...string) {
	n.t.Helper()
	for _, command := range commands {
		if reply := n.Ask(command); reply.IsError() {
			n.t.Fatalf("%.100s: %s", command, reply.Text)
		}
	}
}

// settle waits until no snapshot or compaction runs or is owed.
func (n *node) settle() {
	n.t.Helper()
	busy := regexp.MustCompile(`(in_progress|scheduled):1`)
	sorreltest.Await(n.t, "the jobs to end", func() bool { return !busy.MatchString(n.Ask("INFO persistence").Text) })
}

// eventually repeats a command, a second later each time, until its reply matches a pattern.
func (n *node) eventually(command, pattern string) {
	n.t.Helper()
	sorreltest.Await(n.t, command+" to give "+pattern, func() bool {
		n.clock.Advance(time.Second)
		return regexp.MustCompile(pattern).MatchString(n.Ask(command).String())
	})
}

// get returns a string, or "none".
func (n *node) get(key string) string { return cmp.Or(n.Ask("GET "+key).Text, "none") }
