package rdb

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
)

// A Source returns the next bytes of the data, at least one, or an error.
type Source func() ([]byte, error)

// Reader reads the format's primitives. It remembers its first error and returns zeros
// from then on, so a caller checks once, and in every loop whose length the data picks.
//
// A string that it returns lives until Release, provided that the pieces of the source do.
type Reader struct {
	// Version is that of the data.
	Version Version

	piece   []byte
	pos     int
	base    int64 // the offset of the piece
	source  Source
	err     error
	scratch []byte // holds the strings that do not lie in a piece as they are
	word    [8]byte

	moduleVersion int
}

const (
	// maxString bounds a string that is read whole.
	maxString   = math.MaxInt32
	scratchSize = 32 << 10
)

// Reset starts on data that begins at an offset with the piece first. source supplies the
// rest, and is nil if there is no more.
func (r *Reader) Reset(version Version, offset int64, first []byte, source Source) {
	*r = Reader{Version: version, piece: first, base: offset, source: source, scratch: r.scratch[:0]}
}

// Release ends the life of the strings that have been read.
func (r *Reader) Release() { r.scratch = r.scratch[:0] }

// Offset returns the position of the next byte.
func (r *Reader) Offset() int64 { return r.base + int64(r.pos) }

// Err returns the first error, which is an *Error, or nil.
func (r *Reader) Err() error { return r.err }

// OK reports whether there has been no error.
func (r *Reader) OK() bool { return r.err == nil }

// Fail records an error at the present offset, unless it is nil or there is one.
func (r *Reader) Fail(err error) {
	if err != nil && r.err == nil {
		r.err = &Error{r.Offset(), err}
		r.piece, r.source = r.piece[:r.pos], nil
	}
}

// Require fails with a description of the fault unless ok is set. It reports whether there
// has been no error.
func (r *Reader) Require(ok bool, fault string) bool {
	if !ok && r.err == nil {
		r.Fail(errors.New(fault))
	}
	return r.err == nil
}

// More reports whether there is another byte.
func (r *Reader) More() bool { return r.pos < len(r.piece) || r.advance() }

func (r *Reader) advance() bool {
	if r.source == nil {
		return false
	}
	piece, err := r.source()
	r.base, r.piece, r.pos = r.Offset(), piece, 0
	if err != nil && !errors.Is(err, io.EOF) {
		r.Fail(err)
	}
	return len(r.piece) > 0
}

// Some reads from 1 to n bytes, or none after an error.
func (r *Reader) Some(n int) []byte {
	if !r.More() {
		r.Fail(io.ErrUnexpectedEOF)
	}
	b := r.piece[r.pos:]
	b = b[:min(n, len(b))]
	r.pos += len(b)
	return b
}

// Skip passes over n bytes.
func (r *Reader) Skip(n int) {
	if n <= len(r.piece)-r.pos {
		r.pos += n
		return
	}
	for n > 0 && r.OK() {
		n -= len(r.Some(n))
	}
}

// Bytes reads n bytes, or none after an error.
func (r *Reader) Bytes(n int) []byte {
	if b := r.piece[r.pos:]; n <= len(b) {
		r.pos += n
		return b[:n:n]
	}
	return r.gather(n)
}

// gather reads across pieces, into memory that grows only as they arrive.
func (r *Reader) gather(n int) (b []byte) {
	r.Require(n <= maxString, "a string is longer than 2 GB")
	for len(b) < n && r.OK() {
		some := r.Some(n - len(b))
		if need := len(b) + len(some); need > cap(b) {
			b = append(make([]byte, 0, min(n, 4*need)), b...)
		}
		b = append(b, some...)
	}
	if !r.OK() {
		return nil
	}
	return b
}

// fixed reads up to 8 bytes, which die at the next read.
func (r *Reader) fixed(n int) []byte {
	if b := r.piece[r.pos:]; n <= len(b) {
		r.pos += n
		return b
	}
	r.word = [8]byte{}
	for have := 0; have < n && r.OK(); {
		have += copy(r.word[have:], r.Some(n-have))
	}
	return r.word[:]
}

// Byte reads one byte.
func (r *Reader) Byte() byte {
	if r.pos < len(r.piece) {
		r.pos++
		return r.piece[r.pos-1]
	}
	return r.fixed(1)[0]
}

// Int64 reads a little-endian integer, which is also the form of a time in milliseconds.
func (r *Reader) Int64() int64 { return int64(binary.LittleEndian.Uint64(r.fixed(8))) }

