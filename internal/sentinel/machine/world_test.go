package machine

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/remote"
)

const (
	stepMs    = 5
	firstPort = 7000
	simHost   = "192.0.2.1" // nothing is sent anywhere
)

// world is servers, sentinels and a network on one simulated clock. It checks the protocol's
// promises as it runs.
type world struct {
	t         *testing.T
	rand      *rand.Rand
	now       int64
	maxDelay  int64
	nodes     []*node // by port
	servers   []*node
	sentinels []*node
	conns     []*conn
	log       []string

	leaders map[uint64]*node  // by epoch
	votes   map[string]string // by voter and epoch
	configs map[uint64]int    // the primary's port, by epoch
}

type node struct {
	port, side  int // nodes on different sides cannot talk
	dead        bool
	pausedUntil int64

	// A server's.
	runID            string
	upstream         *node
	offset, priority int64
	syncedAt, lostAt int64
	pong             string

	// A sentinel's.
	m        *Machine
	disk     []config.Line
	diskFull bool
}

type packet struct {
	at      int64
	deliver func()
}

type conn struct {
	id                  LinkID
	from, to            *node
	up, down            []packet
	closed, subscribing bool
	queued              []string // the SLAVEOF of a transaction
}

// newWorld has the first server a primary, and the others its replicas.
func newWorld(t *testing.T, seed uint64, servers, sentinels int, lines ...string) *world {
	w := &world{t: t, rand: rand.New(rand.NewPCG(seed, 1)), now: 1e9, maxDelay: 1,
		leaders: map[uint64]*node{}, votes: map[string]string{}, configs: map[uint64]int{}}
	for i := range servers + sentinels {
		w.nodes = append(w.nodes, &node{port: firstPort + i, priority: defaultPriority, pong: "PONG"})
	}
	w.servers, w.sentinels = w.nodes[:servers], w.nodes[servers:]
	for _, n := range w.servers[1:] {
		n.upstream = w.servers[0]
	}
	monitor := fmt.Sprint("monitor m ", simHost, " ", firstPort, " ", sentinels/2+1)
	for _, n := range w.sentinels {
		n.disk = linesOf(append([]string{monitor, "down-after-milliseconds m 1000"}, lines...)...)
	}
	for _, n := range w.nodes {
		w.start(n)
	}
	w.await("discovery", 5000, func() bool {
		return !slices.ContainsFunc(w.sentinels, func(n *node) bool {
			return len(n.group().peers) < sentinels-1 || len(n.group().replicas) < servers-1
		})
	})
	w.run(1500)
	return w
}

func linesOf(texts ...string) (lines []config.Line) {
	for i, text := range texts {
		lines = append(lines, config.Line{Source: "file", Number: i + 1, Words: strings.Fields(text)})
	}
	return lines
}

func (n *node) group() *group { return n.m.byName["m"] }

func (w *world) fail(format string, args ...any) {
	w.t.Helper()
	w.t.Fatalf("%s\n%s", fmt.Sprintf(format, args...), strings.Join(w.log[max(len(w.log)-80, 0):], "\n"))
}

func (w *world) start(n *node) {
	if n.dead, n.runID = false, fmt.Sprintf("%040x", w.rand.Uint64()); n.disk == nil {
		return
	}
	n.diskFull = false
	n.m = New(Surroundings{Port: n.port, Rand: w.rand, Store: n.store, Executable: func(string) bool { return true }}, w.now)
	if err := cmp.Or(n.m.Load(n.disk), n.m.Save()); err != nil {
		w.fail("%v", err)
	}
}

func (n *node) store(lines []Line) error {
	if n.diskFull {
		return errors.New("the disk is full")
	}
	n.disk = nil
	for _, line := range lines {
		n.disk = append(n.disk, config.Line{Words: line.Words})
	}
	return nil
}

func (w *world) kill(n *node) {
	n.dead = true
	for _, c := range w.conns {
		if c.from == n {
			c.closed, c.down = true, nil
		} else if c.to == n {
			w.hangUp(c)
		}
	}
}

func (w *world) hangUp(c *conn) {
	if !c.closed {
		w.answer(c, func(m *Machine) { m.Disconnected(c.id, "") })
		c.closed, c.up = true, nil
	}
}

func (w *world) answer(c *conn, input func(*Machine)) {
	if !c.closed {
		c.down = append(c.down, packet{w.now + w.rand.Int64N(w.maxDelay), func() { w.step(c.from, input) }})
	}
}

func (w *world) run(ms int64) {
	for end := w.now + ms; w.now < end; {
		w.now += stepMs
		for _, n := range w.servers {
			w.replicate(n)
		}
		for _, n := range w.sentinels {
			if !n.dead && n.pausedUntil < w.now && w.now%TickMs == 0 {
				w.step(n, (*Machine).Tick)
			}
		}
		for _, c := range w.conns {
			if c.from.side == c.to.side {
				w.pump(&c.up, c.to)
				w.pump(&c.down, c.from)
			}
		}
		w.conns = slices.DeleteFunc(w.conns, func(c *conn) bool { return c.closed && len(c.up)+len(c.down) == 0 })
	}
}

