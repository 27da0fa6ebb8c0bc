package bus

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/sorrel-db/sorrel/internal/cluster/layout"
)

const (
	handshakeLimit = 10 * time.Second
	// connectLimit is short, so that a link that comes back is soon found by the next attempt.
	connectLimit = 2 * time.Second
	// maxGreeting bounds the incoming handshakes. One more ends the oldest, so connections that
	// say nothing cannot keep a member out.
	maxGreeting   = 256
	maxHelloBytes = 4096
	retryPause    = 100 * time.Millisecond
)

// hello is the first frame of each side on a secured connection.
type hello struct {
	Identity
	// Service and To are the dialer's; To is empty if any node will do.
	Service string        `json:",omitempty"`
	To      layout.NodeID `json:",omitempty"`
	// Refusal is the listener's.
	Refusal string `json:",omitempty"`
}

// Open connects to a stream service of a member. The context bounds only the connecting.
func (b *Bus) Open(ctx context.Context, to layout.NodeID, service string) (*Conn, error) {
	err := errors.New("no address is known")
	for _, address := range b.options.Locate(to) {
		var c *Conn
		if c, err = b.dial(ctx, address, hello{Service: service, To: to}); err == nil {
			return c, nil
		}
	}
	return nil, fmt.Errorf("node %s: %w", to, err)
}

func (b *Bus) dial(ctx context.Context, address string, mine hello) (*Conn, error) {
	if b.ctx.Err() != nil {
		return nil, ErrClosed
	}
	ctx, cancel := context.WithTimeout(ctx, handshakeLimit)
	defer cancel()
	defer context.AfterFunc(b.ctx, cancel)()
	connecting, connected := context.WithTimeout(ctx, connectLimit)
	raw, err := b.options.Dial(connecting, address)
	connected()
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { _ = raw.Close() })
	c, err := b.greet(raw, mine)
	if !stop() {
		err = ctx.Err()
	}
	if err == nil {
		c.Peer.Address = address
		err = b.adopt(c)
	}
	if err != nil {
		_ = raw.Close()
		return nil, err
	}
	return c, nil
}

func (b *Bus) greet(raw net.Conn, mine hello) (*Conn, error) {
	c, err := b.secure(raw, true)
	if err != nil {
		return nil, err
	}
	b.mu.Lock()
	mine.Identity = b.identity
	b.mu.Unlock()
	c.service, c.stranger = mine.Service, mine.To == ""
	if err := c.say(mine); err != nil {
		return nil, err
	}
	theirs, err := c.hear()
	if err == nil && theirs.Refusal != "" {
		err = errors.New(theirs.Refusal)
	}
	return c, err
}

func (b *Bus) accept(raw net.Conn) (*Conn, service, error) {
	defer b.admit(raw)()
	c, err := b.secure(raw, false)
	if err != nil {
		return nil, service{}, err
	}
	theirs, err := c.hear()
	if err != nil {
		return nil, service{}, err
	}
	b.mu.Lock()
	mine := hello{Identity: b.identity}
	s, known := b.services[theirs.Service]
	b.mu.Unlock()
	switch {
	case theirs.To != "" && theirs.To != mine.Node:
		mine.Refusal = "another node has this address now"
	case !s.strangers && !sameCluster(mine.Cluster, theirs.Cluster):
		mine.Refusal = "the node is not in the same cluster"
	case !known:
		mine.Refusal = fmt.Sprintf("the node does not offer %.80q", theirs.Service)
	}
	if err = c.say(mine); err == nil && mine.Refusal != "" {
		err = errors.New(mine.Refusal)
	}
	if err == nil {
		c.service, c.stranger = theirs.Service, s.strangers
		err = b.adopt(c)
	}
	return c, s, err
}

// admit bounds an incoming handshake, until the function that it returns is called.
func (b *Bus) admit(raw net.Conn) (done func()) {
	_ = raw.SetDeadline(time.Now().Add(handshakeLimit))
	stop := context.AfterFunc(b.ctx, func() { _ = raw.Close() })
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.greeting) == maxGreeting {
		_ = b.greeting[0].Close()
		b.greeting = b.greeting[1:]
	}
	b.greeting = append(b.greeting, raw)
	return func() {
		stop()
		_ = raw.SetDeadline(time.Time{})
		b.mu.Lock()
		defer b.mu.Unlock()
		b.greeting = slices.DeleteFunc(b.greeting, func(other net.Conn) bool { return other == raw })
	}
}

func (b *Bus) secure(raw net.Conn, dialed bool) (*Conn, error) {
	secured, err := b.guard.Load().secure(metered{raw, &b.counters}, dialed)
	if err != nil {
		return nil, err
	}
	return &Conn{Conn: secured, bus: b, raw: raw, in: bufio.NewReader(secured), outbound: dialed, created: time.Now()}, nil
}

// adopt lists a connection, unless the node has left the cluster during the handshake.
func (b *Bus) adopt(c *Conn) error {
	b.mu.Lock()
	member := sameCluster(b.identity.Cluster, c.Peer.Cluster)
	if b.ctx.Err() != nil || !member && !c.stranger {
		b.mu.Unlock()
		return ErrClosed
	}
	c.ctx, c.cancel = context.WithCancel(b.ctx)
	b.conns[c] = struct{}{}
	b.mu.Unlock()
	if member {
		b.options.Met(c.Peer)
	}
	return nil
}

func sameCluster(a, b string) bool { return a != "" && a == b }

func (c *Conn) say(mine hello) error {
	text, err := json.Marshal(mine)
	if err != nil {
		return err
	}
	return c.WriteFrame(text)
}

func (c *Conn) hear() (theirs hello, err error) {
	text, err := readFrame(c.in, maxHelloBytes)
	if err == nil {
		err = json.Unmarshal(text, &theirs)
	}
	c.Peer = Peer{
		ID: theirs.Node, Cluster: theirs.Cluster, LocalIP: hostOf(c.raw.LocalAddr()),
		Address: net.JoinHostPort(cmp.Or(theirs.IP, hostOf(c.raw.RemoteAddr())), strconv.Itoa(theirs.Port)),
	}
	return theirs, err
}
