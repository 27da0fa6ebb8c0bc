package replication

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/sorrel-db/sorrel/internal/info"
	"github.com/sorrel-db/sorrel/internal/journal"
)

// Info shows the fields that belong in a section of INFO. The caller may hold shards.
func (n *Node) Info(section string, w info.Writer) {
	backlog := n.stream.Backlog()
	switch section {
	case "memory":
		var bytes int64
		if backlog != nil {
			bytes = backlog.Bytes()
		}
		w.Int("mem_replication_backlog", bytes)
		w.Int("mem_total_replication_buffers", bytes+int64(len(n.fleet.all()))*feedBytes)
		w.Int("mem_clients_slaves", int64(len(n.fleet.all()))*feedBytes)
	case "stats":
		w("instantaneous_input_repl_kbps", fmt.Sprintf("%.2f", float64(n.traffic.inRate.Load())/1024))
		w("instantaneous_output_repl_kbps", fmt.Sprintf("%.2f", float64(n.traffic.outRate.Load())/1024))
	case "replication":
		n.describe(w, backlog)
	}
}

func (n *Node) describe(w info.Writer, backlog *journal.Backlog) {
	state := n.stream.State()
	n.mu.Lock()
	defer n.mu.Unlock()
	cfg := &n.cfg.Replication
	if u := n.upstream; u == nil {
		w("role", "master")
	} else {
		u.describe(w, state.End)
	}
	replicas := n.fleet.list()
	w.Int("connected_slaves", int64(len(replicas)))
	if cfg.MinReplicas > 0 && cfg.MaxLag > 0 {
		w.Int("min_slaves_good_slaves", int64(n.fleet.good(cfg.MaxLag)))
	}
	for i, r := range replicas {
		w("slave"+strconv.Itoa(i), fmt.Sprintf("ip=%s,port=%d,state=%s,offset=%d,lag=%d,healthy=%s",
			r.IP, r.Port, r.Phase, max(r.Acked, 0), r.lag(), map[bool]string{false: "no", true: "yes"}[r.Healthy]))
	}
	failover, former := "no-failover", journal.Era{ID: strings.Repeat("0", len(state.ID)), End: -2}
	if f := n.failover; f != nil {
		failover = map[bool]string{false: "waiting-for-sync", true: "failover-in-progress"}[f.handedOver]
	}
	if len(state.Former) > 0 {
		former = state.Former[0]
	}
	w("master_failover_state", failover)
	w("master_replid", state.ID)
	w("master_replid2", former.ID)
	w.Int("master_repl_offset", state.End)
	w.Int("second_repl_offset", former.End+1)
	first, length := int64(0), int64(0)
	if backlog != nil {
		start, _ := backlog.Span()
		first, length = start+1, max(state.End-start, 0)
	}
	w.Flag("repl_backlog_active", backlog != nil)
	w.Int("repl_backlog_size", cfg.BacklogBytes)
	w.Int("repl_backlog_first_byte_offset", first)
	w.Int("repl_backlog_histlen", length)
}

// describe is called with the node's lock held.
func (u *upstream) describe(w info.Writer, end int64) {
	cfg, up := &u.node.cfg.Replication, u.state == streaming
	w("role", "slave")
	w("master_host", u.primary[0])
	w("master_port", u.primary[1])
	w("master_link_status", map[bool]string{false: "down", true: "up"}[up])
	w.Since("master_last_io_seconds_ago", map[bool]time.Time{true: u.heardAt}[up])
	w.Flag("master_sync_in_progress", u.state == syncing)
	w.Int("slave_read_repl_offset", end+u.unused.Load())
	w.Int("slave_repl_offset", end)
	w.Int("master_current_sync_attempts", u.lastAttempts)
	w.Int("master_total_sync_attempts", u.attempts)
	if received := u.received.Load(); u.state == syncing {
		w.Int("master_sync_total_bytes", u.snapshotBytes)
		w.Int("master_sync_read_bytes", received)
		w.Int("master_sync_left_bytes", max(u.snapshotBytes-received, -1))
		w.Since("master_sync_last_io_seconds_ago", u.heardAt)
	}
	downFor := u.downFor
	if up {
		w.Since("master_link_up_since_seconds", u.upAt)
	} else if w.Since("master_link_down_since_seconds", u.downAt); !u.downAt.IsZero() {
		downFor += time.Since(u.downAt)
	}
	if u.failure != nil {
		w("master_link_error", u.failure.Error())
	}
	w.Int("total_disconnect_time_sec", int64(downFor/time.Second))
	w.Int("slave_priority", int64(cfg.Priority))
	w.Flag("slave_read_only", cfg.ReadOnly)
	w.Flag("replica_announced", cfg.Announced)
}
