package workload

import "strconv"

// Lists have elements of 16 bytes.
func Lists(h Shape) Dataset {
	return h.fill("lists", "RPUSH", func(s *Step, _ int, args []string) []string {
		return append(args, s.Value(16))
	})
}

// pushPop pops from the list that an earlier step pushed to. The first pops
// have no such push behind them, which shortens a few lists once.
func (h Shape) pushPop(s *Step) {
	s.Do("LPUSH", h.anyKey(s), s.Value(16))
	s.Do("RPOP", h.anyKey(s.Earlier()))
}

func listWorkloads() []Workload {
	var all []Workload
	for _, h := range shapes() {
		last := strconv.Itoa(min(h.Elements, 100) - 1)
		all = append(all,
			h.workload("lrange", Lists(h), func(s *Step) { s.Do("LRANGE", h.anyKey(s), "0", last) }),
			h.workload("lpush-rpop", Lists(h), h.pushPop))
	}
	return all
}
