package rdb

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strconv"
)

const (
	listpackHeader = 6
	packedEnd      = 0xFF
	// manyItems stands in a header for a count that does not fit it.
	manyItems = math.MaxUint16

	listpackInt13    = 0xC0
	listpackString12 = 0xE0
	listpackString32 = 0xF0
	listpackInt16    = 0xF1
	listpackInt64    = 0xF4
)

// Listpack reads a string that holds a listpack, and appends its items, integers as text.
func (r *Reader) Listpack(items [][]byte) [][]byte {
	b, first := r.packed(listpackHeader), len(items)
	if b == nil {
		return items
	}
	for rest := b[listpackHeader : len(b)-1]; len(rest) > 0; {
		item, size := r.listpackItem(rest)
		tail := 1
		if size >= min(0x80, len(rest)) || int(rest[size]) != size {
			tail = backLength(size, rest[size:])
		}
		if !r.Require(size > 0 && tail > 0, "damaged listpack item") {
			return items[:first]
		}
		items, rest = append(items, item), rest[size+tail:]
	}
	r.requireCount(b[4:], len(items)-first)
	return items
}

// packed reads a string that begins with its own size and ends with packedEnd, or fails
// and returns nil.
func (r *Reader) packed(header int) []byte {
	b := r.Text()
	if !r.Require(len(b) > header && int(binary.LittleEndian.Uint32(b)) == len(b) && b[len(b)-1] == packedEnd,
		"a listpack or ziplist does not have its declared size") {
		return nil
	}
	return b
}

func (r *Reader) requireCount(declared []byte, n int) {
	count := int(binary.LittleEndian.Uint16(declared))
	r.Require(count == n || count == manyItems, "a listpack or ziplist does not have its declared number of items")
}

// smallInts spells the integers of one byte, which are most of a stream's items.
var smallInts = func() (texts [0x80][]byte) {
	for n := range texts {
		texts[n] = slices.Clip(strconv.AppendInt(nil, int64(n), 10))
	}
	return texts
}()

// listpackItem returns the item at the start of b and its size, which is 0 if it is damaged.
func (r *Reader) listpackItem(b []byte) (item []byte, size int) {
	switch first := int(b[0]); {
	case first < 0x80:
		return smallInts[first], 1
	case first < listpackInt13:
		return cut(b, 1, first&0x3F)
	case len(b) < 2:
	case first < listpackString12:
		return r.format(int64(int16((first<<8|int(b[1]))<<3) >> 3)), 2
	case first < listpackString32:
		return cut(b, 2, first&0x0F<<8|int(b[1]))
	case first == listpackString32 && len(b) >= 5:
		return cut(b, 5, int(binary.LittleEndian.Uint32(b[1:])))
	case first >= listpackInt16 && first <= listpackInt64:
		return r.cutInt(b, [...]int{2, 3, 4, 8}[first-listpackInt16])
	}
	return nil, 0
}

// cut returns the n bytes after a header and where they end, or 0 if that is past b's end.
func cut(b []byte, header, n int) (item []byte, size int) {
	if size = header + n; size > len(b) {
		return nil, 0
	}
	return b[header:size:size], size
}

// cutInt is cut for an integer of n bytes after a header of one.
func (r *Reader) cutInt(b []byte, n int) (item []byte, size int) {
	if item, size = cut(b, 1, n); size > 0 {
		item = r.format(signed(item))
	}
	return item, size
}

// backLengthSize returns how many bytes repeat an item's size after it, seven bits in each.
// Beyond one byte, a size that fills its bits entirely takes a byte more.
func backLengthSize(size int) int {
	if size < 0x80 {
		return 1
	}
	return (bits.Len(uint(size+1)) + 6) / 7
}

func appendBackLength(b []byte, size, n int) []byte {
	b = append(b, byte(size>>(7*(n-1))))
	for i := n - 2; i >= 0; i-- {
		b = append(b, byte(size>>(7*i))|0x80)
	}
	return b
}

// backLength returns the length of the repeated size at the start of b, or 0 if it is wrong.
// A leading zero is optional, as writers differ on it.
func backLength(size int, b []byte) int {
	got := 0
	for i := 0; i < min(len(b), 5) && (b[i] >= 0x80) == (i > 0); i++ {
		if got = got<<7 | int(b[i]&0x7F); got == size {
			return i + 1
		}
	}
	return 0
}

// Listpack builds a listpack. The zero value is an empty one.
type Listpack struct {
	items []byte
	count int
}

// Reset empties the listpack.
func (l *Listpack) Reset() { l.items, l.count = slices.Grow(l.items[:0], 512), 0 }

// Size returns the bytes that the items take.
func (l *Listpack) Size() int { return len(l.items) }

// Int adds an integer.
func (l *Listpack) Int(n int64) {
	start := len(l.items)
	switch width := bits.Len64(uint64(n^n>>63))/8 + 1; {
	case n >= 0 && n < 0x80:
		l.items = append(l.items, byte(n))
	case n >= -1<<12 && n < 1<<12:
		l.items = append(l.items, listpackInt13|byte(n>>8)&0x1F, byte(n))
	case width <= 4:
		l.items = binary.LittleEndian.AppendUint32(append(l.items, byte(listpackInt16+width-2)), uint32(n))[:start+1+width]
	default:
		l.items = binary.LittleEndian.AppendUint64(append(l.items, listpackInt64), uint64(n))
	}
	l.endItem(start)
}

// Text adds a string.
func (l *Listpack) Text(b []byte) {
	start := len(l.items)
	switch n := len(b); {
	case n < 1<<6:
		l.items = append(l.items, 0x80|byte(n))
	case n < 1<<12:
		l.items = append(l.items, listpackString12|byte(n>>8), byte(n))
	default:
		l.items = binary.LittleEndian.AppendUint32(append(l.items, listpackString32), uint32(n))
	}
	l.items = append(l.items, b...)
	l.endItem(start)
}

func (l *Listpack) endItem(start int) {
	size := len(l.items) - start
	if l.count++; size < 0x80 {
		l.items = append(l.items, byte(size))
	} else {
		l.items = appendBackLength(l.items, size, backLengthSize(size))
	}
}

// Listpack writes a string that holds one listpack with the items of all the parts.
func (w *Writer) Listpack(parts ...*Listpack) {
	size, count := listpackHeader+1, 0
	for _, part := range parts {
		size, count = size+len(part.items), count+part.count
	}
	w.Count(size)
	w.buf = binary.LittleEndian.AppendUint32(w.buf, uint32(size))
	w.buf = binary.LittleEndian.AppendUint16(w.buf, uint16(min(count, manyItems)))
	for _, part := range parts {
		w.Bytes(part.items)
	}
	w.Byte(packedEnd)
}
