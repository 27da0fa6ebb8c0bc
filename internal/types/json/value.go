// Package json stores JSON documents, and turns text into values and back. The JSON
// commands, the paths that they take and the codec call it.
//
// A value is a header, which holds a tag and a length, and a body. The body of a scalar is
// its canonical text, so printing only copies; that of an array is its elements, and that of
// an object its keys and values in turn, so a lookup skips members by their lengths. A place
// in either sequence is a slot: member i has its key in slot 2i and its value in slot 2i+1.
//
// In a document, a value of more than maxPacked bytes is far: its body is the root of blocks
// of its own. Only a far container holds far values. A value that has just been parsed is
// flat: it has no far parts whatever its size, and needs no Mem.
package json

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/sorrel-db/sorrel/internal/arena"
)

const (
	// MaxDepth is how deep containers may nest; Redis loads no deeper document.
	MaxDepth = 127
	// MaxString bounds the Text of a string.
	MaxString = 1<<31 - 1
	// maxPacked lets a small document lie inside its record.
	maxPacked = 2040
)

// The low three bits of a header's first byte.
const (
	tagWord = iota // null, a boolean or an integer
	tagFloat
	tagString
	tagArray
	tagObject
	tagFarString
	tagFarArray
	tagFarObject

	tagMask = 7
)

// The other five hold the body's length, or say that it follows in two or eight bytes.
const (
	length16 = 30
	length64 = 31
)

// Kind is the type of a value.
type Kind uint8

// The kinds.
const (
	Null Kind = iota
	Boolean
	Integer
	Float
	String
	Array
	Object
)

// String returns the name that JSON.TYPE gives.
func (k Kind) String() string {
	return [...]string{"null", "boolean", "integer", "number", "string", "array", "object"}[k]
}

// Value is the bytes of one value. One that lies in a document dies at its next change.
type Value []byte

// bounds returns where the body of the first value in b starts and ends.
func bounds(b []byte) (start, end int) {
	n := int(b[0] >> 3)
	if n < length16 {
		return 1, 1 + n
	}
	if n == length16 {
		return 3, 3 + int(binary.LittleEndian.Uint16(b[1:]))
	}
	return 9, 9 + int(binary.LittleEndian.Uint64(b[1:]))
}

// skip returns the size of the first n values in b.
func skip(b []byte, n int) (size int) {
	for range n {
		size = after(b, size)
	}
	return size
}

// after returns the offset after the value at one. Each step of a search waits for it.
func after(b []byte, at int) int {
	if n := int(b[at] >> 3); n < length16 {
		return at + 1 + n
	}
	_, end := bounds(b[at:])
	return at + end
}

// countValues returns the number of values in b.
func countValues(b []byte) (n int) {
	for at := 0; at < len(b); n++ {
		at = after(b, at)
	}
	return n
}

func appendValue(dst []byte, tag byte, body []byte) []byte {
	switch n := len(body); {
	case n < length16:
		dst = append(dst, byte(n)<<3|tag)
	case n < 1<<16:
		dst = append(dst, length16<<3|tag, byte(n), byte(n>>8))
	default:
		dst = binary.LittleEndian.AppendUint64(append(dst, length64<<3|tag), uint64(n))
	}
	return append(dst, body...)
}

// begin appends the header of a value whose length is not yet known.
func begin(dst []byte, tag byte) []byte { return append(dst, length16<<3|tag, 0, 0) }

// finish completes the value that was begun at an offset and reaches to the end of b.
func finish(b []byte, at int) []byte {
	n := len(b) - at - 3
	if n < 1<<16 {
		binary.LittleEndian.PutUint16(b[at+1:], uint16(n))
		return b
	}
	b = slices.Insert(b, at+3, 0, 0, 0, 0, 0, 0)
	b[at] |= length64 << 3
	binary.LittleEndian.PutUint64(b[at+1:], uint64(n))
	return b
}

// AppendBool appends a boolean value.
func AppendBool(dst []byte, b bool) []byte {
	if b {
		return appendValue(dst, tagWord, []byte("true"))
	}
	return appendValue(dst, tagWord, []byte("false"))
}

