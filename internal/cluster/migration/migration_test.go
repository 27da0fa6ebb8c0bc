package migration_test

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/sorrel-db/sorrel/internal/server"
	"github.com/sorrel-db/sorrel/test/clustertest"
	"github.com/sorrel-db/sorrel/test/sorreltest"
)

// The tag {b} is in the slots that move, which the first node has. The tag {c} stays there.
const moving = "3000 3999"

// steps calls a function, on the goroutine that has taken it, for each step that a migration logs.
type steps struct {
	slog.Handler
	taken *atomic.Pointer[func(step string)]
}

func (steps) Enabled(context.Context, slog.Level) bool { return true }

func (s steps) Handle(ctx context.Context, r slog.Record) error {
	for a := range r.Attrs {
		if taken := s.taken.Load(); a.Key == "step" && taken != nil {
			(*taken)(a.Value.String())
		}
	}
	if r.Level < slog.LevelWarn {
		return nil
	}
	return s.Handler.Handle(ctx, r)
}

type rig struct {
	*clustertest.Cluster
	t              *testing.T
	source, target *clustertest.Node
	taken          atomic.Pointer[func(string)]
}

func start(t *testing.T, shards int, args ...string) *rig {
	t.Parallel()
	r := &rig{t: t}
	r.Cluster = clustertest.Start(t, clustertest.Options{
		Shards: shards, Args: append(args, "--enable-debug-command", "yes"),
		Prepare: r.watch,
	})
	r.source, r.target = r.Nodes[0], r.Nodes[shards-1]
	return r
}

func (r *rig) watch(_ *clustertest.Node, opts *server.Options) {
	opts.Log = slog.New(steps{opts.Log.Handler(), &r.taken})
}

// hold stops the first migration that takes a step. It returns what waits for that, and what lets it go on.
func (r *rig) hold(step string) (await, release func()) {
	var reached atomic.Bool
	released := make(chan struct{})
	taken := func(name string) {
		if name == step && !reached.Swap(true) {
			<-released
		}
	}
	r.taken.Store(&taken)
	release = sync.OnceFunc(func() { close(released) })
	r.t.Cleanup(release)
	return func() { sorreltest.Await(r.t, "the step "+step, reached.Load) }, release
}

func (r *rig) begin() (status string) {
	return "CLUSTER MIGRATION STATUS ID " + r.target.Ask("CLUSTER MIGRATION IMPORT "+moving).Text
}

// awaitKeys waits until a node holds so many keys, hidden ones included.
func (r *rig) awaitKeys(n *clustertest.Node, want int) {
	r.t.Helper()
	sorreltest.Await(r.t, fmt.Sprint("node ", n.Index, " to hold ", want, " keys"), func() bool {
		text := n.Ask("INFO keyspace").Text
		return strings.Contains(text, fmt.Sprintf("keys=%d,", want)) || want == 0 && !strings.Contains(text, "keys=")
	})
}

func run(c sorreltest.Client, commands ...string) {
	c.Post(commands...)
	for range commands {
		c.Hear(`^[^-]`)
	}
}

func repeated(n int, format string) (text string) {
	for i := range n {
		text += strings.ReplaceAll(format, "#", strconv.Itoa(i))
	}
	return text
}

