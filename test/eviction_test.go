package test

import (
	"bytes"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/server"
	"github.com/sorrel-db/sorrel/test/client"
	"github.com/sorrel-db/sorrel/test/sorreltest"
)

const oom = `OOM command not allowed`

// forKeys sends a command for each of n numbered keys, and counts the replies that are 1 or OK.
func forKeys(c sorreltest.Client, n int, format string) (positive int) {
	for first := 0; first < n; first += 500 {
		var commands []string
		for i := first; i < min(first+500, n); i++ {
			commands = append(commands, fmt.Sprintf(format, i))
		}
		c.Post(commands...)
		for range commands {
			if text := c.Next().Text; text == "1" || text == "OK" {
				positive++
			}
		}
	}
	return positive
}

func startEvicting(t *testing.T, policy string, args ...string) (sorreltest.Client, *sorreltest.Clock, string) {
	clock := new(sorreltest.Clock)
	addr := sorreltest.StartWith(t, server.Options{Clock: clock.Now}, append(args, "--maxmemory-policy", policy)...).Addr
	return sorreltest.Connect(t, addr), clock, addr
}

// shrink lowers the limit to a share of the memory in use, and waits until it is met.
func shrink(t *testing.T, c sorreltest.Client, percent int64) {
	limit := c.Info("used_memory") * percent / 100
	c.Expect(fmt.Sprint("CONFIG SET maxmemory ", limit), "OK")
	sorreltest.Await(t, "the limit to be met", func() bool { return c.Info("used_memory") <= limit+1024 })
}

func TestEveryPolicyKeepsTheLimit(t *testing.T) {
	const limit, keys = 1 << 20, 12000
	value := strings.Repeat("v", 200)
	for _, policy := range strings.Fields("allkeys-lru allkeys-lfu allkeys-lrm allkeys-random volatile-lru volatile-lfu volatile-lrm volatile-random volatile-ttl") {
		t.Run(policy, func(t *testing.T) {
			c, _, _ := startEvicting(t, policy, "--maxmemory", fmt.Sprint(limit))
			forKeys(c, 1000, "SET lasting%d "+value)
			if n := forKeys(c, keys, "SET k%d "+value+" EX 1000"); n != keys {
				t.Errorf("%d of %d writes succeeded", n, keys)
			}
			// The janitor may still be at work.
			sorreltest.Await(t, "the limit to be met", func() bool { return c.Info("used_memory") <= limit+4096 })
			if used := c.Info("used_memory"); used < limit*8/10 {
				t.Errorf("only %d bytes are used", used)
			}
			sorreltest.Await(t, "each key to be left or counted as evicted", func() bool {
				left, _ := c.Ask("DBSIZE").Int()
				return c.Info("evicted_keys")+left == keys+1000
			})
			if strings.HasPrefix(policy, "volatile") {
				if n := forKeys(c, 1000, "EXISTS lasting%d"); n != 1000 {
					t.Errorf("%d keys without a deadline are left", n)
				}
				forKeys(c, keys, "SET more%d "+value)
				c.Expect("CONFIG SET maxmemory 900000", "OK")
				c.Expect("SET another 1", oom)
			}
		})
	}
}

// The keys to spare are in a small database and the others in a large one, and the reverse.
func TestPoliciesSpareTheRightKeys(t *testing.T) {
	value := strings.Repeat("v", 200)
	for policy, favour := range map[string]string{
		"allkeys-lru": "GET %s", "allkeys-lfu": "GET %s", "allkeys-lrm": "APPEND %s x", "volatile-ttl": "EXPIRE %s 9000", "volatile-lru": "GET %s",
	} {
		for _, favoured := range []int{1000, 6000} {
			c, clock, _ := startEvicting(t, policy)
			forKeys(c, favoured, "SET k%d "+value+" EX 1000")
			c.Expect("SELECT 7", "OK")
			forKeys(c, 10000-favoured, "SET k%d "+value+" EX 1000")
			clock.Advance(5 * time.Second)
			if policy == "allkeys-lrm" {
				forKeys(c, 10000-favoured, "GET k%d")
			}
			c.Expect("SELECT 0", "OK")
			forKeys(c, favoured, fmt.Sprintf(favour, "k%d"))
			shrink(t, c, 80)
			// A sample now and then holds too few others, and costs up to 32 of these. Chance would take a fifth.
			if n := forKeys(c, favoured, "EXISTS k%d"); n < favoured*96/100 {
				t.Errorf("%s: %d of %d favoured keys are left", policy, n, favoured)
			}
		}
	}
}

func TestRandomEvictionIsFairToDatabases(t *testing.T) {
	c, _, _ := startEvicting(t, "allkeys-random")
	fill := "SET k%d " + strings.Repeat("v", 200)
	forKeys(c, 40000, fill)
	c.Expect("SELECT 1", "OK")
	forKeys(c, 2000, fill)
	shrink(t, c, 50)
	if n := forKeys(c, 2000, "EXISTS k%d"); n < 750 || n > 1250 {
		t.Errorf("%d of the small database's 2000 keys are left after half of all were evicted", n)
	}
}

