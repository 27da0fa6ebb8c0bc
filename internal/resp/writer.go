package resp

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sorrel-db/sorrel/internal/number"
)

// Error is an error reply. Its text starts with the code by which clients know it,
// such as ERR or WRONGTYPE.
type Error string

func (e Error) Error() string { return string(e) }

// Errorf returns an error reply with the code ERR.
func Errorf(format string, args ...any) error { return Error("ERR " + fmt.Sprintf(format, args...)) }

// Writer appends replies to a buffer. Callers say what a reply means, and the writer
// picks the form that the client's protocol version has for it.
type Writer struct {
	Buf   []byte
	RESP3 bool
}

// Len returns the number of bytes written.
func (w *Writer) Len() int { return len(w.Buf) }

// Truncate takes back all that was written after the first n bytes.
func (w *Writer) Truncate(n int) { w.Buf = w.Buf[:n] }

// Raw appends bytes that are already encoded.
func (w *Writer) Raw(b []byte) { w.Buf = append(w.Buf, b...) }

// OK writes the status OK.
func (w *Writer) OK() { w.Buf = append(w.Buf, "+OK\r\n"...) }

// Status writes a simple string.
func (w *Writer) Status(s string) { w.line('+', s) }

// Error writes an error reply whose text starts with its code.
func (w *Writer) Error(text string) { w.line('-', text) }

// line writes a one-line reply. Line breaks in s, which may quote a client, become spaces.
func (w *Writer) line(kind byte, s string) {
	b := append(append(w.Buf, kind), s...)
	for i := len(b) - len(s); i < len(b); i++ {
		if b[i] == '\r' || b[i] == '\n' {
			b[i] = ' '
		}
	}
	b = append(b, '\r', '\n')
	w.Buf = b
}

// Int writes an integer.
func (w *Writer) Int(n int64) { w.Buf = appendHeader(w.Buf, ':', n) }

// Uint writes an integer. One beyond the signed ones is a big number, which RESP2 shows
// as a string.
func (w *Writer) Uint(n uint64) {
	switch {
	case int64(n) >= 0:
		w.Int(int64(n))
	case w.RESP3:
		w.Buf = append(strconv.AppendUint(append(w.Buf, '('), n, 10), '\r', '\n')
	default:
		w.BulkString(strconv.FormatUint(n, 10))
	}
}

// Count writes an integer.
func (w *Writer) Count(n int) { w.Int(int64(n)) }

// Flag writes the integer 1 or 0, in both protocol versions.
func (w *Writer) Flag(set bool) {
	if set {
		w.Int(1)
	} else {
		w.Int(0)
	}
}

// Bool writes a boolean, which RESP2 shows as 1 or 0.
func (w *Writer) Bool(v bool) {
	if v {
		w.either(":1\r\n", "#t\r\n")
	} else {
		w.either(":0\r\n", "#f\r\n")
	}
}

// Bulk writes a string.
func (w *Writer) Bulk(s []byte) {
	// Doubling keeps the copying of a long reply linear; append grows by a quarter.
	if need := len(s) + number.MaxIntLen + 5; cap(w.Buf)-len(w.Buf) < need {
		w.Buf = slices.Grow(w.Buf, max(need, len(w.Buf)))
	}
	room, header := w.Buf[len(w.Buf):cap(w.Buf)], 0
	if len(s) < len(bulkHeaders) {
		binary.LittleEndian.PutUint64(room, bulkHeaders[len(s)])
		header = int(bulkHeaders[len(s)] >> 56)
	} else {
		header = len(appendHeader(room[:0], '$', int64(len(s))))
	}
	binary.LittleEndian.PutUint16(room[header+len(s):], '\n'<<8|'\r')
	w.Buf = w.Buf[:len(w.Buf)+header+len(s)+2]
	copy(room[header:], s)
}

// BulkString writes a string. The conversion copies nothing, whereas a generic function for
// both would make the buffers of callers in other packages escape to the heap.
func (w *Writer) BulkString(s string) { w.Bulk([]byte(s)) }

// BulkGap writes a string of n bytes but for the bytes themselves, and returns where they belong.
func (w *Writer) BulkGap(n int) int {
	w.Buf = append(appendHeader(w.Buf, '$', int64(n)), '\r', '\n')
	return len(w.Buf) - 2
}

// BulkInt writes an integer as a string.
func (w *Writer) BulkInt(n int64) {
	var buf [number.MaxIntLen]byte
	w.Bulk(strconv.AppendInt(buf[:0], n, 10))
}

// Double writes a floating-point number, which RESP2 shows as a string.
func (w *Writer) Double(f float64) {
	var buf [32]byte
	w.Decimal(number.AppendFloat(buf[:0], f))
}

