package nearest

import (
	"encoding/binary"
	"errors"
	"iter"
	"math"

	"github.com/sorrel-db/sorrel/internal/vector"
)

// A saved graph has links and no vectors, which come back from the documents. It is a run of nodes:
//
//	print           8 bytes
//	highest level   1 byte
//	for each level  the number of links, then the places of their nodes in the run, all as varints
//
// It is only advice. A vector gets its links back if its print is there, and a link only if both
// ends have it. So the graph may be saved piece by piece while it changes, and be restored over
// data that has changed since: what does not fit is linked anew.

// ErrDamaged is the error for a saved graph that cannot be read.
var ErrDamaged = errors.New("a saved graph of vectors is damaged")

const (
	absent = math.MaxUint32
	// A step of saving or of settling holds the store's lock for about a millisecond.
	savedPerStep, checkedPerStep, relinkedPerStep = 4096, 1024, 4
)

// memory is a saved graph that is being restored.
type memory struct {
	saved   []byte
	offsets []int             // of the nodes, after their prints
	places  map[uint64]uint32 // by print
	ids     []vector.ID       // by place, or absent
	// gathering is set until all documents are there. Then the nodes below unsettled are checked.
	gathering bool
	unsettled int
}

// Save appends to a saved graph the nodes from one on, or some of them. It returns the node at which
// to go on, or 0 at the end.
func (f *Field) Save(saved []byte, from int) (_ []byte, next int) {
	if f.memory != nil {
		return append(saved, f.memory.saved...), 0 // the graph itself has gaps
	}
	end := min(from+savedPerStep, f.graph.Len())
	for id := vector.ID(from); int(id) < end && f.graph.M > 0; id++ {
		top := f.graph.Level(f.mem, id)
		saved = append(binary.LittleEndian.AppendUint64(saved, f.label(id).print), byte(top))
		for level := range top + 1 {
			links := f.graph.Links(f.mem, id, level)
			saved = binary.AppendUvarint(saved, uint64(len(links)))
			for _, other := range links {
				saved = binary.AppendUvarint(saved, uint64(other))
			}
		}
	}
	if end == f.graph.Len() || f.graph.M == 0 {
		end = 0
	}
	return saved, end
}

// Remember gives a new field a saved graph, which it keeps. Until Settle is done, searches are scans.
func (f *Field) Remember(saved []byte) error {
	m := &memory{saved: saved, places: map[uint64]uint32{}, gathering: true}
	for rest := saved; len(rest) > 0; {
		if len(rest) <= 8 || rest[8] > vector.MaxLevel {
			return ErrDamaged
		}
		m.places[binary.LittleEndian.Uint64(rest)] = uint32(len(m.offsets))
		m.offsets, m.ids = append(m.offsets, len(saved)-len(rest)+8), append(m.ids, absent)
		var ok bool
		if rest, ok = eachLink(rest[8:], func(int, uint64) bool { return true }); !ok {
			return ErrDamaged
		}
	}
	if f.graph.M > 0 && len(saved) > 0 {
		f.memory = m
	}
	return nil
}

// eachLink reads a node from its highest level on, and returns what follows it.
func eachLink(node []byte, visit func(level int, place uint64) bool) (rest []byte, ok bool) {
	rest, ok = node[1:], true
	next := func() uint64 {
		n, size := binary.Uvarint(rest)
		rest, ok = rest[max(size, 0):], ok && size > 0
		return n
	}
	for level := 0; level <= int(node[0]) && ok; level++ {
		n := next()
		for ok = ok && n <= 2*vector.MaxM; n > 0 && ok; n-- {
			ok = visit(level, next()) && ok
		}
	}
	return rest, ok
}

func (m *memory) node(place uint32) []byte { return m.saved[m.offsets[place]:] }

// links yields the level and the place of each link of a node.
func (m *memory) links(place uint32) iter.Seq2[int, uint64] {
	return func(yield func(int, uint64) bool) { eachLink(m.node(place), yield) }
}

func (m *memory) hasLink(from, to uint32, level int) bool {
	for l, place := range m.links(from) {
		if l == level && place == uint64(to) {
			return true
		}
	}
	return false
}

// note records where the vector with a print is now. m may be nil.
func (m *memory) note(print uint64, id vector.ID) {
	if m == nil {
		return
	}
	if place, known := m.places[print]; known {
		m.ids[place] = id
	}
}

func (m *memory) bytes() int64 {
	const perNode = 40
	if m == nil {
		return 0
	}
	return int64(len(m.saved) + perNode*len(m.ids))
}

// plant stores the writer's row with those of its saved links whose other end is there.
func (f *Field) plant(print uint64) vector.ID {
	m := f.memory
	own, known := m.places[print]
	if !known {
		return f.graph.Plant(f.mem, f.row, -1)
	}
	id := f.graph.Plant(f.mem, f.row, int(m.node(own)[0]))
	for level, other := range m.links(own) {
		if other < uint64(len(m.ids)) && m.ids[other] < id && m.hasLink(uint32(other), own, level) {
			f.graph.Link(f.mem, id, m.ids[other], level)
		}
	}
	return id
}

// Settle is called once all documents have been put, under the write lock, until it reports that it
// is done. It finds links for the vectors that were not saved, or have lost many neighbours.
func (f *Field) Settle() (done bool) {
	m := f.memory
	if m == nil {
		return true
	}
	if m.gathering {
		m.gathering, m.unsettled = false, f.graph.Len()
	}
	// Going down, no node is missed when a removal moves the last one.
	m.unsettled = min(m.unsettled, f.graph.Len())
	for checked, relinked := 0, 0; m.unsettled > 0 && checked < checkedPerStep && relinked < relinkedPerStep; checked++ {
		m.unsettled--
		if id := vector.ID(m.unsettled); f.lacksLinks(id) {
			f.graph.Relink(f.mem, &f.scratch, id, f.options.BuildEffort)
			relinked++
		}
	}
	if m.unsettled == 0 {
		f.memory = nil
	}
	return f.memory == nil
}

func (f *Field) lacksLinks(id vector.ID) bool {
	place, known := f.memory.places[f.label(id).print]
	if !known {
		return true
	}
	var had [vector.MaxLevel + 1]int
	for level := range f.memory.links(place) {
		had[level]++
	}
	for level := range f.graph.Level(f.mem, id) + 1 {
		if has := len(f.graph.Links(f.mem, id, level)); 4*has < 3*had[level] || has == 0 && level == 0 {
			return true
		}
	}
	return false
}
