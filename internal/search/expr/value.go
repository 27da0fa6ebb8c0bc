// Package expr holds the values that flow through an aggregation and the expressions of APPLY and
// FILTER that compute with them. It knows no index or client; any part of search may call it.
package expr

import (
	"cmp"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A Kind is the type of a Value.
type Kind uint8

// The kinds, in the order in which they sort if they cannot be converted.
const (
	KindMissing Kind = iota // a property that the row lacks
	KindNull
	KindNumber
	KindString
	KindList
	KindMap
)

// A Value is immutable. Its zero value is missing. With four words it stays in registers.
type Value struct {
	number float64
	text   string
	more   *more
}

type more struct {
	kind  Kind
	items []Value
	shown Value
	bytes int
}

// valueBytes is the size of a Value itself.
const valueBytes = 32

// All plain values of one kind share their more.
var plainNull, plainNumber, plainString = more{kind: KindNull}, more{kind: KindNumber}, more{kind: KindString}

// Null returns the value of a computation that has no result.
func Null() Value { return Value{more: &plainNull} }

// Number returns f as a value.
func Number(f float64) Value { return Value{more: &plainNumber, number: f} }

// String returns s as a value.
func String(s string) Value { return Value{more: &plainString, text: s} }

// Bool returns 1 or 0.
func Bool(b bool) Value {
	if b {
		return Number(1)
	}
	return Number(0)
}

// List returns a list that owns items.
func List(items []Value) Value { return collection(KindList, items) }

// Map returns a map that owns pairs, in which each name is followed by its value.
func Map(pairs []Value) Value { return collection(KindMap, pairs) }

func collection(kind Kind, items []Value) Value {
	return Value{more: &more{kind: kind, items: items, bytes: 2*valueBytes + Bytes(items)}}
}

// ShownAs returns a value that computes as v but appears in a reply as shown. A JSON path with
// several matches is such a value.
func (v Value) ShownAs(shown Value) Value {
	v.more = &more{kind: v.Kind(), items: v.Items(), shown: shown, bytes: v.Bytes() + shown.Bytes()}
	return v
}

// Shown returns the form of v that a reply has.
func (v Value) Shown() Value {
	if v.more != nil && v.more.shown.Kind() != KindMissing {
		return v.more.shown
	}
	return v
}

// Kind returns the type of v.
func (v Value) Kind() Kind {
	if v.more == nil {
		return KindMissing
	}
	return v.more.kind
}

// Absent reports whether v is missing or null.
func (v Value) Absent() bool { return v.Kind() <= KindNull }

// Items returns the elements of a list or the pairs of a map, which are read-only.
func (v Value) Items() []Value {
	if v.more == nil {
		return nil
	}
	return v.more.items
}

// Bytes estimates the memory that v keeps alive.
func (v Value) Bytes() int {
	if v.more != nil {
		return valueBytes + len(v.text) + v.more.bytes
	}
	return valueBytes + len(v.text)
}

// Bytes estimates the memory that values keep alive.
func Bytes(values []Value) (n int) {
	for i := range values {
		n += values[i].Bytes()
	}
	return n
}

// Float returns a number, or a string that spells one. The empty string is 0.
func (v Value) Float() (float64, bool) {
	if v.more == &plainNumber {
		return v.number, true
	}
	return v.convert()
}

func (v Value) convert() (float64, bool) {
	switch {
	case v.Kind() == KindNumber:
		return v.number, true
	case v.Kind() != KindString:
		return 0, false
	case v.text == "":
		return 0, true
	}
	s := strings.TrimLeft(v.text, " \t\r\n")
	// Most words are turned away here, since a failed ParseFloat allocates.
	if s == "" || strings.IndexByte("0123456789+-.iI", s[0]) < 0 || strings.Contains(s, "_") {
		return 0, false
	}
	f, err := strconv.ParseFloat(s, 64)
	return f, err == nil
}

// Text returns a string as it is, a number as replies spell it, and "" for any other kind.
func (v Value) Text() string {
	if v.Kind() == KindNumber {
		return string(AppendNumber(make([]byte, 0, 24), v.number))
	}
	return v.text
}

// AppendNumber spells a whole number in full, and any other with 12 significant digits.
func AppendNumber(dst []byte, f float64) []byte {
	switch {
	case math.IsNaN(f):
		return append(dst, "nan"...)
	case math.IsInf(f, 1):
		return append(dst, "inf"...)
	case math.IsInf(f, -1):
		return append(dst, "-inf"...)
	case f == math.Trunc(f) && math.Abs(f) < 1<<63:
		return strconv.AppendInt(dst, int64(f), 10)
	}
	return strconv.AppendFloat(dst, f, 'g', 12, 64)
}

// True reports whether v passes a filter: it is neither absent, zero nor empty.
func (v Value) True() bool { return v.number != 0 || v.text != "" || len(v.Items()) > 0 }

// Compare orders any two values. A string that spells a number compares with a number as that
// number; any other compares with the number's spelling.
func Compare(a, b Value) int {
	order, err := compare(a, b)
	if err != nil {
		return strings.Compare(a.Text(), b.Text())
	}
	return order
}

var errCompare = errors.New("Error converting string to number in a comparison")

// compare fails where a number meets a string that is not one.
func compare(a, b Value) (int, error) {
	switch {
	case a.Kind() == KindNumber && b.Kind() == KindNumber:
		return cmp.Compare(a.number, b.number), nil
	case a.Kind() == KindString && b.Kind() == KindString:
		return strings.Compare(a.text, b.text), nil
	case a.Kind() >= KindList && a.Kind() == b.Kind():
		return slices.CompareFunc(a.Items(), b.Items(), Compare), nil
	case a.Absent() || b.Absent() || a.Kind() >= KindList || b.Kind() >= KindList:
		return cmp.Compare(max(a.Kind(), KindNull), max(b.Kind(), KindNull)), nil
	}
	x, okA := a.Float()
	y, okB := b.Float()
	if !okA || !okB {
		return 0, errCompare
	}
	return cmp.Compare(x, y), nil
}

// AppendKey appends bytes that are the same for two values only if a group takes them as one.
// No key is the beginning of another.
func (v Value) AppendKey(dst []byte) []byte {
	dst = append(dst, byte(max(v.Kind(), KindNull)))
	switch v.Kind() {
	case KindNumber:
		f := v.number
		if f == 0 {
			f = 0 // without its sign
		} else if math.IsNaN(f) {
			f = math.NaN()
		}
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(f))
	case KindString:
		return append(binary.AppendUvarint(dst, uint64(len(v.text))), v.text...)
	case KindList, KindMap:
		dst = binary.AppendUvarint(dst, uint64(len(v.Items())))
		for _, item := range v.Items() {
			dst = item.AppendKey(dst)
		}
	}
	return dst
}
