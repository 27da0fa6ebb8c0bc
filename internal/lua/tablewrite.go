package lua

import (
	"math"
	"math/bits"
)

const (
	// smallPart is the least capacity of either part of a table.
	smallPart = 4
	// maxArrayBits bounds the array part at 2^26 slots, as in Lua 5.1.
	maxArrayBits = 26
)

// NewTable returns an empty table with room for the keys 1 to items, and for
// that many other fields.
func (l *State) NewTable(items, fields int) *Table {
	l.Charge(tableBytes)
	t := l.tables.take()
	switch {
	case t != nil:
	case 0 < fields && fields <= smallPart: // one allocation serves for the table and a small part
		both := new(struct {
			Table
			space [smallPart]entry
		})
		l.Charge(smallPart * entryBytes)
		t, both.entries = &both.Table, both.space[:0]
	case 0 < items && items <= smallPart:
		both := new(struct {
			Table
			space [smallPart]Value
		})
		l.Charge(smallPart * valueBytes)
		t, both.array = &both.Table, both.space[:0]
	default:
		t = new(Table)
	}
	if items > 0 {
		l.growArray(t, items)
	}
	if fields > 0 {
		l.setRoom(t, fields)
	}
	return t
}

// NewList returns a table that holds a copy of values at the keys from 1.
func (l *State) NewList(values []Value) *Table {
	t := l.NewTable(len(values), 0)
	copy(t.array, values)
	return t
}

// PopList moves the top n values into a table, laid out as if they were appended one by one.
func (l *State) PopList(n int) *Table {
	t := l.NewTable(ceilPowerOfTwo(n), 0)
	copy(t.array, l.stack[l.top-n:l.top])
	l.top -= n
	return t
}

// PopMap moves the top n pairs of key and value into a table.
func (l *State) PopMap(n int) *Table {
	t, first := l.NewTable(0, n), l.top-2*n
	for i := first; i < l.top; i += 2 {
		l.RawSet(t, l.stack[i], l.stack[i+1])
	}
	l.top = first
	return t
}

func ceilPowerOfTwo(n int) int {
	if n == 0 {
		return 0
	}
	return 1 << bits.Len(uint(n-1))
}

func (l *State) checkWritable(t *Table) {
	if t.readOnly {
		l.fail("Attempt to modify a readonly table")
	}
}

// SetMetatable sets or, with nil, removes the metatable of t.
func (l *State) SetMetatable(t, meta *Table) {
	l.checkWritable(t)
	t.meta = meta
}

// RawSet does t[key] = value without metamethods.
func (l *State) RawSet(t *Table, key, value Value) {
	l.checkWritable(t)
	l.Define(t, key, value)
}

// SetAt does t[i] = value without metamethods.
func (l *State) SetAt(t *Table, i int, value Value) {
	if uint(i-1) < uint(len(t.array)) && !t.readOnly {
		t.array[i-1] = value
		return
	}
	l.RawSet(t, Int(i), value)
}

// Define is RawSet for the host: it writes to a frozen table too.
func (l *State) Define(t *Table, key, value Value) {
	if key.IsNumber() {
		if slot := t.item(key.num()); slot != nil {
			*slot = value
			return
		}
	}
	key = asKey(key)
	if i := t.find(key); i >= 0 {
		t.entries[i].value = value
		return
	}
	l.checkKey(key)
	if value.IsNil() && !key.IsNumber() {
		return // a number takes its place even so, which has a bearing on Len
	}
	if len(t.entries) == int(t.room) {
		l.rehash(t, key)
	}
	t.add(key, value)
}

func (l *State) checkKey(key Value) {
	if key.IsNil() {
		l.fail("table index is nil")
	}
	if key.IsNumber() && math.IsNaN(key.num()) {
		l.fail("table index is NaN")
	}
}

// add stores a key that entries lacks, and for which there is room.
func (t *Table) add(key, value Value) {
	if key.IsNumber() {
		if slot := t.item(key.num()); slot != nil {
			*slot = value
			return
		}
	}
	t.entries = append(t.entries, entry{key, value})
	if t.index == nil {
		return
	}
	h, mask := hashOf(key), uint32(len(t.index)-1)
	for t.index[h&mask] != 0 {
		h++
	}
	t.index[h&mask] = uint32(len(t.entries))
}

// census counts keys. byBits[b] is how many are whole numbers in (2^(b-1), 2^b].
type census struct {
	byBits [maxArrayBits + 1]int32
	total  int
}

func (c *census) add(key Value) {
	c.total++
	if f := key.Float(); 1 <= f && f <= 1<<maxArrayBits && f == float64(int(f)) {
		c.byBits[bits.Len(uint(f)-1)]++
	}
}

// bestArray returns the largest power of two for which the array part is more
// than half full, and how many keys it then holds.
func (c *census) bestArray() (size, used int) {
	sum := 0
	for b := 0; b <= maxArrayBits && 1<<b < 2*c.total; b++ {
		if sum += int(c.byBits[b]); 2*sum > 1<<b {
			size, used = 1<<b, sum
		}
	}
	return size, used
}

// rehash makes room for one more key. It runs when Lua 5.1's would and picks
// the same sizes, as the length of a table with holes depends on them.
func (l *State) rehash(t *Table, key Value) {
	var c census
	for i, v := range t.array {
		if !v.IsNil() {
			c.byBits[min(bits.Len(uint(i)), maxArrayBits)]++
			c.total++
		}
	}
	removed := 0
	for i := range t.entries {
		if e := &t.entries[i]; e.value.IsNil() {
			removed++
		} else {
			c.add(e.key)
		}
	}
	c.add(key)
	size, used := c.bestArray()
	fields := c.total - used
	if removed > 0 && c.total > maxLinear {
		// Keys come and go. The slack spreads this work over enough of them.
		fields = max(fields+fields/2, size/8)
	}
	l.resize(t, size, fields)
}

// resize sets the sizes of both parts and moves each key to where it belongs.
func (l *State) resize(t *Table, items, fields int) {
	var cut []Value
	if items < len(t.array) {
		l.Charge(items * valueBytes)
		kept := make([]Value, items)
		copy(kept, t.array)
		t.array, cut = kept, t.array[items:]
	} else {
		l.growArray(t, items)
	}
	// The entries may be rebuilt in place: the writes never overtake the reads.
	old := t.entries
	l.setRoom(t, fields)
	for i, e := range old {
		old[i] = entry{}
		if !e.value.IsNil() {
			t.add(e.key, e.value)
		}
	}
	for i, v := range cut {
		if !v.IsNil() {
			t.add(Int(items+i+1), v)
		}
	}
}

func (l *State) growArray(t *Table, items int) {
	if items <= cap(t.array) {
		t.array = t.array[:items]
		return
	}
	l.Charge(max(items, smallPart) * valueBytes)
	grown := make([]Value, items, max(items, smallPart))
	copy(grown, t.array)
	t.array = grown
}

// setRoom leaves t with no entries and room for the given number.
func (l *State) setRoom(t *Table, fields int) {
	room := ceilPowerOfTwo(fields)
	if room > cap(t.entries) || cap(t.entries) > max(room, maxLinear) {
		l.Charge(max(room, smallPart) * (entryBytes + indexBytes))
		t.entries = make([]entry, 0, max(room, smallPart))
	}
	t.entries, t.index, t.room = t.entries[:0], nil, uint32(room)
	if room > maxLinear {
		t.index = make([]uint32, 2*room)
	}
}

// indexBytes is the size of the index for each entry.
const indexBytes = 8
