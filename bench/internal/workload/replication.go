package workload

func replicationWorkloads() []Workload {
	const batch = 16
	batchAnd := func(last ...string) func(*Step) {
		return func(s *Step) {
			for range batch {
				set(s)
			}
			s.Do(last...)
		}
	}
	waiting := batchAnd("WAIT", "1", "0")
	all := []Workload{
		{Group: "replication", Name: "set", Depths: []int{batch, 64}, Data: Strings(million), Step: set, Replicated: true},
		{Group: "replication", Name: "set-wait", Depths: []int{batch + 1}, Data: Strings(million), Replicated: true, Step: waiting},
	}
	for _, w := range all {
		w.Name, w.InSync, w.Data = w.Name+"-in-sync", true, StringsBySet(million)
		all = append(all, w)
	}
	data := Strings(million)
	return append(all,
		Workload{Group: "replication", Name: "group-against-async", Depths: []int{batch, 64}, Data: data, Step: set, Replicated: true, Grouped: true},
		// A group needs no WAIT. PING takes its place, so that all servers are counted for as many commands.
		Workload{Group: "replication", Name: "group-against-wait", Depths: []int{batch + 1}, Data: data, Step: batchAnd("PING"), Replicated: true, Grouped: true,
			Peers: &Workload{Data: data, Step: waiting}})
}
