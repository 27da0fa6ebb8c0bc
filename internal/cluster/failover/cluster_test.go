package failover_test

import (
	"context"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/server"
	"github.com/sorrel-db/sorrel/internal/vfs/vfstest"
	"github.com/sorrel-db/sorrel/test/clustertest"
	"github.com/sorrel-db/sorrel/test/sorreltest"
)

// shard is a cluster of one primary and two replicas, of which one node can be cut off, or have its disk hang.
type shard struct {
	*clustertest.Cluster
	t        *testing.T
	isolated atomic.Pointer[isolation]
	hung     atomic.Pointer[clustertest.Node]
}

type isolation struct {
	index     int
	addresses []string
}

func startShard(t *testing.T, args ...string) *shard {
	t.Parallel()
	s := &shard{t: t}
	var disks [3]*vfstest.FS
	s.Cluster = clustertest.Start(t, clustertest.Options{Shards: 1, Replicas: 2, Args: args, Prepare: func(n *clustertest.Node, opts *server.Options) {
		opts.DialBus = func(ctx context.Context, address string) (net.Conn, error) {
			c, err := new(net.Dialer).DialContext(ctx, "tcp", address)
			if err != nil {
				return nil, err
			}
			return &stallable{TCPConn: c.(*net.TCPConn), stalled: func() bool {
				cut := s.isolated.Load()
				return cut != nil && (cut.index == n.Index || slices.Contains(cut.addresses, address))
			}}, nil
		}
		opts.DialPrimary = opts.DialBus
		if disks[n.Index] == nil {
			disks[n.Index] = vfstest.New(n.Dir)
		}
		disks[n.Index].SetFault(func(string, string) error {
			for s.hung.Load() == n {
				time.Sleep(5 * time.Millisecond)
			}
			return nil
		})
		opts.FS = disks[n.Index]
	}})
	t.Cleanup(func() { s.isolated.Store(nil); s.hung.Store(nil) })
	s.whole()
	return s
}

// stallable is a connection on which nothing arrives for a time.
type stallable struct {
	*net.TCPConn
	stalled func() bool
	closed  atomic.Bool
}

func (c *stallable) Read(p []byte) (int, error) {
	n, err := c.TCPConn.Read(p)
	if !c.pass() {
		return 0, net.ErrClosed
	}
	return n, err
}

func (c *stallable) Write(p []byte) (int, error) {
	c.pass()
	return c.TCPConn.Write(p)
}

func (c *stallable) pass() bool {
	for c.stalled() && !c.closed.Load() {
		time.Sleep(5 * time.Millisecond)
	}
	return !c.closed.Load()
}

func (c *stallable) Close() error {
	c.closed.Store(true)
	return c.TCPConn.Close()
}

func seenBy(n *clustertest.Node) *layout.Shard { return n.Server.Cluster().View().Owner(0) }

// whole waits until all running nodes are in sync, and returns the primary and then the replicas.
func (s *shard) whole() (nodes []*clustertest.Node) {
	s.t.Helper()
	sorreltest.Await(s.t, "all replicas to be in sync", func() bool {
		nodes = s.Running()
		first := seenBy(nodes[0])
		i := slices.IndexFunc(nodes, func(n *clustertest.Node) bool { return n.ID == string(first.Primary) })
		if i < 0 || slices.ContainsFunc(nodes, func(n *clustertest.Node) bool {
			seen := seenBy(n)
			return !n.Server.Cluster().Current() || seen.SyncVersion != first.SyncVersion ||
				n != nodes[i] && !(seen.IsInSync(layout.NodeID(n.ID)) && n.Server.Node().Status().Linked)
		}) {
			return false
		}
		nodes[0], nodes[i] = nodes[i], nodes[0]
		return len(nodes[0].Server.Cluster().Voters()) == 3
	})
	return nodes
}

// count increments a key until the returned function is called, which checks that every
// acknowledged increment has been kept.
func (s *shard) count() (check func()) {
	c := redis.NewClusterClient(&redis.ClusterOptions{Addrs: s.Addrs(), DialerRetries: 1})
	ctx, cancel := context.WithCancel(context.Background())
	var last atomic.Int64
	var counting sync.WaitGroup
	counting.Go(func() {
		for ctx.Err() == nil {
			n, err := c.Incr(ctx, "count").Result()
			if err != nil {
				c.ReloadState(ctx)
			} else if before := last.Swap(n); n <= before {
				s.t.Errorf("INCR has answered %d after %d", n, before)
			}
		}
	})
	stop := func() { cancel(); counting.Wait(); _ = c.Close() }
	s.t.Cleanup(stop)
	grow := func() {
		from := last.Load()
		sorreltest.Await(s.t, "the count to grow", func() bool { return last.Load() > from+20 })
	}
	grow()
	return func() { grow(); stop() }
}

