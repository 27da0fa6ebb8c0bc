package conformance

import (
	_ "embed"
	"flag"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/sorrel-db/sorrel/internal/lua"
	"github.com/sorrel-db/sorrel/test/client"
	"github.com/sorrel-db/sorrel/test/testserver"
)

var record = flag.Bool("record", false, "rewrite the results in testdata from real Redis")

//go:embed testdata/harness.lua
var harness string

// A file of cases has one case on a line, and its result on the next, after
// resultMark. A case spells a line break as lineBreak.
const (
	resultMark = "=> "
	lineBreak  = "¶"
)

// evaluator runs a case through the harness.
type evaluator func(source string) string

func onRedis(t *testing.T) evaluator {
	conn := client.Connect(t, testserver.StartRedis(t, "--lua-enable-deprecated-api", "yes").Addr, 2)
	return func(source string) string {
		reply, err := conn.Call("EVAL", harness, "0", source)
		if err != nil {
			t.Fatalf("%s\nRedis: %v", source, err)
		}
		return reply.Text
	}
}

func onEngine(t *testing.T) evaluator {
	s, chunk := newSandbox(defaultMemory), compile(t, harness)
	return func(source string) string {
		v, err := s.run(chunk, nil, []string{source})
		if err != nil {
			v = lua.String("harness failed: " + err.Error())
		}
		return v.Str()
	}
}

// sameResult ignores the sign of NaN except where the results were recorded, as processors differ in it.
func sameResult(got, want string) bool {
	if runtime.GOARCH == "amd64" {
		return got == want
	}
	unsigned := strings.NewReplacer("-nan", "nan", "-NAN", "NAN")
	return unsigned.Replace(got) == unsigned.Replace(want)
}

type recordedCase struct{ line, result string }

func (c recordedCase) source() string { return strings.ReplaceAll(c.line, lineBreak, "\n") }

func readCases(t testing.TB, path string) (cases []recordedCase) {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		line = strings.TrimRight(line, "\r\n")
		if result, ok := strings.CutPrefix(line, resultMark); ok {
			cases[len(cases)-1].result = result
		} else if line != "" {
			cases = append(cases, recordedCase{line: line})
		}
	}
	return cases
}

func recordCases(t *testing.T, path string) {
	var text strings.Builder
	redis := onRedis(t)
	for _, c := range readCases(t, path) {
		text.WriteString(c.line + "\n" + resultMark + strings.TrimSpace(redis(c.source())) + "\n")
	}
	if err := os.WriteFile(path, []byte(text.String()), 0o644); err != nil {
		t.Fatal(err)
	}
}

func TestRecordedCases(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			if *record {
				recordCases(t, path)
			}
			engine := onEngine(t)
			for _, c := range readCases(t, path) {
				if got := strings.TrimSpace(engine(c.source())); !sameResult(got, c.result) {
					t.Errorf("%s\n got %s\nwant %s", c.line, got, c.result)
				}
			}
		})
	}
}
