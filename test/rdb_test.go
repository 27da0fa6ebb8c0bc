package test

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/persistence/rdbfile"
	"github.com/sorrel-db/sorrel/test/client"
	"github.com/sorrel-db/sorrel/test/differential"
	"github.com/sorrel-db/sorrel/test/sorreltest"
	"github.com/sorrel-db/sorrel/test/testserver"
)

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// pipeTo returns a connection to an engine that has no server.
func pipeTo(t *testing.T, e *engine.Engine) *client.Conn {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	near := client.Connect(t, listener.Addr().String(), 2)
	far, done := must(listener.Accept())(t), make(chan struct{})
	t.Cleanup(func() { _, _ = listener.Close(), far.Close(); <-done })
	go func() {
		defer close(done)
		s, in := e.NewSession(directConn{}), bufio.NewReader(far)
		defer s.Close()
		for command, err := client.Read(in); err == nil; command, err = client.Read(in) {
			if command.Strings()[0] == "INFO" {
				_, _ = far.Write(keyspaceInfo(e))
				continue
			}
			feed(e, s, client.Encode(command.Strings()), func(reply []byte) { _, _ = far.Write(reply) })
		}
	}()
	return near
}

// keyspaceInfo stands in for INFO, which needs a server.
func keyspaceInfo(e *engine.Engine) []byte {
	info := "# Keyspace\r\n"
	e.Exclusively(func(c *engine.Call) {
		for _, size := range c.Sizes() {
			info += fmt.Sprintf("db%d:keys=%d\r\n", size.DB, size.Keys)
		}
	})
	return fmt.Appendf(nil, "$%d\r\n%s\r\n", len(info), info)
}

func fileOf(t *testing.T, e *engine.Engine) []byte {
	var file bytes.Buffer
	slicer := e.Gate().Slicer()
	must(rdbfile.Write(&file, beginSnapshot(t, e), &slicer, rdbfile.Header{}))(t)
	return file.Bytes()
}

func engineWith(t *testing.T, file []byte) *engine.Engine {
	e := newEngine(t, engine.Options{})
	// Reads of a few bytes put every kind of item across a boundary.
	in := bufio.NewReaderSize(io.MultiReader(bytes.NewReader(file), strings.NewReader("rest")), 17)
	if _, _, err := rdbfile.Load(in, e, rdbfile.Options{}); err != nil {
		t.Fatal(err)
	}
	if rest := must(io.ReadAll(in))(t); string(rest) != "rest" {
		t.Fatalf("the load has left %q", rest)
	}
	return e
}

// forEachFamily runs a test with a function that sends the family's next random commands.
func forEachFamily(t *testing.T, catalog *differential.Catalog, test func(t *testing.T, catalog *differential.Catalog, churn func(*client.Conn))) {
	for _, family := range append(catalog.Families(), "") {
		t.Run(cmp.Or(family, "mixed"), func(t *testing.T) {
			generator := must(catalog.Generator(differential.Options{Seed: *seed, Family: family}))(t)
			test(t, catalog, func(conn *client.Conn) {
				var commands [][]string
				for range 200 {
					for _, command := range generator.Next() {
						commands = append(commands, command.Args)
					}
				}
				must(conn.Pipeline(commands...))(t)
			})
		})
	}
}

func requireSame(t *testing.T, catalog *differential.Catalog, how string, from, to *client.Conn) {
	t.Helper()
	want, got := must(catalog.Dump(from))(t), must(catalog.Dump(to))(t)
	for _, key := range want.Differences(got) {
		t.Fatalf("%s: %v is\n%.2000v\nbut was\n%.2000v", how, key, got[key], want[key])
	}
}

func TestRDBKeepsDigests(t *testing.T) {
	forEachFamily(t, must(differential.Load())(t), func(t *testing.T, _ *differential.Catalog, churn func(*client.Conn)) {
		now := time.Now()
		e := newEngine(t, engine.Options{Clock: func() time.Time { return now }})
		conn := pipeTo(t, e)
		for range 4 {
			churn(conn)
			if want, got := imageOf(t, e, func() {}), imageOf(t, engineWith(t, fileOf(t, e)), func() {}); !maps.Equal(want, got) {
				t.Fatalf("saved %v\nloaded %v", want, got)
			}
		}
	})
}

func TestRDBFilesWithRedis(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "dump.rdb")
	addr := testserver.StartRedis(t, "--dir", dir, "--enable-debug-command", "yes").Addr
	forEachFamily(t, must(differential.Load())(t).WithoutModules(), func(t *testing.T, catalog *differential.Catalog, churn func(*client.Conn)) {
		redis := client.Connect(t, addr, 2)
		must(redis.Call("FLUSHALL"))(t)
		for range 3 {
			churn(redis)
			must(redis.Call("SAVE"))(t)
			e := engineWith(t, must(os.ReadFile(path))(t))
			imageOf(t, e, func() {}) // checks each value
			sorrel := pipeTo(t, e)
			requireSame(t, catalog, "from Redis", redis, sorrel)
			churn(sorrel)
			if err := os.WriteFile(path, fileOf(t, e), 0o600); err != nil {
				t.Fatal(err)
			}
			must(redis.Call("DEBUG", "RELOAD", "NOSAVE"))(t)
			requireSame(t, catalog, "to Redis", sorrel, redis)
		}
	})
}

func TestPayloadsWithRedis(t *testing.T) {
	addrs := []string{testserver.StartRedis(t).Addr, sorreltest.Start(t).Addr}
	forEachFamily(t, must(differential.Load())(t).WithoutModules(), func(t *testing.T, catalog *differential.Catalog, churn func(*client.Conn)) {
		for round := range 4 {
			from, to := client.Connect(t, addrs[round%2], 2), client.Connect(t, addrs[1-round%2], 2)
			churn(from)
			must(to.Call("FLUSHALL"))(t)
			host, port, _ := net.SplitHostPort(addrs[1-round%2])
			for key := range must(catalog.Dump(from))(t) {
				db := strconv.Itoa(key.DB)
				must(from.Call("SELECT", db))(t)
				must(to.Call("SELECT", db))(t)
				deadline := strconv.FormatInt(max(must(must(from.Call("PEXPIRETIME", key.Name))(t).Int())(t), 0), 10)
				// MIGRATE sends a relative time, which would not compare exactly.
				if round >= 2 && deadline == "0" {
					must(from.Call("MIGRATE", host, port, key.Name, db, "10000", "COPY"))(t)
				} else {
					must(to.Call("RESTORE", key.Name, deadline, must(from.Call("DUMP", key.Name))(t).Text, "ABSTTL"))(t)
				}
			}
			requireSame(t, catalog, "round "+strconv.Itoa(round), from, to)
		}
	})
}
