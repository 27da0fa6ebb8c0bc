package replication

import (
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
)

const (
	errFailoverInCluster = resp.Error("ERR FAILOVER not allowed in cluster mode. Use CLUSTER FAILOVER command instead.")
	errNoFailover        = resp.Error("ERR No failover in progress.")
	errFailoverTimeout   = resp.Error("ERR FAILOVER timeout must be greater than 0")
	errFailoverRunning   = resp.Error("ERR FAILOVER already in progress.")
	errFailoverOnReplica = resp.Error("ERR FAILOVER is not valid when server is a replica.")
	errFailoverAlone     = resp.Error("ERR FAILOVER requires connected replicas.")
	errForceNeeds        = resp.Error("ERR FAILOVER with force option requires both a timeout and target HOST and IP.")
	errNotAReplica       = resp.Error("ERR FAILOVER target HOST and PORT is not a replica.")
	errTargetOffline     = resp.Error("ERR FAILOVER target replica is not online.")
)

var (
	errAborted     = errors.New("it has been aborted")
	errNotCaughtUp = errors.New("no replica has caught up in time")
)

// failover is a primary's swap with a replica. Writes wait from its start to its end.
type failover struct {
	host    string // empty for whichever replica catches up first
	port    int
	force   bool
	timeout time.Duration // 0 for none

	ctx        context.Context
	cancel     context.CancelCauseFunc
	done       chan struct{}
	handedOver bool // guarded by the node's lock
}

func (f *failover) allows(r *Replica) bool {
	return f.host == "" || strings.EqualFold(r.IP, f.host) && r.Port == f.port
}

func (n *Node) failingOver() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.failover != nil
}

func parseFailover(c *engine.Call) (*failover, error) {
	f, p := &failover{done: make(chan struct{})}, c.Parse(1)
	for p.More() {
		switch {
		case f.timeout == 0 && p.Option("TIMEOUT"):
			ms := p.Int()
			p.Require(ms > 0, errFailoverTimeout)
			f.timeout = time.Duration(min(ms, math.MaxInt64/int64(time.Millisecond))) * time.Millisecond
		case f.host == "" && p.Left() >= 3 && p.Word("TO"):
			f.host, f.port = string(p.Bytes()), int(p.Int())
			p.Require(f.host != "", errNotAReplica)
		case !f.force && p.Word("FORCE"):
			f.force = true
		default:
			p.Fail(engine.ErrSyntax)
		}
	}
	return f, p.Err()
}

func (n *Node) failoverCommand(c *engine.Call) error {
	if c.Engine().Clustered() {
		return errFailoverInCluster
	} else if c.Config().Group.Name != "" {
		return errInGroup
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if running := n.failover; len(c.Args) == 2 && engine.Is(c.Args[1], "ABORT") {
		if running == nil {
			return errNoFailover
		}
		running.cancel(errAborted)
		c.Session().Afterwards(func() { <-running.done })
		c.Reply.OK()
		return nil
	}
	f, err := parseFailover(c)
	replicas := n.fleet.list()
	target := slices.IndexFunc(replicas, func(r Replica) bool { return f.allows(&r) })
	switch {
	case err != nil:
		return err
	case n.failover != nil:
		return errFailoverRunning
	case n.upstream != nil:
		return errFailoverOnReplica
	case len(replicas) == 0:
		return errFailoverAlone
	case f.force && (f.timeout == 0 || f.host == ""):
		return errForceNeeds
	case target < 0:
		return errNotAReplica
	case f.host != "" && replicas[target].Phase != Online:
		return errTargetOffline
	}
	f.ctx, f.cancel = context.WithCancelCause(n.ctx)
	n.failover = f
	c.Session().Afterwards(func() {
		release := n.engine.Hold(engine.PauseWrites)
		n.work.Go(func() {
			if err := n.handOver(f); err != nil {
				n.log.Warn("The failover has been given up, and this server stays the primary", "error", err)
				n.Promote()
			}
			n.change(func() { n.failover = nil })
			release()
			f.cancel(nil)
			close(f.done)
		})
	})
	c.Reply.OK()
	return nil
}

func (n *Node) handOver(f *failover) error {
	ctx := f.ctx
	if f.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, f.timeout, errNotCaughtUp)
		defer cancel()
	}
	end, host, port := n.stream.State().End, f.host, f.port
	n.flushSoon()
	caughtUp := n.AwaitReplicas(ctx, func(all []*Replica) bool {
		i := slices.IndexFunc(all, func(r *Replica) bool { return r.Phase == Online && r.Acked >= end && f.allows(r) })
		if i >= 0 {
			host, port = all[i].IP, all[i].Port
		}
		return i >= 0
	})
	if !caughtUp && (!f.force || f.ctx.Err() != nil) {
		return context.Cause(ctx)
	}
	n.change(func() { f.handedOver = true })
	if err := n.wish(host + " " + strconv.Itoa(port)); err != nil {
		return err
	}
	outcome := make(chan error, 1)
	n.settle(outcome)
	select {
	case err := <-outcome:
		return err
	case <-f.ctx.Done():
		return context.Cause(f.ctx)
	}
}
