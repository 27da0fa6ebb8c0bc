// Package clustertest starts a cluster of Sorrel nodes inside a test's process, on free ports.
package clustertest

import (
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sorrel-db/sorrel/internal/server"
	"github.com/sorrel-db/sorrel/internal/slots"
	"github.com/sorrel-db/sorrel/test/client"
	"github.com/sorrel-db/sorrel/test/sorreltest"
	"github.com/sorrel-db/sorrel/test/testserver"
)

// Options describes a cluster.
type Options struct {
	// Shards share the slots evenly, and each has Replicas replicas.
	Shards, Replicas int
	// Args are each node's, as on the command line. A node is a pure cache unless they set save or appendonly.
	Args []string
	// Prepare, if not nil, may change a node's surroundings before each of its starts.
	Prepare func(n *Node, opts *server.Options)
}

// Cluster is some nodes, which are stopped when the test ends.
type Cluster struct {
	// Nodes has the first primaries, in the order of their slots, then the replicas and those added later.
	Nodes []*Node
	t     testing.TB
	opts  Options
}

// Node is one server. It keeps its directory through a restart, and its ports if they are still free.
type Node struct {
	// Client is a connection that is open while the node runs.
	sorreltest.Client
	Server            *server.Server
	Index             int
	ID, Addr, BusAddr string
	Dir               string

	cluster *Cluster
	args    []string
	bus     *busListener
}

// New returns a cluster that has no nodes yet.
func New(t testing.TB, opts Options) *Cluster { return &Cluster{t: t, opts: opts} }

// Start starts a cluster, and waits until all its nodes agree and serve.
func Start(t testing.TB, opts Options) *Cluster {
	t.Helper()
	c := New(t, opts)
	for i := range opts.Shards * (1 + opts.Replicas) {
		n := c.Lone()
		if i < opts.Shards {
			n.Expect(fmt.Sprint("CLUSTER ADDSLOTSRANGE ", i*slots.Count/opts.Shards, " ", (i+1)*slots.Count/opts.Shards-1), "OK")
		}
		if i > 0 {
			n.Meet(c.Nodes[0])
		}
		if i >= opts.Shards {
			n.Expect("CLUSTER REPLICATE "+c.Nodes[i%opts.Shards].ID, "OK")
		}
	}
	c.Settle()
	return c
}

// Lone starts a further node, with further arguments, that knows no other.
func (c *Cluster) Lone(args ...string) *Node {
	c.t.Helper()
	n := &Node{Index: len(c.Nodes), Dir: c.t.TempDir(), Addr: freeAddr(c.t), BusAddr: freeAddr(c.t), cluster: c}
	n.args = slices.Concat([]string{"--dir", n.Dir, "--save", "", "--cluster-enabled", "yes"}, c.opts.Args, args)
	c.Nodes = append(c.Nodes, n)
	n.Start()
	return n
}

// Add starts a further primary without slots, and waits until all agree on that.
func (c *Cluster) Add(args ...string) *Node {
	c.t.Helper()
	n := c.Lone(args...)
	n.Meet(c.Running()[0])
	c.Settle()
	return n
}

// Running returns the nodes that have not been stopped.
func (c *Cluster) Running() []*Node {
	return slices.DeleteFunc(slices.Clone(c.Nodes), func(n *Node) bool { return n.bus.isClosed() })
}

// Addrs returns where the running nodes serve clients.
func (c *Cluster) Addrs() (addrs []string) {
	for _, n := range c.Running() {
		addrs = append(addrs, n.Addr)
	}
	return addrs
}

// Settle waits until the running nodes have the same layout and serve.
func (c *Cluster) Settle() {
	c.t.Helper()
	sorreltest.Await(c.t, "the nodes to agree", func() bool {
		nodes := c.Running()
		first := nodes[0].Server.Cluster().View()
		return !slices.ContainsFunc(nodes, func(n *Node) bool {
			member := n.Server.Cluster()
			return member.View().Version != first.Version || member.View().Cluster != first.Cluster || !member.Current() ||
				!strings.Contains(n.Ask("CLUSTER INFO").Text, "cluster_state:ok")
		})
	})
}

