// Package hash is the hash data type: fields with values and, optionally, deadlines.
// The hash commands call it, and so may whatever saves, loads or indexes hashes.
//
// A value is empty, or begins with a byte that names its form:
//
//	plain  a dict.Small
//	timed  the due time, then a dict.Small
//	large  the due time, then a root
//
// The due time is a lower bound on the fields' deadlines, or 0 if there are none. A
// hash never returns to an earlier form. The package only stores deadlines: a field is
// there until Expire removes it.
package hash

import (
	"iter"
	"math/rand/v2"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/types/btree"
	"github.com/sorrel-db/sorrel/internal/types/dict"
)

const (
	plain = iota
	timed
	large

	plainHeader = 1
	timedHeader = plainHeader + 8
)

type root struct {
	fields dict.Table
	// deadlines holds a (deadline, name) item for each field that has one.
	deadlines btree.Tree
}

// Field is a name (its Key), a value and a deadline in Unix milliseconds, or 0.
type Field = dict.Entry

// Slot is the result of looking a field up. It dies at the next change.
type Slot = dict.Slot

// Limits bound the small forms.
type Limits struct {
	Fields int
	Bytes  int // of one name or value
}

// Hash is a view of a record as a hash. A record that does not exist reads as an
// empty hash. Slices that it returns die at the next change, and must not be passed
// to one.
type Hash struct{ r *record.Record }

// Of returns the hash in a record.
func Of(r *record.Record) Hash { return Hash{r} }

// value is the bytes of a hash's record value.
type value []byte

func (h Hash) value() value {
	if !h.r.Exists() {
		return nil
	}
	return h.r.Value()
}

func (v value) form() byte {
	if len(v) == 0 {
		return plain
	}
	return v[0]
}

func (v value) header() int {
	if v.form() == plain {
		return min(plainHeader, len(v))
	}
	return timedHeader
}

func (v value) page() dict.Page { return dict.Page(v[v.header():]) }
func (v value) root() *root     { return arena.As[root](v[timedHeader:]) }
func (v value) due() *int64     { return arena.As[int64](v[plainHeader:]) }

func (h Hash) small() dict.Small { return dict.Small{Record: h.r, Offset: h.value().header()} }
func (h Hash) edit() value       { return h.r.Edit() }

// Len returns the number of fields.
func (h Hash) Len() int {
	v := h.value()
	if v.form() == large {
		return v.root().fields.Len()
	}
	return v.page().Len()
}

// Find looks a field up and fills s.
func (h Hash) Find(name []byte, s *Slot) {
	if v := h.value(); v.form() == large {
		v.root().fields.Find(h.r.Mem, name, s)
	} else {
		v.page().Find(h.r.Mem, name, s)
	}
}

// Set stores a field, and reports whether it is new.
func (h Hash) Set(f Field, limits Limits) (added bool) {
	var s Slot
	h.Find(f.Key, &s)
	h.Put(&s, f, limits)
	return !s.Found
}

// Put stores a field in a slot that Find has filled for its name.
func (h Hash) Put(s *Slot, f Field, limits Limits) {
	v := h.value()
	if len(v) == 0 {
		v = h.r.Splice(0, 0, plainHeader)
		v[0] = plain
	}
	form := v.form()
	if form != large && !limits.admit(v.page().Len(), s, &f) {
		h.enlarge()
		h.Find(f.Key, s)
		form = large
	}
	if f.Deadline != s.Deadline {
		h.redate(f.Key, s, f.Deadline)
	}
	if form == large {
		h.edit().root().fields.Put(h.r.Mem, s, f)
	} else {
		h.small().Put(s, f)
	}
}

func (l Limits) admit(fields int, s *Slot, f *Field) bool {
	if !s.Found {
		fields++
	}
	return fields <= min(l.Fields, dict.MaxSmall) && max(len(f.Key), len(f.Value)) <= l.Bytes
}

// Remove deletes a field that was found.
func (h Hash) Remove(s *Slot) {
	if h.value().form() != large {
		h.small().Remove(s)
		return
	}
	root := h.edit().root()
	root.unindex(h.r.Mem, s.Key, s.Deadline)
	root.fields.Remove(h.r.Mem, s)
}

// enlarge converts a small form to the large one.
func (h Hash) enlarge() {
	var fresh root
	m, old, due := h.r.Mem, h.value(), dueOf(nil, h.value())
	for f := range old.page().All(m) {
		fresh.index(m, f.Key, f.Deadline)
	}
	fresh.fields.Adopt(m, old.page())
	v := value(h.r.Splice(0, len(old), timedHeader+arena.SizeOf[root]()))
	v[0], *v.due(), *v.root() = large, due, fresh
}

// All yields the fields: those of a small hash in the order of insertion.
func (h Hash) All() iter.Seq[Field] {
	return func(yield func(Field) bool) { h.each(yield) }
}

func (h Hash) each(yield func(Field) bool) {
	if v := h.value(); v.form() == large {
		v.root().fields.Each(h.r.Mem, yield)
	} else {
		v.page().Each(h.r.Mem, yield)
	}
}

// Scan visits about count fields from a cursor on, or all of a small hash, and
// returns the next cursor. See [dict.Table.Scan].
func (h Hash) Scan(cursor uint64, count int, visit func(Field)) uint64 {
	if v := h.value(); v.form() == large {
		return v.root().fields.Scan(h.r.Mem, cursor, count, visit)
	}
	for f := range h.each {
		visit(f)
	}
	return 0
}

// Sample yields random fields, as [dict.SampleLen] defines it.
func (h Hash) Sample(rng *rand.Rand, count int64) iter.Seq[Field] {
	return func(yield func(Field) bool) {
		if v := h.value(); v.form() == large {
			v.root().fields.Sample(h.r.Mem, rng, count)(yield)
		} else {
			v.page().Sample(h.r.Mem, rng, count)(yield)
		}
	}
}
