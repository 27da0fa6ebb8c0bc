package main

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestOfflineCommandLines(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{"old.aof": "*3\r\n$3\r\nSET\r\n$1\r\na\r\n$1\r\n1\r\n", "redis.conf": "appendfilename old.aof\n"} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range [][2]string{
		{"check --help", "Usage: sorrel check"},
		{"restore -h", "Usage: sorrel restore"},
		{"export --help", "Usage: sorrel export"},
		{"check", "see 'sorrel check --help'"},
		{"check .", "has no dump.rdb"},
		{"check . --appendfilename old.aof", "serves    1 key"},
		{"check redis.conf", "not an RDB file"},
		{"export --config redis.conf out --rdb-version 9", "Exported 1 key"},
		{"check out/dump.rdb", "RDB version 9"},
		{"check --salvage saved out", "lost      nothing"},
		{"restore", "either --until"},
		{"restore --from a --until b", "either --until"},
		{"restore --until 14:05", "does not name one moment"},
		{"restore --until @1", "there is no journal"},
		{"restore --from saved/dump.rdb --dbfilename other.rdb", "other.rdb now holds 1 key"},
	} {
		var out strings.Builder
		err := runOffline(strings.Fields(c[0]), &out)
		if got := fmt.Sprint(&out, err); !strings.Contains(got, c[1]) {
			t.Errorf("sorrel %s: %q is missing from:\n%s", c[0], c[1], got)
		}
	}
}
