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
	"github.com/sorrel-db/sorrel/internal/info"
	"github.com/sorrel-db/sorrel/internal/pubsub"
)

// report gives the fields of INFO. For a Reading, its call has no client and may lack the turn.
type report struct {
	*Admin
	c      *engine.Call
	stats  engine.Stats
	census func() census
	field  info.Writer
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

// DescribeSentinel has INFO show only the sections of a sentinel, of which describe writes the last.
// It is called before the engine starts.
func (a *Admin) DescribeSentinel(describe func(info.Writer)) {
	kept := []string{"Server", "Clients", "Stats", "CPU"}
	a.sections = slices.DeleteFunc(slices.Clone(a.sections), func(s section) bool { return !slices.Contains(kept, s.title) })
	a.sections = append(a.sections, section{"Sentinel", true, func(r *report) { describe(r.field) }})
}

// DescribeGroup adds the section of a failover group's member. It is called before the engine starts.
func (a *Admin) DescribeGroup(describe func(info.Writer)) {
	a.sections = append(slices.Clone(a.sections), section{"Group", true, func(r *report) { describe(r.field) }})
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

func (a *Admin) newReport(e *engine.Engine, field info.Writer) *report {
	return &report{Admin: a, stats: e.Stats(), census: sync.OnceValue(func() census { return takeCensus(e) }), field: field}
}

func (r *report) float(name string, f float64, decimals int) {
	r.field(name, strconv.FormatFloat(f, 'f', decimals, 64))
}

// bytes writes a size twice, exactly and for people.
func (r *report) bytes(name string, n int64) {
	r.field.Int(name, n)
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
	r.field.Flag("cluster_enabled", r.c.Engine().Clustered())
}

func (r *report) clusterMemory() {
	usage := r.host.ClusterUsage()
	r.field.Int("mem_cluster_slot_migration_output_buffer", usage.ExportBytes)
	r.field.Int("mem_cluster_slot_migration_input_buffer", usage.ImportBytes)
	r.field.Int("mem_cluster_slot_migration_input_buffer_peak", usage.ImportPeakBytes)
	r.field.Int("mem_cluster_links", usage.LinkBytes)
}

func (r *report) modules() {
	for _, m := range r.c.Engine().Modules() {
		r.field("module", fmt.Sprintf("name=%s,ver=%d,api=1,filters=0,usedby=[],using=[],options=[]", m.Name, m.Version))
	}
}

func (r *report) clients() {
	e := r.c.Engine()
	r.field.Int("connected_clients", int64(len(slices.DeleteFunc(e.Sessions(), func(s *engine.Session) bool { return s.Peer() == engine.ReplicaPeer }))))
	r.field.Int("maxclients", int64(r.c.Config().MaxClients))
	r.field.Int("cluster_connections", r.host.ClusterUsage().Connections)
	input, output := r.gauges.largestBuffers(r.census())
	r.field.Int("client_recent_max_input_buffer", input)
	r.field.Int("client_recent_max_output_buffer", output)
	r.field.Int("blocked_clients", e.BlockedClients())
	r.field.Int("watching_clients", r.census().watching)
	r.field.Int("clients_in_timeout_table", r.census().timed)
	r.field.Int("active_clients", r.census().active)
	if r.c.HasTurn() {
		watched, awaited, onLoss := r.c.Interest()
		r.field.Int("total_watched_keys", int64(watched))
		r.field.Int("total_blocking_keys", int64(awaited))
		r.field.Int("total_blocking_keys_on_nokey", int64(onLoss))
	}
	r.field.Int("tracking_clients", e.TrackingStats().Clients)
	r.field.Int("pubsub_clients", e.Hub().Clients())
}

func (r *report) memory() {
	e := r.c.Engine()
	r.memoryInUse()
	r.scripts()
	r.host.Replication().Info("memory", r.field)
	r.bytes("maxmemory", r.c.Config().MaxMemory)
	r.bytes("maxmemory_effective", r.census().memory.Limit)
	r.field("maxmemory_policy", r.c.Config().MaxMemoryPolicy)
	r.field.Int("lazyfree_pending_objects", int64(e.PendingFrees()))
	r.field.Int("lazyfreed_objects", r.stats.LazilyFreed)
}

func (r *report) persistence() { r.host.Persistence().Info(r.field) }

func (r *report) counters() {
	s := &r.stats
	r.field.Int("total_connections_received", s.Connections)
	r.field.Int("total_commands_processed", s.Commands)
	r.field.Int("total_net_input_bytes", s.BytesIn)
	r.field.Int("total_net_output_bytes", s.BytesOut)
	commands, in, out := r.gauges.rates()
	r.field.Int("instantaneous_ops_per_sec", int64(commands))
	r.float("instantaneous_input_kbps", in/1024, 2)
	r.float("instantaneous_output_kbps", out/1024, 2)
	r.field.Int("rejected_connections", s.RejectedConnections)
	r.field.Int("expired_subkeys", s.ExpiredParts)
	r.field.Int("expired_subkeys_active", s.SweptParts)
	r.field.Int("expired_keys", s.Expired)
	r.field.Int("expired_keys_active", s.Swept)
	r.field.Int("expire_cycle_cpu_milliseconds", s.SweepTime.Milliseconds())
	r.field.Int("evicted_keys", s.Evicted)
	r.field.Int("evicted_scripts", s.EvictedScripts)
	r.field.Int("evicted_clients", s.EvictedClients)
	behind := r.census().memory.Behind.Milliseconds()
	r.field.Int("total_eviction_exceeded_time", s.ExceededMicros/1000+behind)
	r.field.Int("current_eviction_exceeded_time", behind)
	r.field.Int("latest_fork_usec", 0)
	r.field.Int("total_forks", 0)
	r.field.Int("keyspace_hits", s.Hits)
	r.field.Int("keyspace_misses", s.Misses)
	hub, tracked := r.c.Engine().Hub(), r.c.Engine().TrackingStats()
	r.field.Int("pubsub_channels", hub.Topics(pubsub.Channel))
	r.field.Int("pubsub_patterns", hub.Topics(pubsub.Pattern))
	r.field.Int("pubsubshard_channels", hub.Topics(pubsub.ShardChannel))
	r.field.Int("tracking_total_keys", tracked.Keys)
	r.field.Int("tracking_total_items", tracked.Items)
	r.field.Int("tracking_total_prefixes", tracked.Prefixes)
	r.field.Int("total_error_replies", s.Errors)
	if cfg := &r.c.Config().Cluster; cfg.SamplePercent > 0 && !cfg.Enabled {
		r.field.Int("cluster_incompatible_ops", s.Misfits)
	}
	r.field.Int("migrate_cached_sockets", s.MigrateSockets)
	r.field.Int("total_reads_processed", s.Reads)
	r.field.Int("total_writes_processed", s.Writes)
	r.field.Int("client_query_buffer_limit_disconnections", s.QueryLimitKills)
	r.field.Int("client_output_buffer_limit_disconnections", s.OutputLimitKills)
	r.field.Int("avg_pipeline_length_sum", s.Requests)
	r.field.Int("avg_pipeline_length_cnt", s.Pipelines)
	r.float("avg_pipeline_length", float64(s.Requests)/float64(max(s.Pipelines, 1)), 2)
	r.field.Int("acl_access_denied_auth", s.Denied[acl.DeniedPassword])
	r.field.Int("acl_access_denied_cmd", s.Denied[acl.DeniedCommand])
	r.field.Int("acl_access_denied_key", s.Denied[acl.DeniedKey])
	r.field.Int("acl_access_denied_channel", s.Denied[acl.DeniedChannel])
	r.field.Int("acl_access_denied_tls_cert", s.Denied[acl.DeniedCertificate])
	r.field.Int("sync_full", s.FullSyncs)
	r.field.Int("sync_partial_ok", s.PartialSyncs)
	r.field.Int("sync_partial_err", s.RefusedPartialSyncs)
	r.field.Int("unexpected_error_replies", s.UnappliedCommands)
	r.field.Int("total_net_repl_input_bytes", s.ReplicationBytesIn)
	r.field.Int("total_net_repl_output_bytes", s.ReplicationBytesOut)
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
