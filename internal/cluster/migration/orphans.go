package migration

import (
	"context"
	"errors"
	"time"

	"github.com/sorrel-db/sorrel/internal/cluster/layout"
)

var errEnded = errors.New("the cluster has ended the migration")

// watchMoves stops the work on moves that have ended, and aborts this shard's moves that nobody here
// carries on, such as those from before a restart.
func (m *Mover) watchMoves() {
	firstSeen := map[string]time.Time{}
	for {
		l, current, changed := m.Node.Routed()
		var again <-chan time.Time
		if current && m.reviewMoves(l, firstSeen) {
			again = time.After(retryPause)
		}
		select {
		case <-changed:
		case <-m.wake:
		case <-again:
		case <-m.ctx.Done():
			return
		}
	}
}

// reviewMoves reports whether any move is unattended.
func (m *Mover) reviewMoves(l *layout.Layout, firstSeen map[string]time.Time) (unattended bool) {
	for id := range firstSeen {
		if l.Move(id) != nil {
			continue
		}
		delete(firstSeen, id)
		if cancel := m.carrier(id); cancel != nil {
			cancel(errEnded)
		}
	}
	shard := m.leads(l)
	for _, move := range l.Moves {
		if firstSeen[move.ID].IsZero() {
			firstSeen[move.ID] = time.Now()
		}
		if shard == nil || move.Source != shard.ID && move.Target != shard.ID || m.carrier(move.ID) != nil {
			continue
		}
		// A source gives the target some time to call.
		if unattended = true; move.Frozen || move.Target == shard.ID || time.Since(firstSeen[move.ID]) > m.silenceLimit() {
			_ = m.Node.Commit(m.ctx, layout.AbortMove{ID: move.ID}) // The next round tries again.
		}
	}
	return unattended
}

// carrier returns what stops the work on a move, or nil if there is none.
func (m *Mover) carrier(id string) context.CancelCauseFunc {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.carried[id]
}

// silenceLimit is how long one side of a move waits for the other.
func (m *Mover) silenceLimit() time.Duration {
	return max(m.settings().DrainTimeout(), time.Second)
}
