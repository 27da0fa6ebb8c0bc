package arena

// Undo is a Watcher that can take back everything done through a Mem. Its cost
// follows the blocks that were changed, not the size of what they are part of.
type Undo struct {
	mem   *Mem
	outer Watcher
	whole map[Ref]bool // blocks whose changes need no further note
	saved []savedBytes
	old   []byte
	made  []Ref
	freed []Ref
}

type savedBytes struct {
	ref    Ref
	off, n int
}

// Begin starts recording what is done through m. A watcher that m has already
// goes on hearing of all changes.
func (u *Undo) Begin(m *Mem) {
	*u = Undo{mem: m, outer: m.Watcher, whole: map[Ref]bool{}}
	m.Watcher = u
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
	u.made = append(u.made, r)
	if u.outer != nil {
		u.outer.Allocated(r)
	}
}

// Changing implements Watcher.
func (u *Undo) Changing(r Ref, off, n int) {
	if u.outer != nil {
		u.outer.Changing(r, off, n)
	}
	if u.whole[r] {
		return
	}
	if r.Size() <= pageSize {
		off, n = 0, r.Size()
		u.whole[r] = true
	}
	u.saved = append(u.saved, savedBytes{r, off, n})
	u.old = append(u.old, u.mem.arena.bytes(r)[off:off+n]...)
}

// Freeing implements Watcher.
func (u *Undo) Freeing(r Ref) bool {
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
	u.end(u.made)
}

func (u *Undo) end(garbage []Ref) {
	u.mem.Watcher = u.outer
	for _, r := range garbage {
		u.mem.Free(r)
	}
	*u = Undo{}
}
