package server_test

import (
	"bytes"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/server"
	"github.com/sorrel-db/sorrel/test/client"
	"github.com/sorrel-db/sorrel/test/sorreltest"
)

func write(t *testing.T, c sorreltest.Client, raw string) {
	t.Helper()
	if _, err := c.Write([]byte(raw)); err != nil {
		t.Fatal(err)
	}
}

func TestLimitsBeforeAuth(t *testing.T) {
	addr := sorreltest.Start(t, "--requirepass", "secret").Addr
	for raw, want := range map[string]string{"*11\r\n": "unauthenticated multibulk length", "*1\r\n$16385\r\n": "unauthenticated bulk length"} {
		c := sorreltest.Connect(t, addr)
		write(t, c, raw)
		c.Hear(want)
		c.Closed()
	}
	c := sorreltest.Connect(t, addr)
	c.Expect("SET k v", "^-NOAUTH")
	c.Expect("AUTH secre", "^-WRONGPASS")
	c.Post("AUTH secret", "EXISTS k"+strings.Repeat(" "+strings.Repeat("k", 20_000), 20))
	c.Hear("OK")
	c.Hear(":0")
	c.Expect("RESET", "RESET")
	c.Expect("GET k", "^-NOAUTH")
}

func TestOutputIsLimitedBeforeAuth(t *testing.T) {
	addr := sorreltest.Start(t, "--requirepass", "secret").Addr
	watcher := sorreltest.Connect(t, addr)
	watcher.Expect("AUTH secret", "OK")
	_, _ = sorreltest.Connect(t, addr).Write(bytes.Repeat([]byte("GET k\r\n"), 1_000_000)) // the server may hang up first
	watcher.AwaitInfo("client_output_buffer_limit_disconnections", 1)
}

func TestMaxClients(t *testing.T) {
	addr := sorreltest.Start(t, "--maxclients", "2").Addr
	a, b, c := sorreltest.Connect(t, addr), sorreltest.Connect(t, addr), sorreltest.Connect(t, addr)
	c.Hear("max number of clients")
	c.Closed()
	a.AwaitInfo("rejected_connections", 1)
	b.Close()
	a.AwaitInfo("connected_clients", 1)
	sorreltest.Connect(t, addr).Expect("PING", "PONG")
}

func TestIdleTimeout(t *testing.T) {
	t.Parallel()
	var clock sorreltest.Clock
	addr := sorreltest.StartWith(t, server.Options{Clock: clock.Now}, "--timeout", "100").Addr
	connect := func() sorreltest.Client { return sorreltest.Connect(t, addr) }
	active, idle, deaf, blocked, subscribed, monitor := connect(), connect(), connect(), connect(), connect(), connect()
	idle.Expect("SETRANGE big 30000000 x", ":30000001")
	deaf.Post("GET big")
	blocked.Post("WAIT 1 0")
	subscribed.Expect("SUBSCRIBE news", "news")
	monitor.Expect("MONITOR", "OK")
	active.AwaitInfo("blocked_clients", 1)
	active.AwaitInfo("keyspace_hits", 1)
	sorreltest.Await(t, "the idle clients to be closed", func() bool {
		clock.Advance(10 * time.Second)
		return active.Info("connected_clients") <= 4
	})
	idle.Closed()
	active.Expect("CLIENT LIST", `^"id=1 [^\\]*\\nid=4 [^\\]*\\nid=5 [^\\]*\\nid=6 [^\\]*\\n"$`)
}

