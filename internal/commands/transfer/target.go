package transfer

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
)

const (
	errWriting = resp.Error("IOERR error or timeout writing to target instance")
	errReading = resp.Error("IOERR error or timeout reading to target instance")

	// Connections are kept for a while, as resharding sends MIGRATE in a loop.
	idleTime = 10 * time.Second
	maxIdle  = 64
	// writeSize is how much must be sent within one timeout.
	writeSize = 64 << 10
)

// destination includes the credentials, so that no client rides on another's login.
type destination struct{ address, credentials string }

// pool holds the idle connections to other servers.
type pool struct {
	mu   sync.Mutex
	idle map[destination]*target
}

// take returns the idle connection to a destination, or nil.
func (p *pool) take(e *engine.Engine, to destination) *target {
	p.mu.Lock()
	defer p.mu.Unlock()
	t := p.idle[to]
	if t != nil {
		t.expiry.Stop()
		delete(p.idle, to)
		e.Count(engine.Counters{MigrateSockets: -1})
	}
	return t
}

func (p *pool) keep(e *engine.Engine, to destination, t *target) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == maxIdle {
		t.close()
		return
	}
	p.idle[to] = t
	e.Count(engine.Counters{MigrateSockets: 1})
	t.expiry = time.AfterFunc(idleTime, func() {
		if t := p.take(e, to); t != nil {
			t.close()
		}
	})
}

// ship sends a shipment and marks the parcels that have arrived. Its error is the reply.
func (p *pool) ship(e *engine.Engine, s *shipment, cancel <-chan struct{}) error {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	go func() {
		select {
		case <-cancel:
			stop()
		case <-ctx.Done():
		}
	}()
	to := destination{s.address, fmt.Sprintf("%q", s.credentials)}
	t := p.take(e, to)
	if t != nil {
		// The other side may have closed an idle connection. Nothing has been restored then.
		if err := t.deliver(ctx, s); t.greeted || t.broken == nil || errors.Is(t.broken, os.ErrDeadlineExceeded) {
			return p.settle(e, to, t, err)
		}
		t.close()
	}
	conn, err := (&net.Dialer{Timeout: s.timeout}).DialContext(ctx, "tcp", s.address)
	if err != nil {
		return errWriting
	}
	t = &target{conn: conn, in: bufio.NewReader(conn)}
	t.out = bufio.NewWriterSize(t, writeSize)
	return p.settle(e, to, t, t.deliver(ctx, s))
}

func (p *pool) settle(e *engine.Engine, to destination, t *target, err error) error {
	if t.broken == nil {
		p.keep(e, to, t)
	} else {
		t.close()
	}
	return err
}

// target is a connection to another server.
type target struct {
	conn    net.Conn
	in      *bufio.Reader
	out     *bufio.Writer
	timeout time.Duration
	expiry  *time.Timer
	greeted bool  // the present shipment has got as far as its parcels
	broken  error // why the connection is of no more use
}

func (t *target) close() { _ = t.conn.Close() }

func (t *target) deliver(ctx context.Context, s *shipment) error {
	defer context.AfterFunc(ctx, t.close)()
	t.timeout, t.greeted = s.timeout, false
	// The parcels wait for these replies, lest they land in the wrong database.
	greetings := 1
	if len(s.credentials) > 0 {
		t.send("AUTH", s.credentials...)
		greetings++
	}
	t.send("SELECT", strconv.AppendInt(nil, s.db, 10))
	if err := t.replies(greetings, func(int) {}); err != nil {
		return err
	}
	t.greeted = true
	for _, p := range s.parcels {
		args := [][]byte{p.name, strconv.AppendInt(nil, p.ttlMs, 10), p.payload}
		if s.replace {
			args = append(args, []byte("REPLACE"))
		}
		t.send("RESTORE", args...)
	}
	return t.replies(len(s.parcels), func(i int) { s.parcels[i].arrived = true })
}

// send buffers a command. An error shows at the next flush.
func (t *target) send(name string, args ...[]byte) {
	_, _ = fmt.Fprintf(t.out, "*%d\r\n$%d\r\n%s\r\n", 1+len(args), len(name), name)
	for _, arg := range args {
		_, _ = fmt.Fprintf(t.out, "$%d\r\n", len(arg))
		_, _ = t.out.Write(arg)
		_, _ = t.out.WriteString("\r\n")
	}
}

// Write gives each piece its own timeout, which thus bounds a stall and not a transfer.
func (t *target) Write(b []byte) (written int, err error) {
	for n := 0; written < len(b) && err == nil; written += n {
		_ = t.conn.SetWriteDeadline(time.Now().Add(t.timeout)) // the write fails too
		n, err = t.conn.Write(b[written:min(len(b), written+writeSize)])
	}
	return written, err
}

// replies flushes, and reads n replies. It tells accepted of each that is OK, and returns
// the first that is an error.
func (t *target) replies(n int, accepted func(i int)) (refusal error) {
	if t.broken = t.out.Flush(); t.broken != nil {
		return errWriting
	}
	for i := range n {
		_ = t.conn.SetReadDeadline(time.Now().Add(t.timeout)) // the read fails too
		line, err := t.in.ReadSlice('\n')
		switch line = bytes.TrimRight(line, "\r\n"); {
		case err == nil && string(line) == "+OK":
			accepted(i)
		case err == nil && bytes.HasPrefix(line, []byte("-")):
			refusal = cmp.Or[error](refusal, resp.Errorf("Target instance replied with error: %s", line[1:]))
		default:
			t.broken = cmp.Or[error](err, errReading)
			return cmp.Or[error](refusal, errReading)
		}
	}
	return refusal
}
