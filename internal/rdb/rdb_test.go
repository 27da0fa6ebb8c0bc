package rdb

import (
	"bytes"
	"errors"
	"hash/crc64"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

func TestChecksum(t *testing.T) {
	if got := Checksum(0, []byte("123456789")); got != 0xe9c6d914c4b8d9ca {
		t.Errorf("the check value is %x", got)
	}
	data, table := make([]byte, 600), crc64.MakeTable(jones)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	for i := range data {
		if got, want := Checksum(Checksum(0, data[:i]), data[i:]), ^crc64.Update(^uint64(0), table, data); got != want {
			t.Fatalf("split at %d: got %x, want %x", i, got, want)
		}
	}
	long := bytes.Repeat(data, 4000)
	if got, want := Checksum(7, long), checksumTables(7, long); got != want {
		t.Errorf("%d bytes: got %x, want %x", len(long), got, want)
	}
}

func BenchmarkChecksum(b *testing.B) {
	data := make([]byte, 64<<10)
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		Checksum(0, data)
	}
}

// trickle returns a reader that gets its data a few bytes at a time.
func trickle(data []byte) *Reader {
	r := new(Reader)
	r.Reset(Latest, 0, nil, func() (piece []byte, err error) {
		if len(data) == 0 {
			return nil, io.EOF
		}
		n := min(3, len(data))
		piece, data = data[:n], data[n:]
		return piece, nil
	})
	return r
}

func TestPrimitivesAtEveryWidth(t *testing.T) {
	var pack Listpack
	var items [][]byte
	for shift := range 64 {
		for _, n := range []int64{1<<shift - 1, 1 << shift, -1 << shift, -1<<shift - 1} {
			pack.Int(n)
			items = append(items, strconv.AppendInt(nil, n, 10))
		}
	}
	for _, n := range []int{0, 63, 64, 125, 126, 4095, 4096, 16377, 16378, 16379} {
		items = append(items, bytes.Repeat([]byte("x"), n))
		pack.Text(items[len(items)-1])
	}
	w := NewPayload(Latest)
	w.Listpack(&pack)
	for i, item := range items {
		w.TextOrInt(item)
		w.Length(1 << (i % 64))
	}
	r := trickle(w.buf)
	if got := r.Listpack(nil); !slices.EqualFunc(got, items, bytes.Equal) {
		t.Errorf("the listpack gives %.30q, %v", got, r.Err())
	}
	for i, item := range items {
		if text, n := r.Text(), r.Length(); !bytes.Equal(text, item) || n != 1<<(i%64) {
			t.Fatalf("item %d is %.30q and %d: %v", i, text, n, r.Err())
		}
	}
	var fault *Error
	if r.Byte(); !errors.As(r.Err(), &fault) || fault.Offset != w.Offset() || !errors.Is(fault, io.ErrUnexpectedEOF) {
		t.Errorf("past the end: %v", r.Err())
	}
}

func TestCompressedStrings(t *testing.T) {
	for data, want := range map[string]string{
		"\xc3\x05\x06\x01ab\x40\x01":                 "ababab",
		"\xc3\x05\x0b\x00a\xe0\x01\x00":              "aaaaaaaaaaa",
		"\xc3\x05\x06\x01ab\x40\x02":                 "", // copies from before the start
		"\xc3\x05\x07\x01ab\x40\x01":                 "", // shorter than it says
		"\xc3\x05\x80\x7f\x00\x00\x00\x01ab\x40\x01": "",
	} {
		r := trickle([]byte(data))
		if got := r.Text(); string(got) != want || r.OK() != (want != "") {
			t.Errorf("%q gives %q, %v", data, got, r.Err())
		}
	}
}
