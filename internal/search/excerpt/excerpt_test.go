package excerpt

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/internal/engine"
	"github.com/sorrel-db/sorrel/internal/search/text"
)

func apply(clauses, value string) (string, error) {
	var o Options
	p := engine.ParseArgs(bytes.Fields([]byte(clauses)))
	for o.Clause(&p) {
		continue
	}
	chinese, _ := text.ParseLanguage("chinese")
	return string(o.Apply("body", []byte(value), chinese, func(word []byte) (int, bool) {
		i := slices.Index([]string{"red", "fox", "编", "程"}, string(word))
		return i, i >= 0
	})), p.End()
}

func TestApply(t *testing.T) {
	const story = "A fox came by.\r\nOne two three four five, then the RED fox ran off home again."
	for _, c := range [][3]string{
		{"HIGHLIGHT", "The Red,\nfox", "The <b>Red</b>,\n<b>fox</b>"},
		{"HIGHLIGHT FIELDS 1 title", "fox", "fox"},
		{"HIGHLIGHT FIELDS 2 title body TAGS [ ]", "我喜欢编程。", "我喜欢[编程]。"},
		{"SUMMARIZE LEN 4 FRAGS 1 HIGHLIGHT TAGS [ ]", story, "the [RED] [fox] ran... "},
		{"SUMMARIZE LEN 7 SEPARATOR |", story, "A fox came by. One|then the RED fox ran off|"},
		{"SUMMARIZE LEN 2", "no match in here", "no match"},
		{"SUMMARIZE", "fox one two", "fox one ... "},
		{"SUMMARIZE", "one fox", "one fox... "},
	} {
		if got, err := apply(c[0], c[1]); err != nil || got != c[2] {
			t.Errorf("%s of %q: got %q, %v; want %q", c[0], c[1], got, err, c[2])
		}
	}
	for _, clauses := range []string{"HIGHLIGHT TAGS a", "HIGHLIGHT FIELDS 2 a", "SUMMARIZE LEN x", "SUMMARIZE SEPARATOR " + strings.Repeat("x", 2000)} {
		if _, err := apply(clauses, ""); err == nil {
			t.Errorf("%.40s is accepted", clauses)
		}
	}
}

func TestSeparatorsAreBounded(t *testing.T) {
	value := strings.Repeat("fox ", 70_000)
	got, err := apply("SUMMARIZE LEN 1 FRAGS 70000 SEPARATOR "+strings.Repeat("|", maxMarkBytes), value)
	if err != nil || len(got) < maxGrowthBytes || len(got) > len(value)+maxGrowthBytes+2*maxMarkBytes {
		t.Errorf("got %d bytes, %v", len(got), err)
	}
}

func FuzzApply(f *testing.F) {
	f.Add("SUMMARIZE LEN 1 FRAGS 2 HIGHLIGHT", "a fox, 编程 red\\ fox fox")
	f.Fuzz(func(t *testing.T, clauses, value string) {
		_, _ = apply(clauses, value)
		marked, _ := apply("HIGHLIGHT TAGS \x01 \x01", value)
		if strings.ReplaceAll(marked, "\x01", "") != strings.ReplaceAll(value, "\x01", "") {
			t.Fatalf("marking %q gives %q", value, marked)
		}
	})
}
