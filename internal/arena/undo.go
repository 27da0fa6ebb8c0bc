package arena

// Undo is a Watcher that can take back everything done through a Mem. Its cost
// follows the blocks that were changed, not the size of what they are part of.
type Undo struct {
	mem   *Mem
	outer Watcher
	// whole has the blocks whose changes need no further note: true for one that is new.
	whole map[Ref]bool
	saved []savedBytes
	old   []byte
	freed []Ref
}

// An Undo keeps its buffers for the next use if they are within these bounds.
const (
	keptUndoBlocks = 64
	keptUndoBytes  = 64 << 10
)

type savedBytes struct {
	ref    Ref
	off, n int
}

// Begin starts recording what is done through m. A watcher that m has already
// goes on hearing of all changes.
func (u *Undo) Begin(m *Mem) {
	if u.whole == nil {
		u.whole = map[Ref]bool{}
	}
	u.mem, u.outer, m.Watcher = m, m.Watcher, u
}

// Watch sets the Watcher, behind an Undo if one is recording.
func (m *Mem) Watch(w Watcher) {
	if u, recording := m.Watcher.(*Undo); recording {
		u.outer = w
	} else {
		m.Watcher = w
	}
}

// Allocated implements Watcher.
func (u *Undo) Allocated(r Ref) {
	u.whole[r] = true
	if u.outer != nil {
		u.outer.Allocated(r)
	}
}

// Changing implements Watcher.
func (u *Undo) Changing(r Ref, off, n int) {
	if u.outer != nil {
		u.outer.Changing(r, off, n)
	}
	if _, noted := u.whole[r]; noted {
		return
	}
	if r.Size() <= pageSize {
		off, n = 0, r.Size()
		u.whole[r] = false
	}
	u.saved = append(u.saved, savedBytes{r, off, n})
	u.old = append(u.old, u.mem.arena.bytes(r)[off:off+n]...)
}

// Freeing implements Watcher.
func (u *Undo) Freeing(r Ref) bool {
	if u.whole[r] {
		delete(u.whole, r)
		return u.outer != nil && u.outer.Freeing(r)
	}
	u.freed = append(u.freed, r)
	return true
}

// Commit stops recording and lets the changes stand.
func (u *Undo) Commit() { u.end(u.freed) }

// Rollback stops recording and gives every block its bytes as of Begin.
func (u *Undo) Rollback() {
	for i := len(u.saved) - 1; i >= 0; i-- {
		s := u.saved[i]
		rest := len(u.old) - s.n
		copy(u.mem.arena.bytes(s.ref)[s.off:], u.old[rest:])
		u.old = u.old[:rest]
	}
	made := u.freed[:0]
	for r, isNew := range u.whole {
		if isNew {
			made = append(made, r)
		}
	}
	u.end(made)
}

func (u *Undo) end(garbage []Ref) {
	u.mem.Watcher = u.outer
	for _, r := range garbage {
		u.mem.Free(r)
	}
	if max(len(u.whole), cap(u.saved), cap(garbage)) > keptUndoBlocks || cap(u.old) > keptUndoBytes {
		*u = Undo{}
		return
	}
	clear(u.whole)
	*u = Undo{whole: u.whole, saved: u.saved[:0], old: u.old[:0], freed: garbage[:0]}
}
