package failover

import (
	"math"
	"time"

	"github.com/sorrel-db/sorrel/internal/cluster/layout"
)

// progress is what a primary has heard from a replica in one reign.
type progress struct {
	acked int64
	// linkedAt is when it was first heard, or first again after a silence.
	linkedAt time.Duration
	// grantedAt is when the last ping that it has granted was sent.
	grantedAt                 time.Duration
	granted, trusted, leaving bool
}

// ledger is a reign's account of what may be released.
type ledger struct {
	replicas map[layout.NodeID]progress
	awaited  []layout.NodeID
}

func newLedger() ledger { return ledger{replicas: map[layout.NodeID]progress{}} }

// ack reports whether the replica is new, or back after a silence.
func (l *ledger) ack(now time.Duration, id layout.NodeID, position int64) (arrived bool) {
	p, known := l.replicas[id]
	if arrived = !known || now-max(p.grantedAt, p.linkedAt) > dropAfter; arrived {
		p.linkedAt, p.trusted = now, false
	}
	p.acked = position
	l.replicas[id] = p
	return arrived
}

func (l *ledger) grant(now time.Duration, id layout.NodeID, g grant) {
	if p, known := l.replicas[id]; known && g.SentAt <= now && (!p.granted || g.SentAt >= p.grantedAt) {
		p.grantedAt, p.granted, p.trusted, p.leaving = g.SentAt, true, g.Trusted, g.Leaving
		l.replicas[id] = p
	}
}

// limits returns up to which position, and until when, replies may leave.
func (l *ledger) limits() (position int64, until time.Duration) {
	position, until = math.MaxInt64, math.MaxInt64
	for _, id := range l.awaited {
		p := l.replicas[id]
		if !p.granted {
			return 0, math.MinInt64
		}
		position, until = min(position, p.acked), min(until, p.grantedAt+leaseTime)
	}
	return position, until
}
