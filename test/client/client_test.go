package client

import (
	"bufio"
	"strings"
	"testing"
)

func parse(wire string) (Reply, error) { return Read(bufio.NewReader(strings.NewReader(wire))) }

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