func TestEveryTypeArrivesWithItsChanges(t *testing.T) {
	r := start(t, 2)
	const at = " 4000000000000"
	run(r.source.Client,
		"SET {b}string x PXAT"+at, "SETRANGE {b}long 300000 x", "SET {b}brief x", "SET {b}gone x",
		"RPUSH {b}list"+repeated(2000, " e#"), "PEXPIREAT {b}list"+at, "SADD {b}set"+repeated(2000, " #"),
		"ZADD {b}zset -inf low 1e-300 tiny"+repeated(2000, " #.1 m#"), "HSET {b}hash"+repeated(2000, " f# v#"),
		"HPEXPIREAT {b}hash"+at+" FIELDS 2 f1 f700", "HSET {b}small a 1 b 2", "HPEXPIREAT {b}small"+at+" FIELDS 1 a",
		"XADD {b}stream 1-1 a b", "XGROUP CREATE {b}stream g 0", "XREADGROUP GROUP g c STREAMS {b}stream >",
		"ARSET {b}array 5 x", `JSON.SET {b}json $ {"a":[1]}`, "BF.ADD {b}bloom x", "PFADD {b}hll a", "VADD {b}vectors VALUES 2 1 2 v",
		"TS.CREATE {b}raw", "TS.CREATE {b}sums", "TS.CREATERULE {b}raw {b}sums AGGREGATION sum 10", "TS.ADD {b}raw 1 1")
	await, release := r.hold("copied")
	status := r.begin()
	await()
	r.target.Expect("DBSIZE", ":0")
	r.target.Expect("KEYS *", `\[\]`)
	r.target.Expect("RANDOMKEY", "nil")
	r.target.Expect("CLUSTER COUNTKEYSINSLOT 3300", ":0")
	run(r.source.Client, "SPOP {b}set 5", "LPOP {b}list", "RENAME {b}gone {b}renamed", "PEXPIRE {b}brief 1", "HINCRBYFLOAT {b}small b 0.5",
		"XADD {b}stream * c d", "JSON.ARRAPPEND {b}json $.a 2", "TS.ADD {b}raw 25 1",
		"EVAL redis.call('incr','{c}stays');return(redis.call('incr','{b}count')) 0", "DEL {c}stays")
	r.source.AwaitReply("EXISTS {b}brief", ":0")
	digest := r.source.Ask("DEBUG DIGEST").Text
	release()
	r.target.AwaitReply(status, `"completed"`)
	r.source.AwaitReply(status, `"migrate", "state", "completed"`)
	r.target.Expect("DEBUG DIGEST", digest)
	for _, piece := range []string{"setrange", "rpush", "sadd", "zadd", "hset"} {
		r.target.Expect("INFO commandstats", "cmdstat_"+piece+":calls=[4-9],")
	}
	run(r.target.Client, "TS.ADD {b}raw 45 1")
	r.target.Expect("TS.RANGE {b}sums - +", `:0, .*:20, `)
	r.source.Expect("GET {b}string", "^-MOVED")
	r.awaitKeys(r.source, 0)

	r.source.Import(moving)
	r.source.Expect("LLEN {b}list", ":1999")
	r.awaitKeys(r.target, 0)
}

// Snapshots of some slots and of all data take turns, and none loses a key for the other's sake.
func TestSavesBetweenMoves(t *testing.T) {
	r := start(t, 2)
	const keys = 3000
	fill := func(value string) {
		run(r.source.Client, "MSET"+repeated(keys, " {b}# "+value), "MSET"+repeated(keys, " {c}# "+value))
	}
	for round := range 3 {
		fill(strconv.Itoa(round))
		digest := r.source.Ask("DEBUG DIGEST").Text
		r.source.Expect("BGSAVE", "started")
		// Slots 3300 and 7365 are those of the tags; 3556 is in one table with the former.
		r.target.Import([]string{"3300 3300", "3556 3556 7365 7365", "3000 3500"}[round])
		r.source.Import([]string{"3300 3300", "7365 7365", "3000 3500"}[round])
		r.source.AwaitInfo("rdb_bgsave_in_progress", 0)
		r.source.Expect("INFO persistence", "rdb_last_bgsave_status:ok")
		run(r.source.Client, "DEBUG RELOAD", "DEBUG CHECK")
		r.source.Expect("DEBUG DIGEST", digest)
	}
}

// A key's deadline may pass on the target while the change that lifts it is still on its way.
func TestArrivingKeysDoNotExpire(t *testing.T) {
	t.Parallel()
	r, clock := &rig{t: t}, new(sorreltest.Clock)
	r.Cluster = clustertest.Start(t, clustertest.Options{Shards: 2, Prepare: func(n *clustertest.Node, opts *server.Options) {
		if r.watch(n, opts); n.Index == 1 {
			opts.Clock = clock.Now
		}
	}})
	r.source, r.target = r.Nodes[0], r.Nodes[1]
	run(r.source.Client, fmt.Sprint("SET b x EXAT ", clock.Now().Unix()+1))
	await, release := r.hold("copied")
	status := r.begin()
	await()
	r.awaitKeys(r.target, 1)
	run(r.target.Client, "SET a x EX 2")
	clock.Advance(5e9)
	r.target.AwaitInfo("expired_keys", 1)
	run(r.source.Client, "PERSIST b")
	release()
	r.target.AwaitReply(status, `"completed"`)
	r.target.Expect("GET b", `"x"`)
}

func TestCommandsWaitWhileFrozen(t *testing.T) {
	for outcome, want := range map[string]string{"completed": "^-MOVED", "canceled": ":1"} {
		t.Run(outcome, func(t *testing.T) {
			r := start(t, 2)
			await, release := r.hold("frozen")
			status := r.begin()
			await()
			single, queuer := r.source.Connect(), r.source.Connect()
			single.Post("INCR {b}1")
			queuer.Post("MULTI", "INCR {b}2", "EXEC")
			r.source.AwaitInfo("blocked_clients", 2)
			r.source.Expect("INCR c", ":1")
			if outcome == "canceled" {
				r.target.Expect("CLUSTER MIGRATION CANCEL ALL", ":1")
			}
			release()
			r.target.AwaitReply(status, outcome)
			single.Hear(want)
			queuer.Hear("OK")
			queuer.Hear("QUEUED")
			queuer.Hear(want)
		})
	}
}

