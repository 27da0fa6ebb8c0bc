package test

import (
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/test/client"
	"github.com/sorrel-db/sorrel/test/sorreltest"
	"github.com/sorrel-db/sorrel/test/testserver"
)

// excuses lists names, between spaces, under the reason why one server has them and the other not.
type excuses map[string]string

var absentCommands = excuses{}

var absentFields = excuses{
	"a full sync is staged on disk":    "mem_replica_full_sync_buffer",
	"only a writable replica has them": "slave_expires_tracked_keys",
	"nothing forks": `aof_last_cow_size current_cow_peak current_cow_size current_cow_size_age current_fork_perc module_fork_in_progress
		module_fork_last_cow_size rdb_last_cow_size`,
	"no main thread, I/O threads or single event loop": `#threads configured_hz eventloop_cycles eventloop_cycles_with_clients_processing
		eventloop_duration_cmd_sum eventloop_duration_sum instantaneous_eventloop_cycles_per_sec instantaneous_eventloop_duration_usec
		io_thread_0 io_threaded_reads_processed io_threaded_total_prefetch_batches io_threaded_total_prefetch_entries
		io_threaded_writes_processed total_client_processing_events used_cpu_sys_main_thread used_cpu_user_main_thread`,
	"they describe Redis's build": "atomicvar_api gcc_version monotonic_clock multiplexing_api redis_build_id redis_git_dirty redis_git_sha1",
	"they describe Redis's allocator, tables and buffers": `active_defrag_hits active_defrag_key_hits active_defrag_key_misses
		active_defrag_misses active_defrag_running current_active_defrag_time total_active_defrag_time allocator_muzzy lru_clock
		mem_clients_normal_shared mem_clients_normal_unshared mem_overhead_db_hashtable_rehashing reply_buffer_expands reply_buffer_shrinks`,
	"expiry neither samples nor has a time cap": "expired_stale_perc expired_time_cap_reached_count",
	"every payload is checked in full":          "dump_payload_sanitizations",
	"Lua's values are in the Go heap":           "used_memory_vm_eval used_memory_vm_functions used_memory_vm_total used_memory_vm_total_human",
	"aof_buffer_length has the figure":          "mem_aof_buffer",
	"not measured":                              "current_save_keys_processed hotkeys-cmd-cpu-time",
}

var ownFields = excuses{
	"versions":                      "go_version sorrel_version",
	"memory":                        "maxmemory_effective maxmemory_effective_human mem_tracking",
	"the journal":                   "journal_history_bytes journal_oldest_time journal_unsynced_bytes",
	"Redis has them with a journal": "aof_base_size aof_buffer_length aof_current_size aof_pending_rewrite",
	"Redis has them with its search module": `#search search_errors_indexing_failures search_number_of_active_indexes_indexing
		search_number_of_indexes search_total_num_docs_in_indexes search_used_memory_indexes`,
}

// compareNames fails for a name of one server that the other lacks without an excuse, and for an
// excuse that is not needed.
func compareNames(t *testing.T, have, other []string, lacking string, excused excuses) {
	t.Helper()
	if len(have) < 100 {
		t.Fatalf("only %d names: %q", len(have), have)
	}
	missing := map[string]bool{}
	for _, name := range have {
		missing[name] = !slices.Contains(other, name)
	}
	for reason, names := range excused {
		for name := range strings.FieldsSeq(names) {
			if slices.Contains(other, name) {
				t.Errorf("%s has %s: take it off the list %q", lacking, name, reason)
			}
			missing[name] = false
		}
	}
	for name, unexcused := range missing {
		if unexcused {
			t.Errorf("%s lacks %s", lacking, name)
		}
	}
}

func TestNothingOfRedisIsMissingUnnoticed(t *testing.T) {
	redis := client.Connect(t, testserver.StartRedis(t).Addr, 2)
	sorrel := client.Connect(t, sorreltest.Start(t, "--appendonly", "yes").Addr, 2)
	commands := func(c *client.Conn) []string {
		return strings.Fields(strings.ToLower(strings.Join(call(t, c, "COMMAND", "LIST").Strings(), " ")))
	}
	compareNames(t, commands(redis), commands(sorrel), "Sorrel's COMMAND LIST", absentCommands)

	settings := func(c *client.Conn) (names []string) {
		for pair := range slices.Chunk(call(t, c, "CONFIG", "GET", "*").Strings(), 2) {
			names = append(names, pair[0])
		}
		return names
	}
	compareNames(t, settings(redis), settings(sorrel), "Sorrel's CONFIG GET *", nil)

	if runtime.GOOS != "linux" {
		t.Skip("INFO has all its figures of memory only on Linux")
	}
	fields := func(c *client.Conn) []string {
		for _, command := range []string{"SET k v", "RPUSH l a", "SADD s a", "ZADD z 1 a", "HSET h a 1", "HOTKEYS START METRICS 1 CPU"} {
			call(t, c, strings.Fields(command)...)
		}
		text := strings.ToLower(strings.ReplaceAll(call(t, c, "INFO", "everything").Text, "# ", "#"))
		return regexp.MustCompile(`(?m)^[^:\r\n]+`).FindAllString(text, -1)
	}
	theirs, ours := fields(redis), fields(sorrel)
	compareNames(t, theirs, ours, "Sorrel's INFO", absentFields)
	compareNames(t, ours, theirs, "Redis's INFO", ownFields)
}
