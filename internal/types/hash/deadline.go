package hash

import (
	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/types/btree"
	"github.com/sorrel-db/sorrel/internal/types/dict"
)

// MaxDeadline is the latest deadline that a field can have, as in Redis.
const MaxDeadline = 1<<46 - 1

func dueOf(_ *arena.Mem, b []byte) int64 {
	if v := value(b); v.form() != plain {
		return *v.due()
	}
	return 0
}

// earlier returns the earlier of two deadlines, of which 0 is the latest.
func earlier(a, b int64) int64 {
	if a == 0 || b != 0 && b < a {
		return b
	}
	return a
}

// SetDeadline gives the field that was found under a name a deadline, or with 0 none.
func (h Hash) SetDeadline(name []byte, s *Slot, deadline int64) {
	if deadline == s.Deadline {
		return
	}
	if h.redate(name, s, deadline); h.value().form() == large {
		h.edit().root().fields.SetDeadline(h.r.Mem, s, deadline)
	} else {
		h.small().SetDeadline(s, deadline)
	}
}

// redate does all that a field's new deadline needs but store it in the field. The
// slot keeps its place, but its slices die.
func (h Hash) redate(name []byte, s *Slot, deadline int64) {
	if h.value().form() == plain {
		h.r.Splice(plainHeader, 0, timedHeader-plainHeader)
		v := h.edit()
		v[0], *v.due() = timed, 0
	}
	v := h.edit()
	if *v.due() = earlier(*v.due(), deadline); v.form() == large {
		v.root().unindex(h.r.Mem, name, s.Deadline)
		v.root().index(h.r.Mem, name, deadline)
	}
}

// Expire removes up to limit fields whose deadline is before now, showing each name
// to removing first, and returns their number. It makes the due time exact.
func (h Hash) Expire(now int64, limit int, removing func(name []byte)) (n int) {
	var due int64
	switch h.value().form() {
	case plain:
		return 0
	case timed:
		n, due = h.expireSmall(now, limit, removing)
	default:
		n, due = h.edit().root().expire(h.r.Mem, now, limit, removing)
	}
	*h.edit().due() = due
	return n
}

func (h Hash) expireSmall(now int64, limit int, removing func(name []byte)) (n int, due int64) {
	var places [dict.MaxSmall]uint16 // each as it will be once those before it are gone
	kept := uint16(0)
	for f := range h.each {
		if f.Deadline != 0 && f.Deadline < now && n < limit {
			places[n] = kept
			n++
		} else {
			due = earlier(due, f.Deadline)
			kept++
		}
	}
	var s Slot
	for _, place := range places[:n] {
		name := h.value().page().At(h.r.Mem, int(place)).Key
		removing(name)
		h.Find(name, &s)
		h.Remove(&s)
	}
	return n, due
}

func (r *root) expire(m *arena.Mem, now int64, limit int, removing func(name []byte)) (n int, due int64) {
	var it btree.Iter
	it.Open(m, r.deadlines)
	for it.SeekRank(0); it.Valid(); it.Next() {
		if deadline := int64(it.Number()); deadline >= now || n == limit {
			due = deadline
			break
		}
		removing(it.Key())
		r.fields.Delete(m, it.Key())
		n++
	}
	r.deadlines.DeleteRange(m, 0, n)
	return n, due
}

func (r *root) index(m *arena.Mem, name []byte, deadline int64) {
	if deadline != 0 {
		r.deadlines.Insert(m, uint64(deadline), name, nil)
	}
}

func (r *root) unindex(m *arena.Mem, name []byte, deadline int64) {
	if deadline != 0 {
		r.deadlines.Delete(m, uint64(deadline), name)
	}
}

func (r *root) indexed(m *arena.Mem, name []byte, deadline int64) bool {
	var it btree.Iter
	it.Open(m, r.deadlines)
	return it.Seek(uint64(deadline), name)
}

// Earliest returns the earliest deadline of a field, or 0 if none has one. Unlike the due
// time it is exact.
func (h Hash) Earliest() (deadline int64) {
	switch v := h.value(); v.form() {
	case timed:
		for f := range h.each {
			deadline = earlier(deadline, f.Deadline)
		}
	case large:
		var it btree.Iter
		it.Open(h.r.Mem, v.root().deadlines)
		if it.SeekRank(0); it.Valid() {
			deadline = int64(it.Number())
		}
	}
	return deadline
}
