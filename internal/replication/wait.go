package replication

import (
	"context"
	"math"
	"time"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
)

const (
	errWaitOnReplica = resp.Error("ERR WAIT cannot be used with replica instances. Please also note that since Redis 4.0 if a replica " +
		"is configured to be writable (which is not the default) writes to replicas are just local and are not propagated.")
	errWaitAOFOnReplica = resp.Error("ERR WAITAOF cannot be used with replica instances. Please also note that writes to replicas are just local and are not propagated.")
	errJournalOff       = resp.Error("ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled.")

	askCommand        = "*3\r\n$8\r\nREPLCONF\r\n$6\r\nGETACK\r\n$1\r\n*\r\n"
	syncCheckInterval = 10 * time.Millisecond
)

// askForAcks has the journal sent now, and the replicas that are not Sorrel acknowledge a position
// at once rather than within a second. One request serves all who wait for what came before it.
func (n *Node) askForAcks(position int64) {
	defer n.flushSoon()
	if n.fleet.count(func(r *Replica) bool { return r.NodeID == "" && r.Acked < position }) == 0 {
		return
	}
	end := n.stream.State().End
	n.mu.Lock()
	asks := n.askedAt < position
	if asks {
		n.askedAt = end
	}
	n.mu.Unlock()
	if asks {
		n.inject(askCommand)
	}
}

// written returns the position after the client's last write, which may be of an earlier history.
func (n *Node) written(c *engine.Call) int64 { return min(c.Written(), n.stream.State().End) }

func (n *Node) wait(c *engine.Call) error {
	p := c.Parse(1)
	p.Require(!c.Engine().IsReplica(), errWaitOnReplica)
	wanted, timeoutMs := p.IntOr(math.MinInt64, math.MaxInt64, engine.ErrNotInteger), p.TimeoutMillis(c.Now())
	if p.Err() != nil {
		return p.Err()
	}
	position := n.written(c)
	has := func(r *Replica) bool { return r.Acked >= position }
	if have := n.fleet.count(has); int64(have) >= wanted || !c.CanBlock() {
		c.Reply.Count(have)
		return nil
	}
	n.askForAcks(position)
	// The count that ends the wait is the reply, even if a replica has gone since.
	reached := 0
	return c.Block(engine.Wait{
		TimeoutMs: timeoutMs, Brief: true,
		Watch: func(end func()) func() {
			return n.fleet.watch(func(all []*Replica) bool {
				reached = count(all, has)
				return int64(reached) >= wanted
			}, end)
		},
		OnTimeout: func(w *resp.Writer) { w.Count(reached) },
	})
}

func (n *Node) waitaof(c *engine.Call) error {
	p := c.Parse(1)
	local, wanted, timeoutMs := p.IntBetween(0, 1), p.Count(), p.TimeoutMillis(c.Now())
	p.Require(!c.Engine().IsReplica(), errWaitAOFOnReplica)
	if p.Require(local == 0 || c.Config().AppendOnly, errJournalOff); p.Err() != nil {
		return p.Err()
	}
	position := n.written(c)
	counts := func() (here, replicas int64) {
		if n.config().AppendOnly && n.stream.Synced() >= position {
			here = 1
		}
		return here, int64(n.fleet.count(func(r *Replica) bool { return r.Synced >= position }))
	}
	met := func() bool {
		here, replicas := counts()
		return here >= local && replicas >= wanted
	}
	reply := func(w *resp.Writer) {
		here, replicas := counts()
		w.Array(2)
		w.Int(here)
		w.Int(replicas)
	}
	if !c.CanBlock() || met() {
		reply(&c.Reply)
		return nil
	}
	if wanted > 0 {
		n.askForAcks(position)
	}
	return c.Block(engine.Wait{TimeoutMs: timeoutMs, OnTimeout: reply, Until: func(ctx context.Context) error {
		return n.awaitSync(ctx, position, local > 0, met)
	}})
}

// awaitSync waits for a condition on what is synced. For local, it has the journal synced at once.
func (n *Node) awaitSync(ctx context.Context, position int64, local bool, met func() bool) error {
	for {
		if local && n.stream.Synced() < position {
			n.stream.Sync()
		}
		if local && !n.config().AppendOnly {
			return errJournalOff
		} else if met() {
			return nil
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(syncCheckInterval):
		}
	}
}
