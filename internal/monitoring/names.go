package monitoring

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"
)

// metric is what a number of INFO becomes. Its name lacks the "redis_" in front.
type metric struct {
	name    string
	kind    prometheus.ValueType
	perUnit float64 // of the metric, in the field's units
}

func gauge(name string) metric   { return metric{name, prometheus.GaugeValue, 1} }
func counter(name string) metric { return metric{name, prometheus.CounterValue, 1} }

// renamed holds the fields that the Redis exporter does not call by their own names.
var renamed = map[string]metric{
	"allocator_active":                gauge("allocator_active_bytes"),
	"allocator_allocated":             gauge("allocator_allocated_bytes"),
	"allocator_resident":              gauge("allocator_resident_bytes"),
	"aof_base_size":                   gauge("aof_base_size_bytes"),
	"aof_current_rewrite_time_sec":    gauge("aof_current_rewrite_duration_sec"),
	"aof_current_size":                gauge("aof_current_size_bytes"),
	"aof_last_cow_size":               gauge("aof_last_cow_size_bytes"),
	"aof_last_rewrite_time_sec":       gauge("aof_last_rewrite_duration_sec"),
	"client_recent_max_input_buffer":  gauge("client_recent_max_input_buffer_bytes"),
	"client_recent_max_output_buffer": gauge("client_recent_max_output_buffer_bytes"),
	"evicted_keys":                    counter("evicted_keys_total"),
	"expired_keys":                    counter("expired_keys_total"),
	"keyspace_hits":                   counter("keyspace_hits_total"),
	"keyspace_misses":                 counter("keyspace_misses_total"),
	"latest_fork_usec":                {"latest_fork_seconds", prometheus.GaugeValue, 1e6},
	"loading":                         gauge("loading_dump_file"),
	"maxclients":                      gauge("config_maxclients"),
	"maxmemory":                       gauge("memory_max_bytes"),
	"mem_not_counted_for_evict":       gauge("mem_not_counted_for_eviction_bytes"),
	"migrate_cached_sockets":          gauge("migrate_cached_sockets_total"),
	"rdb_current_bgsave_time_sec":     gauge("rdb_current_bgsave_duration_sec"),
	"rdb_last_bgsave_time_sec":        gauge("rdb_last_bgsave_duration_sec"),
	"rdb_last_cow_size":               gauge("rdb_last_cow_size_bytes"),
	"rdb_last_save_time":              gauge("rdb_last_save_timestamp_seconds"),
	"rejected_connections":            counter("rejected_connections_total"),
	"repl_backlog_active":             gauge("repl_backlog_is_active"),
	"total_commands_processed":        counter("commands_processed_total"),
	"total_connections_received":      counter("connections_received_total"),
	"total_error_replies":             counter("total_error_replies"),
	"total_net_input_bytes":           counter("net_input_bytes_total"),
	"total_net_output_bytes":          counter("net_output_bytes_total"),
	"total_reads_processed":           counter("total_reads_processed"),
	"total_system_memory":             gauge("total_system_memory_bytes"),
	"total_writes_processed":          counter("total_writes_processed"),
	"used_cpu_sys":                    counter("cpu_sys_seconds_total"),
	"used_cpu_sys_children":           counter("cpu_sys_children_seconds_total"),
	"used_cpu_user":                   counter("cpu_user_seconds_total"),
	"used_cpu_user_children":          counter("cpu_user_children_seconds_total"),
	"used_memory":                     gauge("memory_used_bytes"),
	"used_memory_dataset":             gauge("memory_used_dataset_bytes"),
	"used_memory_lua":                 gauge("memory_used_lua_bytes"),
	"used_memory_overhead":            gauge("memory_used_overhead_bytes"),
	"used_memory_peak":                gauge("memory_used_peak_bytes"),
	"used_memory_rss":                 gauge("memory_used_rss_bytes"),
	"used_memory_scripts":             gauge("memory_used_scripts_bytes"),
	"used_memory_startup":             gauge("memory_used_startup_bytes"),
}

// metricFor leaves any other field its name, and does not say whether it only grows.
func metricFor(field string) metric {
	if m, ok := renamed[field]; ok {
		return m
	}
	return metric{strings.ReplaceAll(field, "-", "_"), prometheus.UntypedValue, 1}
}

// isText reports whether a field is no figure even if it reads as one.
func isText(field string) bool {
	return field == "run_id" || strings.HasPrefix(field, "master_replid") || strings.HasSuffix(field, "_version")
}
