package monitoring

import (
	"context"
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
)

// collector turns a reading into metrics. Which ones there are depends on the reading, so
// it describes none in advance.
type collector struct{ Source }

func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), keysPatience)
	defer cancel()
	reading := c.Read(ctx)
	s := scrape{out, map[string]string{}}
	for _, field := range reading.Fields {
		s.info[field.Name] = field.Value
	}
	for name, value := range s.info {
		s.field(name, value)
	}
	s.instance()
	s.gauge("redis_up", "Always 1, as the server reports on itself.", 1)
	s.gauge("sorrel_ready", "Whether /readyz answers 200.", flag(c.Unready() == nil))
	s.gauge("sorrel_scrape_partial", "Whether the keys were held for so long that their metrics are missing.", flag(reading.Partial))
	s.gauge("redis_slowlog_length", "Entries in the slow log.", float64(reading.SlowlogLength))
	s.gauge("redis_slowlog_last_id", "The ID of the slow log's latest entry.", float64(reading.LastSlowID))
	s.gauge("redis_last_slow_execution_duration_seconds", "The time of the slow log's latest entry.", reading.LastSlow.Seconds())
	for _, spike := range reading.Spikes {
		s.gauge("redis_latency_spike_last", "When an event last had a spike.", float64(spike.At.Unix()), "event_name", spike.Event)
		s.gauge("redis_latency_spike_duration_seconds", "How long an event's last spike took.", spike.Duration.Seconds(), "event_name", spike.Event)
	}
}

func flag(set bool) float64 {
	if set {
		return 1
	}
	return 0
}

type scrape struct {
	out  chan<- prometheus.Metric
	info map[string]string
}

// describe takes labels as names and values in turn. Scripts choose the codes of their errors,
// so a value may be any bytes.
func describe(name, help string, labels []string) *prometheus.Desc {
	byName := prometheus.Labels{}
	for ; len(labels) >= 2; labels = labels[2:] {
		byName[labels[0]] = strings.ToValidUTF8(labels[1], "\uFFFD")
	}
	return prometheus.NewDesc(name, help, nil, byName)
}

func (s scrape) emit(name, help string, kind prometheus.ValueType, value float64, labels ...string) {
	if metric, err := prometheus.NewConstMetric(describe(name, help, labels), kind, value); err == nil {
		s.out <- metric
	}
}

func (s scrape) gauge(name, help string, value float64, labels ...string) {
	s.emit(name, help, prometheus.GaugeValue, value, labels...)
}

// number reads a figure of INFO, which may also be a status.
func number(text string) (float64, bool) {
	if text == "ok" || text == "err" {
		return flag(text == "ok"), true
	}
	n, err := strconv.ParseFloat(strings.TrimSuffix(text, "%"), 64)
	return n, err == nil
}

// parts reads a value such as "calls=1,usec=2".
func parts(value string) map[string]float64 {
	all := map[string]float64{}
	for part := range strings.SplitSeq(value, ",") {
		name, text, _ := strings.Cut(part, "=")
		all[name], _ = number(text)
	}
	return all
}

func (s scrape) field(name, value string) {
	if command, ok := strings.CutPrefix(name, "cmdstat_"); ok {
		s.command(command, parts(value))
	} else if code, ok := strings.CutPrefix(name, "errorstat_"); ok {
		s.emit("redis_errors_total", "Error replies, by code.", prometheus.CounterValue, parts(value)["count"], "err", code)
	} else if strings.HasPrefix(value, "keys=") {
		s.database(name, parts(value))
	} else if n, ok := number(value); ok && !isText(name) {
		m := metricFor(name)
		s.emit("redis_"+m.name, "The field "+name+" of INFO.", m.kind, n/m.perUnit)
	}
}

func (s scrape) command(name string, stats map[string]float64) {
	count := func(metric, help string, n float64) { s.emit(metric, help, prometheus.CounterValue, n, "cmd", name) }
	count("redis_commands_total", "Calls, by command.", stats["calls"])
	count("redis_commands_duration_seconds_total", "Time spent, by command.", stats["usec"]/1e6)
	count("redis_commands_rejected_calls_total", "Calls that were refused, by command.", stats["rejected_calls"])
	count("redis_commands_failed_calls_total", "Calls that ran and failed, by command.", stats["failed_calls"])
	percentiles := s.info["latency_percentiles_usec_"+name]
	if percentiles == "" {
		return
	}
	// The exporter's quantiles are percentages.
	quantiles := map[float64]float64{}
	for label, micros := range parts(percentiles) {
		percent, _ := number(strings.TrimPrefix(label, "p"))
		quantiles[percent] = micros
	}
	desc := describe("redis_latency_percentiles_usec", "Percentiles of a command's time.", []string{"cmd", name})
	if metric, err := prometheus.NewConstSummary(desc, uint64(stats["calls"]), stats["usec"], quantiles); err == nil {
		s.out <- metric
	}
}

func (s scrape) database(name string, size map[string]float64) {
	s.gauge("redis_db_keys", "Keys, by database.", size["keys"], "db", name)
	s.gauge("redis_db_keys_expiring", "Keys with a deadline, by database.", size["expires"], "db", name)
	s.gauge("redis_db_keys_with_expiring_fields", "Hashes with deadlines on fields, by database.", size["subexpiry"], "db", name)
	s.gauge("redis_db_avg_ttl_seconds", "The mean time to live of the keys that have one.", size["avg_ttl"]/1e3, "db", name)
}

func (s scrape) instance() {
	var labels []string
	for _, name := range []string{"maxmemory_policy", "os", "process_id", "redis_mode", "redis_version", "role", "run_id", "sorrel_version", "tcp_port"} {
		labels = append(labels, name, s.info[name])
	}
	s.gauge("redis_instance_info", "Describes the server in its labels.", 1, labels...)
	now, _ := number(s.info["server_time_usec"])
	uptime, _ := number(s.info["uptime_in_seconds"])
	s.gauge("redis_start_time_seconds", "When the server started, in Unix time.", float64(int64(now/1e6))-uptime)
	limit, _ := number(s.info["maxmemory"])
	s.gauge("redis_config_maxmemory", "The maxmemory setting.", limit)
}
