package remote

import (
	"bufio"
	"errors"
	"io"
	"runtime"
	"strings"
	"testing"
)

func parse(wire string) (Reply, error) {
	return Read(bufio.NewReader(strings.NewReader(wire)), Limits{})
}

func TestEveryWireTypeHasItsOwnRendering(t *testing.T) {
	for wire, want := range map[string]string{
		"+OK\r\n":                       `+OK`,
		"-ERR a, b\r\n":                 `-ERR a, b`,
		"-ERR a \r\n":                   `-"ERR a "`,
		":1\r\n":                        `:1`,
		"$3\r\n\r\n\xff\r\n":            `"\r\n\xff"`,
		"$-1\r\n":                       `$nil`,
		"*-1\r\n":                       `*nil`,
		"_\r\n":                         `null`,
		",1.5\r\n":                      `,1.5`,
		"#t\r\n":                        `#t`,
		"(12\r\n":                       `(12`,
		"!1\r\nE\r\n":                   `!"E"`,
		"=5\r\ntxt:a\r\n":               `="txt:a"`,
		"*0\r\n":                        `[]`,
		"*2\r\n+a\r\n+b\r\n":            `[+a, +b]`,
		"*1\r\n+a, +b\r\n":              `[+"a, +b"]`,
		"%1\r\n+a\r\n~1\r\n:1\r\n":      `{+a: ~[:1]}`,
		">1\r\n:1\r\n":                  `>[:1]`,
		"|1\r\n+a\r\n:1\r\n$1\r\nb\r\n": `|{+a: :1} "b"`,
	} {
		if got, err := parse(wire); err != nil || got.String() != want {
			t.Errorf("%q: got %v (%v), want %s", wire, got, err, want)
		}
	}
}

func TestMalformedRepliesAreRefused(t *testing.T) {
	for _, wire := range []string{"", "+OK\n", "?\r\n", "_x\r\n", "$01\r\na\r\n", "$1\r\nab\r\n", "$9\r\na\r\n", "%-1\r\n", "*2\r\n:1\r\n"} {
		if got, err := parse(wire); err == nil {
			t.Errorf("%q: got %v, want an error", wire, got)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add("|1\r\n+a\r\n:1\r\n*2\r\n$1\r\nb\r\n%0\r\n")
	f.Fuzz(func(t *testing.T, wire string) {
		if reply, err := parse(wire); err == nil && strings.ContainsAny(reply.String(), "\r\n") {
			t.Errorf("%q renders on several lines", wire)
		}
	})
}

func TestLimits(t *testing.T) {
	limits := Limits{Bytes: 40, Elements: 4, Depth: 2}
	for wire, want := range map[string]error{
		"*1\r\n*3\r\n:1\r\n:2\r\n:3\r\n":       nil,
		"+" + strings.Repeat("x", 37) + "\r\n": nil,
		"+" + strings.Repeat("x", 38) + "\r\n": ErrLimit,
		"+" + strings.Repeat("x", 9000):        ErrLimit,
		"$40\r\n":                              ErrLimit,
		"$9223372036854775807\r\n":             ErrLimit,
		"%9223372036854775807\r\n":             ErrLimit,
		"%3\r\n":                               ErrLimit,
		"*1\r\n*4\r\n":                         ErrLimit,
		"*1\r\n*1\r\n*1\r\n:1\r\n":             ErrLimit,
		"|0\r\n|0\r\n|0\r\n:1\r\n":             ErrLimit,
		"":                                     io.EOF,
		"+O":                                   io.ErrUnexpectedEOF,
		"*1\r\n":                               io.ErrUnexpectedEOF,
		"HTTP/1.1 400\r\n":                     ErrProtocol,
	} {
		if _, err := Read(bufio.NewReader(strings.NewReader(wire)), limits); !errors.Is(err, want) {
			t.Errorf("%.50q: got %v, want %v", wire, err, want)
		}
	}
}

func TestADeclaredLengthCostsNothing(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for _, wire := range []string{"$500000000\r\nx", "*10000000\r\n:1\r\n"} {
		if _, err := parse(wire); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("%q: got %v", wire, err)
		}
	}
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > 1<<20 {
		t.Errorf("%d bytes were allocated", used)
	}
}
