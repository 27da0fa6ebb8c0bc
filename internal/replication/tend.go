package replication

import (
	"sync/atomic"
	"time"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/pace"
)

const (
	tickInterval = 100 * time.Millisecond
	pingCommand  = "*1\r\n$4\r\nPING\r\n"
)

// traffic counts the links' bytes that are not in the engine's statistics yet, and keeps their
// rates in bytes per second.
type traffic struct{ in, out, inRate, outRate atomic.Int64 }

// tend does the work that is due at times. What can wait for a disk or a script has a goroutine of
// its own, so that a stalled replica is always noticed in time.
func (n *Node) tend() {
	n.work.Go(func() { n.every(tickInterval, n.tendStream()) })
	n.work.Go(n.flush)
	var in, out int64
	since := time.Now()
	n.every(tickInterval, func() {
		if len(n.fleet.all()) > 0 {
			for _, r := range n.fleet.checkHealth() {
				n.log.Warn("A replica does not keep up, so replies no longer wait for it", "replica", r.name())
			}
			n.fleet.wake()
			n.change(func() {})
		}
		if moved := (engine.Counters{ReplicationBytesIn: n.traffic.in.Swap(0), ReplicationBytesOut: n.traffic.out.Swap(0)}); moved != (engine.Counters{}) {
			n.engine.Count(moved)
			in, out = in+moved.ReplicationBytesIn, out+moved.ReplicationBytesOut
		}
		if seconds := time.Since(since).Seconds(); seconds >= 1 {
			n.traffic.inRate.Store(int64(float64(in) / seconds))
			n.traffic.outRate.Store(int64(float64(out) / seconds))
			in, out, since = 0, 0, time.Now()
		}
	})
}

// flushSoon has the journal made safe, and so sent, although no output waits for that.
func (n *Node) flushSoon() { n.flushes.Ring() }

func (n *Node) flush() {
	for {
		select {
		case <-n.ctx.Done():
			return
		case <-n.flushes:
			_ = n.stream.Flush(n.ctx.Done()) // the journal reports its own trouble
		}
	}
}

func (n *Node) every(interval time.Duration, work func()) {
	ticker := pace.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-n.ctx.Done():
			return
		case <-ticker.C:
			work()
		}
	}
}

// tendStream returns what pings the replicas, sends them what no client waits for, and drops a
// backlog that nobody has come for.
func (n *Node) tendStream() func() {
	pingedAt := time.Now()
	return func() {
		cfg := &n.config().Replication
		if len(n.fleet.all()) == 0 {
			pingedAt = time.Now()
		} else if time.Since(pingedAt) >= time.Duration(cfg.PingPeriod)*time.Second && n.engine.Paused() == engine.NoPause {
			pingedAt = time.Now()
			n.inject(pingCommand)
		}
		if n.stream.Backlog() == nil {
			return
		}
		n.flushSoon()
		n.opening.Lock()
		defer n.opening.Unlock()
		if n.following() != nil || n.engine.IsReplica() || n.control.Load().Term != "" {
			n.fleet.update(func() { n.fleet.emptyAt = time.Now() })
		} else if cfg.BacklogTTL > 0 && int64(n.fleet.emptyFor()/time.Second) >= cfg.BacklogTTL {
			n.engine.SetRelaying(false)
			n.stream.Close()
			n.log.Info("The backlog has been dropped, as there has been no replica for repl-backlog-ttl")
		}
	}
}
