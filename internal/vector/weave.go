package vector

import (
	"slices"
)

// weave links a node into the graph.
func (s *Scratch) weave(id ID, effort int) {
	x := s.index
	own, top := x.Level(s.mem, id), x.TopLevel(s.mem)
	s.descend(s.vector(id), own)
	for level := min(own, top); level >= 0; level-- {
		s.weaveLevel(id, level, effort)
	}
	if own > top {
		x.entry = id
	}
}

// weaveLevel links a node to what a search from best finds, and leaves that in best.
func (s *Scratch) weaveLevel(id ID, level, effort int) {
	x := s.index
	q := Query{Row: s.vector(id)}
	// The node itself is no place to start from if it has no links.
	if len(s.best) == 0 || len(s.best) == 1 && s.best[0].ID == id && id != x.entry {
		s.best = append(s.best[:0], s.measureOne(q.Row, x.entry))
	}
	s.explore(&q, max(effort, int(x.M)), level)
	s.forget()
	s.best.sort()
	s.best = slices.DeleteFunc(s.best, func(m Match) bool { return m.ID == id })
	s.attach(id, level)
}

// fewLinks is the number of links below which a node is given any that can be had, and loses none.
func (x *Index) fewLinks() int { return min(max(int(x.M)/4, 2), 8) }

// attach links a node to some of best, which is in order: to those that no nearer neighbour hides.
// Links that lead in different directions are what keeps clusters connected.
func (s *Scratch) attach(id ID, level int) {
	x := s.index
	s.chosen = s.chosen[:0]
	for _, c := range s.best {
		if len(s.chosen) == int(x.M) {
			return
		}
		if !s.hidden(c, s.chosen) && s.connect(id, c, level) {
			s.chosen = append(s.chosen, c)
		}
	}
	for _, c := range s.best {
		if len(s.links(id, level)) >= x.fewLinks() {
			return
		}
		s.connect(id, c, level)
	}
}

// mostBlockers bounds the work of hidden where M is large.
const mostBlockers = 64

// hidden reports whether one of a node's neighbours is nearer to c than the node is. Of several
// copies of a vector, one hides the rest.
func (s *Scratch) hidden(c Match, neighbours []Match) bool {
	row := s.vector(c.ID)
	var ids [4]ID
	for some := range slices.Chunk(neighbours[:min(len(neighbours), mostBlockers)], len(ids)) {
		for i, n := range some {
			ids[i] = n.ID
		}
		for i, m := range s.measure(row, ids[:len(some)]) {
			if m.Distance < c.Distance || m.Distance == c.Distance && some[i].Distance == c.Distance {
				return true
			}
		}
	}
	return false
}

// connect links two nodes, unless one is full and would rather keep the links that it has.
func (s *Scratch) connect(a ID, b Match, level int) bool {
	if slices.Contains(s.links(a, level), b.ID) {
		return true
	}
	lostByA, ok := s.sacrifice(a, b, level)
	if !ok {
		return false
	}
	lostByB, ok := s.sacrifice(b.ID, Match{b.Distance, a}, level)
	if !ok {
		return false
	}
	if lostByA != a {
		s.index.unlink(s.mem, a, lostByA, level)
	}
	if lostByB != b.ID {
		s.index.unlink(s.mem, b.ID, lostByB, level)
	}
	s.index.link(s.mem, a, b.ID, level)
	return true
}

// mostTrials is how many of a full node's farthest links are tested for being hidden.
const mostTrials = 12

// sacrifice returns the neighbour that a node gives up for a newcomer, or the node itself if it has
// room. That is the farthest that a nearer one hides, or else the farthest, among those that can
// spare the link. It fails if that is the newcomer.
func (s *Scratch) sacrifice(id ID, newcomer Match, level int) (ID, bool) {
	links := s.links(id, level)
	if len(links) < s.index.Room(level) {
		return id, true
	}
	s.rivals = append(append(s.rivals[:0], s.measure(s.vector(id), links)...), newcomer)
	slices.SortFunc(s.rivals, nearer)
	loser, trials, few := id, 0, s.index.fewLinks()
	for i := len(s.rivals) - 1; i >= 0 && trials < mostTrials; i-- {
		rival, kept := s.rivals[i], len(s.links(s.rivals[i].ID, level))
		if rival.ID != newcomer.ID {
			kept--
		}
		if kept < min(few, s.index.Room(level)-1) {
			continue
		}
		if trials++; trials == 1 {
			loser = rival.ID
		}
		if s.hidden(rival, s.rivals[:i]) {
			loser = rival.ID
			break
		}
	}
	return loser, loser != id && loser != newcomer.ID
}
