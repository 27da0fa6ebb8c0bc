package vector

import (
	"math"
	"slices"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/cpu"
)

// Query says which vectors are sought.
type Query struct {
	// Row is the vector to compare with.
	Row []byte
	// Count is the most matches that are returned, and above zero.
	Count int
	// Effort is how many near vectors a search of the graph keeps in view, if that is more than
	// Count. More finds the truly nearest more often, and takes longer.
	Effort int
	// Ranged leaves out what is farther than Radius. The graph is then also followed through all
	// within Radius times 1+Slack, and Count does not add to the effort.
	Ranged        bool
	Radius, Slack float64
	// Accept, if not nil, says which vectors may match. The graph is followed through the others too.
	Accept func(ID) bool
	// Budget, unless 0, is the most nodes that a search of the graph goes through.
	Budget int
	// Exact asks for a scan of all vectors.
	Exact bool
	// Stop, if not nil, is asked every few microseconds whether to give up. The matches are then
	// those found so far.
	Stop func() bool
}

func (q *Query) accepts(id ID) bool { return q.Accept == nil || q.Accept(id) }
func (q *Query) stops() bool        { return q.Stop != nil && q.Stop() }

const (
	// visitsPerEffort is about how many vectors a search of the graph measures for each unit of
	// effort. A scan of no more than that is as quick.
	visitsPerEffort = 8
	scanBatch       = 32
	fewTies         = 4
)

// Search returns the nearest vectors, nearest first. They are good until the Scratch's next use.
func (x *Index) Search(m *arena.Mem, s *Scratch, q *Query) []Match {
	count := min(q.Count, x.Len())
	effort := max(q.Effort, count)
	if q.Ranged {
		effort = max(q.Effort, 1)
	}
	if !q.Exact && x.M > 0 && (x.Len()/visitsPerEffort > effort || q.Budget > 0 && q.Budget < x.Len()) {
		s.open(m, x).descend(q.Row, 0)
		// A search that runs dry before it has seen everything is confined to a part of the graph.
		confined := s.explore(q, effort, 0) && len(s.touched) < x.Len()
		if s.forget(); q.Ranged {
			s.best, s.within = s.within, s.best
		}
		for !q.Ranged && len(s.best) > count {
			s.best.pop()
		}
		if !confined {
			return s.results(q)
		}
	}
	s.open(m, x).beginScan(q)
	var batch [scanBatch]ID
	for from := 0; from < x.Len() && !q.stops(); from += scanBatch {
		for i := range batch {
			batch[i] = ID(from + i)
		}
		s.consider(q, batch[:min(scanBatch, x.Len()-from)])
	}
	return s.results(q)
}

// PrefersScan reports whether scanning the vectors that pass a filter is likely to be quicker than
// searching the graph, whose cost grows as they get rarer.
func (x *Index) PrefersScan(passing, effort int) bool {
	return x.M == 0 || float64(passing)*float64(passing) <= 2*visitsPerEffort*float64(effort)*float64(x.Len())
}

// SearchAmong is an exact Search of some vectors.
func (x *Index) SearchAmong(m *arena.Mem, s *Scratch, q *Query, ids []ID) []Match {
	for s.open(m, x).beginScan(q); len(ids) > 0 && !q.stops(); ids = ids[min(scanBatch, len(ids)):] {
		s.consider(q, ids[:min(scanBatch, len(ids))])
	}
	return s.results(q)
}

// In a scan best is a plain list, which is cut back whenever it has doubled. Among equally near
// vectors those with the lowest IDs are thus kept.
func (s *Scratch) beginScan(q *Query) {
	if s.best, s.bound = s.best[:0], math.Inf(1); q.Ranged {
		s.bound = q.Radius
	}
}

func (s *Scratch) consider(q *Query, ids []ID) {
	for _, m := range s.measure(q.Row, ids) {
		if m.Distance <= s.bound && q.accepts(m.ID) {
			s.best = append(s.best, m)
		}
	}
	if len(s.best)/2 > q.Count {
		s.best = s.results(q)
		s.bound = s.best[q.Count-1].Distance
	}
}

func (s *Scratch) results(q *Query) []Match {
	found := []Match(s.best)
	slices.SortFunc(found, nearer)
	return found[:min(len(found), q.Count)]
}

// descend leaves in best the node from which to search a level: the nearest that a greedy walk
// over those above it finds.
func (s *Scratch) descend(row []byte, to int) {
	at := s.measureOne(row, s.index.entry)
	for level := s.index.TopLevel(s.mem); level > to; {
		from := at.ID
		for _, m := range s.measure(row, s.unseen(s.links(from, level))) {
			if m.Distance < at.Distance {
				at = m
			}
		}
		if at.ID == from {
			level--
		}
	}
	s.forget()
	s.best = append(s.best[:0], at)
}

// explore searches one level from the nodes in best, and leaves there the nearest that it has
// found, as many as effort. It reports whether it ran out of nodes. The caller calls forget.
func (s *Scratch) explore(q *Query, effort, level int) (dry bool) {
	reach := math.Inf(-1)
	if q.Ranged {
		reach = q.Radius + math.Abs(q.Radius)*q.Slack
	}
	s.starts = append(s.starts[:0], s.best...)
	batch := s.starts
	for _, m := range batch {
		s.unseen([]ID{m.ID})
	}
	s.best, s.frontier, s.within = s.best[:0], s.frontier[:0], s.within[:0]
	s.tie, s.ties = math.NaN(), 0
	for steps, from := 1, math.NaN(); ; steps++ {
		for _, m := range batch {
			if len(s.best) < effort || m.Distance < s.best[0].Distance || m.Distance <= reach {
				s.admit(q, m, effort, m.Distance == from)
			}
		}
		if len(s.frontier) == 0 {
			return len(s.best) < effort
		}
		next := s.frontier.pop()
		if from = -next.Distance; len(s.best) == effort && from > s.best[0].Distance && from > reach {
			return false
		}
		if q.Budget > 0 && steps >= q.Budget || steps%8 == 0 && q.stops() {
			return false
		}
		if level == 0 && len(s.frontier) > 0 {
			cpu.PrefetchBytes(s.index.ground.live(s.mem, s.frontier[0].ID))
		}
		batch = s.measure(q.Row, s.unseen(s.links(next.ID, level)))
	}
}

// admit takes a node into view. One that is tied with the node that led to it is probably a copy of
// that. No more of those are kept than can be returned, or they would crowd out all ways onward.
func (s *Scratch) admit(q *Query, m Match, effort int, tied bool) {
	switch accepted := q.accepts(m.ID); {
	case q.Ranged:
		// The filter has no say in where a ranged search goes.
		if s.best.offer(m, effort); accepted && m.Distance <= q.Radius {
			s.within = append(s.within, m)
		}
	case accepted && tied:
		if s.tie != m.Distance {
			s.tie, s.ties = m.Distance, 0
		}
		if s.ties++; s.ties <= max(q.Count, fewTies) {
			s.best.offer(m, effort)
		} else if s.ties > 2*effort {
			return
		}
	case accepted:
		s.best.offer(m, effort)
	}
	s.frontier.push(Match{-m.Distance, m.ID})
}
