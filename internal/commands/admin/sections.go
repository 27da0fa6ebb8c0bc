package admin

import (
	"fmt"
	"net"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/usage"
	"github.com/sorrel-db/sorrel/internal/version"
)

func (r *report) server() {
	now := r.c.Engine().Clock()
	uptime := int64(now.Sub(r.started).Seconds())
	executable, _ := os.Executable()
	r.field("redis_version", version.Redis)
	r.field("sorrel_version", version.Sorrel)
	r.field("redis_mode", r.c.Engine().Mode())
	r.field("os", usage.System())
	r.field.Int("arch_bits", strconv.IntSize)
	r.field("go_version", runtime.Version())
	r.field.Int("process_id", int64(os.Getpid()))
	r.field("process_supervised", r.host.Supervisor())
	r.field("run_id", r.runID)
	r.field.Int("tcp_port", int64(r.host.Port()))
	r.field.Int("server_time_usec", now.UnixMicro())
	r.field.Int("uptime_in_seconds", uptime)
	r.field.Int("uptime_in_days", uptime/(24*60*60))
	r.field.Int("hz", int64(time.Second/engine.MaintenanceInterval))
	r.field("executable", executable)
	r.field("config_file", r.c.Engine().Settings().File())
	r.field.Int("io_threads_active", 0)
	for i, address := range r.host.Addresses() {
		listener := "name=unix,bind=" + address.String()
		if host, port, err := net.SplitHostPort(address.String()); err == nil && address.Network() != "unix" {
			listener = "name=" + address.Network() + ",bind=" + host + ",port=" + port
		}
		r.field("listener"+strconv.Itoa(i), listener)
	}
}

func (r *report) cpu() {
	if used, err := usage.ProcessCPU(); err == nil {
		r.float("used_cpu_sys", used.System.Seconds(), 6)
		r.float("used_cpu_user", used.User.Seconds(), 6)
	}
	r.float("used_cpu_sys_children", 0, 6)
	r.float("used_cpu_user_children", 0, 6)
}

func (r *report) memoryInUse() {
	data, use, system := r.c.Engine().Memory(), r.census().memory, usage.ReadMemory()
	used := use.Total()
	peak, peakTime := r.gauges.peakWith(used)
	percent := func(part, whole int64) string { return fmt.Sprintf("%.2f%%", 100*ratio(part, whole)) }
	r.bytes("used_memory", used)
	if system.Resident > 0 {
		r.bytes("used_memory_rss", system.Resident)
		r.float("mem_fragmentation_ratio", ratio(system.Resident, used), 2)
		r.field.Int("mem_fragmentation_bytes", system.Resident-used)
	}
	r.bytes("used_memory_peak", peak)
	r.field.Int("used_memory_peak_time", peakTime.Unix())
	r.field("used_memory_peak_perc", percent(used, peak))
	r.field.Int("used_memory_startup", 0) // nothing that is counted exists before the first key or client
	r.field.Int("used_memory_overhead", used-use.Data)
	r.field.Int("used_memory_dataset", use.Data)
	r.field("used_memory_dataset_perc", percent(use.Data, used))
	if system.Machine > 0 {
		r.bytes("total_system_memory", system.Machine)
	}
	active, resident := data.Used+data.Slack, data.Used+data.Slack+data.Idle
	r.field.Int("allocator_allocated", data.Used)
	r.field.Int("allocator_active", active)
	r.field.Int("allocator_resident", resident)
	r.float("allocator_frag_ratio", ratio(active, data.Used), 2)
	r.field.Int("allocator_frag_bytes", data.Slack)
	r.float("allocator_rss_ratio", ratio(resident, active), 2)
	r.field.Int("allocator_rss_bytes", data.Idle)
	if system.Resident > 0 {
		r.float("rss_overhead_ratio", ratio(system.Resident, resident), 2)
		r.field.Int("rss_overhead_bytes", system.Resident-resident)
	}
	r.field.Int("mem_not_counted_for_evict", use.NotCounted)
	r.field.Int("mem_clients_normal", use.Clients)
	r.clusterMemory()
	r.field.Int("mem_tracking", use.Tracking)
	r.field("mem_allocator", "sorrel")
}

func (r *report) scripts() {
	held := r.host.ScriptUsage()
	r.bytes("used_memory_lua", int64(held.ScriptBytes))
	r.field.Int("used_memory_scripts_eval", int64(held.ScriptBytes))
	r.field.Int("number_of_cached_scripts", int64(held.Scripts))
	r.field.Int("number_of_functions", int64(held.Functions))
	r.field.Int("number_of_libraries", int64(held.Libraries))
	r.field.Int("used_memory_functions", int64(held.LibraryBytes))
	r.bytes("used_memory_scripts", int64(held.ScriptBytes+held.LibraryBytes))
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func (r *report) slowCommands() {
	var all slowTotals
	for _, totals := range r.watch.slowlog.totalsByCommand() {
		all = all.plus(totals)
	}
	r.field.Int("slowlog_commands_count", all.count)
	r.float("slowlog_commands_time_ms_max", milliseconds(all.longest), 2)
	r.float("slowlog_commands_time_ms_sum", milliseconds(all.sum), 2)
}

func (r *report) commands() {
	slow := r.watch.slowlog.totalsByCommand()
	for _, cmd := range inNameOrder(r.stats.ByCommand) {
		s := r.stats.ByCommand[cmd]
		value := fmt.Sprintf("calls=%d,usec=%d,usec_per_call=%.2f,rejected_calls=%d,failed_calls=%d",
			s.Calls, s.Time.Microseconds(), s.Time.Seconds()*1e6/float64(max(s.Calls, 1)), s.Rejected, s.Failed)
		if t := slow[cmd]; t.count > 0 {
			value += fmt.Sprintf(",slowlog_count=%d,slowlog_time_ms_sum=%.2f,slowlog_time_ms_max=%.2f", t.count, milliseconds(t.sum), milliseconds(t.longest))
		}
		r.field("cmdstat_"+cmd.FullName(), value)
	}
}

func (r *report) latencies() {
	cfg := r.c.Config()
	if !cfg.LatencyTracking {
		return
	}
	histograms := r.c.Engine().Histograms()
	for _, cmd := range inNameOrder(histograms) {
		var values []string
		for _, percent := range cfg.LatencyPercentiles {
			micros := histograms[cmd].Percentile(percent).Seconds() * 1e6
			values = append(values, fmt.Sprintf("p%s=%.3f", strconv.FormatFloat(percent, 'f', -1, 64), micros))
		}
		r.field("latency_percentiles_usec_"+cmd.FullName(), strings.Join(values, ","))
	}
}
