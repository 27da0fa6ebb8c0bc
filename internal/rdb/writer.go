package rdb

import (
	"encoding/binary"
	"io"
	"math"
	"slices"

	"github.com/sorrel-db/sorrel/internal/number"
)

const (
	// flushSize is how much a Writer gathers for one write.
	flushSize = 128 << 10
	// restSize is how much it gathers between two rests.
	restSize = 4 << 10
	// A payload's buffer grows, by at most maxDoubling, once less than payloadSlack is free.
	payloadSlack = 128
	maxDoubling  = 64 << 20
)

// Writer writes the format's primitives through a bounded buffer. It remembers its first
// error, and drops all that is written from then on.
type Writer struct {
	// Version is that of the data.
	Version Version

	buf   []byte
	limit int // the length of buf at which there is more to do than append
	out   io.Writer
	rest  func()
	crc   uint64
	sent  int64
	err   error
}

// NewWriter returns a writer to out. It calls rest after every few KB.
func NewWriter(out io.Writer, version Version, rest func()) *Writer {
	return &Writer{Version: version, buf: make([]byte, 0, flushSize+2*restSize), limit: restSize, out: out, rest: rest}
}

// Err returns the first error.
func (w *Writer) Err() error { return w.err }

// Offset returns the number of bytes so far.
func (w *Writer) Offset() int64 { return w.sent + int64(len(w.buf)) }

func (w *Writer) spill() {
	if w.out == nil {
		// Doubling keeps the copying of a payload low; append grows by a quarter.
		w.buf = slices.Grow(w.buf, min(len(w.buf), maxDoubling)+2*payloadSlack)
		w.limit = cap(w.buf) - payloadSlack
		return
	}
	if len(w.buf) >= flushSize {
		w.flush()
	}
	w.limit = len(w.buf) + restSize
	w.rest()
}

func (w *Writer) flush() {
	if w.err == nil {
		w.crc = Checksum(w.crc, w.buf)
		_, w.err = w.out.Write(w.buf)
	}
	w.sent, w.buf = w.Offset(), w.buf[:0]
}

func (w *Writer) wrote(buf []byte) {
	if w.buf = buf; len(buf) >= w.limit {
		w.spill()
	}
}

// Byte writes one byte.
func (w *Writer) Byte(b byte) { w.wrote(append(w.buf, b)) }

// Bytes writes bytes as they are.
func (w *Writer) Bytes(b []byte) {
	if len(b) > restSize && w.out == nil {
		// Room to spare keeps a payload that is one long string from being doubled at its end.
		w.buf = slices.Grow(w.buf, len(b)+2*payloadSlack)
		w.limit = cap(w.buf) - payloadSlack
	}
	for ; len(b) > restSize && w.out != nil; b = b[restSize:] {
		w.wrote(append(w.buf, b[:restSize]...))
	}
	w.wrote(append(w.buf, b...))
}

// Int64 writes a little-endian integer, which is also the form of a time in milliseconds.
func (w *Writer) Int64(n int64) { w.wrote(binary.LittleEndian.AppendUint64(w.buf, uint64(n))) }

// BigEndian writes a big-endian integer.
func (w *Writer) BigEndian(n uint64) { w.wrote(binary.BigEndian.AppendUint64(w.buf, n)) }

// Double writes a binary floating-point number.
func (w *Writer) Double(f float64) { w.Int64(int64(math.Float64bits(f))) }

// Length writes an unsigned number in the variable form of lengths.
func (w *Writer) Length(n uint64) { w.wrote(appendLength(w.buf, n)) }

// Count writes the number of things that follow.
func (w *Writer) Count(n int) { w.Length(uint64(n)) }

func appendLength(b []byte, n uint64) []byte {
	switch {
	case n < 1<<6:
		return append(b, byte(n))
	case n < 1<<14:
		return append(b, 0x40|byte(n>>8), byte(n))
	case n <= math.MaxUint32:
		return binary.BigEndian.AppendUint32(append(b, length32), uint32(n))
	}
	return binary.BigEndian.AppendUint64(append(b, length64), n)
}

// Text writes a string as it is.
func (w *Writer) Text(b []byte) {
	if len(b) < 1<<6 {
		w.wrote(append(append(w.buf, byte(len(b))), b...))
		return
	}
	w.buf = appendLength(w.buf, uint64(len(b)))
	w.Bytes(b)
}

// TextOrInt writes a string, as an integer if it spells one of up to 32 bits.
func (w *Writer) TextOrInt(b []byte) {
	switch n, ok := number.ParseInt(b); {
	case !ok || n != int64(int32(n)):
		w.Text(b)
	case n == int64(int8(n)):
		w.wrote(append(w.buf, stringInt8, byte(n)))
	case n == int64(int16(n)):
		w.wrote(binary.LittleEndian.AppendUint16(append(w.buf, stringInt16), uint16(n)))
	default:
		w.wrote(binary.LittleEndian.AppendUint32(append(w.buf, stringInt32), uint32(n)))
	}
}
