package rdb

import (
	"encoding/binary"
	"math"
)

const (
	ziplistHeader = 10
	intsetHeader  = 8
	// longSize stands in a ziplist or zipmap before a size of four bytes.
	longSize = 0xFE
)

// shortOrLong returns a size of one or five bytes, and what follows it: nothing if b is
// damaged.
func shortOrLong(b []byte) (size int, rest []byte) {
	switch {
	case len(b) > 0 && b[0] < longSize:
		return int(b[0]), b[1:]
	case len(b) >= 5 && b[0] == longSize:
		return int(binary.LittleEndian.Uint32(b[1:])), b[5:]
	}
	return 0, nil
}

// Ziplist reads a string that holds a ziplist, and appends its items, integers as text.
func (r *Reader) Ziplist(items [][]byte) [][]byte {
	b, first, previous := r.packed(ziplistHeader), len(items), 0
	if b == nil {
		return items
	}
	for rest := b[ziplistHeader : len(b)-1]; len(rest) > 0; {
		declared, body := shortOrLong(rest)
		item, size := r.ziplistItem(body)
		if !r.Require(size > 0 && declared == previous, "damaged ziplist item") {
			return items[:first]
		}
		items, previous, rest = append(items, item), len(rest)-len(body)+size, body[size:]
	}
	r.Require(int(binary.LittleEndian.Uint32(b[4:])) == len(b)-1-previous, "a ziplist does not point to its last item")
	r.requireCount(b[8:], len(items)-first)
	return items
}

// ziplistItem returns the item at the start of b and its size, which is 0 if it is damaged.
func (r *Reader) ziplistItem(b []byte) (item []byte, size int) {
	if len(b) == 0 {
		return nil, 0
	}
	switch first := int(b[0]); {
	case first < 0x40:
		return cut(b, 1, first)
	case first < 0x80 && len(b) >= 2:
		return cut(b, 2, first&0x3F<<8|int(b[1]))
	case first < 0xC0 && len(b) >= 5:
		return cut(b, 5, int(binary.BigEndian.Uint32(b[1:])))
	case first >= 0xC0 && first&0x0F == 0:
		return r.cutInt(b, [...]int{2, 4, 8, 3}[first>>4-0xC])
	case first == 0xFE:
		return r.cutInt(b, 1)
	case first > 0xF0 && first < 0xFE:
		return r.format(int64(first - 0xF1)), 1
	}
	return nil, 0
}

// Intset reads a string that holds an intset, and appends its integers as text.
func (r *Reader) Intset(items [][]byte) [][]byte {
	b := r.Text()
	if !r.Require(len(b) >= intsetHeader, "an intset has no header") {
		return items
	}
	width, count := int(binary.LittleEndian.Uint32(b)), int(binary.LittleEndian.Uint32(b[4:]))
	b = b[intsetHeader:]
	r.Require((width == 2 || width == 4 || width == 8) && count*width == len(b), "an intset does not have its declared size")
	for i, previous := 0, int64(math.MinInt64); i < count && r.OK(); i++ {
		n := signed(b[i*width:][:width])
		r.Require(i == 0 || n > previous, "an intset is out of order")
		items, previous = append(items, r.format(n)), n
	}
	return items
}

// Zipmap reads a string that holds a zipmap, and appends its names and values in turn.
func (r *Reader) Zipmap(items [][]byte) [][]byte {
	const fault = "damaged zipmap"
	b, first := r.Text(), len(items)
	if !r.Require(len(b) >= 2 && b[len(b)-1] == packedEnd, fault) {
		return items
	}
	for rest := b[1 : len(b)-1]; len(rest) > 0; {
		nameLen, name := shortOrLong(rest)
		valueLen, value := shortOrLong(name[min(nameLen, len(name)):])
		// A byte before the value counts the unused ones after it.
		if !r.Require(len(value) > 0 && 1+valueLen+int(value[0]) <= len(value), fault) {
			return items[:first]
		}
		items, rest = append(items, name[:nameLen], value[1:1+valueLen]), value[1+valueLen+int(value[0]):]
	}
	r.Require(b[0] >= longSize || 2*int(b[0]) == len(items)-first, fault)
	return items
}
