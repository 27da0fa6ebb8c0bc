package cluster

import (
	"context"
	"math"
	"net/netip"
	"strconv"
	"sync"
	"time"

	"github.com/sorrel-db/sorrel/internal/cluster/failover"
	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/config"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/number"
	"github.com/sorrel-db/sorrel/internal/pace"
	"github.com/sorrel-db/sorrel/internal/resp"
)

const (
	// meetWait is for how long CLUSTER MEET waits for the outcome, before it goes on in the background.
	meetWait = time.Second

	errNotEmpty     = resp.Error("ERR To set a master the node must be empty and without assigned slots.")
	errResetKeys    = resp.Error("ERR CLUSTER RESET can't be called with master nodes containing keys")
	errManyMeetings = resp.Error("ERR Too many meetings are under way")
)

// meetings are those that are under way.
type meetings struct {
	mu        sync.Mutex
	addresses map[netip.AddrPort]bool
}

func parseMeeting(c *engine.Call) (bus netip.AddrPort, _ error) {
	if len(c.Args) > 5 {
		return bus, c.SubcommandSyntax()
	}
	port, ok := number.ParseInt(c.Args[3])
	if !ok {
		return bus, resp.Errorf("Invalid base port specified: %s", engine.Excerpt(c.Args[3]))
	}
	busPort := port + config.BusPortOffset
	if len(c.Args) == 5 {
		if busPort, ok = number.ParseInt(c.Args[4]); !ok {
			return bus, resp.Errorf("Invalid bus port specified: %s", engine.Excerpt(c.Args[4]))
		}
	}
	ip, err := netip.ParseAddr(string(c.Args[2]))
	if err != nil || min(port, busPort) <= 0 || max(port, busPort) > math.MaxUint16 {
		return bus, resp.Errorf("Invalid node address specified: %s:%s", engine.Excerpt(c.Args[2]), engine.Excerpt(c.Args[3]))
	}
	return netip.AddrPortFrom(ip, uint16(busPort)), nil
}

func (n *Node) meet(c *engine.Call) error {
	address, err := parseMeeting(c)
	if err != nil {
		return err
	}
	return n.steer(c, func(context.Context) error {
		select {
		case err := <-n.startMeeting(address):
			return err
		case <-time.After(meetWait):
			return nil
		}
	})
}

func (n *Node) startMeeting(address netip.AddrPort) <-chan error {
	m, outcome := &n.meetings, make(chan error, 1)
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case m.addresses[address]:
		return outcome
	case len(m.addresses) >= layout.MaxNodes:
		outcome <- errManyMeetings
		return outcome
	case m.addresses == nil:
		m.addresses = map[netip.AddrPort]bool{}
	}
	m.addresses[address] = true
	n.Go(func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, max(n.NodeTimeout(), commandLimit))
		defer cancel()
		err := n.Meet(ctx, address.String())
		if err != nil && n.ctx.Err() == nil {
			n.engine.Log().Warn("Cannot meet a node", "bus", address.String(), "error", err)
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.addresses, address)
		outcome <- err
	})
	return outcome
}

func (n *Node) forget(c *engine.Call) error {
	v, node := n.knowing(c, c.Args[2])
	switch {
	case v.WasForgotten(layout.NodeID(c.Args[2])):
		c.Reply.OK()
		return nil
	case node == nil:
		return unknownNode(c.Args[2])
	case node.ID == v.self:
		return resp.Error("ERR I tried hard but I can't forget myself...")
	case node.ID == v.shard().Primary:
		return resp.Error("ERR Can't forget my master!")
	}
	return n.change(c, layout.Forget{Node: node.ID})
}

func (n *Node) replicate(c *engine.Call) error {
	v, primary := n.knowing(c, c.Args[2])
	if primary == nil {
		return unknownNode(c.Args[2])
	}
	change := layout.Replicate{Node: v.self, Primary: primary.ID}
	if !c.Unlocked() {
		return errLocked
	}
	if _, err := v.Apply(change); err == nil && v.leads() && n.hasKeys(v) {
		return errNotEmpty
	}
	return n.steer(c, func(ctx context.Context) error {
		err := n.Propose(ctx, change)
		n.Roles.CatchUp(ctx)
		return err
	})
}

func (n *Node) failover(c *engine.Call) error {
	if len(c.Args) > 3 {
		return c.SubcommandSyntax()
	}
	p := c.Parse(2)
	how := failover.Agreed
	if p.Word("TAKEOVER") {
		how = failover.Takeover
	} else if p.Word("FORCE") {
		how = failover.Force
	}
	if err := p.End(); err != nil {
		return err
	}
	c.Reply.OK()
	return n.Roles.Claim(how)
}

func (n *Node) recover(c *engine.Call) error { return n.steer(c, n.Recover) }

func (n *Node) reset(c *engine.Call) error {
	if len(c.Args) > 3 {
		return c.SubcommandSyntax()
	}
	p := c.Parse(2)
	hard := !p.Word("SOFT") && p.Word("HARD")
	if p.Require(p.End() != nil || c.Unlocked(), errLocked); p.Err() != nil {
		return p.Err()
	}
	v := n.seen(c)
	if v.leads() && n.hasKeys(v) {
		return errResetKeys
	}
	return n.steer(c, func(ctx context.Context) error {
		n.mover.Cancel(func(string) bool { return true }) // A forgotten node's tasks end only once it is alone.
		if err := n.Reset(ctx, hard); err != nil {
			return err
		}
		return n.dropKeys(ctx)
	})
}

// dropKeys deletes what a node that has been reset still holds: a replica's data, or hidden copies.
func (n *Node) dropKeys(ctx context.Context) error {
	for n.refresh(); n.engine.IsReplica() || n.engine.Loading(); {
		if err := pace.Sleep(ctx, time.Millisecond); err != nil {
			return err
		}
	}
	n.engine.FlushUnasked()
	return nil
}

func (n *Node) saveConfig(c *engine.Call) error {
	if err := n.Save(); err != nil {
		return resp.Errorf("error saving the cluster node config: %v", err)
	}
	c.Reply.OK()
	return nil
}

func (n *Node) setConfigEpoch(c *engine.Call) error {
	p := c.Parse(2)
	epoch := p.Int()
	if p.Require(epoch >= 0, resp.Errorf("Invalid config epoch specified: %d", epoch)); p.Err() != nil {
		return p.Err()
	}
	return n.change(c, layout.SetConfigEpoch{ConfigEpoch: uint64(epoch)})
}

func (n *Node) bumpEpoch(c *engine.Call) error {
	before, start := n.seen(c).shard(), c.Reply.Len()
	if err := n.change(c, layout.BumpEpoch{Shard: before.ID}); err != nil {
		return err
	}
	word, epoch := "BUMPED ", n.look().shard().ConfigEpoch
	if epoch == before.ConfigEpoch {
		word = "STILL "
	}
	c.Reply.Truncate(start)
	c.Reply.Status(word + strconv.FormatUint(epoch, 10))
	return nil
}