func TestLostPrimaryIsReplaced(t *testing.T) {
	s := startShard(t, "--cluster-node-timeout", "1000")
	old, check := s.whole()[0], s.count()
	old.Stop()
	check()
	old.Start()
	primary := s.whole()[0]
	old.Expect("READONLY", "OK")
	old.AwaitReply("GET count", primary.Ask("GET count").Text)
}

func TestPrimaryThatRestartsEmptyWipesNobody(t *testing.T) {
	s := startShard(t, "--cluster-node-timeout", "600000")
	old := s.whole()[0]
	old.Expect("SET kept 1", "OK")
	old.Stop()
	old.Start()
	if reply := old.Ask("GET kept").String(); !strings.Contains(reply, "MOVED") && !strings.Contains(reply, "CLUSTERDOWN") {
		t.Fatalf("the restarted primary has answered %s", reply)
	}
	sorreltest.Await(t, "a failover", func() bool { return string(seenBy(old).Primary) != old.ID })
	s.whole()[0].AwaitReply("GET kept", `"1"`)
}

func TestIsolatedPrimaryShowsNothing(t *testing.T) {
	s := startShard(t, "--cluster-node-timeout", "1500", "--cluster-allow-reads-when-down", "yes")
	nodes := s.whole()
	old, writer, reader := nodes[0], nodes[0].Connect(), nodes[0].Connect()
	old.Expect("SET {a}read old", "OK")
	s.isolated.Store(&isolation{old.Index, []string{old.Addr, old.BusAddr}})
	writer.Post("SET {b}written lost")
	sorreltest.Await(t, "a failover", func() bool { return string(seenBy(nodes[1]).Primary) != old.ID })
	next := nodes[1]
	if next.ID != string(seenBy(next).Primary) {
		next = nodes[2]
	}
	next.AwaitReply("SET {a}read new", "OK")
	reader.Post("GET {a}read")
	s.isolated.Store(nil)
	for _, c := range []sorreltest.Client{writer, reader} {
		if reply, err := c.Receive(); err == nil && !strings.HasPrefix(reply.String(), "-") {
			t.Errorf("the deposed primary has answered %s", reply)
		}
	}
	s.whole()[0].AwaitReply("GET {a}read", `"new"`)
}

func TestPrimaryWhoseDiskHangsIsReplaced(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for seconds")
	}
	s := startShard(t, "--appendonly", "yes", "--cluster-node-timeout", "5000")
	nodes := s.whole()
	old, writer := nodes[0], nodes[0].Connect()
	old.Expect("SET count 1", "OK")
	s.hung.Store(old)
	writer.Post("INCRBY count 100")
	old.AwaitReply("INFO replication", "role:slave")
	sorreltest.Await(t, "a failover", func() bool { return string(seenBy(nodes[1]).Primary) != old.ID })
	next := nodes[1]
	if next.ID != string(seenBy(next).Primary) {
		next = nodes[2]
	}
	next.AwaitReply("GET count", `"1"`)
	next.Expect("INCR count", ":2")

	s.hung.Store(nil)
	if reply, err := writer.Receive(); err == nil {
		t.Errorf("a write that was lost has been answered with %s", reply)
	}
	s.whole()
	old.Expect("READONLY", "OK")
	old.AwaitReply("GET count", `"2"`)
}

func TestHandovers(t *testing.T) {
	s := startShard(t)
	check := s.count()
	for _, command := range []string{"CLUSTER FAILOVER", "CLUSTER FAILOVER FORCE"} {
		heir := s.whole()[1]
		heir.Expect(command, "OK")
		heir.AwaitReply("ROLE", `"master"`)
	}
	old := s.whole()[0]
	old.Expect("CLUSTER FAILOVER", "-ERR You should send CLUSTER FAILOVER to a replica")
	if err := old.Server.Shutdown(config.Shutdown{}); err != nil {
		t.Fatal(err)
	}
	old.Stop()
	check()
}

func TestTakeoverWithoutAMajority(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for seconds")
	}
	s := startShard(t)
	nodes := s.whole()
	nodes[0].Expect("SET kept 1", "OK")
	nodes[0].Stop()
	nodes[1].Stop()
	nodes[2].Expect("CLUSTER FAILOVER TAKEOVER", "OK")
	nodes[2].AwaitReply("INCR kept", ":2")
	nodes[0].Start()
	nodes[0].AwaitReply("ROLE", `"connected"`)
}

func TestWholeShardRestarts(t *testing.T) {
	s := startShard(t, "--appendonly", "yes")
	nodes := s.whole()
	for i := range 50 {
		nodes[0].Expect("INCR count", ":"+strconv.Itoa(i+1))
	}
	for _, n := range nodes {
		n.Stop()
	}
	// Having stopped in good order, the primary need not wait for all its replicas.
	nodes[0].Start()
	nodes[1].Start()
	sorreltest.Await(t, "the data to be served", func() bool { return s.Owner("count").Ask("GET count").Text == "50" })
	if full := s.whole()[0].Info("sync_full"); full != 0 {
		t.Errorf("there were %d full syncs", full)
	}
}