func TestFewVolatileKeysAreFound(t *testing.T) {
	c, _, _ := startEvicting(t, "volatile-lru")
	forKeys(c, 50000, "SET k%d v")
	forKeys(c, 5, "SET volatile%d v EX 1000")
	c.Expect("SET endless v PXAT 9223372036854775807", "OK")
	c.Expect("CONFIG SET maxmemory 1 maxmemory-eviction-tenacity 100", "OK")
	c.Expect("SET another 1", oom)
	if n := forKeys(c, 5, "EXISTS volatile%d"); n != 0 {
		t.Errorf("%d volatile keys are left", n)
	}
}

func TestOutOfMemoryRules(t *testing.T) {
	c, _, addr := startEvicting(t, "noeviction")
	queued := sorreltest.Connect(t, addr)
	c.Expect("MSET a 1 b 2", "OK")
	queued.Expect("MULTI", "OK")
	queued.Expect("SET a 2", "QUEUED")
	c.Expect("CONFIG SET maxmemory 1", "OK")
	queued.Expect("EXEC", "EXECABORT.*"+oom)
	c.Expect("SET a 2", oom)
	c.Expect("GET a", "1")
	c.Expect("DEL b", "1")
	for script, refused := range map[string]bool{
		"redis.call('set','a',1)":                        true,
		"redis.call('del','b') redis.call('set','a',1)":  false,
		"#!lua\nreturn 1":                                true,
		"#!lua flags=no-writes\nreturn 1":                false,
		"#!lua flags=allow-oom\nredis.call('set','a',1)": false,
	} {
		if reply, err := c.Do("EVAL", script, "0"); err != nil || strings.HasPrefix(reply.Text, oom) != refused {
			t.Errorf("%q: %v, %v", script, reply, err)
		}
	}
}

func TestEvictionIsAChange(t *testing.T) {
	c, _, addr := startEvicting(t, "allkeys-lru", "--notify-keyspace-events", "Ee")
	events, watcher, cache := sorreltest.Connect(t, addr), sorreltest.Connect(t, addr), sorreltest.Connect(t, addr)
	c.Expect("SET k v", "OK")
	events.Expect("SUBSCRIBE __keyevent@0__:evicted", "subscribe")
	watcher.Expect("WATCH k", "OK")
	cache.Expect("HELLO 3", "proto")
	cache.Expect("CLIENT TRACKING ON", "OK")
	cache.Expect("GET k", "v")

	c.Expect("CLIENT PAUSE 100000 WRITE", "OK")
	c.Expect("CONFIG SET maxmemory 1", "OK")
	c.Expect("EXISTS k", "1")
	c.Expect("CLIENT UNPAUSE", "OK")
	events.Hear("evicted.*k")
	cache.Hear("invalidate.*k")
	watcher.Expect("MULTI", "OK")
	if reply := watcher.Ask("EXEC"); !reply.Nil {
		t.Errorf("EXEC gave %v", reply)
	}
}

// stallingJournal holds up the steps that have a command, and with them their shards.
type stallingJournal struct {
	lastStep
	command []byte
	stalled atomic.Bool
	resumed chan struct{}
}

func (j *stallingJournal) Append(step engine.Step) int64 {
	if bytes.Contains(step.Commands, j.command) {
		j.stalled.Store(true)
		<-j.resumed
	}
	return 1
}

func TestOneLargeValueIsEnough(t *testing.T) {
	for name, stalled := range map[string]string{
		"while the janitor evicts it": "DEL large",
		"while a client deletes it":   "UNLINK large",
		"while its shard is busy":     "SADD large another",
	} {
		t.Run(name, func(t *testing.T) {
			journal := &stallingJournal{command: client.Encode(strings.Fields(stalled)), resumed: make(chan struct{})}
			addr := sorreltest.StartWith(t, server.Options{Journal: journal}, "--maxmemory-policy", "volatile-ttl").Addr
			resume := sync.OnceFunc(func() { close(journal.resumed) })
			defer resume()
			c, other := sorreltest.Connect(t, addr), sorreltest.Connect(t, addr)
			forKeys(c, 30000, "SADD large member-%d-"+strings.Repeat("x", 40))
			c.Expect("EXPIRE large 1000", "1")
			forKeys(c, 100, "SET k%d v EX 9000")
			limit := c.Info("used_memory") / 2
			if stalled != "DEL large" {
				other.Post(stalled)
				sorreltest.Await(t, "the command", journal.stalled.Load)
			}
			c.Expect(fmt.Sprint("CONFIG SET maxmemory ", limit), "OK")
			sorreltest.Await(t, "the eviction", journal.stalled.Load)

			// Any command evicts. This one may wait for the shard, but must not take other keys instead.
			c.Post("PING")
			c.Quiet(50 * time.Millisecond)
			resume()
			c.Hear("PONG")
			sorreltest.Await(t, "the limit to be met", func() bool { return c.Info("used_memory") <= limit })
			c.Expect("DBSIZE", "^:?100$")
		})
	}
}

