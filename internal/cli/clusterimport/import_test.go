package clusterimport

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/sorrel-db/sorrel/internal/cli/display"
	"github.com/sorrel-db/sorrel/internal/cli/topology"
	"github.com/sorrel-db/sorrel/internal/rdb"
	"github.com/sorrel-db/sorrel/internal/server"
	"github.com/sorrel-db/sorrel/test/clustertest"
	"github.com/sorrel-db/sorrel/test/differential"
	"github.com/sorrel-db/sorrel/test/sorreltest"
	"github.com/sorrel-db/sorrel/test/testserver"
)

// startRedisCluster returns two primaries. Of the tags, {b} is in the first and {a} in the second.
func startRedisCluster(t *testing.T) (nodes [2]sorreltest.Client, addrs [2]string) {
	var busPort string
	for i, ranges := range []string{"0 8191", "8192 16383"} {
		busPort = sorreltest.FreePort(t)
		addrs[i] = testserver.StartRedis(t, "--cluster-enabled", "yes", "--cluster-port", busPort, "--repl-diskless-sync-delay", "0",
			"--repl-diskless-sync", []string{"yes", "no"}[i]).Addr
		nodes[i] = sorreltest.Connect(t, addrs[i])
		nodes[i].Expect("CLUSTER ADDSLOTSRANGE "+ranges, "OK")
	}
	nodes[0].Expect("CLUSTER MEET "+strings.Replace(addrs[1], ":", " ", 1)+" "+busPort, "OK")
	for _, n := range nodes {
		sorreltest.Await(t, "Redis's cluster", func() bool { return strings.Contains(n.Ask("CLUSTER INFO").Text, "cluster_state:ok") })
	}
	return nodes, addrs
}

// trial is an import that runs.
type trial struct {
	mu     sync.Mutex
	output strings.Builder
	typing io.Writer
	result chan error
}

func (r *trial) Write(b []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.output.Write(b)
}

// begin returns once the snapshots are in, or the import has ended.
func begin(t *testing.T, source, target string) *trial {
	in, typing := io.Pipe()
	r := &trial{typing: typing, result: make(chan error, 1)}
	im := &Import{Dialog: &display.Dialog{Out: display.Output{To: r}, In: in, Yes: true}, Source: &topology.Client{}, Target: &topology.Client{}, Pause: time.Hour}
	t.Cleanup(func() { _ = typing.Close(); im.Source.Close(); im.Target.Close() })
	go func() { r.result <- im.Run(t.Context(), source, target) }()
	sorreltest.Await(t, "the snapshots", func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return len(r.result) > 0 || strings.Contains(r.output.String(), "snapshots are in")
	})
	return r
}

func (r *trial) cutOver() error {
	go fmt.Fprintln(r.typing, cutOverWord)
	return <-r.result
}

func TestImportFromRedis(t *testing.T) {
	t.Parallel()
	source, addrs := startRedisCluster(t)
	// The target's clock is a day ahead, as if the import lagged that much.
	target := clustertest.Start(t, clustertest.Options{Shards: 3, Prepare: func(_ *clustertest.Node, o *server.Options) {
		o.Clock = func() time.Time { return time.Now().Add(24 * time.Hour) }
	}})
	b, a := source[0], source[1]
	do := func(c sorreltest.Client, commands ...string) {
		t.Helper()
		for _, command := range commands {
			if reply := c.Ask(command); reply.IsError() {
				t.Fatal(command, reply)
			}
		}
	}
	do(b, "SET {b}old 1", "SET {c}old 1", "SET {b}new 5 EX 3600")
	do(a, "SET {a}late 1 EX 3600", "HSET {a}h f 1 g 2", "HEXPIRE {a}h 3600 FIELDS 1 f", "ZADD {a}z 1 x", "XADD {a}s 1-1 f v", "SETRANGE {a}big 700000 x")
	r := begin(t, addrs[0], target.Nodes[0].Addr)
	target.Owner("{a}").Expect("EXISTS {a}late", ":0")
	do(a, "INCR {a}late", "EXPIRE {a}late 900000", "HPERSIST {a}h FIELDS 1 f", "MULTI", "RPUSH {a}l x", "INCR {a}n", "EXEC", "SPUBLISH {a} hello",
		"EVAL redis.call('set','{a}one',1);redis.call('set','{d}two',2) 0")
	do(b, "FLUSHALL", "INCR {b}new")
	if _, err := b.Call("FUNCTION", "LOAD", "#!lua name=l\nredis.register_function('f', function() return 7 end)"); err != nil {
		t.Fatal(err)
	}
	if err := r.cutOver(); err != nil {
		t.Fatal(err)
	}
	for _, command := range []string{"GET {a}late", "PEXPIRETIME {a}late", "HMGET {a}h f g", "ZSCORE {a}z x", "XRANGE {a}s - +", "STRLEN {a}big",
		"LRANGE {a}l 0 -1", "GET {a}n", "GET {a}one", "GET {d}two", "GET {b}old", "GET {c}old", "GET {b}new"} {
		key, from := strings.Fields(command)[1], a
		if key[1] == 'b' || key[1] == 'c' {
			from = b
		}
		if got, want := target.Owner(key).Ask(command).String(), from.Ask(command).String(); got != want {
			t.Errorf("%s: got %s, want %s", command, got, want)
		}
	}
	target.Nodes[2].Expect("FCALL f 0", ":7")
	sorreltest.Connect(t, addrs[1]).Post("SET {a}held 1")
	a.AwaitInfo("blocked_clients", 1)
	if err := <-begin(t, addrs[0], target.Nodes[0].Addr).result; !strings.Contains(fmt.Sprint(err), "not empty") {
		t.Errorf("a second import gives %v", err)
	}

	for want, disturb := range map[string]func(){
		"nobody else may write": func() { do(target.Owner("stray").Client, "SET stray 1") },
		"connection":            func() { do(a, "CLIENT KILL TYPE replica") },
		"resharded":             func() { do(b, "CLUSTER SETSLOT 1 MIGRATING "+a.Ask("CLUSTER MYID").Text) },
	} {
		do(a, "CLIENT UNPAUSE")
		do(b, "CLIENT UNPAUSE", "CLUSTER SETSLOT 1 STABLE")
		for _, n := range target.Nodes {
			do(n.Client, "FLUSHALL", "FUNCTION FLUSH")
		}
		r := begin(t, addrs[0], target.Nodes[0].Addr)
		disturb()
		if want == "connection" {
			sorreltest.Await(t, "the end", func() bool { return len(r.result) > 0 })
		}
		if err := r.cutOver(); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		a.Expect("SET {a}free 1", "OK")
	}
	do(target.Owner("k").Client, "SET k v PXAT 1")
	target.Owner("k").AwaitReply("CLUSTER COUNTKEYSINSLOT 7629", ":0")
}

