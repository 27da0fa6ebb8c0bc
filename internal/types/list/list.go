// Package list owns the list type: a sequence of strings that is quick at both ends.
// Command families and persistence call it.
//
// A small list is one block of entries that lies in the record's value. A large one is a
// chain of such blocks of a few KB, held by a directory that counts their elements.
package list

import (
	"math"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/record"
)

// End is one end of a list.
type End uint8

// The ends, which Redis calls left and right.
const (
	Front End = iota
	Back
)

// Opposite returns the other end.
func (e End) Opposite() End { return e ^ 1 }

// outermost returns the position at this end of n elements.
func (e End) outermost(n int) int { return int(e) * (n - 1) }

// Limit bounds the packed form as the setting list-max-listpack-size does: it is a number
// of elements, or -1 to -5 for 4 to 64 KB.
type Limit int

// maxPacked is the largest value whose offsets fit a header.
const maxPacked = math.MaxUint16

func (l Limit) allows(count, weight int) bool {
	if l >= 0 {
		return count <= max(int(l), 1) && headerSize+weight <= 8<<10
	}
	return headerSize+weight <= min(2<<10<<-max(l, -5), maxPacked)
}

// List is a handle on the list in a record. Elements that it returns die at the next
// change of the list, and must not be passed to one.
type List struct{ r *record.Record }

// Of returns the list in a record.
func Of(r *record.Record) List { return List{r} }

func isChain(value []byte) bool { return len(value) > 0 && block(value).header().start == 0 }

// Len returns the number of elements.
func (l List) Len() int { return length(l.r.Value()) }

func length(value []byte) int {
	switch {
	case len(value) == 0:
		return 0
	case isChain(value):
		return int(arena.As[chain](value).count)
	}
	return block(value).count()
}

// At returns the element at a position, which must exist.
func (l List) At(at int) []byte {
	b, i := l.find(at)
	return b.element(l.r.Mem, b.seek(i))
}

// Peek returns the element at one end of a list that is not empty.
func (l List) Peek(end End) []byte {
	b := block(l.r.Value())
	if isChain(b) {
		b = arena.As[chain](b).outermost(l.r.Mem, end)
	}
	if end == Front {
		return b.element(l.r.Mem, int(b.header().start))
	}
	return b.element(l.r.Mem, b.before(int(b.header().end)))
}

func (l List) find(at int) (block, int) {
	value := l.r.Value()
	if isChain(value) {
		return arena.As[chain](value).find(l.r.Mem, at)
	}
	return value, at
}

// Push adds elements at one end, one after the other, and returns the new length. It is
// also the way to load a list.
func (l List) Push(limit Limit, end End, elements ...[]byte) int {
	size := 0
	for _, element := range elements {
		size += weight(len(element))
	}
	value := l.prepare(limit, len(elements), size)
	if isChain(value) {
		c := arena.As[chain](value)
		for _, element := range elements {
			c.push(l.r.Mem, end, element)
		}
		return int(c.count)
	}
	b := block(value)
	if b.room(end) < size {
		b = l.makeRoom(b, end, size)
	}
	for _, element := range elements {
		size := weight(len(element))
		b.put(l.r.Mem, b.extend(end, size), size, element)
	}
	return b.count()
}

// Drop removes n elements, which must exist, at one end, and returns the new length.
func (l List) Drop(limit Limit, end End, n int) int {
	value := l.r.Edit()
	left := length(value) - n
	if isChain(value) {
		arena.As[chain](value).drop(l.r.Mem, end, n)
	} else if n > 0 {
		block(value).drop(l.r.Mem, end, n)
	}
	if left > 0 { // an empty list is about to be deleted or refilled
		l.settle(limit, value)
	}
	return left
}

// Insert adds an element so that it has a position from 0 to the length.
func (l List) Insert(limit Limit, at int, element []byte) {
	switch at {
	case l.Len():
		l.Push(limit, Back, element)
	case 0:
		l.Push(limit, Front, element)
	default:
		l.write(l.prepare(limit, 1, weight(len(element))), at, false, element)
	}
}

// Set replaces the element at a position, which must exist.
func (l List) Set(limit Limit, at int, element []byte) {
	growth := 0
	if value := l.r.Value(); !isChain(value) {
		growth = block(value).growth(at, true, weight(len(element)))
	}
	l.write(l.prepare(limit, 0, growth), at, true, element)
	l.settle(limit, l.r.Edit())
}

func (l List) write(value []byte, at int, replace bool, element []byte) {
	if isChain(value) {
		arena.As[chain](value).write(l.r.Mem, at, replace, element)
		return
	}
	b, size := block(value), weight(len(element))
	if b.free() < size {
		if growth := b.growth(at, replace, size); b.free() < growth {
			b = l.makeRoom(b, Back, growth)
		}
	}
	b.write(l.r.Mem, at, replace, size, element)
}

// Remove takes out up to most copies of an element, looking from one end, and returns
// how many it found.
func (l List) Remove(limit Limit, element []byte, from End, most int) (removed int) {
	if l.Len() == 0 {
		return 0
	}
	value := l.r.Edit()
	if isChain(value) {
		removed = arena.As[chain](value).remove(l.r.Mem, element, from, most)
	} else if n, start, stop := block(value).matches(l.r.Mem, element, from, most); n > 0 {
		block(value).purge(l.r.Mem, element, start, stop)
		removed = n
	}
	l.settle(limit, value)
	return removed
}
