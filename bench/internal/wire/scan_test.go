package wire

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"
)

func sampleFrames() []string {
	return []string{
		"+OK\r\n", ":-12\r\n", "$-1\r\n", "*-1\r\n", "*0\r\n", "$0\r\n\r\n", "$6\r\n-a\r\n+b\r\n",
		"_\r\n", "#t\r\n", ",1.5\r\n", "(123456789012345678901234567890\r\n", "=7\r\ntxt:abc\r\n",
		"*2\r\n*1\r\n:1\r\n$1\r\nx\r\n", "%1\r\n+k\r\n~2\r\n:1\r\n:2\r\n", ">2\r\n+a\r\n+b\r\n",
		"|1\r\n+k\r\n+v\r\n:7\r\n", string(Append(nil, "SET", "k", strings.Repeat("v", 100))),
	}
}

func scanInPieces(p []byte, size int) (frames int, err error) {
	var s Scanner
	for piece := range slices.Chunk(p, size) {
		n, err := s.Scan(piece)
		if frames += n; err != nil {
			return frames, err
		}
	}
	return frames, nil
}

func TestFramesEndWhereTheyShould(t *testing.T) {
	want := sampleFrames()
	stream := []byte(strings.Join(want, ""))
	got, err := Split(stream)
	if err != nil || !slices.EqualFunc(got, want, func(a []byte, b string) bool { return string(a) == b }) {
		t.Fatalf("Split = %q, %v", got, err)
	}
	for size := 1; size <= len(stream); size++ {
		if n, err := scanInPieces(stream, size); n != len(want) || err != nil {
			t.Fatalf("pieces of %d: %d frames, %v", size, n, err)
		}
	}
}

func TestErrorRepliesFailAtAnyDepth(t *testing.T) {
	for _, stream := range []string{"-ERR no\r\n", "+OK\r\n*2\r\n:1\r\n-ERR no\r\n", "!6\r\nERR no\r\n"} {
		if _, err := new(Scanner).Scan([]byte(stream)); !errors.Is(err, ReplyError("ERR no")) {
			t.Errorf("%q: %v", stream, err)
		}
	}
}

func TestMalformedStreamsFail(t *testing.T) {
	for _, stream := range []string{"x", "\x00", "$x\r\n", "$-2\r\n", "*99999999999999999999999\r\n"} {
		if _, err := new(Scanner).Scan([]byte(stream)); err == nil {
			t.Errorf("%q passed", stream)
		}
	}
}

// FuzzScan checks that the result does not depend on how a stream is cut up.
func FuzzScan(f *testing.F) {
	for _, frame := range sampleFrames() {
		f.Add([]byte(frame+frame), uint8(2))
	}
	f.Fuzz(func(t *testing.T, stream []byte, size uint8) {
		whole, wholeErr := new(Scanner).Scan(stream)
		pieces, piecesErr := scanInPieces(stream, int(size)+1)
		if whole != pieces || (wholeErr == nil) != (piecesErr == nil) {
			t.Fatalf("whole: %d, %v; in pieces: %d, %v", whole, wholeErr, pieces, piecesErr)
		}
	})
}

func BenchmarkScan(b *testing.B) {
	stream := bytes.Repeat([]byte("$32\r\n"+strings.Repeat("v", 32)+"\r\n"), 64)
	var s Scanner
	for b.Loop() {
		if n, err := s.Scan(stream); n != 64 || err != nil {
			b.Fatal(n, err)
		}
	}
}
