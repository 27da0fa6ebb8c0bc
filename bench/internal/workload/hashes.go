package workload

import (
	"fmt"
	"strconv"
)

// Hashes have 14-byte fields and 16-byte values.
func Hashes(h Shape) Dataset {
	return h.fill("hashes", "HSET", func(s *Step, i int, args []string) []string {
		return append(args, Member(i), s.Value(16))
	})
}

// Profiles is n hashes of five short fields, 88 bytes each with the key.
func Profiles(n int) Dataset {
	return Dataset{fmt.Sprint(n, " profiles"), n, func(s *Step) {
		s.Do("HSET", Name("usr:", s.Index), "name", s.Value(12), "email", s.Value(20),
			"age", strconv.Itoa(18+s.Pick(70)), "city", s.Value(8), "joined", strconv.Itoa(1_600_000_000+s.Index))
	}}
}

func (h Shape) hget(s *Step)    { s.Do("HGET", h.anyKey(s), h.anyMember(s)) }
func (h Shape) hset(s *Step)    { s.Do("HSET", h.anyKey(s), h.anyMember(s), s.Value(16)) }
func (h Shape) hgetall(s *Step) { s.Do("HGETALL", h.anyKey(s)) }

func hashWorkloads() []Workload {
	var all []Workload
	for _, h := range shapes() {
		counts := h.fill("counting hashes", "HSET", func(s *Step, i int, args []string) []string {
			return append(args, Member(i), strconv.Itoa(1000+s.Pick(1000)))
		})
		all = append(all,
			h.workload("hget", Hashes(h), h.hget),
			h.workload("hset", Hashes(h), h.hset),
			h.workload("hincrby", counts, func(s *Step) { s.Do("HINCRBY", h.anyKey(s), h.anyMember(s), "1") }))
	}
	h, m := small(), medium()
	return append(all,
		h.workload("hgetall", Hashes(h), h.hgetall),
		m.workload("hgetall", Hashes(m), m.hgetall),
		resp3(h.workload("hgetall", Hashes(h), h.hgetall)),
		unpipelined("hset-small", Hashes(h), h.hset),
		unpipelined("hgetall-small", Hashes(h), h.hgetall))
}
