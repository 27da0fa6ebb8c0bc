package stream

import (
	"encoding/binary"
	"math/bits"
)

// entry is a block's bytes from the start of an entry on.
type entry []byte

func entryAt(data []byte, at int) entry { return data[at:] }

// entryBefore returns the offset of the entry that ends at an offset.
func entryBefore(data []byte, end int) int {
	if size := data[end-1]; size != longSize {
		return end - int(size)
	}
	return end - int(binary.LittleEndian.Uint32(data[end-5:]))
}

// framed returns the size of an entry whose ID and fields take body bytes.
func framed(body int) int {
	if body+3 < longSize {
		return body + 3
	}
	return body + 11
}

// frame writes the size of e at both of its ends, and returns the offset of its flags.
func frame(e []byte) int {
	n := len(e)
	if n < longSize {
		e[0], e[n-1] = byte(n), byte(n)
		return 1
	}
	e[0], e[n-1] = longSize, longSize
	binary.LittleEndian.PutUint32(e[1:], uint32(n))
	binary.LittleEndian.PutUint32(e[n-5:], uint32(n))
	return 5
}

func (e entry) size() int {
	if e[0] != longSize {
		return int(e[0])
	}
	return int(binary.LittleEndian.Uint32(e[1:]))
}

func (e entry) flagsAt() int {
	if e[0] != longSize {
		return 1
	}
	return 5
}

func (e entry) deleted() bool { return e[e.flagsAt()]&deletedFlag != 0 }

func (e entry) id(base ID) ID {
	ms, rest := cutUvarint(e[e.flagsAt()+1:])
	seq, _ := cutUvarint(rest)
	if ms == 0 {
		seq += base.Seq
	}
	return ID{base.Ms + ms, seq}
}

// Fields reads the fields of one entry in order.
type Fields struct {
	// Left is the number of fields that are yet to be read.
	Left  int
	names []byte // nil if they alternate with the values
	rest  []byte
}

func (e entry) fields(data []byte) (f Fields) {
	at := e.flagsAt()
	_, f.rest = cutUvarint(e[at+1:])
	_, f.rest = cutUvarint(f.rest)
	var n uint64
	if e[at]&ownNamesFlag != 0 {
		n, f.rest = cutUvarint(f.rest)
	} else {
		n, f.names = cutUvarint(data)
	}
	f.Left = int(n)
	return f
}

// Next returns the next field, which dies when the stream changes.
func (f *Fields) Next() (name, value []byte) {
	if f.Left--; f.names != nil {
		name, f.names = cutString(f.names)
	} else {
		name, f.rest = cutString(f.rest)
	}
	value, f.rest = cutString(f.rest)
	return name, value
}

func uvarintLen(n uint64) int { return (bits.Len64(n|1) + 6) / 7 }

// cutUvarint trusts its bytes, which keeps it small enough to be inlined.
func cutUvarint(b []byte) (n uint64, rest []byte) {
	for i := 0; ; i++ {
		if n |= uint64(b[i]&0x7f) << (7 * i & 63); b[i] < 0x80 {
			return n, b[i+1:]
		}
	}
}

func cutString(b []byte) (s, rest []byte) {
	n, b := cutUvarint(b)
	return b[:n], b[n:]
}

// stringsLen returns the bytes that putStrings writes.
func stringsLen(strings [][]byte, from, step int) (size int) {
	for i := from; i < len(strings); i += step {
		size += uvarintLen(uint64(len(strings[i]))) + len(strings[i])
	}
	return size
}

// putStrings writes every step-th string, from an index on, at an offset.
func putStrings(b []byte, at int, strings [][]byte, from, step int) {
	for i := from; i < len(strings); i += step {
		at += binary.PutUvarint(b[at:], uint64(len(strings[i])))
		at += copy(b[at:], strings[i])
	}
}
