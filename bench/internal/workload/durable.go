package workload

func durableWorkloads() []Workload {
	var all []Workload
	h := Huge(million)
	for _, fsync := range []string{"everysec", "always"} {
		durable := func(name string, data Dataset, step func(*Step), depths ...int) Workload {
			return Workload{Group: "durable", Name: fsync + "/" + name, Depths: depths, Data: data, Step: step, Fsync: fsync}
		}
		all = append(all,
			durable("set", Strings(million), set, 1, 16, 64),
			durable("incr", Counters(million), incr, 1, 16),
			durable("hset-huge", Hashes(h), h.hset, 16),
			durable("lpush-rpop-huge", Lists(h), h.pushPop, 16))
	}
	return all
}
