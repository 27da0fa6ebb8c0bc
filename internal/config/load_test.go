package config

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func mustLoad(tb testing.TB, args ...string) *Store {
	tb.Helper()
	s, err := Load(args, nil)
	must(tb, err)
	return s
}

// inDirectory moves the test to a new directory that holds the files.
func inDirectory(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, content := range files {
		must(t, os.MkdirAll(filepath.Dir(name), 0o700))
		must(t, os.WriteFile(name, []byte(content), 0o600))
	}
}

func wantValue(t *testing.T, s *Store, name, want string) {
	t.Helper()
	if got := s.Get([]byte(name)); len(got) != 1 || got[0].Value != want {
		t.Errorf("%s = %q, want %q", name, got, want)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("error = %v, want one with %q", err, want)
	}
}

func TestFileAsPeopleSaveIt(t *testing.T) {
	const clean = "port 7000\n# don't\nbind 127.0.0.1 -::1\nproto-max-bulk-len 2mb\nprotected-mode no\n" +
		"unixsocketperm 770\nclient-output-buffer-limit replica 1g 1k 5\nhash-max-ziplist-entries 7\n"
	want := Default()
	want.Port, want.Bind, want.ProtoMaxBulkLen, want.ProtectedMode = 7000, []string{"127.0.0.1", "-::1"}, 2<<20, false
	want.UnixSocketPerm, want.OutputLimits[ClassReplica], want.HashMaxListpackEntries = 0o770, OutputLimit{1e9, 1e3, 5}, 7
	for name, content := range map[string]string{
		"clean":    clean,
		"CRLF":     strings.ReplaceAll(clean, "\n", "\r\n"),
		"BOM":      byteOrderMark + clean,
		"capitals": strings.ToUpper(clean),
		"spacing":  strings.NewReplacer(" ", "\t ", "\n", " \n\n\t").Replace(clean),
		"quotes":   strings.NewReplacer("7000", "'7000'", "127.0.0.1 -::1", `"127.0.0.1 -::1"`).Replace(clean),
		"no end":   strings.TrimSpace(clean),
	} {
		s, err := Load([]string{"-"}, strings.NewReader(content))
		if err != nil || !reflect.DeepEqual(s.Current(), want) {
			t.Errorf("%s: settings differ, error %v", name, err)
		}
	}
}

func TestBadLinesAreExplained(t *testing.T) {
	for line, want := range map[string]string{
		"prot 1":                  `unknown setting "prot"; did you mean "port"?`,
		"max_clients 1":           `did you mean "maxclients"?`,
		"port 1 # mine":           "a comment cannot follow a setting",
		"port 1 #mine":            "a comment cannot follow a setting",
		"port 1 # it's mine":      "a comment cannot follow a setting",
		"bind ::1 # mine":         "a comment cannot follow a setting",
		"bind ::1 #mine":          "a comment cannot follow a setting",
		"bind ::1, 127.0.0.1":     "separated by spaces",
		`bind ""`:                 "'port 0' turns TCP off",
		"port=1":                  "a plain space separates",
		"port\u00a01":             "a plain space separates",
		"port = 1":                "without '='",
		"port":                    "the value is missing",
		"port 70000":              "between 0 and 65535",
		"proto-max-bulk-len 1 gb": "takes one value but has 2",
		"maxmemory 99999999999gb": "must be a memory value",
		`requirepass "x`:          "unbalanced quotes",
		"p\x00o\x00":              "UTF-16",
		"# a\rrequirepass x":      "bare carriage return",
		"dir /no/such/place":      "No such file or directory",
		"dbfilename ../x":         "can't be a path",
		"include /no/such/file":   "cannot read the configuration",
		"loadmodule x.so":         `cannot load "x.so"`,
	} {
		_, err := Load([]string{"-"}, strings.NewReader("# first\n"+line+"\n"))
		wantError(t, err, "standard input:2: ")
		wantError(t, err, want)
	}
}

func TestErrorsKeepSecrets(t *testing.T) {
	for _, line := range []string{"requirepass=hunter2", "requirepass hunter2 x", `requirepass "hunter2`, "requirepas hunter2", "masterauth: hunter2"} {
		if _, err := Load([]string{"-"}, strings.NewReader(line)); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: error = %v", line, err)
		}
	}
}

