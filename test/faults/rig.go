// Package faults runs failover groups and clusters inside a test's process, and breaks them: it cuts
// links, and pauses, kills and restarts nodes whose clocks are wrong. Its own tests put clients to
// work meanwhile, and check that what those saw is linearizable. Only tests call it.
package faults

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/slots"
	"github.com/sorrel-db/sorrel/internal/vfs/vfstest"
	"github.com/sorrel-db/sorrel/test/testserver"
)

const (
	// GroupName is the name of every group.
	GroupName = "main"
	// patience is for how long anything is awaited, on however slow a machine.
	patience = 90 * time.Second
)

// Rig is some nodes and the network between them. They are stopped when the test ends, and their log
// is shown if it has failed.
type Rig struct {
	Nodes []*Node

	t       testing.TB
	network *network
	log     *slog.Logger
	names   sync.Map
	diary   diary
}

type diary struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (d *diary) Write(p []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.text.Write(p)
}

// New returns a rig without nodes.
func New(t testing.TB) *Rig {
	r := &Rig{t: t, network: &network{nodes: map[string]*Node{}, cut: map[[2]*Node]bool{}, changed: make(chan struct{})}}
	r.log = slog.New(slog.NewTextHandler(&r.diary, nil))
	t.TempDir() // The directories are removed after the nodes have stopped.
	t.Cleanup(func() {
		r.log.Info("The test has ended")
		for _, n := range r.Nodes {
			n.Kill()
		}
		r.Heal()
		for _, n := range r.Nodes {
			n.buried.Wait()
		}
		if r.diary.mu.Lock(); t.Failed() {
			text, _, _ := strings.Cut(r.diary.text.String(), "The test has ended")
			t.Log(text)
		}
		r.diary.mu.Unlock()
	})
	return r
}

// Note adds a line to the nodes' log.
func (r *Rig) Note(format string, args ...any) { r.log.Info("== " + fmt.Sprintf(format, args...)) }

// Add returns a further node, which has not been started.
func (r *Rig) Add(args ...string) *Node {
	n := &Node{Index: len(r.Nodes), Args: args, rig: r, dir: r.t.TempDir()}
	n.disk, n.life = vfstest.New(n.dir), &life{node: n, dead: true}
	n.Skew(0, 1)
	n.Move()
	r.Nodes = append(r.Nodes, n)
	return n
}

func (r *Rig) listen() *port {
	l := testserver.Listen(r.t)
	r.t.Cleanup(func() { _ = l.Close() })
	p := &port{Listener: l}
	go p.serve()
	return p
}

// Name has a host and port lead to a node's bus from now on, as a change of DNS would.
func (r *Rig) Name(address string, n *Node) { r.names.Store(address, n.bus.Addr().String()) }

func (r *Rig) resolve(address string) string {
	if resolved, found := r.names.Load(address); found {
		return resolved.(string)
	}
	return address
}

// Dial opens a client's connection, on which pauses and kills act.
func (r *Rig) Dial(ctx context.Context, n *Node) (net.Conn, error) {
	return r.network.dial(ctx, nil, n.Addr())
}

// GroupArgs returns the arguments of a member of the group of some nodes.
func GroupArgs(members ...*Node) []string {
	var listed []string
	for _, n := range members {
		listed = append(listed, n.Listed())
	}
	return []string{"--group", GroupName, "--group-members", strings.Join(listed, ",")}
}

// PlanGroup returns the members of a group, which have not been started.
func PlanGroup(t testing.TB, size int, args ...string) *Rig {
	r := New(t)
	for range size {
		r.Add()
	}
	for _, n := range r.Nodes {
		n.Args = slices.Concat(GroupArgs(r.Nodes...), args)
	}
	return r
}

// StartGroup starts a group, and waits until it is whole.
func StartGroup(t testing.TB, size int, args ...string) *Rig {
	r := PlanGroup(t, size, args...)
	r.Mend()
	r.AwaitWhole()
	return r
}

