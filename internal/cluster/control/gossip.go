package control

import (
	"context"
	"net"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/memberlist"

	"github.com/sorrel-db/sorrel/internal/cluster/bus"
	"github.com/sorrel-db/sorrel/internal/cluster/layout"
)

const (
	packetService, exchangeService = "gossip", "gossip-exchange"
	probeInterval                  = 500 * time.Millisecond
	// gossipDelay is about how long a node has been dead when gossip says so.
	gossipDelay = 3 * probeInterval
	// memberlist wants an address for each node and objects when one changes. All have this one,
	// which is never dialed: the transport goes by name, and the real address is in the metadata.
	nominalAddress = "127.0.0.1:1"
)

// gossip is memberlist on the bus. It is that library's transport and its delegates.
type gossip struct {
	session *session
	list    *memberlist.Memberlist
	packets chan *memberlist.Packet
	streams chan net.Conn

	mu    sync.Mutex
	alive map[layout.NodeID]bool
	// lastHeard is for the nodes that are not alive.
	lastHeard map[layout.NodeID]time.Time
	told      string
}

func startGossip(s *session) (g *gossip, err error) {
	g = &gossip{
		session: s, packets: make(chan *memberlist.Packet, 256), streams: make(chan net.Conn),
		alive: map[layout.NodeID]bool{}, lastHeard: map[layout.NodeID]time.Time{},
	}
	config := memberlist.DefaultLANConfig()
	config.Name, config.Transport, config.Delegate, config.Events = string(s.self), g, g, g
	config.Logger = s.libraryLog().StandardLogger(&hclog.StandardLoggerOptions{InferLevels: true})
	config.RequireNodeNames, config.DisableTcpPings, config.EnableCompression = true, true, false
	config.ProbeInterval, config.ProbeTimeout, config.TCPTimeout = probeInterval, probeInterval/2, rpcLimit
	config.GossipInterval = probeInterval
	config.SuspicionMult, config.SuspicionMaxTimeoutMult, config.AwarenessMaxMultiplier = 2, 2, 4
	if g.list, err = memberlist.Create(config); err != nil {
		return nil, err
	}
	s.bus.HandleStreams(exchangeService, func(ctx context.Context, c *bus.Conn) { s.lend(ctx, c, g.streams) })
	s.bus.HandleMessages(packetService, func(_ bus.Peer, packet []byte) {
		select {
		case g.packets <- &memberlist.Packet{Buf: packet, From: name(nominalAddress), Timestamp: time.Now()}:
		default:
		}
	})
	return g, nil
}

func (g *gossip) stop() { _ = g.list.Shutdown() }

// greet exchanges all that is known with a member, which brings either back from the dead.
func (g *gossip) greet(id layout.NodeID) {
	_, _ = g.list.Join([]string{string(id) + "/" + nominalAddress})
}

// refresh spreads the node's address if that has changed.
func (g *gossip) refresh() {
	g.mu.Lock()
	stale := g.told != g.session.control.wantedProfile().BusAddress()
	g.mu.Unlock()
	if stale {
		_ = g.list.UpdateNode(time.Millisecond) // The error only says that it is still spreading.
	}
}

// silence returns for how long a member has not been heard from, or 0 if it is alive. For one
// that never was, it counts from the first time that somebody asks.
func (g *gossip) silence(id layout.NodeID) time.Duration {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.alive[id] {
		return 0
	}
	if _, known := g.lastHeard[id]; !known {
		g.lastHeard[id] = time.Now()
	}
	return max(1, time.Since(g.lastHeard[id]))
}

// NotifyJoin implements memberlist.EventDelegate.
func (g *gossip) NotifyJoin(node *memberlist.Node) {
	g.NotifyUpdate(node)
	g.mu.Lock()
	g.alive[layout.NodeID(node.Name)] = true
	delete(g.lastHeard, layout.NodeID(node.Name))
	g.mu.Unlock()
	g.session.control.changed.Fire()
}

// NotifyUpdate implements memberlist.EventDelegate.
func (g *gossip) NotifyUpdate(node *memberlist.Node) {
	g.session.control.addresses.note(layout.NodeID(node.Name), string(node.Meta), false)
}

// NotifyLeave implements memberlist.EventDelegate.
func (g *gossip) NotifyLeave(node *memberlist.Node) {
	g.mu.Lock()
	delete(g.alive, layout.NodeID(node.Name))
	g.lastHeard[layout.NodeID(node.Name)] = time.Now().Add(-gossipDelay)
	g.mu.Unlock()
	g.session.control.changed.Fire()
}

// NodeMeta implements memberlist.Delegate.
func (g *gossip) NodeMeta(int) []byte {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.told = g.session.control.wantedProfile().BusAddress()
	return []byte(g.told)
}

// Nothing but addresses travels by gossip, so the rest of memberlist.Delegate is empty.
func (*gossip) NotifyMsg([]byte)                {}
func (*gossip) GetBroadcasts(int, int) [][]byte { return nil }
func (*gossip) LocalState(bool) []byte          { return nil }
func (*gossip) MergeRemoteState([]byte, bool)   {}

// FinalAdvertiseAddr implements memberlist.Transport.
func (*gossip) FinalAdvertiseAddr(string, int) (net.IP, int, error) {
	address, err := net.ResolveTCPAddr("tcp", nominalAddress)
	return address.IP, address.Port, err
}

// WriteToAddress implements memberlist.NodeAwareTransport.
func (g *gossip) WriteToAddress(packet []byte, to memberlist.Address) (time.Time, error) {
	g.session.bus.Send(layout.NodeID(to.Name), packetService, packet)
	return time.Now(), nil
}

// DialAddressTimeout implements memberlist.NodeAwareTransport.
func (g *gossip) DialAddressTimeout(to memberlist.Address, limit time.Duration) (net.Conn, error) {
	return g.session.open(layout.NodeID(to.Name), exchangeService, limit)
}

// WriteTo implements memberlist.Transport. RequireNodeNames keeps it from being called.
func (*gossip) WriteTo(_ []byte, address string) (time.Time, error) {
	return time.Time{}, net.InvalidAddrError(address)
}

// DialTimeout implements memberlist.Transport. RequireNodeNames keeps it from being called.
func (*gossip) DialTimeout(address string, _ time.Duration) (net.Conn, error) {
	return nil, net.InvalidAddrError(address)
}

// PacketCh implements memberlist.Transport.
func (g *gossip) PacketCh() <-chan *memberlist.Packet { return g.packets }

// StreamCh implements memberlist.Transport.
func (g *gossip) StreamCh() <-chan net.Conn { return g.streams }

// Shutdown implements memberlist.Transport.
func (g *gossip) Shutdown() error {
	g.session.bus.HandleStreams(exchangeService, nil)
	g.session.bus.HandleStreams(packetService, nil)
	return nil
}
