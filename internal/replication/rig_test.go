package replication_test

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sorrel-db/sorrel/internal/persistence"
	"github.com/sorrel-db/sorrel/internal/server"
	"github.com/sorrel-db/sorrel/internal/vfs/vfstest"
	"github.com/sorrel-db/sorrel/test/sorreltest"
	"github.com/sorrel-db/sorrel/test/testserver"
)

// The settings of the three kinds of server.
const (
	journaled = "--save '' --appendonly yes"
	saving    = "--save 3600 1000000 --appendonly no"
	cache     = "--save ''"
)

// node is a server, Sorrel or not, and a connection to it.
type node struct {
	sorreltest.Client
	t    *testing.T
	addr string

	server *server.Server
	dir    string
	fs     *vfstest.FS
	clock  func() time.Time
	log    *logBuffer
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *logBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *logBuffer) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func start(t *testing.T, settings string) *node { return startAt(t, nil, settings) }

// startAt starts Sorrel on a file system in memory. A pair of single quotes stands for an empty value.
func startAt(t *testing.T, clock func() time.Time, settings string) *node {
	t.Helper()
	dir, log := t.TempDir(), new(logBuffer)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("log of %s:\n%s", settings, log)
		}
	})
	return (&node{t: t, dir: dir, clock: clock, log: log}).startOn(vfstest.New(dir), settings)
}

// startOn starts a successor on some files.
func (n *node) startOn(fs *vfstest.FS, settings string) *node {
	n.t.Helper()
	args := []string{"--dir", n.dir, "--enable-debug-command", "yes"}
	for word := range strings.FieldsSeq(settings) {
		args = append(args, strings.Trim(word, "'"))
	}
	srv, err := sorreltest.Launch(n.t, server.Options{
		FS: fs, Clock: n.clock, Log: slog.New(slog.NewTextHandler(n.log, nil)),
		JournalSizes: persistence.Sizes{SegmentBytes: 64 << 10, MarginBytes: 2 << 10},
	}, args...)
	n.must(err)
	next := &node{t: n.t, addr: "127.0.0.1:" + strconv.Itoa(srv.Port()), server: srv, dir: n.dir, fs: fs, clock: n.clock, log: n.log}
	next.Client = next.connect()
	return next
}

// kill returns the files as a killed process leaves them.
func (n *node) kill() *vfstest.FS {
	fs := n.fs.Kill()
	n.server.Close()
	return fs
}

func startRedis(t *testing.T, args ...string) *node {
	n := &node{t: t, addr: testserver.StartRedis(t, append(args, "--enable-debug-command", "yes", "--repl-diskless-sync-delay", "0", "--hz", "100")...).Addr}
	n.Client = n.connect()
	return n
}

func (n *node) connect() sorreltest.Client { return sorreltest.Connect(n.t, n.addr) }

