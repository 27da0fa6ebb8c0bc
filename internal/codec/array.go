package codec

import (
	"bytes"
	"math"
	"strconv"

	"github.com/sorrel-db/sorrel/internal/number"
	"github.com/sorrel-db/sorrel/internal/rdb"
	"github.com/sorrel-db/sorrel/internal/record"
	"github.com/sorrel-db/sorrel/internal/types/array"
)

const (
	typeArray = 28

	// The tags of an array's elements.
	elementText      = 0
	elementInt       = 1
	elementDouble    = 2
	elementShortText = 3

	maxShortText = 7
)

func arrayRow() *row {
	return &row{typ: array.Type, choose: chooseArray, encode: encodeArray, digest: digestArray, forms: []form{
		{rdbType: typeArray, decode: decodeArray, skip: skipArray},
	}}
}

func chooseArray(_ *record.Record, version rdb.Version) (byte, string) {
	if version < rdb.Latest {
		return 0, "an array"
	}
	return typeArray, ""
}

func encodeArray(w *rdb.Writer, r *record.Record, _ byte) {
	w.Count(array.Count(r))
	if next := array.Next(r); next == 0 {
		w.Length(0)
	} else {
		w.Length(1)
		w.Length(next - 1)
	}
	for index, value := range array.Range(r, 0, array.MaxIndex) {
		w.Length(index)
		w.Length(elementText)
		w.Text(value)
	}
}

func digestArray(d *digester, r *record.Record) {
	d.number(array.Next(r))
	for index, value := range array.Range(r, 0, array.MaxIndex) {
		d.number(index)
		d.text(value)
	}
}

// readArrayHead returns the number of elements and the cursor.
func readArrayHead(in *rdb.Reader) (count int, next uint64) {
	count = in.Count()
	hasCursor := in.Length()
	if in.Require(hasCursor <= 1, "damaged cursor of an array") && hasCursor == 1 {
		next = in.Length() + 1
	}
	return count, next
}

func decodeArray(d *Decoder) {
	d.create(0)
	limits := array.Limits{MaxSparse: d.Config.ArraySparseKMax, MinDense: d.Config.ArraySparseKMin}
	count, next := readArrayHead(d.in)
	var buf [32]byte
	for ; count > 0 && d.in.OK(); count-- {
		index, value := d.in.Length(), readElement(d.in, buf[:0])
		if d.in.Require(index <= array.MaxIndex, "an array's index is out of range") {
			d.in.Require(array.Set(d.r, index, value, limits), "an array has an index twice")
		}
	}
	if array.Count(d.r) > 0 {
		array.Seek(d.r, next)
	}
}

// readElement returns an element as text, which for a number it appends to buf.
func readElement(in *rdb.Reader, buf []byte) []byte {
	switch tag := in.Length(); tag {
	case elementInt:
		return strconv.AppendInt(buf, in.Int64(), 10)
	case elementDouble:
		f := in.Double()
		in.Require(!math.IsNaN(f) && !math.IsInf(f, 0), "an array's element is not a finite number")
		if buf = number.AppendFloat(buf, f); !bytes.ContainsAny(buf, ".e") {
			buf = append(buf, ".0"...)
		}
		return buf
	default:
		value := in.Text()
		in.Require(tag == elementText || tag == elementShortText && len(value) <= maxShortText, "damaged element of an array")
		return value
	}
}

func skipArray(in *rdb.Reader) {
	for count, _ := readArrayHead(in); count > 0 && in.OK(); count-- {
		in.Length()
		if tag := in.Length(); tag == elementInt || tag == elementDouble {
			in.Skip(8)
		} else {
			in.SkipText()
		}
	}
}