// Decimal is Double for a number that is already formatted.
func (w *Writer) Decimal(text []byte) {
	if w.RESP3 {
		w.Buf = append(append(append(w.Buf, ','), text...), '\r', '\n')
	} else {
		w.Bulk(text)
	}
}

// BigNumber writes an integer of any length, which RESP2 shows as a string. Line breaks
// become spaces.
func (w *Writer) BigNumber(digits string) {
	if w.RESP3 {
		w.line('(', digits)
	} else {
		w.BulkString(strings.NewReplacer("\r", " ", "\n", " ").Replace(digits))
	}
}

// Text writes text meant for people, which RESP2 shows as a string.
func (w *Writer) Text(text []byte) { w.Verbatim("txt", text) }

// Verbatim is Text with a format, whose name has three bytes.
func (w *Writer) Verbatim(format string, text []byte) {
	if !w.RESP3 {
		w.Bulk(text)
		return
	}
	b := append(append(appendHeader(w.Buf, '=', int64(len(text)+4)), format...), ':')
	w.Buf = append(append(b, text...), '\r', '\n')
}

// Null writes the absence of a string.
func (w *Writer) Null() { w.either("$-1\r\n", "_\r\n") }

// NullArray writes the absence of an array.
func (w *Writer) NullArray() { w.either("*-1\r\n", "_\r\n") }

func (w *Writer) either(resp2, resp3 string) {
	if w.RESP3 {
		resp2 = resp3
	}
	w.Buf = append(w.Buf, resp2...)
}

// Array starts an array of n replies.
func (w *Writer) Array(n int) { w.Buf = appendHeader(w.Buf, '*', int64(n)) }

// Bulks writes an array of strings, which is also the form of a request.
func (w *Writer) Bulks(all [][]byte) {
	w.Array(len(all))
	for _, s := range all {
		w.Bulk(s)
	}
}

// BulkStrings is Bulks for Go's strings.
func (w *Writer) BulkStrings(all []string) {
	w.Array(len(all))
	for _, s := range all {
		w.BulkString(s)
	}
}

// Map starts a map of n pairs, which RESP2 shows as a flat array.
func (w *Writer) Map(n int) { w.aggregate('%', n, 2*n) }

// Set starts a set of n replies, which RESP2 shows as an array.
func (w *Writer) Set(n int) { w.aggregate('~', n, n) }

// Push starts an out-of-band message of n replies, which RESP2 shows as an array.
func (w *Writer) Push(n int) { w.aggregate('>', n, n) }

func (w *Writer) aggregate(kind byte, n, flat int) {
	if w.RESP3 {
		w.Buf = appendHeader(w.Buf, kind, int64(n))
	} else {
		w.Array(flat)
	}
}

// Mark is the place of an aggregate whose length is not known yet.
type Mark int

// reserved is the length of a header with one digit.
const reserved = len("*0\r\n")

// Begin starts an aggregate that one of the End methods completes. Aggregates end
// in the opposite order of their beginning.
func (w *Writer) Begin() Mark {
	w.Array(0)
	return Mark(len(w.Buf) - reserved)
}

// EndArray completes an array of n replies.
func (w *Writer) EndArray(m Mark, n int) { w.end(m, '*', n, n) }

// EndMap completes a map of n pairs.
func (w *Writer) EndMap(m Mark, n int) { w.end(m, '%', n, 2*n) }

// EndSet completes a set of n replies.
func (w *Writer) EndSet(m Mark, n int) { w.end(m, '~', n, n) }

func (w *Writer) end(m Mark, kind byte, n, flat int) {
	if !w.RESP3 {
		kind, n = '*', flat
	}
	var buf [number.MaxIntLen + 3]byte
	w.Buf = slices.Replace(w.Buf, int(m), int(m)+reserved, appendHeader(buf[:0], kind, int64(n))...)
}

func appendHeader(b []byte, kind byte, n int64) []byte {
	switch {
	case uint64(n) < 10:
		return append(b, kind, byte('0'+n), '\r', '\n')
	case uint64(n) < 100:
		return append(b, kind, byte('0'+n/10), byte('0'+n%10), '\r', '\n')
	}
	return append(strconv.AppendInt(append(b, kind), n, 10), '\r', '\n')
}

// bulkHeaders holds the header of each short string, with its own length in the top byte.
var bulkHeaders = func() (headers [256]uint64) {
	for n := range headers {
		var b [8]byte
		b[7] = byte(len(appendHeader(b[:0], '$', int64(n))))
		headers[n] = binary.LittleEndian.Uint64(b[:])
	}
	return headers
}()
