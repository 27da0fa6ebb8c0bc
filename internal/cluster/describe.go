package cluster

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/resp"
)

// mapWriter writes a map whose length is not known beforehand.
type mapWriter struct {
	*resp.Writer
	mark  resp.Mark
	pairs int
}

func beginMap(w *resp.Writer) *mapWriter { return &mapWriter{Writer: w, mark: w.Begin()} }

func (m *mapWriter) name(name string)            { m.BulkString(name); m.pairs++ }
func (m *mapWriter) text(name, value string)     { m.name(name); m.BulkString(value) }
func (m *mapWriter) number(name string, n int64) { m.name(name); m.Int(n) }
func (m *mapWriter) end()                        { m.EndMap(m.mark, m.pairs) }

func (n *Node) myID(c *engine.Call) error {
	c.Reply.BulkString(string(n.Self()))
	return nil
}

func (n *Node) myShardID(c *engine.Call) error {
	c.Reply.BulkString(string(n.look().shard().ID))
	return nil
}

func (n *Node) nodes(c *engine.Call) error {
	v := n.seen(c)
	var text []byte
	for i := range v.Nodes {
		text = append(n.appendNode(text, c, v, &v.Nodes[i]), '\n')
	}
	c.Reply.Text(text)
	return nil
}

func (n *Node) replicas(c *engine.Call) error {
	v, node := n.knowing(c, c.Args[2])
	if node == nil {
		return unknownNode(c.Args[2])
	}
	shard := v.Shard(node.Shard)
	if shard.Primary != node.ID {
		return resp.Error("ERR The specified node is not a master")
	}
	c.Reply.Array(len(shard.Replicas))
	for _, id := range shard.Replicas {
		c.Reply.Bulk(n.appendNode(nil, c, v, v.Node(id)))
	}
	return nil
}

// appendNode writes a line of CLUSTER NODES. Gossip keeps no times, so a node that is alive counts
// as heard from just now, and any other as never.
func (n *Node) appendNode(line []byte, c *engine.Call, v *view, node *layout.Node) []byte {
	shard, primary, heard, link := v.Shard(node.Shard), layout.NodeID("-"), int64(0), "disconnected"
	if shard.Primary != node.ID {
		primary = shard.Primary
	}
	if n.Alive(node.ID) {
		link = "connected"
		if node.ID != v.self {
			heard = c.Now()
		}
	}
	line = fmt.Appendf(line, "%s %s:%d@%d", node.ID, node.IP, port(node, c.Session().Socket().TLS), node.BusPort)
	if node.Hostname != "" {
		line = fmt.Appendf(line, ",%s", node.Hostname)
	}
	line = fmt.Appendf(line, " %s %s 0 %d %d %s", v.flags(node), primary, heard, shard.ConfigEpoch, link)
	if shard.Primary == node.ID && len(shard.Slots) > 0 {
		line = fmt.Appendf(line, " %s", shard.Slots)
	}
	if node.ID == v.self && v.leads() {
		for _, h := range shard.Migrating {
			line = fmt.Appendf(line, " [%d->-%s]", h.Slot, v.Shard(h.Peer).Primary)
		}
		for _, h := range shard.Importing {
			line = fmt.Appendf(line, " [%d-<-%s]", h.Slot, v.Shard(h.Peer).Primary)
		}
	}
	return line
}

func (v *view) flags(node *layout.Node) string {
	flags := "master"
	if v.Shard(node.Shard).Primary != node.ID {
		flags = "slave"
	}
	switch {
	case node.ID == v.self:
		flags = "myself," + flags
	case node.Failed:
		flags += ",fail"
	case v.suspected(node.ID):
		flags += ",fail?"
	}
	if node.NoFailover {
		flags += ",nofailover"
	}
	return flags
}

func (n *Node) slotMap(c *engine.Call) error {
	type stretch struct {
		layout.Range
		members []layout.NodeID
	}
	v := n.seen(c)
	var all []stretch
	for i := range v.Shards {
		shard := &v.Shards[i]
		members := slices.DeleteFunc(shard.Members(), func(id layout.NodeID) bool { return id != shard.Primary && v.Node(id).Failed })
		for _, r := range shard.Slots {
			all = append(all, stretch{r, members})
		}
	}
	slices.SortFunc(all, func(a, b stretch) int { return cmp.Compare(a.First, b.First) })
	secure := c.Session().Socket().TLS
	c.Reply.Array(len(all))
	for _, s := range all {
		c.Reply.Array(2 + len(s.members))
		c.Reply.Int(int64(s.First))
		c.Reply.Int(int64(s.Last))
		for _, id := range s.members {
			v.describeServer(&c.Reply, v.Node(id), secure)
		}
	}
	return nil
}

func (v *view) describeServer(w *resp.Writer, node *layout.Node, secure bool) {
	w.Array(4)
	if v.settings.EndpointType == "unknown-endpoint" {
		w.Null()
	} else {
		w.BulkString(v.host(node))
	}
	w.Count(port(node, secure))
	w.BulkString(string(node.ID))
	others := beginMap(w)
	if v.settings.EndpointType != "ip" {
		others.text("ip", node.IP)
	}
	if v.settings.EndpointType != "hostname" && node.Hostname != "" {
		others.text("hostname", node.Hostname)
	}
	others.end()
}

func (n *Node) shards(c *engine.Call) error {
	v := n.seen(c)
	known := n.offsets.survey(v)
	c.Reply.Array(len(v.Shards))
	for i := range v.Shards {
		shard := &v.Shards[i]
		c.Reply.Map(2)
		c.Reply.BulkString("slots")
		c.Reply.Array(2 * len(shard.Slots))
		for _, r := range shard.Slots {
			c.Reply.Int(int64(r.First))
			c.Reply.Int(int64(r.Last))
		}
		c.Reply.BulkString("nodes")
		c.Reply.Array(1 + len(shard.Replicas))
		for _, id := range shard.Members() {
			v.describeMember(beginMap(&c.Reply), v.Node(id), known[id])
		}
	}
	return nil
}

func (v *view) describeMember(m *mapWriter, node *layout.Node, p progress) {
	role, health := "master", "online"
	if v.Shard(node.Shard).Primary != node.ID {
		role = "replica"
	}
	if node.Failed {
		health = "fail"
	} else if p.Loading {
		health = "loading"
	}
	if m.text("id", string(node.ID)); node.Port != 0 {
		m.number("port", int64(node.Port))
	}
	if node.TLSPort != 0 {
		m.number("tls-port", int64(node.TLSPort))
	}
	m.text("ip", node.IP)
	if m.text("endpoint", v.host(node)); node.Hostname != "" {
		m.text("hostname", node.Hostname)
	}
	m.text("role", role)
	m.number("replication-offset", p.Offset)
	m.text("health", health)
	m.end()
}
