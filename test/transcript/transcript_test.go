package transcript

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/test/testserver"
)

const tour = `@args --databases 2
# A comment.
SELECT 2
  -ERR DB index is out of range
SET k "a b\x00"*2 ; MGET k none
  +OK
  ["a b\x00a b\x00", $nil]
HSET h b 2 a 1
  :2
@pairs HGETALL h
  ["a", "1", "b", "2"]
  resp3 {"a": "1", "b": "2"}
@shape TIME
  ["?", "?"]
gone: @block BLPOP q 0
first: @block PING ; BLPOP q 0
  +PONG
gone: @close
RPUSH q x
  :1
second: @block BLPOP q 0
first: @read
  ["q", "x"]
sub: @replies=2 SUBSCRIBE a b
  ["subscribe", "a", :1]
  resp3 >["subscribe", "a", :1]
  ["subscribe", "b", :2]
  resp3 >["subscribe", "b", :2]
@send PEXPIRE k 5
@read
  :1
@until GET k => $nil
@raw "*1\r\n" "$x\r\n"
  -ERR Protocol error: invalid bulk length
@closed
PING
  +PONG
`

func write(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file.txt")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestRecordFillsInReplies(t *testing.T) {
	commands := regexp.MustCompile(`(?m)^  .*\n`).ReplaceAllString(tour, "")
	path := write(t, "\ufeff"+strings.ReplaceAll(commands, "\n", "\r\n"))
	if err := Record(t, path); err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile(path); err != nil || string(got) != tour {
		t.Errorf("recorded (%v):\n%s", err, got)
	}
}

func TestReplayReportsFaults(t *testing.T) {
	for text, want := range map[string]string{
		"PING\n  \"PONG\"\n":       "file.txt:1: RESP2: PING\n  got  +PONG",
		"HGETALL h\n  []\n":        "RESP3: HGETALL h\n  got  {}",
		"PING\n":                   "not recorded",
		"@block PING\n":            "did not block",
		"@send PING\n@closed\n":    "want a closed connection",
		"\n@sortd KEYS *\n":        "file.txt:2: unknown marker @sortd",
		"GET \"k\n":                "malformed quoted string",
		"# A comment.\n  +stray\n": "must follow its command",
	} {
		if err := Replay(t, write(t, text), testserver.StartRedis); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(tour)
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := parse(text); err != nil && !regexp.MustCompile(`^\d+: `).MatchString(err.Error()) {
			t.Errorf("the error names no line: %v", err)
		}
	})
}
