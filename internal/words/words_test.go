package words

import (
	"bytes"
	"errors"
	"slices"
	"testing"
)

func TestSplit(t *testing.T) {
	for line, want := range map[string][]string{
		" \t\v\f\r\n":         nil,
		"  set\tk  v\r\n":     {"set", "k", "v"},
		`"" ''`:               {"", ""},
		`"a b" 'c "d"'`:       {"a b", `c "d"`},
		`"\x41\xfF\xg1\x4"`:   {"A\xffxg1x4"},
		`"\n\r\t\b\a\\\"\q"`:  {"\n\r\t\b\a\\\"q"},
		`'it\'s \n' C:\dir\n`: {`it's \n`, `C:\dir\n`},
		`key"with space" x`:   {"keywith space", "x"},
		"a\vb\x00c":           {"a\vb\x00c"},
	} {
		got, err := Split([]byte(line))
		if err != nil || !slices.EqualFunc(got, want, func(g []byte, w string) bool { return string(g) == w }) {
			t.Errorf("Split(%q) = %q, %v; want %q", line, got, err, want)
		}
	}
	for _, line := range []string{`"`, `'`, `it's`, `"a"b`, `'a'b`, `"a""b"`, `"a\"`, `"a\`, `'a\'`} {
		if _, err := Split([]byte(line)); !errors.Is(err, ErrUnbalanced) {
			t.Errorf("Split(%q): error %v", line, err)
		}
	}
}

func TestWordsShareNoMemory(t *testing.T) {
	line := []byte("a b")
	got, _ := Split(line)
	clear(line)
	if grown := append(got[0], 'x'); string(grown) != "ax" || string(got[1]) != "b" {
		t.Errorf("words = %q", got)
	}
}

func FuzzSplit(f *testing.F) {
	f.Add([]byte(`a "b\x00\n" 'c\'' d"e f"` + " \xff"))
	f.Fuzz(func(t *testing.T, input []byte) {
		// The input serves as a line, and also as a word of arbitrary bytes.
		want, _ := Split(input)
		want = append(want, input)
		var line []byte
		for _, word := range want {
			line = append(AppendQuoted(line, word), ' ')
		}
		if bytes.ContainsFunc(line, func(r rune) bool { return r < ' ' || r > '~' }) {
			t.Errorf("%q is not printable", line)
		}
		if got, err := Split(line); err != nil || !slices.EqualFunc(got, want, bytes.Equal) {
			t.Errorf("Split(%q) = %q, %v; want %q", line, got, err, want)
		}
	})
}
