package workload

func replicationWorkloads() []Workload {
	const batch = 16
	return []Workload{
		{Group: "replication", Name: "set", Depths: []int{batch, 64}, Data: Strings(million), Step: set, Replicated: true},
		{Group: "replication", Name: "set-wait", Depths: []int{batch + 1}, Data: Strings(million), Replicated: true, Step: func(s *Step) {
			for range batch {
				set(s)
			}
			s.Do("WAIT", "1", "0")
		}},
	}
}
