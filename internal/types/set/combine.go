package set

import (
	"slices"
	"strconv"

	"github.com/sorrel-db/sorrel/internal/number"
	"github.com/sorrel-db/sorrel/internal/types/dict"
)

const (
	// maxHeld bounds the members that are gathered on the Go heap to be loaded at once.
	maxHeld = 1 << 18
	// keptHeld is how many of them a Combiner keeps the memory for.
	keptHeld    = 1 << 10
	copiesBytes = 16 << 10
)

// Combiner is the memory in which sets are combined, for one goroutine. It can be used again.
type Combiner struct {
	batch  [dict.SiftLen][]byte
	digits [dict.SiftLen][number.MaxIntLen]byte

	held   [][]byte
	copies []byte
}

// Sift yields, a few at a time, the members of s that are in all of some other sets or,
// unless inside is set, in none of them. They are good only until the next are yielded.
func (w *Combiner) Sift(s Set, others []Set, inside bool, yield func([][]byte) bool) {
	n, more := 0, true
	flush := func() {
		batch := w.batch[:n]
		for i := 0; i < len(others) && len(batch) > 0; i++ {
			batch = others[i].keep(batch, inside)
		}
		n, more = 0, yield(batch)
	}
	add := func(member []byte) bool {
		w.batch[n] = member
		if n++; n == dict.SiftLen {
			flush()
		}
		return more
	}
	if form, value := s.open(); form == intsForm {
		for i := 0; i < ints(value).len() && more; i++ {
			add(strconv.AppendInt(w.digits[n][:0], ints(value).at(i), 10))
		}
	} else {
		s.Each(add)
	}
	if n > 0 {
		flush()
	}
}

func (s Set) keep(batch [][]byte, inside bool) [][]byte {
	if form, value := s.open(); form == tableForm {
		return table(value).Sift(s.r.Mem, batch, inside)
	}
	kept := batch[:0]
	for _, member := range batch {
		if s.Has(member) == inside {
			kept = append(kept, member)
		}
	}
	return kept
}

// Hold is AddAll to s for members that Sift has yielded: they may not be there until
// Flush, and until then the sets that they come from must not change.
func (w *Combiner) Hold(s Set, limits Limits, members [][]byte) {
	if len(w.held) >= maxHeld || s.Len() > 0 {
		w.Flush(s, limits)
	}
	w.held = grown(w.held, len(members))
	for _, member := range members {
		if len(member) <= number.MaxIntLen { // It may be an integer's digits, which are lent.
			if len(member) > cap(w.copies)-len(w.copies) {
				w.copies = make([]byte, 0, copiesBytes)
			}
			w.copies = append(w.copies, member...)
			member = w.copies[len(w.copies)-len(member):]
		}
		w.held = append(w.held, member)
	}
}

// grown makes room for n more by doubling, where append would copy five times as much.
func grown(held [][]byte, n int) [][]byte {
	if len(held)+n > cap(held) {
		return slices.Grow(held, len(held)+n)
	}
	return held
}

// Flush adds what is held to s.
func (w *Combiner) Flush(s Set, limits Limits) {
	s.Load(limits, w.held)
	if w.held, w.copies = w.held[:0], w.copies[:0]; cap(w.held) > keptHeld {
		w.held = nil
	}
}
