package workload

import "fmt"

func pubsubWorkloads() []Workload {
	var all []Workload
	for _, subscribers := range []int{1, 100, 1000} {
		w := messaging(fmt.Sprint("publish-to-", subscribers), Dataset{}, func(s *Step) {
			s.Do("PUBLISH", "news", s.Value(32))
		})
		w.Subscribers, w.Subscription = subscribers, [][]string{{"SUBSCRIBE", "news"}}
		all = append(all, w)
	}
	const patterns = 10_000 // Each message matches exactly one.
	w := messaging(fmt.Sprint("publish-past-", patterns, "-patterns"), Dataset{}, func(s *Step) {
		s.Do("PUBLISH", s.Key("room:", patterns)+":chat", s.Value(32))
	})
	w.Subscribers = 1
	for i := range patterns {
		w.Subscription = append(w.Subscription, []string{"PSUBSCRIBE", Name("room:", i) + ":*"})
	}
	return append(all, w)
}
