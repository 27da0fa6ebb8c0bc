package config

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"testing"
)

// rewritten checks that the file loads to the settings in force and that a second
// rewrite leaves it alone, and returns its content.
func rewritten(t *testing.T, s *Store) string {
	t.Helper()
	var contents [2]string
	for i := range contents {
		must(t, s.Rewrite())
		content, err := os.ReadFile(s.File())
		must(t, err)
		contents[i] = string(content)
	}
	if contents[0] != contents[1] {
		t.Errorf("a second rewrite turned\n%s\ninto\n%s", contents[0], contents[1])
	}
	if again := mustLoad(t, s.File()); !reflect.DeepEqual(again.Current(), s.Current()) {
		t.Errorf("%s\nloads to %+v, want %+v", contents[0], again.Current(), s.Current())
	}
	return contents[0]
}

func TestRewriteTouchesOnlyWhatDiffers(t *testing.T) {
	const heading = rewriteHeading + "\n"
	for name, c := range map[string]struct {
		before, after string
		set           []Pair
	}{
		"nothing":        {"# a\nPORT  1\n\nproto-max-bulk-len 1gb", "# a\nPORT  1\n\nproto-max-bulk-len 1gb", nil},
		"in place":       {"port 1\n# a\nport 2\n# b\n", "# a\nport 3\n# b\n", []Pair{{"port", "3"}}},
		"alias":          {"lua-time-limit 1\n", "busy-reply-threshold 2\n", []Pair{{"lua-time-limit", "2"}}},
		"new":            {"port 1", "port 1\n" + heading + "timeout 2\n", []Pair{{"timeout", "2"}}},
		"one heading":    {heading + "port 1\n", heading + "port 1\ntimeout 2\n", []Pair{{"timeout", "2"}}},
		"emptied":        {"requirepass x\n", "requirepass \"\"\n", []Pair{{"requirepass", ""}}},
		"CRLF and BOM":   {"\ufeffport 1\r\n# a\r\n", "\ufeffport 2\r\n# a\r\n", []Pair{{"port", "2"}}},
		"before include": {"timeout 1\ninclude more.conf\n", "include more.conf\n" + heading + "timeout 0\n", []Pair{{"timeout", "0"}}},
		"after include":  {"include more.conf\ntimeout 1\n# a\n", "include more.conf\ntimeout 2\n# a\n", []Pair{{"timeout", "2"}}},
		"stays text":     {"requirepass x\n", `requirepass "a\"\nport 1\x00\xff #"` + "\n", []Pair{{"requirepass", "a\"\nport 1\x00\xff #"}}},
	} {
		t.Run(name, func(t *testing.T) {
			inDirectory(t, map[string]string{"a.conf": c.before, "more.conf": "timeout 7\n"})
			s := mustLoad(t, "a.conf")
			must(t, s.Set(c.set))
			if got := rewritten(t, s); got != c.after {
				t.Errorf("file = %q, want %q", got, c.after)
			}
		})
	}
}

func TestRewriteKeepsFlagsAndRelativeIncludes(t *testing.T) {
	inDirectory(t, map[string]string{"a.conf": "dir sub\ninclude more.conf\n", "sub/more.conf": "timeout 7\n"})
	s := mustLoad(t, "a.conf", "--dir", "..", "--bind", "::1", "-*", "--appendonly", "no")
	rewritten(t, s)
	if !mustLoad(t, "a.conf").Given("appendonly") {
		t.Error("an explicit default was lost")
	}
}

func TestRewriteEverySetting(t *testing.T) {
	inDirectory(t, map[string]string{"a.conf": ""})
	s := mustLoad(t, "a.conf")
	for _, pair := range s.Get([]byte("*")) {
		if !s.table.find(pair.Name).is(immutable | protected) {
			must(t, s.Set([]Pair{pair}))
		}
	}
	must(t, os.Remove("a.conf"))
	rewritten(t, s)
	if !slices.Equal(mustLoad(t, "a.conf").Get([]byte("*")), s.Get([]byte("*"))) {
		t.Error("CONFIG GET * differs after a restart")
	}
}

func TestRewriteKeepsModeAndLink(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no file modes")
	}
	inDirectory(t, map[string]string{"real.conf": "port 1\n"})
	must(t, os.Chmod("real.conf", 0o400))
	must(t, os.Symlink("real.conf", "link.conf"))
	rewritten(t, mustLoad(t, "link.conf", "--port", "2"))
	wantValue(t, mustLoad(t, "real.conf"), "port", "2")
	info, err := os.Stat("real.conf")
	must(t, err)
	entries, err := os.ReadDir(".")
	must(t, err)
	if info.Mode() != 0o400 || len(entries) != 2 {
		t.Errorf("mode %v, files %v", info.Mode(), entries)
	}
}

func TestRewriteRefusals(t *testing.T) {
	if err := mustLoad(t).Rewrite(); !errors.Is(err, ErrNoFile) {
		t.Errorf("without a file: %v", err)
	}
	inDirectory(t, map[string]string{"a.conf": "port 1\n"})
	s := mustLoad(t, "a.conf", "--port", "2")
	must(t, os.WriteFile("a.conf", []byte("half an edit"), 0o600))
	wantError(t, s.Rewrite(), "a.conf:1: unknown setting")
	if content, _ := os.ReadFile("a.conf"); string(content) != "half an edit" {
		t.Errorf("file = %q", content)
	}
}

func TestRewriteKeepsTheJournalAsItIs(t *testing.T) {
	for _, c := range []struct{ atStart, later, want string }{{"60 1", "", "yes"}, {"", "60 1", "no"}, {"", "", "no"}} {
		file := filepath.Join(t.TempDir(), "a.conf")
		must(t, os.WriteFile(file, nil, 0o600))
		s := mustLoad(t, file, "--save", c.atStart)
		must(t, s.Set([]Pair{{"save", c.later}}))
		must(t, s.Rewrite())
		wantValue(t, s, "appendonly", c.want)
		wantValue(t, mustLoad(t, file), "appendonly", c.want)
	}
}
