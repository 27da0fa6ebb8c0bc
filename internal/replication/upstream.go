package replication

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sorrel-db/sorrel/internal/pace"
	"github.com/sorrel-db/sorrel/internal/persistence"
	"github.com/sorrel-db/sorrel/internal/remote"
	"github.com/sorrel-db/sorrel/internal/replication/follow"
	"github.com/sorrel-db/sorrel/internal/tlsconfig"
)

// A link that fails is tried again ever more rarely, up to the first of these if that costs the
// primary nothing, and up to the second if each try is a full sync.
const (
	firstRetry              = 50 * time.Millisecond
	cheapRetry, costlyRetry = time.Second, time.Minute
)

// linkState is as ROLE spells it.
type linkState string

const (
	idle       linkState = "connect"
	connecting linkState = "connecting"
	syncing    linkState = "sync"
	streaming  linkState = "connected"
)

// upstream is a replica's dealings with one primary, over one link after another.
type upstream struct {
	node    *Node
	primary []string // host and port
	term    string   // in which it has to lead, if that is not empty
	// takeOver, if not nil, has the first link ask the primary to become one, and hears the outcome.
	takeOver chan<- error
	ctx      context.Context
	cancel   context.CancelFunc
	done     chan struct{}

	// The node's lock guards these.
	state                  linkState
	link                   *follow.Link
	failure                error // of the last link, until another is up
	heardAt, upAt, downAt  time.Time
	downFor                time.Duration // before downAt
	attempts, lastAttempts int64
	snapshotBytes          int64 // -1 if the primary has not said

	received atomic.Int64 // of the snapshot
	unused   atomic.Int64 // of the stream

	acking        sync.Mutex // guards the rest, and is held while an acknowledgement is sent
	acked, synced int64
}

func (n *Node) newUpstream(primary []string, takeOver chan<- error) *upstream {
	u := &upstream{node: n, primary: primary, takeOver: takeOver, done: make(chan struct{}), state: idle}
	u.ctx, u.cancel = context.WithCancel(n.ctx)
	return u
}

// stop returns once nothing more is applied.
func (u *upstream) stop() {
	u.cancel()
	<-u.done
}

func (u *upstream) address() string { return net.JoinHostPort(u.primary[0], u.primary[1]) }

func (u *upstream) run() {
	defer close(u.done)
	n := u.node
	select {
	case <-n.loaded:
	case <-u.ctx.Done():
	}
	var logged string
	for pause := firstRetry; u.ctx.Err() == nil; {
		started := time.Now()
		costly, err := u.attempt()
		u.reportTakeOver(err)
		var wasUp bool
		n.change(func() {
			if wasUp = u.state == streaming; wasUp {
				u.downAt, u.lastAttempts = time.Now(), 0
			}
			u.state, u.link, u.failure = idle, nil, err
		})
		if u.ctx.Err() == nil && (wasUp || costly || err.Error() != logged) {
			logged = err.Error()
			n.log.Warn("The link to the primary is down", "primary", u.address(), "error", err)
		}
		if !costly {
			pause = min(pause, cheapRetry)
		}
		if wasUp && !costly || time.Since(started) > 10*costlyRetry {
			pause = firstRetry
		}
		pace.Pause(u.ctx, pause, nil)
		pause = min(2*pause, costlyRetry)
	}
}

func (u *upstream) reportTakeOver(err error) {
	if u.takeOver != nil {
		u.takeOver <- err
		u.takeOver = nil
	}
}

