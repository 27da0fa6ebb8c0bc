package admin

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/sorrel-db/sorrel/internal/acl"
	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/pubsub"
)

// report gives the fields of INFO. For a Reading, its call has no client and may lack the turn.
type report struct {
	*Admin
	c      *engine.Call
	stats  engine.Stats
	census func() census
	field  func(name, value string)
}

type section struct {
	title     string
	byDefault bool
	write     func(*report)
}

var sections = []section{
	{"Server", true, (*report).server},
	{"Clients", true, (*report).clients},
	{"Memory", true, (*report).memory},
	{"Persistence", true, (*report).persistence},
	{"Stats", true, (*report).counters},
	{"Replication", true, (*report).replication},
	{"CPU", true, (*report).cpu},
	{"Hotkeys", true, (*report).hotKeys},
	{"Modules", true, (*report).modules},
	{"Search", false, func(r *report) { r.c.Engine().DescribeModule("search", r.field) }},
	{"Commandstats", false, (*report).commands},
	{"Errorstats", true, (*report).errors},
	{"Latencystats", false, (*report).latencies},
	{"Cluster", true, (*report).cluster},
	{"Keyspace", true, (*report).keyspace},
	{"Keysizes", true, (*report).keySizes},
}

// DescribeSentinel has INFO show only the sections of a sentinel, of which info writes the last.
// It is called before the engine starts.
func (a *Admin) DescribeSentinel(info func(field func(name, value string))) {
	kept := []string{"Server", "Clients", "Stats", "CPU"}
	a.sections = slices.DeleteFunc(slices.Clone(a.sections), func(s section) bool { return !slices.Contains(kept, s.title) })
	a.sections = append(a.sections, section{"Sentinel", true, func(r *report) { info(r.field) }})
}

// DescribeGroup adds the section of a failover group's member. It is called before the engine starts.
func (a *Admin) DescribeGroup(info func(field func(name, value string))) {
	a.sections = append(slices.Clone(a.sections), section{"Group", true, func(r *report) { info(r.field) }})
}

func (a *Admin) info(c *engine.Call) error {
	c.Publish()
	var text []byte
	r := a.newReport(c.Engine(), func(name, value string) { text = fmt.Appendf(text, "%s:%s\r\n", name, oneLine.Replace(value)) })
	r.c = c
	asked := func(word string) bool {
		return slices.ContainsFunc(c.Args[1:], func(arg []byte) bool { return engine.Is(arg, word) })
	}
	all, defaults := asked("all") || asked("everything"), len(c.Args) == 1 || asked("default")
	for _, s := range a.sections {
		if all || defaults && s.byDefault || asked(s.title) {
			if len(text) > 0 {
				text = append(text, "\r\n"...)
			}
			text = fmt.Appendf(text, "# %s\r\n", s.title)
			s.write(r)
		}
	}
	if c.Config().Sentinel { // Redis's sentinel sends no verbatim string
		c.Reply.Bulk(text)
	} else {
		c.Reply.Text(text)
	}
	c.EndUnseen()
	return nil
}

var oneLine = strings.NewReplacer("\r", " ", "\n", " ")

func (a *Admin) newReport(e *engine.Engine, field func(name, value string)) *report {
	return &report{Admin: a, stats: e.Stats(), census: sync.OnceValue(func() census { return takeCensus(e) }), field: field}
}

func (r *report) int(name string, n int64) { r.field(name, strconv.FormatInt(n, 10)) }

func (r *report) float(name string, f float64, decimals int) {
	r.field(name, strconv.FormatFloat(f, 'f', decimals, 64))
}

// bytes writes a size twice, exactly and for people.
func (r *report) bytes(name string, n int64) {
	r.int(name, n)
	size, unit := float64(n), 0
	for ; size >= 1024 && unit < 5; unit++ {
		size /= 1024
	}
	r.field(name+"_human", strconv.FormatFloat(size, 'f', min(2*unit, 2), 64)+"BKMGTP"[unit:unit+1])
}

func newRunID() string {
	var id [20]byte
	_, _ = rand.Read(id[:]) // never fails
	return hex.EncodeToString(id[:])
}

func (r *report) cluster() {
	enabled := int64(0)
	if r.c.Engine().Clustered() {
		enabled = 1
	}
	r.int("cluster_enabled", enabled)
}

func (r *report) clusterMemory() {
	usage := r.host.ClusterUsage()
	r.int("mem_cluster_slot_migration_output_buffer", usage.ExportBytes)
	r.int("mem_cluster_slot_migration_input_buffer", usage.ImportBytes)
	r.int("mem_cluster_slot_migration_input_buffer_peak", usage.ImportPeakBytes)
	r.int("mem_cluster_links", usage.LinkBytes)
}

func (r *report) modules() {
	for _, m := range r.c.Engine().Modules() {
		r.field("module", fmt.Sprintf("name=%s,ver=%d,api=1,filters=0,usedby=[],using=[],options=[]", m.Name, m.Version))
	}
}

