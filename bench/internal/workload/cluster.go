package workload

import (
	"slices"
	"strconv"
)

// clusterWorkloads repeat the main pipelined ones whose commands have one key each.
func clusterWorkloads() (all []Workload) {
	names := []string{"get", "set", "set-ex", "incr", "hget-small", "hset-small", "lpush-rpop-small", "sismember-small", "zscore-small", "zincrby-small"}
	// A node takes no MSET of keys in several slots.
	singly := map[string]Dataset{
		Strings(million).Name:  StringsBySet(million),
		Counters(million).Name: {"counters by SET", million, func(s *Step) { s.Do("SET", Name("ctr:", s.Index), strconv.Itoa(s.Pick(1000))) }},
	}
	for _, w := range slices.Concat(stringWorkloads(), hashWorkloads(), listWorkloads(), setWorkloads(), sortedSetWorkloads()) {
		if w.Group == "pipelined" && slices.Contains(names, w.Name) {
			if data, ok := singly[w.Data.Name]; ok {
				w.Data = data
			}
			w.Group, w.Cluster = "cluster", true
			all = append(all, w)
		}
	}
	return all
}
