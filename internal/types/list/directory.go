package list

import "github.com/sorrel-db/sorrel/internal/arena"

// fanout is the most slots that a node holds.
const fanout = 64

// A slot names a block, or a node of further slots.
type slot struct {
	ref   arena.Ref
	count int64 // the elements below
	width int64 // the slots of the node; 0 for a block
}

const slotSize = 24

// A directory is a sequence of blocks, none of them empty, addressed by the positions of
// their elements. It is a B-tree with counts. Nodes take only the memory that they need,
// so thin ones are left unmerged.
type directory struct{ top slot }

func (s *slot) children(m *arena.Mem) []slot { return arena.AsSlice[slot](m.Read(s.ref))[:s.width] }
func (s *slot) edit(m *arena.Mem) []slot     { return arena.AsSlice[slot](m.Write(s.ref))[:s.width] }

// child returns which of the node's slots holds a position, and the position within it.
// The position after the last belongs to the last slot.
func (s *slot) child(slots []slot, at int64) (i int, within int64) {
	if at < s.count/2 {
		for ; at >= slots[i].count; i++ {
			at -= slots[i].count
		}
		return i, at
	}
	i = len(slots) - 1
	for at -= s.count - slots[i].count; at < 0; at += slots[i].count {
		i--
	}
	return i, at
}

// splice replaces del slots of the node at i.
func (s *slot) splice(m *arena.Mem, i, del int, with ...slot) {
	ref, b := m.Splice(s.ref, int(s.width)*slotSize, i*slotSize, del*slotSize, len(with)*slotSize)
	s.ref, s.width = ref, s.width+int64(len(with)-del)
	copy(arena.AsSlice[slot](b)[i:], with)
}

func newNode(m *arena.Mem, slots ...slot) slot {
	ref, b := m.Alloc(len(slots) * slotSize)
	node := slot{ref: ref, width: int64(copy(arena.AsSlice[slot](b), slots))}
	for _, s := range slots {
		node.count += s.count
	}
	return node
}

func (d *directory) count() int { return int(d.top.count) }

// find returns the block that holds a position, and the position within it.
func (d *directory) find(m *arena.Mem, at int) (arena.Ref, int) {
	s, within := &d.top, int64(at)
	for s.width > 0 {
		slots, i := s.children(m), 0
		i, within = s.child(slots, within)
		s = &slots[i]
	}
	return s.ref, int(within)
}

// update notes that the block at a position is now at ref and has gained elements.
func (d *directory) update(m *arena.Mem, at int, ref arena.Ref, gain int) {
	s, within := &d.top, int64(at)
	for s.width > 0 {
		slots, i := s.edit(m), 0
		i, within = s.child(slots, within)
		s.count += int64(gain)
		s = &slots[i]
	}
	s.ref, s.count = ref, s.count+int64(gain)
}

// insert adds a block at a position where another begins, or after the last.
func (d *directory) insert(m *arena.Mem, at int, ref arena.Ref) {
	added := slot{ref: ref, count: int64(block(m.Read(ref)).count())}
	if d.top.ref == 0 {
		d.top = added
	} else if sibling := d.top.insert(m, int64(at), added); sibling.ref != 0 {
		d.top = newNode(m, d.top, sibling)
	}
}

// insert returns a slot that is to follow s in its parent, or none.
func (s *slot) insert(m *arena.Mem, at int64, added slot) (sibling slot) {
	if s.width == 0 {
		if at == 0 {
			*s, added = added, *s
		}
		return added
	}
	slots := s.edit(m)
	i, within := s.child(slots, at)
	s.count += added.count
	if sibling = slots[i].insert(m, within, added); sibling.ref != 0 {
		s.splice(m, i+1, 0, sibling)
	}
	if s.width <= fanout {
		return slot{}
	}
	sibling = newNode(m, s.children(m)[fanout/2:]...)
	s.splice(m, fanout/2, int(sibling.width))
	s.count -= sibling.count
	return sibling
}

// remove takes out the block that holds a position.
func (d *directory) remove(m *arena.Mem, at int) arena.Ref {
	removed := d.top.remove(m, int64(at))
	for d.top.width == 1 {
		node := d.top.ref
		d.top = d.top.children(m)[0]
		m.Free(node)
	}
	return removed.ref
}

// remove leaves s zero if nothing is left below it.
func (s *slot) remove(m *arena.Mem, at int64) (removed slot) {
	if s.width == 0 {
		removed, *s = *s, slot{}
		return removed
	}
	slots := s.edit(m)
	i, within := s.child(slots, at)
	removed = slots[i].remove(m, within)
	if s.count -= removed.count; s.count == 0 {
		m.Free(s.ref)
		*s = slot{}
	} else if slots[i].ref == 0 {
		s.splice(m, i, 1)
	}
	return removed
}
