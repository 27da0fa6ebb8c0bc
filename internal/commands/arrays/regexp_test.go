package arrays

import (
	"errors"
	"strconv"
	"strings"
	"testing"
)

func TestRepetitionsAreBounded(t *testing.T) {
	var rc regexpCompiler
	pattern := []byte(strings.Repeat("a{1000}", 40))
	if _, err := rc.compile(pattern); err != nil {
		t.Fatal(err)
	}
	if _, err := rc.compile(pattern); !errors.Is(err, errHugeRegexp) {
		t.Errorf("the second expression gives %v", err)
	}
}

// FuzzRegexp checks that any pattern is compiled or refused, and that a text with its
// punctuation escaped matches itself.
func FuzzRegexp(f *testing.F) {
	for _, seed := range []string{`^a[^]\[:alpha:]]+\xff\<`, "\xc3\xa9\\\xff", `(a)\1`, `[[:`, `\x`, `a{2,3}\`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, pattern []byte) {
		if len(pattern) == 0 || len(pattern) > maxRegexpLen {
			return
		}
		text := widen(pattern, new([]byte))
		if re, err := new(regexpCompiler).compile(pattern); err == nil {
			re.Match(text)
		}
		quoted := []byte("^")
		for _, c := range pattern {
			if strings.IndexByte(`\.+*?()|[]{}^$`, c) >= 0 {
				quoted = append(quoted, '\\')
			}
			quoted = append(quoted, c)
		}
		if re, err := new(regexpCompiler).compile(append(quoted, '$')); err != nil || !re.Match(text) {
			t.Errorf("%q does not match itself (error: %v)", pattern, err)
		}
	})
}

func FuzzIndex(f *testing.F) {
	for _, seed := range []string{"0", "-0", " +07", "-1", "18446744073709551615", "18446744073709551616", "+-1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, arg string) {
		n, ok := parseUnsigned([]byte(arg))
		if want, err := strconv.ParseUint(arg, 10, 64); err == nil && (!ok || n != want) || ok && !strings.HasSuffix(arg, strconv.FormatUint(n, 10)) {
			t.Errorf("%q reads as %d, %v", arg, n, ok)
		}
	})
}
