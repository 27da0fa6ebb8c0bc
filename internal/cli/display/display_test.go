package display

import (
	"bufio"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/sorrel-db/sorrel/internal/remote"
	"github.com/sorrel-db/sorrel/internal/words"
)

func TestTextOnATerminal(t *testing.T) {
	for _, c := range [][3]string{
		{"中文 שלום 👩‍💻", "中文 שלום 👩‍💻", `"中文 שלום 👩‍💻"`},
		{"a\x1b[2J\u009b", `a\x1b[2J\xc2\x9b`, `"a\x1b[2J\xc2\x9b"`},
		{"\u202e\u2066\xff", `\xe2\x80\xae\xe2\x81\xa6\xff`, `"\xe2\x80\xae\xe2\x81\xa6\xff"`},
		{"a\r\nb\rc\t\"", "a\r\nb\\x0dc\t\"", `"a\r\nb\rc\t\""`},
	} {
		if safe, quoted := Safe(c[0]), Quote(c[0], true); safe != c[1] || quoted != c[2] {
			t.Errorf("%q gives %q and %s", c[0], safe, quoted)
		}
	}
}

func FuzzText(f *testing.F) {
	f.Add("é\"\\\x00\xc3\u202e\r")
	f.Fuzz(func(t *testing.T, text string) {
		quoted := Quote(text, true)
		if back, err := words.Split([]byte(quoted)); err != nil || len(back) != 1 || string(back[0]) != text {
			t.Errorf("%s reads back as %q, %v", quoted, back, err)
		}
		safe := strings.NewReplacer("\r\n", "", "\n", "", "\t", "").Replace(Safe(text))
		if !utf8.ValidString(safe+quoted) || strings.ContainsFunc(safe+quoted, steers) {
			t.Errorf("%q and %q are not safe", safe, quoted)
		}
		for _, format := range []Format{JSON, QuotedJSON} {
			if out := (Style{Format: format}).Render(remote.Reply{Kind: remote.Bulk, Text: text}); !json.Valid([]byte(out)) {
				t.Errorf("%q is not JSON", out)
			}
		}
	})
}

func FuzzRender(f *testing.F) {
	f.Add("%2\r\n*1\r\n:1\r\n~0\r\n=2\r\nab\r\n*2\r\n_\r\n(1\r\n")
	f.Fuzz(func(t *testing.T, wire string) {
		reply, err := remote.Read(bufio.NewReader(strings.NewReader(wire)), remote.Limits{Depth: 16})
		for format := Formatted; err == nil && format <= QuotedJSON; format++ {
			if out := (Style{Format: format, After: "\n"}).Render(reply); !strings.HasSuffix(out, "\n") {
				t.Errorf("%q does not end its line", out)
			}
		}
	})
}
