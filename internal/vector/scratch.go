package vector

import (
	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/cpu"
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
	within         []Match
	tie            float64 // a distance that has turned up several times
	ties           int

	rows     [][]byte
	lines    []cpu.Address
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

func (s *Scratch) between(a, b ID) float64 { return s.distance(s.vector(a), s.vector(b)) }

func (s *Scratch) links(id ID, level int) []ID {
	if level == 0 {
		return list(arena.AsSlice[ID](s.index.ground.live(s.mem, id))).links()
	}
	return s.index.Links(s.mem, id, level)
}

// unseen marks IDs as seen, and returns those that were not. It has no branch on that, since
// none could be predicted.
func (s *Scratch) unseen(ids []ID) []ID {
	start := len(s.touched)
	touched, n := append(s.touched, ids...), start //nolint:gocritic // stored below, once it is cut to size
	for _, id := range ids {
		word := s.seen[id/64]
		s.seen[id/64] = word | 1<<(id%64)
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

// shortRowBytes is the size up to which all rows of a batch are prefetched whole.
const shortRowBytes = 4 * cpu.CacheLine

// measure returns the distances of some vectors from a row, until the next call. Waiting for
// memory costs more than the arithmetic, so the loads of all are started first. Of long rows
// that is only the start, and the rest follows one row ahead of its use.
func (s *Scratch) measure(row []byte, ids []ID) []Match {
	rows, lines, measured := s.rows[:0], s.lines[:0], s.measured[:0]
	long := len(row) > shortRowBytes
	for _, id := range ids {
		v := s.vector(id)
		rows, lines = append(rows, v), append(lines, cpu.AddressOf(&v[0]))
		for i := len(v) - 1; i > 0 && !long; i -= cpu.CacheLine {
			lines = append(lines, cpu.AddressOf(&v[i]))
		}
	}
	cpu.Prefetch(lines)
	for i, v := range rows {
		if long && i+1 < len(rows) {
			cpu.PrefetchBytes(rows[i+1])
		}
		measured = append(measured, Match{s.distance(row, v), ids[i]})
	}
	s.rows, s.lines, s.measured = rows, lines, measured
	return measured
}
