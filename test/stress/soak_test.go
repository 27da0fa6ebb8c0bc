package stress

import (
	"errors"
	"flag"
	"io/fs"
	"log/slog"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sorrel-db/sorrel/internal/persistence"
	"github.com/sorrel-db/sorrel/internal/server"
	"github.com/sorrel-db/sorrel/test/client"
	"github.com/sorrel-db/sorrel/test/differential"
	"github.com/sorrel-db/sorrel/test/sorreltest"
)

var (
	seed     = flag.Uint64("seed", 1, "seed of the random commands")
	soakTime = flag.Duration("soak", 0, "how long TestSoak runs; without it, a few cycles at full speed")
	soakCPU  = flag.Float64("soak-cpu", 0.1, "the share of one core that TestSoak uses with -soak")
)

const (
	leastCycles  = 6
	soakSettings = "--appendonly yes --journal-history-size 1mb --maxmemory-policy allkeys-lru --notify-keyspace-events KEA --repl-backlog-size 128kb"
)

// soak is a primary and a replica under load. Their clock moves with the load, so that deadlines
// mean the same at any speed, and stands still while they are compared.
type soak struct {
	t                *testing.T
	rng              *rand.Rand
	clock            sorreltest.Clock
	dirs             [2]string
	primary, replica *node
	conns            [3]*client.Conn
	generator        *differential.Generator
	commands         int
}

// TestSoak is not parallel: it measures the whole process.
func TestSoak(t *testing.T) {
	s, rounds := newSoak(t), 4
	if *soakTime > 0 {
		rounds = 40
	}
	var samples []usage
	start, cpu := time.Now(), s.cpu()
	for cycle := 0; cycle < leastCycles || time.Since(start) < *soakTime; cycle++ {
		for round := range rounds {
			if round == rounds/2 {
				s.disturb(cycle)
			}
			if s.round(); *soakTime > 0 {
				time.Sleep(time.Duration(float64(s.cpu()-cpu) / *soakCPU) - time.Since(start))
			}
		}
		s.primary.settle()
		s.agree(s.replica, "the replica")
		samples = append(samples, s.measure())
		t.Logf("%4.0f s, %d commands: %v", time.Since(start).Seconds(), s.commands, samples[cycle])
	}
	checkLevel(t, samples)
	for _, field := range []string{"evicted_keys", "expired_keys", "expired_subkeys", "rdb_saves", "aof_rewrites", "sync_partial_ok"} {
		if s.primary.Info(field) == 0 {
			t.Errorf("the load has left %s at 0", field)
		}
	}
	s.primary.stop()
	s.primary = s.launch(0, "")
	s.agree(s.replica, "the replica of the stopped primary")
}

func newSoak(t *testing.T) *soak {
	s := &soak{t: t, rng: rand.New(rand.NewPCG(*seed, 0)), dirs: [2]string{t.TempDir(), t.TempDir()}}
	catalog, err := differential.Load()
	if err == nil {
		s.generator, err = catalog.Generator(differential.Options{Seed: *seed, Mutation: differential.DefaultMutation})
	}
	if err != nil {
		t.Fatal(err)
	}
	s.primary = s.launch(0, "")
	s.primary.do(indexes()...)
	s.startReplica()
	for i := range s.conns {
		s.conns[i] = client.Connect(t, s.primary.addr, 2)
	}
	s.primary.do(words("CONFIG SET maxmemory", strconv.FormatInt(s.primary.Info("used_memory")+3<<20, 10)))
	for s.primary.Info("evicted_keys") == 0 {
		for range 20 {
			s.primary.do(cacheLoad(s.rng)...)
		}
	}
	return s
}

func (s *soak) launch(dir int, settings string) *node {
	return launch(s.t, server.Options{
		Clock: s.clock.Now, JournalSizes: persistence.Sizes{SegmentBytes: 256 << 10, MarginBytes: 8 << 10},
		Log: slog.New(slog.NewTextHandler(s.t.Output(), &slog.HandlerOptions{Level: slog.LevelError})),
	}, s.dirs[dir], soakSettings+settings)
}

func (s *soak) startReplica() {
	host, port, _ := net.SplitHostPort(s.primary.addr)
	s.replica = s.launch(1, " --replicaof "+host+" "+port)
	sorreltest.Await(s.t, "the replica's link", func() bool { return strings.Contains(s.replica.Ask("INFO replication").Text, "link_status:up") })
	s.agree(s.replica, "a replica that has just started")
}