func (n *node) must(err error) {
	n.t.Helper()
	if err != nil {
		n.t.Fatal(err)
	}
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

// fill writes some kilobytes, under keys of their own.
func (n *node) fill(prefix string, kilobytes int) {
	n.t.Helper()
	for i := range kilobytes / 8 {
		n.do("SET " + prefix + strconv.Itoa(i) + " " + strings.Repeat("x", 8<<10))
	}
}

func hostPort(addr string) string { return strings.Replace(addr, ":", " ", 1) }

func (n *node) field(name string) string {
	n.t.Helper()
	if found := regexp.MustCompile(`(?m)^` + name + `:(.*)\r`).FindStringSubmatch(n.Ask("INFO").Text); found != nil {
		return found[1]
	}
	return ""
}

// await waits for a field of INFO to match a pattern.
func (n *node) await(name, pattern string) {
	n.t.Helper()
	sorreltest.Await(n.t, name+" to match "+pattern, func() bool { return regexp.MustCompile(pattern).MatchString(n.field(name)) })
}

// eventually repeats a command until its reply matches a pattern.
func (n *node) eventually(command, pattern string) {
	n.t.Helper()
	sorreltest.Await(n.t, command+" to give "+pattern, func() bool { return regexp.MustCompile(pattern).MatchString(n.Ask(command).String()) })
}

func (n *node) awaitLog(pattern string) {
	n.t.Helper()
	sorreltest.Await(n.t, "the log to match "+pattern, func() bool { return regexp.MustCompile(pattern).MatchString(n.log.String()) })
}

// follow makes the node a replica, and waits until it has caught up.
func (n *node) follow(primary *node) {
	n.t.Helper()
	n.do("REPLICAOF " + hostPort(primary.addr))
	n.catchUp(primary)
}

func (n *node) catchUp(primary *node) {
	n.t.Helper()
	sorreltest.Await(n.t, "the replica to catch up", func() bool {
		return n.field("master_link_status") == "up" && n.field("master_replid") == primary.field("master_replid") &&
			n.field("master_repl_offset") == primary.field("master_repl_offset")
	})
}

// equals waits for a Sorrel replica to have the digest of a Sorrel primary.
func (n *node) equals(primary *node) {
	n.t.Helper()
	n.catchUp(primary)
	n.Expect("DEBUG DIGEST", "^"+regexp.QuoteMeta(primary.Ask("DEBUG DIGEST").String())+"$")
}

func (n *node) expectSyncs(full, partial int64) {
	n.t.Helper()
	if gotFull, gotPartial := n.Info("sync_full"), n.Info("sync_partial_ok"); gotFull != full || gotPartial != partial {
		n.t.Fatalf("%d full and %d partial syncs, want %d and %d", gotFull, gotPartial, full, partial)
	}
}

// discarded returns the names of the files that hold what a full sync has replaced.
func (n *node) discarded() (found []string) {
	names, err := n.fs.List(n.dir)
	n.must(err)
	for _, name := range names {
		if strings.HasPrefix(name, "discarded-") {
			found = append(found, name)
		}
	}
	return found
}

// listen serves each connection to a new address with a function, until the test ends.
func listen(t *testing.T, serve func(conn net.Conn)) string {
	listener := testserver.Listen(t)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			context.AfterFunc(t.Context(), func() { conn.Close() })
			go func() {
				defer conn.Close()
				serve(conn)
			}()
		}
	}()
	return listener.Addr().String()
}

// proxy stands between a replica and its primary, under an address that outlives restarts.
type proxy struct {
	addr    string
	stalled sync.RWMutex // locking it holds up what the primary sends
	muted   sync.RWMutex // and this, what the replica sends

	mu     sync.Mutex
	target string // empty while it refuses
	conns  []net.Conn
}

func newProxy(t *testing.T, target string) *proxy {
	p := &proxy{target: target}
	p.addr = listen(t, func(replica net.Conn) {
		primary := p.dial(replica)
		if primary == nil {
			return
		}
		defer primary.Close()
		go func() {
			_, _ = io.Copy(stallingWriter{&p.muted, primary}, replica)
			primary.Close()
		}()
		_, _ = io.Copy(stallingWriter{&p.stalled, replica}, primary)
	})
	return p
}

func (p *proxy) dial(replica net.Conn) net.Conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.target == "" {
		return nil
	}
	primary, err := net.Dial("tcp", p.target)
	if err != nil {
		return nil
	}
	p.conns = append(p.conns, replica, primary)
	return primary
}

type stallingWriter struct {
	stalled *sync.RWMutex
	to      net.Conn
}

func (w stallingWriter) Write(b []byte) (int, error) {
	w.stalled.RLock()
	defer w.stalled.RUnlock()
	return w.to.Write(b)
}

// cut breaks the links, and leads new ones to a target or, if that is empty, nowhere.
func (p *proxy) cut(target string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.conns {
		conn.Close()
	}
	p.target, p.conns = target, nil
}

// via makes the node a replica through a proxy, and waits until it has caught up.
func (n *node) via(primary *node) *proxy {
	n.t.Helper()
	p := newProxy(n.t, primary.addr)
	n.do("REPLICAOF " + hostPort(p.addr))
	n.catchUp(primary)
	return p
}
