package vector

import (
	"github.com/sorrel-db/sorrel/internal/arena"
)

// Scratch is the memory that one goroutine works in, on any index. The zero Scratch is ready for
// use. Once it has grown to the work, nothing allocates.
type Scratch struct {
	ruler
	mem   *arena.Mem
	index *Index

	seen    []uint64 // a bit for each ID; all clear between searches
	touched []ID     // those whose bits are set
	// frontier has the nodes whose links are yet to be followed, with their distances negated.
	frontier, best heap
	starts, within []Match
	tie            float64 // a distance that has turned up several times
	bound          float64 // of a scan: what is farther is no match
	ties           int

	rows     [][]byte
	sums     []float64
	measured []Match

	chosen, rivals []Match
	bereft         []ID
	pairs          []pair
}

// open points the scratch at an index, through a Mem that has no View.
func (s *Scratch) open(m *arena.Mem, x *Index) *Scratch {
	if s.mem, s.index = m, x; s.Space != x.Space {
		s.ruler = newRuler(x.Space)
	}
	if words := x.Len()/64 + 1; words > len(s.seen) {
		s.seen = make([]uint64, words+words/4)
	}
	return s
}

func (s *Scratch) vector(id ID) []byte { return s.index.vectors.live(s.mem, id) }

func (s *Scratch) measureOne(row []byte, id ID) Match { return s.measure(row, []ID{id})[0] }

func (s *Scratch) links(id ID, level int) []ID {
	if level == 0 {
		return list(arena.AsSlice[ID](s.index.ground.live(s.mem, id))).links()
	}
	return s.index.Links(s.mem, id, level)
}

// unseen marks IDs as seen, and returns those that were not. It has no branch on that, since
// none could be predicted.
func (s *Scratch) unseen(ids []ID) []ID {
	seen, start := s.seen, len(s.touched)
	touched, n := append(s.touched, ids...), start //nolint:gocritic // stored below, once it is cut to size
	for _, id := range ids {
		word := seen[id/64]
		seen[id/64] = word | 1<<(id%64)
		touched[n] = id
		n += int(^word >> (id % 64) & 1)
	}
	s.touched = touched[:n]
	return touched[start:n]
}

func (s *Scratch) forget() {
	for _, id := range s.touched {
		s.seen[id/64] = 0
	}
	s.touched = s.touched[:0]
}

// measure returns the distances of some vectors from a row, until the next call. The more there
// are, the more of the waits for memory overlap.
func (s *Scratch) measure(row []byte, ids []ID) []Match {
	n := len(ids)
	if n > len(s.rows) {
		s.rows, s.sums, s.measured = make([][]byte, 2*n), make([]float64, 2*n), make([]Match, 2*n)
	}
	rows, sums, measured := s.rows[:n], s.sums[:n], s.measured[:n]
	s.index.vectors.gather(s.mem, ids, rows)
	s.distances(row, rows, sums)
	for i, id := range ids {
		measured[i] = Match{sums[i], id}
	}
	return measured
}