// round sends each kind of load on its own connection, all at once.
func (s *soak) round() {
	s.clock.Advance(250 * time.Millisecond)
	var (
		wg   sync.WaitGroup
		errs [len(s.conns) + 1]error
	)
	for i, commands := range [][][]string{typeLoad(s.generator, s.clock.Now(), s.rng), cacheLoad(s.rng), searchLoad(s.rng)} {
		s.commands += len(commands)
		wg.Go(func() {
			var replies []client.Reply
			replies, errs[i] = s.conns[i].Pipeline(commands...)
			// The commands on all types are often wrong on purpose, and may fill the memory for a moment.
			for j, reply := range replies {
				if i > 0 && reply.IsError() && reply.Text[:3] != "OOM" {
					errs[i] = errors.New(client.Format(commands[j]) + ": " + reply.Text)
				}
			}
		})
	}
	errs[len(s.conns)] = vanish(s.primary.addr, s.rng)
	wg.Wait()
	if err := errors.Join(errs[:]...); err != nil {
		s.t.Fatal(err)
	}
}

// disturb starts background work in the middle of a cycle.
func (s *soak) disturb(cycle int) {
	s.primary.do(words("BGSAVE SCHEDULE"), words("BGREWRITEAOF"))
	s.replica.do(words("BGREWRITEAOF"))
	switch cycle % 30 {
	case 1, 11, 21:
		s.primary.do(words("CLIENT KILL TYPE replica"))
	case 2:
		s.replica.stop()
		s.round()
		s.startReplica()
	}
}

// agree waits until another server has the primary's data and finds the same documents.
func (s *soak) agree(other *node, name string) {
	s.t.Helper()
	sorreltest.Await(s.t, name+" to have the primary's digest", func() bool {
		same := other.Ask("DEBUG DIGEST").Text == s.primary.digest()
		if !same {
			time.Sleep(50 * time.Millisecond) // a digest is costly
		}
		return same
	})
	sorreltest.Await(s.t, name+" to find what the primary finds", func() bool { return other.matches() == s.primary.matches() })
	s.primary.check()
	other.check()
}

// cpu returns the processor time that the process has used.
func (s *soak) cpu() (used time.Duration) {
	for _, found := range regexp.MustCompile(`used_cpu_(?:sys|user):([\d.]+)`).FindAllStringSubmatch(s.primary.Ask("INFO cpu").Text, -1) {
		part, _ := time.ParseDuration(found[1] + "s")
		used += part
	}
	return used
}

// usage is the amount in use of each resource that the system can tell of.
type usage map[string]int64

func (s *soak) measure() usage {
	s.primary.AwaitInfo("connected_clients", int64(len(s.conns))+1)
	s.primary.AwaitInfo("blocked_clients", 0)
	s.replica.settle()
	runtime.GC()
	runtime.GC() // pools keep their contents through one
	var heap runtime.MemStats
	runtime.ReadMemStats(&heap)
	u := usage{
		"heap KB": int64(heap.HeapAlloc >> 10), "goroutines": int64(runtime.NumGoroutine()), "resident KB": s.primary.Info("used_memory_rss") >> 10,
		"data KB": (s.primary.Info("used_memory") + s.replica.Info("used_memory")) >> 10,
	}
	if open, err := os.ReadDir("/proc/self/fd"); err == nil {
		u["descriptors"] = int64(len(open))
	}
	for _, dir := range s.dirs {
		_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
			if err == nil { // a file may go at any moment
				u["disk KB"] += info.Size() >> 10
			}
			return nil
		})
	}
	return u
}

// checkLevel compares the last third of a run with the middle one. It takes the least of the one
// and the most of the other, so that passing peaks do not count, while a leak lifts the floor.
func checkLevel(t *testing.T, samples []usage) {
	third := len(samples) / 3
	for name, slack := range (usage{"heap KB": 2 << 10, "data KB": 1 << 10, "resident KB": 64 << 10, "disk KB": 2 << 10, "goroutines": 4, "descriptors": 3}) {
		var series []int64
		for _, u := range samples[third:] {
			series = append(series, u[name])
		}
		if before, after := slices.Max(series[:third]), slices.Min(series[len(series)-(third+2)/2:]); after > before+slack {
			t.Errorf("%s has grown from %d to %d: %v", name, before, after, series)
		}
	}
}
