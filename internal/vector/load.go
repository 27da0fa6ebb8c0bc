package vector

import (
	"errors"
	"slices"

	"github.com/sorrel-db/sorrel/internal/arena"
)

// ErrBadGraph is the error for links that do not fit together.
var ErrBadGraph = errors.New("the links of a graph of vectors are inconsistent")

// Loader fills an empty index with a graph that has been saved, in which nodes go by any numbers.
// The index can be walked at any time, and used once Finish has succeeded.
type Loader struct {
	mem   *arena.Mem
	index *Index
	// Until Finish, links hold tickets, which numbers get as they first turn up.
	tickets map[uint64]ID
	ids     []ID // by ticket
	broken  bool
}

const unknown = MaxLen + 1

// Load returns a loader for an empty index with a graph.
func (x *Index) Load(m *arena.Mem) *Loader {
	return &Loader{mem: m, index: x, tickets: map[uint64]ID{}}
}

func (l *Loader) ticket(number uint64) ID {
	t, ok := l.tickets[number]
	if !ok {
		t = ID(len(l.ids))
		l.tickets[number], l.ids = t, append(l.ids, unknown)
	}
	return t
}

// Add adds a node, with the numbers of its neighbours on each of its 1 to MaxLevel+1 levels. Links
// for which it has no room are dropped.
func (l *Loader) Add(number uint64, row []byte, levels [][]uint64) ID {
	x, t := l.index, l.ticket(number)
	id := x.push(l.mem, row, len(levels)-1)
	l.broken = l.broken || l.ids[t] != unknown
	if l.ids[t] = id; len(levels)-1 > x.TopLevel(l.mem) {
		x.entry = id
	}
	for level, neighbours := range levels {
		links := x.edit(l.mem, id, level)
		for _, n := range neighbours[:min(len(neighbours), x.Room(level))] {
			links.add(l.ticket(n))
		}
	}
	return id
}

// Finish checks the links, in time linear in their number but for a logarithm.
func (l *Loader) Finish(s *Scratch) error {
	x := l.index
	if l.broken || len(l.ids) != x.Len() || !l.eachList(l.resolve) {
		return ErrBadGraph
	}
	s.open(l.mem, x)
	var oneWay []link
	ok := l.eachList(func(id ID, level int) bool {
		for _, other := range s.links(id, level) {
			theirs := s.links(other, level)
			if _, found := slices.BinarySearch(theirs, id); !found {
				if oneWay = append(oneWay, link{id, other, level}); len(theirs) < x.Room(level) {
					return false
				}
			}
		}
		return true
	})
	if !ok {
		return ErrBadGraph
	}
	for _, k := range oneWay {
		x.edit(l.mem, k.from, k.level).drop(k.to)
	}
	for _, k := range oneWay {
		if len(s.links(k.from, k.level)) == 0 {
			s.rescue(k.from, k.level)
		}
	}
	return nil
}

// link is one whose way back Add has dropped.
type link struct {
	from, to ID
	level    int
}

func (l *Loader) eachList(visit func(id ID, level int) bool) bool {
	for id := range l.index.nodes.rows {
		for level := range l.index.Level(l.mem, id) + 1 {
			if !visit(id, level) {
				return false
			}
		}
	}
	return true
}

// resolve turns a list's tickets into IDs, in order.
func (l *Loader) resolve(id ID, level int) bool {
	links := l.index.edit(l.mem, id, level).links()
	for i, t := range links {
		if links[i] = l.ids[t]; links[i] == id || level > 0 && l.index.Level(l.mem, links[i]) < level {
			return false
		}
	}
	slices.Sort(links)
	return len(slices.Compact(links)) == len(links)
}
