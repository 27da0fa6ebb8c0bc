package shell

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/test/sorreltest"
)

func TestSecretsAreRecognised(t *testing.T) {
	for want, lines := range map[bool][]string{
		true: {"AUTH p", "hello 3 auth u p", "ACL SETUSER u on >p", "config set maxmemory 1 RequirePass p", "CONFIG SET cluster-secret p",
			"config set tls-key-file-pass p", "MIGRATE h 1 k 0 9 COPY AUTH2 u p", "SENTINEL SET m auth-pass p", "acl dryrun u auth p"},
		false: {"GET auth", "hello 3", "ACL GETUSER u", "acl dryrun u get k", "config get requirepass", "config set maxmemory 1", "MIGRATE h 1 auth 0 9"},
	} {
		for _, text := range lines {
			if holdsSecret(strings.Fields(text)) != want {
				t.Errorf("%s: want %v", text, want)
			}
		}
	}
}

func TestHistoryIsCutBack(t *testing.T) {
	h := history{filepath.Join(t.TempDir(), "history")}
	if err := os.WriteFile(h.name, []byte(strings.Repeat("old\r\n", 2*historyLines)+"new\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	lines, err := h.load()
	if text, _ := os.ReadFile(h.name); err != nil || len(lines) != historyLines || string(text) != strings.Repeat("old\n", historyLines-1)+"new\n" {
		t.Errorf("%d lines, %d bytes, %v", len(lines), len(text), err)
	}
}

func TestBothManualsComplete(t *testing.T) {
	own, err := ownManual()
	if err != nil {
		t.Fatal(err)
	}
	for _, m := range []manual{own, readManual(sorreltest.Connect(t, sorreltest.Start(t).Addr).Ask("COMMAND DOCS"))} {
		for text, want := range map[string]string{"hgeta": "[hgetall ]", "CONFIG RES": "[RESETSTAT ]", "set k v kee": "[keepttl ]",
			"help HGETA": "[HGETALL ]", "lrange ": "[]LRANGE key start stop", "nosuch x": "[]"} {
			earlier := strings.Split(text, " ")
			if choices, hint := m.complete(earlier[:len(earlier)-1], earlier[len(earlier)-1]); fmt.Sprint(choices)+hint != want {
				t.Errorf("%q gives %q and %q", text, choices, hint)
			}
		}
		if m.knows([]string{"config", "ste", "x"}) || !m.knows([]string{"get", "k"}) || !strings.Contains(m.help([]string{"@list"}), "LPUSH key") {
			t.Error("a command is misjudged, or missing from its group")
		}
	}
}

func FuzzParseLine(f *testing.F) {
	f.Add(`3 set "a\x00" 'b'`)
	f.Fuzz(func(t *testing.T, text string) {
		l, err := parseLine(text)
		if err != nil || len(l.command) == 0 {
			return
		} else if l.times < 1 || l.is("auth") && !holdsSecret(l.command) {
			t.Errorf("%+v", l)
		}
	})
}
