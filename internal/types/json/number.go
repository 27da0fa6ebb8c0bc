package json

import (
	"bytes"
	"cmp"
	"math"
	"strconv"

	"github.com/sorrel-db/sorrel/internal/arena"
	"github.com/sorrel-db/sorrel/internal/number"
)

// IsNumber reports whether the value is an integer or a float.
func (v Value) IsNumber() bool { return v.Kind() == Integer || v.Kind() == Float }

// Int returns the value of an integer, unless it needs all 64 bits without a sign.
func (v Value) Int() (int64, bool) { return number.ParseInt(v.body()) }

// Float returns the nearest float to a number.
func (v Value) Float() float64 {
	f, _ := strconv.ParseFloat(arena.AsString(v.body()), 64) // the text is canonical
	return f
}

// CompareNumbers orders two numbers; two integers exactly.
func CompareNumbers(a, b Value) int {
	if a.tag() == tagFloat || b.tag() == tagFloat {
		return cmp.Compare(a.Float(), b.Float())
	}
	x, xFits := a.Int()
	y, yFits := b.Int()
	if xFits && yFits {
		return cmp.Compare(x, y)
	}
	return cmp.Or(cmp.Compare(a.Float(), b.Float()), cmp.Compare(len(a), len(b)), bytes.Compare(a, b))
}

// AppendInt appends an integer value.
func AppendInt(dst []byte, n int64) []byte {
	var buf [20]byte
	return appendValue(dst, tagWord, strconv.AppendInt(buf[:0], n, 10))
}

// AppendFloat appends a finite float value. Its text is the shortest that reads back, and
// has a point or an exponent.
func AppendFloat(dst []byte, f float64) []byte {
	var buf [32]byte
	if size := math.Abs(f); size == 0 || 1e-5 <= size && size < 1e16 {
		text := strconv.AppendFloat(buf[:0], f, 'f', -1, 64)
		if f == math.Trunc(f) {
			text = append(text, ".0"...)
		}
		return appendValue(dst, tagFloat, text)
	}
	text := strconv.AppendFloat(buf[:0], f, 'e', -1, 64)
	e := bytes.IndexByte(text, 'e') + 1
	exponent, _ := strconv.Atoi(string(text[e:]))
	return appendValue(dst, tagFloat, strconv.AppendInt(text[:e], int64(exponent), 10))
}

// Precision is a binary floating-point format.
type Precision struct {
	Name         string
	bits, maxExp int // of the significand, and the power of two that overflows
}

// The indexes of Precisions.
const (
	FP16 = iota
	BF16
	FP32
	FP64
)

// Precisions returns the formats to which arrays of numbers can be rounded.
func Precisions() [4]Precision {
	return [...]Precision{{"FP16", 11, 16}, {"BF16", 8, 128}, {"FP32", 24, 128}, {"FP64", 53, 1024}}
}

func (p Precision) round(f float64) float64 {
	_, exp := math.Frexp(f)
	unit := max(exp, 3-p.maxExp) - p.bits
	return math.Ldexp(math.RoundToEven(math.Ldexp(f, -unit)), unit)
}

// Shortest returns the number of fewest digits that rounds to the same as f, and false if f
// is too large for the format.
func (p Precision) Shortest(f float64) (float64, bool) {
	rounded := p.round(f)
	if _, exp := math.Frexp(rounded); exp > p.maxExp {
		return 0, false
	}
	var buf [32]byte
	for digits := 0; p.bits < 53 && digits < 9; digits++ {
		short, _ := strconv.ParseFloat(arena.AsString(strconv.AppendFloat(buf[:0], rounded, 'e', digits, 64)), 64)
		if p.round(short) == rounded {
			return short, true
		}
	}
	return rounded, true
}

// AppendRounded appends a flat value with each array of nothing but numbers rounded to the
// format, and reports whether all of them fit.
func (p Precision) AppendRounded(dst []byte, v Value) (_ []byte, ok bool) {
	if v.Kind() < Array {
		return append(dst, v...), true
	}
	numeric := v.Kind() == Array
	for it := v.From(nil, 0); numeric && len(it.rest) > 0; {
		numeric = it.Next().IsNumber()
	}
	at, ok := len(dst), true
	dst = begin(dst, v.tag())
	for it := v.From(nil, 0); ok && len(it.rest) > 0; {
		if child := it.Next(); numeric {
			var f float64
			f, ok = p.Shortest(child.Float())
			dst = AppendFloat(dst, f)
		} else {
			dst, ok = p.AppendRounded(dst, child)
		}
	}
	return finish(dst, at), ok
}
