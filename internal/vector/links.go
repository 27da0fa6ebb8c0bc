package vector

import (
	"fmt"
	"slices"

	"github.com/sorrel-db/sorrel/internal/arena"
)

// A list is a node's links on one level: their number, their IDs, and room for more.
type list []ID

func (l list) links() []ID { return l[1 : 1+l[0]] }

func (l list) add(id ID) {
	l[0]++
	l[l[0]] = id
}

func (l list) drop(id ID) {
	l[1+slices.Index(l.links(), id)] = l[l[0]]
	l[0]--
}

// Room returns the most links that a node has on a level.
func (x *Index) Room(level int) int {
	if level == 0 {
		return 2 * int(x.M)
	}
	return int(x.M)
}

func (x *Index) listBytes(level int) int { return 4 * (1 + x.Room(level)) }

// Links returns, for reading, the neighbours of a node on one of its levels.
func (x *Index) Links(m *arena.Mem, id ID, level int) []ID {
	if level == 0 {
		return list(arena.AsSlice[ID](x.ground.read(m, id))).links()
	}
	upper := m.Read(arena.GetRef(x.node(m, id).upper[:]))
	return list(arena.AsSlice[ID](upper[(level-1)*x.listBytes(1):])).links()
}

func (x *Index) edit(m *arena.Mem, id ID, level int) list {
	if level == 0 {
		return arena.AsSlice[ID](x.ground.write(m, id))
	}
	size := x.listBytes(1)
	return arena.AsSlice[ID](m.WritePart(arena.GetRef(x.node(m, id).upper[:]), (level-1)*size, size))
}

func (x *Index) link(m *arena.Mem, a, b ID, level int) {
	x.edit(m, a, level).add(b)
	x.edit(m, b, level).add(a)
}

func (x *Index) unlink(m *arena.Mem, a, b ID, level int) {
	x.edit(m, a, level).drop(b)
	x.edit(m, b, level).drop(a)
}

// renumber makes all that point at one ID point at another.
func (x *Index) renumber(m *arena.Mem, from, to ID) {
	if x.entry == from {
		x.entry = to
	}
	for level := range x.Level(m, from) + 1 {
		for _, neighbour := range x.Links(m, from, level) {
			links := x.edit(m, neighbour, level).links()
			links[slices.Index(links, from)] = to
		}
	}
}

// Check reads the whole graph and reports the first broken invariant.
func (x *Index) Check(m *arena.Mem) error {
	n := x.nodes.rows
	if x.vectors.rows != n || x.M > 0 && x.ground.rows != n || x.entry >= max(n, 1) {
		return fmt.Errorf("vector: %d nodes have %d vectors, %d lists and the entry %d", n, x.vectors.rows, x.ground.rows, x.entry)
	}
	for id := ID(0); id < n && x.M > 0; id++ {
		for level := range x.Level(m, id) + 1 {
			links := x.Links(m, id, level)
			for i, other := range links {
				if other >= n || other == id || i >= x.Room(level) || slices.Contains(links[:i], other) ||
					x.Level(m, other) < level || !slices.Contains(x.Links(m, other, level), id) {
					return fmt.Errorf("vector: the link from %d to %d on level %d is wrong", id, other, level)
				}
			}
		}
	}
	return nil
}