// AwaitInSync waits until every running replica is in its shard's in-sync set.
func (c *Cluster) AwaitInSync() {
	c.t.Helper()
	sorreltest.Await(c.t, "the replicas to be in sync", func() bool {
		return !slices.ContainsFunc(c.Running(), func(n *Node) bool {
			id, view := n.Server.Cluster().Snapshot()
			return view.ShardOf(id).Primary != id && !view.ShardOf(id).IsInSync(id)
		})
	})
	c.Settle()
}

// Owner returns the primary of a key's slot, as the first running node sees it.
func (c *Cluster) Owner(key string) *Node {
	c.t.Helper()
	shard := c.Running()[0].Server.Cluster().View().Owner(slots.Of([]byte(key)))
	i := slices.IndexFunc(c.Nodes, func(n *Node) bool { return shard != nil && n.ID == string(shard.Primary) })
	if i < 0 {
		c.t.Fatalf("the key %q has no owner", key)
	}
	return c.Nodes[i]
}

// Start starts a node that is not running, and waits until it has loaded its data.
func (n *Node) Start() {
	t := n.cluster.t
	t.Helper()
	if n.Server != nil {
		n.Server.Close()
	}
	n.bus = &busListener{Listener: listen(t, &n.BusAddr), closed: make(chan struct{})}
	log := slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})).With("node", n.Index)
	opts := server.Options{Listener: listen(t, &n.Addr), BusListener: n.bus, Log: log}
	if prepare := n.cluster.opts.Prepare; prepare != nil {
		prepare(n, &opts)
	}
	var err error
	if n.Server, err = sorreltest.Launch(t, opts, n.args...); err != nil {
		t.Fatal(err)
	}
	n.Client, n.ID = n.Connect(), string(n.Server.Cluster().Self())
}

// Connect opens a further connection.
func (n *Node) Connect() sorreltest.Client { return sorreltest.Connect(n.cluster.t, n.Addr) }

// Stop stops the node, with no last snapshot.
func (n *Node) Stop() { n.Server.Close() }

// Interrupt begins to stop the node, and returns once it can do nothing more for its cluster. The
// node's own goroutines may call it.
func (n *Node) Interrupt() {
	go n.Server.Close()
	<-n.bus.closed
}

// Meet waits until the node is in one cluster with another.
func (n *Node) Meet(other *Node) {
	n.cluster.t.Helper()
	_, busPort, _ := net.SplitHostPort(other.BusAddr)
	n.Expect("CLUSTER MEET "+strings.Replace(other.Addr, ":", " ", 1)+" "+busPort, "OK")
	n.AwaitReply("CLUSTER NODES", other.ID)
}

// AwaitReply repeats a command until its reply, when written as in a transcript, contains a text.
func (n *Node) AwaitReply(command, text string) (reply client.Reply) {
	n.cluster.t.Helper()
	sorreltest.Await(n.cluster.t, command+" to show "+text, func() bool {
		reply = n.Ask(command)
		return strings.Contains(reply.Text, text) || strings.Contains(reply.String(), text)
	})
	return reply
}

// Import moves ranges of slots, such as "0 99", to the node, and waits until that is done.
func (n *Node) Import(ranges string) {
	n.cluster.t.Helper()
	task := n.Ask("CLUSTER MIGRATION IMPORT " + ranges)
	if strings.HasPrefix(task.String(), "-") {
		n.cluster.t.Fatal(task)
	}
	n.AwaitReply("CLUSTER MIGRATION STATUS ID "+task.Text, `"completed"`)
}

func freeAddr(t testing.TB) string { return "127.0.0.1:" + testserver.FreePort(t) }

// listen listens at an address or else on any port, and notes where.
func listen(t testing.TB, address *string) net.Listener {
	t.Helper()
	l, err := net.Listen("tcp", *address)
	if err != nil {
		l = testserver.Listen(t)
	}
	*address = l.Addr().String()
	return l
}

// busListener tells when its node has stopped.
type busListener struct {
	net.Listener
	closed chan struct{}
	once   sync.Once
}

func (l *busListener) Close() error {
	defer l.once.Do(func() { close(l.closed) })
	return l.Listener.Close()
}

func (l *busListener) isClosed() bool {
	select {
	case <-l.closed:
		return true
	default:
		return false
	}
}
