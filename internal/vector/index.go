package vector

import (
	"bytes"
	"math"

	"github.com/zeebo/xxh3"

	"github.com/sorrel-db/sorrel/internal/arena"
)

// ID is the number of a vector in an index. The IDs in use are those below its length.
type ID = uint32

// The limits of an index.
const (
	MaxLen   = math.MaxUint32 - 1
	MaxLevel = 16
	MaxM     = 4096
	MaxLabel = 32
)

// Index is the root of a set of vectors, each with a label that is its owner's. It holds no Go
// pointers. The owner stores it, and announces it before calling a method that changes it. An
// empty Index has no blocks.
//
// Unless M is 0, the vectors are the nodes of a hierarchical navigable small world (Malkov and
// Yashunin): all are on level 0, ever fewer on each level above, and on each a node is linked to
// near ones in different directions. Here every link goes both ways. A node thus knows all who
// point at it, so it can be removed or renumbered at once and leaves nothing behind.
type Index struct {
	Space
	// M is the most links of a node on an upper level. Level 0 has room for twice as many.
	M     uint32
	entry ID // where searches start
	// A row of nodes is a node and its label, and one of ground is its list on level 0.
	vectors, nodes, ground column
}

// node says where the lists of the upper levels are: in one block, if there are any.
type node struct {
	upper [arena.RefSize]byte
	level uint16
}

const (
	nodeBytes = 8
	// Vectors are written once. Links change all over the index, and each change may make a
	// snapshot or a script copy the page.
	vectorPageBytes, linkPageBytes = 16 << 10, 4 << 10
	// levelOdds is how many nodes of a level there are for each on the next, unless M is less.
	levelOdds = 8
)

// New returns an empty index with labels of a size. With m of 0 it has no graph, and all its
// searches are exact; otherwise m is at least 2.
func New(s Space, m, labelBytes int) Index {
	x := Index{Space: s, M: uint32(m)}
	x.vectors = newColumn(s.RowSize(), vectorPageBytes)
	x.nodes = newColumn(nodeBytes+labelBytes, linkPageBytes)
	x.ground = newColumn(x.listBytes(0), linkPageBytes)
	return x
}

// Len returns the number of vectors.
func (x *Index) Len() int { return int(x.nodes.rows) }

// Vector returns a stored row, for reading.
func (x *Index) Vector(m *arena.Mem, id ID) []byte { return x.vectors.read(m, id) }

// Label returns a vector's label, for reading.
func (x *Index) Label(m *arena.Mem, id ID) []byte { return x.nodes.read(m, id)[nodeBytes:] }

// EditLabel announces a label and returns it for writing. A new vector's has zeros.
func (x *Index) EditLabel(m *arena.Mem, id ID) []byte { return x.nodes.write(m, id)[nodeBytes:] }

func (x *Index) node(m *arena.Mem, id ID) *node { return arena.As[node](x.nodes.read(m, id)) }

// Level returns the highest level that a vector is on.
func (x *Index) Level(m *arena.Mem, id ID) int { return int(x.node(m, id).level) }

// TopLevel returns the level at which searches start.
func (x *Index) TopLevel(m *arena.Mem) int {
	if x.Len() == 0 {
		return 0
	}
	return x.Level(m, x.entry)
}

// Add stores a row under the next ID, which it returns. effort is how many near nodes are sought
// to choose its links from. The same changes in the same order give the same graph.
func (x *Index) Add(m *arena.Mem, s *Scratch, row []byte, effort int) ID {
	id := x.push(m, row, x.drawLevel(row))
	if x.M > 0 && id > 0 {
		s.open(m, x).weave(id, effort)
	}
	return id
}

func (x *Index) drawLevel(row []byte) (level int) {
	odds := uint64(min(x.M, levelOdds))
	for h := xxh3.HashSeed(row, uint64(x.Len())); odds > 0 && h%odds == 0 && level < MaxLevel; h /= odds {
		level++
	}
	return level
}

// push adds a node without links.
func (x *Index) push(m *arena.Mem, row []byte, level int) ID {
	copy(x.vectors.push(m), row)
	if n := arena.As[node](x.nodes.push(m)); level > 0 {
		n.level = uint16(level)
		arena.PutRef(n.upper[:], extend(m, 0, 0, level*x.listBytes(1)))
	}
	if x.M > 0 {
		x.ground.push(m)
	}
	return x.nodes.rows - 1
}

// Remove deletes a vector. The last one takes over its ID, with its label, unless it was the last.
func (x *Index) Remove(m *arena.Mem, s *Scratch, id ID) {
	last := x.nodes.rows - 1
	columns := []*column{&x.vectors, &x.nodes, &x.ground}
	if x.M == 0 {
		columns = columns[:2]
	} else {
		s.open(m, x).unweave(id)
		x.renumber(m, last, id)
	}
	if n := x.node(m, id); n.level > 0 {
		m.Free(arena.GetRef(n.upper[:]))
	}
	for _, c := range columns {
		if id != last {
			copy(c.write(m, id), c.read(m, last))
		}
		c.pop(m)
	}
}

// Walk takes v over the blocks of the index from a cursor on, and returns the cursor at which to
// go on: below 2^40, and 0 at the start and the end. visit, if not nil, is given a copy of each
// label. It takes v over the blocks that hang from it and writes into it the Refs that v replaces.
func (x *Index) Walk(m *arena.Mem, cursor uint64, v *arena.Visitor, visit func(label []byte)) uint64 {
	var buffer [nodeBytes + MaxLabel]byte
	owned := func(page arena.Ref, offset int) {
		row := buffer[:x.nodes.width]
		copy(row, m.Read(page)[offset:])
		if n := arena.As[node](row); n.level > 0 {
			arena.PutRef(n.upper[:], v.Leaf(arena.GetRef(n.upper[:])))
		}
		if visit != nil {
			visit(row[nodeBytes:])
		}
		if !bytes.HasPrefix(m.Read(page)[offset:], row) {
			copy(m.WritePart(page, offset, len(row)), row)
		}
	}
	columns := [...]*column{&x.vectors, &x.ground, &x.nodes}
	for i, from := cursor>>32, int(uint32(cursor)); i < uint64(len(columns)); i, from = i+1, 0 {
		var inside func(arena.Ref, int)
		if columns[i] == &x.nodes {
			inside = owned
		}
		if next := columns[i].walk(m, from, v, inside); next != 0 {
			return i<<32 | uint64(next)
		}
	}
	return 0
}

// Bytes returns about how much memory the index holds, in constant time.
func (x *Index) Bytes() int64 {
	row := x.vectors.width + x.nodes.width
	if x.M > 0 {
		row += x.ground.width + uint32(x.listBytes(1))/(min(x.M, levelOdds)-1)
	}
	return int64(x.Len()) * int64(row)
}