func TestCommandLine(t *testing.T) {
	inDirectory(t, map[string]string{"a.conf": "port 1\ntimeout 1\nhz 1\n"})
	s, err := Load([]string{
		"a.conf", "--port", "3", "--save", "--bind", "::1", "-127.0.0.2", "--requirepass", "--dashes and spaces",
		"--maxclients 7", "--logfile", "", "--list-max-listpack-size", "-3", "-",
	}, strings.NewReader("port 2\ntimeout 2"))
	must(t, err)
	for name, want := range map[string]string{
		"port": "3", "timeout": "2", "hz": "1", "save": "", "bind": "::1 -127.0.0.2",
		"requirepass": "--dashes and spaces", "maxclients": "7", "list-max-listpack-size": "-3",
	} {
		wantValue(t, s, name, want)
	}
	if !s.Given("SAVE") || !s.Given("list-max-ziplist-size") || s.Given("appendonly") || s.Given("nonsense") {
		t.Error("Given does not follow what was set")
	}
	if want := filepath.Join(workingDirectory(), "a.conf"); s.File() != want {
		t.Errorf("File = %q, want %q", s.File(), want)
	}
	for args, want := range map[string]string{
		"a.conf b.conf": `unexpected argument "b.conf"`,
		"-p 1":          `unexpected argument "-p"`,
		"--port":        "command line: port: the value is missing",
		"--":            "must be followed by the name",
		"missing.conf":  "missing.conf",
	} {
		_, err := Load(strings.Fields(args), nil)
		wantError(t, err, want)
	}
}

func TestSaveRulesAddUp(t *testing.T) {
	l := &loader{table: newTable(".")}
	must(t, l.loadText("x", []byte("save 1 1\nsave \"\"\nsave 900 1\nsave 300 10 60 100\n")))
	if got := l.table.find("save").format(); got != "900 1 300 10 60 100" {
		t.Errorf("save = %q", got)
	}
}

// The cases come from the table, so building a setting needs no change here.
func TestUnbuiltFeaturesAreRefused(t *testing.T) {
	for _, s := range newTable(".").settings {
		if s.status != statusNotBuilt {
			continue
		}
		asking := ""
		for _, candidate := range []string{"yes", "no", "1", "60 1", "save", "systemd"} {
			if s.parse(candidate) == nil && s.checkBuilt() != nil {
				asking = candidate
			}
		}
		flag, refusal := "--"+s.name, "this version of Sorrel"
		_, err := Load([]string{flag, asking}, nil)
		wantError(t, err, refusal)
		for _, accepted := range s.acceptedValues() {
			store := mustLoad(t, flag, asking, flag, accepted)
			if !s.is(immutable | directive) {
				wantError(t, store.Set([]Pair{{s.name, asking}}), refusal)
				wantValue(t, store, s.name, accepted)
			}
		}
	}
}

func TestInclude(t *testing.T) {
	inDirectory(t, map[string]string{
		"main.conf":        "port 1\ndir d[1]\ninclude *.conf\ninclude none/*\ntimeout 9\n",
		"d[1]/a.conf":      "port 2\nhz 2\n",
		"d[1]/b.conf":      "port 3\ntimeout 3\n",
		"d[1]/.draft.conf": "nonsense\n",
		"loop.conf":        "\ninclude back.conf\n",
		"back.conf":        "include loop.conf\n",
	})
	s := mustLoad(t, "main.conf")
	wantValue(t, s, "port", "3")
	wantValue(t, s, "hz", "2")
	wantValue(t, s, "timeout", "9")
	wantValue(t, s, "dir", filepath.Join(workingDirectory(), "d[1]"))
	_, err := Load([]string{"loop.conf"}, nil)
	for _, want := range []string{"loop.conf:2: ", "back.conf:1: ", "loop.conf includes itself"} {
		wantError(t, err, want)
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestLimits(t *testing.T) {
	files := map[string]string{"20": ""}
	for i := range 20 {
		files[fmt.Sprint(i)] = strings.Repeat(fmt.Sprintln("include", i+1), 10)
	}
	inDirectory(t, files)
	_, err := Load([]string{"0"}, nil)
	wantError(t, err, "nested more than 16 deep")
	_, err = Load([]string{"10"}, nil)
	wantError(t, err, "more than 10000 files")
	_, err = Load([]string{"-"}, endless{})
	wantError(t, err, "larger than 64 MB")
}

// FuzzFile checks that whatever loads can be written out and loads the same again.
func FuzzFile(f *testing.F) {
	for _, s := range newTable(".").settings {
		f.Add(s.name + ` "` + s.initial + `"`)
	}
	f.Add("\ufeffsave 1 2\r\nSAVE 3 4\nrequirepass '# \\' x'\nbind a \"\\x00\"\nnotify-keyspace-events An")
	f.Fuzz(func(t *testing.T, content string) {
		first := &loader{table: newTable("."), files: maxFiles} // so that it opens no file
		if first.loadText("first", []byte(content)) != nil {
			return
		}
		var written string
		for _, s := range first.table.settings {
			if s.given && !s.is(directive) {
				written += s.lines("\n")
			}
		}
		second := &loader{table: newTable("."), files: maxFiles}
		must(t, second.loadText("second", []byte(written)))
		for i, s := range first.table.settings {
			if got := second.table.settings[i].format(); !s.is(directive) && got != s.format() {
				t.Errorf("%s = %q, read back as %q", s.name, s.format(), got)
			}
		}
	})
}
