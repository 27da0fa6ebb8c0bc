package lua

import "math/bits"

// Table is a Lua table. Its methods ignore metamethods. Writes, which may
// allocate, are methods of State.
type Table struct {
	// array holds the keys from 1 to its length, nils included. Its spare capacity is zeroed.
	array []Value
	// entries holds the other keys, oldest first. A key that is set to nil stays
	// until the next rehash, so that a traversal can go on from it.
	entries []entry
	// index is an open-addressed table of positions in entries, plus one.
	// It is nil while room is at most maxLinear.
	index    []uint32
	meta     *Table
	room     uint32 // how many entries there may be before a rehash
	epoch    uint32 // the last measurement that counted the table
	readOnly bool
}

// An entry's key is in the form that asKey gives.
type entry struct{ key, value Value }

// maxLinear is the most entries that are searched without an index.
const maxLinear = 8

// asKey gives equal keys equal words in n.
func asKey(v Value) Value {
	if v.IsString() {
		return v.hashed()
	}
	if v.IsNumber() && v.num() == 0 {
		return Number(0)
	}
	return v
}

func hashOf(key Value) uint32 {
	if key.IsString() {
		return key.stringHash()
	}
	const odd = 0x9e3779b97f4a7c15
	hi, lo := bits.Mul64(key.n^uint64(key.address())^wordSeed, odd)
	hi, lo = bits.Mul64(hi^lo, odd)
	return uint32(hi ^ lo)
}

// sameText reports whether two keys with equal words in n are equal strings at different addresses.
func sameText(a, b Value) bool { return a.IsString() && !b.IsNumber() && a.str() == b.str() }

// find returns the position of a key in entries, or -1.
func (t *Table) find(key Value) int {
	entries, index := t.entries, t.index
	if index == nil {
		for i := range entries {
			if k := &entries[i].key; k.n == key.n && (k.p == key.p || sameText(key, *k)) {
				return i
			}
		}
		return -1
	}
	h := key.stringHash()
	if !key.IsString() {
		h = hashOf(key)
	}
	for mask := uint32(len(index) - 1); ; h++ {
		i := int(index[h&mask]) - 1
		if i < 0 {
			return -1
		}
		if k := &entries[i].key; k.n == key.n && (k.p == key.p || sameText(key, *k)) {
			return i
		}
	}
}

// field looks up a key that is in the form asKey gives and is not in the array part.
func (t *Table) field(key Value) Value {
	if i := t.find(key); i >= 0 {
		return t.entries[i].value
	}
	return Value{}
}

// item returns the slot in the array part for the key f, or nil.
func (t *Table) item(f float64) *Value {
	if i := int(f); float64(i) == f && uint(i-1) < uint(len(t.array)) {
		return &t.array[i-1]
	}
	return nil
}

// Get returns t[key].
func (t *Table) Get(key Value) Value {
	if key.IsNumber() {
		if slot := t.item(key.num()); slot != nil {
			return *slot
		}
	}
	if len(t.entries) == 0 {
		return Value{}
	}
	return t.field(asKey(key))
}

// At returns t[i].
func (t *Table) At(i int) Value {
	if uint(i-1) < uint(len(t.array)) {
		return t.array[i-1]
	}
	return t.field(Int(i))
}

// Len returns #t. Where there are several borders, the bisection picks the one that Lua 5.1 does.
func (t *Table) Len() int {
	present, absent := 0, len(t.array)
	if absent == 0 || !t.array[absent-1].IsNil() {
		if present = absent; len(t.entries) == 0 {
			return present
		}
		for absent++; !t.At(absent).IsNil(); present, absent = absent, absent*2 {
			if absent >= 1<<30 {
				return t.firstBorder()
			}
		}
	}
	for absent-present > 1 {
		if middle := (present + absent) / 2; t.At(middle).IsNil() {
			absent = middle
		} else {
			present = middle
		}
	}
	return present
}

func (t *Table) firstBorder() int {
	n := 0
	for !t.At(n + 1).IsNil() {
		n++
	}
	return n
}

// Next returns the first pair at or after a position, and the position after
// it. A traversal starts at 0, and is over when the key is nil.
func (t *Table) Next(position int) (key, value Value, next int) {
	for ; position < len(t.array); position++ {
		if v := t.array[position]; !v.IsNil() {
			return Int(position + 1), v, position + 1
		}
	}
	for i := position - len(t.array); i < len(t.entries); i++ {
		if e := &t.entries[i]; !e.value.IsNil() {
			return e.key, e.value, len(t.array) + i + 1
		}
	}
	return Value{}, Value{}, 0
}

// All ranges over the pairs of t.
func (t *Table) All(yield func(key, value Value) bool) {
	for k, v, at := t.Next(0); !k.IsNil() && yield(k, v); {
		k, v, at = t.Next(at)
	}
}

// positionAfter returns where a traversal goes on from a key, or -1 if t never had it.
func (t *Table) positionAfter(key Value) int {
	if key.IsNil() {
		return 0
	}
	if key.IsNumber() && t.item(key.num()) != nil {
		return int(key.num())
	}
	if i := t.find(asKey(key)); i >= 0 {
		return len(t.array) + i + 1
	}
	return -1
}

// Metatable returns the metatable of t, or nil.
func (t *Table) Metatable() *Table { return t.meta }

// Freeze makes t read-only for good, with its metatable and the tables among its values.
func (t *Table) Freeze() {
	if t == nil || t.readOnly {
		return
	}
	t.readOnly = true
	t.meta.Freeze()
	for _, v := range t.All {
		v.Table().Freeze()
	}
}