func (u *upstream) dial() (*follow.Link, error) {
	n, cfg := u.node, u.node.config()
	r, control := &cfg.Replication, n.control.Load()
	o := follow.Options{IP: r.AnnounceIP, Port: n.port(), NodeID: control.NodeID}
	o.Options = remote.Options{User: r.User, Password: r.Password, Timeout: time.Duration(r.Timeout) * time.Second}
	if o.Term, o.Dial = u.term, control.Dial; r.Password == "" {
		if o.User = ""; control.OwnPassword {
			o.Password = cfg.RequirePass
		}
	}
	if cfg.TLSReplication {
		var err error
		if o.TLS, err = tlsconfig.Client(cfg, n.engine.Clock); err != nil {
			return nil, err
		} else if cfg.TLSPort != 0 {
			o.Port = cfg.TLSPort
		}
	}
	if r.AnnouncePort != 0 {
		o.Port = r.AnnouncePort
	}
	link, err := follow.Dial(u.ctx, u.address(), o)
	if refusal, refused := errors.AsType[remote.Refusal](err); refused {
		err = fmt.Errorf("Unable to AUTH to MASTER: -%w", refusal)
	}
	return link, err
}

// attempt runs one link to its end. costly says that the next may well cost another full sync.
func (u *upstream) attempt() (costly bool, err error) {
	n := u.node
	n.change(func() { u.state, u.attempts, u.lastAttempts = connecting, u.attempts+1, u.lastAttempts+1 })
	link, err := u.dial()
	if err != nil {
		return false, err
	}
	var pulse sync.WaitGroup
	defer pulse.Wait()
	ctx, cancel := context.WithCancel(u.ctx)
	defer cancel()
	defer link.Close()
	defer context.AfterFunc(u.ctx, link.Drain)()
	state := n.stream.State()
	if !state.Shared {
		state.ID = ""
	}
	start, err := link.Sync(state.ID, state.End, u.takeOver != nil)
	if u.reportTakeOver(err); err != nil {
		return false, fmt.Errorf("PSYNC: %w", err)
	}
	n.open(func() {})
	n.change(func() { u.link, u.heardAt = link, time.Now() })
	pulse.Go(func() { u.beat(ctx, link) })
	if start.Full {
		err = u.resync(link, start)
	} else {
		err = u.resume(start, state)
	}
	if err != nil {
		return start.Full, err
	}
	err = u.apply(link)
	_, costly = errors.AsType[*unapplied](err)
	return costly, err
}

func (u *upstream) resume(start follow.Start, state persistence.State) error {
	n := u.node
	n.log.Info("Successful partial resynchronization with the primary", "primary", u.address(), "offset", start.Position)
	err := n.stream.Branch(start.ID)
	if start.ID != state.ID {
		n.fleet.dismiss()
	}
	return err
}

func (u *upstream) resync(link *follow.Link, start follow.Start) error {
	n := u.node
	n.log.Info("Full sync from the primary", "primary", u.address(), "id", start.ID, "offset", start.Position)
	u.received.Store(0)
	n.change(func() {
		u.state, u.snapshotBytes = syncing, -1
		start.Covered = start.Covered || n.strayedFrom != nil && n.strayedFrom.ID == start.ID && n.strayedFrom.End <= start.Position
	})
	data, size, err := link.Snapshot()
	if err != nil {
		return err
	}
	n.change(func() { u.snapshotBytes = size })
	err = n.stream.Replace(u.ctx, persistence.Resync{
		ID: start.ID, Position: start.Position, Data: &snapshotReader{u, data}, Bytes: size, Interrupt: link.Close, SetAside: !start.Covered,
	})
	if err == nil {
		n.fleet.dismiss()
		n.change(func() { n.strayedFrom = nil })
		n.log.Info("The full sync has finished with success", "bytes", u.received.Load())
	}
	return err
}

// snapshotReader counts what arrives.
type snapshotReader struct {
	*upstream
	from io.Reader
}

func (r *snapshotReader) Read(p []byte) (int, error) {
	n, err := r.from.Read(p)
	r.received.Add(int64(n))
	r.heard(n)
	return n, err
}

func (u *upstream) heard(bytes int) {
	n := u.node
	n.traffic.in.Add(int64(bytes))
	n.mu.Lock()
	defer n.mu.Unlock()
	u.heardAt = time.Now()
}