func (r *report) clients() {
	e := r.c.Engine()
	r.int("connected_clients", int64(len(slices.DeleteFunc(e.Sessions(), func(s *engine.Session) bool { return s.Peer() == engine.ReplicaPeer }))))
	r.int("maxclients", int64(r.c.Config().MaxClients))
	r.int("cluster_connections", r.host.ClusterUsage().Connections)
	input, output := r.gauges.largestBuffers(r.census())
	r.int("client_recent_max_input_buffer", input)
	r.int("client_recent_max_output_buffer", output)
	r.int("blocked_clients", e.BlockedClients())
	r.int("watching_clients", r.census().watching)
	r.int("clients_in_timeout_table", r.census().timed)
	r.int("active_clients", r.census().active)
	if r.c.HasTurn() {
		watched, awaited, onLoss := r.c.Interest()
		r.int("total_watched_keys", int64(watched))
		r.int("total_blocking_keys", int64(awaited))
		r.int("total_blocking_keys_on_nokey", int64(onLoss))
	}
	r.int("tracking_clients", e.TrackingStats().Clients)
	r.int("pubsub_clients", e.Hub().Clients())
}

func (r *report) memory() {
	e := r.c.Engine()
	r.memoryInUse()
	r.scripts()
	r.host.Replication().Info("memory", r.field)
	r.bytes("maxmemory", r.c.Config().MaxMemory)
	r.bytes("maxmemory_effective", r.census().memory.Limit)
	r.field("maxmemory_policy", r.c.Config().MaxMemoryPolicy)
	r.int("lazyfree_pending_objects", int64(e.PendingFrees()))
	r.int("lazyfreed_objects", r.stats.LazilyFreed)
}

func (r *report) persistence() { r.host.Persistence().Info(r.field) }

func (r *report) counters() {
	s := &r.stats
	r.int("total_connections_received", s.Connections)
	r.int("total_commands_processed", s.Commands)
	r.int("total_net_input_bytes", s.BytesIn)
	r.int("total_net_output_bytes", s.BytesOut)
	commands, in, out := r.gauges.rates()
	r.int("instantaneous_ops_per_sec", int64(commands))
	r.float("instantaneous_input_kbps", in/1024, 2)
	r.float("instantaneous_output_kbps", out/1024, 2)
	r.int("rejected_connections", s.RejectedConnections)
	r.int("expired_subkeys", s.ExpiredParts)
	r.int("expired_subkeys_active", s.SweptParts)
	r.int("expired_keys", s.Expired)
	r.int("expired_keys_active", s.Swept)
	r.int("expire_cycle_cpu_milliseconds", s.SweepTime.Milliseconds())
	r.int("evicted_keys", s.Evicted)
	r.int("evicted_scripts", s.EvictedScripts)
	r.int("evicted_clients", s.EvictedClients)
	behind := r.census().memory.Behind.Milliseconds()
	r.int("total_eviction_exceeded_time", s.ExceededMicros/1000+behind)
	r.int("current_eviction_exceeded_time", behind)
	r.int("latest_fork_usec", 0)
	r.int("total_forks", 0)
	r.int("keyspace_hits", s.Hits)
	r.int("keyspace_misses", s.Misses)
	hub, tracked := r.c.Engine().Hub(), r.c.Engine().TrackingStats()
	r.int("pubsub_channels", hub.Topics(pubsub.Channel))
	r.int("pubsub_patterns", hub.Topics(pubsub.Pattern))
	r.int("pubsubshard_channels", hub.Topics(pubsub.ShardChannel))
	r.int("tracking_total_keys", tracked.Keys)
	r.int("tracking_total_items", tracked.Items)
	r.int("tracking_total_prefixes", tracked.Prefixes)
	r.int("total_error_replies", s.Errors)
	if cfg := &r.c.Config().Cluster; cfg.SamplePercent > 0 && !cfg.Enabled {
		r.int("cluster_incompatible_ops", s.Misfits)
	}
	r.int("migrate_cached_sockets", s.MigrateSockets)
	r.int("total_reads_processed", s.Reads)
	r.int("total_writes_processed", s.Writes)
	r.int("client_query_buffer_limit_disconnections", s.QueryLimitKills)
	r.int("client_output_buffer_limit_disconnections", s.OutputLimitKills)
	r.int("avg_pipeline_length_sum", s.Requests)
	r.int("avg_pipeline_length_cnt", s.Pipelines)
	r.float("avg_pipeline_length", float64(s.Requests)/float64(max(s.Pipelines, 1)), 2)
	r.int("acl_access_denied_auth", s.Denied[acl.DeniedPassword])
	r.int("acl_access_denied_cmd", s.Denied[acl.DeniedCommand])
	r.int("acl_access_denied_key", s.Denied[acl.DeniedKey])
	r.int("acl_access_denied_channel", s.Denied[acl.DeniedChannel])
	r.int("acl_access_denied_tls_cert", s.Denied[acl.DeniedCertificate])
	r.int("sync_full", s.FullSyncs)
	r.int("sync_partial_ok", s.PartialSyncs)
	r.int("sync_partial_err", s.RefusedPartialSyncs)
	r.int("unexpected_error_replies", s.UnappliedCommands)
	r.int("total_net_repl_input_bytes", s.ReplicationBytesIn)
	r.int("total_net_repl_output_bytes", s.ReplicationBytesOut)
	r.host.Replication().Info("stats", r.field)
	r.slowCommands()
}

func (r *report) replication() { r.host.Replication().Info("replication", r.field) }

var fieldName = strings.NewReplacer("\r", "_", "\n", "_", ":", "_", "#", "_")

func (r *report) errors() {
	for _, code := range slices.Sorted(maps.Keys(r.stats.ByError)) {
		r.field("errorstat_"+fieldName.Replace(code), fmt.Sprintf("count=%d", r.stats.ByError[code]))
	}
}