// StartCluster starts a cluster whose shards share the slots evenly, and waits until it is whole.
func StartCluster(t testing.TB, shards, replicas int, args ...string) *Rig {
	r := New(t)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	for i := range shards * (1 + replicas) {
		n := r.Add(append([]string{"--cluster-enabled", "yes"}, args...)...)
		if n.Start(); i < shards {
			n.Connect().Expect(fmt.Sprint("CLUSTER ADDSLOTSRANGE ", i*slots.Count/shards, " ", (i+1)*slots.Count/shards-1), "OK")
		}
		err := n.Server.Member().Meet(ctx, r.Nodes[0].bus.Addr().String())
		if err == nil && i >= shards {
			err = n.Server.Member().Propose(ctx, layout.Replicate{Node: n.ID(), Primary: r.Nodes[i%shards].ID()})
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	r.AwaitWhole()
	return r
}

// Cut stops what each of some nodes sends to each of some others, on the bus and in replication.
func (r *Rig) Cut(from, to []*Node) {
	r.network.change(func() {
		for _, a := range from {
			for _, b := range to {
				r.network.cut[[2]*Node{a, b}] = a != b
			}
		}
	})
}

// Part cuts some nodes from some others in both directions.
func (r *Rig) Part(some, others []*Node) {
	r.Cut(some, others)
	r.Cut(others, some)
}

// Isolate cuts a node from all others. Clients still reach it.
func (r *Rig) Isolate(n *Node) { r.Part([]*Node{n}, r.Nodes) }

// Rejoin ends the cuts between two nodes.
func (r *Rig) Rejoin(a, b *Node) {
	r.network.change(func() { r.network.cut[[2]*Node{a, b}], r.network.cut[[2]*Node{b, a}] = false, false })
}

// Heal ends all cuts and pauses.
func (r *Rig) Heal() {
	r.network.change(func() {
		clear(r.network.cut)
		for _, n := range r.Nodes {
			n.life.paused = false
		}
	})
}

// Mend heals, and starts the nodes that are down.
func (r *Rig) Mend() {
	r.Heal()
	for _, n := range r.Nodes {
		n.Start()
	}
}

// Running returns the nodes that are not down.
func (r *Rig) Running() []*Node {
	return slices.DeleteFunc(slices.Clone(r.Nodes), func(n *Node) bool { return n.Server == nil })
}

// Primaries returns the running nodes that take themselves for primaries.
func (r *Rig) Primaries() []*Node {
	return slices.DeleteFunc(r.Running(), func(n *Node) bool { return n.Shard().Primary != n.ID() })
}

// Await waits for a condition.
func (r *Rig) Await(what string, met func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(patience); !met(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			for _, n := range r.Running() {
				member := n.Server.Member()
				r.Note("node %d is %s, with leader %s, voters %v, shard %+v and link %+v", n.Index, n.ID(), member.Leader(), member.Voters(), n.Shard(), n.Server.Node().Status())
			}
			r.t.Fatal("gave up waiting for", what)
		}
	}
}

// AwaitWhole waits until the running nodes agree, all replicas are in sync, and the loss of any one
// node leaves a majority of the voters. It returns the primaries and then the replicas.
func (r *Rig) AwaitWhole() (nodes []*Node) {
	r.t.Helper()
	r.Await("all nodes to be in sync", func() bool {
		running := r.Running()
		nodes = r.Primaries()
		for _, n := range running {
			if !slices.Contains(nodes, n) {
				nodes = append(nodes, n)
			}
		}
		return !slices.ContainsFunc(running, func(n *Node) bool { return !n.agrees(running) })
	})
	return nodes
}

func (n *Node) agrees(running []*Node) bool {
	member, first, shard := n.Server.Member(), running[0].Server.Member().View(), n.Shard()
	named := func(id layout.NodeID) bool {
		return slices.ContainsFunc(running, func(n *Node) bool { return n.ID() == id })
	}
	voters := member.Voters()
	switch view := member.View(); {
	case view.Cluster == "" || view.Cluster != first.Cluster || !member.Current() || !member.Roles.Assured() || !named(shard.Primary):
		return false
	case first.Shard(shard.ID) == nil || first.Shard(shard.ID).SyncVersion != shard.SyncVersion:
		return false
	case len(running) >= 3 && (len(voters) < 3 || slices.ContainsFunc(voters, func(id layout.NodeID) bool { return !named(id) })):
		return false
	}
	return shard.Primary == n.ID() || n.Server.Node().Status().Linked && (shard.Async || shard.IsInSync(n.ID()))
}
