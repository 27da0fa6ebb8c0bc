package workload

import "strconv"

func score(s *Step) string { return strconv.Itoa(s.Pick(1_000_000_000)) }

// SortedSets have members of 14 bytes with random scores.
func SortedSets(h Shape) Dataset {
	return h.fill("sorted sets", "ZADD", func(s *Step, i int, args []string) []string {
		return append(args, score(s), Member(i))
	})
}

func (h Shape) zscore(s *Step) { s.Do("ZSCORE", h.anyKey(s), h.anyMember(s)) }

func (h Shape) zrange(s *Step) {
	count := min(h.Elements, 10)
	key, from := h.anyKey(s), s.Pick(h.Elements-count+1)
	s.Do("ZRANGE", key, strconv.Itoa(from), strconv.Itoa(from+count-1), "WITHSCORES")
}

func sortedSetWorkloads() []Workload {
	var all []Workload
	for _, h := range shapes() {
		data := SortedSets(h)
		all = append(all,
			h.workload("zscore", data, h.zscore),
			h.workload("zrank", data, func(s *Step) { s.Do("ZRANK", h.anyKey(s), h.anyMember(s)) }),
			h.workload("zrange", data, h.zrange),
			h.workload("zadd-zrem", data, func(s *Step) {
				key, member := h.newMember(s)
				s.Do("ZADD", key, score(s), member)
				key, member = h.newMember(s.Earlier())
				s.Do("ZREM", key, member)
			}),
			h.workload("zincrby", data, func(s *Step) {
				s.Do("ZINCRBY", h.anyKey(s), strconv.Itoa(s.Pick(2*million)-million), h.anyMember(s))
			}),
			h.workload("zadd-zpopmin", private(data), func(s *Step) { // a queue ordered by time
				key := h.anyKey(s)
				s.Do("ZADD", key, s.Serial(), "m:"+s.Serial())
				s.Do("ZPOPMIN", key)
			}))
	}
	h := Huge(million)
	return append(all,
		resp3(h.workload("zrange", SortedSets(h), h.zrange)),
		unpipelined("zscore-huge", SortedSets(h), h.zscore))
}
