package replication

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/sorrel-db/sorrel/internal/journal"
)

// report takes the fields of INFO.
type report func(name, value string)

func (w report) int(name string, n int64) { w(name, strconv.FormatInt(n, 10)) }

func (w report) flag(name string, set bool) { w(name, map[bool]string{false: "0", true: "1"}[set]) }

// since writes the seconds since a time, or -1 for none.
func (w report) since(name string, t time.Time) {
	if t.IsZero() {
		w.int(name, -1)
	} else {
		w.int(name, int64(time.Since(t)/time.Second))
	}
}

// Info shows the fields that belong in a section of INFO. The caller may hold shards.
func (n *Node) Info(section string, field func(name, value string)) {
	w, backlog := report(field), n.stream.Backlog()
	switch section {
	case "memory":
		var bytes int64
		if backlog != nil {
			bytes = backlog.Bytes()
		}
		w.int("mem_replication_backlog", bytes)
		w.int("mem_total_replication_buffers", bytes+int64(len(n.fleet.all()))*feedBytes)
		w.int("mem_clients_slaves", int64(len(n.fleet.all()))*feedBytes)
	case "stats":
		w("instantaneous_input_repl_kbps", fmt.Sprintf("%.2f", float64(n.traffic.inRate.Load())/1024))
		w("instantaneous_output_repl_kbps", fmt.Sprintf("%.2f", float64(n.traffic.outRate.Load())/1024))
	case "replication":
		n.describe(w, backlog)
	}
}

func (n *Node) describe(w report, backlog *journal.Backlog) {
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
	w.int("connected_slaves", int64(len(replicas)))
	if cfg.MinReplicas > 0 && cfg.MaxLag > 0 {
		w.int("min_slaves_good_slaves", int64(n.fleet.good(cfg.MaxLag)))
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
	w.int("master_repl_offset", state.End)
	w.int("second_repl_offset", former.End+1)
	first, length := int64(0), int64(0)
	if backlog != nil {
		start, _ := backlog.Span()
		first, length = start+1, max(state.End-start, 0)
	}
	w.flag("repl_backlog_active", backlog != nil)
	w.int("repl_backlog_size", cfg.BacklogBytes)
	w.int("repl_backlog_first_byte_offset", first)
	w.int("repl_backlog_histlen", length)
}

// describe is called with the node's lock held.
func (u *upstream) describe(w report, end int64) {
	cfg, up := &u.node.cfg.Replication, u.state == streaming
	w("role", "slave")
	w("master_host", u.primary[0])
	w("master_port", u.primary[1])
	w("master_link_status", map[bool]string{false: "down", true: "up"}[up])
	w.since("master_last_io_seconds_ago", map[bool]time.Time{true: u.heardAt}[up])
	w.flag("master_sync_in_progress", u.state == syncing)
	w.int("slave_read_repl_offset", end+u.unused.Load())
	w.int("slave_repl_offset", end)
	w.int("master_current_sync_attempts", u.lastAttempts)
	w.int("master_total_sync_attempts", u.attempts)
	if received := u.received.Load(); u.state == syncing {
		w.int("master_sync_total_bytes", u.snapshotBytes)
		w.int("master_sync_read_bytes", received)
		w.int("master_sync_left_bytes", max(u.snapshotBytes-received, -1))
		w.since("master_sync_last_io_seconds_ago", u.heardAt)
	}
	downFor := u.downFor
	if up {
		w.since("master_link_up_since_seconds", u.upAt)
	} else if w.since("master_link_down_since_seconds", u.downAt); !u.downAt.IsZero() {
		downFor += time.Since(u.downAt)
	}
	if u.failure != nil {
		w("master_link_error", u.failure.Error())
	}
	w.int("total_disconnect_time_sec", int64(downFor/time.Second))
	w.int("slave_priority", int64(cfg.Priority))
	w.flag("slave_read_only", cfg.ReadOnly)
	w.flag("replica_announced", cfg.Announced)
}
