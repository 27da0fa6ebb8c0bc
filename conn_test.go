package sorrel_test

import (
	"context"
	"errors"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sorrel-db/sorrel"
	"github.com/sorrel-db/sorrel/test/sorreltest"
)

type doer interface {
	Do(ctx context.Context, args ...string) (sorrel.Reply, error)
}

func start(t testing.TB, opts sorrel.Options) *sorrel.Server {
	t.Helper()
	srv, err := sorrel.Start(opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { srv.Close() })
	return srv
}

func connect(t testing.TB, srv *sorrel.Server) *sorrel.Conn {
	t.Helper()
	conn, err := srv.Conn()
	if err != nil {
		t.Fatal(err)
	}
	return conn
}

func expect(t testing.TB, d doer, command, want string) {
	t.Helper()
	if got, err := d.Do(t.Context(), strings.Fields(command)...); err != nil || got.String() != want {
		t.Fatalf("%s: got %v and %v, want %s", command, got, err, want)
	}
}

func expectError(t *testing.T, d doer, command string, want error) {
	t.Helper()
	if got, err := d.Do(t.Context(), strings.Fields(command)...); !errors.Is(err, want) {
		t.Fatalf("%s: got %v and %v, want %v", command, got, err, want)
	}
}

// begin runs a command on another goroutine, and returns a way to wait for its outcome.
func begin(ctx context.Context, d doer, command string) func() (sorrel.Reply, error) {
	outcome := sync.OnceValues(func() (sorrel.Reply, error) { return d.Do(ctx, strings.Fields(command)...) })
	go outcome() //nolint:errcheck // the caller gets it
	return outcome
}

func awaitInfo(t *testing.T, srv *sorrel.Server, line string) {
	t.Helper()
	sorreltest.Await(t, line, func() bool {
		info, _ := srv.Do(t.Context(), "INFO")
		return strings.Contains(info.Text, line+"\r\n")
	})
}

func TestRepliesAreTyped(t *testing.T) {
	srv := start(t, sorrel.Options{})
	text := func(kind sorrel.Kind, text string) sorrel.Reply { return sorrel.Reply{Kind: kind, Text: text} }
	one := text(sorrel.KindInt, "1")
	for script, want := range map[string]sorrel.Reply{
		`nil`:                   {},
		`""`:                    text(sorrel.KindString, ""),
		`"a\r\n\0\255"`:         text(sorrel.KindString, "a\r\n\x00\xff"),
		`{ok="FINE"}`:           text(sorrel.KindString, "FINE"),
		`-7`:                    text(sorrel.KindInt, "-7"),
		`{big_number="123"}`:    text(sorrel.KindInt, "123"),
		`{double=1.5}`:          text(sorrel.KindFloat, "1.5"),
		`true`:                  text(sorrel.KindBool, "1"),
		`false`:                 text(sorrel.KindBool, "0"),
		`{}`:                    {Kind: sorrel.KindArray, Items: []sorrel.Reply{}},
		`{set={[1]=true}}`:      {Kind: sorrel.KindArray, Items: []sorrel.Reply{one}},
		`{map={1}}`:             {Kind: sorrel.KindMap, Items: []sorrel.Reply{one, one}},
		`{{err="NO way"}, {1}}`: {Kind: sorrel.KindArray, Items: []sorrel.Reply{text(sorrel.KindError, "NO way"), {Kind: sorrel.KindArray, Items: []sorrel.Reply{one}}}},

		`{verbatim_string={format="txt", string="hi"}}`: text(sorrel.KindString, "hi"),
	} {
		if got, err := srv.Do(t.Context(), "EVAL", "redis.setresp(3) return "+script, "0"); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %#v and %v, want %#v", script, got, err, want)
		}
	}
	expectError(t, srv, "GET", sorrel.Error("ERR wrong number of arguments for 'get' command"))
	if _, err := srv.Do(t.Context()); err == nil {
		t.Error("no command gave no error")
	}
}

// FuzzValuesComeBack sends any bytes through the encoding of requests and the decoding of replies.
func FuzzValuesComeBack(f *testing.F) {
	srv := start(f, sorrel.Options{})
	f.Add("$-1\r\n", "\r")
	f.Add("", strings.Repeat("long", 1<<18))
	f.Fuzz(func(t *testing.T, a, b string) {
		got, err := srv.Do(t.Context(), "EVAL", "return ARGV", "0", a, b)
		if err != nil || !reflect.DeepEqual(got.Strings(), []string{a, b}) {
			t.Fatalf("got %.100q and %v", got, err)
		}
	})
}

