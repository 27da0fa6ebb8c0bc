package workload

import (
	"fmt"
	"strconv"
)

// Streams have entries of two fields, with the IDs 1-0, 2-0 and so on.
func Streams(h Shape) Dataset {
	return Dataset{fmt.Sprint(h.Keys, " streams of ", h.Elements), h.Keys * h.Elements, func(s *Step) {
		id := strconv.Itoa(s.Index%h.Elements + 1)
		s.Do("XADD", h.Key(s.Index/h.Elements), id, "user", s.Value(8), "event", s.Value(16))
	}}
}

func (h Shape) xadd(s *Step) {
	s.Do("XADD", h.anyKey(s), "MAXLEN", "~", strconv.Itoa(h.Elements), "*", "user", s.Value(8), "event", s.Value(16))
}

// consume adds an entry, reads it as a group and acknowledges it. XACK needs the
// ID ahead of time, and given IDs must rise, so each connection has its own streams.
func consume() Workload {
	const perConn = 20
	groups := Dataset{"consumer groups", Connections * perConn, func(s *Step) {
		key := Name(digits("jobs:", s.Index/perConn, len(connMark)), s.Index%perConn)
		s.Do("XGROUP", "CREATE", key, "workers", "$", "MKSTREAM")
		for i := range 100 {
			s.Do("XADD", key, strconv.Itoa(i+1), "job", s.Value(32))
		}
		s.Do("XGROUP", "SETID", key, "workers", "$")
	}}
	return messaging("xadd-xreadgroup-xack", groups, func(s *Step) {
		key, id := s.Key("jobs:"+s.Conn(), perConn), s.Serial()+"-0"
		s.Do("XADD", key, "MAXLEN", "~", "100", id, "job", s.Value(32))
		s.Do("XREADGROUP", "GROUP", "workers", "worker", "COUNT", "1", "STREAMS", key, ">")
		s.Do("XACK", key, "workers", id)
	})
}

func streamWorkloads() []Workload {
	all := []Workload{consume()}
	for _, h := range []Shape{medium(), Huge(million)} {
		all = append(all,
			messaging("xrange-"+h.Name, Streams(h), func(s *Step) {
				s.Do("XRANGE", h.anyKey(s), strconv.Itoa(1+s.Pick(h.Elements-9)), "+", "COUNT", "10")
			}),
			messaging("xadd-"+h.Name, private(Streams(h)), h.xadd))
	}
	return all
}
