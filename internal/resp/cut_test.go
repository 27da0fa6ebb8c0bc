package resp

import (
	"math"
	"strings"
	"testing"
)

func FuzzCutReadsWhatWasWritten(f *testing.F) {
	f.Add("", int64(0))
	f.Add("-a\r\nb", int64(math.MinInt64))
	f.Add(strings.Repeat("9", 300), int64(math.MaxInt64))
	f.Fuzz(func(t *testing.T, s string, number int64) {
		var w Writer
		w.BulkStrings([]string{s})
		w.Int(number)
		w.Null()
		w.Status(s)
		_, count, _, rest := Cut(w.Buf)
		_, _, bulk, rest := Cut(rest)
		_, integer, _, rest := Cut(rest)
		_, null, _, rest := Cut(rest)
		kind, _, line, end := Cut(string(rest))
		if count != 1 || string(bulk) != s || integer != number || null != -1 || kind != '+' || len(line) != len(s) || end != "" {
			t.Fatalf("%q is read as %d %q %d %d %c%q, with %q left", w.Buf, count, bulk, integer, null, kind, line, end)
		}
	})
}
