package failover

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/sorrel-db/sorrel/internal/cluster/bus"
	"github.com/sorrel-db/sorrel/internal/cluster/control"
	"github.com/sorrel-db/sorrel/internal/cluster/layout"
)

// How says what a manual failover may do without.
type How uint8

const (
	// Agreed needs the primary, which hands over.
	Agreed How = iota
	// Force does without a primary that does not answer, on a replica that is in sync.
	Force
	// Takeover also does without being in sync, and without a majority of the voters. It can lose
	// acknowledged writes, and leave two primaries for as long as they cannot reach each other.
	Takeover
)

// Their texts are fit for a client, after "ERR ".
var (
	errNotReplica  = errors.New("You should send CLUSTER FAILOVER to a replica")
	errPrimaryDown = errors.New("Master is down or failed, please use CLUSTER FAILOVER FORCE")
	errNotInSync   = errors.New("Master is down and this replica is not in sync, so it may lack acknowledged writes; to lose them, use CLUSTER FAILOVER TAKEOVER")
	errNotLeading  = errors.New("the node is not a primary that serves")
)

// Claim starts to make this replica its shard's primary, and does not wait for that. Whatever how
// allows, a primary that answers hands over, which loses nothing.
func (f *Failover) Claim(how How) error {
	self, view := f.Control.Snapshot()
	shard := view.ShardOf(self)
	switch down := view.Node(shard.Primary).Failed; {
	case shard.Primary == self:
		return errNotReplica
	case down && how == Agreed:
		return errPrimaryDown
	case down && how == Force && !shard.Async && !shard.IsInSync(self):
		return errNotInSync
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.ctx.Err() == nil {
		f.running.Go(func() { f.claim(how, shard.Primary) })
	}
	return nil
}

func (f *Failover) claim(how How, from layout.NodeID) {
	limit := surveyLimit
	if how == Agreed {
		limit = manualLimit
	}
	replaced := func(in *facts) bool { return in.shard().Primary != from }
	ctx, cancel := context.WithTimeout(f.ctx, limit)
	defer cancel()
	_, err := bus.CallJSON[struct{}](ctx, f.Control.Bus(), from, handoverService, struct{}{})
	if err == nil && f.awaitFor(manualLimit+heirLimit, replaced) {
		return
	}
	if how == Takeover {
		ctx, cancel = context.WithTimeout(f.ctx, 2*manualLimit)
		defer cancel()
		if err = f.Control.Recover(ctx); errors.Is(err, control.ErrHasQuorum) {
			err = nil
		}
	}
	if how != Agreed {
		f.step(func(m *machine, in *facts) { m.forced = &forced{from, in.now + manualLimit, how == Takeover} })
	}
	if how == Agreed || !f.awaitFor(manualLimit, replaced) {
		f.log.Warn("Manual failover timed out", "error", err)
	}
}

func (f *Failover) awaitFor(limit time.Duration, met func(*facts) bool) bool {
	ctx, cancel := context.WithTimeout(f.ctx, limit)
	defer cancel()
	return f.await(ctx, met)
}

func (f *Failover) serveHandover(ctx context.Context, from bus.Peer, _ struct{}) (struct{}, error) {
	if ctx.Err() != nil {
		return struct{}{}, ctx.Err()
	}
	return struct{}{}, f.HandOver(from.ID)
}

// HandOver starts to pass this primary's shard to one of its replicas, or for "" to any that keeps
// up. It gives up after some seconds, and does not wait.
func (f *Failover) HandOver(to layout.NodeID) (err error) {
	f.step(func(m *machine, in *facts) {
		if m.reign == nil || to != "" && !slices.Contains(in.shard().Replicas, to) {
			err = errNotLeading
		} else {
			m.reign.handover = &handover{to, in.now + manualLimit}
		}
	})
	f.woken.Ring()
	return err
}

// Retire readies the node for a shutdown: a primary hands over, and a replica has itself taken out
// of the in-sync set, so that no client waits for either to be missed. It takes a few seconds at
// most. If the shutdown fails, the caller calls resume.
func (f *Failover) Retire() (resume func()) {
	f.step(func(m *machine, _ *facts) { m.leaving = true })
	if f.Control.Leader() != "" && f.Engine.Busy() == nil {
		_ = f.HandOver("") // It fails on a replica.
		f.awaitFor(heirLimit, func(in *facts) bool {
			m := f.machine
			if m.reign != nil {
				return m.reign.handover == nil
			}
			return m.heir == nil && in.stance == f.wanted && !(in.linked && in.shard().IsInSync(in.self))
		})
	}
	return func() { f.step(func(m *machine, _ *facts) { m.leaving = false }) }
}

// Advice words a text of this package's for the operator of a layout: a group's commands begin with GROUP.
func Advice(l *layout.Layout, text string) string {
	if l.Group == "" {
		return text
	}
	return strings.ReplaceAll(text, "CLUSTER ", "GROUP ")
}