func TestQueryBufferLimit(t *testing.T) {
	addr := sorreltest.Start(t, "--client-query-buffer-limit", "1mb").Addr
	watcher, part := sorreltest.Connect(t, addr), strings.Repeat("x", 600_000)
	for i, raw := range []string{
		"*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$5000000\r\n" + part + part,
		string(client.Encode([]string{"SET", "k", strings.Repeat("x", 1<<20)})),
		string(client.Encode([]string{"MULTI"}, []string{"SET", "k", part}, []string{"SET", "k", part}, []string{"EXEC"})),
		string(client.Encode([]string{"WAIT", "1", "0"}, []string{"SET", "k", part}, []string{"SET", "k", part})),
	} {
		_, _ = sorreltest.Connect(t, addr).Write([]byte(raw)) // the server may hang up first
		watcher.AwaitInfo("client_query_buffer_limit_disconnections", int64(i+1))
	}
	watcher.AwaitInfo("connected_clients", 1)
	watcher.Expect("EXISTS k", ":0")
}

func TestOutputLimits(t *testing.T) {
	t.Parallel()
	var clock sorreltest.Clock
	addr := sorreltest.StartWith(t, server.Options{Clock: clock.Now}, "--client-output-buffer-limit", "normal 40mb 1mb 60").Addr
	watcher := sorreltest.Connect(t, addr)
	watcher.Expect("SETRANGE big 30000000 x", ":30000001")
	sorreltest.Connect(t, addr).Post("GET big", "GET big", "GET big")
	watcher.AwaitInfo("client_output_buffer_limit_disconnections", 1)

	sorreltest.Connect(t, addr).Post("GET big")
	sorreltest.Await(t, "output to pile up", func() bool { return strings.Contains(watcher.Ask("CLIENT LIST ID 3").Text, "events=rw") })
	if n := watcher.Info("client_output_buffer_limit_disconnections"); n != 1 {
		t.Fatal("the soft limit took effect at once")
	}
	sorreltest.Await(t, "the soft limit", func() bool {
		clock.Advance(time.Second)
		return watcher.Info("client_output_buffer_limit_disconnections") == 2
	})
}

func TestDeclaredLengthsCostNothing(t *testing.T) {
	const clients, request = 300, "*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$500000000\r\n"
	addr := sorreltest.Start(t).Addr
	watcher := sorreltest.Connect(t, addr)
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	for range clients {
		write(t, sorreltest.Connect(t, addr), request)
	}
	sorreltest.Await(t, "the requests to be read", func() bool {
		return strings.Count(watcher.Ask("CLIENT LIST").Text, " qbuf="+strconv.Itoa(len(request))+" ") == clients
	})
	runtime.GC()
	runtime.GC() // empties the pools
	runtime.ReadMemStats(&after)
	if grown := int64(after.HeapAlloc - before.HeapAlloc); grown > clients*16<<10 {
		t.Errorf("the heap grew by %d bytes", grown)
	}
}

func TestPipelineWrittenBeforeReading(t *testing.T) {
	const commands = 40_000 // far more each way than socket buffers hold
	conn := dial(t, "tcp", sorreltest.Start(t).Addr)
	c, message := sorreltest.Adopt(t, conn), strings.Repeat("m", 1000)
	write(t, c, strings.Repeat(string(client.Encode([]string{"ECHO", message})), commands))
	// A client that has closed its half still gets every reply.
	if err := conn.(*net.TCPConn).CloseWrite(); err != nil {
		t.Fatal(err)
	}
	got, err := io.ReadAll(conn)
	if want := bytes.Repeat([]byte("$1000\r\n"+message+"\r\n"), commands); err != nil || !bytes.Equal(got, want) {
		t.Errorf("got %d of %d bytes, %v", len(got), len(want), err)
	}
}

func TestHalfClosedClientStopsWaiting(t *testing.T) {
	addr := sorreltest.Start(t).Addr
	conn := dial(t, "tcp", addr)
	c := sorreltest.Adopt(t, conn)
	c.Post("PING", "WAIT 1 0")
	if err := conn.(*net.TCPConn).CloseWrite(); err != nil {
		t.Fatal(err)
	}
	c.Hear("PONG")
	c.Closed()
	sorreltest.Connect(t, addr).AwaitInfo("blocked_clients", 0)
}