// AppendEmpty appends an empty array or object.
func AppendEmpty(dst []byte, k Kind) []byte { return append(dst, tagArray+byte(k-Array)) }

// AppendString appends the string whose Text is the parts joined.
func AppendString(dst, first, second []byte) []byte {
	return finish(append(append(begin(dst, tagString), first...), second...), len(dst))
}

func (v Value) tag() byte   { return v[0] & tagMask }
func (v Value) isFar() bool { return v.tag() >= tagFarString }

func (v Value) body() []byte {
	start, end := bounds(v)
	return v[start:end]
}

// Kind returns the value's type.
func (v Value) Kind() Kind {
	if v.tag() != tagWord {
		return [...]Kind{0, Float, String, Array, Object, String, Array, Object}[v.tag()]
	}
	switch v[1] {
	case 'n':
		return Null
	case 't', 'f':
		return Boolean
	}
	return Integer
}

// Bool returns the value of a boolean.
func (v Value) Bool() bool { return v[1] == 't' }

// Text returns the canonical text of a scalar; of a string, what stands between its quotes.
func (v Value) Text(m *arena.Mem) []byte {
	if v.isFar() {
		root := v.far().root
		return m.Read(root.ref)[:root.count]
	}
	return v.body()
}

// Len returns the number of a container's elements or members.
func (v Value) Len() (n int) {
	if v.isFar() {
		n = int(v.far().root.count)
	} else {
		n = countValues(v.body())
	}
	if v.Kind() == Object {
		return n / 2
	}
	return n
}

// Iter goes through the slots of a container.
type Iter struct {
	m    *arena.Mem
	rest []byte
	root span // of a far container
	// Slot is the one that Next returns next.
	Slot int
}

// From returns an iterator that starts at a slot, which is at most the number of slots.
func (v Value) From(m *arena.Mem, slot int) Iter {
	if v.isFar() {
		return Iter{m: m, root: v.far().root, Slot: slot}
	}
	b := v.body()
	return Iter{rest: b[skip(b, slot):], Slot: slot}
}

// Next returns the value in the next slot, or nil after the last.
func (it *Iter) Next() Value {
	if len(it.rest) == 0 {
		if it.Slot >= int(it.root.count) {
			return nil
		}
		it.rest = it.root.from(it.m, it.Slot)
	}
	_, end := bounds(it.rest)
	v := it.rest[:end]
	it.rest = it.rest[end:]
	it.Slot++
	return v
}

// At returns the value in a slot.
func (v Value) At(m *arena.Mem, slot int) Value {
	it := v.From(m, slot)
	return it.Next()
}

// Find returns the value and slot of the object's member whose key has a Text, or nil.
func (v Value) Find(m *arena.Mem, key []byte) (Value, int) {
	if v.isFar() {
		return v.findFar(m, key)
	}
	for b, slot := v.body(), 1; len(b) > 0; slot += 2 {
		start, end := bounds(b)
		found := string(b[start:end]) == string(key)
		b = b[end:]
		if _, end = bounds(b); found {
			return b[:end], slot
		}
		b = b[end:]
	}
	return nil, 0
}

// Equal reports whether two values are the same, whatever the order of their members. If
// strict, an integer differs from every float.
func Equal(m *arena.Mem, a, b Value, strict bool) bool {
	kind := a.Kind()
	if a.IsNumber() && b.IsNumber() && (!strict || kind == b.Kind()) {
		return CompareNumbers(a, b) == 0
	}
	switch {
	case kind != b.Kind():
		return false
	case kind < Array:
		return bytes.Equal(a.Text(m), b.Text(m))
	case a.Len() != b.Len():
		return false
	}
	if a.isFar() {
		a, b = b, a // so that lookups use an index if there is one
	}
	left, right := a.From(m, 0), b.From(m, 0)
	for x := left.Next(); x != nil; x = left.Next() {
		var y Value
		if kind == Object {
			y, _ = b.Find(m, x.Text(m))
			x = left.Next()
		} else {
			y = right.Next()
		}
		if y == nil || !Equal(m, x, y, strict) {
			return false
		}
	}
	return true
}
