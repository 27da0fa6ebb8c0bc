package workload

import (
	"fmt"
	"strconv"
)

// KeyPrefix makes names of 16 bytes, the keys of Strings.
const KeyPrefix = "key:s:"

// Strings is n keys of 16 bytes with values of 32.
func Strings(n int) Dataset {
	return inChunks(fmt.Sprint(n, " strings"), n, []string{"MSET"}, func(s *Step, args []string) []string {
		return append(args, Name(KeyPrefix, s.Index), s.Value(32))
	})
}

// StringsBySet is like Strings but writes one key to a command, with options.
func StringsBySet(n int, options ...string) Dataset {
	return Dataset{fmt.Sprint(n, " strings by SET ", options), n, func(s *Step) {
		s.Do(append([]string{"SET", Name(KeyPrefix, s.Index), s.Value(32)}, options...)...)
	}}
}

// Counters is n keys of 14 bytes that hold numbers below 1000.
func Counters(n int) Dataset {
	return inChunks(fmt.Sprint(n, " counters"), n, []string{"MSET"}, func(s *Step, args []string) []string {
		return append(args, Name("ctr:", s.Index), strconv.Itoa(s.Pick(1000)))
	})
}

// Get reads a random key of Strings(1_000_000).
func Get(s *Step) { s.Do("GET", s.Key(KeyPrefix, million)) }

func set(s *Step)  { s.Do("SET", s.Key(KeyPrefix, million), s.Value(32)) }
func incr(s *Step) { s.Do("INCR", s.Key("ctr:", million)) }

func mget(s *Step) {
	args := append(make([]string, 0, 11), "MGET")
	for range 10 {
		args = append(args, s.Key(KeyPrefix, million))
	}
	s.Do(args...)
}

func mset(s *Step) {
	args := append(make([]string, 0, 21), "MSET")
	for range 10 {
		args = append(args, s.Key(KeyPrefix, million), s.Value(32))
	}
	s.Do(args...)
}

func stringWorkloads() []Workload {
	values, counters := Strings(million), Counters(million)
	return []Workload{
		pipelined("get", values, Get),
		resp3(pipelined("get", values, Get)),
		pipelined("set", values, set),
		pipelined("mget10", values, mget),
		pipelined("mset10", values, mset),
		pipelined("multi-get-set", values, func(s *Step) {
			s.Do("MULTI")
			Get(s)
			set(s)
			s.Do("EXEC")
		}),
		pipelined("set-ex", StringsBySet(million, "EX", "3600"), func(s *Step) {
			s.Do("SET", s.Key(KeyPrefix, million), s.Value(32), "EX", "3600")
		}),
		pipelined("incr", counters, incr),
		pipelined("multi-transfer", counters, func(s *Step) {
			s.Do("MULTI")
			s.Do("DECRBY", s.Key("ctr:", million), "5")
			s.Do("INCRBY", s.Key("ctr:", million), "5")
			s.Do("EXEC")
		}),
		unpipelined("get", values, Get),
		unpipelined("set", values, set),
		unpipelined("mget10", values, mget),
		unpipelined("incr", counters, incr),
	}
}

func largeWorkloads() []Workload {
	const totalKB = 256 << 10
	var all []Workload
	for _, size := range []struct {
		kb     int
		depths []int
	}{{1, []int{1, 16}}, {16, []int{1, 16}}, {128, []int{1}}, {1024, []int{1}}} {
		keys, value := totalKB/size.kb, text(0, size.kb<<10)
		name := fmt.Sprint(size.kb, "kb")
		data := Dataset{name + " values", keys, func(s *Step) { s.Do("SET", Name("blob:", s.Index), value) }}
		all = append(all,
			Workload{Group: "large", Name: "get-" + name, Depths: size.depths, Data: data,
				Step: func(s *Step) { s.Do("GET", s.Key("blob:", keys)) }},
			Workload{Group: "large", Name: "set-" + name, Depths: size.depths, Data: data,
				Step: func(s *Step) { s.Do("SET", s.Key("blob:", keys), value) }})
	}
	return all
}
