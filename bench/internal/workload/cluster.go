package workload

import "slices"

// clusterWorkloads repeat the main pipelined ones whose commands have one key each.
func clusterWorkloads() (all []Workload) {
	names := []string{"get", "set", "set-ex", "incr", "hget-small", "hset-small", "lpush-rpop-small", "sismember-small", "zscore-small", "zincrby-small"}
	for _, w := range slices.Concat(stringWorkloads(), hashWorkloads(), listWorkloads(), setWorkloads(), sortedSetWorkloads()) {
		if w.Group == "pipelined" && slices.Contains(names, w.Name) {
			w.Group, w.Cluster = "cluster", true
			all = append(all, w)
		}
	}
	return all
}
