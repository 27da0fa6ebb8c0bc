package replication_test

import (
	"flag"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sorrel-db/sorrel/test/differential"
	"github.com/sorrel-db/sorrel/test/sorreltest"
)

var (
	seed    = flag.Uint64("seed", 1, "seed of the random commands and faults")
	steps   = flag.Int("steps", 1500, "random steps per test")
	family  = flag.String("family", "", "the one family of the random commands")
	primary = flag.String("primary", "", "address of an empty server of any kind on this machine, for TestFollowingAnotherServer")
	direct  = flag.Bool("direct", false, "compare with that server itself, for one that Redis cannot follow")
)

// workload sends random commands of all families, on several databases.
type workload struct {
	*differential.Catalog
	generator *differential.Generator
	rng       *rand.Rand
	steps     int
	// witness, if not nil, is a Redis replica that stands in for the primary, which does not pass on
	// all that it knows: Redis creates a stream's idle consumers without telling its replicas.
	witness *node
}

func newWorkload(t *testing.T, modules bool) *workload {
	t.Parallel()
	catalog, err := differential.Load()
	if err != nil {
		t.Fatal(err)
	}
	w := &workload{Catalog: catalog, rng: rand.New(rand.NewPCG(*seed, 1)), steps: *steps}
	if testing.Short() {
		w.steps /= 2
	}
	if !modules {
		w.Catalog = catalog.WithoutModules()
	}
	if w.generator, err = w.Generator(differential.Options{Seed: *seed, Family: *family, Mutation: differential.DefaultMutation}); err != nil {
		t.Fatal(err)
	}
	return w
}

// step sends one. With a clock, time passes and the deadlines are near.
func (w *workload) step(to *node, clock *sorreltest.Clock) {
	var commands [][]string
	if step := w.generator.Next(); clock != nil {
		clock.Advance(time.Duration(w.rng.IntN(150)) * time.Millisecond)
		commands = differential.Soon(step, clock.Now(), w.rng)
	} else {
		for _, command := range step {
			if name := strings.ToUpper(command.Args[0]); name != "CONFIG" && !strings.HasSuffix(name, "SUBSCRIBE") {
				commands = append(commands, command.Args)
			}
		}
	}
	_, err := to.Pipeline(commands...)
	to.must(err)
}

func (w *workload) compare(replica, primary *node, step int) {
	replica.t.Helper()
	primary.Ask("WAIT 1 1") // so that it has no GETACK left to send
	replica.catchUp(primary)
	source := primary
	if w.witness != nil {
		source = w.witness
		source.catchUp(primary)
	}
	want, err := w.Dump(source.connect().Conn)
	primary.must(err)
	replica.catchUp(primary)
	got, err := w.Dump(replica.connect().Conn)
	replica.must(err)
	for _, key := range got.Differences(want) {
		same := 0
		for same < min(len(got[key]), len(want[key])) && got[key][same] == want[key][same] {
			same++
		}
		from := max(same-100, 0)
		replica.t.Errorf("%v, from byte %d:\n got  %.300s\n want %.300s", key, from, got[key][from:], want[key][from:])
	}
	if replica.t.Failed() || replica.Info("unexpected_error_replies") > 0 {
		replica.t.Fatalf("after %d steps, the replica differs or has refused a command", step)
	}
}

func TestRandomCommandsAndFaults(t *testing.T) {
	w, clock := newWorkload(t, true), new(sorreltest.Clock)
	const settings = journaled + " --repl-backlog-size 16kb --journal-history-size 0"
	primary, replica, chained := startAt(t, clock.Now, settings), startAt(t, clock.Now, settings), startAt(t, clock.Now, cache)
	link := replica.via(primary)
	lower := chained.via(replica)
	for step := 1; step <= w.steps; step++ {
		switch w.step(primary, clock); w.rng.IntN(300) {
		case 0, 1:
			link.cut(primary.addr)
		case 2:
			lower.cut(replica.addr)
		case 3:
			primary.Ask("BGREWRITEAOF")
		case 4:
			replica.Ask("BGREWRITEAOF")
		case 5, 6:
			files := primary.fs.LosePower(w.rng)
			if killed := primary.kill(); w.rng.IntN(2) == 0 {
				files = killed
			}
			primary = primary.startOn(files, settings)
			link.cut(primary.addr)
		case 7, 8:
			files := replica.fs.LosePower(w.rng)
			replica.kill()
			replica = replica.startOn(files, settings+" --replicaof "+hostPort(link.addr))
			lower.cut(replica.addr)
		}
		if step%(w.steps/3) == 0 {
			w.compare(replica, primary, step)
			w.compare(chained, primary, step)
		}
	}
}