func TestHTTPRunsNothing(t *testing.T) {
	addr := sorreltest.Start(t).Addr
	for _, head := range []string{"POST / HTTP/1.1\r\n", "PUT / HTTP/1.1\r\nHost: localhost\r\n", "GET / HTTP/1.1\r\nhost: localhost\r\n"} {
		conn := dial(t, "tcp", addr)
		write(t, sorreltest.Adopt(t, conn), head+"\r\nSET k v\r\n")
		_ = conn.SetReadDeadline(time.Now().Add(client.DefaultTimeout))
		if _, err := io.ReadAll(conn); os.IsTimeout(err) {
			t.Errorf("%q left the connection open", head)
		}
	}
	sorreltest.Connect(t, addr).Expect("DBSIZE", ":0")
}

func startFaulty(t *testing.T, mode engine.Mode) string {
	fail := func(c *engine.Call) error {
		c.Open(1, mode)
		c.Reply.Array(2)
		panic("the handler has a bug")
	}
	family := engine.Family{Commands: []engine.Command{{Name: "fail", Arity: 2, Keys: engine.OneKey(1, engine.RW), Run: fail}}}
	return sorreltest.StartWith(t, server.Options{Families: []engine.Family{family}}).Addr
}

func TestPanicWhileReadingClosesOneConnection(t *testing.T) {
	addr := startFaulty(t, engine.ForReading)
	c := sorreltest.Connect(t, addr)
	c.Post("FAIL k", "SET k v")
	c.Closed()
	sorreltest.Connect(t, addr).Expect("INCR k", ":1")
}

func TestPanicWhileWritingEndsTheProcess(t *testing.T) {
	if os.Getenv("SORREL_TEST_CHILD") != "" {
		addr := startFaulty(t, engine.ForWriting)
		c := sorreltest.Connect(t, addr)
		c.Post("FAIL k")
		c.Closed()
		sorreltest.Connect(t, addr).Expect("GET k", "nil")
		return
	}
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), "SORREL_TEST_CHILD=1", "TMPDIR="+t.TempDir())
	if output, err := child.CombinedOutput(); err == nil || !bytes.Contains(output, []byte("panic: the handler has a bug")) {
		t.Errorf("the process ended with %v:\n%s", err, output)
	}
}

func TestGoRedis(t *testing.T) {
	addr, ctx := sorreltest.Start(t, "--requirepass", "secret").Addr, t.Context()
	for _, protocol := range []int{2, 3} {
		rdb := redis.NewClient(&redis.Options{Addr: addr, Password: "secret", DB: protocol, Protocol: protocol, ClientName: "smoke"})
		defer rdb.Close()
		var count *redis.IntCmd
		err := rdb.Watch(ctx, func(tx *redis.Tx) error {
			_, err := tx.TxPipelined(ctx, func(p redis.Pipeliner) error {
				p.Set(ctx, "n", 41, time.Hour)
				p.HSet(ctx, "h", "f", "v")
				count = p.Incr(ctx, "n")
				return nil
			})
			return err
		}, "n")
		if err != nil || count.Val() != 42 || rdb.HGetAll(ctx, "h").Val()["f"] != "v" || rdb.TTL(ctx, "n").Val() <= 0 {
			t.Errorf("RESP%d: the transaction gave %v, %v", protocol, count, err)
		}
		if self, err := rdb.ClientInfo(ctx).Result(); err != nil || self.Name != "smoke" || self.DB != protocol || self.Resp != protocol {
			t.Errorf("RESP%d: CLIENT INFO gave %+v, %v", protocol, self, err)
		}
		if all, err := rdb.Command(ctx).Result(); err != nil || all["mset"].StepCount != 2 {
			t.Errorf("RESP%d: COMMAND gave %v", protocol, err)
		}
		rdb.ConfigSet(ctx, "slowlog-log-slower-than", "0")
		if slow, err := rdb.SlowLogGet(ctx, 1).Result(); err != nil || slow[0].ClientName != "smoke" {
			t.Errorf("RESP%d: SLOWLOG GET gave %v, %v", protocol, slow, err)
		}
	}
}
