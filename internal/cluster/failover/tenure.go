package failover

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/pace"
)

var errNoLease = errors.New("this primary cannot vouch for its data")

// String is the term's name on a replication link.
func (t term) String() string { return fmt.Sprintf("%x-%s-%d", t.Generation, t.Shard, t.Epoch) }

// tenure is a reign's ledger as the engine.Guarantee of its replies.
type tenure struct {
	term    term
	now     func() time.Duration
	shipped func() int64
	// unawaited applies while the reign awaits no replica.
	unawaited engine.Guarantee
	// position and until are the ledger's limits.
	position, until atomic.Int64

	mu     sync.Mutex
	ledger ledger
	// closed fails the replies that would have to wait, and void all.
	closed, void bool
	moved        pace.Signal
}

// Safe implements engine.Guarantee.
func (t *tenure) Safe() int64 {
	switch until := t.until.Load(); {
	case until == math.MaxInt64:
		return t.unawaited.Safe()
	case int64(t.now()) >= until:
		return 0
	}
	return t.position.Load()
}

// Await implements engine.Guarantee.
func (t *tenure) Await(position int64, cancel <-chan struct{}) error {
	for position = min(position, t.shipped()); ; {
		t.mu.Lock()
		until := t.until.Load()
		met, fails := position <= t.position.Load() && int64(t.now()) < until, t.closed || t.void
		var moved <-chan struct{}
		if !met {
			moved = t.moved.Next()
		}
		t.mu.Unlock()
		switch {
		case met && until == math.MaxInt64:
			return t.unawaited.Await(position, cancel)
		case met:
			return nil
		case fails:
			return errNoLease
		}
		select {
		case <-moved:
		case <-cancel:
			return errNoLease
		}
	}
}

// update changes the ledger, and has the waiting replies look again.
func (t *tenure) update(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change()
	position, until := t.ledger.limits()
	if t.void {
		position, until = 0, math.MinInt64
	}
	// Safe reads until first, so it never pairs a lease with the position of a smaller set.
	t.position.Store(position)
	t.until.Store(int64(until))
	t.moved.Fire()
}

func (t *tenure) obey(o *orders) {
	t.mu.Lock()
	same := slices.Equal(t.ledger.awaited, o.awaited) && t.closed == o.stance.closed
	t.mu.Unlock()
	if !same {
		t.update(func() { t.ledger.awaited, t.closed = o.awaited, o.stance.closed })
	}
}

func (t *tenure) replicas() map[layout.NodeID]progress {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.ledger.replicas)
}

// depose fails every reply from now on.
func (t *tenure) depose() { t.update(func() { t.void = true }) }

// end is called under all shards once nothing more is written. It reports whether every reply up
// to the journal's end may leave; if not, none does.
func (t *tenure) end(end int64) (settled bool) {
	t.update(func() {
		position, until := t.ledger.limits()
		settled = !t.void && end <= position && t.now() < until
		t.ledger.awaited, t.void = nil, !settled
	})
	return settled
}