func follows(w *workload, replica, primary *node, restart func(*node, *proxy) *node) {
	for range w.steps / 5 {
		w.step(primary, nil)
	}
	link := replica.via(primary)
	if w.witness != nil {
		w.witness.follow(primary)
	}
	for step := 1; step <= w.steps; step++ {
		if w.step(primary, nil); step%(w.steps/3) == 0 {
			w.compare(replica, primary, step)
		} else if step%(w.steps/3) == w.steps/6 {
			replica = restart(replica, link)
		}
	}
}

func followsAsSorrel(t *testing.T, w *workload, primary *node) {
	follows(w, start(t, journaled), primary, func(replica *node, link *proxy) *node {
		return replica.startOn(replica.kill(), journaled+" --replicaof "+hostPort(link.addr))
	})
}

func TestFollowingRedis(t *testing.T) {
	w := newWorkload(t, false)
	primary := startRedis(t, "--repl-backlog-size", "64mb")
	w.witness = startRedis(t)
	followsAsSorrel(t, w, primary)
	primary.expectSyncs(2, 3)
}

func TestFollowingAnotherServer(t *testing.T) {
	if *primary == "" {
		t.Skip("it needs -primary")
	}
	other := &node{t: t, addr: *primary}
	other.Client = other.connect()
	w := newWorkload(t, false)
	if !*direct {
		w.witness = startRedis(t)
	}
	followsAsSorrel(t, w, other)
}

func TestFeedingRedis(t *testing.T) {
	w := newWorkload(t, false)
	primary := start(t, journaled)
	follows(w, startRedis(t), primary, func(replica *node, link *proxy) *node {
		link.cut(primary.addr)
		return replica
	})
	primary.expectSyncs(1, 3)
}

func TestMovingFromRedisAndBack(t *testing.T) {
	t.Parallel()
	redis, sorrel := startRedis(t, "--repl-diskless-sync", "no"), start(t, journaled)
	_, err := redis.Call("FUNCTION", "LOAD", library)
	redis.must(err)
	sorrel.follow(redis)
	for i, roles := range [][2]*node{{redis, sorrel}, {sorrel, redis}} {
		from, to := roles[0], roles[1]
		from.do("INCR n")
		from.Expect("WAIT 1 0", ":1")
		from.do("FAILOVER")
		from.await("master_failover_state", "no-failover")
		to.Expect("FCALL f 0", ":7")
		to.Expect("INCRBY n 10", []string{":11", ":22"}[i])
		from.catchUp(to)
	}
	sorrel.expectSyncs(0, 1)
	redis.expectSyncs(1, 1)
}

func TestBackupsByRedisCLI(t *testing.T) {
	t.Parallel()
	cli, err := exec.LookPath(filepath.Join(filepath.Dir(os.Getenv("SORREL_REDIS_SERVER")), "redis-cli"))
	if err != nil {
		t.Skip("this test needs redis-cli:", err)
	}
	n := start(t, cache)
	_, err = n.Call("FUNCTION", "LOAD", library)
	n.must(err)
	n.fill("k", 800)
	for option, keys := range map[string]string{"--rdb": ":100", "--functions-rdb": ":0"} {
		dir := t.TempDir()
		if output, err := exec.CommandContext(t.Context(), cli, "-u", "redis://"+n.addr, option, filepath.Join(dir, "dump.rdb")).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v: %s", option, err, output)
		}
		restored := startRedis(t, "--dir", dir)
		restored.Expect("DBSIZE", keys+"$")
		restored.Expect("FCALL f 0", ":7")
	}
	n.await("connected_slaves", "0")
}
