// Package bus carries all traffic between the nodes of a cluster, apart from replication, over
// one TCP port. A connection is authenticated, encrypted, checked to be from the same cluster,
// and then belongs to one named service. There are three kinds of service:
//
//	HandleCalls     Call   a request and its response
//	HandleMessages  Send   ordered messages without a response, lost if the link breaks
//	HandleStreams   Open   a connection of the caller's own
//
// Package control creates the Bus and tells it who is where. Any package of the cluster may
// register services and use them. A service's name carries its version, if it needs one.
package bus

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/pace"
)

// ErrClosed is the error of whatever is tried on a closed Bus.
var ErrClosed = errors.New("the cluster bus is closed")

// Dialer opens a TCP connection to a host and port.
type Dialer func(ctx context.Context, address string) (net.Conn, error)

// Options configures a Bus.
type Options struct {
	// Listeners belong to the Bus, which closes them.
	Listeners []net.Listener
	// Dial is the system's if it is nil.
	Dial     Dialer
	Security Security
	Log      *slog.Logger
	// Locate returns the addresses at which a node may be, likeliest first.
	Locate func(layout.NodeID) []string
	// Met is told of each new connection with a node of the same cluster.
	Met func(Peer)
}

// Identity is what a node tells the others when it connects.
type Identity struct {
	// Cluster is empty for a lone node, which is a stranger to everybody.
	Cluster string
	Node    layout.NodeID
	// IP and Port are where the node's bus is reached. Without an IP, the other side takes the
	// one that it sees.
	IP   string
	Port int
}

// Peer is the other end of a connection.
type Peer struct {
	ID      layout.NodeID
	Cluster string
	// Address is the host and port of its bus.
	Address string
	// LocalIP is this node's own address on the connection.
	LocalIP string
}

type service struct {
	serve func(ctx context.Context, c *Conn)
	// strangers admits nodes from outside the cluster.
	strangers bool
}

// Bus is one node's end of the cluster bus. Its methods may be called concurrently.
type Bus struct {
	options Options
	log     *slog.Logger
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	guard      atomic.Pointer[guard]
	queueLimit atomic.Int64
	counters   counters

	mu       sync.Mutex
	identity Identity
	services map[string]service
	conns    map[*Conn]struct{}
	// greeting is the accepted connections whose handshake is under way, oldest first.
	greeting   []net.Conn
	idle       map[route][]*line
	queues     map[route]*queue
	lastWarned time.Time
}

// route is one service of one node.
type route struct {
	node    layout.NodeID
	service string
}

// New returns a Bus that accepts nothing until Serve.
func New(options Options) *Bus {
	if options.Dial == nil {
		options.Dial = func(ctx context.Context, address string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", address)
		}
	}
	b := &Bus{
		options: options, log: options.Log,
		services: map[string]service{}, conns: map[*Conn]struct{}{}, idle: map[route][]*line{}, queues: map[route]*queue{},
	}
	b.ctx, b.cancel = context.WithCancel(context.Background())
	b.SetSecurity(options.Security)
	return b
}

// SetIdentity changes who this node is. If its cluster or its ID changes, the connections with
// the members of its former cluster are closed.
func (b *Bus) SetIdentity(identity Identity) {
	b.mu.Lock()
	old := b.identity
	b.identity = identity
	b.mu.Unlock()
	if old.Cluster != identity.Cluster || old.Node != identity.Node {
		b.closeWhere(func(c *Conn) bool { return !c.stranger })
	}
}

func (b *Bus) closeWhere(unwanted func(*Conn) bool) {
	b.mu.Lock()
	conns := slices.Collect(maps.Keys(b.conns))
	b.mu.Unlock()
	for _, c := range conns {
		if unwanted(c) {
			_ = c.Close()
		}
	}
}

// HandleStreams registers a service whose handler has the connection until it returns. The
// context ends when the connection is closed on this side. A nil handler removes the service.
func (b *Bus) HandleStreams(name string, handler func(ctx context.Context, c *Conn)) {
	b.register(name, service{serve: handler})
}

func (b *Bus) register(name string, s service) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if s.serve == nil {
		delete(b.services, name)
	} else {
		b.services[name] = s
	}
}

// Serve starts to accept connections, and returns.
func (b *Bus) Serve() {
	for _, listener := range b.options.Listeners {
		b.spawn(func() { b.listen(listener) })
	}
}

func (b *Bus) listen(listener net.Listener) {
	for {
		raw, err := listener.Accept()
		switch {
		case err == nil:
			if !b.spawn(func() { b.serve(raw) }) {
				_ = raw.Close()
			}
		case errors.Is(err, net.ErrClosed) || b.ctx.Err() != nil:
			return
		default:
			b.warn("The cluster bus cannot accept a connection", "error", err)
			pace.Pause(b.ctx, retryPause, nil)
		}
	}
}

func (b *Bus) serve(raw net.Conn) {
	c, s, err := b.accept(raw)
	if err != nil {
		_ = raw.Close()
		b.counters.refused.Add(1)
		if reason := denial(""); errors.As(err, &reason) {
			b.warn("Refused a connection to the cluster bus", "from", raw.RemoteAddr().String(), "reason", reason)
		}
		return
	}
	defer c.Close()
	s.serve(c.ctx, c)
}

// warn logs at most once in ten seconds, since anybody who reaches the port can cause it.
func (b *Bus) warn(message string, args ...any) {
	b.mu.Lock()
	due := time.Since(b.lastWarned) > 10*time.Second
	if due {
		b.lastWarned = time.Now()
	}
	b.mu.Unlock()
	if due {
		b.log.Warn(message, args...)
	}
}

// spawn runs a goroutine for which Close waits, unless the Bus is closed.
func (b *Bus) spawn(run func()) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.spawnLocked(run)
}

func (b *Bus) spawnLocked(run func()) bool {
	if b.ctx.Err() != nil {
		return false
	}
	b.running.Go(run)
	return true
}

// Close closes the listeners and every connection, and waits for the handlers to return.
func (b *Bus) Close() {
	b.mu.Lock()
	b.cancel()
	b.mu.Unlock()
	for _, listener := range b.options.Listeners {
		_ = listener.Close()
	}
	b.closeWhere(func(*Conn) bool { return true })
	b.running.Wait()
}
