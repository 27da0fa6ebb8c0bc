// Package set owns the set type. Command families and persistence call it.
//
// A value's first byte names its form: sorted integers, one page of members in the order
// of insertion, or a table of pages. A set only ever moves along that list.
package set

import (
	"bytes"
	"math/rand/v2"
	"strconv"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/number"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/types/dict"
)

type form uint8

// The first byte of the integer form is its width, an even number.
const (
	intsForm  form = 0
	pageForm  form = 1
	tableForm form = 3

	formSize = 1
)

// maxInts is the most members of the integer form, whatever the limits say: a change
// moves those that follow it.
const maxInts = 8192

// Limits bound the compact forms.
type Limits struct {
	// Ints is the most members of the integer form.
	Ints int
	// Members and MemberBytes are the most members of a page, and the longest.
	Members, MemberBytes int
}

func (l Limits) allowInts(n int) bool { return n <= min(l.Ints, maxInts) }

func (l Limits) allowPage(n, memberBytes int) bool {
	return n <= min(l.Members, dict.MaxSmall) && memberBytes <= l.MemberBytes
}

// Set is a handle on the set in a record. Members that it gives out must not be passed
// to a change of the same set.
type Set struct{ r *record.Record }

// Of returns the set in a record. If that names none, it reads as an empty set.
func Of(r *record.Record) Set { return Set{r} }

// open returns the form and the value, for reading. No bytes at all are an empty page.
func (s Set) open() (form, []byte) {
	if !s.r.Exists() {
		return pageForm, nil
	}
	value := s.r.Value()
	return formOf(value), value
}

func formOf(value []byte) form {
	switch {
	case len(value) == 0:
		return pageForm
	case value[0]&1 == 0:
		return intsForm
	}
	return form(value[0])
}

func page(value []byte) dict.Page    { return value[min(formSize, len(value)):] }
func table(value []byte) *dict.Table { return arena.As[dict.Table](value[formSize:]) }
func (s Set) small() dict.Small      { return dict.Small{Record: s.r, Offset: formSize} }

// Len returns the number of members.
func (s Set) Len() int {
	switch form, value := s.open(); form {
	case intsForm:
		return ints(value).len()
	case pageForm:
		return page(value).Len()
	default:
		return table(value).Len()
	}
}

// IsLarge reports whether the set is a table, whose members have no order.
func (s Set) IsLarge() bool {
	form, _ := s.open()
	return form == tableForm
}

// place is the result of a lookup.
type place struct {
	dict.Slot
	form    form
	isInt   bool // this and the rest are for the integer form
	integer int64
	index   int
}

func (s Set) find(member []byte, p *place) {
	var value []byte
	switch p.form, value = s.open(); p.form {
	case intsForm:
		if p.integer, p.isInt = number.ParseInt(member); p.isInt {
			p.index, p.Found = ints(value).search(p.integer)
		}
	case pageForm:
		page(value).Find(s.r.Mem, member, &p.Slot)
	default:
		table(value).Find(s.r.Mem, member, &p.Slot)
	}
}

// Has reports whether the set has a member.
func (s Set) Has(member []byte) bool {
	var p place
	s.find(member, &p)
	return p.Found
}

// Prefetch starts loading what a lookup of a member reads.
func (s Set) Prefetch(member []byte) {
	switch form, value := s.open(); form {
	case tableForm:
		table(value).Prefetch(s.r.Mem, member)
	case pageForm:
		page(value).Prefetch(member)
	}
}

// Expect picks the form for n members, of which first is one, that are about to be added.
// It spares a large load the compact forms.
func (s Set) Expect(limits Limits, first []byte, n int) {
	form, value := s.open()
	if len(value) == 0 {
		start := byte(pageForm)
		if integer, ok := number.ParseInt(first); ok && limits.allowInts(n) {
			form, start = intsForm, byte(widthOf(integer))
		}
		s.r.Splice(0, 0, formSize)[0] = start
	}
	if form == intsForm && !limits.allowInts(n) || form == pageForm && !limits.allowPage(n, 0) {
		s.convert(tableForm)
	}
}

// Add adds a member and reports whether it is new.
func (s Set) Add(limits Limits, member []byte) bool {
	if len(s.r.Value()) == 0 {
		s.Expect(limits, member, 1)
	}
	var p place
	if s.find(member, &p); p.Found {
		return false
	}
	switch needed := s.formFor(limits, member, &p); {
	case needed != p.form:
		s.convert(needed)
		return s.Add(limits, member)
	case needed == intsForm:
		insertInt(s.r, p.index, p.integer)
	case needed == pageForm:
		s.small().Put(&p.Slot, dict.Entry{Key: member})
	default:
		table(s.r.Edit()).Put(s.r.Mem, &p.Slot, dict.Entry{Key: member})
	}
	return true
}

// formFor returns the form that the set needs in order to gain a member.
func (s Set) formFor(limits Limits, member []byte, p *place) form {
	if p.form == tableForm {
		return tableForm
	}
	n, longest := s.Len()+1, len(member)
	if p.isInt {
		if limits.allowInts(n) {
			return intsForm
		}
		return tableForm
	}
	if p.form == intsForm && n > 1 {
		var buf [number.MaxIntLen]byte
		for _, i := range [...]int{0, n - 2} {
			longest = max(longest, len(strconv.AppendInt(buf[:0], ints(s.r.Value()).at(i), 10)))
		}
	}
	if limits.allowPage(n, longest) {
		return pageForm
	}
	return tableForm
}

// convert moves the members to a later form.
func (s Set) convert(to form) {
	from, value := s.open()
	old, size := bytes.Clone(value), formSize
	if to == tableForm {
		size += arena.SizeOf[dict.Table]()
	}
	value = s.r.Splice(0, len(value), size)
	clear(value)
	if value[0] = byte(to); from == pageForm {
		table(value).Adopt(s.r.Mem, page(old))
		return
	}
	var buf [number.MaxIntLen]byte
	for i := range ints(old).len() {
		s.Add(Limits{Members: dict.MaxSmall, MemberBytes: len(buf)}, strconv.AppendInt(buf[:0], ints(old).at(i), 10))
	}
}

// Remove removes a member and reports whether it was there.
func (s Set) Remove(member []byte) bool {
	var p place
	if s.find(member, &p); p.Found {
		s.remove(&p)
	}
	return p.Found
}

func (s Set) remove(p *place) {
	switch p.form {
	case intsForm:
		removeInt(s.r, p.index)
	case pageForm:
		s.small().Remove(&p.Slot)
	default:
		table(s.r.Edit()).Remove(s.r.Mem, &p.Slot)
	}
}

// Random appends a random member of a set that is not empty to dst.
func (s Set) Random(rng *rand.Rand, dst []byte) []byte {
	var p place
	return s.choose(rng, dst, &p)
}

// Pop is Random, but also removes the member.
func (s Set) Pop(rng *rand.Rand, dst []byte) []byte {
	var p place
	dst = s.choose(rng, dst, &p)
	s.remove(&p)
	return dst
}

func (s Set) choose(rng *rand.Rand, dst []byte, p *place) []byte {
	var value []byte
	switch p.form, value = s.open(); p.form {
	case intsForm:
		p.index = rng.IntN(ints(value).len())
		return strconv.AppendInt(dst, ints(value).at(p.index), 10)
	case pageForm:
		page(value).Random(s.r.Mem, rng, &p.Slot)
	default:
		table(value).Random(s.r.Mem, rng, &p.Slot)
	}
	return append(dst, p.Key...)
}