func TestEvictorsTogetherFreeNoMoreThanOneWould(t *testing.T) {
	c, _, addr := startEvicting(t, "allkeys-lru", "--maxmemory-eviction-tenacity", "100")
	evictors := []sorreltest.Client{c, sorreltest.Connect(t, addr), sorreltest.Connect(t, addr)}
	forKeys(c, 40000, "SET k%d "+strings.Repeat("v", 200))
	limit := c.Info("used_memory") / 2
	c.Expect("CLIENT PAUSE 100000 WRITE", "OK")
	c.Expect(fmt.Sprint("CONFIG SET maxmemory ", limit), "OK")
	evictors[1].Post("DEL absent", "PING")
	evictors[2].Post("DEL absent", "PING")
	c.AwaitInfo("blocked_clients", 2)
	c.Post("CLIENT UNPAUSE", "PING")
	for _, e := range evictors {
		e.Next()
		e.Hear("PONG")
	}
	if used := c.Info("used_memory"); used < limit*95/100 {
		t.Errorf("%d bytes are left of the %d allowed", used, limit)
	}
}

func TestIdleTimeAndFrequency(t *testing.T) {
	c, clock, _ := startEvicting(t, "allkeys-lru")
	c.Expect("SET k v", "OK")
	c.Expect("GET k", "v")
	clock.Advance(90 * time.Second)
	c.Expect("OBJECT IDLETIME k", "^:?90$")
	c.Expect("OBJECT FREQ k", "not selected")
	c.Expect("CONFIG SET maxmemory-policy allkeys-lfu lfu-log-factor 0", "OK")
	c.Expect("RPUSH l v", "1")
	c.Expect("OBJECT FREQ l", "^:?5$")
	c.Expect("LLEN l", "1")
	c.Expect("SET l v", "OK")
	c.Expect("OBJECT FREQ l", "^:?7$")
	clock.Advance(3 * time.Minute)
	c.Expect("OBJECT FREQ l", "^:?4$")
	c.Expect("OBJECT IDLETIME l", "not tracked")
}

func TestDefaultLimitYieldsToAnExplicitZero(t *testing.T) {
	opts := server.Options{DefaultMaxMemory: 1}
	c := sorreltest.Connect(t, sorreltest.StartWith(t, opts).Addr)
	c.Expect("SET k v", oom)
	c.AwaitInfo("maxmemory_effective", 1)
	c.Expect("CONFIG SET maxmemory 0", "OK")
	c.Expect("SET k v", "OK")
	sorreltest.Connect(t, sorreltest.StartWith(t, opts, "--maxmemory", "0").Addr).Expect("SET k v", "OK")
}

func TestLargestClientsAreEvicted(t *testing.T) {
	c, _, addr := startEvicting(t, "noeviction")
	hoard := func(spared string, bytes int) sorreltest.Client {
		h := sorreltest.Connect(t, addr)
		h.Expect("CLIENT NO-EVICT "+spared, "OK")
		h.Expect("SUBSCRIBE "+strings.Repeat("c", bytes), "subscribe")
		return h
	}
	small, large, spared := hoard("OFF", 100_000), hoard("OFF", 500_000), hoard("ON", 700_000)
	sorreltest.Await(t, "the subscriptions to count, and their buffers no longer", func() bool {
		used := c.Info("used_memory")
		return used > 1_300_000 && used < 1_400_000
	})
	c.Expect("CONFIG SET maxmemory-clients 1000000", "OK")
	large.Closed()
	c.AwaitInfo("evicted_clients", 1)
	for _, h := range []sorreltest.Client{small, spared} {
		h.Expect("PING", "pong")
	}
}

func TestEvictionLeavesASnapshotWhole(t *testing.T) {
	keys := 20000
	if testing.Short() {
		keys = 3000
	}
	dir := t.TempDir()
	c, _, _ := startEvicting(t, "allkeys-random", "--dir", dir, "--appendonly", "no", "--save", "")
	forKeys(c, keys, "SET k%d "+strings.Repeat("v", 200))
	c.Post("BGSAVE", "CONFIG SET maxmemory 1")
	c.Hear("started")
	c.Hear("OK")
	c.AwaitInfo("evicted_keys", int64(keys))
	c.AwaitInfo("rdb_bgsave_in_progress", 0)
	loaded := sorreltest.Connect(t, sorreltest.Start(t, "--dir", dir, "--appendonly", "no").Addr)
	loaded.AwaitInfo("loading", 0)
	loaded.Expect("DBSIZE", fmt.Sprint(keys))
}
