package faults

import (
	"context"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/persistence"
	"github.com/sorrel-db/sorrel/internal/server"
	"github.com/sorrel-db/sorrel/internal/vfs/vfstest"
	"github.com/sorrel-db/sorrel/test/sorreltest"
)

// Node is one server through its restarts. Its data is on a file system in memory, and its Raft log
// on the real one. Only the test's goroutine calls its methods.
type Node struct {
	// Server is nil while the node is down.
	Server *server.Server
	Index  int
	// Args are those of its next start, as on the command line.
	Args []string

	rig          *Rig
	dir          string
	disk, synced *vfstest.FS // synced is what the last crash was sure to leave
	clients, bus *port
	life         *life
	clock        clock
	buried       sync.WaitGroup
}

// clock has a wall clock that is off, and a monotonic one that runs fast or slow.
type clock struct {
	mu           sync.Mutex
	offset, base time.Duration
	since        time.Time
	rate         float64
}

func (c *clock) read() (wall time.Time, elapsed time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	return now.Add(c.offset), c.base + time.Duration(float64(now.Sub(c.since))*c.rate)
}

// Skew sets the error of the node's wall clock, and the rate of the clock of its leases.
func (n *Node) Skew(offset time.Duration, rate float64) {
	c := &n.clock
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	c.base += time.Duration(float64(now.Sub(c.since)) * c.rate)
	c.offset, c.since, c.rate = offset, now, rate
}

// Addr returns where the node serves clients.
func (n *Node) Addr() string { return n.clients.Addr().String() }

// Move gives a node that is down other addresses.
func (n *Node) Move() {
	r := n.rig
	n.clients, n.bus = r.listen(), r.listen()
	r.network.change(func() {
		maps.DeleteFunc(r.network.nodes, func(_ string, at *Node) bool { return at == n })
		r.network.nodes[n.Addr()], r.network.nodes[n.bus.Addr().String()] = n, n
	})
}

// Listed returns the node as group-members names it.
func (n *Node) Listed() string {
	return n.Addr() + strings.Replace(n.bus.Addr().String(), "127.0.0.1:", "@", 1)
}

// ID returns the name of a running node in the layout.
func (n *Node) ID() layout.NodeID { return n.Server.Member().Self() }

// Shard returns a running node's shard as it sees that.
func (n *Node) Shard() *layout.Shard {
	self, view := n.Server.Member().Snapshot()
	return view.ShardOf(self)
}

// Connect opens a connection that no fault touches.
func (n *Node) Connect() sorreltest.Client { return sorreltest.Connect(n.rig.t, n.Addr()) }

// Start starts the node, unless it runs.
func (n *Node) Start() {
	if n.Server != nil {
		return
	}
	n.buried.Wait()
	r, l := n.rig, &life{node: n}
	settings, err := config.Load(slices.Concat([]string{"--dir", n.dir}, n.Args), nil)
	if err != nil {
		r.t.Fatal(err)
	}
	dial := func(ctx context.Context, address string) (net.Conn, error) {
		return r.network.dial(ctx, l, r.resolve(address))
	}
	// A paused process stands still wherever it reads a clock or touches its disk or the network.
	read := func() (time.Time, time.Duration) { r.network.awaitResume(l); return n.clock.read() }
	n.disk.SetFault(func(string, string) error { r.network.awaitResume(l); return nil })
	opts := server.Options{
		Listener: n.clients.open(), BusListener: n.bus.open(), DialBus: dial, DialPrimary: dial, FS: n.disk,
		JournalSizes: persistence.Sizes{SegmentBytes: 64 << 10, MarginBytes: 2 << 10},
		Clock:        func() time.Time { wall, _ := read(); return wall },
		Elapsed:      func() time.Duration { _, elapsed := read(); return elapsed },
		Log:          r.log.With(slog.Int("node", n.Index)),
	}
	r.network.change(func() { n.life = l })
	if n.Server, err = server.Start(settings, opts); err == nil {
		err = n.Server.AwaitLoad()
	}
	if err != nil {
		r.t.Fatalf("node %d does not start: %v", n.Index, err)
	}
}

// Pause stops the node until the rig is healed.
func (n *Node) Pause() { n.rig.network.change(func() { n.life.paused = !n.life.dead }) }

// Stop shuts the node down in good order.
func (n *Node) Stop() {
	if n.Server == nil {
		return
	}
	n.rig.network.change(func() { n.life.paused = false })
	if err := n.Server.Shutdown(config.Shutdown{}); err != nil {
		n.rig.t.Fatalf("node %d does not stop: %v", n.Index, err)
	}
	n.Server.Close()
	n.rig.network.change(func() { n.life.dead = true })
	n.Server = nil
}

// Kill ends the node's process, and leaves all that it has written.
func (n *Node) Kill() { n.end((*vfstest.FS).Kill) }

// LosePower ends the node's process, and leaves by chance some of the data that it has not synced.
func (n *Node) LosePower(chance *rand.Rand) {
	n.end(func(disk *vfstest.FS) *vfstest.FS { return disk.LosePower(chance) })
}

// LoseUnsynced takes from a node that has been killed all that it had not synced.
func (n *Node) LoseUnsynced() { n.disk = n.synced }

// LoseDirectory ends the node's process, and leaves nothing.
func (n *Node) LoseDirectory() {
	n.Kill()
	n.dir = n.rig.t.TempDir()
	n.disk = vfstest.New(n.dir)
}

// end first silences the node, so that nobody hears of anything that the disk's image lacks.
func (n *Node) end(image func(*vfstest.FS) *vfstest.FS) {
	if n.Server == nil {
		return
	}
	n.rig.network.change(func() { n.life.dead, n.life.paused = true, false })
	corpse, dir := n.Server, n.dir
	n.synced = n.disk.LosePower(nil)
	n.disk, n.Server = image(n.disk), nil
	n.buried.Go(func() {
		corpse.Close()
		_ = os.Remove(filepath.Join(dir, "nodes.conf.stopped")) // A killed process leaves no such note.
	})
}
