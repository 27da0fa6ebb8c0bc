package replication

import (
	"context"
	"time"

	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
)

// Shutdown holds writes back until the online replicas have them all, or shutdown-timeout is over,
// and then calls stop. Writes stay held unless that fails or the wait is aborted.
func (n *Node) Shutdown(how config.Shutdown, stop func(config.Shutdown) error) error {
	timeout := time.Duration(n.config().Replication.ShutdownTimeout) * time.Second
	if how.Now || timeout == 0 || n.engine.Busy() != nil || n.fleet.count(func(*Replica) bool { return true }) == 0 {
		return stop(how)
	}
	ctx, abort := context.WithCancelCause(n.ctx)
	defer abort(nil)
	n.change(func() { n.shutdowns[&abort] = struct{}{} })
	release := n.engine.Hold(engine.PauseWrites)
	err := n.awaitLastAcks(ctx, timeout)
	if n.change(func() { delete(n.shutdowns, &abort) }); err == nil {
		err = stop(how)
	}
	if err != nil {
		release()
	}
	return err
}

func (n *Node) awaitLastAcks(ctx context.Context, timeout time.Duration) error {
	waiting, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	end := n.stream.State().End
	lags := func(r *Replica) bool { return r.Acked < end && !r.mute }
	if n.fleet.count(lags) > 0 {
		n.log.Info("Waiting for replicas before shutting down")
		n.askForAcks(end)
	}
	if !n.AwaitReplicas(waiting, func(all []*Replica) bool { return count(all, lags) == 0 }) && ctx.Err() == nil {
		n.log.Warn("Shutting down although replicas lack the last writes", "replicas", n.fleet.count(lags))
	}
	return context.Cause(ctx)
}

// AbortShutdown ends the waits of Shutdown, which then fails, and reports whether there were any.
// The caller may hold shards.
func (n *Node) AbortShutdown() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	for abort := range n.shutdowns {
		(*abort)(errAborted)
	}
	return len(n.shutdowns) > 0
}
