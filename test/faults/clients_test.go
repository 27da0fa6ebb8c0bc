package faults_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/sorrel-db/sorrel/test/client"
	"github.com/sorrel-db/sorrel/test/faults"
)

const (
	clientCount = 8
	thinkTime   = 25 * time.Millisecond
	// The checker's work grows steeply with the writes whose outcome is unknown. So an object has at
	// most maxOpen that are unknown or under way, and gives way to a new one after maxUnknown.
	maxOpen, maxUnknown = 5, 3
	checkLimit          = time.Minute
	farFuture           = 1000 * time.Hour
)

// object is a key, or some with one hash tag, and its history.
type object struct {
	kind          kind
	key           string
	history       []*operation
	open, unknown int
}

// workload is the clients of one rig.
type workload struct {
	t         *testing.T
	rig       *faults.Rig
	clustered bool
	began     time.Time
	stop      func()

	mu      sync.Mutex
	objects []*object
	current []*object // one of each kind
	// acknowledged counts the writes that each node has answered.
	acknowledged []int
}

func newWorkload(t *testing.T, rig *faults.Rig, clustered bool, skew time.Duration) *workload {
	w := &workload{t: t, rig: rig, clustered: clustered, began: time.Now(), acknowledged: make([]int, len(rig.Nodes))}
	for _, k := range kinds(skew) {
		w.current = append(w.current, w.newObject(k))
	}
	return w
}

func startWorkload(t *testing.T, rig *faults.Rig, clustered bool, seed uint64, skew time.Duration) *workload {
	w := newWorkload(t, rig, clustered, skew)
	ctx, cancel := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	for id := range clientCount {
		clients.Go(func() { w.newCaller(id, seed).work(ctx) })
	}
	w.stop = func() { cancel(); clients.Wait() }
	t.Cleanup(w.stop)
	return w
}

func (w *workload) newObject(k kind) *object {
	o := &object{kind: k, key: fmt.Sprintf("{%s}%d", k.name, len(w.objects))}
	w.objects = append(w.objects, o)
	return o
}

func (w *workload) writesAt(n *faults.Node) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.acknowledged[n.Index]
}

// awaitWrites waits, for no longer than a limit, until some nodes have acknowledged a few more writes.
func (w *workload) awaitWrites(nodes []*faults.Node, limit time.Duration) {
	count := func() (sum int) {
		for _, n := range nodes {
			sum += w.writesAt(n)
		}
		return sum
	}
	for goal, deadline := count()+clientCount*2, time.Now().Add(limit); count() < goal && time.Now().Before(deadline); {
		time.Sleep(thinkTime)
	}
}

// caller is one client. It does not ask who the primary is, but tries another node when one fails.
// Every other client also strays from one that works, so that a deposed primary gets its chance to
// answer. The first only reads.
type caller struct {
	*workload
	id     int
	chance *rand.Rand
	conns  map[*faults.Node]*client.Conn
	// homes has the node that last answered for each hash tag, or in a group for all.
	homes map[string]*faults.Node
}

func (w *workload) newCaller(id int, seed uint64) *caller {
	return &caller{w, id, rand.New(rand.NewPCG(seed, uint64(id)+1)), map[*faults.Node]*client.Conn{}, map[string]*faults.Node{}}
}

func (c *caller) close() {
	for _, conn := range c.conns {
		_ = conn.Close()
	}
}

func (c *caller) work(ctx context.Context) {
	defer c.close()
	last := map[*object]string{}
	for serial := 0; ctx.Err() == nil; serial++ {
		time.Sleep(time.Duration(c.chance.Int64N(int64(2 * thinkTime))))
		c.mu.Lock()
		i := c.chance.IntN(len(c.current))
		if c.current[i].unknown >= maxUnknown {
			c.current[i] = c.newObject(c.current[i].kind)
		}
		o, unique := c.current[i], fmt.Sprintf("%d.%d", c.id, serial)
		op := o.kind.read(o.key)
		if c.id > 0 && o.open < maxOpen && c.chance.IntN(3) > 0 {
			op = o.kind.write(o.key, unique, last[o], c.chance)
			o.open++
		}
		c.mu.Unlock()
		limit := time.Duration(200+c.chance.IntN(400+1600*(1-c.id%2))) * time.Millisecond
		if c.perform(o, op, limit); op.answered && op.writes && op.result != "0" {
			last[o] = unique
		}
	}
}

var errRefused = errors.New("the node has refused")

