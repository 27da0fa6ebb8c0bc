package set

import (
	"encoding/binary"
	"math"

	"github.com/sorrel-db/sorrel/internal/record"
)

// ints is a value in the integer form: a byte that gives the width, then the members in
// ascending order.
type ints []byte

func widthOf(n int64) int {
	switch {
	case n >= math.MinInt16 && n <= math.MaxInt16:
		return 2
	case n >= math.MinInt32 && n <= math.MaxInt32:
		return 4
	}
	return 8
}

func (v ints) width() int { return int(v[0]) }

func (v ints) len() int { return (len(v) - formSize) >> (v[0]>>2 + 1) }

func (v ints) at(i int) int64 {
	switch v.width() {
	case 2:
		return int64(int16(binary.LittleEndian.Uint16(v[formSize+2*i:])))
	case 4:
		return int64(int32(binary.LittleEndian.Uint32(v[formSize+4*i:])))
	}
	return int64(binary.LittleEndian.Uint64(v[formSize+8*i:]))
}

func (v ints) put(i int, n int64) {
	var buf [8]byte
	binary.LittleEndian.PutUint64(buf[:], uint64(n))
	copy(v[formSize+v.width()*i:], buf[:v.width()])
}

// search returns where n is or would be.
func (v ints) search(n int64) (i int, found bool) {
	count := v.len()
	for span := count; span > 0; {
		half := span / 2
		if v.at(i+half) < n {
			i += span - half
		}
		span = half
	}
	return i, i < count && v.at(i) == n
}

// insertInt makes n member i of the integers in a record, widening them if it must.
func insertInt(r *record.Record, i int, n int64) {
	v := ints(r.Value())
	if width := widthOf(n); width > v.width() {
		narrow := append(ints(nil), v...)
		v = r.Splice(0, len(v), formSize+width*narrow.len())
		v[0] = byte(width)
		for j := range narrow.len() {
			v.put(j, narrow.at(j))
		}
	}
	ints(r.Splice(formSize+i*v.width(), 0, v.width())).put(i, n)
}

func removeInt(r *record.Record, i int) {
	width := ints(r.Value()).width()
	r.Splice(formSize+i*width, width, 0)
}
