// Package load is the load generator: one thread that sends commands encoded
// ahead of time and counts the replies. It polls without sleeping, so that a
// server never pays for waking it. Only the bench command may use it.
package load

import (
	"crypto/tls"
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/sorrel-db/sorrel/bench/internal/poll"
	"github.com/sorrel-db/sorrel/bench/internal/wire"
	"github.com/sorrel-db/sorrel/bench/internal/workload"
)

// discardBytes is the length of body from which saving the copy is worth a
// system call of its own.
const discardBytes = 32 << 10

// Options describe the connections to one server.
type Options struct {
	Port        int
	Connections int
	// Subscribers is the number of further connections, made first, each of
	// which must receive one message for every command.
	Subscribers int
	// Greeting and Subscription are commands that each connection of either
	// kind sends first. Each must have one reply.
	Greeting, Subscription [][]string
	// TLS, if not nil, secures the connections, and excludes the two above.
	TLS *tls.Config
	// SharesCore gives the core to other processes whenever no reply has arrived.
	SharesCore bool
}

// Totals count what a driver has received.
type Totals struct {
	Replies, Deliveries, Bytes int
}

type conn struct {
	socket     poll.Socket
	scanner    wire.Scanner
	cipher     *cipher // nil without TLS
	number     int
	subscriber bool
	unsent     []byte
	owed       int // replies
	record     bool
	recorded   []byte
}

// Driver loads one server. It is for one goroutine, and after an error it can
// only be closed.
type Driver struct {
	Totals
	set         *poll.Set
	cursor      *workload.Cursor
	conns       []*conn
	idle        []*conn // those that may send and await no reply
	subscribers int
	sent        int // commands
	buf, plain  []byte
	heard       time.Time
	sharesCore  bool
}

// Dial connects a driver that sends the pool's commands from the start.
func Dial(pool *workload.Pool, o Options) (*Driver, error) {
	set, err := poll.New()
	if err != nil {
		return nil, err
	}
	d := &Driver{set: set, cursor: pool.Cursor(), subscribers: o.Subscribers, sharesCore: o.SharesCore, buf: make([]byte, 128<<10), plain: make([]byte, 16<<10)}
	for i := range o.Subscribers + o.Connections {
		c, greeting := &conn{number: i - o.Subscribers, subscriber: i < o.Subscribers}, o.Greeting
		if c.subscriber {
			greeting = o.Subscription
		}
		if err := d.connect(c, o.Port, o.TLS, greeting); err != nil {
			d.Close()
			return nil, err
		}
	}
	return d, nil
}

func (d *Driver) connect(c *conn, port int, secure *tls.Config, greeting [][]string) error {
	client, err := wire.Dial(port)
	if err != nil {
		return err
	}
	defer func() { _ = client.Close() }()
	for _, command := range greeting {
		if _, err := client.Do(command...); err != nil {
			return err
		}
	}
	if secure != nil {
		if c.cipher, err = shakeHands(client, secure); err != nil {
			return err
		}
	}
	if c.socket, err = d.set.Add(client, len(d.conns)); err != nil {
		return err
	}
	d.conns = append(d.conns, c)
	if !c.subscriber {
		d.idle = append(d.idle, c)
	}
	return nil
}

// Close closes every connection.
func (d *Driver) Close() {
	for _, c := range d.conns {
		c.socket.Close()
	}
	d.set.Close()
}

// Run keeps depth commands in flight on each connection until done reports true,
// then waits for what is outstanding. It returns the commands per second over
// all of that time.
func (d *Driver) Run(depth int, done func() bool) (float64, error) {
	start, before := time.Now(), d.Replies
	d.heard = start
	for more := true; more; more = !done() {
		if err := d.poll(depth); err != nil {
			return 0, err
		}
	}
	err := d.drain()
	return float64(d.Replies-before) / time.Since(start).Seconds(), err
}

// For returns a condition for Run that holds once the duration has passed.
func For(duration time.Duration) func() bool {
	start := time.Now()
	return func() bool { return time.Since(start) >= duration }
}