// BigEndian reads a big-endian integer.
func (r *Reader) BigEndian() uint64 { return binary.BigEndian.Uint64(r.fixed(8)) }

// Double reads a binary floating-point number.
func (r *Reader) Double() float64 { return math.Float64frombits(uint64(r.Int64())) }

// TextDouble reads a floating-point number in the form of versions before 8.
func (r *Reader) TextDouble() float64 {
	n := r.Byte()
	if n >= 253 {
		return [...]float64{math.NaN(), math.Inf(1), math.Inf(-1)}[n-253]
	}
	return r.ParseDouble(r.Bytes(int(n)))
}

// ParseDouble converts a floating-point number that was read as text.
func (r *Reader) ParseDouble(text []byte) float64 {
	f, err := strconv.ParseFloat(string(text), 64)
	r.Require(err == nil, "malformed floating-point number")
	return f
}

// Length reads an unsigned number in the variable form of lengths.
func (r *Reader) Length() uint64 { return r.lengthFrom(r.Byte()) }

func (r *Reader) lengthFrom(first byte) uint64 {
	switch {
	case first < 0x40:
		return uint64(first)
	case first < 0x80:
		return uint64(first&0x3F)<<8 | uint64(r.Byte())
	case first == length32:
		return uint64(binary.BigEndian.Uint32(r.fixed(4)))
	case first == length64:
		return r.BigEndian()
	}
	r.Fail(fmt.Errorf("no length begins with the byte %#x", first))
	return 0
}

// Count reads a length that counts things which follow. It is only a claim, so nothing may
// be allocated for it.
func (r *Reader) Count() int { return r.countFrom(r.Byte()) }

func (r *Reader) countFrom(first byte) int {
	n := r.lengthFrom(first)
	if !r.Require(n < 1<<56, "impossible length") {
		return 0
	}
	return int(n)
}

// Text reads a string in any of its forms.
func (r *Reader) Text() []byte {
	b, unread := r.BeginText()
	if unread > 0 {
		return r.Bytes(unread)
	}
	return b
}

// BeginText returns a string if it is stored in a coded form. Otherwise it returns its
// declared length, and leaves the bytes to be read.
func (r *Reader) BeginText() (decoded []byte, unread int) {
	switch first := r.Byte(); {
	case first < 0x40:
		return nil, int(first)
	case first >= stringInt8 && first <= stringInt32:
		n := 1 << (first - stringInt8)
		return r.format(signed(r.fixed(n)[:n])), 0
	case first == stringLZF:
		packed, size := r.Count(), r.Count()
		return r.inflate(r.Bytes(packed), size), 0
	default:
		return nil, r.countFrom(first)
	}
}

// SkipText passes over a string without decoding it.
func (r *Reader) SkipText() {
	switch first := r.Byte(); {
	case first < 0x40:
		r.Skip(int(first))
	case first >= stringInt8 && first <= stringInt32:
		r.Skip(1 << (first - stringInt8))
	case first == stringLZF:
		packed, _ := r.Count(), r.Count()
		r.Skip(packed)
	default:
		r.Skip(r.countFrom(first))
	}
}

// SkipLengths passes over n lengths.
func (r *Reader) SkipLengths(n int) {
	for range n {
		r.Length()
	}
}

// Repeat reads a count and calls read that often, or until there is an error. Each call
// must read at least a byte.
func (r *Reader) Repeat(read func()) {
	for n := r.Count(); n > 0 && r.OK(); n-- {
		read()
	}
}

// reserve makes room for n more bytes of scratch. A full buffer is left to those who still
// hold its strings, so a huge value does not pile up.
func (r *Reader) reserve(n int) {
	if n > cap(r.scratch)-len(r.scratch) {
		r.scratch = make([]byte, 0, max(n, min(2*cap(r.scratch), scratchSize), 64))
	}
}

// format returns an integer as text.
func (r *Reader) format(n int64) []byte {
	r.reserve(len("-9223372036854775808"))
	start := len(r.scratch)
	r.scratch = strconv.AppendInt(r.scratch, n, 10)
	return r.scratch[start:len(r.scratch):len(r.scratch)]
}

// signed returns the little-endian integer of 1 to 8 bytes.
func signed(b []byte) int64 {
	n := int64(int8(b[len(b)-1]))
	for i := len(b) - 2; i >= 0; i-- {
		n = n<<8 | int64(b[i])
	}
	return n
}
