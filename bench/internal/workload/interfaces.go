package workload

import (
	"slices"
	"strconv"
)

// A call is a command with one key, which is its first argument.
type call struct {
	name     string
	data     Dataset
	commands func(*Step) [][]string
	// hasRESP3 says that the group pipelined has it in RESP3 already.
	hasRESP3 bool
}

func mainCalls() []call {
	h, one := small(), func(args ...string) [][]string { return [][]string{args} }
	return []call{
		{"get", Strings(million), func(s *Step) [][]string { return one("GET", s.Key(KeyPrefix, million)) }, true},
		{"set", Strings(million), func(s *Step) [][]string { return one("SET", s.Key(KeyPrefix, million), s.Value(32)) }, false},
		{"incr", Counters(million), func(s *Step) [][]string { return one("INCR", s.Key("ctr:", million)) }, false},
		{"hset", Hashes(h), func(s *Step) [][]string { return one("HSET", h.anyKey(s), h.anyMember(s), s.Value(16)) }, false},
		{"hgetall", Hashes(h), func(s *Step) [][]string { return one("HGETALL", h.anyKey(s)) }, true},
		{"lpush-rpop", Lists(h), func(s *Step) [][]string {
			key := h.anyKey(s)
			return [][]string{{"LPUSH", key, s.Value(16)}, {"RPOP", key}}
		}, false},
		{"zadd", SortedSets(h), func(s *Step) [][]string { return one("ZADD", h.anyKey(s), score(s), h.anyMember(s)) }, false},
		{"zrange", SortedSets(h), func(s *Step) [][]string {
			return one("ZRANGE", h.anyKey(s), "0", strconv.Itoa(h.Elements-1), "WITHSCORES")
		}, false},
	}
}

func (c call) send(s *Step) {
	for _, args := range c.commands(s) {
		s.Do(args...)
	}
}

// inTransaction puts six steps into one, so that they outweigh MULTI and EXEC.
func (c call) inTransaction(s *Step) {
	s.Do("MULTI")
	for range 6 {
		c.send(s)
	}
	s.Do("EXEC")
}

// interfaceWorkloads send the main commands in RESP3, in transactions and from a script.
func interfaceWorkloads() (all []Workload) {
	const relay = "return redis.call(ARGV[1], KEYS[1], unpack(ARGV, 2))"
	digest := sha(relay)
	for _, c := range mainCalls() {
		rows := []Workload{
			pipelined(c.name+"-multi", c.data, c.inTransaction),
			scripted(c.name+"-script", c.data, func(s *Step) {
				for _, args := range c.commands(s) {
					s.Do(slices.Concat([]string{"EVALSHA", digest, "1", args[1], args[0]}, args[2:])...)
				}
			}, relay),
		}
		if !c.hasRESP3 {
			rows = append(rows, resp3(pipelined(c.name, c.data, c.send)))
		}
		for _, w := range rows {
			w.Group, w.Depths = "interfaces", w.Depths[:1]
			all = append(all, w)
		}
	}
	return all
}
