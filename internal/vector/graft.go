package vector

import (
	"slices"

	"github.com/sorrel-db/sorrel/internal/arena"
)

// These methods put a graph together from one that is remembered, when its vectors turn up in any
// order and some not at all. The index is consistent after each, but until the end it is fit only
// for exact searches.

// Plant is Add without links. A level of -1 has one drawn.
func (x *Index) Plant(m *arena.Mem, row []byte, level int) ID {
	if level < 0 {
		level = x.drawLevel(row)
	}
	return x.push(m, row, level)
}

// Link links two nodes, if both are on the level and have room.
func (x *Index) Link(m *arena.Mem, a, b ID, level int) {
	fits := func(id ID) bool { return level <= x.Level(m, id) && len(x.Links(m, id, level)) < x.Room(level) }
	if a == b || !fits(a) || !fits(b) || slices.Contains(x.Links(m, a, level), b) {
		return
	}
	x.link(m, a, b, level)
	for _, id := range [...]ID{a, b} {
		if x.Level(m, id) > x.TopLevel(m) || len(x.Links(m, x.entry, 0)) == 0 {
			x.entry = id
		}
	}
}

// Relink gives a node the links that Add would, beside those that it has.
func (x *Index) Relink(m *arena.Mem, s *Scratch, id ID, effort int) { s.open(m, x).weave(id, effort) }
