package workload

import (
	"fmt"
	"strings"
)

// documents holds what Hashes does, as JSON objects.
func documents(h Shape) Dataset {
	return Dataset{fmt.Sprint(h.Keys, " documents of ", h.Elements), h.Keys, func(s *Step) {
		members := make([]string, h.Elements)
		for i := range members {
			members[i] = `"` + Member(i) + `":"` + s.Value(16) + `"`
		}
		s.Do("JSON.SET", h.Key(s.Index), "$", "{"+strings.Join(members, ",")+"}")
	}}
}

// order returns a document of about 1 KB with strings, numbers and nesting.
func order(s *Step) string {
	lines := make([]string, 6)
	for i := range lines {
		lines[i] = fmt.Sprintf(`{"sku":"%s","title":"%s","quantity":%d,"price":%d.99,"gift":false}`,
			s.Value(10), s.Value(36), 1+s.Pick(9), s.Pick(200))
	}
	return fmt.Sprintf(`{"id":%d,"status":"shipped","created":"2024-03-01T12:30:00Z","customer":{"name":"%s","email":"%s@example.com",`+
		`"address":{"street":"%s","city":"%s","zip":"%05d"}},"tags":["web","repeat"],"lines":[%s],"note":"%s","coupon":null}`,
		s.Pick(million), s.Value(16), s.Value(12), s.Value(24), s.Value(10), s.Pick(99999), strings.Join(lines, ","), s.Value(80))
}

// jsonWorkloads race JSON commands against the peers' plain commands on the same data.
func jsonWorkloads() []Workload {
	const orders = 100_000
	var all []Workload
	add := func(name string, data Dataset, step func(*Step), peerData Dataset, peerStep func(*Step)) {
		all = append(all, Workload{Group: "json", Name: name, Depths: []int{16}, Data: data, Step: step,
			Peers: &Workload{Data: peerData, Step: peerStep}})
	}
	for _, h := range []Shape{small(), medium()} {
		add("get-field-"+h.Name, documents(h), func(s *Step) { s.Do("JSON.GET", h.anyKey(s), "$."+h.anyMember(s)) }, Hashes(h), h.hget)
		add("set-field-"+h.Name, documents(h), func(s *Step) {
			s.Do("JSON.SET", h.anyKey(s), "$."+h.anyMember(s), `"`+s.Value(16)+`"`)
		}, Hashes(h), h.hset)
	}
	whole := Dataset{"orders", orders, func(s *Step) { s.Do("JSON.SET", Name("ord:", s.Index), "$", order(s)) }}
	texts := Dataset{"orders as strings", orders, func(s *Step) { s.Do("SET", Name("ord:", s.Index), order(s)) }}
	add("get-1k", whole, func(s *Step) { s.Do("JSON.GET", s.Key("ord:", orders)) },
		texts, func(s *Step) { s.Do("GET", s.Key("ord:", orders)) })
	add("set-1k", whole, func(s *Step) { s.Do("JSON.SET", s.Key("ord:", orders), "$", order(s)) },
		texts, func(s *Step) { s.Do("SET", s.Key("ord:", orders), order(s)) })
	return all
}
