package cluster

import (
	"fmt"
	"hash/crc32"

	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/engine"
)

func (n *Node) info(c *engine.Call) error {
	v, traffic, moves := n.seen(c), n.Bus().Stats(), n.mover.Stats()
	state, size := "ok", 0
	if v.down() {
		state = "fail"
	}
	for i := range v.Shards {
		size += min(len(v.Shards[i].Slots), 1)
	}
	text := fmt.Appendf(nil, "cluster_state:%s\r\n", state)
	suspected, failed := v.troubledSlots()
	for _, field := range []struct {
		name  string
		value int64
	}{
		{"cluster_slots_assigned", int64(v.Assigned())},
		{"cluster_slots_ok", int64(v.Assigned() - suspected - failed)},
		{"cluster_slots_pfail", int64(suspected)},
		{"cluster_slots_fail", int64(failed)},
		{"cluster_known_nodes", int64(len(v.Nodes))},
		{"cluster_size", int64(size)},
		{"cluster_current_epoch", int64(v.CurrentEpoch)},
		{"cluster_my_epoch", int64(v.shard().ConfigEpoch)},
		{"cluster_stats_messages_sent", int64(traffic.MessagesSent)},
		{"cluster_stats_messages_received", int64(traffic.MessagesReceived)},
		{"cluster_stats_bytes_sent", int64(traffic.BytesSent)},
		{"cluster_stats_bytes_received", int64(traffic.BytesReceived)},
		{"cluster_stats_connections_refused", int64(traffic.Refused)},
		{"cluster_my_in_sync_replicas", int64(len(v.shard().InSync))},
		{"total_cluster_links_buffer_limit_exceeded", n.forwarder.dropped.Load()},
		{"cluster_slot_migration_active_tasks", moves.ActiveTasks},
		{"cluster_slot_migration_active_trim_running", min(moves.TrimKeys, 1)},
		{"cluster_slot_migration_active_trim_current_job_keys", moves.TrimKeys},
		{"cluster_slot_migration_active_trim_current_job_trimmed", moves.Trimmed},
		{"cluster_slot_migration_stats_active_trim_started", moves.TrimsStarted},
		{"cluster_slot_migration_stats_active_trim_completed", moves.TrimsCompleted},
		{"cluster_slot_migration_stats_active_trim_cancelled", moves.TrimsCancelled},
	} {
		text = fmt.Appendf(text, "%s:%d\r\n", field.name, field.value)
	}
	text = fmt.Appendf(text, "cluster_my_in_sync:%s\r\ncluster_raft_leader:%s\r\ncluster_raft_voters:%s\r\n", joined(v.shard().InSync), n.Leader(), joined(n.Voters()))
	c.Reply.Text(text)
	return nil
}

func joined(ids []layout.NodeID) (list []byte) {
	for i, id := range ids {
		if i > 0 {
			list = append(list, ',')
		}
		list = append(list, id...)
	}
	return list
}

// DebugActions returns further subcommands of DEBUG, and none for a nil node.
func (n *Node) DebugActions() []engine.Command {
	if n == nil {
		return nil
	}
	return []engine.Command{{Name: "internal_secret", Arity: 2, Summary: "Gives a checksum of the random name that the nodes of one cluster share.",
		Run: func(c *engine.Call) error {
			c.Reply.Int(int64(crc32.ChecksumIEEE([]byte(n.View().Cluster))))
			return nil
		}}}
}

func (n *Node) links(c *engine.Call) error {
	links := n.Bus().Links()
	c.Reply.Array(len(links))
	for _, link := range links {
		m, direction, events := beginMap(&c.Reply), "from", "r"
		if link.Outbound {
			direction = "to"
		}
		if link.QueuedBytes > 0 {
			events = "rw"
		}
		m.text("direction", direction)
		m.text("node", string(link.Node))
		m.number("create-time", link.Created.UnixMilli())
		m.text("events", events)
		m.number("send-buffer-allocated", int64(link.QueuedBytes))
		m.number("send-buffer-used", int64(link.QueuedBytes))
		m.end()
	}
	return nil
}

func (n *Node) countFailureReports(c *engine.Call) error {
	_, node := n.knowing(c, c.Args[2])
	if node == nil {
		return unknownNode(c.Args[2])
	}
	c.Reply.Flag(node.Failed)
	return nil
}
