package workload

// Sets have members of 14 bytes.
func Sets(h Shape) Dataset {
	return h.fill("sets", "SADD", func(_ *Step, i int, args []string) []string {
		return append(args, Member(i))
	})
}

func setWorkloads() []Workload {
	var all []Workload
	for _, h := range shapes() {
		all = append(all,
			h.workload("sismember", Sets(h), func(s *Step) { // half of them hit
				s.Do("SISMEMBER", h.anyKey(s), Member(s.Pick(2*h.Elements)))
			}),
			h.workload("sadd-srem", Sets(h), func(s *Step) {
				key, member := h.newMember(s)
				s.Do("SADD", key, member)
				key, member = h.newMember(s.Earlier())
				s.Do("SREM", key, member)
			}),
			h.workload("sadd-spop", private(Sets(h)), func(s *Step) {
				key := h.anyKey(s)
				s.Do("SADD", key, "m:"+s.Serial())
				s.Do("SPOP", key)
			}))
	}
	return all
}
