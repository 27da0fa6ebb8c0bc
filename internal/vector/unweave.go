package vector

import (
	"slices"
)

const (
	// mendGroup is how many of a removed node's neighbours are compared with each other at once.
	mendGroup = 64
	// rescueEffort is the effort of finding links for a node that is left with too few.
	rescueEffort = 64
)

// pair is two places in a group.
type pair struct {
	distance float64
	a, b     uint8
}

// unweave takes a node out of the graph, and links its neighbours to each other in its stead.
func (s *Scratch) unweave(id ID) {
	x := s.index
	if x.entry == id {
		x.entry = s.successor(id)
	}
	for level := x.Level(s.mem, id); level >= 0; level-- {
		s.bereft = append(s.bereft[:0], s.links(id, level)...)
		for _, neighbour := range s.bereft {
			x.unlink(s.mem, id, neighbour, level)
		}
		// Groups overlap by one, which ties them together.
		for i := 0; i < len(s.bereft)-1; i += mendGroup - 1 {
			s.mend(s.bereft[i:min(i+mendGroup, len(s.bereft))], level)
		}
		for _, neighbour := range s.bereft {
			if len(s.links(neighbour, level)) == 0 {
				s.rescue(neighbour, level)
			}
		}
	}
}

// successor returns a node on as high a level as possible, other than the entry.
func (s *Scratch) successor(entry ID) ID {
	x := s.index
	for level := x.Level(s.mem, entry); level >= 0; level-- {
		if links := s.links(entry, level); len(links) > 0 {
			return slices.MaxFunc(links, func(a, b ID) int { return x.Level(s.mem, a) - x.Level(s.mem, b) })
		}
	}
	if entry == 0 && x.Len() > 1 {
		return 1
	}
	return 0
}

// mend links nodes that have lost a common neighbour, nearest pairs first: each gets one link in
// place of the lost one, and more if that is needed for a path between any two.
func (s *Scratch) mend(group []ID, level int) {
	var part [mendGroup]uint8 // the same for nodes between which there is a path
	var repaid [mendGroup]bool
	for i := range part {
		part[i] = uint8(i)
	}
	join := func(a, b uint8) {
		for i := 0; a != b && i < len(group); i++ {
			if part[i] == b {
				part[i] = a
			}
		}
	}
	s.pairs = s.pairs[:0]
	for a, id := range group {
		links := s.links(id, level)
		for b, m := range s.measure(s.vector(id), group[:a]) {
			if slices.Contains(links, m.ID) {
				join(part[a], part[b])
			} else {
				s.pairs = append(s.pairs, pair{m.Distance, uint8(a), uint8(b)})
			}
		}
	}
	slices.SortFunc(s.pairs, func(p, q pair) int { return nearer(Match{Distance: p.distance}, Match{Distance: q.distance}) })
	for _, p := range s.pairs {
		if (part[p.a] != part[p.b] || !repaid[p.a] && !repaid[p.b]) && s.connect(group[p.a], Match{p.distance, group[p.b]}, level) {
			join(part[p.a], part[p.b])
			repaid[p.a], repaid[p.b] = true, true
		}
	}
}

// rescue finds links for a node that has none on a level.
func (s *Scratch) rescue(id ID, level int) {
	if level <= s.index.TopLevel(s.mem) {
		s.descend(s.vector(id), level)
		s.weaveLevel(id, level, rescueEffort)
	}
}
