package control

import (
	"cmp"
	"context"
	"net"
	"slices"
	"strconv"
	"sync"

	"github.com/sorrel-db/sorrel/internal/cluster/bus"
	"github.com/sorrel-db/sorrel/internal/cluster/layout"
)

// addressBook is where members were last heard of. The layout cannot be the only source, since
// it changes only once the voters have found each other.
type addressBook struct {
	mu sync.Mutex
	// met comes from connections, and told from gossip.
	met, told map[layout.NodeID]string
	// removed is the last few former members, latest first. One may still have a vote that an election needs.
	removed []layout.Node
}

const maxRemoved = 64

func (a *addressBook) note(id layout.NodeID, address string, firstHand bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.met == nil {
		a.met, a.told = map[layout.NodeID]string{}, map[layout.NodeID]string{}
	}
	if firstHand {
		a.met[id] = address
	} else {
		a.told[id] = address
	}
}

// follow drops what was heard of the nodes that a new layout moves or removes.
func (a *addressBook) follow(old, next *layout.Layout) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, was := range old.Nodes {
		now := next.Node(was.ID)
		if now == nil || now.IP != was.IP || now.BusPort != was.BusPort {
			delete(a.met, was.ID)
			delete(a.told, was.ID)
		}
		if now == nil {
			a.removed = slices.Insert(a.removed[:min(len(a.removed), maxRemoved-1)], 0, was)
		}
	}
}

func (c *Control) locate(id layout.NodeID) (addresses []string) {
	add := func(address string) {
		if address != "" && !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	node, book := c.View().Node(id), &c.addresses
	book.mu.Lock()
	defer book.mu.Unlock()
	add(book.met[id])
	add(book.told[id])
	if i := slices.IndexFunc(book.removed, func(n layout.Node) bool { return n.ID == id }); node == nil && i >= 0 {
		node = &book.removed[i]
	}
	if node != nil {
		for _, host := range []string{node.IP, node.Hostname} {
			if host != "" {
				add(net.JoinHostPort(host, strconv.Itoa(node.BusPort)))
			}
		}
	}
	return addresses
}

func (c *Control) met(peer bus.Peer) {
	c.addresses.note(peer.ID, peer.Address, true)
	c.learnIP(peer.LocalIP)
}

// learnIP takes the node's address on a connection as its own, once in each run.
func (c *Control) learnIP(ip string) {
	c.mu.Lock()
	first := c.learnedIP == ""
	if first {
		c.learnedIP = c.boundIP(ip)
	}
	c.mu.Unlock()
	if first {
		c.introduce()
		c.changed.Fire()
	}
}

// boundIP returns an IP if the bus listens on it, and otherwise one on which it does.
func (c *Control) boundIP(ip string) string {
	var best net.IP
	for _, listener := range c.options.Listeners {
		address, ok := listener.Addr().(*net.TCPAddr)
		if !ok || address.IP.IsUnspecified() || address.IP.String() == ip {
			return ip
		}
		if best == nil || best.IsLoopback() && !address.IP.IsLoopback() {
			best = address.IP
		}
	}
	if best == nil {
		return ip
	}
	return best.String()
}

// introduce tells the bus who the node is now.
func (c *Control) introduce() {
	c.mu.Lock()
	defer c.mu.Unlock()
	st := c.state.Load()
	c.bus.SetIdentity(bus.Identity{
		Cluster: st.Layout.Cluster, Node: st.Self, IP: cmp.Or(c.profile.IP, c.learnedIP, c.boundIP("")), Port: c.profile.BusPort,
	})
}

func (c *Control) completed(profile layout.Profile) layout.Profile {
	if profile.BusPort == 0 && len(c.options.Listeners) > 0 {
		if address, ok := c.options.Listeners[0].Addr().(*net.TCPAddr); ok {
			profile.BusPort = address.Port
		}
	}
	return profile
}

// wantedProfile returns what the layout should say about the node.
func (c *Control) wantedProfile() layout.Profile {
	self, view := c.Snapshot()
	c.mu.Lock()
	defer c.mu.Unlock()
	profile := c.profile
	profile.IP = cmp.Or(profile.IP, c.learnedIP, view.Node(self).IP)
	return profile
}

// SetProfile changes Options.Profile. A member's layout shows it as soon as the voters can be
// reached, which this does not wait for.
func (c *Control) SetProfile(profile layout.Profile) error {
	profile = c.completed(profile)
	self, view := c.Snapshot()
	if _, err := view.Apply(layout.Describe{Node: self, Profile: profile}); err != nil {
		return err
	}
	c.mu.Lock()
	c.profile = profile
	c.mu.Unlock()
	c.introduce()
	c.changed.Fire()
	if view.Cluster != "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), errandLimit)
	defer cancel()
	return c.Propose(ctx, layout.Describe{Node: self, Profile: profile})
}
