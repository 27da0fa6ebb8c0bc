package workload

import "strconv"

// sketches are HyperLogLogs that have each seen the shape's number of elements.
func sketches(h Shape) Dataset {
	return h.fill("HyperLogLogs", "PFADD", func(s *Step, i int, args []string) []string {
		return append(args, h.visitor(s.Index, i))
	})
}

func (h Shape) visitor(key, i int) string { return Name("vis:", key*h.Elements+i) }

// revisit adds an element that the sketch has seen, so that a sparse one stays sparse.
func (h Shape) revisit(s *Step) {
	key := s.Pick(h.Keys)
	s.Do("PFADD", h.Key(key), h.visitor(key, s.Pick(h.Elements)))
}

func bitmaps(keys, size int) Dataset {
	return Dataset{strconv.Itoa(keys) + " bitmaps", keys, func(s *Step) {
		s.Do("SET", Name("bits:", s.Index), s.Value(size))
	}}
}

func countingWorkloads() []Workload {
	const bigBitmaps, smallBitmaps = 64, million
	sparse, dense := medium(), Shape{"dense", 500, 4000}
	big := bitmaps(bigBitmaps, 1<<20)
	setbit := func(keys, size int) func(*Step) {
		return func(s *Step) {
			s.Do("SETBIT", s.Key("bits:", keys), strconv.Itoa(s.Pick(8*size)), strconv.Itoa(s.Pick(2)))
		}
	}
	bitop := func(op string) Workload {
		return bulk("bitop-"+op+"-1mb", big, func(s *Step) {
			s.Do("BITOP", op, s.Key("out:", 8), s.Key("bits:", bigBitmaps), s.Key("bits:", bigBitmaps))
		})
	}
	return []Workload{
		messaging("pfadd-sparse", sketches(sparse), sparse.revisit),
		messaging("pfcount-cached", sketches(dense), func(s *Step) { s.Do("PFCOUNT", dense.anyKey(s)) }),
		messaging("pfcount-union", sketches(dense), func(s *Step) { s.Do("PFCOUNT", dense.anyKey(s), dense.anyKey(s)) }),
		bulk("pfmerge-dense", sketches(dense), func(s *Step) {
			s.Do("PFMERGE", s.Key("out:", 8), dense.anyKey(s), dense.anyKey(s), dense.anyKey(s))
		}),
		messaging("pfadd-dense", private(sketches(dense)), func(s *Step) { s.Do("PFADD", dense.anyKey(s), s.Serial()) }),
		messaging("setbit-small", bitmaps(smallBitmaps, 46), setbit(smallBitmaps, 46)),
		messaging("setbit-1mb", big, setbit(bigBitmaps, 1<<20)),
		bulk("bitcount-1mb", big, func(s *Step) { s.Do("BITCOUNT", s.Key("bits:", bigBitmaps)) }),
		bitop("and"),
		bitop("xor"),
	}
}
