package control

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/raft"

	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/pace"
	"github.com/sorrel-db/sorrel/test/testserver"
)

var logLevel = flag.Int("log", 100, "shows the nodes' logs from this slog level up")

var long = flag.Bool("long", false, "also runs what takes many seconds of waiting")

const patience = 90 * time.Second

// rig is nodes on loopback, whose links a test can cut.
type rig struct {
	t      testing.TB
	ctx    context.Context
	nodes  []*node
	adjust func(i int, o *Options)

	mu       sync.Mutex
	isolated map[string]bool
}

type node struct {
	*Control
	file, address string
}

func newRig(t testing.TB, size int, adjust func(i int, o *Options)) *rig {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	t.Cleanup(cancel)
	r := &rig{t: t, ctx: ctx, adjust: adjust, isolated: map[string]bool{}}
	dir := t.TempDir()
	t.Cleanup(func() {
		var closing sync.WaitGroup
		for _, n := range r.nodes {
			closing.Go(n.Close)
		}
		closing.Wait()
	})
	for i := range size {
		r.nodes = append(r.nodes, &node{file: filepath.Join(dir, fmt.Sprintf("nodes-%d.conf", i))})
		r.start(i)
	}
	return r
}

// start starts a node, each time on a new port.
func (r *rig) start(i int) {
	listener := testserver.Listen(r.t)
	n, address := r.nodes[i], listener.Addr().String()
	options := Options{
		File: n.file, Listeners: []net.Listener{listener}, NodeTimeout: time.Second,
		Profile: layout.Profile{Port: 7000 + i},
		Log:     slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.Level(*logLevel)})).With("n", i),
		Dial: func(ctx context.Context, to string) (net.Conn, error) {
			c, err := new(net.Dialer).DialContext(ctx, "tcp", to)
			if err != nil {
				return nil, err
			}
			return cuttable{c, func() bool { return r.isCut(address, to) }}, nil
		},
	}
	if r.adjust != nil {
		r.adjust(i, &options)
	}
	n.address = address
	var err error
	n.Control, err = Open(options)
	r.must(err)
	r.must(n.Start())
}

type cuttable struct {
	net.Conn
	cut func() bool
}

func (c cuttable) Write(p []byte) (int, error) {
	if c.cut() {
		return 0, errors.New("the link is cut")
	}
	return c.Conn.Write(p)
}

func (r *rig) isCut(a, b string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.isolated[a] || r.isolated[b]
}

func (r *rig) isolate(n *node, cut bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.isolated[n.address] = cut
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) until(what string, holds func() bool) {
	r.t.Helper()
	for !holds() {
		if !pace.Pause(r.ctx, 5*time.Millisecond, nil) {
			r.t.Fatalf("never happened: %s", what)
		}
	}
}

// form has all nodes meet the first at once, and waits for the voters.
func (r *rig) form() {
	r.t.Helper()
	errs := make([]error, len(r.nodes))
	var meetings sync.WaitGroup
	for i, n := range r.nodes[1:] {
		meetings.Go(func() { errs[i] = n.Meet(r.ctx, r.nodes[0].address) })
	}
	meetings.Wait()
	r.must(errors.Join(errs...))
	r.settle(min(maxVoters, len(r.nodes)-1+len(r.nodes)%2), r.nodes...)
}

// settle waits until some nodes agree on the layout and on a number of voters.
func (r *rig) settle(voters int, nodes ...*node) {
	r.t.Helper()
	r.until("agreement", func() bool {
		first := nodes[0].View()
		return !slices.ContainsFunc(nodes, func(n *node) bool {
			view := n.View()
			return !n.InQuorum() || view.Cluster != first.Cluster || positionOf(view) != positionOf(first) || !n.hasVoters(voters)
		})
	})
}

func (r *rig) leader() (leader *node) {
	r.until("a leader", func() bool {
		i := slices.IndexFunc(r.nodes, func(n *node) bool { return n.Leader() == n.Self() })
		leader = r.nodes[max(i, 0)]
		return i >= 0
	})
	return leader
}

func (r *rig) except(some ...*node) []*node {
	return slices.DeleteFunc(slices.Clone(r.nodes), func(n *node) bool { return slices.Contains(some, n) })
}

// hasVoters reports whether the node knows of that many voters, all on their members' present seats.
func (n *node) hasVoters(count int) bool {
	s, view := n.session.Load(), n.View()
	if s == nil {
		return false
	}
	for _, server := range s.servers() {
		if server.Suffrage != raft.Voter {
			continue
		}
		if member := view.Node(nodeOf(server.ID)); member == nil || serverID(member.ID, member.Seat) != server.ID {
			return false
		}
		count--
	}
	return count == 0
}

func (n *node) shard() *layout.Shard { return n.View().ShardOf(n.Self()) }

func (n *node) take(ctx context.Context, r layout.Range) error {
	return n.Propose(ctx, layout.AddSlots{Shard: n.shard().ID, Slots: layout.Ranges{r}})
}