func TestFlushMakesItStartOver(t *testing.T) {
	for side, want := range []string{":1", ":2"} {
		t.Run(fmt.Sprint("node", side), func(t *testing.T) {
			r := start(t, 2)
			run(r.source.Client, "RPUSH b old")
			await, release := r.hold("copied")
			status := r.begin()
			await()
			r.awaitKeys(r.target, 1)
			run(r.Nodes[side].Client, "FLUSHALL")
			run(r.source.Client, "RPUSH b new")
			release()
			r.target.AwaitReply(status, `"completed", "last_error", "", "retries", :1`)
			r.target.Expect("LLEN b", want)
		})
	}
}

func TestTargetWithoutRoomRefuses(t *testing.T) {
	r := start(t, 2)
	run(r.source.Client, "SET b x")
	run(r.target.Client, "CONFIG SET maxmemory 1")
	status := r.begin()
	r.target.AwaitReply(status, "OOM")
	r.source.Expect("GET b", `"x"`)
	run(r.target.Client, "CONFIG SET maxmemory 0")
	r.target.AwaitReply(status, `"completed"`)
}

func TestCrashAtEachStep(t *testing.T) {
	steps := []string{"begun", "copied", "frozen", "sent", "received", "safe", "committed"}
	if testing.Short() {
		steps = []string{"frozen", "safe"}
	}
	for _, step := range steps {
		for side, name := range []string{"source", "target"} {
			t.Run(step+"/"+name, func(t *testing.T) { crash(start(t, 3, "--appendonly", "yes"), step, 2*side) })
		}
	}
}

func crash(r *rig, step string, victim int) {
	const keys = 300
	run(r.source.Client, "MSET"+repeated(keys, " {b}# #"))
	await, release := r.hold(step)
	r.begin()
	await()
	r.Nodes[victim].Interrupt()
	release()
	r.Nodes[victim].Start()
	// The target may be trying again.
	r.target.Ask("CLUSTER MIGRATION CANCEL ALL")
	sorreltest.Await(r.t, "the move to end", func() bool {
		r.Settle()
		return len(r.target.Server.Cluster().View().Moves) == 0
	})
	r.Settle()
	owner, other := r.source, r.target
	if r.Owner("b") == r.target {
		owner, other = other, owner
	}
	if step == "committed" && owner != r.target {
		r.t.Error("a commit has been undone")
	}
	owner.Expect("MGET"+repeated(keys, " {b}#"), `^\[`+strings.TrimSuffix(repeated(keys, `"#", `), ", ")+`\]$`)
	other.Expect("GET b", "^-MOVED 3300 "+owner.Addr)
	r.awaitKeys(other, 0)
}

func TestFailoverDuringAMove(t *testing.T) {
	cases := []struct {
		step   string
		victim int
	}{{"committed", 1}, {"sent", 0}, {"safe", 1}, {"committed", 0}}
	if testing.Short() {
		cases = cases[:1]
	}
	for _, c := range cases {
		t.Run(fmt.Sprint(c.step, "/node", c.victim), func(t *testing.T) {
			t.Parallel()
			const keys = 300
			r := &rig{t: t}
			r.Cluster = clustertest.Start(t, clustertest.Options{Shards: 2, Replicas: 1, Args: []string{"--cluster-node-timeout", "1000"}, Prepare: r.watch})
			r.source, r.target = r.Nodes[0], r.Nodes[1]
			r.AwaitInSync()
			run(r.source.Client, "MSET"+repeated(keys, " {b}# #"))
			await, release := r.hold(c.step)
			r.begin()
			await()
			r.Nodes[c.victim].Interrupt()
			release()
			sorreltest.Await(t, "one shard to have all keys, and the other none", func() bool {
				var held []string
				for _, n := range r.Running() {
					if text := n.Ask("INFO keyspace").Text; strings.Contains(text, "keys=") {
						held = append(held, n.Ask("CLUSTER MYSHARDID").Text)
					}
				}
				owner := r.Owner("b")
				return len(slices.Compact(held)) == 1 && slices.Contains(r.Running(), owner) &&
					owner.Ask("EXISTS"+repeated(keys, " {b}#")).Text == strconv.Itoa(keys)
			})
		})
	}
}
