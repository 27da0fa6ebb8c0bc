package follow

import (
	"bufio"
	"bytes"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

var mark = strings.Repeat("0123456789", 4)

func trickle(data []byte) *bufio.Reader {
	return bufio.NewReaderSize(iotest.HalfReader(bytes.NewReader(data)), 64)
}

// FuzzSnapshot checks that any contents come through whole, and that what follows is left.
func FuzzSnapshot(f *testing.F) {
	f.Add([]byte("$3\r\nabc"))
	f.Add([]byte("\n$EOF:" + mark + "\r\n" + mark[:39] + "x" + strings.Repeat(mark[1:], 5)))
	f.Fuzz(func(t *testing.T, data []byte) {
		if r, _, err := openSnapshot(trickle(data)); err == nil {
			if got, _ := io.ReadAll(r); !bytes.Contains(data, got) {
				t.Fatalf("%q is no part of the input", got)
			}
		}
		want, _, _ := strings.Cut(string(data)+mark, mark)
		in := trickle([]byte("$EOF:" + mark + "\r\n" + want + mark + "rest"))
		r, _, err := openSnapshot(in)
		if err != nil {
			t.Fatal(err)
		}
		got, err := io.ReadAll(r)
		if rest, _ := io.ReadAll(in); err != nil || string(got) != want || string(rest) != "rest" {
			t.Fatalf("got %q and %q (%v)", got, rest, err)
		}
	})
}

// FuzzFrames reads the data as frames, and then in frames with a message after each.
func FuzzFrames(f *testing.F) {
	f.Add([]byte("c\x02\x00\x00\x00abm\x01\x00\x00\x00xc\xff\xff\xff\xff"), uint8(3))
	f.Fuzz(func(t *testing.T, data []byte, size uint8) {
		var commands, messages, framed []byte
		hear := func(message []byte) { messages = append(messages, message...) }
		consume := func(input []byte) (int, error) {
			used := len(input) &^ 1
			commands = append(commands, input[:used]...)
			return used, nil
		}
		if _ = stream(trickle(data), true, hear, consume); len(commands)+len(messages) > len(data) {
			t.Fatalf("%q and %q have come from nowhere", commands, messages)
		}
		for rest := data; len(rest) > 0; rest = rest[min(len(rest), int(size)+1):] {
			for _, kind := range []byte{CommandsFrame, MessageFrame} {
				frame := append(make([]byte, HeaderBytes), rest[:min(len(rest), int(size)+1)]...)
				PutHeader(frame, kind)
				framed = append(framed, frame...)
			}
		}
		commands, messages = nil, nil
		if err := stream(trickle(framed), true, hear, consume); !bytes.Equal(commands, data[:len(data)&^1]) || !bytes.Equal(messages, data) {
			t.Fatalf("got %q and %q (%v)", commands, messages, err)
		}
	})
}

func FuzzStart(f *testing.F) {
	for _, line := range []string{"+FULLRESYNC " + mark + " 12 covered", "+CONTINUE", "+CONTINUE " + mark, "+FULLRESYNC " + mark + " -1"} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		if start, err := parseStart(line, mark, 5); err == nil && (len(start.ID) != 40 || start.Position < 0) {
			t.Fatalf("accepted %+v", start)
		}
		if start, err := parseStart(line, "", 0); err == nil && !start.Full {
			t.Fatalf("a replica with no history goes on from %+v", start)
		}
	})
}
