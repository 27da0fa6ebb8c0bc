package faults

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/sorrel-db/sorrel/internal/pace"
)

// network decides what passes between the nodes. Connections are TCP on loopback, so servers use
// their real code for sockets, and the faults are made at the dialing end, for both directions.
// A cut link delays bytes, as TCP does, and never reorders them.
type network struct {
	mu      sync.Mutex // also guards each life's flags, and each node's life
	nodes   map[string]*Node
	cut     map[[2]*Node]bool
	changed chan struct{}
}

// life is one run of a node's process. A nil life is a client, which no partition cuts off.
type life struct {
	node         *Node
	paused, dead bool
}

func (n *network) change(f func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	f()
	close(n.changed)
	n.changed = make(chan struct{})
}

// passage tells whether bytes pass now, and whether either end has died.
func (n *network) passage(from, to *life) (open, dead bool, changed <-chan struct{}) {
	n.mu.Lock()
	defer n.mu.Unlock()
	open = from == nil || to == nil || !n.cut[[2]*Node{from.node, to.node}]
	for _, end := range []*life{from, to} {
		if end != nil {
			open, dead = open && !end.paused, dead || end.dead
		}
	}
	return open, dead, n.changed
}

// awaitResume holds up a goroutine of a paused process.
func (n *network) awaitResume(l *life) {
	for open, dead, changed := n.passage(nil, l); !open && !dead; open, dead, changed = n.passage(nil, l) {
		<-changed
	}
}

func (n *network) dial(ctx context.Context, from *life, address string) (net.Conn, error) {
	for {
		n.mu.Lock()
		node := n.nodes[address]
		var to *life
		if node != nil {
			to = node.life
		}
		n.mu.Unlock()
		if to == nil {
			return nil, fmt.Errorf("%s: %w", address, syscall.ECONNREFUSED)
		}
		out, dead, changed := n.passage(from, to)
		if back, _, _ := n.passage(to, from); out && back {
			if dead {
				return nil, fmt.Errorf("%s: %w", address, syscall.ECONNREFUSED)
			}
			return n.connect(ctx, from, to, address)
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (n *network) connect(ctx context.Context, from, to *life, address string) (net.Conn, error) {
	c, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	return &wire{Conn: c, network: n, near: from, far: to, stirred: pace.NewBell()}, nil
}

// wire is the dialing end of a connection.
type wire struct {
	net.Conn
	network   *network
	near, far *life
	// held and heldErr have been read from the socket, and have not arrived yet.
	held    []byte
	heldErr error
	stirred pace.Bell

	mu           sync.Mutex
	deadline     time.Time // of reads
	deaf, closed bool

	writing sync.Mutex
	unsent  []byte
}

func (w *wire) Read(p []byte) (int, error) {
	if len(w.held) == 0 && w.heldErr == nil {
		n, err := w.Conn.Read(p)
		if n == 0 && os.IsTimeout(err) {
			return 0, err
		}
		w.held, w.heldErr = append(w.held[:0], p[:n]...), err
	}
	for {
		open, dead, changed := w.network.passage(w.far, w.near)
		w.mu.Lock()
		deadline, deaf, closed := w.deadline, w.deaf, w.closed
		w.mu.Unlock()
		switch {
		case closed:
			return 0, net.ErrClosed
		case open && dead:
			return 0, syscall.ECONNRESET
		case open && len(w.held) == 0:
			return 0, w.heldErr
		case open:
			n := copy(p, w.held)
			w.held = w.held[n:]
			return n, nil
		case deaf:
			w.held, w.heldErr = nil, io.EOF
			return 0, io.EOF
		}
		var expired <-chan time.Time
		if !deadline.IsZero() {
			expired = time.After(time.Until(deadline))
		}
		select {
		case <-changed:
		case <-w.stirred:
		case <-expired:
			return 0, os.ErrDeadlineExceeded
		}
	}
}

func (w *wire) Write(p []byte) (int, error) {
	w.writing.Lock()
	defer w.writing.Unlock()
	switch open, dead, _ := w.network.passage(w.near, w.far); {
	case w.isClosed():
		return 0, net.ErrClosed
	case open && dead:
		return 0, syscall.ECONNRESET
	case open && len(w.unsent) == 0:
		return w.Conn.Write(p)
	case len(w.unsent) == 0:
		go w.deliver()
	}
	w.unsent = append(w.unsent, p...)
	return len(p), nil
}

// deliver sends what is unsent, and any close, once the link is open.
func (w *wire) deliver() {
	open, dead, changed := w.network.passage(w.near, w.far)
	for ; !open; open, dead, changed = w.network.passage(w.near, w.far) {
		<-changed
	}
	w.writing.Lock()
	defer w.writing.Unlock()
	var err error
	if !dead && len(w.unsent) > 0 {
		_ = w.Conn.SetWriteDeadline(time.Now().Add(time.Minute))
		_, err = w.Conn.Write(w.unsent)
	}
	if w.unsent = nil; err != nil || dead || w.isClosed() {
		_ = w.Conn.Close()
	}
}

func (w *wire) isClosed() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.closed
}

// stir changes what a waiting Read goes by.
func (w *wire) stir(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
	w.stirred.Ring()
}

// Close ends this side at once. The other learns of it when the link lets it.
func (w *wire) Close() error {
	w.stir(func() { w.closed = true })
	go w.deliver()
	return w.Conn.SetDeadline(time.Unix(1, 0))
}

// CloseRead has reading end after what has arrived.
func (w *wire) CloseRead() error {
	w.stir(func() { w.deaf = true })
	return w.Conn.(*net.TCPConn).CloseRead()
}

func (w *wire) SetDeadline(t time.Time) error {
	_ = w.SetWriteDeadline(t)
	return w.SetReadDeadline(t)
}

func (w *wire) SetReadDeadline(t time.Time) (err error) {
	err = net.ErrClosed
	w.stir(func() {
		if w.deadline = t; !w.closed {
			err = w.Conn.SetReadDeadline(t)
		}
	})
	return err
}

// port is a listening socket that outlives a node's restarts, so that nobody else gets its number.
type port struct {
	net.Listener
	mu   sync.Mutex
	door *door
}

// door is a port as one life has it.
type door struct {
	address net.Addr
	conns   chan net.Conn
	closed  chan struct{}
	once    sync.Once
}

func (p *port) serve() {
	for {
		c, err := p.Accept()
		if err != nil {
			return
		}
		p.mu.Lock()
		d := p.door
		p.mu.Unlock()
		if d == nil {
			_ = c.Close()
			continue
		}
		select {
		case d.conns <- c:
		case <-d.closed:
			_ = c.Close()
		}
	}
}

func (p *port) open() net.Listener {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.door = &door{address: p.Addr(), conns: make(chan net.Conn), closed: make(chan struct{})}
	return p.door
}

func (d *door) Accept() (net.Conn, error) {
	select {
	case c := <-d.conns:
		return c, nil
	case <-d.closed:
		return nil, net.ErrClosed
	}
}

func (d *door) Close() error {
	d.once.Do(func() { close(d.closed) })
	return nil
}

func (d *door) Addr() net.Addr { return d.address }