// perform tries an operation on one node, and records it unless it surely did and showed nothing.
func (c *caller) perform(o *object, op *operation, limit time.Duration) {
	var tag string
	if c.clustered {
		tag = o.kind.name
	}
	n := c.homes[tag]
	if n == nil || c.id%2 == 0 && c.chance.IntN(6) == 0 {
		n = c.rig.Nodes[c.chance.IntN(len(c.rig.Nodes))]
	}
	err := c.exchange(n, op, limit)
	if op.answered = err == nil; op.answered {
		c.homes[tag] = n
	} else if !errors.Is(err, errRefused) {
		maps.DeleteFunc(c.homes, func(_ string, home *faults.Node) bool { return home == n })
	} else if c.homes[tag] == n {
		delete(c.homes, tag)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if op.answered || op.writes && !errors.Is(err, errRefused) {
		o.history = append(o.history, op)
	}
	switch {
	case !op.writes:
	case op.answered:
		o.open--
		c.acknowledged[n.Index]++
	case errors.Is(err, errRefused):
		o.open--
	default:
		op.done = farFuture
		o.unknown++
	}
}

func (c *caller) exchange(n *faults.Node, op *operation, limit time.Duration) error {
	conn := c.connect(n, limit)
	if conn == nil {
		return errRefused
	}
	conn.Timeout = limit
	op.client, op.node, op.call = c.id, n.Index, time.Since(c.began)
	replies, err := conn.Pipeline(op.commands...)
	if op.done = time.Since(c.began); err != nil {
		_ = conn.Close()
		delete(c.conns, n)
		return err
	}
	reply := replies[len(replies)-1]
	switch code, _, _ := strings.Cut(reply.Text, " "); {
	case reply.IsAggregate():
		op.result = strings.Join(reply.Strings(), ",")
	case !reply.IsError():
		op.result = reply.Text
	case slices.Contains([]string{"MOVED", "CLUSTERDOWN", "MASTERDOWN", "READONLY", "LOADING", "EXECABORT"}, code):
		return errRefused
	case strings.Contains(reply.Text, "cluster is down and readonly"):
		return errRefused // A script's first write has failed.
	default:
		c.t.Errorf("node %d has answered %v with %s", n.Index, op.commands, reply)
		return errors.New(reply.Text)
	}
	return nil
}

// connect returns nil if it fails. In a group it checks the role once, as Sentinel's clients should.
func (c *caller) connect(n *faults.Node, limit time.Duration) *client.Conn {
	if conn := c.conns[n]; conn != nil {
		return conn
	}
	ctx, cancel := context.WithTimeout(context.Background(), limit/4)
	defer cancel()
	raw, err := c.rig.Dial(ctx, n)
	if err != nil {
		return nil
	}
	conn := client.New(raw)
	if conn.Timeout = limit; !c.clustered {
		if role, err := conn.Call("ROLE"); err != nil || role.Elems[0].Text != "master" {
			_ = conn.Close()
			return nil
		}
	}
	c.conns[n] = conn
	return conn
}

// finish stops the clients. It then writes each kind and reads each object once more, which must
// succeed, since the faults have ended. Each history thus ends with what has been kept.
func (w *workload) finish() {
	w.stop()
	c := w.newCaller(clientCount, 0)
	defer c.close()
	insist := func(o *object, next func() *operation) {
		w.rig.Await("an answer about "+o.key, func() bool {
			op := next()
			c.perform(o, op, client.DefaultTimeout)
			return op.answered
		})
	}
	for _, o := range w.objects {
		insist(o, func() *operation { return o.kind.read(o.key) })
	}
	for _, o := range w.current {
		insist(o, func() *operation { return o.kind.write(o.key, "last", "", c.chance) })
	}
}

// verdict is what the checker has found.
type verdict struct {
	operations, unknown int
	// violations are proven, and undecided are the histories that the checker could not finish.
	violations, undecided []string
}

func (w *workload) check() (v verdict) {
	for _, o := range w.objects {
		history := make([]porcupine.Operation, len(o.history))
		for i, op := range o.history {
			history[i] = porcupine.Operation{ClientId: op.client, Input: op, Call: int64(op.call), Return: int64(op.done)}
		}
		v.operations, v.unknown = v.operations+len(history), v.unknown+o.unknown
		switch porcupine.CheckOperationsTimeout(model(), history, checkLimit) {
		case porcupine.Ok:
		case porcupine.Illegal:
			v.violations = append(v.violations, o.describe(w.began))
		case porcupine.Unknown:
			v.undecided = append(v.undecided, o.describe(w.began))
		}
	}
	return v
}

func (o *object) describe(began time.Time) string {
	lines := make([]string, len(o.history))
	for i, op := range o.history {
		lines[i] = op.String()
	}
	slices.Sort(lines)
	return fmt.Sprintf("%s, in seconds from %s:\n%s", o.key, began.Format("15:04:05.000"), strings.Join(lines, "\n"))
}