// Sample sends one step. It returns the replies, and the message that the
// first subscriber received if there is one.
func (d *Driver) Sample() (replies, message []byte, err error) {
	sender, first := d.idle[len(d.idle)-1], d.conns[0]
	sender.record, first.record = true, true
	sender.recorded, first.recorded = nil, nil
	if err = d.sendOne(); err == nil {
		err = d.drain()
	}
	sender.record, first.record = false, false
	if first.subscriber {
		message = first.recorded
	}
	return sender.recorded, message, err
}

// sendOne sends a single step on an idle connection.
func (d *Driver) sendOne() error {
	d.heard = time.Now()
	return d.send(1)
}

func (d *Driver) settled() bool {
	return d.Replies == d.sent && d.Deliveries == d.sent*d.subscribers
}

func (d *Driver) drain() error {
	for !d.settled() {
		if err := d.poll(0); err != nil {
			return err
		}
	}
	return nil
}

// poll handles the sockets that are ready, and gives idle connections a new
// batch unless depth is 0.
func (d *Driver) poll(depth int) error {
	events, err := d.set.Ready(false)
	if err != nil {
		return err
	}
	if len(events) > 0 {
		d.heard = time.Now()
	} else if time.Since(d.heard) > wire.Patience {
		return fmt.Errorf("nothing received for %v", wire.Patience)
	} else if d.sharesCore {
		_, _, _ = syscall.RawSyscall(syscall.SYS_SCHED_YIELD, 0, 0, 0) // always succeeds
	}
	for _, event := range events {
		c := d.conns[event.Fd]
		if event.Events&syscall.EPOLLOUT != 0 {
			err = c.flush()
		}
		if err == nil && event.Events != syscall.EPOLLOUT {
			err = d.receive(c)
		}
		if err == nil {
			err = d.refill(depth)
		}
		if err != nil {
			return err
		}
	}
	return d.refill(depth)
}

// refill holds publishers back while subscribers are more than two full
// pipelines behind, so that no server gains by queueing messages.
func (d *Driver) refill(depth int) error {
	backlog := 2 * depth * (len(d.conns) - d.subscribers) * d.subscribers
	for depth > 0 && len(d.idle) > 0 && d.sent*d.subscribers-d.Deliveries <= backlog {
		if err := d.send(depth); err != nil {
			return err
		}
	}
	return nil
}

func (d *Driver) send(depth int) (err error) {
	c := d.idle[len(d.idle)-1]
	d.idle = d.idle[:len(d.idle)-1]
	c.unsent, c.owed = d.cursor.Next(depth, c.number)
	if d.sent += c.owed; c.cipher != nil {
		if c.unsent, err = c.cipher.seal(c.unsent); err != nil {
			return err
		}
	}
	return c.flush()
}

func (c *conn) flush() error {
	n, err := c.socket.Write(c.unsent)
	c.unsent = c.unsent[n:]
	return err
}

func (d *Driver) receive(c *conn) (err error) {
	var n int
	if body := c.scanner.Skipping(); body >= discardBytes && !c.record && c.cipher == nil {
		n, err = c.socket.Discard(d.buf[:min(body, int64(len(d.buf)))])
	} else {
		n, err = c.socket.Read(d.buf)
	}
	if err != nil {
		return err
	}
	if c.cipher != nil {
		return c.cipher.open(d.buf[:n], d.plain, func(plain []byte) error { return d.count(c, plain) })
	}
	return d.count(c, d.buf[:n])
}

func (d *Driver) count(c *conn, received []byte) error {
	if c.record {
		c.recorded = append(c.recorded, received...)
	}
	d.Bytes += len(received)
	frames, err := c.scanner.Scan(received)
	if err != nil || frames == 0 {
		return err
	}
	if c.subscriber {
		if d.Deliveries += frames; d.Deliveries > d.sent*d.subscribers {
			return errors.New("more messages delivered than published")
		}
		return nil
	}
	d.Replies += frames
	if c.owed -= frames; c.owed < 0 {
		return errors.New("more replies than commands")
	}
	if c.owed == 0 {
		d.idle = append(d.idle, c)
	}
	return nil
}