// Other numbers of steps may leave a stream with idle consumers, of which Redis tells no replica.
var steps = flag.Int("steps", 1500, "random commands before the snapshot, and after it")

func TestRandomCommandsArrive(t *testing.T) {
	t.Parallel()
	addr := testserver.StartRedis(t, "--cluster-enabled", "yes", "--cluster-port", sorreltest.FreePort(t), "--repl-diskless-sync-delay", "0").Addr
	source, target := sorreltest.Connect(t, addr), clustertest.Start(t, clustertest.Options{Shards: 1}).Nodes[0]
	source.Expect("CLUSTER ADDSLOTSRANGE 0 16383", "OK")
	sorreltest.Await(t, "Redis's cluster", func() bool { return strings.Contains(source.Ask("CLUSTER INFO").Text, "cluster_state:ok") })
	catalog, err := differential.Load()
	if err != nil {
		t.Fatal(err)
	}
	catalog = catalog.WithoutModules()
	generator, err := catalog.Generator(differential.Options{Seed: uint64(*steps)})
	if err != nil {
		t.Fatal(err)
	}
	work := func() {
		for range *steps {
			var commands [][]string
			for _, command := range generator.Next() {
				commands = append(commands, command.Args)
			}
			if _, err := source.Pipeline(commands...); err != nil {
				t.Fatal(err)
			}
		}
	}
	work()
	r := begin(t, addr, target.Addr)
	work()
	if err := r.cutOver(); err != nil {
		t.Fatal(err)
	}
	source.Expect("CLIENT UNPAUSE", "OK")
	want, err1 := catalog.Dump(source.Conn)
	got, err2 := catalog.Dump(target.Conn)
	if err1 != nil || err2 != nil || len(want) == 0 {
		t.Fatal(len(want), err1, err2)
	}
	for _, key := range got.Differences(want) {
		t.Errorf("%v:\n got  %.2000s\n want %.2000s", key, got[key], want[key])
	}
}

func FuzzReadSnapshot(f *testing.F) {
	var file bytes.Buffer
	w := rdb.NewWriter(&file, rdb.Latest, func() {})
	w.Magic()
	w.Aux("name", "value")
	w.Key([]byte("k"), 0, 5)
	w.Text([]byte("v"))
	if _, err := w.End(); err != nil {
		f.Fatal(err)
	}
	f.Add(file.Bytes())
	f.Fuzz(func(t *testing.T, data []byte) {
		read := func(from io.Reader) (keys string) {
			err := readSnapshot(from, func(string) {}, func(key, payload []byte, deadline int64) error {
				keys += fmt.Sprintf("%q %q %d\n", key, payload, deadline)
				return nil
			})
			return fmt.Sprint(keys, err == nil)
		}
		whole, trickled := read(bytes.NewReader(data)), read(iotest.OneByteReader(bytes.NewReader(data)))
		if whole != trickled || bytes.Equal(data, file.Bytes()) && !strings.HasSuffix(whole, " 5\ntrue") {
			t.Errorf("%s\nbut byte by byte %s", whole, trickled)
		}
	})
}
