package workload

import "strconv"

func arrayWorkloads() (all []Workload) {
	for _, h := range []Shape{medium(), Huge(million)} {
		data := h.fill("arrays", "ARMSET", func(s *Step, i int, args []string) []string {
			return append(args, strconv.Itoa(i), s.Value(16))
		})
		add := func(name string, step func(*Step)) {
			all = append(all, Workload{Group: "arrays", Name: name + "-" + h.Name, Depths: []int{16}, Data: data, Step: step, Needs: "ARGET"})
		}
		add("arget", func(s *Step) { s.Do("ARGET", h.anyKey(s), strconv.Itoa(s.Pick(h.Elements))) })
		add("arset", func(s *Step) { s.Do("ARSET", h.anyKey(s), strconv.Itoa(s.Pick(h.Elements)), s.Value(16)) })
	}
	return all
}
