package arena

// A Visitor is taken over all blocks of a structure, which form a tree: each block
// has one owner. A structure writes that walk once, and gets freeing, copying,
// measuring and compaction from it.
//
// For each block the walk calls Enter, stores the Ref that it returns in place of
// the old one if they differ, walks the children of the returned block, and calls
// Leave. Between blocks it asks Tired, and if so leaves the blocks that it has
// entered and returns a cursor from which to go on. The structure may change before
// it goes on, so a cursor may be approximate.
type Visitor struct {
	enter func(Ref) Ref
	leave func(Ref)
	tired func() bool

	bytes   int // of the blocks that have been left
	samples int // parts of a run that are enough to measure it; 0 for all
	sated   bool
}

// Enter visits a block before its children and returns its replacement.
func (v *Visitor) Enter(r Ref) Ref {
	if v.enter == nil {
		return r
	}
	return v.enter(r)
}

// Leave visits a block after its children. The block may be gone afterwards.
func (v *Visitor) Leave(r Ref) {
	if v.bytes += r.Size(); v.leave != nil {
		v.leave(r)
	}
}

// Leaf enters and leaves a block that has no children.
func (v *Visitor) Leaf(r Ref) Ref {
	r = v.Enter(r)
	v.Leave(r)
	return r
}

// Tired reports whether the walk should stop for now.
func (v *Visitor) Tired() bool { return v.sated || v.tired != nil && v.tired() }

// Visiting returns a visitor that passes each block to visit, children first.
// Visiting(m.Free) frees a structure.
func Visiting(visit func(Ref)) *Visitor { return &Visitor{leave: visit} }

// Copying returns a visitor that replaces every block with a clone. Walking a copy
// of a structure's root with it makes that copy independent.
func Copying(m *Mem) *Visitor { return &Visitor{enter: m.Clone} }

// Compacting returns a visitor that moves blocks out of sparse slabs.
func Compacting(m *Mem, tired func() bool) *Visitor { return &Visitor{enter: m.Compact, tired: tired} }

// Probing returns a visitor that sets found if there is any block, and tires at once.
func Probing(found *bool) *Visitor {
	return &Visitor{leave: func(Ref) { *found = true }, tired: func() bool { return *found }}
}