func (w *world) pump(queue *[]packet, to *node) {
	for len(*queue) > 0 && (*queue)[0].at <= w.now && to.pausedUntil < w.now {
		p := (*queue)[0]
		*queue = (*queue)[1:]
		p.deliver()
	}
}

func (w *world) await(what string, limitMs int64, met func() bool) {
	w.t.Helper()
	began := w.now
	for ; !met(); w.run(stepMs) {
		if w.now-began > limitMs {
			w.fail("no %s within %d ms", what, limitMs)
		}
	}
}

func (w *world) step(n *node, input func(*Machine)) {
	n.m.SetClock(w.now)
	input(n.m)
	out := n.m.Take()
	for _, event := range out.Events {
		w.observe(n, event)
	}
	if out.Crash != "" {
		w.kill(n)
		return
	}
	for _, dial := range out.Dials {
		c := &conn{id: dial.Link, from: n, to: w.nodes[dial.Address.Port-firstPort]}
		w.conns = append(w.conns, c)
		w.post(c, func() { w.answer(c, func(m *Machine) { m.Connected(c.id, simHost) }) })
	}
	own := func(id LinkID) *conn {
		return cmp.Or(find(w.conns, func(c *conn) bool { return c.from == n && c.id == id && !c.closed }), &conn{closed: true})
	}
	for _, send := range out.Sends {
		c := own(send.Link)
		if send.Args[0] == "SENTINEL" && send.Args[5] != "*" {
			w.checkVote(n, send.Args[5], uint64(integer(send.Args[4])))
		}
		w.post(c, func() {
			reply := w.serve(c, send.Args)
			w.answer(c, func(m *Machine) { m.Received(c.id, reply) })
		})
	}
	for _, id := range out.Closes {
		own(id).closed = true
	}
}

func (w *world) post(c *conn, deliver func()) {
	c.up = append(c.up, packet{w.now + w.rand.Int64N(w.maxDelay), func() {
		if c.to.dead {
			w.hangUp(c)
		} else {
			deliver()
		}
	}})
}

func (w *world) observe(n *node, event Event) {
	w.log = append(w.log, fmt.Sprint(w.now-1e9, " ", n.port, " ", event.Channel, " ", event.Text))
	g := n.group()
	if g == nil {
		return
	}
	if event.Channel == "+elected-leader" {
		if w.leaders[g.vote.epoch] != nil {
			w.fail("epoch %d has two leaders", g.vote.epoch)
		}
		w.leaders[g.vote.epoch] = n
	}
	port := g.writable().address.Port
	if w.configs[g.configEpoch] = cmp.Or(w.configs[g.configEpoch], port); w.configs[g.configEpoch] != port {
		w.fail("epoch %d has two primaries", g.configEpoch)
	}
}

// checkVote is called for a vote that is about to leave a sentinel.
func (w *world) checkVote(n *node, leader string, epoch uint64) {
	ballot := fmt.Sprint(n.port, " ", epoch)
	if w.votes[ballot] = cmp.Or(w.votes[ballot], leader); w.votes[ballot] != leader {
		w.fail("%d has voted twice in epoch %d", n.port, epoch)
	}
	if !slices.ContainsFunc(n.disk, func(l config.Line) bool { return l.Words[0] == "leader-epoch" && uint64(integer(l.Words[2])) >= epoch }) {
		w.fail("%d tells of a vote in epoch %d that it has not stored", n.port, epoch)
	}
}

func (w *world) count(text string) (n int) {
	for _, line := range w.log {
		if strings.Contains(line, text) {
			n++
		}
	}
	return n
}

// agreed returns the server that all live sentinels name, if it is a live primary.
func (w *world) agreed() (primary *node) {
	for _, n := range w.sentinels {
		named := w.nodes[n.group().writable().address.Port-firstPort]
		if n.dead {
			continue
		} else if primary = cmp.Or(primary, named); named != primary || named.dead || named.upstream != nil {
			return nil
		}
	}
	return primary
}

// settled reports whether, besides, every other live server follows it and nothing is under way.
func (w *world) settled() bool {
	primary := w.agreed()
	return primary != nil && !slices.ContainsFunc(w.nodes, func(n *node) bool {
		return !n.dead && (n.m == nil && n != primary && n.upstream != primary || n.m != nil && n.group().failover != nil)
	})
}

func texts(words ...string) (r remote.Reply) {
	for _, word := range words {
		r.Elems = append(r.Elems, remote.Reply{Kind: remote.Bulk, Text: word})
	}
	return r
}
