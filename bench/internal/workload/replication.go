package workload

func replicationWorkloads() []Workload {
	const batch = 16
	all := []Workload{
		{Group: "replication", Name: "set", Depths: []int{batch, 64}, Data: Strings(million), Step: set, Replicated: true},
		{Group: "replication", Name: "set-wait", Depths: []int{batch + 1}, Data: Strings(million), Replicated: true, Step: func(s *Step) {
			for range batch {
				set(s)
			}
			s.Do("WAIT", "1", "0")
		}},
	}
	for _, w := range all {
		w.Name, w.InSync, w.Data = w.Name+"-in-sync", true, StringsBySet(million)
		all = append(all, w)
	}
	return all
}
