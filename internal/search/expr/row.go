package expr

import (
	"encoding/binary"
	"errors"
	"math"
)

const (
	// shownMark is added to the kind of a value after which the form that it is shown as follows.
	shownMark = 0x80
	// maxRowDepth is beyond the nesting of any JSON document.
	maxRowDepth = 4096
)

var errRow = errors.New("a row of values is malformed")

// A Row is some values that can travel to another node.
type Row []Value

// MarshalBinary implements encoding.BinaryMarshaler.
func (r Row) MarshalBinary() ([]byte, error) { return appendValues(nil, r), nil }

func appendValues(dst []byte, values []Value) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(values)))
	for _, v := range values {
		dst = appendValue(dst, v)
	}
	return dst
}

func appendValue(dst []byte, v Value) []byte {
	at := len(dst)
	switch dst = append(dst, byte(v.Kind())); v.Kind() {
	case KindNumber:
		dst = binary.LittleEndian.AppendUint64(dst, math.Float64bits(v.number))
	case KindString:
		dst = append(binary.AppendUvarint(dst, uint64(len(v.text))), v.text...)
	case KindList, KindMap:
		dst = appendValues(dst, v.Items())
	default:
	}
	if v.more != nil && v.more.shown.Kind() != KindMissing {
		dst[at] |= shownMark
		dst = appendValue(dst, v.more.shown)
	}
	return dst
}

// UnmarshalBinary implements encoding.BinaryUnmarshaler.
func (r *Row) UnmarshalBinary(data []byte) error {
	in := rowReader{data: data}
	if *r = in.values(0); in.failed || len(in.data) > 0 {
		return errRow
	}
	return nil
}

type rowReader struct {
	data   []byte
	failed bool
}

// length reads a count of things that each take at least a byte.
func (in *rowReader) length() int {
	n, size := binary.Uvarint(in.data)
	if size <= 0 || n > uint64(len(in.data)-size) {
		in.failed = true
		return 0
	}
	in.data = in.data[size:]
	return int(n)
}

func (in *rowReader) take(n int) (part []byte) {
	if n > len(in.data) {
		in.failed = true
		return make([]byte, n)
	}
	part, in.data = in.data[:n], in.data[n:]
	return part
}

func (in *rowReader) values(depth int) []Value {
	n := in.length()
	values := make([]Value, 0, min(n, 16))
	for len(values) < n && !in.failed {
		values = append(values, in.value(depth))
	}
	return values
}

func (in *rowReader) value(depth int) (v Value) {
	head := in.take(1)[0]
	kind := Kind(head &^ shownMark)
	if kind > KindMap || depth > maxRowDepth {
		in.failed = true
		return v
	}
	switch kind {
	case KindNull:
		v = Null()
	case KindNumber:
		v = Number(math.Float64frombits(binary.LittleEndian.Uint64(in.take(8))))
	case KindString:
		v = String(string(in.take(in.length())))
	case KindList, KindMap:
		v = collection(kind, in.values(depth+1))
		in.failed = in.failed || kind == KindMap && len(v.Items())%2 != 0
	default:
	}
	if head&shownMark != 0 {
		v = v.ShownAs(in.value(depth + 1))
	}
	return v
}