func TestStateBelongsToAConn(t *testing.T) {
	srv := start(t, sorrel.Options{Settings: map[string]string{"requirepass": "secret"}})
	expect(t, srv, "ACL SETUSER reader on >pw +@read ~*", "OK")
	for _, command := range []string{"MULTI", "SELECT 1", "WATCH k", "HELLO 2", "RESET", "AUTH reader pw", "CLIENT REPLY OFF", "CLIENT SETNAME x", "wait 0 0"} {
		expectError(t, srv, command, sorrel.ErrNeedsConn)
		expect(t, srv, "SET k v", "OK")
	}
	for _, command := range []string{"SUBSCRIBE news", "MONITOR", "CLIENT TRACKING ON"} {
		expectError(t, srv, command, sorrel.ErrNeedsDial)
		conn := connect(t, srv)
		expectError(t, conn, command, sorrel.ErrNeedsDial)
		expectError(t, conn, "PING", sorrel.ErrClosed)
	}
	expect(t, srv, "PUBLISH news x", "0")

	conn := connect(t, srv)
	expect(t, conn, "WATCH k", "OK")
	expect(t, srv, "SET k w", "OK")
	expect(t, conn, "MULTI", "OK")
	expect(t, conn, "DEL k", "QUEUED")
	expect(t, conn, "EXEC", "<nil>")
	expect(t, conn, "SELECT 1", "OK")
	expect(t, conn, "GET k", "<nil>")
	expect(t, conn, "AUTH reader pw", "OK")
	expectError(t, conn, "SET k v", sorrel.Error("NOPERM User reader has no permissions to run the 'set' command"))
	expect(t, conn, "QUIT", "OK")
	expectError(t, conn, "GET k", sorrel.ErrClosed)

	if _, err := connect(t, srv).Do(t.Context(), "CLIENT", "KILL", "TYPE", "normal"); err != nil {
		t.Fatal(err)
	}
	expect(t, srv, "GET k", "w")
}

func TestBlockingCommands(t *testing.T) {
	srv := start(t, sorrel.Options{})
	conn := connect(t, srv)
	expect(t, conn, "BLPOP jobs 0.001", "<nil>")

	ctx, cancel := context.WithCancel(t.Context())
	outcome := begin(ctx, conn, "BLPOP jobs 0")
	awaitInfo(t, srv, "blocked_clients:1")
	cancel()
	if _, err := outcome(); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}

	outcome = begin(t.Context(), conn, "BLPOP jobs 0")
	awaitInfo(t, srv, "blocked_clients:1")
	expect(t, srv, "RPUSH jobs a", "1")
	if got, err := outcome(); got.String() != "[jobs a]" {
		t.Fatalf("got %v and %v", got, err)
	}

	expect(t, srv, "CLIENT PAUSE 1000000 WRITE", "OK")
	ctx, cancel = context.WithCancel(t.Context())
	kept, dropped := begin(t.Context(), srv, "INCR n"), begin(ctx, conn, "INCR n")
	awaitInfo(t, srv, "blocked_clients:2")
	cancel()
	if _, err := dropped(); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	expect(t, srv, "CLIENT UNPAUSE", "OK")
	if got, err := kept(); got.Text != "1" {
		t.Fatalf("got %v and %v", got, err)
	}
}

func TestCancellingLosesNoElement(t *testing.T) {
	srv := start(t, sorrel.Options{Dir: t.TempDir()})
	for i := range 300 {
		ctx, cancel := context.WithCancel(t.Context())
		pop := begin(ctx, srv, "BLPOP jobs 0")
		expect(t, srv, "PING", "PONG")
		go cancel()
		expect(t, srv, "RPUSH jobs "+strconv.Itoa(i), "1")
		if _, err := pop(); err != nil {
			expect(t, srv, "LPOP jobs", strconv.Itoa(i))
		}
	}
}

func TestCommandsSeeThePresentMillisecond(t *testing.T) {
	srv := start(t, sorrel.Options{})
	const deadline = 4e12
	expect(t, srv, "SET k v PXAT 4000000000000", "OK")
	for range 20_000 {
		before := time.Now().UnixMilli()
		reply, _ := srv.Do(t.Context(), "PTTL", "k")
		if left, _ := reply.Int(); deadline-left < before || deadline-left > time.Now().UnixMilli() {
			t.Fatalf("a command that began at %d ran at %d", before, deadline-left)
		}
	}
}

func TestParallelCallers(t *testing.T) {
	srv := start(t, sorrel.Options{})
	conn := connect(t, srv)
	var callers sync.WaitGroup
	for _, d := range []doer{srv, srv, srv, conn, conn} {
		callers.Go(func() {
			for range 1000 {
				if _, err := d.Do(t.Context(), "INCR", "n"); err != nil {
					t.Error(err)
				}
			}
		})
	}
	callers.Wait()
	expect(t, srv, "GET n", "5000")
}
