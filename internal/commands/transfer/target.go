package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/remote"
	"github.com/sorrel-db/sorrel/internal/resp"
)

const (
	errWriting = resp.Error("IOERR error or timeout writing to target instance")
	errReading = resp.Error("IOERR error or timeout reading to target instance")

	// Connections are kept for a while, as resharding sends MIGRATE in a loop.
	idleTime = 10 * time.Second
	maxIdle  = 64
	// maxReplyBytes is ample, as every reply is a status or an error.
	maxReplyBytes = 64 << 10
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
	conn, err := remote.Dial(ctx, s.address, remote.Options{Timeout: s.timeout, Limits: remote.Limits{Bytes: maxReplyBytes}})
	if err != nil {
		return errWriting
	}
	t = &target{conn: conn}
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
	conn    *remote.Conn
	expiry  *time.Timer
	greeted bool  // the present shipment has got as far as its parcels
	broken  error // why the connection is of no more use
}

func (t *target) close() { _ = t.conn.Close() }

func (t *target) deliver(ctx context.Context, s *shipment) error {
	defer context.AfterFunc(ctx, t.close)()
	t.conn.SetTimeout(s.timeout)
	t.greeted = false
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
		t.send(s.command, args...)
	}
	return t.replies(len(s.parcels), func(i int) { s.parcels[i].arrived = true })
}

func (t *target) send(name string, args ...[]byte) {
	t.conn.SendBytes(append([][]byte{[]byte(name)}, args...)...)
}

// replies flushes, and reads n replies. It tells accepted of each that is OK, and returns
// the first that is an error.
func (t *target) replies(n int, accepted func(i int)) (refusal error) {
	if t.broken = t.conn.Flush(); t.broken != nil {
		return errWriting
	}
	for i := range n {
		switch reply, err := t.conn.Receive(); {
		case err == nil && reply.Kind == remote.Simple && reply.Text == "OK":
			accepted(i)
		case err == nil && reply.IsError():
			refusal = cmp.Or[error](refusal, resp.Errorf("Target instance replied with error: %s", reply.Text))
		default:
			t.broken = cmp.Or[error](err, errReading)
			return cmp.Or[error](refusal, errReading)
		}
	}
	return refusal
}
