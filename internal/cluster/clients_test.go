package cluster_test

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/sorrel-db/sorrel/internal/slots"
	"github.com/sorrel-db/sorrel/test/clustertest"
	"github.com/sorrel-db/sorrel/test/sorreltest"
	"github.com/sorrel-db/sorrel/test/testserver"
)

const lowSlots = 8

// load is writers that each count in keys of their own, and so know what every reply must be.
type load struct {
	t      *testing.T
	client *redis.ClusterClient
	writes atomic.Int64
	stop   func()
}

func startLoad(t *testing.T, addrs []string) *load {
	const writers, keys = 4, 200
	l := &load{t: t, client: redis.NewClusterClient(&redis.ClusterOptions{Addrs: addrs, MaxRedirects: 8, ReadTimeout: time.Minute, WriteTimeout: time.Minute})}
	// Some keys are in the lowest slots, which are the first that tools move.
	var tags []string
	for i := 0; len(tags) < keys; i++ {
		if tag := strconv.Itoa(i); len(tags) >= keys/10 || slots.Of([]byte(tag)) < lowSlots {
			tags = append(tags, tag)
		}
	}
	var stopped atomic.Bool
	var running sync.WaitGroup
	for w := range writers {
		running.Go(func() {
			for n := int64(0); !stopped.Load() && !t.Failed(); n++ {
				key, want := fmt.Sprintf("{%s}%d", tags[n%keys], w), n/keys+1
				got := l.write(w, key, want)
				// A node that has been reset refuses what a stale client sends, and runs none of it.
				for redis.IsClusterDownError(got.Err()) && !stopped.Load() {
					l.client.ReloadState(context.Background())
					got = l.write(w, key, want)
				}
				if l.writes.Add(1); got.Val() != want && !redis.IsClusterDownError(got.Err()) {
					t.Errorf("write %d to %s gave %v", want, key, got)
				}
				time.Sleep(100 * time.Microsecond) // The nodes need the cores too.
			}
		})
	}
	l.stop = sync.OnceFunc(func() { stopped.Store(true); running.Wait(); l.client.Close() })
	t.Cleanup(l.stop)
	return l
}

func (l *load) write(writer int, key string, want int64) (got *redis.IntCmd) {
	ctx := context.Background()
	switch writer {
	case 0:
		got = l.client.Incr(ctx, key)
	case 1:
		got = l.client.RPush(ctx, key, want)
	case 2:
		got = redis.NewIntResult(l.client.Eval(ctx, "return redis.call('hincrby', KEYS[1], 'n', 1)", []string{key}).Int64())
	default:
		_, _ = l.client.TxPipelined(ctx, func(p redis.Pipeliner) error {
			p.Incr(ctx, key)
			p.Decr(ctx, key)
			got = p.Incr(ctx, key)
			return nil
		})
	}
	return got
}

// goOn waits until every key has been written once more, for as long as the writers get on.
func (l *load) goOn() {
	for range 12 {
		enough := l.writes.Load() + 100
		sorreltest.Await(l.t, "further writes", func() bool { return l.writes.Load() > enough || l.t.Failed() })
	}
}

func TestClientThroughGrowingAndShrinking(t *testing.T) {
	c, first, second := start(t, 2)
	l := startLoad(t, c.Addrs())
	l.goOn()
	third := c.Add()
	third.Import("0 2999")
	third.Import("9000 9999 12000 16383")
	l.goOn()
	first.Import("0 2999 9000 9999")
	second.Import("12000 16383")
	c.Settle()
	first.Expect("CLUSTER FORGET "+third.ID, "OK")
	second.Expect("CLUSTER FORGET "+third.ID, "OK")
	l.goOn()
	third.Expect("GET b", "^-MOVED")
	third.Expect("CLUSTER RESET", "OK")
	third.Expect("DBSIZE", ":0")
	l.stop()
}

func TestRedisCLI(t *testing.T) {
	if testing.Short() {
		t.Skip("redis-cli waits a second at a time")
	}
	t.Parallel()
	server, _ := exec.LookPath(testserver.RedisProgram(t))
	tool := func(args ...string) {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), filepath.Join(filepath.Dir(server), "redis-cli"), append([]string{"--cluster-yes", "--cluster"}, args...)...)
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", args, err, output)
		}
	}
	c := clustertest.New(t, clustertest.Options{})
	first, _, third := c.Lone(), c.Lone(), c.Lone()
	tool(append([]string{"create"}, c.Addrs()...)...)
	c.Settle()
	l := startLoad(t, c.Addrs())
	added := c.Lone()
	tool("add-node", added.Addr, first.Addr)
	c.Settle()
	l.goOn()
	for _, move := range [][2]*clustertest.Node{{first, added}, {added, third}} {
		tool("reshard", first.Addr, "--cluster-from", move[0].ID, "--cluster-to", move[1].ID, "--cluster-slots", strconv.Itoa(lowSlots))
		c.Settle()
	}
	l.goOn()
	sorreltest.Await(t, "the emptied node to follow", func() bool { return follows(added) })
	tool("del-node", first.Addr, added.ID)
	l.stop()
	tool("check", third.Addr)
}

// Tools tell all primaries of a slot's new owner, while one that has given up its last turns into a replica.
func TestTheLastSlotsOwnerMayBeRepeatedAtAnyMoment(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, clustertest.Options{Shards: 2})
	heir, other, source := c.Nodes[0], c.Nodes[1], c.Add()
	heir.Expect("SETRANGE b 4000000 x", "^:")
	heir.Expect("CLUSTER SETSLOT 0 NODE "+source.ID, "OK")
	c.Settle()
	assign := "CLUSTER SETSLOT 0 NODE " + heir.ID
	heir.Expect(assign, "OK")
	other.Expect(assign, "OK")
	sorreltest.Await(t, "the source to follow", func() bool {
		for range 100 {
			source.Expect(assign, "OK|only with masters")
		}
		return follows(source)
	})
}

func follows(n *clustertest.Node) bool {
	return strings.Contains(n.Ask("INFO replication").Text, "master_link_status:up")
}
